import itertools
import math

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.oracles.triggered.linked import linked_optimiser
from polyarm.oracles.triggered.merging import sure_components
from polyarm.oracles.triggered.opim import coverage_interval, opim_schedule

ARCS = [(0, 1), (0, 2), (1, 3), (2, 3), (3, 0)]
MEANS = [0.5, 0.4, 0.3, 0.6, 0.2]


def random_instance(seed, nodes=6, arcs=9):
    """A multigraph with loops, and some chances of 0 and 1."""
    rng, graph = np.random.default_rng(seed), nx.empty_graph(nodes, nx.MultiDiGraph)
    graph.add_edges_from(rng.integers(nodes, size=(arcs, 2)).tolist())
    return graph, rng.uniform(-0.1, 1.4, arcs).clip(0, 1)


def spread_over_live_graphs(graph, means, seeds):
    total, arcs = 0, list(graph.edges())
    for live in itertools.product([0, 1], repeat=len(means)):
        active = set(seeds)
        for _ in graph:
            active |= {head for (tail, head), on in zip(arcs, live) if on and tail in active}
        total += np.where(live, means, 1 - means).prod() * len(active)
    return total


def test_known_spreads():
    problem = pa.Influence(ARCS, MEANS, 2)
    assert [problem.value([node]) for node in range(4)] == pytest.approx([2.254, 1.384, 1.780, 1.380])
    assert (problem.best_action.tolist(), problem.optimum) == ([0, 2], pytest.approx(3.16))
    assert problem.trigger_probabilities([0]) == pytest.approx([1, 1, 0.5, 0.4, 0.354])


@pytest.mark.parametrize("seed", range(8))
def test_exact_and_sampled_spreads_match_enumeration(seed):
    graph, means = random_instance(seed)
    problem, action = pa.Influence(graph, means, 2, oracle="exact"), np.array([4, seed % 4])
    spread = spread_over_live_graphs(graph, means, action)
    assert problem.value(action) == pytest.approx(spread)
    assert problem.cascades(action, 100_000).mean() == pytest.approx(spread, abs=0.02)
    assert problem.value(problem.oracle_action) == pytest.approx(problem.optimum)
    world = problem.world(0, 1)
    for pair in itertools.permutations(range(6), 2):
        assert world.gap(1, np.array(pair)) == pytest.approx(problem.optimum - problem.value(pair), abs=1e-12)


def test_feedback_is_every_arc_out_of_an_active_node():
    problem, action = pa.Influence(ARCS, MEANS, 1), np.array([0])
    world, seen, fired, earned = problem.world(5, 5000), np.zeros(5), np.zeros(5), 0
    for t in range(1, 5001):
        feedback = world.step(t, action)
        active = {0} | {ARCS[arc][1] for arc in feedback.items[feedback.outcomes == 1]}
        assert sorted(feedback.items) == [arc for arc in range(5) if ARCS[arc][0] in active]
        seen[feedback.items] += 1
        fired[feedback.items] += feedback.outcomes
        earned += problem.reward(action, feedback)
    assert seen / 5000 == pytest.approx([1, 1, 0.5, 0.4, 0.354], abs=0.025)
    assert fired / seen == pytest.approx(MEANS, abs=0.035)
    assert earned / 5000 == pytest.approx(2.254, abs=0.05)


def test_triggering_modulated_smoothness():
    rng = np.random.default_rng(0)
    for _ in range(50):
        first, second = (pa.Influence(ARCS, rng.random(5), 1) for _ in range(2))
        seeds, distance = [rng.integers(4)], abs(first.means - second.means)
        assert (
            abs(first.value(seeds) - second.value(seeds)) <= 4 * first.trigger_probabilities(seeds) @ distance
        )
    assert first.structure.smoothness.tpm == 4


