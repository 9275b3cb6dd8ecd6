"""The paths whose greatest sum is least, where each arc has several terms, none negative."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.clock import poll
from ...core.jit import borrow, compiled, jit
from ...oracles.kernels.heap import Heap
from ...oracles.sets.routes.adjacency import Adjacency
from ...oracles.sets.routes.shortest import NOWHERE

_POLL = 2048
_MOST_PATHS = 2000
_BLOCK, _KEYS = 64, 8


@compiled
class SettledLabels(NamedTuple):
    """The undominated labels of each node, in linked blocks.

    A block holds rounded copies of a few sums side by side, so that most comparisons read nothing else.
    """

    sums: Floats
    rows: Ints
    """Which sums are copied."""
    keys: Any
    members: Ints
    earlier: Ints
    """The block before each block. The last entry counts the blocks."""
    latest: Ints
    sizes: Ints
    wanted: Any
    close: Bools

    def dominate(self, node: int, label: int) -> bool:
        """Return whether a label of the node has no greater sum than ``label``."""
        sums, keys, wanted, close = self.sums, self.keys, self.wanted, self.close
        for k in range(_KEYS):
            wanted[k] = sums[label, self.rows[k]]
        block, size = self.latest[node], (self.sizes[node] - 1) % _BLOCK + 1
        while block != NOWHERE:
            # This loop has no branch, so the processor compares many labels at once.
            some = False
            for j in range(_BLOCK):
                fits = True
                for k in range(_KEYS):
                    fits &= keys[block, k, j] <= wanted[k]
                close[j], some = fits, some | fits
            for j in range(size - 1 if some else -1, -1, -1):
                if close[j]:
                    other, k = self.members[block, j], 0
                    while k < sums.shape[1] and sums[other, k] <= sums[label, k]:
                        k += 1
                    if k == sums.shape[1]:
                        return True
            block, size = self.earlier[block], _BLOCK
        return False

    def add(self, node: int, label: int) -> None:
        place = self.sizes[node] % _BLOCK
        if place == 0:
            self.earlier[self.earlier[-1]], self.latest[node] = self.latest[node], self.earlier[-1]
            self.earlier[-1] += 1
        self.members[self.latest[node], place] = label
        self.sizes[node] += 1
        for k in range(_KEYS):
            self.keys[self.latest[node], k, place] = self.sums[label, self.rows[k]]


def paths_below(
    arcs: Adjacency, heads: Ints, ends: tuple[int, int], terms: Floats, rests: Floats, level: float, room: int
) -> tuple[list[int], list[int], float, float]:
    """Return the lengths and the arcs, last first, of paths with all sums below ``level``, and two floors.

    ``rests[node, k]`` is the least that the way on from a node adds to sum k. Every path has a sum of at
    least the first floor. It also reaches the second, or has no smaller sums than one that is returned.
    The second is ``level``, unless the search stopped early: at ``room`` labels, or with paths enough.
    A path with a cycle is dominated, so all are simple.
    """
    (n, n_sums), n_blocks = rests.shape, len(rests) + room // _BLOCK
    settled = SettledLabels(
        np.zeros((room, n_sums)),
        np.linspace(0, n_sums - 1, _KEYS).astype(np.int64),
        np.zeros((n_blocks, _KEYS, _BLOCK), np.float32),
        np.empty((n_blocks, _BLOCK), np.int64),
        np.zeros(n_blocks + 1, np.int64),
        np.full(n, NOWHERE),
        np.zeros(n, np.int64),
        np.zeros(_KEYS, np.float32),
        np.zeros(_BLOCK, np.bool_),
    )
    waiting = Heap(np.empty(len(heads) + 3 * room), np.empty(len(heads) + 3 * room, np.int64))
    return _search(arcs, heads, ends, terms, rests, level, settled, waiting, np.empty((room, 2), np.int64))


@jit
def _search(
    arcs: Adjacency,
    heads: Ints,
    ends: tuple[int, int],
    terms: Floats,
    rests: Floats,
    level: float,
    settled: SettledLabels,
    waiting: Heap,
    steps: Ints,
) -> tuple[list[int], list[int], float, float]:
    """Settle labels, least bound first. ``steps`` holds each label's parent and last arc."""
    arcs, settled, waiting = borrow((arcs, settled, waiting))
    sums, lengths, entries = settled.sums, [0][:0], [0][:0]
    node, label, n_waiting, key, least = ends[0], 0, 0, 0.0, level
    while (
        label + 1 < len(sums) and n_waiting + len(heads) <= len(waiting.keys) and len(lengths) < _MOST_PATHS
    ):
        if label % _POLL == 0:
            poll()
        for place in range(arcs.starts[node], arcs.starts[node + 1]):
            arc, head, bound = arcs.edges[place], arcs.heads[place], -np.inf
            for k in range(sums.shape[1]):
                bound = max(bound, sums[label, k] + terms[arc, k] + rests[head, k])
            if bound < level:
                n_waiting = waiting.push(n_waiting, bound, label * len(heads) + arc)
        label += 1
        while True:
            if n_waiting == 0:
                return lengths, entries, least, level
            key, (parent, arc) = waiting.keys[0], divmod(waiting.entries[0], len(heads))
            n_waiting, node = waiting.pop(n_waiting), heads[arc]
            for k in range(sums.shape[1]):
                sums[label, k] = sums[parent, k] + terms[arc, k]
            if not settled.dominate(node, label):
                break
        steps[label, 0], steps[label, 1] = parent, arc
        if node != ends[1]:
            settled.add(node, label)
            continue
        lengths.append(0)
        step, least = label, min(least, key)
        while step > 0:
            entries.append(steps[step, 1])
            lengths[-1], step = lengths[-1] + 1, steps[step, 0]
    return lengths, entries, min(least, key), key
