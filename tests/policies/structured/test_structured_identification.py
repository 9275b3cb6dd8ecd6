import itertools

import cvxpy as cp
import numpy as np
import polyarm as pa
import pytest
from polyarm.policies.exploration.structured import pair_rates
from polyarm.policies.exploration.thresholds import THRESHOLDS, Threshold
from polyarm.policies.structured.arms import arms_of
from scipy.optimize import minimize
from scipy.special import rel_entr

CONCAVE = pa.Polyhedron(np.diff(np.eye(5), 2, axis=0), 0)
MEANS = np.array([0.3, 0.55, 0.6, 0.5, 0.2])
KL = {
    pa.Poisson: lambda a, b: rel_entr(a, b) + b - a,
    pa.Exponential: lambda a, b: a / b - 1 - np.log(a / b),
}


@pytest.mark.parametrize(
    "rewards",
    [pa.Gaussian(MEANS, sd=[1, 0.1, 2, 1, 3]), pa.Bernoulli([1e-3, 0.5, 0.999]), pa.Exponential([0.1, 5, 1])],
    ids=repr,
)
def test_the_rates_of_the_pair_tests_solve_the_program_of_a_plain_bandit(rewards):
    env = pa.Bandit(rewards)
    arms, best = arms_of(env.structure, np.random.default_rng(0)), int(env.means.argmax())
    arms.values[:] = env.means
    rates, _ = pair_rates(arms, best, np.flatnonzero(env.means < env.means[best]))
    bound = pa.sample_bound(env)
    assert rates.sum() == pytest.approx(bound.value, rel=0.02)
    assert rates / rates.sum() == pytest.approx(bound.proportions, abs=0.02)


@pytest.mark.parametrize(("count", "delta"), [(1, 0.5), (3, 0.05), (100, 0.05), (10**6, 1e-30)])
def test_at_the_family_threshold_the_mixture_of_the_proof_has_reached_one_over_delta(count, delta):
    level = Threshold(THRESHOLDS.index("exponential-family"), -np.log(delta), 1.0).at(count, float(count))
    roots = np.linspace(0, np.sqrt(level / count), 200_001)
    mixture = 1 / 17 + 16 / 17 / 2 * np.trapezoid(np.exp(count * roots**2) / (1 + roots) ** 2, roots)
    assert 1 <= mixture * delta < 3


def finished(env, **parameters):
    search = pa.TrackAndStop(**parameters).start(env.structure)
    search.play(env.rewards, 1)
    assert search.certified
    return search


def test_a_stop_on_concave_means_has_the_evidence_that_its_proof_needs():
    means = np.array([0, 0.5, 0.9, 1, 0.5])
    search = finished(pa.StructuredBandit(pa.Gaussian(means), CONCAVE), delta=1e-6)
    assert search.answer == [3]
    x, counts = cp.Variable(5), search.counts
    for rival in 0, 1, 2, 4:
        pair = counts[[rival, 3]]
        evidence = (search.means[3] - search.means[rival]) ** 2 / 2 / (1 / pair).sum()
        cost = cp.Minimize(counts / 2 @ (x - search.means) ** 2)
        joint = cp.Problem(cost, [cp.diff(x, 2) <= 0, x[rival] >= x[3]]).solve()
        assert (
            evidence > np.log(8e6) + np.log1p(pair).sum() / 2
            or joint > np.log(2e6) + np.log1p(counts).sum() / 2
        )


def test_a_finite_set_saves_most_samples():
    models = [[0.5, 0.4, 0.1], [0.5, 0.6, 0.3], [0.3, 0.4, 0.5], [0.5, 0.45, 0.7]]
    env = pa.StructuredBandit(pa.Bernoulli(models[0]), pa.FiniteSet(models))
    search, rng = pa.TrackAndStop(delta=1e-20).start(env.structure), np.random.default_rng(0)
    while not search.done:
        arm = search.ask()
        search.tell(arm, rng.random() < env.means[arm])
    ones = np.round(search.means * search.counts)
    likelihoods = np.log(models) @ ones + np.log1p(-np.array(models)) @ (search.counts - ones)
    assert search.answer == [0]
    assert likelihoods[0] - likelihoods[1:].max() > np.log(6e20)
    assert search.samples < 2 * pa.sample_bound(env).value * np.log(1e20)


