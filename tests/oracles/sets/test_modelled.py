"""Action sets' integer models in every back end, against enumeration."""

import itertools
import pickle
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.core.clock import TimeUp, time_limit
from polyarm.core.errors import InputError
from polyarm.oracles.backends import SOLVERS
from polyarm.oracles.indexes.model import EscbModel, model_frontier
from polyarm.oracles.sets.base import ActionSet
from polyarm.oracles.sets.matchings.bipartite import Matchings
from polyarm.oracles.sets.matroids.trees import SpanningTrees
from polyarm.oracles.sets.modelled import model_oracle
from polyarm.oracles.sets.msets import MSets
from polyarm.oracles.sets.polytope import Polytope

INTEGER = [name for name in SOLVERS if name not in ("cvxpy:clarabel", "ortools:glop")]
SETS = [MSets(7, 3), Matchings(3, 3), SpanningTrees(list(itertools.combinations(range(4), 2)))]


def vectors(actions):
    return np.array([np.bincount(items, minlength=actions.n_items) for items in actions], float)


def call(oracle, weights, fixed=None):
    out = np.empty(oracle.size, np.int64)
    fixed = np.zeros(len(weights)) if fixed is None else fixed
    length = oracle.argmax(np.array(weights, float), np.array(fixed, np.int8), out)
    return None if length < 0 else sorted(out[:length])


@pytest.mark.parametrize("solver", INTEGER)
def test_the_linear_oracle(solver):
    rng = np.random.default_rng(0)
    for actions in SETS:
        oracle = model_oracle(actions, solver)
        for _ in range(5):
            weights, fixed = rng.normal(size=actions.n_items), rng.choice([-1, 0, 0, 0, 1], actions.n_items)
            expected = actions.constrained(weights, fixed.astype(np.int8))
            assert call(oracle, weights, fixed) == (None if expected is None else expected.tolist())


@pytest.mark.parametrize("solver", ["auto", "cvxpy:scip"])
def test_jittered_ties_go_to_every_item(solver):
    rng, actions = np.random.default_rng(0), MSets(3, 1)
    oracle, escb = model_oracle(actions, solver), EscbModel(actions, solver)
    for choose in (
        lambda weights: call(oracle, weights),
        lambda weights: escb.solve(weights, np.ones(3)).items,
    ):
        wins = np.bincount([choose(1 + 1e-13 * rng.random(3))[0] for _ in range(45)], minlength=3)
        assert wins.min() >= 7


@pytest.mark.parametrize("solver", INTEGER)
@pytest.mark.parametrize("step", [1, 0.137e-6])
def test_the_frontier(solver, step):
    rng = np.random.default_rng(1)
    for actions, floor in zip(SETS, (2.0, -np.inf, -np.inf)):
        first, second = rng.integers(-4, 5, actions.n_items), rng.integers(0, 3, actions.n_items)
        points = {(x @ first, x @ second) for x in vectors(actions)}
        best = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points)}
        frontier, out = model_frontier(actions, solver), np.empty((30, actions.size + 1), np.int64)
        arguments = first * float(step), second * 0.1, 5.0 * step, floor * step
        count = frontier.frontier(*arguments, out[:1])
        assert frontier.frontier(*arguments, out) == count
        found = [row[1 : 1 + row[0]] for row in out[:count]]
        assert all(items in actions for items in found)
        sums = sorted((first[items].sum(), second[items].sum()) for items in found)
        assert sums == sorted(p for p in best if p[0] + p[1] / 2 >= floor)


def test_a_set_without_a_model_or_without_time():
    class Bare(ActionSet):
        n_items = 2

    for build in (model_oracle, model_frontier, EscbModel):
        with pytest.raises(InputError, match="Bare has no integer model"):
            build(Bare(), "auto")
        with pytest.raises(InputError, match="These can"):
            build(SETS[0], "ortools:glop")
    with time_limit(0), pytest.raises(TimeUp):
        call(model_oracle(SETS[0]), np.ones(7))


