"""Track-and-Stop: sample in the proportions of the lower bound, until the evidence rules out every rival."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.compile.link import Link, link_method
from ...core.errors import InputError, unknown
from ...core.families import GaussianFamily
from ...core.jit import compiled
from ...envs.semibandit import SemiBanditStructure
from ...lowerbounds.exploration.samples import sample_program
from ...lowerbounds.linear.design import listed, shows_sums
from ...oracles.exploration.design import balance_link, first_guess
from ...oracles.exploration.neighbours import Exchanges
from ...oracles.exploration.rivals import Rivals, new_rivals
from ...oracles.exploration.rows import RivalRows, with_room
from ...oracles.optimiser import LinearOptimiser, linear_optimiser
from ..linear.regression import is_linear, with_noise
from .base import Method, Starter
from .plays import Plays
from .search import SampleTally, Status, empirical_best, new_tally
from .stepwise import STOP, Stepwise
from .structured import Stages
from .thresholds import THRESHOLDS, Threshold, threshold_of

# The answer is right whatever these are: they trade time against the quality of the proportions.
_GROWTH = 1.05
_ROUNDS_OF_RIVALS = 3
_PRECISION = 0.02
_CHECKS = 3
_PATIENCE = 2
_SKIPPED = 0.02  # Evidence that is short by a share s is not tested again for this share of s t samples.

# The thresholds' proof in the manual rests on these two.
_LEAST_SUM = 0.01  # Poisson outcomes that are all 0 count as if they had this sum.
_TO_DOUBLE = 5.2  # So many exponential samples give the evidence 1 against nearly twice their mean.

_OWN_DIVERGENCE = "bernoulli", "exponential-family"


@compiled
class Planner(NamedTuple):
    """A rough solve of the program of T*."""

    rivals: Rivals
    balance: Link
    rows: RivalRows
    anchor: Floats
    repaired: Floats

    def plan(self, shares: Floats, floors: Floats, level: float) -> int:
        """Write the best proportions for the means that the rivals are aimed at; equal ones after a tie.

        Also write the counts that would give each item this ``level`` of evidence if all others were known.
        """
        rivals, rows, repaired = self.rivals, self.rows, self.repaired
        first_guess(rivals, self.anchor)
        tied = False
        for gap in rivals.gaps:
            tied |= gap == 0
        for item in range(len(shares)):
            shares[item] = 1.0 * (rivals.gaps[item] < math.inf) if tied else self.anchor[item]
            floors[item] = level * self.anchor[item]
        rows.length[0] = 0
        for _ in range(0 if tied else _ROUNDS_OF_RIVALS):
            n_known = rows.length[0]
            rivals.search(shares, 1 - _PRECISION, rows, True, _PATIENCE)
            if n_known == rows.length[0] > 0:
                break
            self.balance.call((rows, self.anchor, repaired, _PRECISION, _CHECKS))
            for item in range(len(shares)):
                shares[item] = repaired[item] if repaired[item] > 0 else shares[item] / 4
        total = 0.0
        for share in shares:
            total += share
        for item in range(len(shares)):
            shares[item] /= total
        return 0


@compiled
class Tracking(NamedTuple):
    """The rule of Track-and-Stop."""

    tally: SampleTally
    threshold: Threshold
    optimiser: LinearOptimiser
    rng: np.random.Generator
    rivals: Rivals
    witness: RivalRows  # a rival that was not ruled out at the last full test
    short_witness: RivalRows  # and one for the test by length
    planner: Link
    items: Ints  # those that need samples, in random order
    shares: Floats
    floors: Floats  # the counts below which items are sampled first
    next_plan: Floats
    next_tests: Floats
    values: Floats  # the estimates, clipped to the range of the means
    fewest: float  # the samples that each item needs before a stop, per unit of the threshold

    def estimate(self, item: int) -> float:
        """Return an item's value, within the range, and not at an end where the divergence is a line."""
        differences, value = self.rivals.differences, self.tally.values[item]
        if value == 0 and differences.evidence.family.noisiest == math.inf:
            value = differences.sign * _LEAST_SUM / max(self.tally.counts[item], 1.0)
        return differences.clipped(value)

    def choose(self, t: int) -> int:
        """See `Stepper`."""
        counts, planning, most = self.tally.counts, t >= self.next_plan[0], 0.0
        rarest, least, behind, deficit, short, fewest = 0, math.inf, 0, -math.inf, STOP, math.inf
        for item in self.items:
            count = counts[np.uint64(item)]
            most = max(most, count)
            if count < least:
                rarest, least = item, count
            if count < min(fewest, self.floors[np.uint64(item)]):
                short, fewest = item, count
            if t * self.shares[np.uint64(item)] - count > deficit:
                behind, deficit = item, t * self.shares[np.uint64(item)] - count
        level = self.threshold.at(t, least)
        if least < self.fewest * level:
            return rarest
        if planning:
            self.aim()
        for test in range(2 if self.threshold.log_risk else 1):
            if planning or t >= self.next_tests[test]:
                needed, penalty = self.threshold.by_length(least, most) if test else (level, 0.0)
                short_by = self.shortfall(
                    self.short_witness if test else self.witness, needed, penalty, planning
                )
                if short_by <= 0:
                    return STOP
                self.next_tests[test] = t * (1 + _SKIPPED * min(short_by, 1.0))
        if planning:
            self.next_plan[0] = _GROWTH * t
            self.planner.call((self.shares, self.floors, min(math.log(t), level / 2)))
        if least < math.sqrt(t) - len(self.items) / 2:
            return rarest
        return behind if short == STOP else short

    def aim(self) -> None:
        """Aim the rivals at the best action under the estimates. A new one voids the witnesses."""
        for item in range(len(self.values)):
            self.values[item] = self.estimate(item)
        best, n_differing = self.optimiser.best(self.values, self.rng), 0
        for inside in self.rivals.differences.inside:
            n_differing += inside
        for item in best:
            n_differing += -1 if self.rivals.differences.inside[item] else 1
        self.rivals.aim(self.values, best)
        if n_differing:
            self.witness.starts[1] = self.short_witness.starts[1] = 0

    def shortfall(self, witness: RivalRows, level: float, penalty: float, aimed: bool) -> float:
        """Return the share by which some rival's evidence is below ``level`` + ``penalty`` an item."""
        rivals, counts, items = self.rivals, self.tally.counts, witness.row(0)
        for item in items:
            rivals.differences.place(item, self.estimate(item))
        if len(items):
            short_by = 1 - rivals.differences.against(items, counts)[0] / (level + penalty * len(items))
            if short_by > 0:
                return short_by
        if not aimed:
            self.aim()
        witness.length[0], rivals.penalty[0] = 0, penalty
        least = rivals.search(counts, level, witness, False, _PATIENCE)
        rivals.penalty[0] = 0.0
        return 1 - least / level


