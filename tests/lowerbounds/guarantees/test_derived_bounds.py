import itertools
import math

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.lowerbounds.guarantees.drifting import discount_memory, window_memory

TWO_PIECES = pa.Piecewise([[0.95, 0.05, 0.1], [0.1, 0.9, 0.05]], starts=[0, 400_000])


def drawn(problem, policy, horizon, runs=2):
    result = pa.simulate(problem, policy, horizon, runs=runs)
    bound = policy.upper_bound(problem)
    regret = result.regret[policy.label].mean(axis=0)
    return regret, np.array([bound(t, horizon) for t in result.checkpoints])


@pytest.mark.parametrize("policy", [pa.SWUCB(changes=1), pa.DUCB(changes=1), pa.Rexp3(changes=1)])
def test_drifting_bounds_hold_and_are_not_trivial(policy):
    regret, bound = drawn(TWO_PIECES, policy, 10**6)
    assert (regret <= bound + 1e-6).all()
    assert bound[-1] < 0.3 * 0.85 * 10**6
    flipping = policy.upper_bound(pa.Flipping())
    assert flipping(10**12) / flipping(10**10) < 100 ** (0.67 if policy.name == "rexp3" else 0.56)
    with pytest.raises(pa.InputError, match="path"):
        policy.upper_bound(pa.Switching())


def test_the_chance_of_a_deviation_covers_the_worst_count():
    walks, counts = np.random.default_rng(0).standard_normal((20_000, 50)), np.arange(1, 51)
    radius = 2 * math.sqrt(0.6 * math.log(50))
    seen = (walks.cumsum(axis=1) >= radius * np.sqrt(counts)).any(axis=1).mean()
    assert 0 < seen < window_memory(50, 0.6).deviation
    weights = 0.98 ** np.arange(50)
    seen = ((walks * weights).cumsum(axis=1) >= radius * np.sqrt(weights.cumsum())).any(axis=1).mean()
    assert 0 < seen < discount_memory(0.98, 0.6, 2).deviation


def test_bounds_under_drift_grow_like_a_root():
    bound = pa.drift_bound(pa.Flipping())
    divergence = 0.5 * math.log(0.5 / 0.9) + 0.5 * math.log(0.5 / 0.1)
    assert bound(10**10) == pytest.approx(math.sqrt(0.3 * 0.1 * 10**10 / (8 * math.e * divergence)), rel=1e-3)
    costs = pa.Bandit(pa.Bernoulli([0.5, 0.2]), minimize=True)
    assert pa.drift_bound(costs)(10**10) == pytest.approx(bound(10**10))
    noisy = pa.Bandit(pa.Gaussian([0, 1]))
    assert pa.minimax_bound(noisy, changes=3)(800) == pytest.approx(2 * pa.minimax_bound(noisy)(800))
    with pytest.raises(pa.InputError, match="one best arm"):
        pa.drift_bound(pa.Bandit(pa.Gaussian([1, 1])))


def test_ucb_lp_bound_on_two_lone_arms():
    # Arm 1 is last played in phase 3, since 0.4 ≤ 2 · 2^-2, and then has 2 · 4³ ln T plays.
    problem = pa.GraphBandit([], pa.Bernoulli([0.9, 0.5]))
    assert pa.UCBLP().upper_bound(problem).constant == pytest.approx(0.4 * 2 * 4**3)


@pytest.mark.parametrize("seed", range(6))
def test_elimination_bounds_hold_on_random_graphs(seed):
    graph = nx.gnp_random_graph(8, 0.3, seed=seed, directed=seed % 2)
    problem = pa.GraphBandit(
        graph, pa.Bernoulli(np.random.default_rng(seed).choice([0.1, 0.4, 0.65, 0.9], 8))
    )
    for policy in pa.UCBLP(), pa.GraphElimination():
        regret, bound = drawn(problem, policy, 200_000)
        assert (regret <= bound).all()
        assert bound[-1] < 200_000 * problem.gaps.max() / 2
        assert pa.lower_bound(problem).lower * math.log(200_000) <= bound[-1]


def test_ts_u_gains_from_independence_on_a_directed_graph():
    rng, order = np.random.default_rng(0), list(itertools.combinations(range(200), 2))
    graph = pa.FeedbackGraph(order, directed=True)
    problems = [pa.GraphBandit(graph, pa.Bernoulli(rng.random(200))) for _ in range(5)]
    bound = pa.TSU().upper_bound(problems[0])(10**4)
    assert bound == pytest.approx(100 + math.sqrt(math.log(200) * 10**4 * 2 * math.log(4 * 200**2 * 100)))
    assert bound < pa.TSN().upper_bound(problems[0])(10**4)
    assert np.mean([pa.simulate(each, "ts-u", 10**4).regret["ts-u"][0, -1] for each in problems]) < bound


