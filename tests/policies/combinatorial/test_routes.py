import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.policies.names import as_policy

POLICIES = ["cucb", "cts", "escb", "aescb"]


class NeverAsked(pa.Paths):
    """Routes that refuse the NP-hard questions."""

    @property
    def usable(self):
        raise AssertionError("usable was asked for")

    def build_diagram(self):
        raise AssertionError("a search needed the diagram of all paths")


def city(size, directed, family=pa.Gaussian):
    """A grid with whole costs, so that routes tie, among them links of cost 0 and links of sd 0."""
    graph, rng = nx.grid_2d_graph(size, size), np.random.default_rng(size)
    paths = NeverAsked(graph.to_directed() if directed else graph, (0, 0), (size - 1, size - 1))
    costs = rng.integers(0, 4, paths.n_items)
    if family is pa.Gaussian:
        return pa.SemiBandit(
            paths, family(costs, sd=costs / 5 * (rng.random(len(costs)) < 0.8)), minimize=True
        )
    return pa.SemiBandit(paths, family(costs / 4), minimize=True)


@pytest.mark.parametrize("directed", [False, True])
def test_policies_learn_a_city_by_shortest_paths_alone(directed):
    env = city(12, directed)
    for policy, regret in pa.simulate(env, POLICIES, 2000, checkpoints=[200, 1800]).regret.items():
        assert regret[0, 2] - regret[0, 1] < 0.15 * regret[0, 0], policy
    audit = pa.validate(env, 300, resolves=0)
    assert (audit.compared, audit.violations, audit.status) == (300, 0, "complete")
    assert audit.agreement > 0.7
    assert "means in [0, ∞)" in repr(audit)


def test_escb_kl_needs_no_covering_either():
    regret = pa.simulate(city(6, True, pa.Bernoulli), ["escb-kl"], 3000, checkpoints=[300, 2700]).regret[
        "escb-kl"
    ]
    assert regret[0, 2] - regret[0, 1] < 0.5 * regret[0, 0]


@pytest.mark.parametrize("policy", POLICIES)
def test_costs_of_either_sign_on_a_directed_graph(policy):
    # The arc from 2 back to 1 is on no path, and the best path takes a detour that pays.
    arcs = [(0, 1), (1, 2), (2, 1), (2, 4), (2, 3), (3, 4), (3, 2)]
    env = pa.SemiBandit(
        pa.Paths(arcs, 0, 4, directed=True), pa.Gaussian([1, 1, -9, 1, 2, -3, -9], sd=0.3), True
    )
    assert pa.simulate(env, [policy], 200).plays[policy][0, 5] > 190
    assert pa.validate(env, 30, resolves=0).passed


@pytest.mark.parametrize("policy", POLICIES)
def test_feeding_back_the_hops_of_a_route_trains_its_links(policy):
    roads = [("Ulm", "Mainz"), ("Bonn", "Trier"), ("Passau", "Ulm"), ("Mainz", "Trier"), ("Bonn", "Mainz")]
    delays = {frozenset(road): delay for road, delay in zip(roads, [9, 1, 9, 1, 5])}
    paths = pa.Paths(roads, "Bonn", "Passau")
    structure = pa.SemiBanditStructure(paths, family="gaussian", sd=0.1, minimize=True, mean_range=(0, None))
    learner = as_policy(policy).start(structure)
    for _ in range(10):
        places = paths.route(action := learner.select())
        learner.update(
            action, pa.Feedback(action, [delays[frozenset(hop)] for hop in nx.utils.pairwise(places)])
        )
    assert learner.select().tolist() == [1, 3, 0, 2]


def test_anaheim(data):
    graph = pa.read_graph(data / "Anaheim_net.tntp")
    times = graph.attribute("free_flow_time")
    env = pa.SemiBandit(NeverAsked(graph, 1, 21), pa.Gaussian(times, sd=times / 5), minimize=True)
    audit = pa.validate(env, 500, resolves=0)
    assert (audit.compared, audit.violations) == (500, 0)
