"""The searches for large road networks, against the set's own exact oracle."""

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.oracles.sets.routes import paths as paths_module
from polyarm.oracles.sets.routes import pricing


@pytest.fixture
def grid(monkeypatch):
    monkeypatch.setattr(paths_module, "_SMALL", 0)
    return pa.Paths(nx.grid_2d_graph(4, 4), (0, 1), (3, 3))


def answer(oracle, weights, fixed):
    out = np.zeros(oracle.size, np.int64)
    length = oracle.argmax(weights, fixed, out)
    return None if length < 0 else out[:length]


def test_the_pricing_oracles_bracket_the_best_path(grid):
    rng, costs = np.random.default_rng(0), -np.ones(24)
    best, free = grid.argmax(costs), np.zeros(24, np.int8)
    below, above, attempts = grid.pricing_oracles(costs, best)
    for _ in range(200):
        weights = rng.uniform(-1, 0.4, 24)
        walk, exact = answer(above, weights, free), weights[grid.argmax(weights)].sum()
        assert answer(below, weights, free) in grid
        assert weights[answer(attempts, weights, free)].sum() == pytest.approx(exact)
        beside = np.bincount(walk, minlength=24) - np.bincount(best, minlength=24)
        assert weights[walk].sum() >= exact - 1e-12 or (beside.min() >= 0 and weights @ beside > 0)


@pytest.mark.parametrize("family", [pa.Gaussian, pa.Bernoulli])
@pytest.mark.parametrize("seed", range(3))
def test_routes_agree_with_the_listed_paths(grid, family, seed):
    rewards = family(np.random.default_rng(seed).uniform(0, 0.9, 24))
    listed = pa.lower_bound(
        pa.SemiBandit(pa.Listed(24, list(grid)), rewards, minimize=True, mean_range=(0, None))
    )
    bound = pa.lower_bound(pa.SemiBandit(grid, rewards, minimize=True))
    assert bound.status == "optimal"
    assert bound.certificate.check(listed.problem).upper == pytest.approx(bound.upper, rel=1e-12)
    assert max(bound.lower, listed.lower) <= min(bound.upper, listed.upper)


@pytest.mark.parametrize("work", [0, 1000])
def test_cheap_edges_give_the_bound_of_the_plain_oracle(monkeypatch, work):
    """Many edges pay here. With no work allowed, each brief search falls back on walks."""
    means = np.random.default_rng(4).random(60) ** 2

    def env():
        paths = pa.Paths(nx.grid_2d_graph(6, 6), (0, 0), (5, 5))
        return pa.SemiBandit(paths, pa.Gaussian(means), minimize=True, mean_range=(None, None))

    plain = pa.lower_bound(env())
    with monkeypatch.context() as patch:
        patch.setattr(paths_module, "_SMALL", 0)
        patch.setattr(pricing, "_WORK_PER_ARC", work)
        bound = pa.lower_bound(env())
        assert plain.certificate.check(env()).upper == pytest.approx(plain.upper, rel=1e-12)
    assert bound.status == plain.status == "optimal"
    assert bound.verify()
    assert max(bound.lower, plain.lower) <= min(bound.upper, plain.upper)


def test_germany(data):
    common = {
        "kind": "semi-bandit",
        "minimize": True,
        "rewards": {"family": "gaussian", "means": "dist", "sd": 20},
    }
    file = str(data / "germany50.json")
    trees = pa.lower_bound(pa.load(common | {"actions": {"kind": "spanning-trees", "file": file}}))
    assert trees.value == pytest.approx(1842.49, abs=0.005)
    ends = {"source": "Hamburg", "target": "Muenchen"}
    routes = pa.lower_bound(pa.load(common | {"actions": {"kind": "paths", "file": file, **ends}}))
    assert routes.status == "optimal"
    assert routes.verify()
    common |= {"mean_range": [None, None], "actions": {"kind": "paths", "file": file, **ends}}
    assert 528.1 < pa.lower_bound(pa.load(common)).value < 528.3
