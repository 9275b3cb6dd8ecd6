"""The branch and bound of polytopes, against enumeration and against the solver."""

import itertools

import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.core.compile.link import NO_LINK
from polyarm.oracles.sets.modelled import ModelOracle
from polyarm.oracles.sets.operations import NO_ACTION
from polyarm.oracles.sets.relaxation import relaxation

POINTS = np.array(list(itertools.product([0, 1], repeat=10)))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, 10**6), st.integers(1, 6), st.booleans(), st.sampled_from([0, 1, 9]))
def test_it_matches_enumeration(seed, n_rows, signed, digits):
    rng = np.random.default_rng(seed)
    A = rng.integers(-4 * signed, 9, (n_rows, 10)) * 10.0 ** rng.integers(0, 7, (n_rows, 1))
    b = A @ (rng.random(10) < 0.4) - signed * rng.integers(2, size=n_rows)
    weights, fixed = (
        rng.normal(0.5, 1, 10).round(digits),
        rng.choice([-1, 0, 0, 0, 0, 0, 1], 10).astype(np.int8),
    )
    points = POINTS[(b >= POINTS @ A.T).all(axis=1) & ((2 * POINTS - 1) * fixed >= 0).all(axis=1)]
    search, out = relaxation(A, b, NO_LINK), np.zeros(10, np.int64)
    length = search.argmax(weights, fixed, out)
    if not len(points):
        assert length == NO_ACTION
        return
    best = (points @ weights).max()
    assert np.isin(np.arange(10), out[:length]).astype(int).tolist() in points.tolist()
    assert weights[out[:length]].sum() == pytest.approx(best, abs=1e-11)
    assert search.exceed(weights, fixed, best + 1e-9, out) == NO_ACTION
    assert search.exceed(weights, fixed, best - 1e-9, out) != NO_ACTION


def test_a_large_polytope_matches_the_solver_and_has_a_bound():
    rng = np.random.default_rng(0)
    A = rng.integers(1, 30, (3, 40))
    actions, means = pa.Polytope(A, A.sum(axis=1) // 4), rng.uniform(0.1, 0.9, 40)
    for weights in means, np.ones(40), A.sum(axis=0) + 10 * means:
        solved = ModelOracle(actions, "auto").best(weights, np.zeros(40, np.int8))
        assert weights[actions.argmax(weights)].sum() == pytest.approx(weights[solved].sum())
    bound = pa.lower_bound(pa.SemiBandit(actions, pa.Gaussian(means, sd=0.5)), rtol=1e-2)
    assert bound.status == "optimal"
    assert bound.verify()
