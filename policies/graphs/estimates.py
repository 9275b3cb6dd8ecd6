"""Estimates of actions from every observation: of arms on a graph, or of the actions of a semi-bandit."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.jit import compiled, inline, jit, never_inline
from ...envs.graphs.structure import MatrixStructure
from ...envs.problem import Feedback, Structure
from ...oracles.kernels.arcs import Arcs
from .action_graph import action_graph, earns_sums


@compiled
class Estimates(NamedTuple):
    """An action's estimate is the sum of its items' means, and its count is the least of their counts.

    Where actions are arms, the arrays of the actions are those of the items.
    """

    sign: float
    members: Arcs
    entries: Arcs
    arms: bool
    pooled: bool
    """If false, an action learns only from rounds that show all its items."""
    variances: Floats
    """For a variance matrix, the variance of an observation that counts as one. Otherwise empty."""
    item_counts: Floats
    item_sums: Floats
    counts: Floats
    sums: Floats
    means: Floats
    """Estimated rewards, so negated for costs, and infinite until an action is seen."""
    scales: Floats
    """The width of an interval that would hold the rewards: twice the noise level."""
    radii: Floats
    """Each scale over the root of its count; or empty, for a policy that seldom needs them."""

    def add(self, feedback: Feedback) -> None:
        """Record every observation of a round."""
        for k in range(len(feedback.items)):
            item = feedback.items[k]
            weight = feedback.precisions[k] * self.variances[item] if len(self.variances) else 1.0
            count = self.item_counts[item] + weight
            total = self.item_sums[item] + weight * self.sign * feedback.outcomes[k]
            self.item_counts[item], self.item_sums[item] = count, total
            if self.arms:
                self.settle(item, count, total / count)
        if not self.arms:
            _combine(self)

    def settle(self, action: int, count: float, mean: float) -> None:
        self.means[action] = mean
        if len(self.radii):
            self.radii[action] = self.scales[action] / math.sqrt(count)


@jit
def _combine(estimates: Estimates) -> None:
    never_inline()
    counts, sums, members = estimates.item_counts, estimates.item_sums, estimates.members
    for action in range(len(estimates.counts)):
        least, total = math.inf, 0.0
        for k in range(members.starts[action], members.starts[action + 1]):
            least = min(least, counts[members.heads[k]])
            total += sums[members.heads[k]] / counts[members.heads[k]]
        if least > 0:
            count = estimates.counts[action] = least if estimates.pooled else estimates.counts[action] + 1
            estimates.sums[action] += total
            estimates.settle(action, count, total if estimates.pooled else estimates.sums[action] / count)
    if not estimates.pooled:
        for item in range(len(counts)):
            counts[item] = sums[item] = 0.0


def no_estimates(structure: Structure, *, pooled: bool = True, radii: bool = True) -> Estimates:
    """Return the estimates before any observation."""
    graph = action_graph(structure)
    arms, size = not earns_sums(structure) or structure.arms, graph.n_actions
    items = np.zeros(structure.n_items), np.zeros(structure.n_items)
    # One scale serves all the actions of a semi-bandit, as if their rewards were mapped into [0, 1].
    scales = 2 * (structure.sd if arms else np.full(size, (graph.matrix(graph.members) @ structure.sd).max()))
    return Estimates(
        structure.sign,
        graph.members,
        graph.entries,
        arms,
        pooled,
        structure.sd**2 if isinstance(structure, MatrixStructure) else np.zeros(0),
        *items,
        *(items if arms else (np.zeros(size), np.zeros(size))),
        np.full(size, math.inf),
        scales,
        np.full(size * radii, math.inf),
    )


@inline
def gather(values: Floats, places: Ints, out: Floats) -> Floats:
    """Return ``values[places]``, written at the start of ``out``."""
    for k in range(len(places)):
        out[k] = values[places[k]]
    return out[: len(places)]
