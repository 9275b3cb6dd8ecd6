"""What the back ends assume of each solver: its options, its infinity, its statuses and its clock."""

import math
import signal
import threading

import cvxpy as cp
import highspy
import numpy as np
import polyarm as pa
import pytest
from ortools.linear_solver import pywraplp
from polyarm.core.errors import InputError, SolverError
from polyarm.oracles.backends import SOLVERS, ModelBuilder, highs, open_model, solve_conic, via_ortools
from polyarm.oracles.backends.dialects import dialect

LINEAR = [name for name in SOLVERS if name != "ortools:cp-sat"]


def one_row(entries, lower=-math.inf, upper=math.inf, most=math.inf, integer=False):
    builder = ModelBuilder()
    builder.add_columns(len(entries), upper=most, integer=integer)
    builder.add_rows([entries], lower, upper)
    return builder.build()


def test_every_option_is_known_to_its_solver():
    """Both libraries report a wrong name only in a value that the back ends do not read."""
    solver = highspy.Highs()
    for name, value in (highs.OPTIONS | highs.QUADRATIC_OPTIONS).items():
        assert solver.setOptionValue(name, value).name == "kOk"
    for engine, options in via_ortools._OPTIONS.items():
        solver = pywraplp.Solver.CreateSolver(engine.upper().replace("-", "_"))
        assert solver.SetSolverSpecificParametersAsString(options)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_huge_limit_is_infinite_for_all(solver):
    whole = solver == "ortools:cp-sat"
    slack = open_model(one_row([1, 1], upper=1, most=1e30, integer=whole), solver).maximize([1, 2])
    assert (slack.status, slack.value) == ("optimal", pytest.approx(2))
    beyond = open_model(one_row([1, 1], lower=1e25, integer=whole), solver).minimize([1, 1])
    assert beyond.status == "infeasible"
    ray = open_model(one_row([1, -1], upper=1, most=1e25, integer=whole), solver).maximize([1, 1])
    # CP-SAT has no word for unbounded, and must not take its own largest number for the optimum.
    assert (ray.status, ray.bound) == ("inexact" if whole else "unbounded", math.inf)


@pytest.mark.parametrize("solver", LINEAR)
def test_the_dual_of_a_row_with_one_column_beside_a_binding_limit(solver):
    builder = ModelBuilder()
    builder.add_columns(3, [0, -math.inf, -2], [math.inf, math.inf, 1])
    builder.add_rows([[2, 0, 0], [0, 1, 1], [0, 0, 0]], [3, 4, -1], [math.inf, 4, 1])
    best = open_model(builder.build(), solver).minimize([1, -2, 5])
    assert best.status == "optimal"
    assert [best.value, best.bound, *best.duals] == pytest.approx([-20.5, -20.5, 0.5, -2, 0], abs=1e-6)


def test_the_sample_bound_takes_its_duals_from_scip():
    env = pa.Bandit(pa.Gaussian([1.0, 0.0], sd=1))
    assert pa.sample_bound(env, solver="ortools:scip").lower == pytest.approx(8, rel=1e-3)


@pytest.mark.parametrize("solver", ["cvxpy:clarabel", "cvxpy:highs", "cvxpy:scip", "cvxpy:scs"])
def test_a_ray_without_a_point_is_infeasible(solver):
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(100 * x[0]), [x[1] <= -0.01, x[1] >= 0])
    assert solve_conic(problem, solver).status == "infeasible"


def test_a_solver_of_linear_programs_takes_one_written_in_cvxpy():
    x = cp.Variable(2, nonneg=True)
    assert solve_conic(cp.Problem(cp.Maximize(x[0] + 1), [cp.sum(x) <= 2]), "cvxpy:scipy").value == 3


@pytest.mark.parametrize("curvature", [1e-3, 1e-5, 1e-7, 1e-9, 1e-11])
def test_highs_claims_nothing_false_of_a_flat_bowl(curvature):
    x, least = cp.Variable(2), -5e-7 / curvature
    problem = cp.Problem(cp.Minimize(curvature * cp.sum_squares(x) - 1e-3 * cp.sum(x)), [x >= 0])
    best = solve_conic(problem, "cvxpy:highs")
    assert best.status in ("optimal", "inexact")
    assert best.bound <= least * (1 - 1e-6)
    assert best.value >= least * (1 + 1e-6)


