import itertools
import json
import math

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.oracles.kernels.ranking import largest, rank
from scipy.optimize import linprog
from scipy.special import rel_entr


def reward(means, conjunctive):
    return np.prod(means) if conjunctive else 1 - np.prod(1 - np.asarray(means))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 1e-200, 0.3, 0.5, 1, 1e100]), min_size=1, max_size=12), st.data())
def test_ranking_is_sorting(values, data):
    count = data.draw(st.integers(1, len(values)))
    out = np.zeros(count, np.int64)
    rank(np.array(values, float), count, 7, np.zeros(count), out)
    assert len(set(out)) == count
    assert [values[item] for item in out] == sorted(values, reverse=True)[:count]


@pytest.mark.parametrize("policy", ["cucb", "cascade-ucb1", "cascade-kl-ucb"])
def test_no_item_is_favoured_in_a_tie(policy):
    plays = pa.simulate(pa.Cascade([0.1] * 4, 2), policy, 1, runs=400).plays[policy].sum(axis=0)
    assert np.abs(plays - 200).max() < 40


@pytest.mark.parametrize("conjunctive", [False, True])
def test_feedback_stops_and_matches_the_model(conjunctive):
    problem = pa.Cascade([0.5, 0.4, 0.3, 0.8], 3, conjunctive=conjunctive)
    world, action, seen, earned = problem.world(3, 4000), np.array([3, 0, 2]), np.zeros(4), 0
    for t in range(1, 4001):
        feedback = world.step(t, action)
        assert feedback.items.tolist() == action[: len(feedback.items)].tolist()
        assert (feedback.outcomes[:-1] == conjunctive).all()
        assert len(feedback.items) == 3 or feedback.outcomes[-1] != conjunctive
        seen[feedback.items] += 1
        earned += problem.reward(action, feedback)
    assert seen / 4000 == pytest.approx(problem.trigger_probabilities(action), abs=0.03)
    assert earned / 4000 == pytest.approx(reward([0.8, 0.5, 0.3], conjunctive), abs=0.02)
    expected = reward([0.8, 0.5, 0.4], conjunctive) - reward([0.8, 0.5, 0.3], conjunctive)
    assert world.gap(1, action) == pytest.approx(expected)


@pytest.mark.parametrize("conjunctive", [False, True])
@pytest.mark.parametrize("order", ["decreasing", "increasing"])
def test_oracle_on_any_set_matches_enumeration(conjunctive, order):
    actions, rng = pa.Paths(nx.wheel_graph(6), 1, 3), np.random.default_rng(0)
    for _ in range(8):
        means = rng.choice([0, 0.2, 0.5, 0.7, 0.9, 0.95, 1], actions.n_items)
        problem = pa.Cascade(means, actions=actions, conjunctive=conjunctive, order=order)
        best = max(reward(means[action], conjunctive) for action in actions)
        answer = problem.oracle_action
        assert answer in actions
        assert reward(means[answer], conjunctive) == pytest.approx(best) == problem.optimum
        assert means[answer].tolist() == sorted(means[answer], reverse=order == "decreasing")


def test_published_regrets():
    result = pa.simulate(pa.load("cascade-16"), ["cascade-ucb1", "cascade-kl-ucb", "cts"], 10**5, runs=10)
    finals = {name: regret[:, -1].mean() for name, regret in result.regret.items()}
    assert finals["cascade-ucb1"] == pytest.approx(1290, abs=40)
    assert finals["cascade-kl-ucb"] == pytest.approx(358, abs=35)
    assert finals["cts"] == pytest.approx(155, abs=20)
    assert finals["cascade-ucb1"] < pa.regret_bounds(result.problem, "cascade-ucb1")["gaps"](10**5)


def test_kl_index():
    state = pa.CascadeKLUCB().start(pa.CascadeStructure(2, 1)).state
    for outcome in [1.0] * 4 + [0.0] * 16:
        state.table.add(0, outcome)
    level = math.log(100) + state.c * math.log(math.log(100))
    assert state.table.upper(0, level, 0.0) == pytest.approx(0.666550, abs=1e-6)


def test_comb_cascade_learns_a_route():
    problem = pa.load("cascade-routing")
    early, late = pa.simulate(problem, "comb-cascade", 10**5, checkpoints=[10**4]).regret["comb-cascade"][0]
    assert late < 2.5 * early
    assert late < pa.regret_bounds(problem, "comb-cascade").tightest(10**5)(10**5)


@pytest.mark.parametrize(
    ("means", "constant"),
    [
        ([0.5, 0.4, 0.3, 0.1], 2.977592),
        ([0.2] * 2 + [0.05] * 14, 17.88318),
        ([1, 0.5, 0.2], 0),
        ([0.3] * 3, 0),
    ],
)
def test_lower_bound(means, constant):
    bound = pa.lower_bound(pa.Cascade(means, 2))
    assert bound.lower == bound.upper == pytest.approx(constant, rel=1e-6)
    assert bound.status == "optimal"
    assert bound.verify()


@pytest.mark.parametrize("slots", [1, 2, 3])
def test_lower_bound_solves_the_program_over_all_lists(slots):
    means = np.random.default_rng(slots).random(6)
    problem, bar = pa.Cascade(means, slots), np.sort(means)[-slots]
    lists, low = list(itertools.permutations(range(6), slots)), means < bar
    seen = np.array([problem.trigger_probabilities(each)[low] for each in lists]).T
    needs = 1 / (rel_entr(means[low], bar) + rel_entr(1 - means[low], 1 - bar))
    gaps = [max(0, problem.optimum - reward(means[list(each)], False)) for each in lists]
    assert pa.lower_bound(problem).value == pytest.approx(linprog(gaps, -seen, -needs).fun)


@pytest.mark.parametrize(
    ("file", "query", "best", "clicks"),
    [
        ("KDD", "19", [0, 3, 2], 0.127492),
        ("KDD", "2", [3, 1, 0], 0.115523),
        ("KDD", "1", [1, 7, 5], 0.304939),
        ("Yandex", "9814521", [18, 6, 0], 0.927477),
        ("Yandex", "8107157", [55, 9, 44], 0.959853),
    ],
)
def test_best_lists_of_search_logs(data, file, query, best, clicks):
    problem = pa.Cascade(json.loads((data / f"param_{file}.txt").read_text())[query]["thetas"], 3)
    assert problem.best_action.tolist() == problem.oracle_action.tolist() == best
    assert problem.optimum == pytest.approx(clicks, abs=1e-6)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pa.Cascade([0.5, 1.07], 1), "item 1 has 1.07"),
        (lambda: pa.Cascade([0.5], 2), "slots must be at most 1"),
        (lambda: pa.Cascade([0.5]), "exactly one of slots"),
        (lambda: pa.Cascade(pa.Gaussian([0.5]), 1), "cannot be gaussian"),
        (lambda: pa.lower_bound(pa.Cascade([0.5, 0.1], 1, conjunctive=True)), "disjunctive"),
        (lambda: pa.simulate(pa.load("cascade-routing"), "cascade-ucb1", 5), "comb-cascade"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(pa.InputError, match=message):
        build()


def test_the_largest_is_drawn_evenly_from_those_that_tie():
    values = np.array([0.3, -2, 0.1 + 0.2, 0.2, 0.3])
    drawn = np.bincount([largest(values, key) for key in np.random.default_rng(0).integers(2**53, size=3000)])
    assert drawn / 3000 == pytest.approx([1 / 3, 0, 1 / 3, 0, 1 / 3], abs=0.03)
