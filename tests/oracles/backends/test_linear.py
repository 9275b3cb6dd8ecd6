"""The same checks on every back end, against enumeration, closed forms and SciPy."""

import itertools
import math

import numpy as np
import pytest
from polyarm.core.clock import time_limit
from polyarm.core.errors import InputError
from polyarm.oracles.backends import SOLVERS, ModelBuilder, check_solver, open_model, write_mps
from polyarm.oracles.backends.engine import Claim
from scipy.optimize import linprog

LINEAR = [name for name in SOLVERS if name != "ortools:cp-sat"]
INTEGER = [name for name in SOLVERS if name not in ("cvxpy:clarabel", "ortools:glop")]
MIXED = [name for name in INTEGER if name in LINEAR]
INF = math.inf


def model_of(matrix, row_lower=-INF, row_upper=INF, lower=0.0, upper=INF, integer=False):
    builder = ModelBuilder()
    builder.add_columns(np.shape(matrix)[1], lower, upper, integer=integer)
    builder.add_rows(matrix, row_lower, row_upper)
    return builder.build()


def binary(matrix, row_lower=-INF, row_upper=INF):
    return model_of(matrix, row_lower, row_upper, upper=1, integer=True)


def cube(n):
    return np.array(list(itertools.product([0.0, 1.0], repeat=n)))


@pytest.mark.parametrize("solver", [*LINEAR, "cvxpy:scs"])
@pytest.mark.parametrize("unit", [1.0, 1e-9, 1e9])
def test_textbook_program_and_its_duals(solver, unit):
    model = model_of(np.array([[1, 0], [0, 2], [3, 2]]) * unit, row_upper=np.array([4, 12, 18]) * unit)
    session = open_model(model, solver)
    for solve, sign in ((session.maximize, 1), (session.minimize, -1)):
        best = solve(sign * np.array([3, 5]) / unit)
        assert best.status == "optimal"
        assert best.x == pytest.approx([2, 6], abs=1e-6)
        assert [best.value * unit, best.bound * unit] == pytest.approx([36 * sign] * 2)
        assert best.duals * unit**2 == pytest.approx(sign * np.array([0, 1.5, 1]), abs=1e-6)


@pytest.mark.parametrize("solver", LINEAR)
def test_duals_of_equalities_and_ranges(solver):
    best = open_model(model_of(np.eye(4), [1, 2, 3, -INF], [1, 5, 7, INF], upper=9), solver).minimize(
        [2, 3, -4, 1]
    )
    assert best.value == pytest.approx(2 + 6 - 28)
    assert best.duals == pytest.approx([2, 3, -4, 0], abs=1e-6)


@pytest.mark.parametrize("solver", LINEAR)
def test_a_changing_model_agrees_with_a_fresh_solve(solver):
    rng = np.random.default_rng(0)
    matrix, sides, upper = rng.random((2, 3)), np.ones(2), np.full(3, 2.0)
    session = open_model(model_of(matrix, row_upper=sides, upper=upper), solver)
    for step in rng.permutation(12) % 3:
        if step == 0:
            matrix, sides = np.vstack([matrix, rng.random(len(upper))]), np.append(sides, 0.7)
            session.add_rows(matrix[-1], -INF, 0.7)
        elif step == 1:
            upper = rng.choice([0.0, 0.4, INF], len(upper))
            session.set_bounds(0, upper)
        else:
            sides = rng.random(len(sides))
            session.set_row_bounds(-INF, sides)
        costs = rng.normal(-1, 1, len(upper))
        best = session.minimize(costs)
        assert best.status == "optimal"
        expected = linprog(costs, matrix, sides, bounds=[(0, each) for each in upper]).fun
        assert [best.value, best.bound] == pytest.approx([expected] * 2, abs=1e-6)


