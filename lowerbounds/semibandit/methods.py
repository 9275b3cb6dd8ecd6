"""The methods that narrow the interval. Each offers plays and multipliers to `Ends`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...oracles.backends import is_back_end
from . import bundle, glpg, newton, socp

IMPROVERS: dict[str, Callable[..., Any]] = {
    "newton": newton.improve,
    "socp": socp.improve,
    "glpg": glpg.improve,
    "bundle": bundle.improve,
    "glpg-exact": partial(glpg.improve, exact=True),
    "bundle-exact": partial(bundle.improve, exact=True),
}
"""Each takes the ends, a solver's name, and perhaps what an earlier call returned, to start from."""

METHODS = ("auto", "socp", "glpg", "bundle", "glpg-exact", "bundle-exact")
"""The names that a user can give."""


def chosen_method(method: str, solver: str) -> str:
    """Return the key of `IMPROVERS` for a user's choice. A named solver displaces the Newton master."""
    if method == "auto" or (method == "socp" and solver == "native"):
        return "socp" if is_back_end(solver) else "newton"
    return method
