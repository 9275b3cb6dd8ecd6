"""Influence maximisation by greedy on reverse-reachable (RR) sets, with the stopping rule of OPIM-C.

After Tang, Tang, Xiao and Yuan, "Online processing algorithms for influence maximization", SIGMOD 2018.
Two changes save time and leave the law of the RR sets alone. Nodes that reach each other by arcs of
chance 1 are merged, which matters because optimistic indexes are mostly 1. And the second pool is not
stored: each of its sets is searched again from its key, only until it meets a seed.

A third is for huge RR sets, after the sentinels of Guo, Wang, Wei and Chen, "Influence maximization
revisited", SIGMOD 2020. Once the first pool is large, greedy's next seed is fixed from the sets so far, and
later searches stop when they meet it. All that OPIM-C's proof asks of the seeds is that they do not depend
on the second pool, and cover 1 − 1/e of a bound on the best cover of the first. That is checked in each
pass, and if it fails, the same sets are searched again in full.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import UNLIMITED, Floats, Ints
from ...core.clock import poll
from ...core.jit import borrow, compiled, inline, jit, never_inline
from ...core.seeding import subkey, uniform
from ..kernels.ranking import random_key
from .linked import GREEDY
from .merging import merge, sure_components
from .pool import NO_SENTINEL, drop_covered, find_sentinel, greedy_cover, grown
from .spread import NODES_A_POLL, Network, is_live, reach

_GREEDY_SHARE = GREEDY.alpha
# A sentinel is chosen from at least so many sets, however large they are.
_ENTRIES_A_GROUP = 16


class Doublings(NamedTuple):
    """Pools start at ``first`` sets and double, until ``ratio`` is certified or the passes run out."""

    first: int
    passes: int
    confidence: float
    ratio: float
    room: int
    """No sentinel is chosen until the first pool has so many entries."""


def fixed_schedule(rr_sets: int) -> Doublings:
    """Return the schedule of greedy on so many sets."""
    return Doublings(rr_sets, 1, 0.0, 0.0, 2**24)


def opim_schedule(n_nodes: int, k: int, epsilon: float, delta: float) -> Doublings:
    """Return the schedule that makes a (1 − 1/e − ε, 1 − δ)-oracle. Its last pass reaches θ_max."""
    g, log_risk = GREEDY.alpha, math.log(6 / delta)
    log_choices = math.lgamma(n_nodes + 1) - math.lgamma(k + 1) - math.lgamma(n_nodes - k + 1)
    first = 2 * (g * math.sqrt(log_risk) + math.sqrt(g * (log_choices + log_risk))) ** 2
    passes = math.ceil(math.log2(n_nodes / k) - 2 * math.log2(epsilon)) + 1
    return Doublings(math.ceil(first), passes, math.log(3 * passes / delta), g - epsilon, 2**16)


@inline
def coverage_interval(covered: float, most_covered: float, confidence: float) -> tuple[float, float]:
    """Return a lower bound on the seeds' expected cover, and an upper bound on that of any seeds."""
    root = math.sqrt(confidence / 2)
    low = (math.sqrt(covered + 2 * confidence / 9) - root) ** 2 - confidence / 18
    return low, (math.sqrt(most_covered + confidence / 2) + root) ** 2


@inline
def _rr_set(net: Network, group: Ints, quiet: Floats, key: int) -> int:
    """Search from a random root, as `reach` does. ``quiet`` is each group's chance of having no live arc."""
    net.queue[0] = root = np.uint64(group[np.uint64(uniform(key) * len(group))])
    u = uniform(subkey(key, -1))
    if u < quiet[root]:
        return -1 if net.targets[root] else 1
    return _search_on(net, key, u)


@jit
def _search_on(net: Network, key: int, u: float) -> int:
    """Find the root's first live arc by inverting its law at ``u``. Later arcs have coins of their own."""
    never_inline()
    net = borrow(net)
    root, size, rest = net.queue[0], 1, 1.0
    for arc in range(net.starts[root], net.starts[root + 1]):
        live = is_live(net, key, arc) if rest <= u else rest * (1 - net.chances[arc]) <= u
        rest *= 1 - net.chances[arc]
        if live and not net.active[net.ends[arc]]:
            net.queue[size], net.active[net.ends[arc]] = net.ends[arc], True
            size += 1
    return reach(net, key, 1, size)


