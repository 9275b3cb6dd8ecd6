import itertools
import math

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.oracles.triggered.distributions import best_route

ITEMS = pa.Finite([[0.6], [0.55], [0, 1]], [[1], [1], [0.6, 0.4]])


def expectation(rewards, action, function):
    outcomes = itertools.product(*(zip(rewards.values[i], rewards.probabilities[i]) for i in action))
    return sum(math.prod(p for _, p in each) * function([x for x, _ in each]) for each in outcomes)


def regret_at(problem, policy, *rounds):
    return pa.simulate(problem, policy, rounds[-1], runs=3, checkpoints=rounds).regret[policy].mean(axis=0)


@pytest.mark.parametrize(
    ("utility", "masses"),
    [({"power": 1}, [0.237174, 0.3, 0.462826]), ({"deadline": 0.6}, [0.762826, 0.237174, 0])],
)
def test_optimism_moves_mass_to_the_good_end(utility, masses):
    state = pa.SDCB().start(pa.UtilityStructure(pa.MSets(2, 1, exact=True), utility)).state
    for outcome in [0.5] * 30 + [0.0] * 50 + [1.0] * 20:
        state.update(np.array([0]), pa.Feedback(np.array([0]), np.array([outcome]), np.ones(1)))
    state.clock[1] = 99
    state.select(100, None)
    assert np.diff(state.cdf[:3, 0], prepend=0) == pytest.approx(masses, abs=1e-6)
    assert state.cdf[:3, 1].tolist() == ([0, 0, 1] if "power" in utility else [1, 1, 1])


def test_known_values():
    assert [pa.KMax(ITEMS, 2).value(pair) for pair in ([0, 1], [0, 2], [1, 2])] == pytest.approx(
        [0.6, 0.76, 0.73]
    )
    for utility, values in (math.sqrt, [1.07238, 0.97072]), ({"power": 3}, [1.52088, 1.768]):
        problem = pa.ExpectedUtility(pa.MSets(3, 2, exact=True), ITEMS, utility)
        assert [problem.value([0, 1]), problem.value([0, 2])] == pytest.approx(values, abs=1e-5)


