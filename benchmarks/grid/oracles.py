"""Each public oracle and each action set's `argmax`: as a function, and from a command where it has one."""

import math
from collections import Counter
from functools import cache, partial

import networkx as nx
import numpy as np
import polyarm as pa
from polyarm.oracles.backends import open_model
from scipy import optimize, sparse
from scipy.sparse import csgraph

from .cell import Cell, Timing, beside_function, command
from .stopwatch import best, once

TIME_LIMIT = 2
_STATES = 5
# What a call from Python may spend on checking its input, beyond twice the time of a dedicated peer.
_CHECKING_SECONDS = 50e-6


# Each peer takes the set's table, the set and the weights, and returns a call that finds the best action.


def _argpartition(table, actions, weights):
    return partial(np.argpartition, weights, -table["m"])


def _assignment(table, actions, weights):
    return partial(optimize.linear_sum_assignment, weights.reshape(table["rows"], -1), maximize=True)


def _costs(table, weights):
    n_nodes = np.max(table["edges"]) + 1
    return sparse.csr_matrix((1 + weights.max() - weights, np.transpose(table["edges"])), (n_nodes, n_nodes))


def _spanning_tree(table, actions, weights):
    return partial(csgraph.minimum_spanning_tree, _costs(table, weights))


def _dijkstra(table, actions, weights):
    return partial(
        csgraph.dijkstra, _costs(table, weights), table.get("directed", False), table["source"], True
    )


def _product(table, actions, weights):
    rows = sparse.csr_array(
        [np.bincount(items, minlength=len(weights)) for items in table["actions"]], dtype=float
    )
    return lambda: (rows @ weights).argmax()


def _integer_model(table, actions, weights):
    model = actions.model()
    return lambda: open_model(model).maximize(np.pad(weights, (0, len(model.lower) - len(weights))))


_MODEL = _integer_model, "integer model"
# The class of set, the kind, the power of the number of items that a call needs, the peer and its name.
_SETS = [
    ("MSets", "m-sets", 1, _argpartition, "np.argpartition"),
    ("Knapsack", "knapsack", 1.5, *_MODEL),
    ("Matchings", "matchings", 1.5, _assignment, "SciPy"),
    ("SpanningTrees", "spanning-trees", 1, _spanning_tree, "SciPy"),
    ("SpanningTrees", "backbone-trees", 1, _spanning_tree, "SciPy"),
    ("Paths", "paths", 1, _dijkstra, "SciPy"),
    ("Paths", "backbone-routes", 1, _dijkstra, "SciPy"),
    ("Partition", "partition", 1, *_MODEL),
    ("Laminar", "laminar", 1, *_MODEL),
    ("Transversal", "transversal", 1.5, *_MODEL),
    ("Listed", "listed", 1.5, _product, "sparse product"),
    ("Polytope", "polytope", None, *_MODEL),
]


def _argmax(peer, peer_name, case):
    actions, weights = case.env.actions, case.env.values
    other = best(peer(case.instance["actions"], actions, weights)).seconds
    # Later calls get other weights, so that none is answered from the last one's work.
    rng = np.random.default_rng(case.seed)
    taken = best(actions.argmax, lambda: rng.permutation(weights))
    return Timing(taken.seconds, taken.peak_mb, "call", other, peer_name, 2 * other + _CHECKING_SECONDS)


def _own_matroid(case):
    """A partition matroid, given by a test of independence in Python."""
    part_of = {item: k for k, part in enumerate(case.instance["actions"]["sets"]) for item in part}
    weights = case.env.values

    def independent(items):
        return max(Counter(part_of[item] for item in items).values(), default=0) <= 1

    def greedy():
        chosen = []
        for item in np.argsort(-weights).tolist():
            if independent([*chosen, item]):
                chosen.append(item)

    taken, other = best(partial(pa.Matroid(len(weights), independent).argmax, weights)), best(greedy).seconds
    return Timing(
        taken.seconds, taken.peak_mb, "call", other, "greedy in Python", 2 * other + _CHECKING_SECONDS
    )


def _statistics(env, rng):
    """Return means and counts like those of a run, in which the better items have been seen more often."""
    counts = np.ceil(rng.uniform(10, 40, len(env.values)))
    counts[env.best_action] *= 20
    noisy = env.means + rng.normal(0, 0.5 / np.sqrt(counts))
    return (-np.maximum(noisy, 0.5) if env.minimize else np.clip(noisy, 0.01, 0.99)), counts


def _nonlinear(actions, means, counts, **limit):
    return pa.oracles.nonlinear(actions, means, [(np.ceil(100 / counts), math.sqrt)], **limit)


def _budgeted(actions, means, counts, **limit):
    budget = 0.9 * means[actions.argmax(means)].sum()
    return pa.oracles.budgeted(actions, 4 / counts, means, budget, **limit)


