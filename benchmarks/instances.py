"""Every kind of problem at three sizes, drawn from a seed.

An instance is a dictionary that `polyarm.load` takes, and that the command line takes as a JSON file.
The large size has about ten times the items of the usual one.
"""

import math
import zlib
from functools import partial

import networkx as nx
import numpy as np
import topohub

SIZES = ("small", "usual", "large")
_KINDS = {}


def kinds():
    """Return the names that `draw` takes."""
    return list(_KINDS)


def draw(kind, size, seed):
    """Return an instance. Each kind and size has a stream of its own, so one can be drawn again alone."""
    function, sizes = _KINDS[kind]
    rng = np.random.default_rng([seed, zlib.crc32(f"{kind} {size}".encode())])
    return function(rng, sizes[SIZES.index(size)])


def _kind(name, *sizes):
    def register(function):
        _KINDS[name] = function, sizes
        return function

    return register


def _bernoulli(rng, shape, low=0.1, high=0.9):
    return {"family": "bernoulli", "means": rng.uniform(low, high, shape).tolist()}


def _gaussian(rng, n):
    return {"family": "gaussian", "means": rng.uniform(0.1, 0.9, n).tolist(), "sd": 0.5}


def _finite(rng, n):
    chances = rng.dirichlet(np.ones(6), n)
    return {"family": "finite", "values": [0, 0.2, 0.4, 0.6, 0.8, 1], "probabilities": chances.tolist()}


def _connected(rng, n_nodes, n_edges):
    """Return the edges of a random tree, and more at random."""
    edges = {(int(rng.integers(node)), node) for node in range(1, n_nodes)}
    while len(edges) < n_edges:
        edges.add(tuple(sorted(rng.choice(n_nodes, 2, replace=False).tolist())))
    return [list(edge) for edge in sorted(edges)]


def _some(rng, n, count):
    return sorted(rng.choice(n, count, replace=False).tolist())


# Action sets. Each returns its table and its number of items. Actions grow as the root of that number.


def _m_sets(rng, d):
    return {"kind": "m-sets", "d": d, "m": math.isqrt(d), "exact": True}, d


def _knapsack(rng, d):
    return {"kind": "knapsack", "weights": rng.integers(1, 11, d).tolist(), "capacity": 4 * math.isqrt(d)}, d


def _matchings(rng, d):
    side = round(math.sqrt(d))
    return {"kind": "matchings", "rows": side, "columns": side}, side**2


def _trees(rng, d):
    return {"kind": "spanning-trees", "edges": _connected(rng, 2 * math.isqrt(d), d)}, d


def _grid_paths(rng, d):
    side = round(math.sqrt(d / 2)) + 1
    edges = [[a * side + b, c * side + e] for (a, b), (c, e) in nx.grid_2d_graph(side, side).edges]
    return {"kind": "paths", "edges": edges, "directed": True, "source": 0, "target": side**2 - 1}, len(edges)


def _parts(rng, d):
    return [sorted(part.tolist()) for part in np.array_split(rng.permutation(d), math.isqrt(d))]


def _partition(rng, d):
    parts = _parts(rng, d)
    return {"kind": "partition", "d": d, "sets": parts, "capacities": [1] * len(parts)}, d


def _laminar(rng, d):
    parts = _parts(rng, d)
    unions = [a + b for a, b in zip(parts[::2], parts[1::2])]
    capacities = [2] * len(parts) + [3] * len(unions)
    return {"kind": "laminar", "d": d, "sets": parts + unions, "capacities": capacities}, d


def _transversal(rng, d):
    workers = [sorted({*part, *_some(rng, d, len(part))}) for part in _parts(rng, d)]
    return {"kind": "transversal", "d": d, "workers": workers}, d


def _listed(rng, d):
    actions = {tuple(_some(rng, d, math.isqrt(d))) for _ in range(2 * d)} | set(map(tuple, _parts(rng, d)))
    return {"kind": "listed", "d": d, "actions": [list(action) for action in sorted(actions)]}, d