def test_a_run_ends_at_its_limit():
    env = pa.StructuredBandit(pa.Bernoulli([0.2, 0.5, 0.5]), pa.Unimodal())
    for limit in 2, 777:
        found = pa.identify(env, max_samples=limit)
        assert (found.samples[0], found.statuses) == (limit, ["not-certified"])


def test_thresholds_that_do_not_fit_the_family_are_refused():
    with pytest.raises(pa.InputError, match="needs sub-Gaussian noise"):
        pa.identify(pa.Bandit(pa.Poisson(MEANS)), threshold="sub-gaussian")
    with pytest.raises(pa.InputError, match="whole actions only with sub-Gaussian"):
        pa.identify(pa.SemiBandit(pa.MSets(5, 2), pa.Poisson(MEANS)), by="actions")


@pytest.mark.slow
@pytest.mark.parametrize("family", KL)
@pytest.mark.parametrize("costs", [False, True])
def test_a_stop_on_matchings_has_the_evidence_that_its_proof_needs(family, costs):
    means = np.array([3, 0.5, 0.1, 1, 2, 0.01 * (family is pa.Exponential), 0.2, 1.5, 1])
    env = pa.SemiBandit(pa.Matchings(3, 3, perfect=True), family(means), costs)
    search = finished(env)
    assert search.answer == sorted(env.best_action)
    counts, estimates, best = search.counts, search.means, np.isin(np.arange(9), search.answer)
    for columns in itertools.permutations(range(3)):
        row = np.isin(np.arange(9), 3 * np.arange(3) + columns) - 1.0 * best
        for start in np.random.default_rng(0).normal(size=(3 * int(row.any()), 9)):
            found = minimize(
                lambda logs: counts @ KL[family](estimates, np.exp(logs)),
                start,
                bounds=[(-20, 5)] * 9,
                constraints={"type": "eq", "fun": lambda logs, row=row: row @ np.exp(logs)},
            )
            assert not found.success or found.fun > np.log(20) + np.log(counts[row != 0]).sum() / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "env",
    [
        pa.Bandit(pa.Poisson([0.1, 0.05, 0])),
        pa.Bandit(pa.Exponential([1, 1.3, 4]), minimize=True),
        pa.StructuredBandit(pa.Gaussian([0, 0, 0, 0.4, 0.1]), pa.Unimodal()),
        pa.StructuredBandit(pa.Gaussian([0, 0.4, 0, 0]), pa.Sparse(1)),
        pa.StructuredBandit(pa.Bernoulli([0.5, 0.4]), pa.FiniteSet([[0.5, 0.4], [0.4, 0.5]])),
        pa.StructuredBandit(pa.Poisson(4 * MEANS), CONCAVE),
    ],
    ids=lambda env: env.structure.model,
)
def test_the_error_rate_is_kept(env):
    found = pa.identify(env, delta=0.3, runs=60)
    assert found.certified.all()
    assert found.error_rate <= 0.3


@pytest.mark.slow
@pytest.mark.parametrize("family", [pa.Gaussian, pa.Bernoulli, pa.Poisson, pa.Exponential])
@pytest.mark.parametrize(
    "means_set",
    [
        pa.Unimodal(),
        CONCAVE,
        pa.Multimodal(None, 2),
        pa.Lipschitz.between(range(5), 0.3),
        pa.Sparse(5),
        pa.Union([CONCAVE, pa.Sparse(1)]),
        pa.ConvexSet(lambda means: [cp.norm(means) <= 1.03]),
    ],
    ids=str,
)
def test_samples_come_near_the_bound_as_delta_falls(family, means_set):
    found = pa.identify(pa.StructuredBandit(family(MEANS), means_set), delta=1e-200)
    assert found.answers == [[2]]
    assert 0.7 < found.samples[0] / found.least_samples < 1.5
