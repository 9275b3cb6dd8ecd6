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

from ...core import clock
from ...core.arrays import Bools, Floats, Ints
from ...envs.correlated import CorrelatedStructure, SumStructure
from ...envs.means.linear import Linear
from ...envs.semibandit import SemiBanditStructure
from ...oracles.backends import is_back_end
from ..batch import Batch, sums
from ..exploration.actions import ActionSampleProgram
from ..program import (
    NO_ALTERNATIVES,
    NO_PLAYS,
    Alternatives,
    Dual,
    ItemSamples,
    Pricing,
    Primal,
    Program,
    Separation,
    register_program,
)
from ..proof import AGREEMENT, demand, demand_actions
from ..tracker import Tracker
from .design import RANK, Design, Rows, design_of, divergences, lengths, listed, triangle, whitened
from .interior import interior_point, whitener
from .ranges import MARGIN, Limits, can_win, cheapest_within

_AT_ONCE, _PER_DIMENSION = 120, 6  # A round adds so many rivals and actions, or so many a dimension if more.
_MOST_KEPT = 5  # rounds' worth of rivals, before those without weight are dropped
_FIRST_STEPS = 20
_MOST_ROUNDS, _MOST_STALLED = 200, 6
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
        self.sign = structure.sign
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
        self._limited = self.directions.copy()  # as in `Rivals`, for the last allocation that was tried
        self._at_once = max(_AT_ONCE, _PER_DIMENSION * min(space.moves.shape[1], 100))
        self._rates = np.zeros(len(self.gaps))
        self._winners: dict[int, bool] = {}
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
        return Separation(Alternatives.of_rows(found.shifts[self._confusing(found.shifts)]), floor)

    def price(self, dual: Dual) -> Pricing:
        ratios = self.loads(dual.alternatives.rows(len(self.means)), dual.weights)
        dearest = np.argsort(-ratios, kind="stable")[:_AT_ONCE]
        return Pricing(self.design.actions.take(dearest[ratios[dearest] > 1]), float(ratios.max(initial=1.0)))

    def check_actions(self, actions: Batch) -> None:
        if self.structure.arms:
            super().check_actions(actions)
        else:
            demand_actions(actions, self.structure.actions)

    def check_alternatives(self, alternatives: Alternatives) -> None:
        demand(
            self._confusing(alternatives.rows(len(self.means))).all(), "an alternative is not a confusing one"
        )

    def whitener(self, primal: Primal) -> Floats:
        """Return a matrix R with R Rᵀ = H⁻¹, in the coordinates of the program's ``space``."""
        rows, owners = whitened(self.structure, primal.actions)[0]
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
        # One play of a very poor action can be most of the cost, and must not stand in for the others'.
        played, costs = np.flatnonzero(rates), self.action_costs * rates
        least = float(costs[costs > 0].min(initial=costs.sum()))
        found = self.hardest(self._whitener(self.space.rows.of(played), rates[played], least), level, most=1)
        return found.shifts[found.evidence.argmin()] if found.floor < level else None

    def rough_rates(self) -> Floats:
        """Return each action's rate in a solution that is good enough for a learner's estimates."""
        if not self.obstacle:
            self.shortcut(Tracker(_ROUGH, None, _ROUGH_ROUNDS), "auto", "auto", None)
        return self._rates

    def _whitener(self, rows: Rows, rates: Floats, cost: float) -> Floats:
        spanning = self.space.spanning
        unseen = (_UNSEEN * cost or 1.0) / len(spanning) / self.action_costs[spanning]
        return whitener(np.vstack([rows.weighted(rates), self.space.rows.of(spanning).weighted(unseen)]))

    def hardest(
        self, white: Floats, level: float = math.inf, kept: Ints | None = None, most: int = 0
    ) -> Rivals:
        """Return the rivals with the least evidence, and those in ``kept``. ``white`` is a `whitener`."""
        evidence = 0.5 / lengths(self.directions @ white) ** 2
        if self.structure.has_range:  # The multipliers of an earlier allocation give a floor for this one.
            with np.errstate(divide="ignore"):
                evidence = np.maximum(evidence, (0.5 - MARGIN) / lengths(self._limited @ white) ** 2)
        order, most = np.argsort(evidence, kind="stable"), most or self._at_once
        chosen = order[:most] if kept is None else np.union1d(order[:most], kept)
        found = self._against(chosen, white, level)
        waiting = order[most:] if kept is None else order[~np.isin(order, chosen)]
        # A range only adds evidence, so the rivals that have enough without it need no closer look.
        while len(waiting) and evidence[waiting[0]] < min(level, found.floor):
            more, waiting = self._against(waiting[:most], white, level), waiting[most:]
            harder = more.evidence < found.floor
            parts = (np.concatenate([old, new[harder]]) for old, new in zip(found[:4], more[:4]))
            found = Rivals(*parts, min(found.floor, more.floor))  # type: ignore[arg-type, call-arg]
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
                if not self._can_win(int(numbers[k]), directions[k]):
                    evidence[k], self._limited[numbers[k]] = math.inf, 0.0
                else:
                    limited = cheapest_within(self.limits, moves, self.space.hidden, directions[k], 1.0)
                    shifts[k], directions[k] = limited.shifts, limited.direction / limited.gap
                    self._limited[numbers[k]] = directions[k] @ self.space.moves
                    # A search for the least evidence leaves room for the rounding of the one that checks it.
                    evidence[k] = (0.5 - MARGIN * (level == math.inf)) / np.square(
                        directions[k] @ moves
                    ).sum()
        real = evidence < math.inf
        floor = float(evidence.min(initial=math.inf))
        return Rivals(numbers[real], evidence[real], shifts[real], directions[real], floor)

    def _can_win(self, number: int, direction: Floats) -> bool:
        if number not in self._winners:
            basis = np.hstack([self.space.moves, self.space.hidden])
            self._winners[number] = can_win(self.limits, basis, direction, 1.0)
        return self._winners[number]

    def _confusing(self, shifts: Floats) -> Bools:
        """Return which rows of shifts keep to the set, hide from optimal actions, and let a rival win."""
        if not len(shifts):
            return np.zeros(0, np.bool_)
        basis = np.hstack([self.space.moves, self.space.hidden])
        allowed = lengths(shifts - shifts @ basis @ basis.T) <= RANK * lengths(shifts)
        shares = self._shares(shifts).max(axis=0, initial=0.0)
        stretch = self.limits.stretch(shifts)
        # Minimising over a closed set is right only if the rival can do better than tie.
        strict = np.minimum(stretch, 2.0) * shares > 1 + AGREEMENT
        return np.asarray(allowed & (stretch >= 1) & (shares >= 1 - AGREEMENT) & strict)

    def _shares(self, shifts: Floats) -> Floats:
        """Return the share of its gap that each rival makes up, with a column for each row of shifts."""
        gains = self.sign * (self.design.incidence @ shifts.T)
        return np.asarray((gains[self.rivals] - gains[self.best]) / self.targets[:, None])

    def loads(self, shifts: Floats, weights: Floats) -> Floats:
        """Return Σ q KL_x / c_x for each action, which is at most 1 if the weights are dual feasible."""
        moves = triangle(np.sqrt(weights / 2)[:, None] * shifts @ self.space.moves).T
        traces, costs = self.space.rows.traces(moves, len(self.gaps)), self.action_costs
        return np.divide(traces, costs, out=np.zeros_like(traces), where=costs > 0)

    def shortcut(self, tracker: Tracker, method: str, solver: str, earlier: Tracker | None) -> bool:
        """Solve on some of the actions and rivals, and add those that the solution shows to be missing."""
        plays = self.space.spanning
        found = self._offer_rates(tracker, plays, 1 / self.action_costs[plays]) if len(self.rivals) else None
        if found is None or found.floor == math.inf:
            tracker.offer_upper(0.0, NO_PLAYS)
            return True
        if is_back_end(solver):
            self.method = Program.method
            return False
        found, loads, stalled, room = *self._first_guess(tracker), 0, self._at_once
        while stalled < _MOST_STALLED and tracker.running(_MOST_ROUNDS):
            dearest, before = np.argsort(-loads, kind="stable")[:room], tracker.width
            plays = np.unique(np.concatenate([plays, self.space.spanning, dearest[loads[dearest] > 0]]))
            # While much is missing, a rough solution is quicker, and stays nearer to the final one.
            rough = min(before, 1.0) / 10 if len(self.gaps) > 2 * self._at_once else 0.0
            plays, rates, binding, weights = self._solve_on(plays, found, max(tracker.rtol, rough))
            kept = found.numbers if len(found.numbers) < _MOST_KEPT * self._at_once else binding.numbers
            found = self._offer_rates(tracker, plays, rates, kept)
            plays = plays[np.argsort(-rates * self.action_costs[plays], kind="stable")[:room]]
            room += (1 + 3 * stalled) * self.space.moves.shape[1]
            if (valid := self._confusing(binding.shifts)).any():
                loads = self.loads(binding.shifts[valid], weights[valid])
                weights = weights[valid] / loads.max()
                tracker.offer_lower(weights.sum(), Dual(Alternatives.of_rows(binding.shifts[valid]), weights))
            tracker.record()
            stalled = 0 if tracker.width < 0.99 * before else stalled + 1
        return not self.structure.has_range

    def _first_guess(self, tracker: Tracker) -> tuple[Rivals, Floats]:
        """Return the first rivals, and each action's share of the cost, after some multiplicative steps."""
        rows, costs = self.space.rows, self.action_costs
        rates, weights = np.zeros(len(costs)), np.ones(len(self.rivals))
        rates[rows.owners] = 1 / costs[rows.owners]
        for _ in range(_FIRST_STEPS if len(costs) > self._at_once else 0):
            clock.check()
            white = self._whitener(rows, rates, float(costs @ rates))
            y = self.directions @ white
            variances = lengths(y) ** 2
            weights *= variances / (weights @ variances)
            moves = white @ triangle(np.sqrt(weights)[:, None] * y).T
            rates *= np.sqrt(rows.traces(moves, len(costs)) / np.where(costs > 0, costs, np.inf))
            rates /= costs @ rates
        plays = np.flatnonzero(rates)
        return self._offer_rates(tracker, plays, rates[plays]), rates * costs

    def _solve_on(self, plays: Ints, rivals: Rivals, rtol: float) -> tuple[Ints, Floats, Rivals, Floats]:
        """Return the actions that a solution needs, their rates, its binding rivals, and their weights."""
        rows, costs = self.space.rows.of(plays), self.action_costs[plays]
        unit, directions = Rows(rows.weighted(1 / costs), rows.owners), rivals.directions @ self.space.moves
        shares, weights = interior_point(unit, 2**0.5 * directions, rtol / 30)
        white = self._whitener(rows, rates := shares / costs, shares.sum())
        # What is dropped here loses at most a tenth of the width that is asked for.
        small = min(rtol, 1e-2) / 20
        needed = rates * rows.traces(white, len(plays)) > small / len(plays)
        binding = self._against(rivals.numbers[weights > small * weights.mean()], white, math.inf)
        weights = sums(rivals.numbers, weights, len(self.rivals))[binding.numbers]
        return plays[needed], rates[needed], binding, weights

    def _offer_rates(self, tracker: Tracker, plays: Ints, rates: Floats, kept: Ints | None = None) -> Rivals:
        """Scale an allocation until it is just feasible, and offer it. Return its hardest rivals."""
        rates = sums(plays, rates, len(self.gaps))
        found = self.hardest(self.whitener_of(rates), kept=kept)
        if (cost := float(self.action_costs @ rates) / found.floor) < tracker.upper:
            self._rates = rates / found.floor
            tracker.offer_upper(cost, Primal(self.design.actions.take(plays), self._rates[plays]))
        return found

    def thinned(self, primal: Primal) -> Primal:
        order = np.argsort(-primal.rates, kind="stable")[: np.count_nonzero(primal.rates)]
        return Primal(primal.actions.take(order), primal.rates[order])

    def details(self, primal: Primal, dual: Dual, width: float) -> dict[str, Any]:
        return {"optimal_action": self.best_action.tolist()}

    def derivatives(self, primal: Primal, dual: Dual) -> Floats:
        """A binding rival has the evidence Δ²/(2 yᵀH⁻¹y) = 1, whose derivative in the means is −2y/Δ."""
        slopes = np.zeros(len(self.means))
        if len(dual.weights):
            numbers = self._shares(dual.alternatives.rows(len(self.means))).argmax(axis=0)
            binding = self._against(np.unique(numbers), self.whitener(primal), math.inf)
            slopes += 2 * sums(numbers, dual.weights, len(self.rivals))[binding.numbers] @ binding.directions
        if self.counts_regret:
            slopes -= self.sign * primal.actions.totals(primal.rates, len(slopes))
            slopes[self.best_action] += self.sign * primal.rates.sum()
        span = self.design.span  # The means of linear arms cannot leave it.
        return span @ (span.T @ slopes)

    @property
    def room(self) -> float | None:
        if not self.structure.arms:
            return None
        gains = self.directions * self.targets[:, None]
        most = self.limits.greatest(gains, self.space.moves) if self.structure.has_range else math.inf
        return float(np.abs(most - self.targets).min(initial=math.inf))

    @property
    def least_gap(self) -> float:
        return float(self.gaps[self.rivals].min(initial=math.inf))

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
class LinearArmSampleProgram(ItemSamples, LinearSampleProgram):
    """The program of T* on linear arms."""
