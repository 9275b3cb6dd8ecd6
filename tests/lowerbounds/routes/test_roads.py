"""The programs for road networks, against the same programs on a list of all routes."""

import dataclasses
import math

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.lowerbounds.batch import Batch
from polyarm.lowerbounds.program import Primal, program_of
from polyarm.lowerbounds.routes import base
from polyarm.lowerbounds.routes.cuts import cut_rows, violated_cuts


@pytest.fixture
def as_city(monkeypatch):
    """Treat every network as a large one, on which exact pricing is not tried."""
    monkeypatch.setattr(base, "FEW_LINKS", 0)
    monkeypatch.setattr(base, "_MOST_LINKS", {False: 0, True: 0})


def small(seed, directed, family="gaussian", awkward=False):
    """Return a random multigraph with cycles. An awkward one has ties, free links and known links."""
    rng = np.random.default_rng(seed)
    ring = [(k, (k + 1) % 8) for k in range(8)]
    paths = pa.Paths([*ring, *rng.integers(8, size=(18 if directed else 8, 2)).tolist()], 0, 5, directed)
    d = paths.n_items
    means = rng.integers(4, size=d) / 4 if awkward else rng.uniform(0.02, 0.9, d)
    sd = rng.uniform(0.1, 1, d) * (rng.random(d) > 0.2 * awkward)
    rewards = pa.Gaussian(means, sd=sd) if family == "gaussian" else pa.Bernoulli(means)
    return pa.SemiBandit(paths, rewards, minimize=True, mean_range=(0, None))


def listed(env):
    actions = pa.Listed(env.actions.n_items, list(env.actions))
    return pa.SemiBandit(actions, env.rewards, minimize=True, mean_range=(0, None))


CASES = [
    (seed, directed, family, awkward)
    for seed in range(3)
    for directed in (False, True)
    for family, awkward in [("gaussian", False), ("gaussian", True), ("bernoulli", False)]
]


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("function", [pa.lower_bound, pa.sample_bound])
def test_both_ends_hold_on_the_listed_routes(as_city, function, case):
    env = small(*case)
    bound, exact = function(env, rtol=0.01), function(listed(env), rtol=1e-5)
    assert bound.certificate.program.startswith("route")
    assert bound.verify()
    assert bound.lower <= exact.upper * (1 + 1e-9)
    assert bound.upper >= exact.lower * (1 - 1e-9)
    assert bound.upper <= 1.05 * exact.upper
    assert bound.lower >= (0.99 if function is pa.sample_bound else 0.8) * exact.lower
    plain = dataclasses.replace(bound.certificate, program=exact.certificate.program, pricing=None, hint=None)
    assert plain.check(exact.problem)[:2] == pytest.approx((bound.lower, bound.upper), rel=1e-8)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_separation_finds_the_least_evidence(case):
    env, rng = small(*case), np.random.default_rng(0)
    routes, program = Batch.of(env.actions), program_of(env, "routes")
    for spread in (0.1, 3):
        primal = Primal(routes, rng.lognormal(0, spread, len(routes)))
        counts = program.observations(primal) + 1e-300
        gaps = program.costs(routes)
        least = program.cheapest(routes.take(gaps > 1e-9), gaps[gaps > 1e-9], counts).floor
        assert min(program.separate(primal).floor, 1e20) == pytest.approx(min(least, 1e20), rel=1e-6)


def test_cuts_hold_for_routes_and_catch_a_loose_cycle():
    paths = pa.Paths([(0, 1), (0, 2), (2, 3), (3, 4), (4, 2), (4, 1)], 0, 1, True)
    env = pa.SemiBandit(paths, pa.Gaussian(np.ones(6)), minimize=True)
    network = program_of(env, "routes").network
    routes = Batch.of(paths).matrix(6).toarray()[:, network.items]
    assert not len(violated_cuts(network, routes.sum(axis=0), np.full(5, 1e-9)))
    circling = routes.sum(axis=0) + 5 * np.isin(network.items, [2, 3, 4])
    rows = cut_rows(network, violated_cuts(network, circling, np.full(5, 1e-9)))
    assert (rows @ circling).min() == -5
    assert (rows @ routes.T).min() >= 0


def crossing():
    """Return a network in which each cheap way to the arc 5 → 6 meets each way on from it, but flows pass."""
    arcs = [(0, 1), (1, 2), (2, 5), (0, 3), (3, 4), (4, 5), (5, 6), (6, 1)]
    arcs += [(1, 3), (3, 7), (6, 2), (2, 4), (4, 7), (0, 7), (0, 5), (6, 7)]
    costs = [3, 2, 1, 2, 5, 1, 5, 3, 2, 1, 3, 1, 1, 1, 11, 13]
    sd = [0.3, 3, 3, 0.3, 1, 3, 0.3, 1, 3, 3, 0.3, 0.3, 1, 1, 1, 3]
    return pa.SemiBandit(pa.Paths(arcs, 0, 7, True), pa.Gaussian(costs, sd=sd), minimize=True)


def test_exact_pricing_closes_what_the_relaxation_leaves_open(as_city, monkeypatch):
    env = crossing()
    relaxed, exact = pa.lower_bound(env, rtol=3e-3), pa.lower_bound(listed(env))
    assert relaxed.status == "inexact"
    assert 0.707 < relaxed.lower < 0.70804  # Clarabel solves the relaxation with all cuts as 0.708032.
    assert exact.lower > 0.7128
    monkeypatch.setattr(base, "_MOST_LINKS", {False: 100, True: 100})
    monkeypatch.setattr(base, "_GENERAL_SECONDS", math.inf)
    closed = pa.lower_bound(env, rtol=3e-3)
    assert closed.status == "optimal"
    assert closed.verify()
    assert closed.value == pytest.approx(exact.value, rel=3e-3)


