"""GLPG and the bundle method against enumerated values, and against the dedicated method."""

import json
import signal
from importlib import import_module
from pathlib import Path

import numpy as np
import polyarm as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polyarm.core.clock import time_limit
from polyarm.lowerbounds.semibandit import newton
from polyarm.lowerbounds.semibandit.bounds import Bounds
from polyarm.lowerbounds.semibandit.cone import circulations
from polyarm.lowerbounds.semibandit.gaps import Gaps, Optimum
from polyarm.lowerbounds.semibandit.penalty import Penalty
from polyarm.lowerbounds.semibandit.projection import Projection
from polyarm.lowerbounds.tracker import Tracker
from polyarm.oracles.indexes.deciders import Decider
from small_sets import NAMES, small_set

CASES = {
    case["name"]: case
    for case in json.loads((Path(__file__).parent / "cases.json").read_text())
    if case["instance"]["rewards"]["family"] == "gaussian"
}
TARGETS = {"glpg": 2e-2, "bundle": 1e-3}
HARD = CASES["gaussian-matching-4x4-ties"]


def gaps_of(env):
    return Gaps(Optimum(env.structure, env.means))


def solve(case, method, **options):
    """Return a case's bound, after checking that it is proved and holds the enumerated value."""
    bound = pa.lower_bound(pa.load(case["instance"]), method, **options)
    assert bound.verify()
    assert bound.method == method
    assert len(bound.allocation) <= bound.problem.actions.n_items
    lowers, uppers = np.array(bound.history).T
    assert (np.diff(lowers) >= 0).all()
    assert (np.diff(uppers) <= 0).all()
    assert lowers[-1] <= case["upper"] * (1 + 1e-9)
    assert uppers[-1] >= case["lower"] * (1 - 1e-9)
    return bound


def random_problem(actions, seed):
    rng, d = np.random.default_rng(seed), actions.n_items
    near_ties = rng.integers(1, 4, d) / 10 + rng.random(d) * 10.0 ** rng.integers(-7, -1, d)
    rewards = pa.Gaussian(near_ties if seed % 2 else rng.random(d), sd=np.exp(2 * rng.normal(size=d)))
    return pa.SemiBandit(actions, rewards, minimize=actions.needs_costs)


def improved(improve, env, rtol, lift=0.0):
    tracker = Tracker(rtol)
    improve(Bounds(Gaps(Optimum(env.structure, env.means), lift), tracker))
    return tracker


