"""Oracles that take one finite distribution an item: K-MAX, and expected utility.

Distributions share increasing ``values``, and ``cdf[j, i]`` is item i's chance of at most ``values[j]``.
"""

from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.clock import check
from ...core.errors import InputError
from ...core.jit import compiled, jit
from ...core.seeding import subkey
from ..kernels.ranking import largest, random_key
from ..sets.routes.paths import Paths
from .cover import Cover, ExactPages

_MOST_LABELS = 5000
# A value this close to a point of the lattice, in steps, lies on it but for rounding.
ON_LATTICE = 1e-9


@compiled
class GreedyMaximum(NamedTuple):
    """Greedy for K-MAX. Each pick shrinks all gains, so computing them side by side beats a lazy heap."""

    left: Floats
    """Each step between two values, times the chance that no item chosen so far passes it."""
    gains: Floats

    def choose(self, values: Floats, cdf: Floats, rng: np.random.Generator, out: Ints) -> int:
        left, gains, key = self.left[: len(values) - 1], self.gains, random_key(rng)
        for row in range(len(left)):
            left[row] = values[row + 1] - values[row]
        for place in range(len(out)):
            for item in range(len(gains)):
                gains[item] = 0.0
            for row in range(len(left)):
                weight = left[row]
                for item in range(len(gains) if weight else 0):
                    gains[item] += weight * (1 - cdf[row, item])
            for item in out[:place]:
                gains[item] = -2.0
            out[place] = largest(gains, subkey(key, place))
            for row in range(len(left)):
                left[row] *= cdf[row, out[place]]
        return len(out)


@compiled
class ExactMaximum(NamedTuple):
    """K-MAX as coverage: the users are the thresholds, and an item reaches those that it exceeds."""

    cover: Cover
    finder: ExactPages

    def choose(self, values: Floats, cdf: Floats, rng: np.random.Generator, out: Ints) -> int:
        starts, users, chances, weights = self.cover
        n_users, cell = len(values) - 1, 0
        for user in range(n_users):
            weights[user] = values[user + 1] - values[user]
        for item in range(cdf.shape[1]):
            for user in range(n_users):
                users[cell], chances[cell] = user, 1 - cdf[user, item]
                cell += 1
            starts[item + 1] = cell
        return self.finder.best(Cover(starts, users, chances, weights[:n_users]), rng, out)


@jit
def lattice_masses(values: Floats, cdf: Floats, step: float, out: Floats) -> None:
    """Write each item's masses on the multiples of ``step``. A value between two is split fairly."""
    for item in range(len(out)):
        for point in range(out.shape[1]):
            out[item, point] = 0.0
    for row in range(len(values)):
        point = int(values[row] / step + ON_LATTICE)
        above = values[row] / step - point
        above = above if above > ON_LATTICE and point + 1 < out.shape[1] else 0.0
        for item in range(len(out)):
            mass = cdf[row, item] - (cdf[row - 1, item] if row else 0.0)
            out[item, point] += mass * (1 - above)
            if above:
                out[item, point + 1] += mass * above


@compiled
class UtilityChooser(NamedTuple):
    """Tries every action. Sorted actions share prefixes, whose sums are convolved once."""

    actions: Ints
    """One row an action: its length, then its items."""
    step: float
    utilities: Floats
    """The utility of each multiple of ``step``."""
    masses: Floats
    sums: Floats
    """Row k is the distribution of the sum of the current action's first k items."""
    scores: Floats

    def choose(self, values: Floats, cdf: Floats, rng: np.random.Generator, out: Ints) -> int:
        lattice_masses(values, cdf, self.step, self.masses)
        actions, width, top = self.actions, self.masses.shape[1] - 1, -np.inf
        for row in range(len(actions)):
            length, shared = actions[row, 0], 0
            while row and shared < min(length, actions[row - 1, 0]):
                if actions[row, shared + 1] != actions[row - 1, shared + 1]:
                    break
                shared += 1
            for depth in range(shared, length):
                masses = self.masses[actions[row, depth + 1]]
                _convolve(self.sums[depth, : depth * width + 1], masses, self.sums[depth + 1])
            score = 0.0
            for point in range(length * width + 1):
                score += self.sums[length, point] * self.utilities[point]
            self.scores[row], top = score, max(top, score)
        # Ties are relative to the best score, since a steep penalty makes the worst one far larger.
        for row in range(len(actions)):
            self.scores[row] = self.scores[row] >= top - TIE * abs(top)
        best = actions[largest(self.scores, random_key(rng))]
        for place in range(best[0]):
            out[place] = best[place + 1]
        return int(best[0])


@jit
def _convolve(first: Floats, second: Floats, out: Floats) -> None:
    for point in range(len(first) + len(second) - 1):
        out[point] = 0.0
    for shift in range(len(second)):
        mass, shifted = second[shift], out[shift:]
        if mass:
            for point in range(len(first)):
                shifted[point] += mass * first[point]


def best_route(paths: Paths, masses: Floats, utilities: Floats, rng: np.random.Generator) -> Ints:
    """Return the path of a DAG with the greatest expected utility, which must be monotone in the sum.

    Each node keeps only the partial sums that no other dominates stochastically. That is exact, and
    exponential at worst.
    """
    edges, sign = paths.edges, 1.0 if utilities[0] > utilities[-1] else -1.0
    arriving: dict[int, list[int]] = {}
    for edge in rng.permutation(np.flatnonzero(paths.usable)).tolist():
        arriving.setdefault(int(edges.heads[edge]), []).append(edge)
    labels: dict[int, list[tuple[Floats, list[int]]]] = {edges.number(paths.source): [(np.ones(1), [])]}
    sorter = TopologicalSorter({node: edges.tails[into].tolist() for node, into in arriving.items()})
    for node in filter(arriving.__contains__, sorter.static_order()):
        check()
        sums = [
            (np.convolve(law, masses[edge]), [*route, edge])
            for edge in arriving[node]
            for law, route in labels[edges.tails[edge]]
        ]
        merits = np.full((len(sums), max(len(law) for law, _ in sums)), sign)
        for merit, (law, _) in zip(merits, sums):
            merit[: len(law)] = sign * law.cumsum()
        kept: list[int] = []
        # A sum can be dominated only by one that comes earlier in this order.
        for label in np.argsort(-merits.sum(axis=1), kind="stable").tolist():
            if not (merits[kept] >= merits[label] - TIE).all(axis=1).any():
                kept.append(label)
            if len(kept) > _MOST_LABELS:
                raise InputError(f"More than {_MOST_LABELS:,} undominated routes meet at one node: too many.")
        labels[node] = [sums[label] for label in kept]
    _, route = max(
        labels[edges.number(paths.target)], key=lambda label: label[0] @ utilities[: len(label[0])]
    )
    return np.array(route)
