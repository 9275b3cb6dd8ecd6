"""Online greedy, partial monitoring and contextual cascades."""

import itertools
import math

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.policies.triggered.online_greedy import lucb_level


def regret_at(problem, policy, *rounds, runs=1):
    return pa.simulate(problem, policy, rounds[-1], runs=runs, checkpoints=rounds).regret[policy].mean(axis=0)


def test_online_greedy_arithmetic():
    problem = pa.load("online-greedy")
    assert (problem.greedy_action.tolist(), problem.value([2, 0])) == ([2, 0], pytest.approx(0.67))
    bounds = pa.regret_bounds(problem, "og-ucb")
    arms = [bounds.constants[arm] for arm in [(0, ()), (1, ()), (1, (2,))]]
    assert np.array(arms) == pytest.approx(np.array([[0.05, 0], [0.1, 0.0275], [0.0275, 0.0275]]))
    assert bounds["gaps"](10**4) == pytest.approx(2161.74, abs=0.01)
    assert math.sqrt(lucb_level(3, 100.0, 0.05) / 40) == pytest.approx(0.491123, abs=1e-6)


@pytest.mark.parametrize("name", ["coverage-ads", "influence-tiny", "influence-karate"])
def test_marginal_gains_have_the_right_means(name):
    problem, action = pa.PrefixFeedback(pa.load(name)), np.array([2, 0])
    world = problem.world(0, 3000)
    rounds = np.array([[*world.step(t, action).outcomes, world.gap(t, action)] for t in range(1, 3001)])
    first, both, greedy = (problem.value(each) for each in ([2], [2, 0], problem.greedy_action))
    assert rounds.mean(axis=0) == pytest.approx([first, both - first, greedy - both], abs=0.015)


@pytest.mark.parametrize("policy", ["og-ucb", "og-lucb"])
def test_online_greedy_is_sublinear(policy):
    problem = pa.PrefixFeedback(
        pa.Coverage([(0, 0), (1, 1), (2, 0), (3, 2)], [0.9, 0.5, 0.6, 0.2], 2), scale=1
    )
    early, late = regret_at(problem, policy, 20_000, 200_000, runs=3)
    assert 0 < late < 2 * early
    assert (
        late == early if policy == "og-lucb" else late < pa.regret_bounds(problem, "og-ucb")["gaps"](200_000)
    )


def test_own_greedy_problem_under_a_constraint():
    weights = np.array([0.9, 0.8, 0.6, 0.1])
    problem = pa.GreedyProblem(
        4,
        4,
        lambda chosen: weights[chosen].sum(),
        lambda sequence, rng: np.cumsum(rng.random(len(sequence)) < weights[sequence]),
        lambda prefix: [
            element for element in range(4) if element // 2 not in {each // 2 for each in prefix}
        ],
    )
    assert problem.greedy_action.tolist() == [0, 2]
    plays = pa.simulate(problem, "og-ucb", 1500).plays["og-ucb"][0]
    assert plays[0] + plays[1] == plays[2] + plays[3] == 1500
    assert plays[0] > plays[1] > plays[3]


def test_observer_set_and_estimate():
    structure = pa.load("partial-monitoring").structure
    assert structure.observers.error == pytest.approx(math.sqrt(6))
    learner, signals = pa.GCB().start(structure), {(0, 1): 1.0, (1, 2): 0.7, (0, 2): 0.9}
    for _ in range(3):
        learner.update(action := learner.select(), pa.Feedback([0], [signals[tuple(action)]]))
    assert learner.state.means == pytest.approx([0.6, 0.4, 0.3])
    learner.select()
    assert learner.state.margin == pytest.approx([0.1])
    assert learner.state.confidence == pytest.approx(24 * 2 * 6)


def test_the_cheap_bound_on_the_error(monkeypatch):
    monkeypatch.setattr("polyarm.envs.monitoring._MOST_EXACT_ENTRIES", 0)
    assert pa.load("partial-monitoring").structure.observers.error == pytest.approx(math.sqrt(12))


def test_gcb_first_exploits_when_sweeps_are_plentiful():
    problem = pa.PartialMonitoring(pa.MSets(3, 2, exact=True), pa.Bernoulli([0.6, 0.4, 0.3]))
    assert np.ptp(pa.simulate(problem, "gcb", 62_400).plays["gcb"]) == 0
    assert np.ptp(pa.simulate(problem, "gcb", 63_200).plays["gcb"]) > 10


