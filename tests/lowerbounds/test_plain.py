import dataclasses
import math

import numpy as np
import polyarm as pa
import pytest
from arm_tools import finals
from polyarm.lowerbounds.certificate import Certificate
from polyarm.policies.names import as_policy
from scipy import stats
from scipy.optimize import minimize, minimize_scalar
from scipy.special import rel_entr

NINE = pa.Bandit(pa.Bernoulli(np.arange(1, 10) / 10))
RARE = pa.Bandit(pa.Bernoulli([0.01] * 3 + [0.02] * 3 + [0.05] * 3 + [0.1]))
BETA = pa.Bandit(pa.Beta(np.arange(1, 10), 2))


@pytest.mark.parametrize(
    ("rewards", "constant"),
    [
        (NINE.rewards, 7.5165155),
        (pa.Bernoulli([0, 0.5]), 0.7213475),
        (pa.Bernoulli([0.3, 1]), 0),
        (pa.Gaussian([0.7, 0.6, 0.5, 0.4, 0.3]), 125 / 3),
        (pa.Gaussian([-200, -300], sd=100), 200),
        (pa.Finite([0, 1], [[1 - p, p] for p in NINE.means]), 7.5165155),
        (pa.Finite([0, 1], [[0.5, 0.5], [0, 1]]), 0),
        (pa.Uniform([0.3, 0.5, 0.5], [0.3, 0.5, 0.5]), 0.2 / math.log(0.7 / 0.5)),
        (pa.Beta([2, 4], [1, 2]), 0),
    ],
)
def test_known_lower_bounds(rewards, constant):
    bound = pa.lower_bound(pa.Bandit(rewards))
    assert (bound.status, bound.verify()) == ("optimal", True)
    assert [bound.lower, bound.upper] == pytest.approx([constant] * 2, rel=1e-7)


@pytest.mark.parametrize(
    ("rewards", "law"),
    [
        (pa.Beta([2, 9], 2), stats.beta(2, 2)),
        (pa.Beta([0.5, 3], [0.7, 2]), stats.beta(0.5, 0.7)),
        (pa.Beta([30, 9], [50, 2]), stats.beta(30, 50)),
        (pa.Uniform([0.1, 0.5], [0.9, 0.7]), stats.uniform(0.1, 0.8)),
    ],
)
def test_bounded_rewards_against_quadrature(rewards, law):
    mean, best = rewards.means

    def loss(weight):
        return -law.expect(lambda x: math.log1p(-weight * (x - best) / (1 - best)))

    found = minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-4})
    constant = (best - mean) / -min(found.fun, loss(1) if found.x > 0.99 else 0)
    bound = pa.lower_bound(pa.Bandit(rewards), rtol=1e-5)
    assert bound.status == "optimal"
    assert all(
        lower <= constant * (1 + 1e-7) and constant <= upper * (1 + 1e-7) for lower, upper in bound.history
    )


@pytest.mark.parametrize("masses", [[0.5, 0.3, 0.2, 0.0], [0.3, 0.3, 0.3, 0.1], [0.0, 1.0, 0.0, 0.0]])
def test_finite_rewards_against_the_nearest_distribution(masses):
    values, masses = np.array([0, 0.3, 0.6, 1]), np.array(masses)
    rules = [{"type": "eq", "fun": lambda q: [q.sum() - 1, q @ values - 0.65]}]
    nearest = minimize(
        lambda q: rel_entr(masses, q).sum(),
        np.full(4, 0.25),
        bounds=[(1e-12, 1)] * 4,
        constraints=rules,
        tol=1e-13,
    )
    constant = (0.65 - masses @ values) / nearest.fun
    rows = [masses, [0, 0.5, 0, 0.5]]
    assert pa.lower_bound(pa.Bandit(pa.Finite(values, rows))).value == pytest.approx(constant, rel=1e-6)
    costs = pa.Bandit(pa.Finite(50 - 20 * values, rows), minimize=True)
    assert pa.lower_bound(costs).value == pytest.approx(20 * constant, rel=1e-6)


def test_a_tiny_gap_keeps_its_digits():
    rewards = pa.Beta([2, 2 + 1e-9], 2)
    twice_the_variance = 0.1
    expected = twice_the_variance / (rewards.means[1] - rewards.means[0])
    assert pa.lower_bound(pa.Bandit(rewards)).value == pytest.approx(expected, rel=1e-4)


def test_the_beta_bound_is_not_the_constant_of_kl_ucb():
    bound = pa.lower_bound(BETA)
    assert bound.upper < pa.KLUCB().upper_bound(BETA).constant / 8
    assert bound.model == "all distributions on [0, 1]"
    assert Certificate.from_dict(bound.certificate.to_dict()).check(BETA).lower == bound.lower
    with pytest.raises(pa.CertificateError):
        dataclasses.replace(bound, lower=bound.lower * 1.00001).verify()
    short = pa.lower_bound(BETA, time_limit=0)
    assert (short.status, short.verify()) == ("time-limit", True)
    assert short.lower < bound.lower < bound.upper < short.upper


