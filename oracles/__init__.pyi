from .answer import Answer
from .graphs.cliques import clique_cover
from .graphs.domination import domination, fractional_domination, weak_domination
from .graphs.independence import acyclic_subgraph, independence
from .graphs.numbers import graph_numbers
from .indexes.decide import aescb, budgeted, escb, escb_kl
from .scheme.solve import nonlinear

__all__ = [
    "Answer",
    "acyclic_subgraph",
    "aescb",
    "budgeted",
    "clique_cover",
    "domination",
    "escb",
    "escb_kl",
    "fractional_domination",
    "graph_numbers",
    "independence",
    "nonlinear",
    "weak_domination",
]
