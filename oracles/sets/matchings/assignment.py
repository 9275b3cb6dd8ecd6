"""Heaviest bipartite matchings by shortest augmenting paths, and their sensitivity."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Ints, Signs
from ....core.clock import poll
from ....core.jit import borrow, compiled, jit
from ...kernels.heap import pop, push
from ..operations import FREE, IN, NO_ACTION

_NONE = -1
_UNSOLVED = 2  # unlike any entry of ``fixed``
_WORK_BETWEEN_POLLS = 1_000_000
_U = np.uint64  # An unsigned index spares Numba's test for a negative one.


@compiled
class Assignment(NamedTuple):
    """The linear oracle of matchings in a graph that has no more rows than columns.

    It keeps duals with ``profits[row] + prices[column] >= weight`` on every free edge, with equality on
    the matching. An unused column has price 0, and a column taken by a forced edge an infinite one.
    """

    perfect: bool
    rows: Ints  # of each edge
    columns: Ints
    starts: Ints  # a row's edges are order[starts[row]:starts[row + 1]]
    order: Ints
    free_starts: Ints  # likewise the free edges, of rows that hold no forced one
    free_edges: Ints
    chosen: Ints  # each row's edge
    profits: Floats
    owners: Ints  # each column's row
    prices: Floats
    distances: Floats  # infinite between searches
    via: Ints
    reached: Ints
    heap_keys: Floats
    heap_columns: Ints
    waiting: Ints
    table: Floats  # room for distances between rows
    last_weights: Floats  # the arguments to which the duals belong
    last_fixed: Signs
    free_weights: Floats  # those of the last call that fixed nothing
    free_prices: Floats  # and its prices, if every column must be used

    def augment(self, root: int, weights: Floats) -> int:
        """Match one more row by Dijkstra's search. Return the work done, or `NO_ACTION`."""
        distances, prices, owners, columns = self.distances, self.prices, self.owners, self.columns
        keys, heap = self.heap_keys, self.heap_columns
        # The path ends with an edge to an unused column, or with a row that drops out.
        shortest, last_row, last_edge = np.inf, _NONE, _NONE
        row, distance, n_heap, n_reached, work = root, 0.0, 0, 0, 0
        while row != _NONE:
            base = distance + self.profits[_U(row)]
            if not self.perfect and base < shortest:
                shortest, last_row, last_edge = max(base, distance), row, _NONE
            work += self.free_starts[row + 1] - self.free_starts[row]
            for position in range(self.free_starts[row], self.free_starts[row + 1]):
                edge = self.free_edges[_U(position)]
                column = columns[_U(edge)]
                length = max(base + prices[_U(column)] - weights[_U(edge)], distance)
                if length < min(shortest, distances[_U(column)]):
                    if owners[_U(column)] == _NONE:
                        shortest, last_row, last_edge = length, row, edge
                        continue
                    self.reached[_U(n_reached)] = column
                    n_reached += distances[_U(column)] == np.inf
                    distances[_U(column)], self.via[_U(column)] = length, edge
                    push(keys, heap, n_heap, length, column)
                    n_heap += 1
            row = _NONE
            while row == _NONE and n_heap > 0 and keys[0] < shortest:
                distance, column = keys[0], heap[0]
                n_heap -= 1
                pop(keys, heap, n_heap)
                if distance == distances[_U(column)]:
                    row = owners[_U(column)]
        for position in range(n_reached):
            column = self.reached[position]
            rise = max(shortest - distances[_U(column)], 0.0)
            prices[_U(column)] += rise
            self.profits[_U(owners[_U(column)])] -= rise
            distances[_U(column)] = np.inf
        if last_row == _NONE:
            return NO_ACTION
        self.profits[root] -= shortest
        row, edge = last_row, last_edge
        while True:
            dropped, self.chosen[row] = self.chosen[row], edge
            if edge != _NONE:
                owners[columns[edge]] = row
            if row == root:
                return work
            edge = self.via[columns[dropped]]
            row = self.rows[edge]

    def solve(self, weights: Floats, fixed: Signs) -> bool:
        """Find a best matching and its duals afresh, and return whether there is one."""
        chosen, owners, prices, columns = self.chosen, self.owners, self.prices, self.columns
        for column in range(len(owners)):
            owners[column], prices[column], self.distances[column] = _NONE, 0.0, np.inf
        for row in range(len(chosen)):
            chosen[row] = _NONE
        n_forced = n_fixed = n_changed = 0
        for edge in range(len(fixed)):
            self.last_weights[edge], self.last_fixed[edge] = weights[edge], fixed[edge]
            n_forced, n_fixed = n_forced + (fixed[edge] == IN), n_fixed + (fixed[edge] != FREE)
        # Any prices will do if all columns are used. With those of the same weights, few rows must move.
        for edge in range(len(self.free_weights) if n_fixed else 0):
            n_changed += weights[edge] != self.free_weights[edge]
        for column in range(len(self.free_prices) if n_fixed and not n_changed else 0):
            prices[column] = self.free_prices[column]
        self.last_fixed[0] = _UNSOLVED
        for edge in range(len(fixed) if n_forced else 0):
            if fixed[edge] == IN:
                row, column = self.rows[edge], columns[edge]
                if chosen[row] != _NONE or owners[column] != _NONE:
                    return False
                chosen[row], owners[column], prices[column] = edge, row, np.inf
        n_waiting = n_free = 0
        for row in range(len(chosen)):
            for position in range(self.starts[row], self.starts[row + 1] if chosen[row] == _NONE else 0):
                self.free_edges[_U(n_free)] = edge = self.order[_U(position)]
                n_free += fixed[_U(edge)] == FREE
            self.free_starts[row + 1] = n_free
            if chosen[row] != _NONE:
                continue
            profit, favourite = -np.inf if self.perfect else 0.0, _NONE
            for position in range(self.free_starts[row], n_free):
                edge = self.free_edges[_U(position)]
                gain = weights[_U(edge)] - prices[_U(columns[_U(edge)])]
                better = gain > profit
                profit, favourite = gain if better else profit, edge if better else favourite
            self.profits[row] = profit
            if favourite == _NONE:
                if self.perfect:
                    return False
            elif owners[columns[favourite]] == _NONE:
                chosen[row], owners[columns[favourite]] = favourite, row
            else:
                self.waiting[n_waiting] = row
                n_waiting += 1
        work = 0
        for position in range(n_waiting):
            done = self.augment(self.waiting[position], weights)
            if done == NO_ACTION:
                return False
            work += done
            if work > _WORK_BETWEEN_POLLS:
                work = 0
                poll()
        for edge in range(0 if n_fixed else len(self.free_weights)):
            self.free_weights[edge] = weights[edge]
        for column in range(0 if n_fixed else len(self.free_prices)):
            self.free_prices[column] = prices[column]
        self.last_fixed[0] = fixed[0]
        return True

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        """See `Oracle`."""
        if not _solve(self, weights, fixed):
            return NO_ACTION
        length = 0
        for edge in self.chosen:
            if edge != _NONE:
                out[length] = edge
                length += 1
        return length

    def flip_costs(self, weights: Floats, fixed: Signs, best: Ints, out: Floats) -> int:
        """See `Flips`. A flip is a cycle in the exchange graph, and costs the slacks of its arcs.

        Its nodes are the free rows, and a hub, node 0. A row points to the owner of a column that it could
        take, and to the hub if that is unused or if the row may drop out. The hub points to each row, at
        the price of its column. If the table is too small for all distances, only a first arc is counted.
        """
        n_changed = 0
        for edge in range(len(fixed)):
            n_changed += (weights[edge] != self.last_weights[edge]) | (fixed[edge] != self.last_fixed[edge])
        if n_changed:
            _solve(self, weights, fixed)
        chosen, owners, nodes, table = self.chosen, self.owners, self.waiting, self.table
        for column in range(len(owners)):
            owners[column] = _NONE
        for row in range(len(chosen)):
            chosen[row] = _NONE
        for edge in best:
            chosen[self.rows[edge]], owners[self.columns[edge]] = edge, self.rows[edge]
        n = 1
        for row in range(len(chosen)):
            nodes[row] = n if chosen[row] == _NONE or fixed[chosen[row]] == FREE else 0
            n += nodes[row] > 0
        nodes[_NONE] = 0
        width = (n + 7) // 8 * 8  # whole vectors
        exact = n * width <= len(table)
        for cell in range(n * width if exact else 0):
            table[cell] = np.inf
        for edge in range(len(fixed)):
            out[edge] = np.inf
        for row in range(len(chosen)):
            node, profit = nodes[row], self.profits[row]
            for position in range(self.free_starts[row], self.free_starts[row + 1]):
                edge = self.free_edges[_U(position)]
                column = self.columns[_U(edge)]
                out[_U(edge)] = slack = max(profit + self.prices[_U(column)] - weights[_U(edge)], 0.0)
                if exact:
                    cell = node * width + nodes[owners[_U(column)]]
                    table[_U(cell)] = min(table[_U(cell)], slack)
            if exact and node > 0:
                table[node] = 0.0 if chosen[row] == _NONE else self.prices[self.columns[chosen[row]]]
                table[node * width + node] = 0.0
                if not self.perfect:
                    table[node * width] = min(table[node * width], max(profit, 0.0))
        if exact:
            table[0] = 0.0
            _close(table, n, width)
        for row in range(len(chosen)):
            node = nodes[row]
            least = np.inf if self.perfect else max(self.profits[row], 0.0) + (table[node] if exact else 0.0)
            for position in range(self.free_starts[row], self.free_starts[row + 1]):
                edge = self.free_edges[_U(position)]
                if exact:
                    out[_U(edge)] += table[_U(nodes[owners[_U(self.columns[_U(edge)])]] * width + node)]
                least = least if edge == chosen[row] else min(least, out[_U(edge)])
            if chosen[row] != _NONE:
                out[chosen[row]] = least
        return int(exact)


@jit
def _solve(assignment: Assignment, weights: Floats, fixed: Signs) -> bool:
    return borrow(assignment).solve(borrow(weights), borrow(fixed))  # type: ignore[no-any-return]


@jit
def _close(table: Floats, n: int, width: int) -> None:
    """Turn arc lengths into distances (Floyd and Warshall)."""
    for middle in range(n):
        for start in range(n):
            head = table[_U(start * width + middle)]
            if start != middle and head < np.inf:
                for end in range(width):
                    length, known = head + table[_U(middle * width + end)], table[_U(start * width + end)]
                    table[_U(start * width + end)] = length if length < known else known
