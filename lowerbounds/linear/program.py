"""The program of Gaussian actions that show linear functions of the means, on a list of the actions.

With H = Σ η_x J_x, and y the difference between a rival and the best action, it is

    min Σ c_x η_x   subject to   yᵀH⁻¹y ≤ Δ²/2   for every rival, whose gap is Δ.

The rival's cheapest alternative moves the means by Δ H⁻¹y / (yᵀH⁻¹y). For regret, H and y are restricted to
the directions that no optimal action shows. Sources: Lattimore and Szepesvári (2017) for regret on linear
arms, and Soare, Lazaric and Munos (2014) for samples.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...envs.correlated import CorrelatedStructure, SumStructure
from ...envs.means.linear import Linear
from ...envs.semibandit import SemiBanditStructure
from ...oracles.backends import is_back_end
from ..batch import Batch, sums
from ..exploration.actions import ActionSampleProgram
from ..exploration.program import SampleProgram
from ..program import (
    NO_ALTERNATIVES,
    Alternatives,
    Dual,
    Pricing,
    Primal,
    Program,
    Separation,
    register_program,
)
from ..proof import AGREEMENT, demand
from ..tracker import Tracker
from .design import RANK, Design, Rows, design_of, divergences, lengths, listed, whitened
from .interior import interior_point, whitener
from .ranges import MARGIN, Limits, cheapest_within

_AT_ONCE = 120  # So many rivals, and so many actions, are added in a round.
_MOST_ROUNDS, _MOST_STALLED = 200, 4
_ROUGH, _ROUGH_ROUNDS = 0.02, 5  # A learner's estimates are rougher than that.
_UNSEEN = 1e-12  # This share of an allocation's cost goes to a spanning set, so that H has an inverse.


class Rivals(NamedTuple):
    """Some rivals, as one allocation sees them."""

    numbers: Ints
    """Their places among the program's rivals."""
    evidence: Floats
    shifts: Floats
    """A row for each: its cheapest alternative."""
    directions: Floats
    """A row for each: y/Δ. Where the range binds, that of a rival with no range and the same evidence."""
    floor: float
    """No rival at all has less evidence."""