@pytest.mark.parametrize("solver", ["auto", *INTEGER])
def test_escb_agrees_with_enumeration(solver):
    rng = np.random.default_rng(2)
    for actions in SETS:
        model, points, d = EscbModel(actions, solver), vectors(actions), actions.n_items
        for unit, variances in [
            (1, rng.random(d)),
            (1e-9, rng.random(d) * 9),
            (1e9, rng.random(d) * (rng.random(d) < 0.3)),
            (1, 10.0 ** rng.integers(-12, 1, d)),
            (1, np.zeros(d)),
        ]:
            means = rng.normal(size=d)
            items, _, upper, status = astuple(model.solve(means * unit, variances * unit**2))
            best = (points @ means + np.sqrt(points @ variances)).max()
            assert status == "optimal"
            assert items in actions
            assert means[items].sum() + np.sqrt(variances[items].sum()) == pytest.approx(best, abs=1e-9)
            assert best - 1e-9 <= upper / unit <= best + 1e-5


@pytest.mark.parametrize("solver", ["cvxpy:scip", "highspy:highs"])
@pytest.mark.parametrize("seconds", [0, 0.02])
def test_escb_at_a_time_limit(solver, seconds):
    rng, actions = np.random.default_rng(3), Matchings(40, 40)
    means, variances, model = rng.random(1600), rng.random(1600), EscbModel(actions, solver)
    with time_limit(seconds):
        items, _, upper, status = astuple(model.solve(means, variances))
    rival = actions.argmax(means + variances / 10)
    value = means[items].sum() + np.sqrt(variances[items].sum())
    assert status == "time-limit" or (seconds and status == "optimal" and value == pytest.approx(upper))
    assert items in actions
    assert means[rival].sum() + np.sqrt(variances[rival].sum()) <= upper < np.inf


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([1, 0.1, 1e-12, 1e12]))
def test_a_small_polytope_lists_its_points(seed, unit):
    rng = np.random.default_rng(seed)
    rows, d = rng.integers(1, 5), rng.integers(1, 7)
    matrix, sides = rng.integers(-3, 4, (rows, d)), rng.integers(-2, 4, rows)
    cube = np.array(list(itertools.product([0, 1], repeat=d)))
    inside = (cube @ matrix.T <= sides).all(axis=1)
    if not cube[inside].any():
        with pytest.raises(InputError, match="no feasible action"):
            Polytope(matrix * unit, sides * unit)
        return
    actions, weights = Polytope(matrix * unit, sides * unit), rng.normal(size=d)
    assert sorted(vectors(actions).tolist()) == cube[inside].tolist()
    assert [np.flatnonzero(x) in actions for x in cube] == inside.tolist()
    assert weights[actions.argmax(weights)].sum() == pytest.approx((cube[inside] @ weights).max())
    assert actions.size == cube[inside].sum(axis=1).max()
    assert actions.frontier is not None


@pytest.mark.parametrize("copies", [1, 6])
def test_a_large_polytope_uses_its_relaxation_or_with_many_rows_its_model(copies):
    actions, same = Polytope([[1] * 40, [-1] * 40] * copies, [9, -9] * copies), MSets(40, 9, exact=True)
    weights = np.random.default_rng(0).normal(size=40)
    assert (actions.kernel() is None, actions.size) == (copies > 1, 9)
    spec = actions.spec()
    for each in (actions, pickle.loads(pickle.dumps(actions)), Polytope(spec["A"], spec["b"])):
        assert each.argmax(weights, include=[3]).tolist() == same.argmax(weights, include=[3]).tolist()
    assert actions.argmax(weights, include=range(10)) is None


@pytest.mark.parametrize(
    ("matrix", "sides", "message"),
    [
        ([[2] * 60, [-2] * 60], [31, -31], "no feasible action"),
        ([[1, 1]], [1, 1], "1 rows, but b has 2"),
        ([[1, np.nan]], [1], "finite"),
        ([[1, 1], [1]], [1, 1], "table of numbers"),
        ([[1, 1]], [np.nan], "finite"),
        ([[]], [1], "a column for each item"),
    ],
)
def test_bad_polytopes(matrix, sides, message):
    with pytest.raises(InputError, match=message):
        Polytope(matrix, sides)
