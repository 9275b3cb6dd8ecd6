"""Run an identification method on a problem, many times."""

import dataclasses
import math
from collections import Counter, deque
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..core.arrays import TIE, Bools, Ints, integer
from ..core.families import FAMILIES
from ..core.progress import progress_bar
from ..core.seeding import checked_seed, noise_key, policy_rng
from ..envs.problem import Problem
from ..envs.semibandit import SemiBandit
from ..lowerbounds.exploration.hardness import hardness, is_epsilon_optimal, require_semi_bandit, value_loss
from ..lowerbounds.exploration.samples import sample_bound
from ..lowerbounds.result import LowerBound
from ..policies.exploration.base import Approximate, Method, as_method
from ..policies.exploration.coci import COCI
from ..policies.exploration.csar import CSAR
from ..policies.exploration.elimination import MatroidMethod
from ..policies.exploration.search import MOST_SAMPLES
from ..policies.exploration.sums import has_quick_sums
from .processes import WorkerDied, in_processes
from .simulate import checked_jobs

MOST_STORED_COUNTS = 2 * 10**8
_MOST_SINGLE_DRAWS = 10**9
_BOUND_SECONDS = 5.0
_ANSWERS_SHOWN, _ITEMS_SHOWN = 3, 20

Run = tuple[list[Any], Ints, str]


