import numpy as np
import polyarm as pa
import pytest
from small_sets import NAMES, small_set


def problems(matrix, count, signed=True):
    """Real and tied numbers, with budgets that are met exactly, with room, or by no action."""
    rng, d = np.random.default_rng(0), matrix.shape[1]
    for k in range(count):
        weights, amounts = rng.normal(size=(2, d)) if k % 2 else rng.integers(-2, 4, (2, d)) * 1.0
        if k % 5 == 0:
            weights *= 10 ** rng.uniform(-4, 4, d)
        weights, sums = weights if signed else abs(weights), matrix @ amounts
        budget = rng.choice(sums) + rng.choice([0, 0.3])
        met = sums >= budget - 1e-12
        yield weights, amounts, budget, (matrix @ weights)[met].max() if met.any() else None


def check(actions, answer, weights, amounts, budget, best, epsilon=1):
    if best is None:
        assert answer is None
        return
    assert answer.items in actions
    assert amounts[answer.items].sum() >= budget - 1e-12
    assert answer.value == pytest.approx(weights[answer.items].sum())
    slack = 1e-7 * (1 + abs(best))
    assert best - slack <= answer.upper <= answer.value / epsilon + slack


@pytest.mark.parametrize("epsilon", [1, 0.5])
@pytest.mark.parametrize("name", NAMES)
def test_budgeted_equals_enumeration(name, epsilon):
    actions, matrix = small_set(name)
    for *problem, best in problems(matrix, 30 if name == "own" else 300, signed=epsilon == 1):
        check(actions, pa.oracles.budgeted(actions, *problem, epsilon=epsilon), *problem, best, epsilon)


@pytest.mark.parametrize(
    ("name", "solver"),
    [
        ("trees", "highspy:highs"),
        ("routes", "cvxpy:scip"),
        ("matchings", "ortools:cp-sat"),
        ("dag", "pulp:highs"),
    ],
)
def test_a_named_solver_runs_the_public_model(name, solver):
    actions, matrix = small_set(name)
    for *problem, best in problems(matrix, 8):
        with pa.record_models() as models:
            check(actions, pa.oracles.budgeted(actions, *problem, solver=solver), *problem, best)
        assert str(models.conic[0].objective) == str(pa.models.budgeted_ip(actions, *problem).objective)


def test_an_approximation_refuses_negative_weights():
    with pytest.raises(pa.InputError, match="weights"):
        pa.oracles.budgeted(pa.MSets(2, 1), [1, -1], [1, 1], 0, epsilon=0.5)