def test_opim_arithmetic():
    schedule = opim_schedule(100, 5, 0.1, 0.01)
    assert schedule[:3] == (math.ceil(61.3129), 12, pytest.approx(8.18869, abs=1e-5))
    assert coverage_interval(400.0, 500.0, schedule.confidence) == pytest.approx((324.337, 599.050), abs=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_sure_arcs_are_merged_into_strong_components(seed):
    graph, means = random_instance(seed, 25, 100 + 5 * seed)
    group, members = np.zeros(25, np.int64), np.zeros(25, np.int64)
    count = sure_components(pa.InfluenceStructure(graph, 1).network(means)[0], group, members)
    sure = nx.empty_graph(25, nx.DiGraph)
    sure.add_edges_from(arc for arc, mean in zip(graph.edges(), means) if mean == 1)
    found = {frozenset(np.flatnonzero(group == each).tolist()) for each in range(count)}
    assert found == set(map(frozenset, nx.strongly_connected_components(sure)))
    assert sorted(members) == list(range(25))
    assert (np.diff(group[members]) >= 0).all()


@pytest.mark.parametrize("seed", range(12))
def test_sampled_oracles_against_exact_spreads(seed):
    (graph, means), k = random_instance(seed, 9, 18), 1 + seed % 4
    problem = pa.Influence(graph, means, k)
    for run in range(5):
        answer = problem.structure.checked_action(problem.structure.best(means, seed=run))
        assert problem.value(answer) >= (1 - 1 / math.e - 0.1) * problem.optimum
    single = pa.InfluenceStructure(graph, 1, rr_sets=100_000).best(means)
    assert problem.value(single) >= max(problem.value([node]) for node in range(9)) - 0.05


def test_seeds_fill_up_and_tie_at_random():
    plays = pa.simulate(pa.Influence(nx.cycle_graph(4), 0.5, 2), "cucb", 1, runs=400).plays["cucb"]
    assert plays.max() == 1
    assert np.abs(plays.sum(axis=0) - 200).max() < 40


def test_large_graphs_have_unbiased_regret_against_the_oracle():
    problem = pa.load("influence-karate")
    assert "oracle" in problem.reference
    assert problem.approximation_offset is None
    assert problem.oracle_action.tolist() == [0, 33]
    world, action = problem.world(1, 3000), np.array([5, 20])
    assert world.gap(1, np.array([33, 0])) == 0
    gap = problem.cascades([0, 33], 200_000).mean() - problem.cascades(action, 200_000).mean()
    assert np.mean([world.gap(t, action) for t in range(1, 3001)]) == pytest.approx(gap, abs=0.1)
    with pytest.raises(pa.InputError, match="out of reach"):
        pa.simulate(pa.Influence(nx.karate_club_graph(), 0.1, 2, reference="optimum"), "cucb", 1)


def test_cucb_learns():
    early, late = pa.simulate(pa.load("influence-tiny"), "cucb", 10**5, checkpoints=[10**4]).regret["cucb"][0]
    assert late < 3 * early


def test_undirected_edges_become_two_arcs():
    problem = pa.Influence([("a", "b"), ("b", "c"), ("c", "c")], [0.5, 0.2, 0.9], 1, directed=False)
    assert problem.structure.arcs == [("a", "b"), ("b", "c"), ("c", "c"), ("b", "a"), ("c", "b")]
    assert problem.means.tolist() == [0.5, 0.2, 0.9, 0.5, 0.2]
    assert pa.Influence(nx.path_graph(3), "weighted-cascade", 1).means.tolist() == [0.5, 1, 1, 0.5]


def test_collaboration_graph(data):
    rewards = {"family": "bernoulli", "means": 0.1}
    problem = pa.load(
        {"kind": "influence", "graph": {"file": data / "CA-GrQc.txt"}, "k": 10, "rewards": rewards}
    )
    assert (problem.structure.n_choices, problem.structure.n_items) == (5242, 28980)
    assert pa.simulate(problem, "cucb", 20).plays["cucb"].sum() == 200


@pytest.mark.parametrize("seed", range(3))
def test_rr_sets_estimate_the_exact_spread(seed):
    graph, means = random_instance(seed, 7, 12)
    problem = pa.Influence(graph, means / 2, 1)
    chooser = problem.structure.sampled_seeds(200_000)
    linked_optimiser(chooser, 1).best(problem.means, np.random.default_rng(seed))
    assert chooser.used[1] == pytest.approx(np.mean([problem.value([node]) for node in graph]), rel=0.01)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_sentinels_cover_each_giant_component(k):
    """With one seed the bound after a sentinel is too loose, so the sets are searched again in full."""
    sizes = [900, 700, 400]
    graph = nx.disjoint_union_all(nx.random_regular_graph(6, size, seed=0) for size in sizes)
    structure = pa.InfluenceStructure(graph, k)
    for seed in range(3):
        seeds = structure.best(np.full(structure.n_items, 0.7), seed=seed)
        parts = set(np.searchsorted(np.cumsum(sizes), seeds, side="right").tolist())
        assert len(parts) == k
        assert sum(sizes[part] for part in parts) >= 0.75 * sum(sizes[:k])
