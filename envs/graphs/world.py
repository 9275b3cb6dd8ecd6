"""The compiled world of all problems with side observations. One type serves all, to compile once."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.gaps import gaps_of
from ...core.jit import borrow, compiled, inline, jit, never_inline
from ...core.rewards import Rewards
from ...core.sampler import Sampler
from ...core.seeding import subkey, uniform
from ...oracles.kernels.arcs import NO_ARCS, Arcs
from ..problem import Feedback
from .structure import SHOWN, SideStructure

_BEFORE, _NEVER = SHOWN.index("before"), SHOWN.index("never")
_NONE = np.zeros(0)
_DENSE = 0.15  # From this chance of an arc, a coin for each arm is quicker than a logarithm for each arc.


@compiled
class GraphWorld(NamedTuple):
    """Contexts are the round's `Arcs`, with no row at all where the graph is not shown."""

    sampler: Sampler
    means: Floats
    gaps: Floats
    item_precisions: Floats
    arcs: Arcs
    """The rows of ``n_graphs`` graphs, one after the other; or room for a random one."""
    n_graphs: int
    arc_sd: Floats
    """For a variance matrix, the noise of each arc. The sampler then gives standard normal numbers."""
    chances: Floats
    """For random graphs, each chance p of an arc that comes in turn. Otherwise empty."""
    skips: Floats
    """1 / ln(1 - p) for each of those."""
    halves: Arcs
    """For an undirected random graph that is shown, room for its arcs to later arms. Otherwise empty."""
    shown: int
    key: int
    outcomes: Floats
    precisions: Floats

    def context(self, t: int) -> Arcs:
        if self.shown == _BEFORE and len(self.skips):
            _draw_rows(self, t, 0, len(self.gaps))
        return self.graph(t, self.shown == _BEFORE)

    def first_row(self, t: int) -> int:
        return (t - 1) % self.n_graphs * len(self.gaps) if self.n_graphs > 1 else 0

    def graph(self, t: int, visible: bool) -> Arcs:
        n_arms, first = len(self.gaps), self.first_row(t)
        last, n_arcs = (first + n_arms + 1, len(self.arcs.heads)) if visible else (first, 0)
        return Arcs(self.arcs.starts[first:last], self.arcs.heads[:n_arcs])

    def step(self, t: int, action: Ints) -> Feedback:
        arm = action[0]
        if self.shown != _BEFORE and len(self.skips):
            first, last = (arm, arm + 1) if self.shown == _NEVER else (0, len(self.gaps))
            _draw_rows(self, t, first, last)
        row = self.first_row(t) + arm
        start, size = self.arcs.starts[row], self.arcs.starts[row + 1] - self.arcs.starts[row]
        items = self.arcs.heads[start : start + size]
        for k in range(size):
            item = items[k]
            self.outcomes[k], self.precisions[k] = self.sampler.draw(t, item), self.item_precisions[item]
        if len(self.arc_sd):
            for k in range(len(items)):
                sd = self.arc_sd[start + k]
                self.outcomes[k] = self.means[items[k]] + sd * self.outcomes[k]
                self.precisions[k] = 1 / (sd * sd)
        seen = self.graph(t, self.shown != _NEVER)
        return Feedback(items, self.outcomes[: len(items)], self.precisions[: len(items)], seen)

    def gap(self, t: int, action: Ints) -> float:
        return self.gaps[action[0]]  # type: ignore[no-any-return]


@inline
def _draw_rows(world: GraphWorld, t: int, first: int, last: int) -> None:
    """Draw some rows of round t's Erdős–Rényi graph, in time that follows the number of their arcs."""
    turn, halved = (t - 1) % len(world.skips) if len(world.skips) > 1 else 0, len(world.halves.starts) > 0
    arcs = world.halves if halved else world.arcs
    _draw_arcs(arcs, world.chances[turn], world.skips[turn], subkey(world.key, t), halved, first, last)
    if halved:
        _mirror(world.halves, world.arcs)


@jit
def _draw_arcs(
    arcs: Arcs, chance: float, scale: float, key: int, halved: bool, first: int, last: int
) -> None:
    never_inline()
    starts, heads = borrow(arcs)
    n_arms, n_arcs, starts[first] = len(starts) - 1, 0, 0
    for arm in range(first, last):
        row_key, head, looped, n_draws = subkey(key, arm), arm if halved else -1, False, 0
        if chance >= _DENSE:
            for other in range(arm if halved else 0, n_arms):
                if n_arcs < len(heads):
                    heads[n_arcs] = other
                    n_arcs += (other == arm) | (uniform(subkey(row_key, other)) < chance)
        while chance < _DENSE and head < n_arms and n_arcs < len(heads):
            # The number of arms up to the next arc is geometric.
            head += 1 + int(min(abs(scale * math.log(uniform(subkey(row_key, n_draws)))), n_arms))
            n_draws += 1
            # Each is written, and kept only if it is wanted, since a branch could not be predicted.
            heads[n_arcs], n_arcs, looped = arm, n_arcs + ((head >= arm) > looped), head >= arm
            if n_arcs < len(heads):
                heads[n_arcs], n_arcs = head, n_arcs + ((head < n_arms) & (head != arm))
        starts[arm + 1] = n_arcs


@jit
def _mirror(halves: Arcs, whole: Arcs) -> None:
    """Write each arc and its reverse. Each row of ``halves`` holds its loop and then later arms."""
    never_inline()
    n_arms, ends = len(halves.starts) - 1, whole.starts[1:]
    if 2 * halves.starts[n_arms] - n_arms > len(whole.heads):
        raise MemoryError("A random graph has far more arcs than were expected.")
    for arm in range(n_arms):
        ends[arm] = halves.starts[arm + 1] - halves.starts[arm] - 1
    for arc in range(halves.starts[n_arms]):
        ends[halves.heads[arc]] += 1
    n_arcs = 0
    for arm in range(n_arms):
        ends[arm], n_arcs = n_arcs, n_arcs + ends[arm]
    for arm in range(n_arms):
        for arc in range(halves.starts[arm], halves.starts[arm + 1]):
            head = halves.heads[arc]
            whole.heads[ends[head]] = arm
            whole.heads[ends[arm]] = head
            ends[head] += 1
            ends[arm] += head != arm


def graph_world(
    structure: SideStructure,
    noise: Rewards,
    means: Floats,
    arcs: Arcs,
    key: int,
    *,
    arc_sd: Floats = _NONE,
    halves: Arcs = NO_ARCS,
) -> GraphWorld:
    """Return the world of one run."""
    n_arms = structure.n_items
    with np.errstate(divide="ignore"):
        skips = 1 / np.log1p(-structure.probabilities)
    return GraphWorld(
        noise.sampler(key),
        means,
        gaps_of(-means if structure.minimize else means),
        structure.sd**-2.0,
        arcs,
        (len(arcs.starts) - 1) // n_arms,
        arc_sd,
        structure.probabilities.copy(),
        skips,
        halves,
        SHOWN.index(structure.shown),
        # Rounds count from 1, so the outcomes never use this key.
        int(subkey(key, 0)),
        np.zeros(n_arms),
        np.zeros(n_arms),
    )