@jit
def _best_groups(
    net: Network, group: Ints, n_groups: int, plan: Doublings, key: int, out: Ints, used: Floats
) -> None:
    # Sentinels start ``out``. Of ``n_sets`` sets, those that hold one are dropped, those of one group
    # are counted in ``alone``, and the pool keeps the other ``n_kept``.
    net, group = borrow(net), borrow(group)
    quiet, alone = np.empty(n_groups), np.zeros(n_groups)
    for node in range(n_groups):
        quiet[node] = 1.0
        for arc in range(net.starts[node], net.starts[node + 1]):
            quiet[node] *= 1 - net.chances[arc]
    offsets, entries = np.zeros(1, np.uint32), np.empty(0, np.uint32)
    step = n_sets = n_kept = n_sentinels = work = 0
    room, used[1] = max(plan.room, _ENTRIES_A_GROUP * n_groups), 1.0
    first_key, second_key, tie_key = subkey(key, 0), subkey(key, 1), subkey(key, 2)
    while True:
        for node in range(n_groups):
            net.targets[node] = False
        for place in range(n_sentinels):
            net.targets[out[place]] = True
        wanted = plan.first << step
        offsets = grown(offsets, n_kept + 1, n_kept + wanted - n_sets + 1)
        while n_sets < wanted:
            length, size = _rr_set(net, group, quiet, subkey(first_key, n_sets)), int(offsets[n_kept])
            n_sets, work = n_sets + 1, work + (length if length > 0 else n_groups // _ENTRIES_A_GROUP + 1)
            if work > NODES_A_POLL:
                work = 0
                poll()
            if length <= 1:
                alone[net.queue[0]] += length == 1
                continue
            if size + length > len(entries):
                entries = grown(entries, size, size + length)
            for place in range(length):
                entries[size + place] = net.queue[place]
            n_kept += 1
            offsets[n_kept] = size + length
            if not n_sentinels:
                used[1] = (size + length + n_sets - n_kept) / n_sets
            if size > room and n_sentinels < len(out):
                node = find_sentinel(net, offsets[: n_kept + 1], entries, alone, tie_key)
                if node == NO_SENTINEL:
                    room *= 4
                else:
                    out[n_sentinels], net.targets[node], alone[node] = node, True, 0.0
                    n_sentinels, n_kept = n_sentinels + 1, drop_covered(offsets[: n_kept + 1], entries, node)
        used[0], n_met = n_sets, float(n_sets - n_kept)
        for count in alone:
            n_met -= count
        cover, most = greedy_cover(offsets[: n_kept + 1], entries, alone, tie_key, out, n_sentinels)
        most = min(most, n_sets - n_met)
        if n_sentinels and n_met + cover < _GREEDY_SHARE * (n_met + most):
            n_sets, n_kept, n_sentinels, room, alone = 0, 0, 0, UNLIMITED, np.zeros(n_groups)
        elif step == plan.passes - 1 or _certified(
            net, group, quiet, plan, second_key, n_sets, n_met + most, out
        ):
            return
        else:
            step += 1


@jit
def _certified(
    net: Network, group: Ints, quiet: Floats, plan: Doublings, key: int, n_sets: int, most: float, seeds: Ints
) -> bool:
    """Return whether the seeds meet enough sets of the second pool, searching only until that is decided."""
    net, group, quiet = borrow(net), borrow(group), borrow(quiet)
    too_few, enough = 0, n_sets + 1
    while too_few + 1 < enough:
        middle = (too_few + enough) // 2
        low, high = coverage_interval(float(middle), most, plan.confidence)
        too_few, enough = (too_few, middle) if low >= plan.ratio * high else (middle, enough)
    for node in seeds:
        net.targets[node] = True
    covered = searched = 0
    while covered < enough <= covered + n_sets - searched:
        covered += _rr_set(net, group, quiet, subkey(key, searched)) < 0
        searched += 1
    return covered >= enough


@compiled
class SampledSeeds(NamedTuple):
    """The oracle. ``net`` holds the reversed arcs, and ``merged`` is scratch space of the same size."""

    net: Network
    arcs: Ints
    merged: Network
    schedule: Doublings
    group: Ints
    members: Ints
    used: Floats
    """The number of RR sets in the last call's first pool, and the mean size of a whole one."""

    def choose(self, values: Floats, rng: np.random.Generator, out: Ints) -> int:
        net, group, members, key = self.net, self.group, self.members, random_key(rng)
        for arc in range(len(self.arcs)):
            net.chances[arc] = values[self.arcs[arc]]
        n_groups = sure_components(net, group, members)
        merge(net, group, members, self.merged)
        taken = min(len(out), n_groups)
        _best_groups(self.merged, group, n_groups, self.schedule, key, out[:taken], self.used)
        # In a random order of the nodes, take the first of each chosen group, then any others to fill up.
        for node in out[:taken]:
            net.targets[node] = True
        spare, size = len(out) - taken, 0
        for place in range(len(members)):
            other = place + int(uniform(subkey(key, 3 + place)) * (len(members) - place))
            node, members[other] = members[other], members[place]
            if net.targets[group[node]] or spare:
                spare -= not net.targets[group[node]]
                net.targets[group[node]], out[size] = False, node
                size += 1
        return size
