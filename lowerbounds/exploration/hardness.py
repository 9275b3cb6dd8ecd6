"""Gaps, hardness, and how far an action is from the best."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import TIE, Floats, Ints, integer, number
from ...core.errors import InputError
from ...core.gaps import least_resolution
from ...envs.semibandit import SemiBandit
from ...oracles.exploration.neighbours import Exchanges


def require_semi_bandit(problem: object) -> SemiBandit:
    """Return the problem, or raise an error unless it has a best action that is a sum of items."""
    if not isinstance(problem, SemiBandit):
        raise InputError(f"Pure exploration takes a bandit or a semi-bandit, not {problem!r}.")
    return problem


@dataclass(frozen=True, eq=False)
class Hardness:
    """The measures of Chen et al. (2014), by which the samples of pure exploration are bounded.

    Attributes
    ----------
    gaps : array, shape (n_items,)
        The loss of the best action that disagrees with ``best_action`` on each item. It is infinite if
        there is none, and 0 for a tie.
    width : int
        An upper bound on the size of the exchanges that suffice to move between actions.
    """

    best_action: Ints
    gaps: Floats
    width: int
    sd: float

    @property
    def tied(self) -> bool:
        """Whether several actions are best."""
        return bool((self.gaps == 0).any())

    @property
    def H(self) -> float:
        """Σ 1/gap²."""
        return math.inf if self.tied else float((self.gaps**-2.0).sum())

    @property
    def H2(self) -> float:
        """The largest j/gap², where the gap is the j-th smallest."""
        ranks = np.arange(1, len(self.gaps) + 1)
        return math.inf if self.tied else float((ranks * np.sort(self.gaps) ** -2.0).max())

    def clucb_samples(self, delta: float = 0.05) -> float:
        """Return CLUCB's bound on its samples: the largest T with T = 18 σ² w² H ln(4 d T³/δ) + d.

        It holds with probability 1 − δ. The manual's proofs derive it.
        """
        d, delta = len(self.gaps), number(delta, "delta", above=0, below=1)
        samples = 1e100
        for _ in range(100):
            samples = 18 * (self.sd * self.width) ** 2 * self.H * math.log(4 * d * samples**3 / delta) + d
        return samples

    def csar_error(self, budget: int) -> float:
        """Return CSAR's bound on its error: d² exp(−(T − d)/(18 σ² h w² H₂)), h = Σ_{j≤d} 1/j; at most 1.

        The manual's proofs derive it.
        """
        d = len(self.gaps)
        spare = integer(budget, "budget", least=d + 1) - d
        scale = 18 * (self.sd * self.width) ** 2 * (1 / np.arange(1, d + 1)).sum() * self.H2
        return min(1.0, d * d * math.exp(-spare / scale)) if scale > 0 else 0.0

    def __repr__(self) -> str:
        return f"<Hardness H={self.H:.6g}, H2={self.H2:.6g}, least gap {self.gaps.min():.6g}>"


def hardness(problem: SemiBandit) -> Hardness:
    """Return the problem's gaps, width and hardness."""
    require_semi_bandit(problem)
    exchanges = Exchanges(problem.actions)
    best, gaps = exchanges.gaps(problem.values)
    gaps[gaps <= TIE * least_resolution(problem.structure.resolution, best)] = 0.0
    return Hardness(best, gaps, exchanges.width, float(problem.rewards.sd.max()))


def value_loss(problem: SemiBandit, action: ArrayLike) -> float:
    """Return how much less ``action`` is worth than the best one. CLUCB-PAC keeps this within ε."""
    require_semi_bandit(problem)
    items, best = problem.structure.checked_action(action), problem.best_action
    lead = _lead(problem.values, best, items)
    return (
        lead
        if lead > TIE * problem.structure.resolution[np.union1d(best, items)].min(initial=np.inf)
        else 0.0
    )


def least_epsilon(problem: SemiBandit, action: ArrayLike) -> float:
    """Return the least ε for which ``action`` is best once ε is added to the mean of each of its items.

    This is the ε-optimality of Chen, Gupta and Li (2016). On a matroid of rank k, the `value_loss` lies
    between it and k times it. It is infinite if a better action holds all of this one.
    """
    require_semi_bandit(problem)
    items, exchanges = problem.structure.checked_action(action), Exchanges(problem.actions)
    values, rival, epsilon = problem.values.copy(), problem.best_action, 0.0
    # Newton's method on a convex, piecewise linear function: each step passes one of its pieces.
    while (lead := _lead(values, rival, items)) > 0:
        dropped = len(np.setdiff1d(items, rival))
        if dropped == 0:
            return math.inf
        epsilon += lead / dropped
        values[items] = problem.values[items] + epsilon
        rival = exchanges.best(values)
        if np.isclose(_lead(values, rival, items), 0, atol=TIE * epsilon * len(items)):
            break
    return epsilon


def is_epsilon_optimal(problem: SemiBandit, action: ArrayLike, epsilon: float) -> bool:
    """Return whether ``action`` is best once ``epsilon`` is added to the mean of each of its items."""
    require_semi_bandit(problem)
    items, values = problem.structure.checked_action(action), problem.values.copy()
    rounding = TIE * np.abs(values[items])
    values[items] += number(epsilon, "epsilon", least=0) + rounding
    return _lead(values, Exchanges(problem.actions).best(values), items) == 0


def _lead(values: Floats, better: Ints, action: Ints) -> float:
    terms = np.append(values[np.setdiff1d(better, action)], -values[np.setdiff1d(action, better)])
    lead = math.fsum(terms)
    return lead if lead > TIE * np.abs(terms).sum() else 0.0
