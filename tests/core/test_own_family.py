"""A user's reward family gives what the built-in ones give, and what its formulas say."""

import math
from decimal import Decimal

import cloudpickle
import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import brentq

COIN = {
    "sample": lambda mean, rng: rng.random() < mean,
    "divergence": lambda a, b: a * math.log(a / b) + (1 - a) * math.log((1 - a) / (1 - b)),
    "variance": lambda mean: mean * (1 - mean),
    "support": (0, 1),
}
COINS = pa.Family("coin", **COIN)
FAILURES = pa.Family(
    "geometric",
    sample=lambda mean, rng: rng.geometric(1 / (1 + mean)) - 1,
    divergence=lambda a, b: a * math.log(a / b) - (1 + a) * math.log((1 + a) / (1 + b)),
    variance=lambda mean: mean * (1 + mean),
    support=(0, None),
)
MEANS = [0.6, 0.3, 0.45, 0.2, 0.7, 0.4, 0.001, 0.5, 0.95]


@settings(derandomize=True, deadline=None)
@given(st.floats(-20, -0.01), st.floats(-20, -0.01), st.floats(-15, 0))
def test_the_divergence_keeps_its_digits_and_its_slope_is_inverted(first, second, share):
    a, family = math.exp(first), COINS.linked
    shift = (math.exp(second) - a) * math.exp(share)
    p, q = Decimal(a), Decimal(a) + Decimal(shift)
    exact = float(p * (p / q).ln() + (1 - p) * ((1 - p) / (1 - q)).ln())
    assert family.divergence(a, shift) == pytest.approx(exact, rel=1e-4 if a < 1e-4 else 1e-7, abs=1e-26)
    assert family.shift_at(a, shift / family.variance(a + shift)) == pytest.approx(shift, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("make", "bound"),
    [
        (pa.Bandit, pa.lower_bound),
        (lambda rewards: pa.SemiBandit(pa.Matchings(3, 3), rewards), pa.lower_bound),
        (lambda rewards: pa.SemiBandit(pa.Matchings(3, 3), rewards, minimize=True), pa.lower_bound),
        pytest.param(pa.Bandit, pa.sample_bound, marks=pytest.mark.slow),
        pytest.param(
            lambda rewards: pa.StructuredBandit(rewards, pa.Polyhedron(np.ones((1, 9)), [4.15])),
            pa.lower_bound,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_coins_have_the_bounds_of_bernoulli_rewards(make, bound):
    own, built_in = bound(make(COINS(MEANS))), bound(make(pa.Bernoulli(MEANS)))
    own.verify()
    assert [own.lower, own.upper] == pytest.approx([built_in.value] * 2, rel=3e-4)


def summed_divergence(a, b):
    counts = np.arange(1, 300)
    return stats.entropy(*(stats.geom.pmf(counts, 1 / (1 + mean)) for mean in (a, b)))


def test_a_divergence_that_is_not_convex_has_a_bound_only_where_that_does_not_matter():
    means = [3.0, 2.0, 0.2]
    expected = sum((3 - mean) / summed_divergence(mean, 3) for mean in means[1:])
    assert pa.lower_bound(pa.Bandit(FAILURES(means))).value == pytest.approx(expected, rel=1e-6)

    # The two costs of 2 must fall by 2 in all. The divergence is convex downwards, so each falls by 1.
    rewards, actions = FAILURES([1, 2, 2, 1]), pa.Matchings(2, 2)
    bound = pa.lower_bound(pa.SemiBandit(actions, rewards, minimize=True))
    assert bound.value == pytest.approx(1 / summed_divergence(2, 1), rel=2e-4)
    for refused in (
        lambda: pa.lower_bound(pa.SemiBandit(actions, rewards)),
        lambda: pa.simulate(pa.SemiBandit(actions, rewards), "ossb", 10),
        lambda: pa.sample_bound(pa.Bandit(FAILURES(means))),
        lambda: pa.lower_bound(pa.StructuredBandit(FAILURES(means), pa.Unimodal())),
    ):
        with pytest.raises(pa.InputError, match="not convex"):
            refused()


@pytest.mark.slow
def test_geometric_delays_on_a_network_with_cycles_have_the_bound_of_the_listed_routes():
    routes = pa.Paths(nx.grid_2d_graph(3, 3), (0, 0), (2, 2))
    delays = FAILURES(np.random.default_rng(0).uniform(0.5, 3, routes.n_items))
    found, listed = (
        pa.lower_bound(pa.SemiBandit(actions, delays, minimize=True))
        for actions in (routes, pa.Listed(routes.n_items, list(routes)))
    )
    found.verify()
    assert found.value == pytest.approx(listed.value, rel=3e-4)


@pytest.mark.parametrize("minimize", [False, True])
def test_kl_ucb_uses_the_divergence(minimize):
    env, rng = pa.Bandit(FAILURES([1.0, 2.0]), minimize), np.random.default_rng(0)
    totals = pa.KLUCB().state(env.structure, None, rng).totals
    for count, mean, level in (1, 2.0, 9.0), (10**6, 0.3, 14.0), (4, 1e3, 0.1), (3, 0.0, 2.0):
        totals.counts[0], totals.sums[0] = count, count * mean

        def excess(q, count=count, mean=mean, level=level):
            return count * FAILURES.divergence(mean or 1e-300, q) - level

        expected = 0 if minimize and not mean else brentq(excess, mean + 1e-12, 1e-9 if minimize else 1e9)
        assert totals.score(0, level, rng) == pytest.approx(expected, rel=1e-7)
    plays = pa.simulate(env, "kl-ucb", 3000).plays["kl-ucb"][0]
    assert plays[0 if minimize else 1] > 2700


@pytest.mark.parametrize("policy", ["thompson", "ucb1", "cucb"])
def test_policies_that_assume_other_noise_refuse(policy):
    with pytest.raises(pa.InputError, match="geometric outcomes"):
        pa.simulate(pa.Bandit(FAILURES([1.0, 2.0])), policy, 10)


@pytest.mark.slow
def test_ossb_learns_with_geometric_delays():
    env = pa.SemiBandit(pa.Matchings(2, 2), FAILURES([1, 2, 2, 1]), minimize=True)
    assert pa.simulate(env, "ossb", 5000, runs=5).regret["ossb"][:, -1].mean() < 200


def test_draws_follow_the_law_and_survive_the_way_to_a_worker():
    rewards = FAILURES([0.01, 1.5, 40])
    assert pa.check(rewards)
    assert pa.check(pa.Poisson([0.001, 30]))
    sampler, twin = rewards.sampler(7), cloudpickle.loads(cloudpickle.dumps(rewards)).sampler(7)
    draws = [int(sampler.draw(t, 1)) for t in range(1, 3001)]
    assert [twin.draw(t, 1) for t in range(50, 0, -1)] == draws[49::-1]
    expected = 3000 * np.append(stats.geom.pmf(range(1, 7), 0.4), 0.6**6)
    assert stats.chisquare(np.bincount(np.minimum(draws, 6)), expected).pvalue > 0.001


def test_stored_runs_notice_an_edited_sampler(tmp_path):
    def run(turn):
        def sample(mean, rng):
            return (rng.random() + turn) % 1 < mean

        family = pa.Family("coin", **COIN | {"sample": sample})
        return pa.simulate(pa.Bandit(family([0.3, 0.5])), "kl-ucb", 50, out=tmp_path).plays["kl-ucb"]

    assert run(0.0).tolist() == run(0.0).tolist()
    with pytest.raises(pa.InputError, match="code"):
        run(0.5)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ({"divergence": lambda a, b: COIN["divergence"](b, a)}, "One of them is wrong"),
        ({"variance": lambda mean: 0.25}, "One of them is wrong"),
        ({"sample": lambda mean, rng: rng.random() > mean}, "samples of coin average"),
        ({"sample": 3}, "plain functions"),
        ({"sample": lambda mean, rng: mean}, "has a variance of"),
        ({"sample": lambda mean, rng: rng.normal(mean, 0.4)}, "outside its support"),
    ],
)
def test_each_slip_is_named(slip, message):
    with pytest.raises(pa.InputError, match=message):
        pa.check(pa.Family("coin", **COIN | slip)([0.4]))
