"""The Bayesian regret bound of TS-U. The manual's proofs derive it, and its constants are polyarm's."""

import math
from collections.abc import Callable

import numpy as np

from ...core.errors import InputError
from ...envs.graphs.structure import SideStructure
from ...oracles.graphs.independence import acyclic_subgraph, independence
from .curves import RegretCurve
from .graph_totals import over_rounds, upper_ends


def mixed_thompson_curve(structure: SideStructure, name: str, share: Callable[[float], float]) -> RegretCurve:
    """Return ε t + √(ln K · Σ_t Q_t / 2), averaged over uniformly drawn Bernoulli means, with ε = share(T).

    Q_t is the less of mas(G_t) and 4α ln(4K²/(αε)); or K / (K r + 1 − r) on an Erdős–Rényi graph.
    """
    if structure.family != "bernoulli":
        raise InputError(f"The upper bound of {name} is for Bernoulli rewards.")
    n, chances = structure.n_items, structure.probabilities
    numbers = n / ((n - 1) * chances + 1) if len(chances) else upper_ends(structure, acyclic_subgraph)
    alpha = numbers if len(chances) else upper_ends(structure, independence)

    def bound(t: float, horizon: float) -> float:
        epsilon = share(horizon)
        mixed = np.minimum(numbers, 4 * alpha * np.log(4 * n**2 / (alpha * epsilon))) if epsilon else numbers
        return epsilon * t + math.sqrt(math.log(n) * over_rounds(mixed, t) / 2)

    return RegretCurve(f"upper bound of {name} (average over the prior)", bound, tuned=True)
