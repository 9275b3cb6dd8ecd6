import numpy as np
import polyarm as pa
import pytest
from polyarm.oracles.backends import open_model
from small_sets import NAMES, small_set


@pytest.mark.parametrize(
    ("policy", "minimize"), [("escb-kl", True), ("escb-kl", False), ("escb:solver=highspy:highs", False)]
)
def test_the_first_free_choice_among_equal_arms_is_random(policy, minimize):
    env = pa.Bandit(pa.Bernoulli([0, 0, 0]), minimize)
    chosen = (pa.simulate(env, [policy], 4, runs=45).plays[policy] - 1).sum(axis=0)
    assert chosen.min() >= 7


def test_escb_kl_on_costs_of_zero_favours_no_route():
    env = pa.SemiBandit(
        pa.Paths([(0, 1), (1, 3), (0, 2), (2, 3)], 0, 3), pa.Bernoulli([0] * 4), minimize=True
    )
    chosen = (pa.simulate(env, ["escb-kl"], 3, runs=60).plays["escb-kl"] - 1).sum(axis=0)
    assert chosen.min() >= 18


@pytest.mark.parametrize("solver", ["cvxpy:highs", "cvxpy:scip", "ortools:scip"])
@pytest.mark.parametrize("offset", [1e6, 1e9, -1e9 * np.eye(16)[0]])
def test_a_solver_is_exact_under_an_offset_or_beside_an_outlier(solver, offset):
    rng, actions = np.random.default_rng(0), pa.Matchings(4, 4)
    for _ in range(3):
        means, variances = rng.random(16) + offset, rng.random(16)
        best = max(means[items].sum() + np.sqrt(variances[items].sum()) for items in actions)
        answer = pa.oracles.escb(actions, means, variances, solver)
        assert answer.status == "optimal"
        assert [answer.value, answer.upper] == pytest.approx([best, best], rel=0, abs=1e-3)


def test_scipy_closes_its_gap():
    rng = np.random.default_rng(0)
    for _ in range(3):
        weights = rng.integers(1000, 2000, 14)
        actions, values = pa.Knapsack(weights, weights.sum() // 2), 1e4 + weights / 1e3
        solution = open_model(actions.model(), "cvxpy:scipy").maximize(values)
        best = values[actions.argmax(values)].sum()
        assert [solution.value, solution.bound] == pytest.approx([best, best], rel=1e-10)


@pytest.mark.parametrize(
    ("name", "solver"),
    [*((name, "auto") for name in NAMES), ("matchings", "highspy:highs"), ("dag", "cvxpy:scip")],
)
def test_an_item_of_huge_cost_hides_no_difference(name, solver):
    (actions, matrix), rng = small_set(name), np.random.default_rng(0)
    for item in range(3):
        means, variances = rng.random((2, actions.n_items))
        others = matrix[matrix[:, item] == 0]
        best, budget = (others @ means + np.sqrt(others @ variances)).max(), np.median(others @ means) - 1e-3
        heaviest, means[item] = (others @ variances)[others @ means >= budget].max(), -1e18
        assert pa.oracles.escb(actions, means, variances, solver).value == pytest.approx(best)
        assert pa.oracles.aescb(actions, means, variances, 0.01, solver).value > best - 0.05
        assert pa.oracles.budgeted(actions, variances, means, budget, solver).value == pytest.approx(heaviest)