def test_a_forged_proof_of_the_pricing_fails(as_city, tmp_path):
    bound = pa.lower_bound(small(0, True), rtol=0.01)
    bound.save(tmp_path / "bound.json")
    certificate = pa.load_bound(tmp_path / "bound.json").certificate
    proof, network = certificate.pricing, program_of(bound.problem, "routes").network
    assert certificate.check(bound.problem).lower == pytest.approx(bound.lower)
    with pytest.raises(pa.CertificateError, match="price is too high"):
        dataclasses.replace(certificate, weights=1.02 * certificate.weights).check(bound.problem)
    for change, cause in [
        ({"tolls": proof.tolls + 1}, "tolls exceed"),
        ({"potentials": proof.potentials + 1e20}, "too large"),
        ({"cuts": Batch.of([[network.target]]), "multipliers": np.ones(1)}, "holds the target"),
    ]:
        forged = dataclasses.replace(certificate, pricing=dataclasses.replace(proof, **change))
        with pytest.raises(pa.CertificateError, match=cause):
            forged.check(bound.problem)


@pytest.mark.parametrize("function", [pa.lower_bound, pa.sample_bound])
def test_a_city_needs_no_hard_question(data, monkeypatch, function):
    graph = pa.read_graph(data / "Anaheim_net.tntp")
    times = graph.attribute("free_flow_time")
    env = pa.SemiBandit(pa.Paths(graph, 1, 21), pa.Gaussian(times, sd=times / 5), minimize=True)
    monkeypatch.setattr(base.RoadProgram, "general", None)
    monkeypatch.setattr(pa.Paths, "usable", None)
    bound = function(env, rtol=0.01)
    assert bound.status == "optimal"
    assert bound.verify()
    with pytest.raises(pa.SolverError, match="neither confirmed nor refuted"):
        bound.verify(time_limit=0)


@pytest.mark.parametrize("seed", range(4))
def test_rounding_does_not_make_a_rival_of_a_tie_or_a_loop(seed):
    """Costs in thirds tie only up to rounding, and a detour may come back to the node that it left."""
    rng = np.random.default_rng(seed)
    paths = pa.Paths(nx.grid_2d_graph(12, 12).to_directed(), (0, 0), (11, 11))
    costs = rng.integers(1, 60, paths.n_items) / 3
    costs[paths.argmax(-costs)] -= 1 / 3
    sd = 20.0 * (rng.random(paths.n_items) > 0.5 * (seed % 2))
    bound = pa.sample_bound(pa.SemiBandit(paths, pa.Gaussian(costs, sd=sd), minimize=True), rtol=0.02)
    assert bound.status == "optimal"
    assert bound.verify()


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("function", [pa.lower_bound, pa.sample_bound])
def test_a_saved_proof_holds_whatever_the_order_of_the_nodes(as_city, tmp_path, kind, function):
    rng, graph = np.random.default_rng(0), kind()
    graph.add_nodes_from(rng.permutation(20).tolist())
    graph.add_edges_from(nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4)).to_directed().edges)
    paths = pa.Paths(graph, 0, 15, zones=[5])
    env = pa.SemiBandit(paths, pa.Gaussian(rng.uniform(0.1, 1, paths.n_items)), minimize=True)
    function(env, rtol=0.02).save(tmp_path / "bound.json")
    saved = pa.load_bound(tmp_path / "bound.json")
    assert saved.lower > 0
    assert saved.verify()


def test_the_map_names_the_ends_and_no_names_overlap():
    graph = nx.random_geometric_graph(50, 0.3, seed=1)
    paths = pa.Paths(nx.relabel_nodes(graph, "Place number {}".format), "Place number 0", "Place number 7")
    costs = pa.Gaussian(np.random.default_rng(0).uniform(1, 2, paths.n_items))
    ax = pa.plot_allocation(pa.lower_bound(pa.SemiBandit(paths, costs, minimize=True), rtol=0.1))
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert [text.get_text() for text in ax.texts[:2]] == ["from Place number 0", "to Place number 7"]
    assert len(boxes) > 8
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_hint_cannot_prove_too_few_plays_enough(as_city):
    bound = pa.lower_bound(small(0, True), rtol=0.01)
    certificate = bound.certificate
    assert dataclasses.replace(certificate, hint=np.ones(1)).check(bound.problem).upper == pytest.approx(
        bound.upper
    )
    for hint in certificate.hint, np.geomspace(1e-20, 1e20, 99), None:
        with pytest.raises(pa.CertificateError, match="leaves a confusing alternative"):
            dataclasses.replace(certificate, rates=0.98 * certificate.rates, hint=hint).check(bound.problem)


@pytest.mark.parametrize("ends", [(198, 60), (208, 73)])
def test_rivals_that_need_many_plays_are_ruled_out(as_city, data, ends):
    graph = pa.read_graph(data / "friedrichshain-center_net.tntp")
    times = graph.attribute("free_flow_time")
    env = pa.SemiBandit(pa.Paths(graph, *ends), pa.Gaussian(times, sd=times / 5), minimize=True)
    assert pa.lower_bound(env, rtol=0.02).status == "optimal"


def test_ossb_learns_without_forcing_a_link_in(as_city, monkeypatch):
    env = small(1, True)
    monkeypatch.setattr(pa.Paths, "usable", None)
    (regret,) = pa.simulate(env, ["ossb"], horizon=20_000, runs=1, seed=0).regret.values()
    assert 0 < regret[0, -1] < 2 * pa.lower_bound(env, rtol=0.01).upper * math.log(20_000)
