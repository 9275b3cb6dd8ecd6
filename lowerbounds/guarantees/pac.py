"""The lower bound on the samples that an ε-optimal basis of a matroid takes."""

import math

import numpy as np

from ...core.arrays import number
from ...core.divergence import kl_bernoulli
from ...core.errors import InputError
from ...envs.semibandit import SemiBandit
from ...oracles.exploration.neighbours import Exchanges
from ..exploration.hardness import hardness
from .curves import require_free_means


def pac_sample_bound(problem: SemiBandit, epsilon: float, delta: float = 0.05) -> float:
    """Return how many samples any method needs on average, if it is ε-optimal with probability 1 − δ.

    That probability must hold for all means. An item whose gap exceeds ε is in every ε-optimal basis or in
    none, and moving its mean by gap + ε reverses which. So it needs kl(δ, 1 − δ) / d samples, where d is the
    divergence of that move (Kaufmann, Cappé and Garivier, 2016, Lemma 1). Any other item is forced in by one
    move and out by another, and needs kl(1/2, δ) over the larger divergence. On d equal means the sum has the
    order d ln(1/δ) / ε², as in Chen, Gupta and Li (2016), Section 1.2. The constants are polyarm's.

    Examples
    --------
    >>> from polyarm import Bandit, Gaussian
    >>> round(pac_sample_bound(Bandit(Gaussian([0, 0.9])), epsilon=0.1), 2)
    10.6
    """
    hard, structure = hardness(problem), problem.structure
    epsilon, delta = number(epsilon, "epsilon", above=0), number(delta, "delta", above=0, below=0.5)
    exchanges = Exchanges(problem.actions)
    require_free_means(structure, "The PAC bound", ("gaussian", "bernoulli"))
    if not exchanges.has_swaps or exchanges.has_subsets:
        raise InputError("The PAC bound is implemented for the bases of a matroid.")

    def divergence(item: int, shift: float) -> float:
        mean, (low, high) = problem.means[item], structure.mean_range
        if not low < mean + shift < high or structure.sd[item] == 0:
            return math.inf
        if structure.family == "gaussian":
            return float(shift / structure.sd[item]) ** 2 / 2
        return kl_bernoulli(mean, mean + shift)

    total, best = 0.0, set(hard.best_action.tolist())
    for item in np.flatnonzero(hard.gaps < math.inf).tolist():
        gap, sign = hard.gaps[item], -1 if (item in best) != problem.minimize else 1
        across = divergence(item, sign * (gap + epsilon))
        if gap > epsilon:
            total += kl_bernoulli(delta, 1 - delta) / across
        else:
            total += kl_bernoulli(0.5, delta) / max(across, divergence(item, sign * (gap - epsilon)))
    return total