@register_program(Linear)
@register_program(CorrelatedStructure)
@register_program(SumStructure)
class LinearProgram(Program):
    """The program of C. Its actions are all those of the structure, or else those of ``design``."""

    method = "interior point"
    independent_items = False
    structure: Any

    def __init__(
        self, structure: Any, means: Floats, lift: float = 0.0, design: Design | None = None
    ) -> None:
        super().__init__(structure, means, lift)
        self.design = design = design or design_of(structure)
        self.sign = -1.0 if structure.minimize else 1.0
        self.gaps = design.gaps(self.sign * means)
        self.best = int(self.gaps.argmin())
        self.action_costs = self._costs(self.gaps)
        self.space = space = design.space(np.flatnonzero(self.action_costs == 0))
        differences = self.sign * (space.features - space.features[self.best])
        sizes = lengths(space.features)
        self.rivals = np.flatnonzero(
            (self.gaps > 0) & (lengths(differences) > RANK * (sizes + sizes[self.best]))
        )
        self.targets = self.gaps[self.rivals] + lift
        self.directions = differences[self.rivals] / self.targets[:, None]
        self._rates = np.zeros(len(self.gaps))
        low, high = structure.mean_range
        self.limits = Limits(np.minimum(low - means, 0.0), np.maximum(high - means, 0.0))

    @classmethod
    def applies(cls, structure: Any) -> bool:
        bounded = getattr(getattr(structure, "means_set", None), "radius", None) is not None
        noisy = hasattr(structure, "covariance") or structure.sd.all()
        return structure.family == "gaussian" and noisy and not bounded and listed(structure) is not None

    @classmethod
    def refusal(cls, structure: Any, method: str, solver: str) -> str | None:
        named = f"takes no solver on a {structure.description}"
        return named if is_back_end(solver) else super().refusal(structure, method, solver)

    def _costs(self, gaps: Floats) -> Floats:
        return gaps

    def costs(self, actions: Batch) -> Floats:
        values = self.sign * self.means
        gaps = values[self.best_action].sum() - actions.reduce(np.add, values[actions.entries])
        return self._costs(np.maximum(gaps, 0.0))

    def divergences(self, actions: Batch, alternatives: Alternatives) -> Any:
        return divergences(self.structure, actions, alternatives)

    def start(self) -> Primal:
        spanning = self.space.spanning
        return Primal(self.design.actions.take(spanning), 1 / self.action_costs[spanning])

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        if not len(self.rivals):
            return Separation(NO_ALTERNATIVES, math.inf)
        cost = float(self.costs(primal.actions) @ primal.rates)
        found = self.hardest(self.whitener(primal), level if cost else math.inf)
        floor = found.floor if cost or found.floor == math.inf else 0.0
        return Separation(_alternatives(found.shifts[self._confusing(found.shifts)]), floor)

    def price(self, dual: Dual) -> Pricing:
        ratios = self.loads(self._dense(dual.alternatives), dual.weights)
        dearest = np.argsort(-ratios, kind="stable")[:_AT_ONCE]
        return Pricing(self.design.actions.take(dearest[ratios[dearest] > 1]), float(ratios.max(initial=1.0)))

    def check_actions(self, actions: Batch) -> None:
        if self.structure.arms:
            super().check_actions(actions)
        else:
            demand(all(action in self.structure.actions for action in actions), "it plays what is no action")

    def check_alternatives(self, alternatives: Alternatives) -> None:
        demand(self._confusing(self._dense(alternatives)).all(), "an alternative is not a confusing one")

    def whitener(self, primal: Primal) -> Floats:
        """Return a matrix R with R Rᵀ = H⁻¹, in the coordinates of the program's ``space``."""
        rows, owners = whitened(self.structure, primal.actions)
        cost = float(self.costs(primal.actions) @ primal.rates)
        return self._whitener(Rows(rows @ self.space.moves, owners), primal.rates, cost)

    def whitener_of(self, rates: Floats) -> Floats:
        """Like `whitener`, for one rate for each action of the design."""
        played = np.flatnonzero(rates)
        return self._whitener(self.space.rows.of(played), rates[played], float(self.action_costs @ rates))

    def closest(self, rates: Floats, level: float) -> Floats | None:
        """Return the shifts of the alternative with the least evidence, if that is below ``level``."""
        if not len(self.rivals):
            return None
        found = self.hardest(self.whitener_of(rates), level, most=1)
        return found.shifts[found.evidence.argmin()] if found.floor < level else None

    def rough_rates(self) -> Floats:
        """Return each action's rate in a solution that is good enough for a learner's estimates."""
        if not self.obstacle:
            self.shortcut(Tracker(_ROUGH, None, _ROUGH_ROUNDS), "auto", "auto", None)
        return self._rates

    def _offer_rates(self, tracker: Tracker, plays: Ints, rates: Floats) -> None:
        if (cost := float(self.action_costs[plays] @ rates)) < tracker.upper:
            self._rates = sums(plays, rates, len(self.gaps))
            tracker.offer_upper(cost, Primal(self.design.actions.take(plays), rates))

    def _whitener(self, rows: Rows, rates: Floats, cost: float) -> Floats:
        spanning = self.space.spanning
        unseen = (_UNSEEN * cost or 1.0) / len(spanning) / self.action_costs[spanning]
        return whitener(np.vstack([rows.weighted(rates), self.space.rows.of(spanning).weighted(unseen)]))

    def hardest(
        self, white: Floats, level: float = math.inf, kept: Ints | None = None, most: int = _AT_ONCE
    ) -> Rivals:
        """Return the rivals with the least evidence, and those in ``kept``. ``white`` is a `whitener`."""
        evidence = 0.5 / lengths(self.directions @ white) ** 2
        order = np.argsort(evidence, kind="stable")
        chosen = order[:most] if kept is None else np.union1d(order[:most], kept)
        found = self._against(chosen, white, level)
        waiting = order[most:] if kept is None else order[~np.isin(order, chosen)]
        # A range only adds evidence, so the rivals that have enough without it need no closer look.
        while len(waiting) and evidence[waiting[0]] < min(level, found.floor):
            more, waiting = self._against(waiting[:most], white, level), waiting[most:]
            harder = more.evidence < found.floor
            parts = (np.concatenate([old, new[harder]]) for old, new in zip(found[:4], more[:4]))
            found = Rivals(*parts, min(found.floor, more.floor))  # type: ignore[call-arg]
        return found._replace(floor=min(found.floor, float(evidence[waiting].min(initial=math.inf))))

    def _against(self, numbers: Ints, white: Floats, level: float) -> Rivals:
        moves = self.space.moves @ white
        y = self.directions[numbers] @ white
        evidence = 0.5 / lengths(y) ** 2
        shifts = (2 * evidence[:, None] * y) @ moves.T
        named = self.design.actions.take(np.append(self.rivals[numbers], self.best))
        actions = np.zeros((len(named), len(self.means)))
        actions[named.owners, named.entries] = 1.0
        directions = self.sign * (actions[:-1] - actions[-1]) / self.targets[numbers, None]
        if self.structure.has_range:
            for k in np.flatnonzero((self.limits.stretch(shifts) < 1 + MARGIN) & (evidence < level)):
                limited = cheapest_within(self.limits, moves, self.space.hidden, directions[k], 1.0)
                if limited is None:
                    evidence[k] = math.inf
                else:
                    shifts[k], directions[k] = limited.shifts, limited.direction / limited.gap
                    # A search for the least evidence leaves room for the rounding of the one that checks it.
                    evidence[k] = (0.5 - MARGIN * (level == math.inf)) / np.square(
                        directions[k] @ moves
                    ).sum()
        real = evidence < math.inf
        floor = float(evidence.min(initial=math.inf))
        return Rivals(numbers[real], evidence[real], shifts[real], directions[real], floor)

    def _confusing(self, shifts: Floats) -> Bools:
        """Return which rows of shifts keep to the set, hide from optimal actions, and let a rival win."""
        if not len(shifts):
            return np.zeros(0, np.bool_)
        basis = np.hstack([self.space.moves, self.space.hidden])
        allowed = lengths(shifts - shifts @ basis @ basis.T) <= RANK * lengths(shifts)
        gains = self.sign * (self.design.incidence @ shifts.T)
        shares = ((gains[self.rivals] - gains[self.best]) / self.targets[:, None]).max(axis=0, initial=0.0)
        stretch = self.limits.stretch(shifts)
        # Minimising over a closed set is right only if the rival can do better than tie.
        strict = np.minimum(stretch, 2.0) * shares > 1 + AGREEMENT
        return np.asarray(allowed & (stretch >= 1) & (shares >= 1 - AGREEMENT) & strict)

    def loads(self, shifts: Floats, weights: Floats) -> Floats:
        """Return Σ q KL_x / c_x for each action, which is at most 1 if the weights are dual feasible."""
        moves = np.linalg.qr(np.sqrt(weights / 2)[:, None] * shifts @ self.space.moves, "r").T
        traces, costs = self.space.rows.traces(moves, len(self.gaps)), self.action_costs
        return np.divide(traces, costs, out=np.zeros_like(traces), where=costs > 0)

    def _dense(self, alternatives: Alternatives) -> Floats:
        return np.asarray(alternatives.items.matrix(len(self.means), alternatives.shifts).toarray())

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        """Solve on some of the actions and rivals, and add those that the solution shows to be missing."""
        space, costs, plays = self.space, self.action_costs, self.space.spanning
        rates = 1 / costs[plays]
        found = len(self.rivals) and self.hardest(self._whitener(space.rows.of(plays), rates, len(plays)))
        if not found or found.floor == math.inf:
            tracker.offer_upper(0.0, Primal(Batch.of(), np.zeros(0)))
            return True
        self._offer_rates(tracker, plays, rates / found.floor)
        if is_back_end(solver):
            self.method = Program.method
            return False
        loads, stalled = self.loads(found.shifts, found.evidence**-2 * found.floor**2), 0
        while stalled < _MOST_STALLED and tracker.running(_MOST_ROUNDS):
            dearest = np.argsort(-loads, kind="stable")[:_AT_ONCE]
            plays, before = (
                np.union1d(np.union1d(plays, space.spanning), dearest[loads[dearest] > 0]),
                tracker.width,
            )
            rows, rivals = space.rows.of(plays), found.directions @ space.moves
            unit = Rows(rows.weighted(1 / costs[plays]), rows.owners)
            shares, weights = interior_point(unit, rivals * 2**0.5, np.ones(len(plays)), tracker.rtol / 30)

            # What is dropped here loses at most a tenth of the width that is asked for.
            rates, small = shares / costs[plays], min(tracker.rtol, 1e-2) / 20
            white = self._whitener(rows, rates, shares.sum())
            needed = rates * rows.traces(white, len(plays)) > small / len(plays)
            binding = weights > small * weights.mean()
            kept, weights = found.numbers[binding], weights[binding]
            shifts = self._against(kept, white, math.inf).shifts
            plays, rates = plays[needed], rates[needed]

            cost = float(costs[plays] @ rates)
            found = self.hardest(self._whitener(space.rows.of(plays), rates, cost), kept=kept)
            self._offer_rates(tracker, plays, rates / found.floor)
            if len(shifts) == len(kept) and (valid := self._confusing(shifts)).any():
                loads = self.loads(shifts[valid], weights[valid])
                weights = weights[valid] / loads.max()
                tracker.offer_lower(weights.sum(), Dual(_alternatives(shifts[valid]), weights))
            tracker.record()
            stalled = 0 if tracker.width < 0.99 * before else stalled + 1
        return not self.structure.has_range

    def thinned(self, primal: Primal) -> Primal:
        order = np.argsort(-primal.rates, kind="stable")[: np.count_nonzero(primal.rates)]
        return Primal(primal.actions.take(order), primal.rates[order])

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        return {"optimal_action": self.best_action.tolist()}

    @property
    def best_action(self) -> Ints:
        starts, items = self.design.actions.starts, self.design.actions.entries
        return items[starts[self.best] : starts[self.best + 1]]


@register_program(SemiBanditStructure)
@register_program(CorrelatedStructure)
@register_program(SumStructure)
class LinearSampleProgram(LinearProgram):
    """The program of T*, where a sample is a play of a whole action."""

    name, unit = ActionSampleProgram.name, ActionSampleProgram.unit

    def __init__(
        self, structure: Any, means: Floats, lift: float = 0.0, design: Design | None = None
    ) -> None:
        super().__init__(structure, means, lift, design)
        if np.count_nonzero(self.gaps == 0) > 1:
            self.obstacle = "several actions are best"

    def _costs(self, gaps: Floats) -> Floats:
        return np.ones(len(gaps))

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        return {"best_action": self.best_action}


@register_program(Linear)
class LinearArmSampleProgram(LinearSampleProgram):
    """The program of T* on linear arms."""

    name, unit = SampleProgram.name, SampleProgram.unit

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        counts = primal.actions.totals(primal.rates, len(self.means))
        return {"best_action": self.best_action, "proportions": counts / (counts.sum() or 1.0)}


def _alternatives(shifts: Floats) -> Alternatives:
    moved = shifts != 0
    return Alternatives(Batch.sized(moved.sum(axis=1), moved.nonzero()[1]), shifts[moved])