_DECISIONS = {
    "budgeted": _budgeted,
    "escb": lambda actions, means, counts, **limit: pa.oracles.escb(actions, means, 4 / counts, **limit),
    "aescb": lambda actions, means, counts, **limit: pa.oracles.aescb(actions, means, 4 / counts, **limit),
    "escb_kl": partial(pa.oracles.escb_kl, level=8.0),
    "nonlinear": _nonlinear,
}
_DECIDED = [
    ("m-sets", 2, "escb aescb budgeted escb_kl nonlinear"),
    ("paths", 2, "escb aescb escb_kl nonlinear"),
    ("spanning-trees", 2, "escb aescb budgeted"),
    ("knapsack", 2, "escb aescb"),
    ("matchings", None, "escb escb_kl nonlinear"),
    ("matchings", 2.5, "aescb"),
    ("backbone-routes", 2, "escb aescb"),
]


def _decision(name, case):
    env, rng, answers = case.env, np.random.default_rng(case.seed), []
    states = [_statistics(env, rng) for _ in range(_STATES)]

    def decide():
        answers[:] = [
            _DECISIONS[name](env.actions, *state, time_limit=TIME_LIMIT / _STATES) for state in states
        ]

    taken, linear = best(decide), best(partial(env.actions.argmax, states[0][0])).seconds
    status = "cut off" if any(answer.status == "time-limit" for answer in answers) else "done"
    return Timing(taken.seconds / _STATES, taken.peak_mb, "call", linear, "argmax", status=status)


def _rounds_to_audit(case):
    return 20 + 3 * math.isqrt(case.env.structure.n_items)


@cache
def _validate(case):
    horizon = _rounds_to_audit(case)
    taken = best(lambda env: pa.validate(env, horizon, seed=case.seed, resolves=0), case.fresh)
    both = best(lambda env: pa.simulate(env, ["escb", "aescb"], horizon, seed=case.seed), case.fresh).seconds
    return Timing(taken.seconds / horizon, taken.peak_mb, "round", both / horizon, "escb and aescb")


def _validate_command(case):
    horizon = _rounds_to_audit(case)
    taken = once(
        partial(command, "validate", case.file, "--horizon", horizon, "--resolves", 0, "--seed", case.seed)
    )
    return beside_function(taken, _validate(case), horizon)


# Each peer of a graph number takes the sparse matrix of arcs.


def _cover(arcs, whole=True):
    ones, rows = np.ones(arcs.shape[0]), optimize.LinearConstraint(arcs.T, lb=1)
    return optimize.milp(
        ones, integrality=ones * whole, constraints=rows, options={"time_limit": TIME_LIMIT / 2}
    )


def _packing(arcs):
    ends = np.column_stack(sparse.triu(arcs + arcs.T, 1).nonzero())
    matrix = sparse.csr_array((np.ones(ends.size), ends.ravel(), np.arange(0, ends.size + 1, 2)))
    ones, rows = np.ones(matrix.shape[1]), optimize.LinearConstraint(matrix, ub=1)
    options = {"time_limit": TIME_LIMIT / 2}
    return optimize.milp(-ones, integrality=ones, bounds=(0, 1), constraints=rows, options=options)


def _cliques(arcs):
    return list(nx.find_cliques(nx.Graph(arcs)))


_NUMBERS = [
    ("independence", "graph-bandit backbone-graph", None, _packing, "SciPy MILP"),
    ("acyclic_subgraph", "weak-graph", None, _packing, "SciPy MILP of independence"),
    ("clique_cover", "graph-bandit backbone-graph", None, _cliques, "NetworkX's maximal cliques"),
    ("domination", "graph-bandit backbone-graph", None, _cover, "SciPy MILP"),
    ("weak_domination", "weak-graph", None, _cover, "SciPy MILP"),
    ("fractional_domination", "graph-bandit backbone-graph", 2, partial(_cover, whole=False), "SciPy LP"),
    ("graph_numbers", "backbone-graph", None, _cover, "SciPy MILP of domination"),
]


@cache
def _number(name, peer, peer_name, case):
    taken = best(partial(getattr(pa.oracles, name), time_limit=TIME_LIMIT), lambda: case.fresh().graph)
    other = once(partial(peer, case.env.graph.matrix.astype(float)))
    peer_name += ", cut off" * (getattr(other.value, "status", 0) == 1)
    timing = Timing(taken.seconds, taken.peak_mb, "call", other.seconds, peer_name)
    if getattr(taken.value, "status", "") == "time-limit":
        timing.status, timing.note = "cut off", taken.value.text
    return timing


def _graph_command(function, case):
    return beside_function(
        once(partial(command, "graph", case.file, "--time-limit", TIME_LIMIT)), function(case)
    )


def cells():
    for name, kind, exponent, *peer in _SETS:
        yield Cell("oracle", f"{name}.argmax", kind, "function", exponent, partial(_argmax, *peer))
    yield Cell("oracle", "Matroid.argmax", "partition", "function", 1.5, _own_matroid)
    for kind, exponent, names in _DECIDED:
        for name in names.split():
            yield Cell("oracle", name, kind, "function", exponent, partial(_decision, name))
    yield Cell("oracle", "validate", "m-sets", "function", 2, _validate)
    yield Cell("oracle", "validate", "m-sets", "command", 2, _validate_command)
    for name, kinds, exponent, *peer in _NUMBERS:
        for kind in kinds.split():
            function = partial(_number, name, *peer)
            yield Cell("oracle", name, kind, "function", exponent, function)
            if name == "graph_numbers":
                yield Cell("oracle", name, kind, "command", exponent, partial(_graph_command, function))
