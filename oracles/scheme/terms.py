"""The objective of the nonlinear scheme, and the best action seen under it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.arrays import TIE, Floats, Ints
from ...core.errors import InputError
from ..sets.base import ActionSet

_SAMPLES = 33
"""The number of points at which a function is checked to be monotone."""

_INVERSE_ERROR = 1e-12
_LARGEST_WHOLE = 2.0**52


class Term:
    """A term f(a·x). If f falls, both a and f's argument are negated, so that the term always rises."""

    def __init__(self, actions: ActionSet, given: Any, position: int) -> None:
        self._name = f"term {position}"
        shaped = isinstance(given, Sequence) and len(given) in (2, 3)
        if not (shaped and callable(given[1]) and all(each is None or callable(each) for each in given[2:])):
            raise InputError(f"Pass {self._name} as (weights, function) or (weights, function, inverse).")
        self.weights = actions.vector(given[0], f"weights of {self._name}")
        self._function: Callable[[float], float] = given[1]
        self._inverse: Callable[[float], float] | None = given[2] if len(given) == 3 else None
        self.whole = bool(
            (self.weights == np.rint(self.weights)).all() and np.abs(self.weights).sum() < _LARGEST_WHOLE
        )
        self.extremes = [actions.heaviest(sign * self.weights) for sign in (-1, 1)]
        self.low, self.high = (math.fsum(self.weights[items]) for items in self.extremes)
        self._sign = 1.0
        sums = np.linspace(self.low, self.high, _SAMPLES)
        values = np.array([self(total) for total in (np.rint(sums) if self.whole else sums).tolist()])
        if values[-1] < values[0]:
            self._sign, self.weights, self.low, self.high = -1.0, -self.weights, -self.high, -self.low
        if (self._sign * np.diff(values) < -TIE * np.abs(values).max()).any():
            raise InputError(
                f"The function of {self._name} must be monotone from {sums[0]:g} to {sums[-1]:g}, "
                "but it both rises and falls there."
            )
        self.least, self.most = sorted((float(values[0]), float(values[-1])))

    def __call__(self, total: float) -> float:
        """Return the term's value at a sum of its weights."""
        # Rounding must not carry a sum out of the function's domain.
        argument = self._sign * min(max(total, self.low), self.high) + 0.0
        try:
            value = float(self._function(argument))
        except (ArithmeticError, TypeError, ValueError) as error:
            raise InputError(f"The function of {self._name} fails at {argument:g}: {error}.") from error
        if not math.isfinite(value):
            raise InputError(f"The function of {self._name} must be finite, but is {value} at {argument:g}.")
        return value

    def crossing(self, level: float) -> tuple[float, float]:
        """Return the last sum whose value is below ``level``, and the next. The level is above the least."""
        below, above = self.low, self.high
        # The inverse only narrows the bisection, so an inexact one does no harm.
        guesses = []
        if self._inverse is not None:
            guess = self._sign * float(self._inverse(level))
            error = 1.0 if self.whole else _INVERSE_ERROR * (above - below)
            guesses = [each for each in (guess - error, guess + error) if below < each < above]
        while True:
            middle = guesses.pop() if guesses else (below + above) / 2
            middle = float(math.floor(middle)) if self.whole else middle
            if below < middle < above:
                below, above = (middle, above) if self(middle) < level else (below, middle)
            elif above - below <= 1 if self.whole else not below < (below + above) / 2 < above:
                return below, above


class Incumbent:
    """The objective, with the best action offered so far and a bound on the value of all."""

    def __init__(self, actions: ActionSet, linear: Floats, terms: list[Term]) -> None:
        self.actions, self.linear, self.terms = actions, linear, terms
        self.items, self.value = actions.heaviest(linear), -math.inf
        self.most_linear = math.fsum(linear[self.items])
        self.upper = self.most_linear + sum(term.most for term in terms)
        for items in [self.items, *(each for term in terms for each in term.extremes)]:
            self.offer(items)

    def sums(self, items: Ints) -> list[float]:
        """Return each term's sum over an action."""
        return [math.fsum(term.weights[items]) for term in self.terms]

    def offer(self, items: Ints) -> None:
        """Keep an action if it is the best so far."""
        value = math.fsum(self.linear[items]) + sum(
            f(total) for f, total in zip(self.terms, self.sums(items))
        )
        if value > self.value:
            self.items, self.value = self.actions.ordered(np.sort(items)), value
