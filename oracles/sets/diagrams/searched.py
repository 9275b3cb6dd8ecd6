"""Sets whose oracle is a search that is quick as a rule, with surer methods behind it."""

import copy
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any

from ....core.arrays import Floats, Ints, Signs
from ....core.compile.link import Link, bind, link_function
from ..operations import ARGMAX_EXAMPLE, FRONTIER_EXAMPLE, NO_ACTION, Oracle
from .diagram import Diagram, DiagramSet


class SearchedSet(DiagramSet):
    """A short search comes first. Then the diagram answers, or else a long search, and last a solver.

    Each stage is set up when it is first reached, and which one answers depends on the question alone.
    """

    def search(self, *, patient: bool, fallback: Link) -> Any:
        """Return a kernel that searches briefly or at length, and then hands `argmax` to ``fallback``."""
        raise NotImplementedError

    def rules_out(self, fixed: Signs) -> bool:
        """Return true if a quick argument shows that no action respects ``fixed``."""
        return False

    def kernel(self) -> Any:
        """Return the short search."""
        return self.search(patient=False, fallback=link_function(self._fallbacks.argmax, ARGMAX_EXAMPLE))

    @cached_property
    def diagram(self) -> Diagram | None:
        """The diagram, built when it is first needed."""
        return self._fallbacks.diagram

    @cached_property
    def _fallbacks(self) -> "_Fallbacks":
        # A link keeps its target alive, so a link back to this very set would never be freed.
        return _Fallbacks(copy.copy(self))


def _model_oracle(actions: SearchedSet) -> Oracle:
    from ..modelled import model_oracle

    return model_oracle(actions)


def _solve(oracle: Callable[[], Oracle], weights: Floats, fixed: Signs, out: Ints) -> int:
    return oracle().argmax(weights, fixed, out)


class _Fallbacks:
    def __init__(self, actions: SearchedSet) -> None:
        self._actions = actions

    @cached_property
    def diagram(self) -> Diagram | None:
        return self._actions.build_diagram()

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        if self.diagram is None and self._actions.rules_out(fixed):
            return NO_ACTION
        return int(self._argmax((weights, fixed, out)))

    def frontier(self, *arguments: Any) -> int:
        return int(self._frontier(arguments))

    @cached_property
    def _kernel(self) -> Any:
        if self.diagram is not None:
            return self.diagram.kernel
        solve = partial(_solve, cache(partial(_model_oracle, self._actions)))
        return self._actions.search(patient=True, fallback=link_function(solve, ARGMAX_EXAMPLE))

    @cached_property
    def _argmax(self) -> Callable[[tuple[Any, ...]], Any]:
        return bind(self._kernel, "argmax", ARGMAX_EXAMPLE)

    @cached_property
    def _frontier(self) -> Callable[[tuple[Any, ...]], Any]:
        return bind(self._kernel, "frontier", FRONTIER_EXAMPLE)