def test_gcb_is_sublinear():
    problem = pa.load("partial-monitoring")
    early, late = regret_at(problem, "gcb", 10**5, 10**6)
    assert late < min(1.5 * early, pa.regret_bounds(problem, "gcb").tightest(10**6)(10**6))
    assert pa.GCB().upper_bound(problem)(10**6) == pytest.approx(346_277, abs=1)


def test_gcb_with_own_signals_and_reward():
    problem = pa.PartialMonitoring(
        pa.MSets(3, 2, exact=True),
        pa.Bernoulli([0.9, 0.8, 0.2]),
        lambda action: np.delete(np.eye(3), action, axis=0),
        value=lambda action, means: means[action].prod(),
        lipschitz=2,
    )
    early, late = regret_at(problem, "gcb:confidence=1", 2000, 20_000)
    assert 0 < late < 2 * early


def test_gcb_refuses_what_it_cannot_observe():
    with pytest.raises(pa.InputError, match="determine all 9 outcomes"):
        pa.simulate(pa.PartialMonitoring(pa.Matchings(3, 3), pa.Bernoulli([0.5] * 9)), "gcb", 10)


def test_c3_ucb_arithmetic():
    features = [[1, 0], [0.6, 0.8]]
    problem = pa.ContextualCascade([0.5, 0.125], features, 2, discounts=[1, 0.9])
    assert [problem.value([0, 1]), problem.value([1, 0])] == pytest.approx([0.68, 0.67])
    learner = pa.C3UCB(delta=0.1).start(problem.structure)
    with pytest.raises(pa.InputError, match="needs the round's features"):
        learner.update([0, 1], pa.Feedback([0, 1], [0, 1]))
    learner.select(features)
    learner.update([0, 1], pa.Feedback([0, 1], [0, 1]))
    assert learner.state.refit() == pytest.approx(2.504507, abs=1e-6)
    assert learner.state.estimate == pytest.approx([0.124411, 0.257528], abs=1e-6)


@pytest.mark.parametrize("conjunctive", [False, True])
@pytest.mark.parametrize("routes", [False, True])
def test_discounted_optima_match_enumeration(conjunctive, routes):
    actions = pa.Paths(nx.complete_graph(4), 0, 3) if routes else pa.MSets(6, 3, exact=True)
    means, discounts = np.random.default_rng(0).random((10, 6)), np.array([0.9, 0.6, 0.5])
    problem = pa.ContextualCascade(
        [1], means[..., None], actions=actions, discounts=discounts, conjunctive=conjunctive
    )

    def reward(row):
        if conjunctive:
            return row.prod() + sum(
                (1 - discounts[k]) * (1 - row[k]) * row[:k].prod() for k in range(len(row))
            )
        return sum(discounts[k] * row[k] * (1 - row[:k]).prod() for k in range(len(row)))

    lists = [list(order) for action in actions for order in itertools.permutations(action)]
    assert problem.optima == pytest.approx([max(reward(row[each]) for each in lists) for row in means])


def test_c3_ucb_is_sublinear():
    problem = pa.load("contextual-cascade")
    early, late = regret_at(problem, "c3-ucb", 5000, 50_000, runs=3)
    assert 0 < late < min(2 * early, pa.regret_bounds(problem, "c3-ucb")["gap-free"](50_000))


@pytest.mark.parametrize("confidence", [0.005, 0.05, 0.5])
def test_gcb_plays_the_same_when_it_skips_searches(confidence):
    problem = pa.PartialMonitoring(pa.MSets(4, 2, exact=True), pa.Bernoulli([0.9, 0.7, 0.5, 0.1]))
    policy, plays = pa.GCB(confidence=confidence), []
    for skips in (True, False):
        state = policy.state(problem.structure, None, np.random.default_rng(0))._replace(linear=skips)
        learner, world = pa.Learner(state, problem.structure), problem.world(1, 1500)
        plays.append([])
        for t in range(1, 1501):
            learner.update(action := learner.select(), world.step(t, action))
            plays[-1].append(sorted(action))
    assert plays[0] == plays[1]
    assert 0 < state.clock[0] < 1500 // 4
