"""An item that is very poor, or in no action, must not disturb the comparison of the others."""

import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.policies.exploration.base import named_methods

GRAPH_POLICIES = ["ucb-n", "ucb-maxn", "ucb-lp", "epsilon-greedy-lp", "lp-tracking", "graph-elimination"]
GRAPH_POLICIES += ["sweep-elimination", "ts-n", "ids-n", "idsn-lp", "ids-lp"]
PLAIN_POLICIES = ["ucb1", "kl-ucb", "thompson", "epsilon-greedy", "d-ucb", "sw-ucb", "cusum-ucb", "pht-ucb"]
PAIRS = [[0, 1], [1, 2], [2, 3], [0, 3]]


def with_cost(cost, place):
    return pa.Gaussian(np.insert([1.0, 2, 3], place, cost), 0.3)


@pytest.mark.parametrize("place", [0, 3])
@pytest.mark.parametrize("policy", GRAPH_POLICIES + PLAIN_POLICIES)
def test_one_huge_cost_spoils_no_policy(policy, place):
    problems = (pa.GraphBandit([(1, 2)], with_cost(cost, place), minimize=True) for cost in (1e4, 1e18))
    large, huge = (pa.simulate(each, policy, 1000, runs=3).plays[policy].mean(axis=0) for each in problems)
    assert huge == pytest.approx(large, abs=40)


@pytest.mark.parametrize("method", named_methods())
def test_one_huge_cost_spoils_no_identification(method):
    large, huge = (
        pa.identify(pa.Bandit(with_cost(cost, 0), minimize=True), method, runs=20) for cost in (1e4, 1e18)
    )
    assert huge.answers == [[1]] * 20
    assert huge.samples.mean() == pytest.approx(large.samples.mean(), rel=0.2)


@pytest.mark.parametrize("method", named_methods())
def test_an_item_in_no_action_spoils_no_identification(method):
    plain = pa.SemiBandit(pa.Partition(2, [[0, 1]], [1]), pa.Gaussian([1, 0.5], 0.5))
    padded = pa.SemiBandit(
        pa.Partition(3, [[0, 1], [2]], [1, 0]), pa.Gaussian([1, 0.5, 1e18], [0.5, 0.5, 1e9])
    )
    first, second = (pa.identify(each, method, runs=30) for each in (plain, padded))
    assert second.answers == [[0]] * 30
    assert second.counts[:, :2].mean() == pytest.approx(first.counts.mean(), rel=0.3)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.lists(st.integers(1, 9), min_size=5, max_size=5), st.sampled_from(["cucb", "fpl", "osmd"]))
def test_an_item_in_no_action_changes_no_upper_bound(tenths, policy):
    plain, padded = (
        pa.regret_bounds(pa.SemiBandit(pa.Listed(d, PAIRS), pa.Bernoulli(np.divide(tenths[:d], 10))), policy)
        for d in (4, 5)
    )
    assert [bound(1e4) for bound in padded.values()] == pytest.approx(
        [bound(1e4) for bound in plain.values()]
    )


def beside_pairs(mean, sd, *, playable, **options):
    actions = pa.Listed(5, [*PAIRS, [0, 2]] + [[4]] * playable)
    return pa.SemiBandit(actions, pa.Gaussian([0.9, 0.8, 0.5, 0.1, mean], [1, 1, 1, 0, sd]), **options)


@pytest.mark.parametrize("sd", [1e-18, 1e9, 1e18])
def test_the_noise_of_an_item_in_no_action_spoils_no_sums(sd):
    plain, padded = (beside_pairs(0, each, playable=False, feedback="sum") for each in (1, sd))
    assert pa.lower_bound(padded).value == pytest.approx(pa.lower_bound(plain).value, rel=1e-3)
    first, second = (pa.simulate(each, ["lints", "linucb"], 1000, runs=10).plays for each in (plain, padded))
    for policy, plays in first.items():
        assert second[policy].mean(axis=0) == pytest.approx(plays.mean(axis=0), abs=60)


def test_one_very_poor_action_does_not_stop_ossb_from_exploring_sums():
    large, huge = (
        pa.simulate(beside_pairs(mean, 1, playable=True, feedback="sum"), "ossb", 1000, runs=6).plays["ossb"]
        for mean in (-1e6, -1e15)
    )
    assert huge.mean(axis=0) == pytest.approx(large.mean(axis=0), abs=100)


@pytest.mark.parametrize("cost", [1e3, 1e12])
def test_one_huge_cost_spoils_no_estimate_of_the_noise(cost):
    structure = pa.bandit_structure(3, family="gaussian", sd="estimate", minimize=True)
    learner, rng = pa.CUCB().start(structure), np.random.default_rng(0)
    for _ in range(3000):
        arm = learner.select()
        learner.update(arm, pa.Feedback(arm, rng.normal(np.array([1, 2, cost])[arm], 0.3)))
    assert learner.counts[0] > 2850
    assert learner.sd[0] < 0.45


def test_a_fit_pools_no_noise_from_an_item_in_no_action():
    table = pd.DataFrame(
        {"item": [0] * 3 + [1] * 3 + [2] * 6, "reward": [0, 1, 2, 1, 2, 3, *1e9 * np.arange(6)]}
    )
    with pytest.warns(pa.ThinData):
        env = pa.fit(pa.read_log(table), pa.MSets(3, 1, exact=True).without([2]))
    assert env.rewards.sd[:2] == pytest.approx([1, 1])


def test_one_huge_cost_makes_no_tie_for_derivatives():
    bound = pa.lower_bound(pa.Bandit(pa.Gaussian([1, 2, 1e18]), minimize=True))
    assert pa.sensitivity(bound).derivatives == pytest.approx([2, -2, 0])


@pytest.mark.parametrize(("means", "sd"), [([100, 80, 30, 10], 1e-10), (1e10 + np.array([4, 3, 1, 0]), 0.5)])
def test_learners_on_sums_try_every_direction_however_little_the_noise(means, sd):
    env = pa.SemiBandit(pa.MSets(4, 2, exact=True), pa.Gaussian(means, sd), feedback="sum")
    for plays in pa.simulate(env, ["lints", "linucb"], 500, runs=8).plays.values():
        assert plays[:, :2].min() > 470
