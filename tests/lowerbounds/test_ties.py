import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


@pytest.mark.parametrize(("means", "expected"), [([0.1 + 0.2 - 0.3, 0, -1], 2), ([1, 0.9, -1e13], 20)])
@pytest.mark.parametrize(
    "make",
    [
        pa.Bandit,
        lambda rewards: pa.GraphBandit([], rewards),
        lambda rewards: pa.SemiBandit(pa.Listed(3, [[0], [1], [2]]), rewards),
    ],
)
def test_rounding_near_zero_ties_but_one_very_poor_arm_ties_nothing(make, means, expected):
    bound = pa.lower_bound(make(pa.Gaussian(means, sd=1)))
    assert bound.value == pytest.approx(expected, rel=1e-4)
    assert bound.verify()


@pytest.mark.parametrize("huge", [1e4, 1e9, 1e13, 1e15, 1e17, 1e18])
def test_one_huge_cost_spoils_nothing(huge):
    env = pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian([4, 1, 3, 2, huge, 5, 3, 2, 2], sd=1), minimize=True)
    plain = pa.Bandit(pa.Gaussian([1, 2, 3, huge], sd=1), minimize=True)
    modest = pa.SemiBandit(env.actions, pa.Gaussian([4, 1, 3, 2, 1e4, 5, 3, 2, 2], sd=1), minimize=True)
    for bound, expected in (
        (pa.lower_bound(env), 3.244),
        (pa.lower_bound(plain), 3),
        (pa.lower_bound(pa.GraphBandit([], plain.rewards, minimize=True)), 3),
        (pa.sample_bound(env), pa.sample_bound(modest).value),
        (pa.sample_bound(plain), pa.sample_bound(pa.Bandit(pa.Gaussian([3, 2, 1], sd=1))).value),
    ):
        assert bound.value == pytest.approx(expected, rel=3e-4)
        assert bound.verify()


@pytest.mark.parametrize("bound", [pa.lower_bound, pa.sample_bound])
def test_a_huge_cost_that_every_route_pays_spoils_nothing(bound):
    paths = pa.Paths([(0, 1), (1, 2), (1, 2), (1, 2)], 0, 2, directed=True)
    small, huge = (bound(pa.SemiBandit(paths, pa.Gaussian([toll, 2, 1, 3]), True)) for toll in (1, 1e18))
    assert huge.value == pytest.approx(small.value, rel=2e-4)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.integers(0, 10**6),
    st.sampled_from([-1e18, -1e9, 0, 1e-30, 1e9, 1e18]),
    st.sampled_from([0, 1e-30, 1, 1e18]),
    st.booleans(),
)
def test_an_item_in_no_action_changes_no_bound(seed, mean, sd, minimize):
    rng = np.random.default_rng(seed)
    actions = [np.flatnonzero(rng.random(5) < 0.5) for _ in range(6)]
    means, sds = rng.random(5), rng.uniform(0.3, 2, 5)
    plain = pa.SemiBandit(pa.Listed(5, actions), pa.Gaussian(means, sds), minimize)
    padded = pa.SemiBandit(pa.Listed(6, actions), pa.Gaussian([*means, mean], [*sds, sd]), minimize)
    for bound in pa.lower_bound, pa.sample_bound:
        assert bound(padded).value == pytest.approx(bound(plain).value, rel=2e-4)


def test_a_dead_end_of_negative_cost_leaves_the_range_of_routes():
    edges, costs = [(0, 1), (1, 2), (2, 3), (0, 3), (1, 9)], [0.1, 0.1, 2, 1, -5]
    plain, padded = (pa.SemiBandit(pa.Paths(edges[:d], 0, 3), pa.Gaussian(costs[:d]), True) for d in (4, 5))
    assert padded.mean_range == (0, np.inf)
    assert pa.lower_bound(padded).value == pytest.approx(pa.lower_bound(plain).value, rel=2e-4)
