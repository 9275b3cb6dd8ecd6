"""Ties and AESCB's δ follow the items that are compared, whatever else the problem holds."""

import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.policies.base import fitting

POLICIES = ["cucb", "cts", "escb", "aescb"]


def test_aescb_learns_beside_a_noisy_arm():
    env = pa.Bandit(pa.Gaussian([1, 0.98, 0.96, -90], sd=[0.1, 0.1, 0.1, 30]))
    regret = pa.simulate(env, ["escb", "aescb"], 400_000).regret
    assert regret["aescb"][0, -1] < 2 * regret["escb"][0, -1]


def test_aescb_learns_when_every_action_holds_a_noisy_item():
    env = pa.SemiBandit(pa.Listed(3, [[0, 2], [1, 2]]), pa.Gaussian([1, 0.95, 0], sd=[0.1, 0.1, 300]))
    regret = pa.simulate(env, ["escb", "aescb"], 20_000, runs=4).regret
    assert regret["aescb"][:, -1].mean() <= 2 * regret["escb"][:, -1].mean() + 1


def test_validate_says_when_the_regret_is_well_above_escbs():
    env = pa.Bandit(pa.Gaussian([1, 0.9, 0.8], sd=0.1))
    coarse, usual = (
        pa.validate(env, 2000, runs=3, policy=name, resolves=0) for name in ("aescb:delta=99", "aescb")
    )
    assert (coarse.passed, coarse.regret_is_worse, usual.regret_is_worse) == (True, True, False)
    assert "well above ESCB's" in repr(coarse)


@pytest.mark.parametrize("huge", [1e4, 1e15, 1e18])
def test_one_huge_cost_spoils_nothing(huge):
    env = pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian([4, 1, 3, 2, huge, 5, 3, 2, 2]), minimize=True)
    for policy, plays in pa.simulate(env, POLICIES, 3000, runs=3).plays.items():
        assert plays[:, [1, 3, 8]].mean() > 0.98 * 3000, policy
    assert env.world(0, 1).gap(1, np.array([2, 3, 7])) == 2
    assert pa.validate(env, 100, resolves=0).passed


@pytest.mark.parametrize("policy", ["cucb:solver=highspy:highs", "aescb:method=published"])
def test_a_huge_cost_spoils_no_solver_and_no_budget(policy):
    env = pa.SemiBandit(
        pa.Matchings(3, 3), pa.Gaussian([4, 1, 3, 2, 1e18, 5, 3, 2, 2], sd=0.1), minimize=True
    )
    assert pa.simulate(env, [policy], 30).plays[policy][0, [1, 3, 8]].min() >= 25


def with_idle_item(kind):
    """A set whose last item is in no action."""
    if kind == "listed":
        return pa.Listed(6, [[0, 1], [1, 2], [3, 4], [0, 4]])
    if kind == "trees":
        return pa.SpanningTrees([(0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (1, 1)])
    if kind == "knapsack":
        return pa.Knapsack([1, 1, 2, 2, 3, 9], 4)
    # No quick test shows that the last arc, which leads back, is on no path.
    return pa.Paths([(0, 1), (0, 1), (1, 2), (1, 2), (2, 3), (2, 1)], 0, 3, directed=True)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    st.sampled_from(["listed", "trees", "knapsack", "routes"]),
    st.sampled_from([None, (None, None), (-1e20, 1e20)]),
    st.floats(-1e18, 1e18),
    st.sampled_from([0, 1e-30, 1e-3, 1e6, 1e18]),
    st.integers(0, 100),
)
def test_an_item_in_no_action_changes_no_run(kind, mean_range, mean, sd, seed):
    actions, means = with_idle_item(kind), np.random.default_rng(seed).uniform(1, 2, 5)
    mean = abs(mean) if kind == "routes" and mean_range is None else mean
    usual, odd = (
        pa.SemiBandit(
            actions, pa.Gaussian([*means, m], sd=[0.3] * 5 + [s]), kind == "routes", mean_range=mean_range
        )
        for m, s in ((1.5, 0.3), (mean, sd))
    )
    expected, found = (pa.simulate(env, POLICIES, 200, seed=seed) for env in (usual, odd))
    for policy in POLICIES:
        assert found.plays[policy].tolist() == expected.plays[policy].tolist()
        assert found.regret[policy] == pytest.approx(expected.regret[policy])


@pytest.mark.parametrize("sd", [0, [0, 0.2, 0, 0.2]])
@pytest.mark.parametrize("m", [1, 2])
def test_every_policy_takes_known_outcomes(m, sd):
    env = pa.SemiBandit(pa.MSets(4, m, exact=True), pa.Gaussian([1.0, 0.0, 2.0, -1.0], sd=sd))
    names = [
        *POLICIES,
        "aescb:method=published",
        *({"ucb1", "kl-ucb", "thompson"} & set(fitting(env.structure))),
    ]
    for name, regret in pa.simulate(env, names, 100).regret.items():
        assert regret[0, -1] < 15, name
