import math
from decimal import Decimal, localcontext

import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.core.divergence import kl_bernoulli
from polyarm.core.jit import jit
from polyarm.core.seeding import noise_key, normal, subkey
from scipy import stats

inside = st.floats(1e-12, 1 - 1e-12)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(inside, inside, st.integers(0, 14))
def test_divergence_matches_long_arithmetic(p, far, closeness):
    q = p + (far - p) * 10.0**-closeness
    with localcontext(prec=80):
        a, b = Decimal(p), Decimal(q)
        exact = a * (a / b).ln() + (1 - a) * ((1 - a) / (1 - b)).ln()
    assert kl_bernoulli(p, q) == pytest.approx(float(exact), rel=1e-11, abs=1e-70)


def test_divergence_at_the_ends():
    assert kl_bernoulli(0.0, 0.5) == pytest.approx(math.log(2))
    assert kl_bernoulli(1.0, 0.25) == pytest.approx(math.log(4))
    assert kl_bernoulli(0.0, 0.0) == kl_bernoulli(1.0, 1.0) == 0
    assert kl_bernoulli(0.3, 1.0) == kl_bernoulli(0.3, 0.0) == math.inf


def draws(rewards, item, n=6000):
    sampler = rewards.sampler(noise_key(1, 0))
    return np.array([sampler.draw(t, item) for t in range(1, n + 1)])


@pytest.mark.parametrize(
    ("rewards", "law"),
    [
        (pa.Gaussian([0, -200], sd=[1, 100]), stats.norm(-200, 100)),
        (pa.Beta([1, 3], 2), stats.beta(3, 2)),
        (pa.Beta([1, 0.2], 0.6), stats.beta(0.2, 0.6)),
        (pa.Uniform([0, 2], [1, 5]), stats.uniform(2, 3)),
    ],
)
def test_continuous_families_follow_their_laws(rewards, law):
    assert stats.kstest(draws(rewards, 1), law.cdf).pvalue > 1e-3
    assert rewards.means[1] == pytest.approx(law.mean())
    assert abs(np.corrcoef(draws(rewards, 0), draws(rewards, 1))[0, 1]) < 0.05


def test_discrete_families_follow_their_laws():
    rewards = pa.Finite([[1], [0, 0.3, 0.5, 1]], [[1], [0.5, 0, 0.3, 0.2]])
    values, counts = np.unique(draws(rewards, 1), return_counts=True)
    assert values.tolist() == [0, 0.5, 1]
    assert stats.chisquare(counts, [3000, 1800, 1200]).pvalue > 1e-3
    assert rewards.means == pytest.approx([1, 0.35])
    coins = pa.Bernoulli([0, 0.3, 1])
    assert [draws(coins, item).mean() for item in range(3)] == [0, pytest.approx(0.3, abs=0.02), 1]


def test_correlated_outcomes_have_their_covariance():
    covariance = [[4, -1.5], [-1.5, 1]]
    rewards = pa.Gaussian([0, 1], covariance=covariance)
    assert np.cov(draws(rewards, 0), draws(rewards, 1)) == pytest.approx(np.array(covariance), rel=0.07)
    assert not rewards.independent


def test_runs_and_seeds_share_no_noise():
    rewards = pa.Gaussian([1.0])
    first = {rewards.sampler(noise_key(seed, run)).draw(1, 0) for seed in (0, 1) for run in range(2000)}
    assert len(first) == 4000


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pa.Bernoulli([0.2, 1.0656]), "item 1 has 1.0656"),
        (lambda: pa.Gaussian([0, math.nan]), "item 1 has nan"),
        (lambda: pa.Gaussian([0, 1], sd=[1, -1]), "sd must be positive"),
        (lambda: pa.Gaussian([0, 1], sd=[1, 1, 1]), "3 sd for 2 items"),
        (lambda: pa.Gaussian([]), "empty"),
        (lambda: pa.Gaussian(["a"]), "list of numbers"),
        (lambda: pa.Gaussian([0, 0], covariance=[[1, 2], [2, 1]]), "positive semidefinite"),
        (lambda: pa.Finite([0, 1], [[0.5, 0.6]]), "add up to 1"),
        (lambda: pa.SemiBandit(pa.MSets(3, 1), pa.Bernoulli([0.1])), "1 means for 3 items"),
        (lambda: pa.SemiBandit(pa.MSets(1, 1), [0.1]), "reward family"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(pa.InputError, match=message):
        make()


def test_normal_noise_is_normal_in_its_tails_too():
    @jit
    def draws(n):
        return np.array([normal(subkey(7, k)) for k in range(n)])

    edges = np.array([-np.inf, *np.linspace(-4.4, 4.4, 177), np.inf])
    counts = np.histogram(draws(10**7), edges)[0]
    assert stats.chisquare(counts, 10**7 * np.diff(stats.norm.cdf(edges))).pvalue > 0.01
