"""The rivals against which there is least evidence: a stopping rule, and the separation of T*.

On a matroid only single swaps matter. Otherwise this is a branch and bound. Evidence is a maximum over z
of a sum over items, so each z bounds it from below for a whole branch by one call to the linear oracle.
Unlike ESCB's index, it is a ratio whose Bernoulli form moves means both up and down.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, Signs
from ...core.clock import poll
from ...core.compile.link import Link, link_method
from ...core.families import Family
from ...core.jit import compiled, inline
from ..evidence import new_evidence
from ..kernels.sorting import sort_items
from ..sets.operations import FREE, IN, NO_ACTION, OUT
from .differences import Differences
from .neighbours import Exchanges, Neighbours
from .rows import RivalRows, with_room

SLACK = 1e-9
"""A branch that cannot beat the best rival by this share is closed, so that equal rivals end the search."""

_STEPS_A_NODE = 12
_LARGEST_GROWTH = 1e14  # of the multiplier in one node. Beyond it, rounding in the shifts swamps the bound.
_PAIRS_BETWEEN_POLLS = 50_000
_CLOSED, _AGAIN = -1, -2


@compiled
class Rivals(NamedTuple):
    """The search for close rivals of the best action."""

    differences: Differences
    gaps: Floats
    least: Floats
    penalty: Floats
    """What the branch and bound takes off a rival's evidence for each item on which it differs."""
    aim_link: Link
    search_link: Link

    def aim(self, values: Floats, best: Ints) -> None:
        """Take ``best``, a best action under ``values``, as the one to defend, and find its gaps."""
        self.aim_link.call((values, best))

    def search(self, counts: Floats, level: float, rows: RivalRows, many: bool, patience: int) -> float:
        """Return the least evidence against any rival, or ``level`` if that is less.

        Append the rival that attains it to ``rows``; or, if ``many``, up to one for each item that is below
        ``level``. Once there is such a rival, a branch is dropped after ``patience`` nodes, and the value
        returned may then be too large. It is still below ``level``.
        """
        self.search_link.call((counts, level, rows, many, patience))
        return self.least[0]  # type: ignore[no-any-return]