@pytest.mark.parametrize("method", TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_enumerated_cases(name, method):
    assert solve(CASES[name], method, rtol=TARGETS[method]).status == "optimal"


@pytest.mark.parametrize("method", ["glpg", "bundle", "glpg-exact", "bundle-exact"])
def test_default_tolerance(method):
    assert solve(CASES["gaussian-matching-4x4"], method).width <= 1e-4


@settings(derandomize=True, deadline=None, max_examples=15, phases=[Phase.generate])
@given(st.sampled_from(NAMES), st.integers(0, 1000), st.sampled_from([0.0, 0.01, 1.0]))
def test_random_problems_with_and_without_a_lift(name, seed, lift):
    env = random_problem(small_set(name)[0], seed)
    reference = improved(newton.improve, env, 1e-5, lift)
    for method, rtol in TARGETS.items():
        tracker = improved(import_module(f"polyarm.lowerbounds.semibandit.{method}").improve, env, rtol, lift)
        # On about one draw in a hundred GLPG runs out of steps. Its interval must hold all the same.
        assert tracker.status == "optimal" or (method == "glpg" and tracker.upper < np.inf)
        assert max(tracker.lower, reference.lower) <= min(tracker.upper, reference.upper) * (1 + 1e-9)


@pytest.mark.parametrize("method", TARGETS)
def test_variances_of_very_different_sizes(method):
    for seed in (0, 2):
        bound = pa.lower_bound(random_problem(pa.Matchings(6, 6), seed), method, rtol=TARGETS[method])
        assert bound.status == "optimal"


@pytest.mark.parametrize(
    ("name", "share"),
    [("at-most", 0.97), ("knapsack", 0.97), ("dag", 0.97), ("trees", 0.5), ("matchings", 0.5)],
)
def test_inner_maximum_against_enumeration(name, share):
    """The budgeted oracle finds each part's worst rival: up to rounding, or within its factor of a half."""
    actions, matrix = small_set(name)
    rng = np.random.default_rng(1)
    means = rng.random(actions.n_items)
    gaps = gaps_of(pa.SemiBandit(actions, pa.Gaussian(means, sd=0.5)))
    counts, penalty = gaps.unit_counts * rng.uniform(0.001, 0.3, len(gaps)) ** 2, Penalty(gaps, exact=False)
    held, values = matrix[:, gaps.items], matrix @ means
    held, losses = held[held.any(axis=1)], (values.max() - values)[held.any(axis=1)]
    least = np.full(len(gaps), np.inf)
    np.minimum.at(
        least, (held * np.arange(len(gaps))).max(axis=1).astype(int), losses**2 / (held @ (0.5 / counts))
    )
    penalty.search(counts, 3)
    assert penalty.asked == 3
    for _ in range(4):
        penalty.search(counts, len(gaps))
    worst = penalty.worst(counts)
    ratios = least[worst.parts] / (1 - worst.shortfalls)
    assert (ratios >= share).all()
    assert (ratios <= 1 + 1e-9).all()
    assert worst.slopes @ counts == pytest.approx(1 - worst.shortfalls)


def test_projection_by_hand():
    """The one rival has gap 1 and shows both items, so α plays of it score α + (α − target)², for α ≥ ½."""
    gaps = gaps_of(pa.SemiBandit(pa.Matchings(2, 2), pa.Gaussian([1, 0.5, 0.5, 1], sd=0.5)))
    projection = Projection(gaps.unit_counts, circulations(gaps), gaps.unit_counts, "auto")
    step = projection.solve(np.array([9.0, 9.0]), np.ones(2))
    assert step.counts == pytest.approx([8.5, 8.5], rel=1e-5)
    assert step.prices == pytest.approx([0.5, 0.5], rel=1e-4)
    assert projection.solve(np.zeros(2), np.ones(2)).counts == pytest.approx([0.5, 0.5], rel=1e-5)


@pytest.mark.parametrize("method", TARGETS)
@pytest.mark.parametrize("limit", [1, 2, 3])
def test_iteration_limit(method, limit):
    bound = solve(HARD, method, rtol=1e-9, max_iterations=limit)
    assert bound.status == "iteration-limit"
    # Reducing the allocation at the end may lower the upper end once more.
    assert len(bound.history) in (limit, limit + 1)


@pytest.mark.parametrize("method", TARGETS)
@pytest.mark.parametrize("status", ["time-limit", "interrupted", "inexact"])
def test_cut_short(method, status, monkeypatch):
    original, calls = Projection.solve, []

    def failing(self, *args):
        calls.append(None)
        if len(calls) < 3:
            return original(self, *args)
        if status == "interrupted":
            signal.raise_signal(signal.SIGINT)
        if status == "time-limit":
            with time_limit(0):
                original(self, *args)
        return None

    monkeypatch.setattr(Projection, "solve", failing)
    assert solve(HARD, method, rtol=1e-9).status == status


@pytest.mark.parametrize("method", TARGETS)
@pytest.mark.parametrize("solver", ["cvxpy:highs", "cvxpy:osqp"])
def test_other_solvers(method, solver):
    assert solve(CASES["gaussian-knapsack"], method, solver=solver, rtol=TARGETS[method]).status == "optimal"


def test_a_solver_that_cycles_still_ends():
    assert solve(HARD, "bundle", solver="cvxpy:highs").width < 0.01


@pytest.mark.parametrize("method", TARGETS)
def test_refusals(method):
    with pytest.raises(pa.InputError, match="Gaussian rewards"):
        pa.lower_bound(pa.load("matching-5x5"), method)
    with pytest.raises(pa.InputError, match="quadratic"):
        solve(HARD, method, solver="ortools:glop")


def test_plot_convergence():
    bounds = [solve(HARD, "bundle"), solve(HARD, "glpg", max_iterations=10)]
    ax = pa.plot_convergence(bounds)
    assert [line.get_label() for line in ax.lines] == ["bundle", "glpg (iteration-limit)"]
    for line, bound in zip(ax.lines, bounds):
        assert line.get_ydata() == pytest.approx([upper / lower - 1 for lower, upper in bound.history])
    assert pa.plot_convergence({"$a": solve(CASES["all-tied"], "glpg")}, ax) is ax
    assert ax.lines[-1].get_label() == r"\$a"
    ax.figure.canvas.draw()
    assert len(pa.plot_convergence(bounds[0]).lines) == 1
    for bad in ([], 3.0, ["glpg"]):
        with pytest.raises(pa.InputError, match="results of lower_bound"):
            pa.plot_convergence(bad)


@pytest.mark.parametrize("method", ["glpg", "bundle", "glpg-exact", "bundle-exact"])
def test_only_the_exact_variants_skip_the_budgeted_oracle(method, monkeypatch):
    original, calls = Decider.solve, []
    monkeypatch.setattr(Decider, "solve", lambda *args: calls.append(None) or original(*args))
    solve(HARD, method, max_iterations=2)
    assert bool(calls) != method.endswith("exact")


def test_glpg_takes_every_step_on_the_budgeted_oracle(monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("a step used the exact search")

    monkeypatch.setattr("polyarm.lowerbounds.semibandit.penalty.violated_rivals", refuse)
    env = pa.SemiBandit(pa.Matchings(6, 6), pa.Gaussian(np.random.default_rng(0).uniform(0.1, 1, 36), sd=0.5))
    bound = pa.lower_bound(env, "glpg", rtol=5e-3)
    assert bound.status == "optimal"
    assert bound.lower <= pa.lower_bound(env).value <= bound.upper