@pytest.mark.parametrize("solver", INTEGER)
@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_near_tied_knapsacks(solver, unit):
    rng, points = np.random.default_rng(1), cube(10)
    for _ in range(3):
        weights = rng.integers(5, 15, 10).astype(float)
        values = (weights + 1e-8 * rng.random(10)) * unit
        best = open_model(binary([weights * unit], row_upper=45.5 * unit), solver).maximize(values)
        feasible = points[points @ weights <= 45.5]
        assert best.status == "optimal"
        assert best.x.tolist() == feasible[np.argmax(feasible @ values)].tolist()
        assert best.value == values @ best.x <= best.bound


@pytest.mark.parametrize("solver", INTEGER)
def test_a_row_broken_by_less_than_the_tolerance(solver):
    best = open_model(binary([[0.5, 0.5 + 1e-11, 0.3]], row_upper=1), solver).maximize([3, 2, 1])
    assert (best.status, best.x.tolist()) == ("optimal", [1, 0, 1])
    assert open_model(binary([[0.1, 0.2]], row_upper=0.3), solver).maximize([1, 1]).value == 2


@pytest.mark.parametrize("solver", MIXED)
def test_continuous_columns_stay_continuous(solver):
    model = model_of([[1, 1]], row_upper=2.46, upper=[1.5, 9], integer=[True, False])
    assert open_model(model, solver).maximize([2, 1]).x == pytest.approx([1, 1.46])


@pytest.mark.parametrize("solver", SOLVERS)
def test_infeasible_models(solver):
    whole = solver in INTEGER
    for matrix, lower in (([[1, 1]], 3), ([[0, 0]], 1), ([[1, 1]], INF)):
        best = open_model(model_of(matrix, lower, upper=1, integer=whole), solver).maximize([1, 1])
        assert (best.status, best.x, best.value, best.bound) == ("infeasible", None, -INF, -INF)
    session = open_model(model_of([[1, 1], [0, 0]], upper=1, integer=whole), solver)
    session.set_bounds([1, 0], [0, 1])
    assert session.minimize([1, 1]).status == "infeasible"
    session.set_bounds([1, 0], 1)
    assert session.minimize([1, 1]).value == pytest.approx(1)
    assert session.minimize([0, 0]).status == "optimal"


@pytest.mark.parametrize("solver", LINEAR)
def test_unbounded_is_told_from_infeasible(solver):
    for whole in {False, solver in INTEGER}:
        best = open_model(model_of([[1, -1]], row_upper=1, integer=whole), solver).maximize([1, 1])
        assert (best.status, best.bound) == ("unbounded", INF)
        both = model_of([[1, -1], [-1, 1]], row_upper=-1, integer=whole)
        assert open_model(both, solver).maximize([1, 1]).status == "infeasible"


@pytest.mark.parametrize("solver", LINEAR)
def test_models_without_rows_or_columns(solver):
    assert open_model(model_of(np.zeros((0, 2)), upper=1), solver).maximize([2, 0]).value == pytest.approx(2)
    session = open_model(model_of(np.zeros((1, 0)), 1), solver)
    assert session.minimize([]).status == "infeasible"
    free = open_model(model_of(np.zeros((1, 2)), lower=-INF), solver).minimize([0, 0])
    assert (free.status, free.value) == ("optimal", 0)


def market_split(rows=6, columns=50):
    """A model that no solver finishes, with easy points and a planted optimum of 0."""
    rng = np.random.default_rng(0)
    matrix = rng.integers(0, 100, (rows, columns))
    sides = matrix @ rng.integers(0, 2, columns)
    upper = [1] * columns + [5000] * rows
    model = model_of(np.hstack([matrix, np.eye(rows)]), sides, sides, upper=upper, integer=True)
    return model, np.array([0.0] * columns + [1.0] * rows)


@pytest.mark.parametrize("solver", INTEGER)
def test_a_time_limit_gives_a_true_interval(solver):
    model, costs = market_split()
    session = open_model(model, solver)
    for seconds in (0, 1e-3, 0.2):
        with time_limit(seconds):
            best = session.maximize(-costs)
        assert best.status == "time-limit" or (seconds and best.value == 0)
        assert best.value <= 0 <= best.bound + 1e-9
        assert best.x is None or (model.matrix @ best.x == model.row_lower).all()