@dataclasses.dataclass(frozen=True, eq=False)
class Identification:
    """The runs of one method on one problem.

    Attributes
    ----------
    answers : list of lists
        The sorted items that each run named, or the decision of COCI's oracle.
    counts : array, shape (runs, n_items)
        Where a sample is a whole action, there is a column for each action, in the order of the set.
    statuses : list of str
        How each run ended; see `Search`.
    """

    problem: SemiBandit
    method: Method
    answers: list[list[Any]]
    counts: Ints
    statuses: list[str]

    @property
    def samples(self) -> Ints:
        """The number of samples of each run."""
        return np.asarray(self.counts.sum(axis=1))

    @property
    def certified(self) -> Bools:
        """Which runs stopped with the method's guarantee."""
        return np.array([status == "certified" for status in self.statuses])

    @cached_property
    def wrong(self) -> Bools:
        """Which answers miss the method's goal: a best action, or one within ε in the method's own sense."""
        verdicts = {answer: not self._is_right(list(answer)) for answer in set(map(tuple, self.answers))}
        return np.array([verdicts[tuple(answer)] for answer in self.answers])

    @property
    def error_rate(self) -> float:
        """The share of wrong answers, certified or not."""
        return float(self.wrong.mean())

    @cached_property
    def bound(self) -> LowerBound | None:
        """T*, as far as a few seconds prove it; or None for a goal or a family that it does not cover."""
        if (
            not self.method.is_exact
            or _has_oracle(self.method)
            or self.problem.rewards.family not in FAMILIES
        ):
            return None
        bound = sample_bound(
            self.problem, by=getattr(self.method, "by", None), time_limit=_BOUND_SECONDS, progress=False
        )
        if bound.status == "interrupted":
            raise KeyboardInterrupt
        return bound

    @property
    def least_samples(self) -> float | None:
        """T* kl(δ, 1 − δ): no exact method with this δ takes fewer samples on average."""
        delta = float(self.method.delta)
        if self.bound is None:
            return None
        return self.bound.lower * (1 - 2 * delta) * math.log((1 - delta) / delta) if delta < 0.5 else 0.0

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON data."""
        bound = self.bound and {
            name: value
            for name, value in self.bound.to_dict().items()
            if name in ("lower", "upper", "status", "bootstrap")
        }
        least = self.least_samples
        return {
            "method": self.method.name,
            "delta": self.method.delta,
            "answers": self.answers,
            "samples": self.samples.tolist(),
            "statuses": self.statuses,
            "certified": self.certified.tolist(),
            "error_rate": self.error_rate,
            "mean_samples": float(self.samples.mean()),
            "least_samples": None if least == math.inf else least,
            "bound": bound,
        }

    def __repr__(self) -> str:
        runs, mean = len(self.answers), self.samples.mean()
        unsure = self.statuses.count("not-certified")
        note = f", {unsure} not certified" if unsure else ""
        return f"<Identification by {self.method.name}: {runs} runs, {mean:,.0f} samples on average{note}>"

    def __str__(self) -> str:
        from tabulate import tabulate

        runs, samples, method = len(self.answers), self.samples, self.method
        goal = (
            f", ε = {method.tolerance(self.problem.structure):g}" if isinstance(method, Approximate) else ""
        )
        ends = Counter(self.statuses)
        rows = [
            ("method", method.name + ("" if isinstance(method, CSAR) else f", δ = {method.delta:g}{goal}")),
            ("runs", ", ".join(f"{count} {status.replace('-', ' ')}" for status, count in ends.items())),
            ("samples", f"from {samples.min():,} to {samples.max():,}"),
        ]
        if "not-certified" in ends:
            rows.append(("note", "At its sample limit a run gives its best guess. Set budget to raise that."))
        if self.least_samples == math.inf:
            rows.append(("lower bound", "infinite: several actions are best, so none can be certified"))
        elif self.bound is not None:
            interval = f"T* in [{self.bound.lower:.6g}, {self.bound.upper:.6g}]{self.bound.caveat}"
            rows.append(("lower bound", f"{self.least_samples:,.0f} on average, from {interval}"))
        for answer, count in Counter(map(tuple, self.answers)).most_common(_ANSWERS_SHOWN):
            rows.append((f"answer of {count}", self._as_text(answer)))
        verdict = (
            f"{method.name} was right in {runs - self.wrong.sum():,} of {runs:,} run{'s' * (runs > 1)}, "
            f"after {samples.mean():,.0f} samples on average."
        )
        return f"{verdict}\n\n{tabulate(rows, tablefmt='plain', disable_numparse=True)}"

    def _as_text(self, answer: tuple[Any, ...]) -> str:
        shown = answer[:_ITEMS_SHOWN]
        names = shown if _has_oracle(self.method) else [self.problem.actions.labels[item] for item in shown]
        text = ", ".join("–".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in names)
        return (text or "no item") + (f", … ({len(answer)} in all)" if len(answer) > len(shown) else "")

    def _is_right(self, answer: list[Any]) -> bool:
        problem, method = self.problem, self.method
        if isinstance(method, COCI) and method.oracle:
            truth = problem.means if method.parameter == "mean" else problem.rewards.variances
            return bool(np.array_equal(method.decision(truth.copy()), answer))
        if not isinstance(method, Approximate):
            return value_loss(problem, answer) == 0
        epsilon = method.tolerance(problem.structure)
        if isinstance(method, MatroidMethod):
            return is_epsilon_optimal(problem, answer, epsilon)
        return value_loss(problem, answer) <= epsilon + TIE * float(
            np.abs(problem.means[answer]).sum() + epsilon
        )


def _has_oracle(method: Method) -> bool:
    return isinstance(method, COCI) and method.oracle is not None


def _with_practical_limit(problem: SemiBandit, method: Method) -> Method:
    """Lower a default limit where reaching it would take long: draws one by one, or a tie that never ends."""
    if method.max_samples is not None or _has_oracle(method):
        return method
    limit = method.limit(problem.structure)
    if limit == MOST_SAMPLES:
        if has_quick_sums(problem.rewards):
            return method
        limit = _MOST_SINGLE_DRAWS
    if method.is_exact and hardness(problem).tied:
        limit //= 100
    return dataclasses.replace(method, max_samples=limit)


def _play(problem: SemiBandit, method: Method, seed: int, runs: range) -> Iterator[Run]:
    start = method.starter(problem.structure)
    for run in runs:
        search = start(policy_rng(seed, run))
        search.play(problem.rewards, noise_key(seed, run))
        yield search.answer, search.counts, search.status


def _play_all(problem: SemiBandit, method: Method, seed: int, runs: range) -> list[Run]:
    return list(_play(problem, method, seed, runs))


def _play_in_processes(
    problem: SemiBandit, method: Method, seed: int, runs: range, jobs: int
) -> Iterator[Run]:
    from joblib import effective_n_jobs

    step = -(-len(runs) // (8 * effective_n_jobs(jobs)))
    waiting = deque(partial(_play_all, problem, method, seed, runs[k : k + step]) for k in runs[::step])
    ended = {}
    for call, outcome in in_processes(jobs, list(waiting)):
        if isinstance(outcome, WorkerDied):
            raise outcome
        ended[call] = outcome
        while waiting and waiting[0] in ended:
            yield from ended.pop(waiting.popleft())


def identify(
    problem: Problem,
    method: Method | type[Method] | str | None = None,
    delta: float | None = None,
    *,
    runs: int = 1,
    seed: int = 0,
    jobs: int = 1,
    progress: bool | None = None,
    **parameters: Any,
) -> Identification:
    """Look for the best action ``runs`` times, by sampling one item, or one action, at a time.

    Parameters
    ----------
    problem : SemiBandit or Bandit
    method : str or Method, optional
        ``"track-and-stop"``, ``"clucb"``, ``"exact-exp-gap"`` or ``"coci"`` for the very best action;
        ``"clucb-pac"``, ``"naive-i"`` or ``"pac-sample-prune"`` for one within ``epsilon``; ``"csar"`` for a
        fixed ``budget``. The default is CLUCB-PAC if ``epsilon`` is given, CSAR if ``budget`` is given
        without ``delta``, and otherwise Track-and-Stop.
    delta : float, default 0.05
        The largest probability of a wrong answer.
    runs, seed, jobs, progress
        As in `simulate`. A run depends on ``seed`` and its number alone.
    **parameters
        Those of the method, such as ``epsilon``, ``max_samples`` or ``by``. For all but CSAR, ``budget`` is
        a sample limit. If several actions are best, an exact method's default limit is 1% of the usual one.

    Examples
    --------
    >>> from polyarm import Bandit, Bernoulli
    >>> identify(Bandit(Bernoulli([0.2, 0.9, 0.4])), runs=2).answers
    [[1], [1]]
    """
    problem = require_semi_bandit(problem)
    given = {key: value for key, value in (parameters | {"delta": delta}).items() if value is not None}
    if method is None:
        fixed_budget = "budget" in given and delta is None
        method = "clucb-pac" if given.get("epsilon") else "csar" if fixed_budget else "track-and-stop"
    chosen = as_method(method, **given)
    chosen.require_fit(problem.structure)
    runs = integer(runs, "runs", least=1, most=max(MOST_STORED_COUNTS // (problem.actions.n_items + 20), 1))
    seed, jobs = checked_seed(seed), checked_jobs(jobs)
    chosen = _with_practical_limit(problem, chosen)
    results = _play(problem, chosen, seed, range(runs))
    if jobs != 1:
        results = _play_in_processes(problem, chosen, seed, range(runs), jobs)
    with progress_bar(progress, iterable=results, total=runs, unit=" runs") as bar:
        answers, counts, statuses = zip(*bar)
    return Identification(problem, chosen, list(answers), np.array(counts), list(statuses))
