"""COCI: pure exploration with a reward that need not be linear."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats, Ints
from ...core.compile.link import Link, link_function, link_method
from ...core.errors import InputError, unknown
from ...core.jit import compiled
from ...envs.semibandit import SemiBanditStructure
from ...oracles.exploration.corners import corners_of
from ...oracles.exploration.neighbours import Exchanges
from .base import Method
from .search import SampleTally, empirical_best, new_tally
from .stepwise import STOP, Stepwise

PARAMETERS = ("mean", "variance")
_PICK_EXAMPLE = (np.empty(0), np.empty(0), np.empty(0))
_PYTHON_LIMIT = 10**6


@compiled
class ConfidenceBox(NamedTuple):
    """The rule of COCI."""

    tally: SampleTally
    pick: Link
    of_variance: bool
    sign: float
    widths: Floats
    limits: tuple[float, float]
    log_factor: float  # ln(4 / (m₀ δ))
    low: Floats
    high: Floats
    radii: Floats

    def estimate(self, item: int) -> float:
        """Return the item's parameter, estimated without bias."""
        if self.of_variance:
            return self.tally.squares[item] / max(self.tally.counts[item] - 1, 1.0)  # type: ignore[no-any-return]
        return self.sign * self.tally.values[item]  # type: ignore[no-any-return]

    def choose(self, t: int) -> int:
        """See `Stepper`."""
        spread, (least, most) = (self.log_factor + 3 * math.log(t)) / 2, self.limits
        low, high, radii = self.low, self.high, self.radii
        for item in range(len(radii)):
            radii[item] = self.widths[item] * math.sqrt(spread / max(self.tally.counts[item], 1.0))
        for item in range(len(radii)):
            low[item] = self.estimate(item)
        for item in range(len(radii)):
            high[item] = min(max(low[item] + radii[item], least), most)
            low[item] = min(max(low[item] - radii[item], least), most)
        return self.pick.call((low, high, radii))


@dataclass(frozen=True, kw_only=True)
class COCI(Method):
    """Consistently optimal confidence intervals (Huang, Ok, Li and Chen, 2018).

    For outcomes in [0, 1], its box has radii √(ln(4t³/(m₀δ))/(2N)) around the estimates. It samples the
    widest item whose part of the best decision is not yet the same all over the box. Here m₀ is 1 for means
    and 2 for variances. By McDiarmid's inequality and a union bound, all boxes hold with probability 1 − δ.

    Parameters
    ----------
    oracle : callable, optional
        Maps the items' parameters θ to the best decision, one number an item, always breaking ties the same
        way. That decision is the answer, the problem's action set is not used, and the default sample limit
        is a million. Without it, the reward is linear and the answer is an action.
    parameter : {"mean", "variance"}
        What θ is. Variances need bounded outcomes and an oracle.
    varies : callable, optional
        ``varies(item, low, high)`` says whether the item's decision changes within that box. The default
        compares two corners, which is right only if the decision moves one way with the item's own parameter
        and the other way with all others. That holds on matroids, but not on matchings or paths.
    """

    name = "coci"

    oracle: Callable[[Floats], ArrayLike] | None = None
    parameter: str = "mean"
    varies: Callable[[int, Floats, Floats], bool] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.parameter not in PARAMETERS:
            raise unknown("parameter", self.parameter, PARAMETERS)
        if not all(each is None or callable(each) for each in (self.oracle, self.varies)):
            raise InputError("COCI's oracle and varies must be functions.")
        if self.parameter == "variance" and self.oracle is None:
            raise InputError("COCI on variances needs an oracle, such as Stratified(sizes, total).")

    def refusal(self, structure: SemiBanditStructure) -> str | None:
        if self.parameter == "variance" and not np.isfinite(structure.support).all():
            return "needs bounded outcomes to estimate variances"
        if self.oracle is None and self.varies is None and not Exchanges(structure.actions).has_swaps:
            return "needs a matroid, or your own test `varies`, since items here can be complements"
        return None

    def limit(self, structure: SemiBanditStructure) -> int:
        in_python = self.max_samples is None and (self.oracle or self.varies)
        return _PYTHON_LIMIT if in_python else super().limit(structure)

    def decision(self, parameters: Floats) -> Any:
        """Return the oracle's decision for these parameters."""
        assert self.oracle is not None
        decision = np.asarray(self.oracle(parameters))
        if decision.shape != parameters.shape or decision.dtype.kind not in "biuf":
            raise InputError(f"COCI's oracle must return one number for each item, not {decision!r}.")
        return decision

    def search(
        self, structure: SemiBanditStructure, exchanges: Exchanges, rng: np.random.Generator
    ) -> Stepwise:
        d, of_variance = structure.n_items, self.parameter == "variance"
        tally, limits, widths = new_tally(d), structure.support, 2 * structure.sd
        sampled = np.ones(d, np.bool_) if self.oracle else exchanges.contested
        order, sign = rng.permutation(np.flatnonzero(sampled)), structure.sign
        if of_variance:
            limits = 0.0, (limits[1] - limits[0]) ** 2
            widths = np.full(d, limits[1])
        if self.oracle or self.varies:
            pick = link_function(lambda *box: self._pick(order, *box), _PICK_EXAMPLE)
        else:
            pick = link_method(corners_of(exchanges, order), "pick", _PICK_EXAMPLE)
            limits, sign = (-limits[1], -limits[0]) if structure.minimize else limits, 1.0
        log_factor = math.log(4 / ((1 + of_variance) * self.delta))
        low, high, radii = np.zeros((3, d))
        box = ConfidenceBox(tally, pick, of_variance, sign, widths, limits, log_factor, low, high, radii)

        def decide() -> Any:
            return self.decision(np.array([box.estimate(item) for item in range(d)]))

        guess = decide if self.oracle else empirical_best(structure, tally, rng)
        limit = self.limit(structure)
        return Stepwise(structure, tally, limit, guess, rule=box, items=order, repeats=1 + of_variance)

    def _pick(self, order: Ints, low: Floats, high: Floats, radii: Floats) -> int:
        for item in order[np.argsort(-radii[order], kind="stable")].tolist():
            one, other = low.copy(), high.copy()
            if self.varies is None:
                one[item], other[item] = high[item], low[item]
                if self.decision(one)[item] != self.decision(other)[item]:
                    return int(item)
            elif self.varies(item, one, other):
                return int(item)
        return STOP