def test_highs_keeps_small_entries_of_a_quadratic_programs_point():
    x = cp.Variable(2)
    floor = x[0] + x[1] >= 5e-5
    best = solve_conic(
        cp.Problem(cp.Minimize(cp.sum_squares(x) + x[0] + 2 * x[1]), [floor, x >= 0]), "cvxpy:highs"
    )
    assert best.status == "optimal"
    assert [*x.value, floor.dual_value, best.bound] == pytest.approx([5e-5, 0, 1.0001, 5.00025e-5], rel=1e-6)


def test_a_problem_that_cvxpy_cannot_take_is_bad_input():
    for objective, cause in ((3, "no variable"), (cp.norm(cp.Variable(2)), "DCP")):
        with pytest.raises(InputError, match=cause):
            solve_conic(cp.Problem(cp.Maximize(objective)))


def test_a_solver_that_refuses_to_run_gives_its_reason(monkeypatch):
    def refuse(*_, **__):
        raise OSError("The licence has expired.")

    monkeypatch.setattr("scs.solve", refuse)
    with pytest.raises(SolverError, match=r"cvxpy:scs.*licence has expired"):
        open_model(one_row([1, 1], upper=1), "cvxpy:scs").maximize([1, 2])


def test_ctrl_c_is_handed_back_to_python_after_a_solve(monkeypatch):
    handlers = []
    monkeypatch.setattr(signal, "getsignal", lambda _: print)
    monkeypatch.setattr(signal, "signal", lambda *arguments: handlers.append(arguments))
    open_model(one_row([1, 1], upper=1), "cvxpy:scs").maximize([1, 2])
    assert handlers == [(signal.SIGINT, print)]


@pytest.mark.parametrize("engine", ["SCS", "OSQP", "SCIPY", "GLOP", "PDLP"])
def test_other_solvers_accept_the_time_limit(engine):
    assert "77.0" in str(dialect(engine).options(77.0))
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(x[0]), [cp.sum(x) <= 2, x >= 0])
    assert problem.solve(engine, **dialect(engine).options(77.0)) == pytest.approx(2, rel=1e-4)


@pytest.mark.parametrize("library", ["highs", "via_cvxpy", "via_ortools", "via_pulp"])
def test_time_that_runs_out_while_a_model_loads_is_no_licence_to_run_for_ever(library, monkeypatch):
    solver = {"via_cvxpy": "cvxpy:scs", "via_ortools": "ortools:glop", "via_pulp": "pulp:highs"}
    builder, rng = ModelBuilder(), np.random.default_rng(0)
    builder.add_columns(40)
    builder.add_rows(rng.random((40, 40)), upper=1)
    session = open_model(builder.build(), solver.get(library, "auto"))
    monkeypatch.setattr(f"polyarm.oracles.backends.{library}.time_left", lambda: 0.0)
    assert session.maximize(rng.random(40)).status == "time-limit"


def test_one_threads_solve_does_not_deafen_anothers():
    def solve():
        open_model(one_row([1, 1], upper=1), "cvxpy:highs").maximize([1, 2])

    plain = highspy.Highs
    with highs.listening():
        thread = threading.Thread(target=solve)
        thread.start()
        thread.join()
        assert highspy.Highs is not plain
    assert highspy.Highs is plain


@pytest.mark.parametrize("solver", SOLVERS)
def test_solvers_print_nothing(solver, capfd):
    whole = solver not in ("cvxpy:clarabel", "ortools:glop")
    for lower in (1, 9):
        open_model(one_row([2, 3], lower, 4, most=1, integer=whole), solver).maximize([1, 2])
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize("solver", ["highspy:highs", "cvxpy:highs", "pulp:highs"])
def test_highs_is_left_with_one_thread_so_that_a_forked_child_can_use_it(solver):
    highspy.Highs.resetGlobalScheduler(True)
    open_model(one_row([2, 3], upper=4, most=1, integer=True), solver).maximize([1, 2])
    for threads, reply in ((2, "kError"), (1, "kOk")):
        other = highspy.Highs()
        other.silent()
        other.setOptionValue("threads", threads)
        other.addVariable()
        assert other.run().name == reply
