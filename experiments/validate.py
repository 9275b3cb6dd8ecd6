"""Check AESCB against exact ESCB, round by round, on the same statistics."""

import heapq
import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core import clock
from ..core.arrays import TIE, Floats, Ints, integer
from ..core.errors import InputError, SolverError
from ..core.progress import progress_bar
from ..core.seeding import checked_seed, noise_key
from ..envs.problem import Problem
from ..envs.semibandit import SemiBandit
from ..oracles.answer import Answer
from ..oracles.indexes.formulas import limited_index
from ..policies.base import Policy
from ..policies.combinatorial.escb import AESCB, ESCB
from ..policies.names import as_policy
from .audit import Audit
from .result import Result
from .rounds import each_round
from .simulate import PolicyLike, attempt, checked_checkpoints, require_room

_EQUAL = 1e-9
"""Indexes that differ by less than this share of δ are equal."""

_SOLVER_PRECISION = 1e-5
"""A solver's index may be off by this share of the sizes of its terms."""

_MODEL_SECONDS = 30.0
"""The time that the re-solved rounds share."""

_AUDIT_SHARE = 0.4
"""Of a time limit. The regret curves play these rounds again, and the model gets what is left."""


@dataclass(order=True)
class _Round:
    """A round that may be solved again, with its rank in one of the three samples."""

    key: tuple[float, int]
    means: Floats = field(compare=False)
    variances: Floats = field(compare=False)
    exact: Answer = field(compare=False)