def test_time_spent_in_earlier_solves_does_not_count(monkeypatch):
    rng = np.random.default_rng(0)
    session = open_model(model_of(rng.random((30, 30)), row_upper=1))
    session.maximize(rng.random(30))
    highs = session._engine.highs
    spent = highs.getRunTime()
    monkeypatch.setattr("polyarm.oracles.backends.highs.time_left", lambda: 1000.0)
    session.maximize(rng.random(30))
    assert highs.getOptions().time_limit >= 1000 + spent > 1000


@pytest.mark.parametrize(
    "claim",
    [
        Claim("optimal", np.array([5.0, 5.0]), -1e9),
        Claim("optimal", np.array([np.nan, 0.0]), -1e9),
        Claim("optimal", np.zeros(2), 0.0, np.zeros(1)),
    ],
)
def test_a_false_claim_of_optimality_is_caught(claim):
    session = open_model(model_of([[1, 1]], row_upper=1))
    session._engine.minimize = lambda *_: claim
    best = session.maximize([1, 2])
    assert best.status == "inexact"
    assert best.value <= 2 <= best.bound


def test_highs_runs_after_other_code_chose_more_threads():
    import highspy

    highspy.Highs.resetGlobalScheduler(True)
    other = highspy.Highs()
    other.silent()
    other.setOptionValue("threads", 2)
    other.maximize(other.addBinary() + other.addBinary())
    for solver in ("cvxpy:highs", "highspy:highs"):
        assert open_model(binary([[2, 3]], row_upper=4), solver).maximize([1, 2]).value == 2


def test_a_back_end_that_cannot_take_a_model_names_those_that_can():
    for solver in ("cvxpy:clarabel", "ortools:glop", "cvxpy:scs", "native"):
        with pytest.raises(InputError, match=r"integer program. These can: highspy:highs.*cp-sat"):
            open_model(binary([[1]]), solver)
    with pytest.raises(InputError, match="cannot take a mixed-integer"):
        open_model(model_of([[1, 1]], integer=[True, False]), "ortools:cp-sat")


def test_names():
    names = ["auto", "native", "cvxpy:scs", *SOLVERS]
    assert [check_solver(name) for name in names] == names
    assert check_solver("cvxpy:SCS") == "cvxpy:scs"
    with pytest.raises(InputError, match="Did you mean 'native'"):
        check_solver("Native")
    with pytest.raises(InputError, match="Did you mean 'ortools:glop'"):
        check_solver("ortools:glob")
    for name in ("cvxpy:nothing", None, ""):
        with pytest.raises(InputError, match="Unknown solver"):
            check_solver(name)


def test_bad_input_is_refused_and_changes_nothing():
    session = open_model(binary([[1, 1]], row_upper=1))
    for misuse in (
        lambda: session.minimize([1]),
        lambda: session.minimize([1, np.nan]),
        lambda: session.set_bounds([0, 0, 0], 1),
        lambda: session.set_row_bounds(np.nan, 1),
        lambda: session.add_rows([[1, 1, 1]], 0, 1),
        lambda: session.add_rows([[1, 1]], [0, 0], 1),
        lambda: session.add_rows([[1, INF]], 0, 1),
    ):
        with pytest.raises(InputError):
            misuse()
    assert session.maximize([1, 2]).value == 2


def test_an_mps_file_is_read_by_another_solver(tmp_path):
    import pyscipopt

    model = binary([[2, 3, 4]], row_upper=6)
    write_mps(model, [-3, -4, -5], tmp_path / "knapsack")
    reader = pyscipopt.Model()
    reader.hideOutput()
    reader.readProblem(str(tmp_path / "knapsack"), "mps")
    reader.optimize()
    assert reader.getObjVal() == pytest.approx(-8)
    with pytest.raises(InputError, match="Cannot write"):
        write_mps(model, [0, 0, 0], tmp_path / "absent" / "model.mps")
