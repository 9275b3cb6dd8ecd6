"""Track-and-Stop on a set of means, and on exponential arms, whose divergence is not convex.

A rival is ruled out in either of two ways, which share δ. The *pair* test is that of a plain bandit. The
*joint* test asks that every member of the set in which the rival wins have L = Σ_k N_k d(μ̂_k, λ_k) above a
threshold that L at the true means never reaches. That is higher, since it pays for the noise of all arms.
"""

import math
from typing import Any

import numpy as np

from ...core import clock
from ...core.arrays import Floats, Ints
from ...core.gaps import gaps_of
from ...core.jit import borrow, jit
from ...core.rewards import Rewards
from ...core.sampler import Sampler
from ...lowerbounds import cutting
from ...lowerbounds.dispatch import discover
from ...lowerbounds.program import find_program
from ...lowerbounds.tracker import Tracker
from ..structured.arms import Arms, arms_of
from ..structured.formulas import FiniteFormula, formula_of
from ..structured.search import SetSearch
from ..structured.unimodal import graph_of, is_unimodal
from .plays import apportioned, stage_size
from .search import SampleTally, Search
from .thresholds import THRESHOLDS, Threshold

# The answer is right whatever these are: they trade time against samples.
_GROWTH = 1.5  # The set's proportions are solved for when the samples have grown by this factor,
_RTOL, _MOST_STEPS = 0.1, 6  # and so roughly.
_SETTLED, _NEWTON_STEPS = 1e-4, 40


@jit
def _play(arms: Arms, sampler: Sampler, plays: Ints) -> None:
    arms, sampler = borrow(arms), borrow(sampler)
    for arm in range(len(plays)):
        for _ in range(plays[arm]):
            arms.add(arm, sampler.draw(int(arms.counts[arm]) * len(plays) + arm, arm))


@jit
def _meeting(arms: Arms, leader: int, rival: int, counts: Floats) -> tuple[float, float]:
    """Return the two arms' divergences to their weighted mean, which is their cheapest tie in any family."""
    first, second = counts[leader] * arms.precisions[leader], counts[rival] * arms.precisions[rival]
    gap = max(arms.values[leader] - arms.values[rival], 0.0)
    fallen = arms.values[leader] - gap * second / (first + second)
    risen = arms.values[rival] + gap * first / (first + second)
    return arms.divergence(leader, arms.values[leader], fallen), arms.divergence(
        rival, arms.values[rival], risen
    )


@jit
def _pair_tests(arms: Arms, leader: int, rivals: Ints, threshold: Threshold) -> Floats:
    """Return the evidence against each rival, as a share of its threshold."""
    shares, counts = np.zeros(len(rivals)), arms.counts
    for k, rival in enumerate(rivals):
        own, other = _meeting(arms, leader, rival, counts)
        level = threshold.at(int(counts[leader] + counts[rival]), min(counts[leader], counts[rival]))
        shares[k] = (counts[leader] * own + counts[rival] * other) / level
    return shares


@jit
def pair_rates(arms: Arms, leader: int, rivals: Ints) -> tuple[Floats, Floats]:
    """Return the fewest samples that give each pair test the evidence 1, and each rival's if alone.

    At the optimum the ratios of the leader's divergence to each rival's add up to 1 (Garivier and Kaufmann,
    2016, Theorem 5). Bisection finds the leader's rate, and Newton's method each rival's. None may be tied.
    """
    rates, alone, values, low, high = (
        np.ones(len(arms.counts)),
        np.zeros(len(arms.counts)),
        arms.values,
        0.0,
        0.0,
    )
    for rival in rivals:
        alone[rival] = 1 / arms.divergence(rival, values[rival], values[leader])
        own, other = _meeting(arms, leader, rival, rates)
        low = max(low, 1 / arms.divergence(leader, values[leader], values[rival]))
        high = max(high, (len(rivals) + 1) / (own + other))
    rates[:] = 0.0
    while high > low * (1 + _SETTLED) or rates[leader] == 0:
        rates[leader], ratios = math.sqrt(low) * math.sqrt(high), 0.0
        for rival in rivals:
            rates[rival] = max(alone[rival], 1e-15 * rates[leader])
            for _ in range(_NEWTON_STEPS):
                own, other = _meeting(arms, leader, rival, rates)
                step = (1 - rates[leader] * own) / max(other, 1e-100) - rates[rival]
                if step < _SETTLED * rates[rival]:
                    break
                rates[rival] += step
            ratios += own / max(other, 1e-100)
        low, high = (rates[leader], high) if ratios > 1 else (low, rates[leader])
    return rates, alone


