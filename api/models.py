"""The programs of the papers, as CVXPY and OR-Tools models to read, solve and change."""

from .lowerbounds.models import feedback_graph_lp, graves_lai
from .oracles.models import budgeted_ip, dominating_set_lp, escb_socp

__all__ = ["budgeted_ip", "dominating_set_lp", "escb_socp", "feedback_graph_lp", "graves_lai"]