def test_clusters_of_a_coverage_problem_are_its_pages():
    problem = pa.load(pa.load("coverage-ads").spec() | {"oracle": "exact"})
    bounds = pa.regret_bounds(problem)
    # Each of the three pages has two edges, which halves the sum.
    slopes = [bounds[name](math.e) - bounds[name](1) for name in ("max-norm", "max-norm-clustered")]
    assert slopes[1] == pytest.approx(slopes[0] / 2)


def rarely_seen(chance):
    return pa.OracleProblem(
        pa.Bernoulli([0.9, 0.1]),
        value=lambda action, means: means[action].sum(),
        oracle=pa.ApproximationOracle(lambda means, rng: np.lexsort((rng.random(2), -means))[:1], 1, 1),
        trigger=lambda action, outcomes, rng: action[: rng.random() < chance],
        trigger_probabilities=lambda action, means: chance * np.eye(2)[action[0]],
        actions=[[0], [1]],
        max_norm=1,
        tpm=1 / chance,
    )


def test_regret_grows_like_one_over_the_chance_of_a_trigger():
    regrets = {
        p: pa.simulate(rarely_seen(p), "cucb", 3000, runs=5).regret["cucb"][:, -1].mean() for p in (1, 0.1)
    }
    assert 6 < regrets[0.1] / regrets[1] < 14
    assert all(regrets[0.1] < bound(3000) for bound in pa.regret_bounds(rarely_seen(0.1)).values())


def test_the_pac_bound_lies_between_the_exact_one_and_nothing():
    problem = pa.SemiBandit(pa.SpanningTrees(nx.complete_graph(4)), pa.Bernoulli(np.linspace(0.2, 0.7, 6)))
    exact = pa.sample_bound(problem).upper * 0.9 * math.log(19)
    assert exact / 4 < pa.pac_sample_bound(problem, 1e-9) < exact
    assert pa.pac_sample_bound(problem, 0.05) < pa.identify(problem, "clucb-pac", epsilon=0.05).samples[0]
    equal = pa.SemiBandit(pa.MSets(10, 3, exact=True), pa.Gaussian(np.zeros(10), 2))
    assert pa.pac_sample_bound(equal, 0.1) == pytest.approx(10 * 800 * math.log(0.25 / 0.05 / 0.95) / 2)
    with pytest.raises(pa.InputError, match="matroid"):
        pa.pac_sample_bound(pa.load("matching-5x5"), 0.1)


def test_the_bound_of_escb_is_above_its_regret_and_the_lower_bound():
    problem = pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian(np.eye(3).ravel(), np.linspace(0.5, 1, 9)))
    exact, approximate = (cls(exploration="theory").upper_bound(problem) for cls in (pa.ESCB, pa.AESCB))
    # Every item lies in a matching that swaps two rows, and so has the least gap 2.
    assert exact.constant == pytest.approx(4 * (2 + math.log(6)) * (problem.rewards.sd**2).sum() / 2)
    assert approximate.constant in (exact.constant, 4 * exact.constant)
    regret = pa.simulate(problem, {"": "escb:exploration=theory"}, 20_000).regret[""][0, -1]
    assert pa.lower_bound(problem).upper * math.log(20_000) < regret < exact(20_000)
    for policy in pa.ESCB(), pa.AESCB(exploration="theory", delta=0.1):
        with pytest.raises(pa.InputError, match="implemented"):
            policy.upper_bound(problem)


def test_a_bound_refuses_a_problem_that_its_proof_does_not_cover():
    unimodal = pa.StructuredBandit(pa.Bernoulli([0.2, 0.7, 0.3]), pa.Unimodal())
    for problem in unimodal, pa.Bandit(pa.Poisson([1, 2])):
        for bound in pa.minimax_bound, pa.drift_bound, lambda each: pa.pac_sample_bound(each, 0.1):
            with pytest.raises(pa.InputError, match="implemented"):
                bound(problem)
    with pytest.raises(pa.InputError, match="two ends"):
        pa.minimax_bound(pa.Bandit(pa.Gaussian([0, 1]), mean_range=(0, 1)))
    for policy in pa.FPL(), pa.OSMD():
        with pytest.raises(pa.InputError, match="fixed action"):
            policy.upper_bound(TWO_PIECES)
