"""The floor at a finite horizon."""

import math
from dataclasses import replace

import numpy as np
import polyarm as pa
import pytest
from scipy.special import rel_entr

EXAMPLES = ["bernoulli-9", "unimodal-line", "lipschitz-triangle", "concave"]
EXAMPLES += ["cascade-16", "replication", "graph-star"]


def test_two_gaussian_arms_match_a_grid():
    # With a gap of 0.5, C_ε = 0.5 · 2 / (0.5 + ε)².
    margins, regrets = np.geomspace(0.011, 3, 600)[:, None], np.linspace(0, 20, 8001)
    lost, won = regrets / (10**4 * 0.5), 100 / (10**4 * margins)
    too_low = regrets < (rel_entr(1 - lost, won) + rel_entr(lost, 1 - won)) / (0.5 + margins) ** 2
    bound = pa.lower_bound(pa.Bandit(pa.Gaussian([1, 0.5])), horizon=10**4, worst_case_regret=100)
    assert bound.value == pytest.approx(regrets[too_low.any(axis=0)].max(), abs=0.005)
    assert bound.constant == pytest.approx(1 / (0.5 + bound.margin) ** 2, rel=1e-4)


def test_the_best_margin_is_found_among_several_peaks():
    # Arm 1 can win by only 0.0002, and arm 2, which costs less to rule out, by 5.
    means, models = np.array([1, 0.5, -1]), np.array([[1, 0.5, -1], [1, 1.0002, -1], [1, 0.5, 6]])
    env = pa.StructuredBandit(pa.Gaussian(means, sd=[1, 1, 2.8]), pa.FiniteSet(models))
    both, second = 1 / 0.5002**2 + 4 * 0.4**2, 4 * 0.4**2
    for regret, margin, constant in (100, 5, second), (1, 0.0002, both):
        bound = pa.lower_bound(env, horizon=10**6, worst_case_regret=regret)
        assert (bound.margin, bound.constant) == pytest.approx((margin, constant), rel=0.01)
        assert bound.value == pytest.approx(constant * math.log(10**6 * margin / regret), rel=0.01)


def test_a_graph_of_loops_has_the_floor_of_a_plain_bandit():
    arms, terms = pa.Bernoulli([0.5, 0.4, 0.5, 0.1]), {"horizon": 10**5, "worst_case_regret": 300}
    graph, plain = (pa.lower_bound(env, **terms) for env in (pa.GraphBandit([], arms), pa.Bandit(arms)))
    assert graph.value == pytest.approx(plain.value, rel=1e-3)


@pytest.mark.parametrize("name", ["concave", "end-of-optimism", "cascade-16"])
def test_a_search_cut_short_says_so(name):
    bound = pa.lower_bound(pa.load(name), horizon=10**6, worst_case_regret=1000, time_limit=0)
    assert bound.status == "time-limit"
    assert bound.verify()


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_floor_is_saved_and_tends_to_the_asymptotic_bound(name, tmp_path):
    env = pa.load(name)
    pa.lower_bound(env, horizon=10**6, worst_case_regret=1000).save(tmp_path / "floor.json")
    floor, constant = pa.load_bound(tmp_path / "floor.json"), pa.lower_bound(env).value
    assert floor.verify()
    assert floor.status == "optimal"
    assert floor.unit == "regret in 1,000,000 rounds"
    far = pa.lower_bound(env, horizon=10**18, worst_case_regret=1000).value / math.log(10**15)
    assert 0 < floor.value / math.log(1000) < far < constant < 1.6 * far


def test_a_policy_stays_above_the_floor_of_its_own_worst_case():
    env, horizon = pa.Bandit(pa.Bernoulli([0.5, 0.4, 0.3])), 10_000
    bound = pa.lower_bound(env, horizon=horizon, worst_case_regret=100)
    for arm in 1, 2:
        alternative = pa.Bandit(pa.Bernoulli(np.where(np.arange(3) == arm, 0.5 + bound.margin, env.means)))
        assert pa.simulate(alternative, "thompson", horizon, runs=100).regret["thompson"][:, -1].mean() < 100
    assert 3 < bound.value < pa.simulate(env, "thompson", horizon, runs=100).regret["thompson"][:, -1].mean()


def test_a_certificate_holds_only_for_its_terms():
    bound = pa.lower_bound(
        pa.SemiBandit(pa.Matchings(2, 2), pa.Gaussian([1, 0, 0.5, 1])), horizon=10**5, worst_case_regret=50
    )
    assert bound.verify()
    for change in {"margin": 2 * bound.margin}, {"worst_case_regret": 60.0}, {"margin": 0.0}:
        with pytest.raises(pa.CertificateError):
            replace(bound, certificate=replace(bound.certificate, **change)).verify()


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_short_horizon_cannot_lose_more_than_every_round(name):
    bound = pa.lower_bound(pa.load(name), horizon=10, worst_case_regret=5)
    assert bound.verify()
    assert 0 <= bound.value < 10


def test_both_terms_are_needed():
    with pytest.raises(pa.InputError, match="both horizon and worst_case_regret"):
        pa.lower_bound(pa.load("concave"), horizon=100)
