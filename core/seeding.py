"""Random numbers. A run's streams depend on (seed, run) alone, never on workers or other policies.

The environment's noise is a hash of (key, round, item), so every policy meets the same outcome whenever
it sees the same item in the same round.
"""

import math

import numpy as np

from .arrays import Floats, integer
from .jit import inline, jit, never_inline

_NOISE, _POLICY = 0, 1
_TAIL = 3.6541528853610088  # where the lowest layer must end for the highest to close at x = 0


def checked_seed(seed: object) -> int:
    """Return a user's seed as an int."""
    return integer(seed, "seed", most=2**128)


def noise_key(seed: int, run: int) -> int:
    """Return the key of the environment's noise in one run."""
    state = np.random.SeedSequence(seed, spawn_key=(run, _NOISE)).generate_state(1, np.uint64)
    return int(state[0]) >> 1


def policy_rng(seed: int, run: int) -> np.random.Generator:
    """Return the learner's own generator in one run."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(run, _POLICY)))


@inline
def subkey(key: int, index: int) -> int:
    """Return an independent key for each index: that output of SplitMix64, seeded with ``key``."""
    z = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@inline
def uniform(key: int) -> float:
    """Return the key's uniform number, strictly between 0 and 1."""
    return ((key & (2**52 - 1)) + 0.5) / 2.0**52


def _ziggurat() -> tuple[Floats, Floats]:
    """Return the right edges of 256 layers of equal area that cover exp(−x²/2), and its heights there."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < 256:
        height += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0]), np.array([math.exp(-edge * edge / 2) for edge in [*edges, 0.0]])


_EDGES, _HEIGHTS = _ziggurat()


@inline
def _in_layer(key: int) -> tuple[int, float]:
    layer = (key >> 52) & 255
    return layer, (2 * uniform(key) - 1) * _EDGES[layer]


@inline
def normal(key: int) -> float:
    """Return the key's standard normal number, by the ziggurat of Marsaglia and Tsang (2000)."""
    layer, x = _in_layer(key)
    return x if abs(x) < _EDGES[layer + 1] else _normal_at_edge(key)


@jit
def _normal_at_edge(key: int) -> float:
    never_inline()
    while True:
        (layer, x), u = _in_layer(key), uniform(subkey(key, 0))
        while layer == 0 and abs(x) >= _TAIL:
            key = subkey(key, 1)
            beyond = -math.log(uniform(key)) / _TAIL
            if -2 * math.log(uniform(subkey(key, 0))) > beyond * beyond:
                return math.copysign(_TAIL + beyond, x)
        if layer == 0 or _HEIGHTS[layer] + u * (_HEIGHTS[layer + 1] - _HEIGHTS[layer]) < math.exp(-x * x / 2):
            return x
        key = subkey(key, 1)


@jit
def log_gamma_variate(key: int, shape: float) -> float:
    """Return the logarithm of the key's Gamma(shape) number, by the method of Marsaglia and Tsang (2000)."""
    boost = math.log(uniform(key)) / shape if shape < 1 else 0.0
    d = (shape + 1 if shape < 1 else shape) - 1 / 3
    attempt = 0
    while True:
        x = normal(subkey(key, attempt))
        v = (1 + x / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(uniform(subkey(key, attempt + 1))) < x * x / 2 + d - d * v + d * math.log(v):
            return math.log(d * v) + boost
        attempt += 2