class _SetTest:
    """The joint test, by a search of the set."""

    def __init__(self, search: SetSearch, arms: Arms, threshold: Threshold, heuristic: bool) -> None:
        self._search, self._arms, self._threshold, self._heuristic = search, arms, threshold, heuristic

    def fit(self) -> Floats:
        return self._search.fit(self._arms)[0]

    def level(self) -> float:
        # The threshold grows with the sum of the counts' logarithms, which so many equal counts would have.
        counts = self._arms.counts
        return self._threshold.at(int(len(counts) * np.exp(np.log1p(counts).mean())), counts.min())

    def weakest(self, leader: int, rivals: Ints) -> tuple[float, Any]:
        """Return the share of its threshold that the first rival to fail has, and its alternative."""
        level, base = self.level(), self._search.fit(self._arms)[1] if self._heuristic else 0.0
        for rival in rivals.tolist():
            found = self._search.cheapest(self._arms, 1.001 * (base + level), (rival, leader))
            if found.floor <= base + level:
                return (found.floor - base) / level, found.shifts
        return math.inf, None


class _ModelTest:
    """The joint test among M models. None is ever (M − 1)/δ times as likely as the true one."""

    def __init__(self, formula: FiniteFormula, arms: Arms, risk: float) -> None:
        self._formula, self._arms, self._risk = formula, arms, risk

    def fit(self) -> Floats:
        return self._formula.models[self._formula.likeliest(self._arms)]  # type: ignore[no-any-return]

    def level(self) -> float:
        return self._risk + math.log(max(len(self._formula.models) - 1, 1))

    def weakest(self, leader: int, rivals: Ints) -> tuple[float, Any]:
        """See `_SetTest`."""
        (models, costs, _), best = self._formula, self._formula.likeliest(self._arms)
        costs = np.where(models[:, rivals].max(axis=1) > models[:, leader], costs - costs[best], math.inf)
        return float(costs.min()) / self.level(), models[costs.argmin()]


