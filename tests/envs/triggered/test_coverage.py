import itertools

import networkx as nx
import numpy as np
import polyarm as pa
import pytest

EDGES = [(0, 0), (0, 1), (1, 2), (1, 3), (2, 1), (2, 2)]
MEANS = [0.8, 0.8, 0.7, 0.7, 0.9, 0.9]


def random_instance(seed, pages=7, users=6):
    """Edges in any order, some of them parallel."""
    rng = np.random.default_rng(seed)
    ends = rng.permutation(np.append(np.arange(pages), rng.integers(pages, size=2 * pages)))
    return list(zip(ends.tolist(), rng.integers(users, size=3 * pages).tolist())), rng.random(3 * pages)


def reached(edges, means, pages):
    missed = {}
    for (page, user), mean in zip(edges, means):
        missed[user] = missed.get(user, 1) * (1 - mean * (page in pages))
    return sum(1 - chance for chance in missed.values())


def test_values_and_references():
    problem = pa.Coverage(EDGES, MEANS, 2)
    assert [problem.value(pair) for pair in ([0, 1], [0, 2], [1, 2])] == pytest.approx([3, 2.68, 2.57])
    assert problem.oracle_action.tolist() == [2, 0]
    assert (problem.reference, problem.offset("oracle")) == ("optimum", pytest.approx(-0.32))
    other = pa.Coverage(EDGES, MEANS, 2, reference="oracle")
    first, second = (pa.simulate(each, "cucb", 500) for each in (problem, other))
    assert "oracle" in second.to_dict()["reference"]
    assert second.regret["cucb"] == pytest.approx(first.regret["cucb"] - 0.32 * first.checkpoints)
    assert second.approximation_regret["cucb"] == pytest.approx(first.approximation_regret["cucb"])


@pytest.mark.parametrize("seed", range(24))
def test_oracles_match_enumeration_and_plain_greedy(seed):
    (edges, means), k = random_instance(seed), 1 + seed % 7
    problem = pa.Coverage(edges, means, k)
    best = max(reached(edges, means, pages) for pages in itertools.combinations(range(7), k))
    for solver in "native", "ortools:scip" if seed % 2 else "cvxpy:highs":
        answer = problem.solve(solver)
        assert answer.status == "optimal"
        assert reached(edges, means, answer.items) == pytest.approx(best, abs=1e-9) == answer.value
        assert answer.upper == pytest.approx(best, rel=1e-6)
    for oracle, solver in ("exact", "auto"), ("greedy", "cvxpy:highs"):
        answer = pa.CoverageStructure(edges, k, oracle=oracle).best(means, solver=solver)
        assert problem.value(answer) == pytest.approx(best, abs=1e-9)
    chosen = []
    for _ in range(k):
        chosen.append(
            max(set(range(7)) - set(chosen), key=lambda page: reached(edges, means, [*chosen, page]))
        )
    assert problem.oracle_action.tolist() == chosen


def test_a_solve_that_is_cut_short_says_so():
    problem = pa.Coverage(*random_instance(0, 600, 150), 60)
    answer = problem.solve(time_limit=0)
    assert answer.status == "time-limit"
    assert problem.value(problem.oracle_action) <= answer.value + 1e-9 < answer.upper <= answer.value / 0.63


def test_feedback_is_every_edge_of_the_chosen_pages():
    edges, means = random_instance(1)
    problem, action = pa.Coverage(edges, means, 2), np.array([4, 1])
    world, earned = problem.world(0, 3000), 0
    for t in range(1, 3001):
        earned += problem.reward(action, feedback := world.step(t, action))
    assert sorted(feedback.items) == [item for item, (page, _) in enumerate(edges) if page in (1, 4)]
    assert earned / 3000 == pytest.approx(reached(edges, means, [1, 4]), abs=0.06)


def test_cucb_with_each_oracle():
    greedy = pa.simulate(pa.Coverage(EDGES, MEANS, 2), "cucb", 10**4, runs=20)
    assert greedy.regret["cucb"][:, -1].mean() == pytest.approx(3236, abs=25)
    assert greedy.approximation_regret["cucb"][:, -1].mean() == pytest.approx(-7800, abs=25)
    assert greedy.to_dict()["policies"]["cucb"]["approximation_regret"] == pytest.approx(-7800, abs=25)
    assert (
        pa.simulate(pa.Coverage(EDGES, MEANS, 2, oracle="exact"), "cucb", 10**4, runs=20).regret["cucb"].max()
        == 0
    )


def test_thompson_sampling_warns_of_an_approximation_oracle(recwarn):
    pa.simulate(pa.Coverage(EDGES, MEANS, 2, oracle="exact"), "cts", 10)
    assert not [each for each in recwarn if "Thompson" in str(each.message)]
    with pytest.warns(UserWarning, match="not exact"):
        pa.simulate(pa.Coverage(EDGES, MEANS, 2), "cts", 10)


@pytest.mark.parametrize("oracle", ["greedy", "exact"])
def test_ties_favour_no_page(oracle):
    problem = pa.Coverage([(page, page) for page in range(4)], 0.5, 2, oracle=oracle)
    assert np.abs(pa.simulate(problem, "cucb", 1, runs=400).plays["cucb"].sum(axis=0) - 200).max() < 40


def test_pages_keep_their_labels():
    graph = nx.Graph()
    graph.add_nodes_from(["ann", "bob"], bipartite=1)
    graph.add_nodes_from(["news", "sport"], bipartite=0)
    graph.add_edges_from([("ann", "news"), ("bob", "news"), ("bob", "sport")])
    problem = pa.Coverage(graph, [0.5, 0.4, 0.6], 1)
    assert [problem.labels[page] for page in problem.best_action] == ["news"]
    with pytest.raises(pa.InputError, match="Cannot tell pages from users"):
        pa.Coverage(nx.path_graph(3), 0.5, 1)
