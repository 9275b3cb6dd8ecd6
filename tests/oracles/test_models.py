import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.oracles.backends import solve_linear
from small_sets import NAMES, small_set


@pytest.mark.parametrize("name", [name for name in NAMES if name != "own"])
def test_models_equal_enumeration(name):
    actions, matrix = small_set(name)
    means, variances = np.random.default_rng(0).random((2, actions.n_items)) - [[0.5], [0]]
    best = (matrix @ means + np.sqrt(matrix @ variances)).max()
    assert pa.models.escb_socp(actions, means, variances).solve(solver="SCIP") == pytest.approx(
        best, abs=1e-4
    )
    budget = np.median(matrix @ means) - 1e-3
    best = (matrix @ variances)[matrix @ means >= budget].max()
    assert pa.models.budgeted_ip(actions, variances, means, budget).solve() == pytest.approx(best, abs=1e-4)


def test_a_range_limits_the_index():
    # The first item can rise by 0.1 only, which leaves 0.99 of the region to the second.
    problem = pa.models.escb_socp(pa.MSets(2, 2), [0.9, 0.0], [1.0, 0.25], mean_range=(None, 1))
    assert problem.solve(solver="SCIP") == pytest.approx(1 + 0.5 * 0.99**0.5, abs=1e-4)


@pytest.mark.parametrize("solver", ["highspy:highs", "ortools:glop", "cvxpy:clarabel"])
def test_the_dominating_set_program_and_its_dual(solver):
    problem = pa.models.dominating_set_lp(nx.petersen_graph())
    assert solve_linear(problem, solver).value == pytest.approx(2.5)
    assert problem.var_dict["z"].value == pytest.approx(0.25)
    assert problem.constraints[0].dual_value == pytest.approx(0.25)
