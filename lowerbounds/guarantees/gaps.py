"""The gaps and smoothness constants of an instance, which the regret bounds are stated in."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...core import clock
from ...core.arrays import TIE, Floats, Ints
from ...core.errors import InputError
from ...envs.problem import Problem
from ...envs.semibandit import SemiBandit
from ...envs.triggered.cascade import Cascade
from ...envs.triggered.influence import Influence
from ...envs.triggered.problem import TriggeredProblem
from ...envs.triggered.structure import Smoothness
from ...oracles.sets.base import ActionSet
from ...oracles.sets.msets import MSets
from ...oracles.sets.operations import IN, other_parts
from ...oracles.triggered.linked import EXACT

# The gaps of an action set are searched for with at most this many weights read by its oracle.
_MOST_WEIGHTS_READ, _MOST_CALLS = 3 * 10**8, 200_000
_MOST_EDGES_FOR_WORST = 40


@dataclass(frozen=True, eq=False)
class Constants:
    """What the bounds need to know of an instance. An action is bad if it is worse than α·opt, by its gap.

    Attributes
    ----------
    n_items : int
        Of those in some action.
    smoothness : Smoothness
        B∞, B₁ and K, for outcomes rescaled to [0, 1].
    max_gap : float
        The largest gap, or an upper bound on it; 0 if no action is bad.
    gaps : array or None
        For each item, the least gap of a bad action that can trigger it; infinite if there is none.
        None if the actions are too many.
    triggering : array or None
        For each item, its least positive chance of being triggered, or a lower bound on that; infinite if it
        is in no action.
    slack : float
        How much more a round's regret, as `simulate` reports it, can be than its approximation regret.
    clusters : array or None
        One item from each cluster of items that all the same actions can trigger.
    """

    n_items: int
    smoothness: Smoothness
    max_gap: float
    gaps: Floats | None = None
    triggering: Floats | None = None
    slack: float = 0.0
    clusters: Ints | None = None


def constants_of(problem: Problem) -> Constants:
    """Return the constants of a semi-bandit or of a problem with an (α, β)-oracle."""
    if not isinstance(problem, SemiBandit | TriggeredProblem):
        raise InputError(f"These regret bounds do not cover {problem!r}.")
    low, high = problem.structure.support
    if not np.allclose(problem.structure.sd, (high - low) / 2, rtol=1e-9, atol=0):
        raise InputError("These regret bounds need bounded outcomes, with sd half the width of their range.")
    if isinstance(problem, SemiBandit):
        return _linear(problem, high - low)
    if problem.structure.guarantee is None:
        raise InputError("These regret bounds need an oracle that states its guarantee (alpha, beta).")
    max_norm, tpm, most = problem.structure.smoothness
    smoothness = Smoothness(max_norm and max_norm * (high - low), tpm and tpm * (high - low), most)
    if isinstance(problem, Cascade):
        return _cascade(problem, smoothness)
    return _enumerated(problem, smoothness)


def _enumerated(problem: TriggeredProblem, smoothness: Smoothness) -> Constants:
    assert problem.structure.guarantee is not None
    (alpha, beta), n_items = problem.structure.guarantee, problem.structure.n_items
    actions, optimum = problem.all_actions(), problem.optimum
    if problem.sign < 0 and (problem.approximation_offset is None or problem.worst_cost is None):
        raise InputError(
            "The regret bounds for costs need the optimum and worst_cost, or the list of actions."
        )
    # The optimum is at least the reference's value.
    slack = (1 - alpha * beta) * problem.reference_value if optimum is None else -problem.offset("guarantee")
    if actions is None or optimum is None:
        if problem.sign < 0:
            assert problem.worst_cost is not None
            assert optimum is not None
            largest = problem.worst_cost - alpha * optimum
        elif problem.reward_range is None:
            raise InputError("The regret bounds need the list of actions, from which the gaps follow.")
        else:
            least_reward, most_reward = problem.reward_range
            largest = alpha * (most_reward if optimum is None else optimum) - least_reward
        triggering = np.ones(n_items) if problem.shows_all else None
        return Constants(n_items, smoothness, max(largest, 0.0), None, triggering, slack)
    gaps, least, largest, most = np.full(n_items, math.inf), np.ones(n_items), 0.0, 0
    known, cluster = True, np.zeros(n_items, np.int64)
    for action in actions:
        clock.check()
        chances = problem.trigger_probabilities(action)
        known = chances is not None
        # Without the probabilities, any action may trigger any item.
        seen = np.arange(n_items) if chances is None else np.flatnonzero(chances)
        if chances is not None:
            least[seen] = np.minimum(least[seen], chances[seen])
        if smoothness.max_norm is not None:  # No other bound reads the clusters.
            cluster[seen] = cluster.max() + 1 + np.unique(cluster[seen], return_inverse=True)[1]
        most, gap = max(most, len(seen)), problem.sign * (alpha * optimum - problem.value(action))
        if gap > TIE * abs(optimum):
            gaps[seen], largest = np.minimum(gaps[seen], gap), max(largest, gap)
    if not isinstance(problem, Influence):  # There, other means could trigger more than the true ones.
        smoothness = smoothness._replace(most_triggered=most)
    clusters = None if smoothness.max_norm is None else np.unique(cluster, return_index=True)[1]
    return Constants(n_items, smoothness, largest, gaps, least if known else None, slack, clusters)


def linear_gaps(problem: SemiBandit) -> tuple[Floats | None, float]:
    """Return the ``gaps`` and the ``max_gap`` of `Constants`."""
    actions, values = problem.actions, problem.values
    in_best = np.bincount(problem.best_action, minlength=len(values))

    def gap(action: Ints) -> float:
        differences = values * (in_best - np.bincount(action, minlength=len(values)))
        total = float(differences.sum())
        return total if total > TIE * np.abs(differences).sum() else 0.0

    if (worst := _lightest(actions, values)) is None:
        largest = float(values @ in_best - np.sort(values[actions.usable])[: actions.size].clip(max=0).sum())
    else:
        largest = gap(worst)
    return _least_gaps(actions, values, gap, 0.0), largest


def _linear(problem: SemiBandit, width: float) -> Constants:
    actions, (gaps, largest) = problem.actions, linear_gaps(problem)
    smoothness = Smoothness(actions.size * width, width, actions.size)
    return Constants(int(actions.usable.sum()), smoothness, largest, gaps, np.ones(actions.n_items))


def _cascade(problem: Cascade, smoothness: Smoothness) -> Constants:
    structure, means = problem.structure, problem.means
    assert structure.guarantee is not None
    assert problem.optimum is not None
    level, weights = structure.guarantee.alpha * problem.optimum, problem.weights
    worst = _lightest(structure.actions, weights)
    largest = level - (0.0 if worst is None else problem.value(worst))
    gaps = None
    if structure.guarantee == EXACT:
        gaps = _least_gaps(
            structure.actions, weights, lambda action: level - problem.value(action), TIE * level
        )
    # An item is seen least often after the items that most often stop a list, without always stopping it.
    passes = means if structure.conjunctive else 1 - means
    usable = structure.actions.usable
    passes = np.where(usable & (passes > 0), passes, 1.0)
    stoppers = np.argsort(passes)[: structure.size]
    triggering = np.full(len(means), np.prod(passes[stoppers[:-1]]))
    triggering[stoppers] = np.prod(passes[stoppers]) / passes[stoppers]
    triggering[~usable] = math.inf
    largest = largest if largest > TIE * level else 0.0
    return Constants(int(usable.sum()), smoothness, largest, gaps, triggering, -problem.offset("guarantee"))


def _lightest(actions: ActionSet, weights: Floats) -> Ints | None:
    """Return the worst action, unless that is a longest path among many edges with cycles."""
    hard = actions.needs_costs and actions.n_items > _MOST_EDGES_FOR_WORST
    return None if hard else actions.argmax(-weights)


def _least_gaps(
    actions: ActionSet, weights: Floats, gap: Callable[[Ints], float], tie: float
) -> Floats | None:
    """Return each item's least positive gap, where gaps fall as weight rises; or None if that takes long.

    Lawler's partition splits the actions that hold an item until the best of each part is not optimal.
    """
    n_items = actions.n_items
    gaps, calls = np.full(n_items, math.inf), min(_MOST_CALLS, _MOST_WEIGHTS_READ // n_items)
    if calls < n_items:
        return None
    for item in range(n_items):
        fixed = np.zeros(n_items, np.int8)
        fixed[item] = IN
        parts = [iter([fixed])]
        while parts:
            part = next(parts[-1], None)
            if part is None:
                parts.pop()
                continue
            if (calls := calls - 1) < 0:
                return None
            action = actions.constrained(weights, part)
            if action is not None and (shortfall := gap(action)) > tie:
                gaps[item] = min(gaps[item], shortfall)
            elif action is not None and isinstance(actions, MSets):
                shortfalls = map(gap, _nearest_worse(actions, weights, action, item))
                gaps[item] = min((each for each in shortfalls if each > tie), default=math.inf)
            elif action is not None:
                parts.append(
                    other_parts(part, action, np.append(action, np.delete(np.arange(n_items), action)))
                )
    return gaps


def _nearest_worse(actions: MSets, weights: Floats, best: Ints, kept: int) -> Iterator[Ints]:
    """Yield changes of one item to an optimal m-set. However many sets tie, the next best is among them."""
    outside = np.setdiff1d(np.arange(len(weights)), best)
    outside = outside[np.argsort(-weights[outside])]
    others = best[best != kept]
    for leaving in others[np.unique(weights[others], return_index=True)[1]]:
        rest = best[best != leaving]
        lighter = weights[leaving] - weights[outside] > TIE * (abs(weights[leaving]) + abs(weights[outside]))
        yield from (np.append(rest, item) for item in outside[lighter][:1])
        if not actions.exact:
            yield rest
    if len(best) < actions.size:
        yield from (np.append(best, item) for item in outside[weights[outside] < 0][:1])