@compiled
class RivalSpace(NamedTuple):
    """The state behind `Rivals`. Only the search that the set needs is ever compiled."""

    neighbours: Neighbours
    differences: Differences
    best: Ints
    size: Ints  # of the best action
    gaps: Floats
    least: Floats
    penalty: Floats
    order: Ints  # the items by decreasing gap
    fixed: Signs
    weights: Floats
    spare: Floats
    differing: Ints
    sides: Ints  # for each item, which of the two actions that bracket z differ on it, as two bits
    trail: Ints  # the number of items fixed in this branch, then those items
    stack: Ints  # the waiting branches: rows of the trail's length, an item, and its value

    def aim(self, values: Floats, best: Ints) -> int:
        """See `Rivals`."""
        differences = self.differences
        differences.reach[0] = 0.0
        for item in range(len(values)):
            differences.inside[item], self.fixed[item] = False, FREE
            differences.reach[0] += 2 * abs(values[item])
        for position, item in enumerate(best):
            differences.inside[item], self.best[position] = True, item
        for item in range(len(values)):
            differences.place(item, values[item])
        self.size[0] = len(best)
        self.neighbours.gaps(values, self.fixed, best, self.gaps)
        return 0

    def swaps(self, counts: Floats, level: float, rows: RivalRows, many: bool, patience: int) -> int:
        """Try every single swap."""
        differences, independent, members = (
            self.differences,
            self.neighbours.independent,
            self.neighbours.action,
        )
        least, partners, pair = self.weights, self.sides, self.differing
        independent.load(self.best[: self.size[0]])
        for item in range(len(counts)):
            least[item], partners[item] = level, item
        work = 0
        for item in range(len(counts)):
            pair[0] = item
            if differences.inside[item] or independent.admits(item):
                alone = differences.against(pair[:1], counts)[0] if self.neighbours.has_subsets else level
                if alone < least[item]:
                    least[item], partners[item] = alone, item
                continue
            length = independent.circuit(item, members)
            for position in range(length):
                pair[1] = member = members[position]
                gap = differences.losses[item] + differences.losses[member]
                spread = (
                    differences.evidence.variance(item, gap) / counts[item]
                    + differences.evidence.variance(member, gap) / counts[member]
                )
                # The true evidence is at least this Gaussian one.
                if gap * gap <= 2 * spread * max(least[item], least[member]):
                    cost = differences.against(pair[:2], counts)[0]
                    for one, other in ((item, member), (member, item)):
                        if cost < least[one]:
                            least[one], partners[one] = cost, other
            work += length
            if work > _PAIRS_BETWEEN_POLLS:
                work = 0
                poll()
        closest = 0
        for item in range(len(counts)):
            closest = item if least[item] < least[closest] else closest
        for item in range(len(counts)):
            partner = partners[item]
            wanted = not (partner < item and partners[partner] == item) if many else item == closest
            if wanted and least[item] < level:
                pair[0], pair[1] = item, partner
                rows.put(rows.length[0], pair[: 1 + (partner != item)])
        self.least[0] = least[closest]
        return 0

    def branches(self, counts: Floats, level: float, rows: RivalRows, many: bool, patience: int) -> int:
        """Split the rivals by the item of largest gap on which they differ, and search each part in depth."""
        differences, fixed, trail, stack = self.differences, self.fixed, self.trail, self.stack
        for item in range(len(counts)):
            fixed[item] = IN if differences.inside[item] else OUT
            self.weights[item], self.order[item] = self.gaps[item], item
        sort_items(self.weights, self.order, self.sides, len(counts))
        least, row, share = level, rows.length[0], 0.5
        for position in range(len(counts) - 1, -1, -1):
            root = self.order[position]
            if self.gaps[root] == math.inf or (least == 0 and not many):
                break
            own, row = (level, rows.length[0]) if many else (least, row)
            # The multiplier starts at the same share of the root's own as settled the last part.
            alone = self.gaps[root] * counts[root] / differences.evidence.variance(root, self.gaps[root])
            z = share * alone if alone > 0 else 0.0
            stack[0, 0], stack[0, 1], stack[0, 2] = 0, root, -fixed[root]
            trail[0], depth, n_nodes = 0, 1, 0
            while True:
                depth = 0 if own == 0 or (n_nodes >= patience and min(own, least) < level) else depth
                while trail[0] > (stack[depth - 1, 0] if depth else 0):
                    fixed[trail[trail[0]]] = FREE
                    trail[0] -= 1
                if depth == 0:
                    break
                depth -= 1
                _fix(fixed, trail, stack[depth, 1], stack[depth, 2])
                item = _AGAIN
                while item == _AGAIN:
                    item, own, z = _bound_node(self, counts, own, z, rows, row)
                for value in range(-1, 2 if item >= 0 else -1, 2):
                    stack[depth, 0], stack[depth, 1], stack[depth, 2] = trail[0], item, value
                    depth += 1
                n_nodes += 1
                if (position + n_nodes) % 8 == 0:
                    poll()
            least, share = min(least, own), z / alone if 0 < z < alone else 0.5
        self.least[0] = least
        return 0


@inline
def _fix(fixed: Signs, trail: Ints, item: int, value: int) -> None:
    fixed[item] = value
    trail[0] += 1
    trail[trail[0]] = item


@inline
def _closest_at(space: RivalSpace, counts: Floats, z: float) -> tuple[int, int]:
    """Minimise Σ φ_i(z) over the branch. Return the action's length, and on how many items it differs."""
    differences, weights, action = space.differences, space.weights, space.neighbours.action
    for item in range(len(counts)):
        inside = differences.inside[item]
        agrees = space.fixed[item] == (IN if inside else OUT)
        part = 0.0 if agrees else differences.part(item, counts[item], z) - space.penalty[0]
        weights[item] = part if inside else -part
    length, n_differing = space.neighbours.oracle.argmax(weights, space.fixed, action), 0
    if length == NO_ACTION:
        return NO_ACTION, 0
    for position in range(space.size[0]):
        space.spare[space.best[position]] = 1.0
    for position in range(length):
        space.spare[action[position]] = 0.0
        space.differing[n_differing] = action[position]
        n_differing += not differences.inside[action[position]]
    for position in range(space.size[0]):
        space.differing[n_differing] = space.best[position]
        n_differing += space.spare[space.best[position]] > 0
    return length, n_differing