@dataclass(frozen=True, kw_only=True)
class TrackAndStop(Method):
    """Track-and-Stop (Garivier and Kaufmann, 2016), on any action set.

    It samples the item that is furthest behind the proportions of `sample_bound` at the estimates, or any
    that has fewer than √t − d/2 samples. It stops when the likelihood ratio against every rival exceeds β(t).

    It departs from the paper in ways that do not affect the error. The proportions are solved roughly, each
    time t has grown by 5%. The full test runs then if the best action has changed, and whenever the closest
    rival of the last test is ruled out, which is tested less often while it is far off. And an item with
    fewer than 2σ² min(ln t, β/2) / gap² samples, which it needs before any stop, goes first. Otherwise, among
    many items, an unlucky best one would starve until t is about d²/4.

    Parameters
    ----------
    threshold : {"sub-gaussian", "bernoulli", "heuristic", "exponential-family"}, optional
        With M exchanges of at most r items, the first is β = (1 + 1/min N)(ln(M/δ) + (r/2) ln(1 + t/r)).
        The second, which is the default for outcomes of 0 or 1, is ln(M/δ) + r ln(2√(t/r)) with the Bernoulli
        divergence. On K arms that is the paper's Theorem 10. Both err with probability at most δ.
        Where actions are long, it also stops if the evidence against each rival that differs on k items
        exceeds about ln(1/δ) + k ln(d √(max N)), and each of the two tests gets half of δ.
        The third is ln((1 + ln t)/δ), from the paper's experiments, with the Bernoulli divergence for
        Bernoulli outcomes. It has no guarantee, and ends with the status ``"heuristic"``.
        The fourth is the default for Poisson and exponential outcomes, with their divergence. It is about
        ln(M/δ) + r ln(4.3 √(β t/r)), has the guarantee, and is derived in the manual.
    by : {"items", "actions"}, optional
        Whether a sample is one item's outcome, or a play of a whole action, as in `sample_bound`.

    Notes
    -----
    On linear arms, and for whole actions, which must be few enough to list, it estimates by least squares,
    and takes outcomes to be sub-Gaussian. With V the information so far, and V₀ that of one play of each of d
    spanning actions, β = 1.1 (ln(1/δ) + ½ ln det(I + 10 V₀⁻¹V)). It keeps those actions at √t/d plays, and
    otherwise tracks the running sum of the proportions. It tests whenever t has grown by 2%.

    On other sets of means, a rival is ruled out by the test of a plain bandit, or by the evidence of all arms
    against every member of the set in which it wins. Each test gets half of δ, and the second has r = K. The
    run tracks the proportions of whichever would stop sooner, which for small δ is the second. Unimodal means
    need only the first, on the leader's neighbours. Among M models the second is a likelihood ratio of 2(M −
    1)/δ.

    In a semi-bandit with exponential outcomes, each item gets 5.2 β samples. That rules out twice its mean,
    beyond which the divergence is not convex, and is more than T* asks where the gaps are that large.
    """

    name = "track-and-stop"
    any_family = True

    threshold: str | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold not in (None, *THRESHOLDS):
            raise unknown("threshold", self.threshold, THRESHOLDS)
        sample_program(None, self.by)

    def fits_least_squares(self, structure: Any) -> bool:
        """Return whether a run is one of `Plays`."""
        linear = is_linear(structure) and structure.sub_gaussian and structure.sd.all()
        return (
            bool(linear and self.threshold not in _OWN_DIVERGENCE)
            or sample_program(structure, self.by) == "actions"
        )

    def threshold_for(self, structure: Any) -> str:
        """Return the name of the threshold, which by default suits the family."""
        general = "sub-gaussian" if structure.sub_gaussian else "exponential-family"
        return self.threshold or ("bernoulli" if structure.family == "bernoulli" else general)

    def require_fit(self, structure: Any) -> Any:
        if shows_sums(structure) and (reason := self.refusal(structure)):
            raise InputError(f"{self.name} {reason}.")
        return structure if shows_sums(structure) else super().require_fit(structure)

    def refusal(self, structure: SemiBanditStructure) -> str | None:
        if self.fits_least_squares(structure):
            if self.threshold == "bernoulli":
                return "has no Bernoulli threshold for whole actions"
            if self.threshold in _OWN_DIVERGENCE or not structure.sub_gaussian:
                return "plays whole actions only with sub-Gaussian noise, and its threshold"
            return (
                None if listed(structure) else "needs actions that are few enough to list, to play them whole"
            )
        if self.threshold == "bernoulli" and structure.family != "bernoulli":
            return "needs Bernoulli rewards for the Bernoulli threshold"
        if self.threshold == "sub-gaussian" and not structure.sub_gaussian:
            return (
                f"needs sub-Gaussian noise for that threshold, which {structure.family} outcomes do not have"
            )
        if structure.own_family and not structure.arms and self.threshold_for(structure) != "sub-gaussian":
            return "takes a family of your own in a semi-bandit only with the sub-Gaussian threshold"
        if self.threshold == "exponential-family" and not structure.has_divergence:
            return f"needs rewards of an exponential family for that threshold, not {structure.family} ones"
        return None

    def starter(self, structure: SemiBanditStructure) -> Starter:
        if self.fits_least_squares(structure):
            noisy, limit = with_noise(structure), self.limit(structure)
            return lambda rng: Plays(noisy, limit, self.delta, self.threshold == "heuristic")
        name = self.threshold_for(structure)
        own = structure.has_divergence and (name != "sub-gaussian" or structure.family == "gaussian")
        bent = structure.family == "exponential" or structure.own_family
        if own and structure.arms and (hasattr(structure, "means_set") or bent):
            return partial(Stages, structure, self.limit(structure), self.delta, name)
        d, exchanges = structure.n_items, Exchanges(structure.actions)
        level = threshold_of(name, self.delta, exchanges)
        family, variances = (
            (structure.reward_family, structure.dispersions) if own else (GaussianFamily(), structure.sd**2)
        )
        limits = structure.mean_range if structure.has_range else (family.low, family.high)
        rivals = new_rivals(exchanges, family, variances, limits, structure.minimize)
        rows = with_room(_ROUNDS_OF_RIVALS * d, exchanges.width)
        planner = link_method(
            Planner(rivals, balance_link(rivals), rows, np.zeros(d), np.zeros(d)),
            "plan",
            (np.zeros(0), np.zeros(0), 0.0),
        )
        optimiser = linear_optimiser(structure.actions, minimize=False)
        verdict: Status = "heuristic" if self.threshold == "heuristic" else "certified"

        def start(rng: np.random.Generator) -> Stepwise:
            tally, items = new_tally(d), rng.permutation(np.flatnonzero(exchanges.contested))
            witnesses = with_room(1, exchanges.width), with_room(1, exchanges.width)
            guess = empirical_best(structure, tally, rng)
            shares, floors = np.zeros((2, d))
            rule = Tracking(
                tally,
                level,
                optimiser,
                rng,
                rivals,
                *witnesses,
                planner,
                items,
                shares,
                floors,
                np.zeros(1),
                np.zeros(2),
                np.zeros(d),
                _TO_DOUBLE * (structure.family == "exponential"),
            )
            return Stepwise(
                structure,
                tally,
                self.limit(structure),
                guess,
                rule=rule,
                items=items,
                verdict=verdict,
                answer=lambda: np.flatnonzero(rivals.differences.inside),
            )

        return start