def _polytope(rng, d):
    rows = rng.integers(1, 11, (3, d))
    return {"kind": "polytope", "A": rows.tolist(), "b": [4 * math.isqrt(d)] * 3}, d


ACTION_SETS = {
    "m-sets": _m_sets,
    "knapsack": _knapsack,
    "matchings": _matchings,
    "spanning-trees": _trees,
    "paths": _grid_paths,
    "partition": _partition,
    "laminar": _laminar,
    "transversal": _transversal,
    "listed": _listed,
    "polytope": _polytope,
}
_ITEMS = (16, 100, 1000)


def _on_sets(kind, actions, rewards, rng, d):
    table, n_items = actions(rng, d)
    return {"kind": kind, "actions": table, "rewards": rewards(rng, n_items)}


for _name, _actions in ACTION_SETS.items():
    _kind(_name, *_ITEMS)(partial(_on_sets, "semi-bandit", _actions, _bernoulli))
    _kind(f"gaussian-{_name}", *_ITEMS)(partial(_on_sets, "semi-bandit", _actions, _gaussian))
_kind("adversarial", *_ITEMS)(partial(_on_sets, "adversarial", _m_sets, _bernoulli))
_kind("partial-monitoring", 6, 20, 200)(partial(_on_sets, "partial-monitoring", _m_sets, _bernoulli))


@_kind("planted-m-sets", *_ITEMS)
def _planted(rng, d):
    """The best items stand clear of the others, so that pure exploration ends."""
    instance = _on_sets("semi-bandit", _m_sets, partial(_bernoulli, high=0.4), rng, d)
    for item in _some(rng, d, instance["actions"]["m"]):
        instance["rewards"]["means"][item] += 0.5
    return instance


# Real backbones, of 15, 88 and 1,287 links. The seed draws the ends of the route and the noise in the delays.

_BACKBONES = ("sndlib/abilene", "sndlib/germany50", "backbone/europe")


def backbone(name):
    """Return a topology of TopoHub, with nodes numbered from 0 and each link's length as ``dist``."""
    return nx.convert_node_labels_to_integers(nx.node_link_graph(topohub.get(name), edges="edges"))


def _on_backbone(rng, graph, actions):
    lengths = np.array([length for _, _, length in graph.edges(data="dist")])
    delays = (1 + lengths / lengths.mean()) * rng.uniform(0.9, 1.1, len(lengths))
    return {
        "kind": "semi-bandit",
        "minimize": True,
        "actions": actions | {"edges": [list(edge) for edge in graph.edges]},
        "rewards": {"family": "gaussian", "means": delays.tolist(), "sd": 0.5},
    }


@_kind("backbone-routes", *_BACKBONES)
def _backbone_routes(rng, name):
    graph = backbone(name)
    source = int(rng.integers(len(graph)))
    hops = nx.shortest_path_length(graph, source)
    return _on_backbone(rng, graph, {"kind": "paths", "source": source, "target": max(hops, key=hops.get)})


@_kind("backbone-trees", *_BACKBONES)
def _backbone_trees(rng, name):
    return _on_backbone(rng, backbone(name), {"kind": "spanning-trees"})


@_kind("backbone-graph", *_BACKBONES)
def _backbone_graph(rng, name):
    graph = backbone(name)
    edges = [list(edge) for edge in graph.edges]
    return {"kind": "graph-bandit", "graph": {"edges": edges}, "rewards": _bernoulli(rng, len(graph))}


# Single arms.

_ARMS = (10, 100, 1000)


@_kind("bandit", *_ARMS)
def _bandit(rng, n):
    return {"kind": "bandit", "rewards": _bernoulli(rng, n)}


@_kind("gaussian-bandit", *_ARMS)
def _gaussian_bandit(rng, n):
    return {"kind": "bandit", "rewards": _gaussian(rng, n)}


@_kind("finite-bandit", *_ARMS)
def _finite_bandit(rng, n):
    return {"kind": "bandit", "rewards": _finite(rng, n)}