def test_continuous_families_match_closed_forms():
    assert pa.KMax(pa.Uniform([2, 2, 2], 6), 3).optimum == pytest.approx(5, abs=1e-12)
    assert pa.KMax(pa.Beta([0.1, 2.5], 1), 2).optimum == pytest.approx(2.6 / 3.6, abs=1e-9)
    assert pa.KMax(pa.Beta([3e5, 0.2], [7e5, 0.3]), 1).value([0]) == pytest.approx(0.3, abs=1e-9)
    logarithm = pa.ExpectedUtility(pa.MSets(1, 1, exact=True), pa.Uniform([1], 3), math.log)
    assert logarithm.optimum == pytest.approx(1.5 * math.log(3) - 1, abs=1e-6)
    pair, uniform = pa.MSets(2, 2, exact=True), pa.Uniform([0, 0], 1)
    assert pa.ExpectedUtility(pair, uniform, {"power": 2}).optimum == pytest.approx(7 / 6, abs=1e-7)
    assert pa.ExpectedUtility(pair, uniform, {"deadline": 0.7}).optimum == pytest.approx(0.245, abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_oracles_match_enumeration(seed):
    rng = np.random.default_rng(seed)
    rewards = pa.Finite(rng.integers(1, 12, (6, 3)) * 0.3, rng.dirichlet(np.ones(3), 6))
    problem = pa.KMax(rewards, 3, oracle="exact")
    best = max(expectation(rewards, action, max) for action in itertools.combinations(range(6), 3))
    assert problem.optimum == pytest.approx(best)
    values = np.unique(rewards.values)
    cdf = ((rewards.values <= values[:, None, None]) * rewards.probabilities).sum(axis=2)
    out = np.zeros(3, np.int64)
    problem.structure.distribution_oracle(len(values)).call((values, cdf, rng, out))
    assert problem.value(out) == pytest.approx(best)
    actions = pa.Knapsack([1, 2, 1, 3, 2, 1], 4) if seed % 2 else pa.Matchings(2, 3)
    utility = math.sqrt if seed % 2 else lambda total: float(total <= 3.3 + 1e-9)
    problem = pa.ExpectedUtility(actions, rewards, utility)
    best = max(expectation(rewards, action, lambda outcomes: utility(sum(outcomes))) for action in actions)
    assert problem.optimum == pytest.approx(best) == problem.value(problem.oracle_action)


@pytest.mark.parametrize("utility", [{"deadline": 14}, {"power": 3}, {"exponential_penalty": 0.4}])
def test_dominance_finds_the_best_route_of_a_dag(utility):
    rng = np.random.default_rng(0)
    paths = pa.Paths([(u, v) for u in range(7) for v in range(u + 1, min(u + 4, 8))], 0, 7, directed=True)
    masses = rng.dirichlet(np.full(9, 0.3), paths.n_items)
    problem = pa.ExpectedUtility(paths, pa.Finite(range(9), masses), utility)
    assert problem.value(best_route(paths, masses, problem.structure.utilities, rng)) == pytest.approx(
        problem.optimum
    )


def test_a_dag_with_too_many_routes_to_list():
    paths = pa.Paths(nx.DiGraph(list(nx.grid_2d_graph(8, 8).edges)), (0, 0), (7, 7))
    masses = np.random.default_rng(0).dirichlet(np.ones(3), paths.n_items)
    problem = pa.ExpectedUtility(paths, pa.Finite([1, 2, 4], masses), {"power_penalty": 1})
    assert problem.all_actions() is None
    assert problem.optimum == pytest.approx(-problem.means[paths.argmax(-problem.means)].sum())
    assert pa.simulate(problem, "sdcb", 5).plays["sdcb"].sum() == 5 * 14


@pytest.mark.parametrize("name", ["k-max", "risky-routes"])
def test_means_are_not_enough(name):
    problem = pa.load(name)
    early, late = regret_at(problem, "cucb", 10**5, 2 * 10**5)
    assert (late - early) / 10**5 > 0.15
    early, late = regret_at(problem, "sdcb", 10**4, 10**5)
    assert late < min(2.5 * early, pa.regret_bounds(problem, "sdcb").tightest(10**5)(10**5))


def test_lazy_sdcb_on_continuous_outcomes():
    problem = pa.KMax(pa.Beta([30, 27, 0.3, 2], [20, 23, 0.4, 6]), 2)
    early, late = (regret_at(problem, "lazy-sdcb", horizon)[0] for horizon in (3000, 30_000))
    assert late < 4 * early


def test_lazy_sdcb_rounds_up_and_doubles():
    learner, lengths = pa.LazySDCB().start(pa.KMaxStructure(3, 1)), []
    for t in range(1, 41):
        learner.update(action := learner.select(), pa.Feedback(action, [0.3]))
        lengths += [t] if not learner.state.counts.any() else []
    assert lengths == [4, 8, 16, 32]
    assert learner.state.values[:3] == pytest.approx([0, 2 / 6, 1])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pa.KMax(pa.Gaussian([0, 1]), 1), "Bernoulli, Finite, Beta or Uniform"),
        (lambda: pa.ExpectedUtility(pa.MSets(3, 2), ITEMS, lambda x: (x - 1) ** 2), "does both"),
        (lambda: pa.ExpectedUtility(pa.MSets(3, 2), ITEMS, {"dedline": 1}), "Did you mean 'deadline'"),
        (lambda: pa.ExpectedUtility(pa.MSets(60, 9), pa.Bernoulli([0.5] * 60), math.sqrt), "20,000 actions"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(pa.InputError, match=message):
        build()


SHORTCUTS = pa.Paths([(0, 1), (0, 1), (1, 2), (0, 2)], 0, 2, directed=True)


def test_a_steep_penalty_does_not_make_the_good_routes_tie():
    delays = pa.Finite([[1, 3], [5, 5], [1, 1], [100, 100]], [[0.5, 0.5]] * 4)
    problem = pa.ExpectedUtility(SHORTCUTS, delays, {"exponential_penalty": 0.5})
    plays = pa.simulate(problem, "sdcb", 2000).plays["sdcb"][0]
    assert plays[0] > 1800
    assert plays[3] < 20


def test_a_steep_penalty_on_continuous_delays_has_its_closed_form():
    from scipy.special import hyp1f1

    low, high = np.array([[1, 4, 1, 90], [3, 6, 2, 100]])
    problem = pa.ExpectedUtility(SHORTCUTS, pa.Uniform(low, high), {"exponential_penalty": 0.5})
    factors = (np.exp(high / 2) - np.exp(low / 2)) / (high - low) * 2
    assert problem.best_action.tolist() == [0, 2]
    assert problem.optimum == pytest.approx(-factors[0] * factors[2], rel=1e-3)
    problem = pa.ExpectedUtility(SHORTCUTS, pa.Beta([2] * 4, [12] * 4), {"exponential_penalty": 25})
    assert problem.value([0, 2]) == pytest.approx(-(hyp1f1(2, 14, 25) ** 2), rel=1e-4)


def test_rounds_earn_the_value_on_average():
    action = np.array([1, 2])
    for problem in (
        pa.KMax(ITEMS, 2),
        pa.ExpectedUtility(pa.MSets(3, 2, exact=True), ITEMS, {"deadline": 0.6}),
    ):
        world = problem.world(0, 4000)
        earned = [problem.reward(action, world.step(t, action)) for t in range(1, 4001)]
        assert np.mean(earned) == pytest.approx(problem.value(action), abs=0.03)
