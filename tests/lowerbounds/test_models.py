"""The public models against enumerated values, and both bounds within a range against each other's limits."""

import json
import math
from pathlib import Path

import cvxpy as cp
import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_sets import NAMES, small_set

HERE = Path(__file__).parent
CASES = json.loads((HERE / "semibandit" / "cases.json").read_text())
GRAPHS = json.loads((HERE / "graphs" / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_graves_lai_model(case):
    env = pa.load(case["instance"])
    if env.actions.listed(2000) is None:
        with pytest.raises(pa.InputError, match="actions"):
            pa.models.graves_lai(env, [[]])
    else:
        assert pa.models.graves_lai(env).solve() == pytest.approx(case["lower"], rel=1e-4, abs=1e-7)


def test_the_model_on_the_binding_actions_alone():
    env = pa.load("matching-gaussian")
    bound = pa.lower_bound(env, rtol=1e-7)
    actions = [items for items, _ in bound.allocation] + [rival["items"] for rival in bound.binding_rivals]
    assert pa.models.graves_lai(env, actions).solve() == pytest.approx(bound.value, rel=1e-4)


@pytest.mark.parametrize("case", GRAPHS, ids=lambda case: case["name"])
def test_the_feedback_graph_model(case):
    try:
        value = pa.models.feedback_graph_lp(pa.load(case["instance"])).solve()
    except pa.InputError:
        value = math.inf
    assert value == pytest.approx(
        math.inf if case["lp_bound"] is None else case["lp_bound"], rel=1e-6, abs=1e-7
    )


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.sampled_from(NAMES), st.integers(0, 10**6), st.booleans(), st.booleans())
def test_both_bounds_in_a_range_match_a_model_of_their_definition(name, seed, minimize, noiseless):
    (actions, matrix), rng = small_set(name), np.random.default_rng(seed)
    d = actions.n_items
    means, sd = rng.uniform(0.1, 0.9, d), rng.uniform(0.3, 1, d) * (rng.random(d) > 0.3 * noiseless)
    free, env = (
        pa.SemiBandit(actions, pa.Gaussian(means, sd), minimize, mean_range=ends)
        for ends in ((None, None), (0, 1))
    )
    best, values = matrix[(matrix @ env.values).argmax()], (-1 if minimize else 1)
    for bound, movable in (pa.lower_bound, (best == 0) & (sd > 0)), (pa.sample_bound, sd > 0):
        found = bound(env)
        assert found.status == "optimal"
        assert found.verify()
        assert found.lower <= bound(free).upper * (1 + 1e-9)
        counts = np.zeros(d)
        for items, rate in found.allocation:
            counts[items] += rate
        other, rival = cp.Variable(d), cp.Parameter(d)
        evidence = counts / (2 * np.where(movable, sd, 1) ** 2) @ cp.square(other - means)
        rows = [other >= 0, other <= 1, cp.multiply(~movable, other - means) == 0, rival @ other >= 0]
        problem, least = cp.Problem(cp.Minimize(evidence), rows), math.inf
        for action in matrix[np.argsort(-matrix @ env.values)[1:40]]:
            rival.value = values * (action - best)
            if rival.value @ np.where(movable, rival.value > 0, means) > 1e-9:
                least = min(least, problem.solve("CLARABEL"))
        assert least >= 1 - 1e-4
        assert least <= 1.01 or len(matrix) > 40 or found.upper == 0