@_kind("beta-bandit", *_ARMS)
def _beta_bandit(rng, n):
    return {"kind": "bandit", "rewards": {"family": "beta", "a": rng.uniform(1, 9, n).tolist(), "b": 2}}


@_kind("piecewise", *_ARMS)
def _piecewise(rng, n):
    return {"kind": "piecewise", "starts": [0, 2000, 10_000, 50_000], "rewards": _bernoulli(rng, (4, n))}


@_kind("switching", *_ARMS)
def _switching(rng, n):
    return {"kind": "switching", "arms": n}


@_kind("flipping", 2, 2, 2)
def _flipping(rng, n):
    return {"kind": "flipping", "gap": rng.uniform(0.05, 0.3)}


@_kind("replication", 3, 15, 150)
def _replication(rng, n):
    return {"kind": "replication", "rates": rng.uniform(0.3, 1, n).tolist(), "replicas": 6, "cost": 0.1}


# Feedback graphs, in which an arm shows about four others.


def _sparse_graph(rng, n):
    return {"edges": _connected(rng, n, 2 * n)}


@_kind("graph-bandit", *_ARMS)
def _graph_bandit(rng, n):
    return {"kind": "graph-bandit", "graph": _sparse_graph(rng, n), "rewards": _bernoulli(rng, n)}


@_kind("gaussian-graph", *_ARMS)
def _gaussian_graph(rng, n):
    return {"kind": "graph-bandit", "graph": _sparse_graph(rng, n), "rewards": _gaussian(rng, n)}


@_kind("weak-graph", *_ARMS)
def _weak_graph(rng, n):
    arcs = [[(arm + 1 + other) % n, arm] for arm in range(n) for other in _some(rng, n - 1, 3)]
    graph = {"edges": arcs, "directed": True, "self_loops": False}
    return {"kind": "graph-bandit", "graph": graph, "rewards": _gaussian(rng, n)}


@_kind("varying-graph", *_ARMS)
def _varying_graph(rng, n):
    graphs = [_sparse_graph(rng, n) for _ in range(3)]
    return {"kind": "varying-graph", "graphs": graphs, "rewards": _bernoulli(rng, n)}


@_kind("erdos-renyi", *_ARMS)
def _erdos_renyi(rng, n):
    return {"kind": "erdos-renyi", "probability": 4 / n, "rewards": _bernoulli(rng, n)}


@_kind("side-observations", 5, 30, 300)
def _side_observations(rng, n):
    seen = (rng.random((n, n)) < 4 / n) | np.eye(n, dtype=bool)
    sd = np.where(seen, rng.uniform(0.5, 2, (n, n)), None)
    return {"kind": "side-observations", "means": rng.uniform(0.1, 0.9, n).tolist(), "sd": sd.tolist()}


# Linear arms, and matchings whose items are correlated or summed.


@_kind("linear-arms", (10, 3), (200, 10), (1000, 20))
def _linear_arms(rng, shape):
    vectors = rng.standard_normal((shape[0] + 1, shape[1]))
    parameter, *features = vectors / np.linalg.norm(vectors, axis=1)[:, None]
    rewards = {"family": "gaussian", "means": (features @ parameter).tolist(), "sd": 1.0}
    structure = {"kind": "linear", "features": np.array(features).tolist()}
    return {"kind": "structured-bandit", "rewards": rewards, "structure": structure}


@_kind("lipschitz-arms", 10, 50, 500)
def _lipschitz_arms(rng, n):
    points = rng.random(n)
    rewards = {"family": "bernoulli", "means": (0.8 - abs(points - rng.random()) / 2).tolist()}
    structure = {"kind": "lipschitz", "points": points.tolist(), "constant": 1}
    return {"kind": "structured-bandit", "rewards": rewards, "structure": structure}


@_kind("unimodal-arms", 10, 50, 500)
def _unimodal_arms(rng, n):
    rewards = {"family": "bernoulli", "means": (0.8 - abs(np.linspace(0, 1, n) - rng.random()) / 2).tolist()}
    return {"kind": "structured-bandit", "rewards": rewards, "structure": {"kind": "unimodal"}}


