"""Cone and quadratic programs against closed forms."""

import math

import cvxpy as cp
import numpy as np
import pytest
from polyarm.core.clock import time_limit
from polyarm.core.errors import InputError
from polyarm.oracles.backends import SOLVERS, has_cones, solve_conic

CONIC = ["auto", "cvxpy:clarabel", "cvxpy:scip", "cvxpy:scs"]


@pytest.mark.parametrize("solver", CONIC)
@pytest.mark.parametrize(("sense", "expected"), [(cp.Minimize, 2), (cp.Maximize, 12)])
def test_a_linear_function_on_a_ball(solver, sense, expected):
    x = cp.Variable(2)
    best = solve_conic(cp.Problem(sense(np.array([3, 4]) @ x + 7), [cp.norm(x) <= 1]), solver)
    assert best.status == "optimal"
    assert [best.value, best.bound] == pytest.approx([expected] * 2, rel=1e-6)
    assert np.abs(x.value) == pytest.approx([0.6, 0.8], abs=1e-3)


@pytest.mark.parametrize("solver", [*CONIC, "cvxpy:highs", "cvxpy:osqp"])
def test_a_projection_with_a_parameter(solver):
    x, point = cp.Variable(2), cp.Parameter(2)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - point) + point[0]), [cp.sum(x) <= 0])
    for size in (1.0, 3.0):
        point.value = np.full(2, size)
        best = solve_conic(problem, solver)
        assert best.status == "optimal"
        assert [best.value, best.bound] == pytest.approx([2 * size**2 + size] * 2, rel=1e-6)


def test_integer_points_in_a_disc():
    x = cp.Variable(2, integer=True)
    best = solve_conic(cp.Problem(cp.Maximize(3 * x[0] + 2 * x[1] + 1), [cp.norm(x) <= 2.5]))
    assert (best.status, best.value, best.bound) == ("optimal", pytest.approx(9), pytest.approx(9))


@pytest.mark.parametrize("solver", [*CONIC, "cvxpy:highs"])
def test_no_optimum(solver):
    x = cp.Variable(2)
    x.value = np.zeros(2)
    for constraints in ([x >= 1, cp.sum(x) <= 1], [np.zeros(2) @ x >= 1, x <= 1]):
        best = solve_conic(cp.Problem(cp.Maximize(x[0]), constraints), solver)
        assert (best.status, best.value, best.found, x.value) == ("infeasible", -math.inf, False, None)
    best = solve_conic(cp.Problem(cp.Maximize(x[0]), [x[0] >= x[1]]), solver)
    assert (best.status, best.bound) == ("unbounded", math.inf)


@pytest.mark.parametrize("seconds", [0, 1e-4, 0.2])
def test_a_time_limit_gives_a_true_interval(seconds):
    rng = np.random.default_rng(0)
    matrix, x = rng.integers(0, 100, (6, 50)), cp.Variable(50, boolean=True)
    problem = cp.Problem(cp.Maximize(5 - cp.norm(matrix @ x - matrix @ rng.integers(0, 2, 50))))
    with time_limit(seconds):
        best = solve_conic(problem)
    assert best.status == "time-limit" or (seconds and best.value == pytest.approx(5))
    assert best.value - 1e-6 <= 5 <= best.bound + 1e-6


def test_which_solvers_have_cones():
    assert [name for name in SOLVERS if has_cones(name)] == ["cvxpy:clarabel", "cvxpy:scip"]
    others = ["native", "auto", "cvxpy:scs", "cvxpy:osqp"]
    assert [name for name in [*others, *SOLVERS] if has_cones(name, integer=True)] == ["auto", "cvxpy:scip"]
    problem = cp.Problem(cp.Minimize(cp.norm(cp.Variable(2) - 1)))
    for solver in ("cvxpy:highs", "cvxpy:osqp", "ortools:scip", "pulp:highs"):
        with pytest.raises(InputError, match="These can: cvxpy:clarabel, cvxpy:scip"):
            solve_conic(problem, solver)
