"""The programs of the papers, as CVXPY and OR-Tools models to read, solve and change."""

from .lowerbounds.models import feedback_graph_lp, graves_lai
from .oracles.models import (
    acyclic_subgraph_ip,
    budgeted_ip,
    clique_cover_ip,
    dominating_set_lp,
    domination_ip,
    escb_socp,
    independence_ip,
)

__all__ = [
    "acyclic_subgraph_ip",
    "budgeted_ip",
    "clique_cover_ip",
    "dominating_set_lp",
    "domination_ip",
    "escb_socp",
    "feedback_graph_lp",
    "graves_lai",
    "independence_ip",
]
