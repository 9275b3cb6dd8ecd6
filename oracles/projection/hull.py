"""The one type through which policies reach all projections."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.compile.link import NO_LINK, Link, link_method
from ...core.jit import compiled
from ..sets.base import ActionSet
from .corrective import corrective_hull
from .matchings import is_complete_assignment, permutation_hull
from .mixture import LEAST_MARGINAL, Mixture, empty_mixture
from .msets import MSetHull

_LARGEST_EXPONENT = 200.0  # Sums of such points stay finite.


@compiled
class Hull(NamedTuple):
    """A point of the hull, which steps move and `project` brings back."""

    entropy: bool
    point: Floats
    marginals: Floats
    """The exact marginals of what `draw` returns. They differ from the point by the projection's error."""
    mixture: Mixture
    memory: tuple[Floats, Floats]
    """What else the projection keeps between rounds. A copy of a learner cannot see behind a link."""
    project_link: Link
    draw_link: Link
    decompose_link: Link

    def step(self, item: int, size: float) -> None:
        """Take a mirror step of this size against one item. Only entropy allows a negative one."""
        x = self.point[item]
        if size:
            x = (
                x * math.exp(min(-size, _LARGEST_EXPONENT))
                if self.entropy
                else x / (1 + size * math.sqrt(x)) ** 2
            )
            self.point[item] = max(x, LEAST_MARGINAL)

    def project(self) -> None:
        """Project the point."""
        self.project_link.call(())

    def draw(self, rng: np.random.Generator, out: Ints) -> int:
        """Write a random action with the current marginals, and return its length."""
        return self.draw_link.call((rng.random(), out))

    def decompose(self) -> None:
        """Write the law of `draw` to the mixture."""
        self.decompose_link.call((self.mixture,))


def centred_hull(actions: ActionSet, *, entropy: bool, eta: float, decomposed: bool = False) -> Hull:
    """Return the hull at the minimiser of F, for steps at the rate ``eta``, with `decompose` if asked for.

    A Frank-Wolfe gap of ε adds at most ε/η to a round's regret. With ε = η² m / 10, that is a small part of
    what the theorems charge for the variance of the estimates.
    """
    n_items, size = actions.n_items, actions.size
    point, marginals = np.full((2, n_items), size / n_items)
    mixture = empty_mixture(decomposed * (n_items + 1), size)
    own: Any
    memory = np.empty(0), np.empty((0, 0))
    if actions.is_uniform:
        own, marginals = MSetHull(point, size, entropy, np.zeros(n_items)), point
    elif entropy and is_complete_assignment(actions):
        own = permutation_hull(point, marginals, size)
    else:
        own = corrective_hull(actions, point, marginals, entropy=entropy, tolerance=eta**2 * size / 10)
        mixture, memory = own.mixture, (own.bends, own.factor)
    hull = Hull(
        entropy,
        point,
        marginals,
        mixture,
        memory,
        link_method(own, "project", ()),
        link_method(own, "draw", (0.0, np.empty(0, np.int64))),
        link_method(own, "decompose", (mixture,)) if decomposed else NO_LINK,
    )
    for _ in range(3 if hasattr(own, "mixture") else 0):  # Each projection gains two digits.
        point[:] = 1.0 if entropy else 1e100  # ∇F is 0 there.
        hull.project()
    return hull