@_kind("concave-arms", 5, 15, 50)
def _concave_arms(rng, n):
    rewards = {"family": "poisson", "means": (3 - 2 * (np.linspace(0, 1, n) - rng.random()) ** 2).tolist()}
    structure = {"kind": "polyhedron", "A": np.diff(np.eye(n), 2, axis=0).tolist(), "b": 0}
    return {"kind": "structured-bandit", "rewards": rewards, "structure": structure}


@_kind("two-mode-arms", 5, 10, 20)
def _two_mode_arms(rng, n):
    x, (first, second) = np.linspace(0, 1, n), rng.uniform([0.1, 0.7], [0.3, 0.9])
    means = np.maximum(0.8 - 3 * abs(x - first), 0.6 - 2 * abs(x - second))
    rewards, structure = {"family": "gaussian", "means": means.tolist()}, {"kind": "multimodal", "modes": 2}
    return {"kind": "structured-bandit", "rewards": rewards, "structure": structure}


@_kind("correlated-matchings", 9, 25, 36)
def _correlated_matchings(rng, d):
    factors = rng.standard_normal((d, 3))
    rewards = {"family": "gaussian", "means": rng.uniform(0.1, 0.9, d).tolist()}
    rewards["covariance"] = ((factors @ factors.T + np.eye(d)) / 16).tolist()
    return {"kind": "semi-bandit", "actions": _matchings(rng, d)[0], "rewards": rewards}


@_kind("summed-matchings", 9, 25, 36)
def _summed_matchings(rng, d):
    return _on_sets("semi-bandit", _matchings, _gaussian, rng, d) | {"feedback": "sum"}


# Triggered and nonlinear problems, with actions of four items.


@_kind("cascade", *_ITEMS)
def _cascade(rng, n):
    return {"kind": "cascade", "slots": 4, "rewards": _bernoulli(rng, n, 0.02, 0.3)}


@_kind("cascade-routing", *_ITEMS)
def _cascade_routing(rng, d):
    rewards = partial(_bernoulli, low=0.8, high=0.99)
    return _on_sets("cascade", _grid_paths, rewards, rng, d) | {"conjunctive": True}


@_kind("contextual-cascade", *_ITEMS)
def _contextual_cascade(rng, n):
    features = rng.uniform(0, 0.4, (20, n, 5)).tolist()
    parameter = rng.uniform(0, 0.4, 5).tolist()
    return {"kind": "contextual-cascade", "slots": 4, "parameter": parameter, "features": features}


@_kind("coverage", 8, 30, 300)
def _coverage(rng, pages):
    edges = [[page, user] for page in range(pages) for user in _some(rng, 3 * pages, 6)]
    return {"kind": "coverage", "k": 4, "edges": edges, "rewards": _bernoulli(rng, len(edges))}


@_kind("online-greedy", 8, 30, 300)
def _online_greedy(rng, pages):
    return {"kind": "online-greedy", "problem": _coverage(rng, pages)}


@_kind("influence", 10, 50, 500)
def _influence(rng, n):
    graph = _sparse_graph(rng, n) | {"directed": False}
    rewards = {"family": "bernoulli", "means": "weighted-cascade"}
    return {"kind": "influence", "k": 4, "graph": graph, "rewards": rewards}


@_kind("k-max", 9, 50, 500)
def _k_max(rng, n):
    return {"kind": "k-max", "k": 4, "rewards": _finite(rng, n)}


@_kind("expected-utility", 4, 12, 120)
def _expected_utility(rng, width):
    """Routes of two links through one of ``width`` towns, to arrive by a deadline."""
    edges = [edge for town in range(2, 2 + width) for edge in ([0, town], [town, 1])]
    actions = {"kind": "paths", "edges": edges, "directed": True, "source": 0, "target": 1}
    rewards = _finite(rng, len(edges))
    return {"kind": "expected-utility", "actions": actions, "rewards": rewards, "utility": {"deadline": 0.9}}
