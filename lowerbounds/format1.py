"""The certificates of release 0.1.0. Each is rewritten as a `ProgramCertificate`, and checked as one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Floats, Ints
from .batch import Batch
from .certificate import ProgramCertificate, checked_lists
from .cutting import offer_primal, solve
from .program import NO_ALTERNATIVES, NO_PLAYS, Alternatives, Dual, Primal, find_program, program_of
from .proof import Certificate, Proved, amounts, demand
from .semibandit.bounds import Bounds, Multipliers
from .tracker import Tracker


def with_any_means(problem: dict[str, Any]) -> dict[str, Any]:
    """Return the problem of a saved bound, whose alternatives had no range."""
    return problem | {"mean_range": [None, None]} if problem.get("kind") == "semi-bandit" else problem


class _Old(Certificate):
    tolerance = 1e-6  # That release lost some digits near Bernoulli means of 0.
    name = "regret"

    def rewritten(self, program: Any) -> tuple[Primal | None, Dual]:
        """Return the allocation and the weighted alternatives. A closed form needs only the problem."""
        solve(program, tracker := Tracker(), "auto", "auto")
        return tracker.upper_evidence, tracker.lower_evidence

    def check(self, problem: Any) -> Proved:
        program = program_of(problem, self.name)
        if program.obstacle:
            return Proved(math.inf, math.inf, [])
        primal, (alternatives, weights) = self.rewritten(program)
        played, rates = primal or (Batch.of(), None)
        return ProgramCertificate(self.name, played, rates, *alternatives, weights).check_on(program)

    def unit(self, problem: Any) -> str | None:
        return getattr(find_program(problem.structure, self.name), "unit", None)

    def model(self, problem: Any) -> str:
        return super().model(problem) + getattr(find_program(problem.structure, self.name), "caveat", "")


@dataclass(frozen=True, eq=False)
class _Cascade(_Old):
    kind = "cascade"
    ranking: Ints


@dataclass(frozen=True, eq=False)
class _Replication(_Old):
    kind = "replication"


@dataclass(frozen=True, eq=False)
class _Matroid(_Old):
    kind, name = "graves-lai-matroid", "closed-form"
    prices: Floats
    rates: Floats


@dataclass(frozen=True, eq=False)
class _SemiBandit(_Old):
    """Gaussian rivals had weights and prices, and Bernoulli ones their shifts too."""

    kind = "graves-lai"
    played: list[Ints]
    rates: Floats | None
    rivals: list[Ints]
    weights: Floats
    prices: Floats
    raises: Floats

    def rewritten(self, program: Any) -> tuple[Primal | None, Dual]:
        if self.rates is None and not self.rivals:
            return None, Dual(NO_ALTERNATIVES, np.zeros(0))
        gaps, rivals = program.gaps, checked_lists(Batch.of(self.rivals), program)
        weights, prices = (
            amounts(self.weights, "weights", len(rivals)),
            amounts(self.prices, "prices", len(gaps.ranks)),
        )
        primal = None if self.rates is None else Primal(Batch.of(self.played), self.rates)
        if gaps.evidence.quadratic:
            bounds = Bounds(gaps, Tracker())
            bounds.offer_feasible(
                Multipliers(gaps.listed(rivals), weights, prices[gaps.items]), gaps.unit_counts
            )
            return primal, bounds.tracker.lower_evidence
        shifts = np.minimum(
            amounts(self.raises, "raises", len(rivals.entries)), program.evidence.rooms[rivals.entries]
        )
        dual = Dual(Alternatives(rivals, gaps.optimum.sign * shifts), weights)
        return primal, _within(program, dual, prices)


@dataclass(frozen=True, eq=False)
class _Samples(_Old):
    """Counts were divided by their least evidence, or by ``level`` if that was less."""

    kind, name = "sample-complexity", "samples"
    best: Ints
    starts: Ints
    items: Ints
    shifts: Floats
    prices: Floats
    counts: Floats | None
    level: float

    def rewritten(self, program: Any) -> tuple[Primal | None, Dual]:
        if not program.can_lose():
            return NO_PLAYS, Dual(NO_ALTERNATIVES, np.zeros(0))
        items, d = np.flatnonzero(np.isfinite(program.gaps)), len(program.gaps)
        if self.counts is None:
            rates = 2 * program.exchanges.width * program.structure.sd[items] ** 2 / program.gaps[items] ** 2
        else:
            rates = amounts(self.counts, "counts", d)[items]
            rates /= program.separate(Primal(Batch.singles(items), rates), self.level).floor
        rivals, evidence = checked_lists(Batch(self.starts, self.items), program), program.evidence
        shifts = amounts(self.shifts, "shifts", len(self.items))
        shortfalls = np.clip(
            program.checked_gaps(rivals) / rivals.reduce(np.add, shifts), 1, 1 + self.tolerance
        )
        shifts = np.minimum(shifts * rivals.spread(shortfalls), evidence.rooms[self.items])
        dual = Dual(
            Alternatives(rivals, shifts * evidence.signs[self.items]),
            amounts(self.prices, "prices", len(rivals)),
        )
        return Primal(Batch.singles(items), rates), _within(program, dual, np.ones(d))


@dataclass(frozen=True, eq=False)
class _Graph(_Old):
    """Alternative k moved ``arms[k]`` by the share ``shares[k]`` of its gap, and the best arm by the rest."""

    kind = "feedback-graph"
    tight: bool
    rates: Floats
    arms: Ints
    shares: Floats
    multipliers: Floats

    @property
    def name(self) -> str:  # type: ignore[override]
        return "regret" if self.tight else "lp"

    def rewritten(self, program: Any) -> tuple[Primal | None, Dual]:
        rates = amounts(self.rates, "rates", len(program.gaps))
        played = np.flatnonzero((rates > 0) & ~program.optimal)
        offer_primal(program, tracker := Tracker(), Primal(Batch.singles(played), rates[played]))
        checked_lists(Batch.singles(self.arms), program)
        demand((amounts(self.shares, "shares", len(self.arms)) <= 1).all(), "a share is above 1")
        pairs = np.column_stack([self.arms, np.full(len(self.arms), program.best)])
        moves = np.column_stack([self.shares, 1 - self.shares]) * program.gaps[self.arms, None]
        shifts = (moves * program.evidence.signs[pairs])[moves > 0]
        alternatives = Alternatives(Batch.sized((moves > 0).sum(axis=1), pairs[moves > 0]), shifts)
        return tracker.upper_evidence, Dual(alternatives, self.multipliers)


def _within(program: Any, dual: Dual, prices: Floats) -> Dual:
    """Scale each weight by the least ratio of price to load among the items that its alternative moves."""
    (items, shifts), loads = dual.alternatives, program.prices(dual)
    fits = np.divide(prices, loads, np.full(len(loads), math.inf), where=loads > 0)
    factors = items.reduce(np.minimum, np.where(shifts != 0, fits[items.entries], math.inf))
    kept = (factors < math.inf) & (dual.weights > 0)
    return Dual(dual.alternatives.take(kept), dual.weights[kept] * factors[kept])
