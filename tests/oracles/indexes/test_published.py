import math

import numpy as np
import polyarm as pa
import pytest
from small_sets import NAMES, small_set

EXACT = ["at-most", "exactly", "knapsack", "dag", "routes", "listed", "polytope"]


@pytest.mark.parametrize("name", NAMES)
def test_it_is_the_papers_algorithm(name):
    (actions, matrix), rng, delta = small_set(name), np.random.default_rng(0), 0.3
    for _ in range(3 if name == "own" else 25):
        means, variances = (
            rng.random(actions.n_items) - rng.choice([0, 0.5]),
            rng.random(actions.n_items) ** 3,
        )
        answer = pa.oracles.aescb(actions, means, variances, delta, method="published")
        x, best = answer.items, (matrix @ means + np.sqrt(matrix @ variances)).max()
        epsilon = 1 if name in EXACT else 0.5
        assert (
            best - 1e-9
            <= answer.upper
            <= delta + means[x].sum() + math.sqrt(variances[x].sum()) / epsilon + 1e-7
        )
        if name in EXACT:  # With an exact oracle, it maximises the index of the rounded means.
            xi = math.ceil(actions.size / delta)
            rounded = np.ceil(xi * means) / xi
            own = rounded[x].sum() + math.sqrt(variances[x].sum())
            assert own == pytest.approx((matrix @ rounded + np.sqrt(matrix @ variances)).max())


def test_it_runs_on_a_solver():
    (actions, _), (means, variances) = small_set("dag"), np.random.default_rng(0).random((2, 15))
    native, solved = (
        pa.oracles.aescb(actions, means, variances, 0.5, solver, method="published")
        for solver in ("auto", "highspy:highs")
    )
    assert (solved.items.tolist(), solved.upper) == (native.items.tolist(), pytest.approx(native.upper))


def test_it_ignores_a_range_and_is_compared_like_with_like():
    actions, rewards = pa.MSets(6, 2, exact=True), pa.Gaussian([0.9, 0.8, 0.6, 0.5, 0.2, 0.1])
    free, limited = (
        pa.validate(
            pa.SemiBandit(actions, rewards, mean_range=ends), 60, policy="aescb:method=published", resolves=0
        )
        for ends in (None, (0, 1))
    )
    assert limited.passed
    assert (limited.agreement, limited.regret_difference[0]) == (free.agreement, free.regret_difference[0])
    assert "means in [0, 1] (the published index ignores the range)" in repr(limited)
