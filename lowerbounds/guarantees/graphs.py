"""The guarantees of policies on feedback graphs, as functions of the instance and the horizon."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...envs.graphs.problems import GraphBandit, SideObservations
from ...envs.graphs.structure import SideStructure
from ...envs.problem import Problem
from ...oracles.graphs.cliques import clique_cover
from ...oracles.graphs.independence import acyclic_subgraph
from ..dispatch import lower_bound
from .curves import RegretCurve, logarithmic_curve
from .graph_totals import over_rounds, quick_number, upper_ends


def _fixed(problem: Problem, name: str) -> GraphBandit:
    if not isinstance(problem, GraphBandit) or isinstance(problem, SideObservations):
        raise InputError(
            f"The upper bound of {name} is for a fixed graph, not a {problem.structure.description}."
        )
    return problem


def clique_curve(problem: Problem, name: str) -> RegretCurve:
    """Return Σ_C 8 (2 sd)² ln t · max Δ / (min Δ)² + (1 + π²/3) Σ Δ, over the suboptimal arms of cliques C.

    The cliques are those of a least cover, or of a greedy one where that is hard to find. Any cover
    will do, so a clique is split into single arms where that gives less.
    """
    problem = _fixed(problem, name)
    gaps, squares, constant = problem.gaps, 32 * problem.structure.sd**2, 0.0
    for clique in quick_number(problem.graph, clique_cover).witness:
        if arms := [arm for arm in clique if gaps[arm] > 0]:
            together = gaps[arms].max() * (squares[arms] / gaps[arms] ** 2).max()
            constant += min(together, (squares[arms] / gaps[arms]).sum())
    return logarithmic_curve(name, constant, (1 + math.pi**2 / 3) * float(gaps.sum()))


def tracking_curve(problem: Problem, name: str, a: float) -> RegretCurve:
    """Return the asymptotic bound 4a · LP · ln t. The theorem assumes that the program has one solution."""
    problem = _fixed(problem, name)
    if a <= 2 or problem.structure.family != "gaussian" or np.count_nonzero(problem.gaps == 0) > 1:
        raise InputError(f"The upper bound of {name} needs a > 2, Gaussian rewards and a single best arm.")
    return logarithmic_curve(name, 4 * a * lower_bound(problem, "lp", progress=False).upper)


def _bayesian(numbers: Floats, n_arms: int, t: float) -> float:
    return math.sqrt(math.log(n_arms) * over_rounds(numbers, t) / 2)


def bayesian_curve(structure: SideStructure, name: str, *, gains: bool, adapts: bool) -> RegretCurve:
    """Return √(ln K · Σ_t mas(G_t) / 2), a bound on the regret averaged over uniformly drawn Bernoulli means.

    A policy that ``gains`` nothing from the graph has K in place of mas. On Erdős–Rényi graphs, one that
    does not ``adapt`` its choice to the round's graph has K / (K r + 1 - r).
    """
    if structure.family != "bernoulli":
        raise InputError(f"The upper bound of {name} is for Bernoulli rewards.")
    n, chances = structure.n_items, structure.probabilities
    if not gains:
        numbers = np.full(1, float(n))
    elif len(chances) and not (adapts and structure.shown == "before"):
        numbers = n / ((n - 1) * chances + 1)
    else:
        numbers = upper_ends(structure, acyclic_subgraph)
    return RegretCurve(f"upper bound of {name} (average over the prior)", partial(_bayesian, numbers, n))


def _exponential(
    numbers: Floats, n_arms: int, rate: Callable[[int], float], t: float, horizon: float
) -> float:
    eta = rate(int(horizon))
    return math.log(n_arms) / eta + eta * over_rounds(numbers, t) if n_arms > 1 else 0.0


def exponential_curve(name: str, numbers: Floats, n_arms: int, rate: Callable[[int], float]) -> RegretCurve:
    """Return ln K / η + η Σ_t numbers_t, where η = rate(T) is that of a run with the horizon T."""
    return RegretCurve(f"upper bound of {name}", partial(_exponential, numbers, n_arms, rate), tuned=True)