def test_refusals():
    class Custom(pa.Rewards):
        pass

    with pytest.raises(pa.InputError, match="whole distribution"):
        pa.lower_bound(pa.Bandit(Custom([0.1, 0.2], support=(0, 1))))
    with pytest.raises(pa.InputError, match="one method"):
        pa.lower_bound(BETA, method="socp")
    with pytest.raises(pa.InputError, match="No lower bound"):
        pa.lower_bound(pa.Flipping())
    for policy, problem, cause in [
        (pa.UCB1(), pa.Flipping(), "fixed means"),
        (pa.UCB1(c=1), NINE, "above 1.5"),
        (pa.EpsilonGreedy(), NINE, "c above 5"),
        (pa.EpsilonGreedy(c=6, d=0.2), NINE, "d at most 0.1"),
        (pa.CUSUMUCB(), NINE, "upper bound"),
        (pa.Exp3(), pa.Bandit(pa.Gaussian([0, 1])), r"\[0, 1\]"),
    ]:
        with pytest.raises(pa.InputError, match=cause):
            policy.upper_bound(problem)


@pytest.mark.parametrize(
    ("problem", "constants"),
    [
        (NINE, [7.516516, 11.820215, 13.589286]),
        (RARE, [17.445174, 29.169583, 65.416667]),
        (BETA, [38.604823, 60.052750, 60.215179]),
        (pa.Bandit(pa.Bernoulli(1 - RARE.means), minimize=True), [17.445174, 29.169583, 65.416667]),
    ],
)
def test_constants_of_the_guarantees(problem, constants):
    policies = pa.KLUCB(), pa.UCBoostD(), pa.UCBoostD(distances="sq"), pa.Thompson()
    found = [policy.upper_bound(problem).constant for policy in policies]
    assert found == pytest.approx([*constants, constants[0]], abs=1e-6)
    stepped = [pa.UCBoostEpsilon(epsilon=e).upper_bound(problem).constant for e in (1e-9, 0.001, 0.5)]
    assert stepped[0] == pytest.approx(constants[0], rel=1e-5)
    assert stepped[0] < stepped[1] < stepped[2] <= constants[2] + 1e-6


def test_finite_time_guarantees():
    gaps = np.arange(1, 9) / 10
    textbook = 8 * math.log(1e4) * (1 / gaps).sum() + (1 + math.pi**2 / 3) * gaps.sum()
    assert pa.UCB1().upper_bound(NINE)(1e4) == pytest.approx(textbook)
    assert pa.Exp3().upper_bound(NINE)(1e4) == pytest.approx(2.63 * math.sqrt(9e4 * math.log(9)), rel=0.004)
    assert pa.EpsilonGreedy(c=6).upper_bound(NINE).constant == pytest.approx(600 * gaps.sum())
    gaussian = pa.Bandit(pa.Gaussian([-200, -300], sd=100))
    assert pa.KLUCB().upper_bound(gaussian).constant == pa.Thompson().upper_bound(gaussian).constant == 200
    for problem, name in (NINE, "ucb1"), (gaussian, "ucb1:c=1.6"), (NINE, "exp3"), (NINE, "exp3:gamma=0.3"):
        bound = as_policy(name).upper_bound(problem)
        assert not bound.asymptotic
        assert bound(5000) / 15 < finals(problem, name, 5000, 20).mean() < bound(5000)


@pytest.mark.parametrize("n_arms", [2, 3, 10, 1000])
def test_minimax_bound_is_between_the_published_rates(n_arms):
    bound = pa.minimax_bound(pa.bandit_structure(n_arms, family="bernoulli"))
    for horizon in 1, 2, 5, 30, 1000, 10**4, 10**9:
        rate = min(math.sqrt(n_arms * horizon), horizon)
        assert rate / 20 <= bound(horizon) <= rate / 4
    gaussian = pa.minimax_bound(pa.Bandit(pa.Gaussian(np.zeros(n_arms), sd=3)))
    assert gaussian(400) == pytest.approx(3 * (1 - 1 / n_arms) ** 2 * math.sqrt(400 * n_arms) / 2)


@pytest.mark.parametrize("policy", ["thompson", "kl-ucb"])
def test_no_policy_beats_the_minimax_bound_on_its_hard_instance(policy):
    problem = pa.Bandit(pa.Bernoulli([0.5] * 9 + [0.5 + 0.45 * math.sqrt(10 / 1000)]))
    assert finals(problem, policy, 1000, 50).mean() > pa.minimax_bound(problem)(1000) > 15