class _Auditor:
    """Running totals, and statistics that are kept apart from the policy's so that a fault in those shows."""

    def __init__(self, problem: SemiBandit, standard: AESCB, exact: ESCB, resolves: int, seed: int) -> None:
        structure, self.actions, self.problem = problem.structure, problem.actions, problem
        self.schedule, self.epsilon = standard.schedule(structure), standard.decider(structure).epsilon
        self.exact, (self.low, self.high) = exact.decider(structure), exact.index_range(structure)
        self.to_cover = (
            self.actions.usable if self.high == math.inf else np.zeros(structure.n_items, np.bool_)
        )
        self.unseen = np.where(self.actions.maybe_usable, self.high, min(self.high, 0.0))
        self.unseen[np.isinf(self.unseen)] = 0.0
        self.rounds = self.compared = self.equal = self.violations = 0
        self.total_shortfall = self.worst_shortfall = 0.0
        self.seconds = np.zeros(2)
        self.first_violation: tuple[int, int] | None = None
        # The longest searches, the largest shortfalls, and rounds at random.
        self.samples: list[tuple[int, list[_Round]]] = [((resolves + k) // 3, []) for k in (2, 0, 1)]
        self.rng = np.random.default_rng(seed)

    def audit(self, policy: Policy, horizon: int, seed: int, run: int, bar: Any) -> None:
        """Play one run."""
        world = self.problem.world(noise_key(seed, run), horizon)
        counts, sums = np.zeros((2, self.actions.n_items))
        for t, (action, seconds) in enumerate(each_round(self.problem, policy, horizon, seed, run), 1):
            if not self._passes(t, action, counts, sums, seconds):
                self.violations += 1
                self.first_violation = self.first_violation or (run, t)
            counts[action] += 1
            sums[action] += world.step(t, action).outcomes
            self.rounds += 1
            bar.update()
            clock.check()

    def _passes(self, t: int, action: Ints, counts: Floats, sums: Floats, seconds: float) -> bool:
        if action not in self.actions:
            return False
        if not counts[self.to_cover].all():
            return not counts[action].all()
        seen, divisors, sign = counts > 0, np.maximum(counts, 1), self.problem.structure.sign
        means = np.where(seen, (sign * sums / divisors).clip(self.low, self.high), self.unseen)
        variances = np.where(seen, 2 * self.problem.structure.sd**2 * self.schedule.level(t) / divisors, 0.0)
        delta, index = self.schedule.delta(t, means), limited_index(means, variances, self.high)
        if not self.compared:
            self.exact.solve(means, variances, index.level)  # Set up outside the timing.
        start = clock.cpu_time()
        best = self.exact.solve(means, variances, index.level)
        if best.status == "time-limit":
            raise clock.TimeUp
        self.seconds += (seconds, clock.cpu_time() - start)
        mean = means[action].sum()
        bonus = (
            math.sqrt(variances[action].sum()) if self.high == math.inf else index.evaluate(action)[0] - mean
        )
        rounding = _EQUAL * delta + 10 * TIE * (np.abs(means[action]).sum() + bonus)
        if mean + bonus > best.upper + _SOLVER_PRECISION * (delta + bonus) + rounding:
            raise SolverError(
                f"In round {t}, the action's index exceeds the exact search's bound, {best.upper}."
            )
        shortfall = best.value - mean - bonus
        shortfall = shortfall / delta if shortfall > rounding else 0.0
        self.compared, self.equal = self.compared + 1, self.equal + (not shortfall)
        self.total_shortfall += shortfall
        self.worst_shortfall = max(self.worst_shortfall, shortfall)
        for (size, sample), key in zip(
            self.samples, (self.exact.work.calls[0], shortfall, self.rng.random())
        ):
            keep = heapq.heappush if len(sample) < size else heapq.heappushpop
            keep(sample, _Round((key, self.compared), means, variances, best))
        return bool(best.upper <= delta + mean + bonus / self.epsilon + rounding)

    def solve_again(self, progress: bool | None) -> tuple[int, int, int]:
        """Return how many rounds the CVXPY model was given, confirms, and contradicts."""
        rounds = list({each.key[1]: each for _, sample in self.samples for each in sample}.values())
        if not rounds or self.actions.model() is None:
            return 0, 0, 0
        confirmed = contradicted = 0
        # SCIP lets no other thread run, so this bar cannot appear later.
        with progress_bar(progress, 0.0, total=len(rounds), desc="CVXPY model", unit=" rounds") as bar:
            from ..oracles.indexes.model import EscbModel

            model = EscbModel(self.actions, "cvxpy:scip", self.high)
            with clock.time_limit(_MODEL_SECONDS):
                for done, each in enumerate(rounds):
                    if not clock.time_left():
                        break
                    with clock.time_limit(clock.time_left() / min(len(rounds) - done, 3)):
                        answer, exact = model.solve(each.means, each.variances), each.exact
                    size = np.abs(each.means[exact.items]).sum() + math.sqrt(
                        each.variances[exact.items].sum()
                    )
                    margin = _SOLVER_PRECISION * size
                    contradicted += answer.value > exact.upper + margin
                    confirmed += exact.value - margin <= answer.value <= answer.upper <= exact.value + margin
                    bar.update()
        return len(rounds), int(confirmed), int(contradicted)


def _regret_curves(
    problem: SemiBandit, pair: dict[str, Policy], horizon: int, runs: int, seed: int, progress: bool | None
) -> Result | None:
    result = attempt(problem, pair, horizon, runs=runs, seed=seed, out=None, jobs=1, progress=progress)
    for error in result.failures.values():
        if not isinstance(error, clock.TimeUp):
            raise error
    return None if result.failures else result


def validate(
    problem: Problem,
    horizon: int,
    *,
    runs: int = 1,
    seed: int = 0,
    solver: str = "auto",
    policy: PolicyLike = "aescb",
    resolves: int = 6,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Audit:
    """Run AESCB, solve exact ESCB on the same statistics in each round, and report how they differ.

    Two separate runs drift apart after one different choice, so their regrets alone would prove little.
    The exact search shares routines with AESCB, so a solver also solves some rounds again.

    Parameters
    ----------
    problem : SemiBandit
    horizon, runs, seed : int
    solver : str
        What solves exact ESCB, as in `polyarm.oracles.escb`.
    policy : Policy or str
        The policy to audit. One that is no AESCB is held to the guarantee of the default AESCB.
    resolves : int
        The most rounds to solve again with the CVXPY model, in 30 seconds in all: a third each of the
        longest searches, of the largest shortfalls, and at random.
    time_limit : float, optional
        Seconds within which to report on as many rounds as they allow.
    progress : bool, optional
        Whether to show a progress bar.
    """
    if not isinstance(problem, SemiBandit):
        raise InputError(f"validate needs a linear semi-bandit, not {problem!r}.")
    audited, structure, seed = as_policy(policy), problem.structure, checked_seed(seed)
    checkpoints, runs = checked_checkpoints(horizon, None), integer(runs, "runs", least=1)
    horizon, resolves = int(checkpoints[-1]), integer(resolves, "resolves")
    require_room(problem, 2, checkpoints, runs)
    standard = (
        audited
        if isinstance(audited, AESCB)
        else AESCB(method=audited.method if isinstance(audited, ESCB) else "auto")
    )
    method = standard.method if standard.index_range(structure) != ESCB().index_range(structure) else "auto"
    exact = ESCB(solver=solver, exploration=standard.exploration, method=method)
    pair = {audited.label: audited, f"exact {exact.label}" if exact == audited else exact.label: exact}
    with clock.time_limit(time_limit):
        with progress_bar(progress, total=runs * horizon, desc="comparing", unit=" rounds") as bar:
            audited.require_fit(structure)
            try:
                auditor = _Auditor(problem, standard, exact, resolves, seed)
            except clock.TimeUp:
                raise _nothing_compared(time_limit) from None
            with suppress(clock.TimeUp), clock.time_limit(_AUDIT_SHARE * clock.time_left()):
                for run in range(runs):
                    auditor.audit(audited, horizon, seed, run, bar)
        complete = auditor.rounds == runs * horizon
        if not auditor.compared and not auditor.violations:
            if not complete:
                raise _nothing_compared(time_limit)
            raise InputError(f"All {horizon} rounds went on seeing each item once. Use a longer horizon.")
        played = min(horizon, auditor.rounds), max(auditor.rounds // horizon, 1)
        result = _regret_curves(problem, pair, *played, seed, progress)
        second_opinion = auditor.solve_again(progress)
    compared, ignored = (
        auditor.compared or math.nan,
        structure.has_range and auditor.low == -auditor.high == -math.inf,
    )
    return Audit(
        audited.label,
        structure.model + (" (the published index ignores the range)" if ignored else ""),
        "complete" if complete and result is not None else "time-limit",
        auditor.rounds,
        auditor.compared,
        auditor.violations,
        auditor.first_violation,
        auditor.epsilon,
        auditor.equal / compared,
        float(auditor.total_shortfall / compared),
        float(auditor.worst_shortfall),
        float(auditor.seconds[0] / compared),
        float(auditor.seconds[1] / compared),
        *second_opinion,
        result,
    )


def _nothing_compared(time_limit: float | None) -> Exception:
    if time_limit is None:  # The limit is a caller's.
        return clock.TimeUp()
    return SolverError(f"The time limit of {time_limit:g} s passed before any round could be compared.")