@inline
def _bound_node(
    space: RivalSpace, counts: Floats, level: float, z: float, rows: RivalRows, row: int
) -> tuple[int, float, float]:
    """Seek a z that closes the branch. Return an item to branch on, the new level, and the last z."""
    differences, sides, fixed, weights = space.differences, space.sides, space.fixed, space.weights
    low, high, bound, length, unit = 0.0, math.inf, 0.0, 0, z
    for step in range(_STEPS_A_NODE):
        length, n_differing = _closest_at(space, counts, z)
        if length == NO_ACTION:
            return _CLOSED, level, z
        items = space.differing[:n_differing]
        bound = slope = 0.0
        for item in items:
            bound += weights[item] if differences.inside[item] else -weights[item]
            slope += differences.losses[item] - differences.evidence.shift(item, z / counts[item])
        if bound >= level:
            return _CLOSED, level, z
        cost, peak = differences.against(items, counts)
        cost = max(cost - space.penalty[0] * n_differing, 0.0)
        if cost < level:
            rows.put(row, items)
            level, low, high = cost * (1 - SLACK), 0.0, math.inf
            if bound >= level or level == 0:
                return _CLOSED, level, z
        side = 1 if slope > 0 else 2
        for item in range(len(sides)):
            sides[item] &= 3 - side if step else 0
        for item in items:
            sides[item] |= side
        # This action's sum is concave in z, so it reaches the level only beyond where its tangent does.
        reach = z + (level - bound) / slope
        low, high = (max(low, reach), high) if slope > 0 else (low, min(high, reach))
        if not low < peak < high:
            peak = 4 * low if high == math.inf else (low + high) / 2
        too_far = not differences.evidence.quadratic and peak > _LARGEST_GROWTH * unit
        if not low < peak < high or too_far or step == _STEPS_A_NODE - 1:
            break
        z = peak
    n_fixed, action = space.trail[0], space.neighbours.action[:length]
    if space.neighbours.has_flips:
        space.neighbours.flips.flip_costs(weights, fixed, action, space.spare)
        for item in action:
            if fixed[item] == FREE and bound + space.spare[item] >= level:
                _fix(fixed, space.trail, item, IN)
        for item in range(len(fixed)):
            if fixed[item] == FREE and bound + space.spare[item] >= level:
                _fix(fixed, space.trail, item, OUT)
    chosen, merit = _CLOSED, (-1, 0.0)
    for item in range(len(fixed)):
        if fixed[item] == FREE:
            own = (
                2 if 0 < sides[item] < 3 else min(sides[item], 1),
                differences.evidence.variance(item, space.gaps[item]) / counts[item],
            )
            if own > merit:
                chosen, merit = item, own
    return _AGAIN if merit[0] < 2 and chosen >= 0 and space.trail[0] > n_fixed else chosen, level, z


def new_rivals(
    exchanges: Exchanges, family: Family, variances: Floats, mean_range: tuple[float, float], minimize: bool
) -> Rivals:
    """Return the search on this set. ``variances`` are σ² for Gaussian outcomes, and otherwise 1."""
    d = len(variances)
    best, order, differing, sides, trail = np.zeros((5, d + 2), np.int64)
    gaps, weights, spare = np.zeros((3, d))
    space = RivalSpace(
        exchanges.neighbours,
        Differences(
            new_evidence(family, variances, mean_range),
            -1.0 if minimize else 1.0,
            np.zeros(d, np.bool_),
            np.zeros(d),
            np.zeros(1),
        ),
        best,
        np.zeros(1, np.int64),
        gaps,
        np.zeros(1),
        np.zeros(1),
        order,
        np.zeros(d, np.int8),
        weights,
        spare,
        differing,
        sides,
        trail,
        np.zeros((0 if exchanges.has_swaps else d + 2, 3), np.int64),
    )
    search = "swaps" if exchanges.has_swaps else "branches"
    return Rivals(
        space.differences,
        gaps,
        space.least,
        space.penalty,
        link_method(space, "aim", (gaps, best)),
        link_method(space, search, (gaps, 0.0, with_room(0, 0), True, 0)),
    )
