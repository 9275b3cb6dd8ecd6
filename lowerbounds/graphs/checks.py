"""What the certificates at a finite horizon share."""

from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...envs.graphs.problems import GraphBandit
from ...envs.graphs.structure import GraphStructure
from ..proof import Allocation, demand

AIM = 1e-8
"""Steps are so cheap that a solve goes on to this relative width, even if ``rtol`` is larger."""


def require_gaussian(structure: GraphStructure, what: str) -> None:
    """Raise an error unless the outcomes are Gaussian."""
    if structure.family != "gaussian":
        raise InputError(f"{what} is implemented for gaussian rewards, not {structure.family} ones.")


def demand_graph(problem: Any) -> None:
    """Refuse a problem of another kind."""
    demand(isinstance(problem, GraphBandit), "it is for a feedback graph or a variance matrix")
    demand(problem.rewards.independent, "the outcomes are not independent")


def demand_arms(arms: Any, n_arms: int) -> None:
    """Refuse anything but a vector of arms."""
    demand(isinstance(arms, np.ndarray) and arms.ndim == 1 and arms.dtype.kind == "i", "it lists no arms")
    demand(((arms >= 0) & (arms < n_arms)).all(), "it names an arm that does not exist")


def overload(loads: Floats, costs: Floats) -> float:
    """Return the least factor, 1 or more, by which a dual must shrink for its loads to fit the costs."""
    over = loads > costs
    return np.inf if (costs[over] == 0).any() else float((loads[over] / costs[over]).max(initial=1.0))


def allocation_of(rates: Floats) -> Allocation:
    """Return the arms that are played, with their rates."""
    return [([int(arm)], float(rates[arm])) for arm in np.flatnonzero(rates)]
