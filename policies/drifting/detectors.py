"""Change detectors, each with constant time and memory for a stream."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import LARGEST, Floats, integer, number
from ...core.jit import compiled

COUNT, REFERENCE, RISE, FALL = range(4)


@compiled
class DetectorBank(NamedTuple):
    """CUSUM tests on several streams, or Page-Hinkley tests if ``warm_up`` is 0."""

    epsilon: float
    threshold: float
    warm_up: int
    streams: Floats
    """One row a stream: its count, reference, and evidence of a rise and of a fall."""

    def observe(self, stream: int, value: float) -> bool:
        """Add a value to a stream, and return whether its evidence has reached the threshold."""
        rows = self.streams
        rows[stream, COUNT] += 1
        warming = rows[stream, COUNT] <= self.warm_up
        if warming or self.warm_up == 0:
            rows[stream, REFERENCE] += (value - rows[stream, REFERENCE]) / rows[stream, COUNT]
        if warming:
            return False
        shift = value - rows[stream, REFERENCE]
        rows[stream, RISE] = max(0.0, rows[stream, RISE] + shift - self.epsilon)
        rows[stream, FALL] = max(0.0, rows[stream, FALL] - shift - self.epsilon)
        return self.reached(max(rows[stream, RISE], rows[stream, FALL]))

    def reached(self, evidence: float) -> bool:
        """Return whether evidence reaches the threshold. Steps such as 0.4 can sum to just below it."""
        return evidence >= self.threshold * (1 - 1e-12)

    def clear(self, stream: int) -> None:
        """Forget a stream's past."""
        for column in range(self.streams.shape[1]):
            self.streams[stream, column] = 0.0


class _Detector:
    def __init__(self, epsilon: float, threshold: float, warm_up: int) -> None:
        self.epsilon = number(epsilon, "epsilon", least=0)
        self.threshold = math.inf if threshold == math.inf else number(threshold, "threshold", above=0)
        self.warm_up = warm_up
        self._own = self.bank(1)

    def bank(self, n_streams: int) -> DetectorBank:
        """Return the compiled form of this detector, fresh, for several streams."""
        return DetectorBank(self.epsilon, self.threshold, self.warm_up, np.zeros((n_streams, 4)))

    def update(self, value: float) -> bool:
        """Take the next value, and return whether there is an alarm."""
        return self._own.observe(0, number(value, "The value", least=-LARGEST, most=LARGEST))

    def reset(self) -> None:
        """Forget all values."""
        self._own.clear(0)

    @property
    def evidence(self) -> tuple[float, float]:
        """g⁺ and g⁻: the evidence of a rise and of a fall."""
        return float(self._own.streams[0, RISE]), float(self._own.streams[0, FALL])

    def __repr__(self) -> str:
        settings = [self.epsilon, self.threshold] + [self.warm_up] * (self.warm_up > 0)
        return f"{type(self).__name__}({', '.join(map(str, settings))})"


class CUSUM(_Detector):
    """The two-sided CUSUM test against u, the mean of the first ``warm_up`` values.

    Each later value y sets g⁺ = max(0, g⁺ + y - u - ε) and g⁻ = max(0, g⁻ + u - y - ε), and there is an
    alarm once either reaches ``threshold``. The default ``warm_up`` is 1 / ε² and at least 100, so that
    the error of u seldom raises a false alarm.
    """

    def __init__(self, epsilon: float = 0.1, threshold: float = 20, warm_up: int | None = None) -> None:
        if warm_up is None:
            warm_up = max(100, round(number(epsilon, "Without warm_up, epsilon", least=1e-6) ** -2))
        super().__init__(epsilon, threshold, integer(warm_up, "warm_up", least=1))


class PageHinkley(_Detector):
    """The two-sided Page-Hinkley test: `CUSUM` against the running mean, which includes the new value."""

    def __init__(self, epsilon: float = 0.1, threshold: float = 20) -> None:
        super().__init__(epsilon, threshold, 0)
