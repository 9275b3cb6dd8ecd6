"""States that wrap a policy's own, whether that is compiled or written in Python."""

from functools import cache
from typing import Any

from ...core.jit import is_compiled
from ...envs.problem import Structure
from ..checked import CheckedCompiledState, CheckedState
from ..parts.renumbered import Renumbered


@cache
def _interpreted(cls: type) -> type:
    methods = {name: each.py_func for name, each in vars(cls).items() if hasattr(each, "py_func")}
    return type(cls.__name__, (cls,), methods)


def around(cls: type, state: Any, *fields: Any) -> Any:
    """Return the ``@compiled`` layer ``cls(state, *fields)``. It runs as Python if the state does."""
    return (cls if is_compiled(state) else _interpreted(cls))(state, *fields)


def unchecked(state: Any) -> Any:
    """Return a state without the check of its actions, which hides its optional methods."""
    if isinstance(state, Renumbered):
        return state._replace(state=unchecked(state.state))
    return state.state if isinstance(state, CheckedState | CheckedCompiledState) else state


def innermost(state: Any) -> Any:
    """Return the state that the policy itself made."""
    state = unchecked(state)
    return state.state if isinstance(state, Renumbered) else state


def longest_action(structure: Structure) -> int:
    """Return the most entries that an action can have."""
    return 1 if structure.arms else getattr(getattr(structure, "actions", None), "size", structure.n_choices)


def most_shown(structure: Structure) -> int:
    """Return the most items that a round can show."""
    return longest_action(structure) if structure.shows_own_items else structure.n_items