class Stages(Search):
    """A run that tests, and plans its next samples, each time that they have grown a little."""

    def __init__(self, structure: Any, limit: int, delta: float, threshold: str, rng: Any) -> None:
        n, kind, heuristic = structure.n_items, THRESHOLDS.index(threshold), threshold == "heuristic"
        arms = self._arms = arms_of(structure, rng)
        tally = SampleTally(arms.counts, np.zeros(n), arms.values, np.zeros(n))
        super().__init__(structure, tally, limit, self._best_guess, "heuristic" if heuristic else "certified")
        self._graph = graph_of(structure) if is_unimodal(structure) else None
        self._joint: _SetTest | _ModelTest | None = None
        risk = -math.log(delta)
        if hasattr(structure, "means_set") and self._graph is None and not structure.convexity_refusal():
            risk += math.log(2) * (not heuristic)
            if isinstance(formula := formula_of(structure.means_set, structure, arms), FiniteFormula):
                self._joint = _ModelTest(formula, arms, risk)
            else:
                self._joint = _SetTest(SetSearch(structure), arms, Threshold(kind, risk, float(n)), heuristic)
        self._pairs = Threshold(kind, risk + math.log(max(n - 1, 1)) * (not heuristic), 2.0)
        self._alternative, self._rates = None, np.full(n, math.inf)
        self._next_solve = self._next_test = 0.0
        self._plays = np.ones(n, np.int64)
        if n == 1:
            self._stop("certified")

    def play(self, rewards: Rewards, key: int) -> None:
        sampler = rewards.sampler(key)
        while not self.done:
            clock.check()
            _play(
                self._arms,
                sampler,
                np.diff(self._plays.cumsum().clip(0, self.limit - self.samples), prepend=0),
            )
            self._plan()

    def _next_item(self) -> int:
        return int((self._plays > 0).argmax())

    def _record(self, item: int, value: float) -> None:
        self._arms.add(item, self._sign * value)
        self._plays[item if self._plays[item] or not self._arms.counts.all() else self._next_item()] -= 1
        self._plays.clip(0, out=self._plays)
        if not self._plays.any() or self.samples >= self.limit:
            self._plan()

    def _best_guess(self) -> int:
        counts = self._arms.counts
        values = self._joint.fit() if self._joint and counts.all() else self._arms.values
        return int(np.where(counts > 0, values, -math.inf).argmax())

    def _rivals(self, leader: int) -> Ints:
        """Return the arms that could beat the leader. If one does on a unimodal graph, a neighbour ties."""
        arms = np.arange(len(self._plays)) if self._graph is None else self._graph.row(leader)
        return np.asarray(arms[arms != leader])

    def _plan(self) -> None:
        """Stop, or choose the plays of the next stage."""
        counts, t, leader = self._arms.counts, self.samples, int(self._arms.values.argmax())
        if counts.all() and (answer := self._sure_answer(leader)) is not None:
            return self._stop(self._verdict, answer)
        if t >= self.limit:
            return self._stop("not-certified")
        rivals, floors = self._rivals(leader), np.full(len(counts), math.sqrt(t) - len(counts) / 2)
        rates, level = np.ones(len(counts)), self._pairs.at(t, counts[leader])
        if (gaps_of(self._arms.values)[rivals] > 0).all():
            rates, alone = pair_rates(self._arms, leader, rivals)
        else:
            alone, level = 0 * rates, math.inf
        if self._joint and (joint := self._joint_rates(self._joint, level * rates.sum())) is not None:
            rates = joint
        else:
            floors = np.maximum(floors, np.minimum(min(math.log(t), level / 2) * alone, t))
        self._plays = (counts < floors).astype(np.int64)
        size = stage_size(t)
        self._plays += apportioned(np.maximum((t + size) * rates / rates.sum() - counts, 0.0), size)

    def _sure_answer(self, leader: int) -> int | None:
        if (_pair_tests(self._arms, leader, self._rivals(leader), self._pairs) > 1).all():
            return leader
        if self._joint is None or self.samples < self._next_test:
            return None
        leader = self._best_guess()
        shares = _pair_tests(self._arms, leader, rivals := self._rivals(leader), self._pairs)
        left = rivals[np.argsort(shares, kind="stable")][: np.count_nonzero(shares <= 1)]
        share, self._alternative = self._joint.weakest(leader, left) if len(left) else (math.inf, None)
        # Evidence grows with the samples, so the next test comes halfway to where this one would pass.
        self._next_test = self.samples * (1 + 1 / max(share, 0.5)) / 2
        return leader if share > 1 else None

    def _joint_rates(self, joint: _SetTest | _ModelTest, other_cost: float) -> Floats | None:
        """Return the solution of T*, if the joint test would stop on it before so many samples."""
        arms, level = self._arms, joint.level()
        if self.samples >= self._next_solve:
            self._next_solve, self._rates = _GROWTH * self.samples, np.full(len(arms.counts), math.inf)
            # No sample tells more against an alternative than its largest divergence, which may settle it.
            fitted = joint.fit()
            known: Any = () if self._alternative is None else self._alternative
            most = max(
                (arms.divergence(k, fitted[k], value) for k, value in enumerate(known)), default=math.inf
            )
            if most > level / other_cost:
                discover()
                program_class: Any = find_program(self.structure, "samples")
                program, tracker = (
                    program_class(self.structure, self._sign * fitted),
                    Tracker(_RTOL, None, _MOST_STEPS),
                )
                cutting.solve(program, tracker, "auto", "auto")
                if 0 < tracker.upper < math.inf:
                    self._rates = tracker.upper_evidence.actions.totals(
                        tracker.upper_evidence.rates, len(fitted)
                    )
        return self._rates if level * self._rates.sum() < other_cost else None
