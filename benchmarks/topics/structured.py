"""The bounds of structured bandits, beside one plain CVXPY model of the same program."""

from functools import partial

import cvxpy as cp
import numpy as np
import polyarm as pa
from measure import Row, cpu_seconds, peak_mb, report
from scipy.sparse.csgraph import floyd_warshall
from scipy.special import rel_entr


def lipschitz_model(means, distances):
    """Return C for Bernoulli arms, from the linear program of the paper."""
    gaps = means.max() - means
    alternatives = np.maximum(means, means.max() - floyd_warshall(distances)[gaps > 0])
    kl = rel_entr(means, alternatives) + rel_entr(1 - means, 1 - alternatives)
    rates = cp.Variable(len(means), nonneg=True)
    return cp.Problem(cp.Minimize(gaps @ rates), [kl @ rates >= 1]).solve()


def polyhedron_model(means, rows):
    """Return C for Gaussian arms with ``rows`` λ ≤ 0, from the dual program with one alternative a rival."""
    gaps, n = means.max() - means, len(means)
    rivals = np.flatnonzero(gaps)
    q, u, cost = cp.Variable(n - 1, nonneg=True), cp.Variable((n - 1, n)), cp.Variable((n - 1, n))
    weights = cp.vec(cp.outer(q, np.ones(n)), "C")
    shifts, costs = cp.vec(u, "C"), cp.vec(cost, "C")
    constraints = [
        (cp.outer(q, means) + u) @ rows.T <= 0,
        u[:, means.argmax()] == 0,
        u[np.arange(n - 1), rivals] >= cp.multiply(gaps[rivals], q),
        cp.SOC(weights + 2 * costs, cp.vstack([2 * shifts, weights - 2 * costs])),
        cp.sum(cost, axis=0)[rivals] <= gaps[rivals],
    ]
    return cp.Problem(cp.Maximize(cp.sum(q)), constraints).solve()


def row(case, function, rewards, means_set, model=None, limit=None):
    """Time a bound from the user's arrays on, so that building the set counts."""

    def solve():
        return function(pa.StructuredBandit(rewards, means_set()))

    peak_mb(reset=True)
    bound, seconds, peak = solve(), cpu_seconds(solve, warm_up=False), peak_mb()
    note = f"{bound.value:.6g}, {bound.status}" + (f"; CVXPY {model():.6g}" if model else "")
    baseline = (cpu_seconds(model, 1, False), "CVXPY") if model else ()
    return Row(function.__name__, case, seconds, *baseline, limit=limit, peak_mb=peak, note=note)


def rows():
    rng = np.random.default_rng(0)
    for name, points in ("a line", rng.random((500, 1))), ("a square", rng.random((500, 2))):
        means = 0.8 - np.linalg.norm(points - 0.4, axis=1) / 2
        distances = np.linalg.norm(points[:, None] - points, axis=2)
        arms, means_set = pa.Bernoulli(means), partial(pa.Lipschitz, distances)
        model = partial(lipschitz_model, means, distances)
        yield row(f"500 Lipschitz arms on {name}", pa.lower_bound, arms, means_set, model, limit=0.5)
        few = partial(pa.Lipschitz, distances[:100, :100])
        yield row(f"100 Lipschitz arms on {name}", pa.sample_bound, pa.Bernoulli(means[:100]), few)

    means, second = 0.9 - 2 * (np.linspace(0, 1, 50) - 0.43) ** 2, np.diff(np.eye(50), 2, axis=0)
    concave, model = partial(pa.Polyhedron, second, 0), partial(polyhedron_model, means, second)
    yield row("50 concave arms", pa.lower_bound, pa.Gaussian(means), concave, model)
    yield row("50 unimodal arms, whose C is no less", pa.lower_bound, pa.Gaussian(means), pa.Unimodal)
    yield row("50 concave Bernoulli arms", pa.sample_bound, pa.Bernoulli(means), concave)

    x = np.linspace(0, 1, 20)
    peaks = pa.Gaussian(np.maximum(0.8 - 3 * abs(x - 0.27), 0.6 - 2 * abs(x - 0.8)))
    for function in pa.lower_bound, pa.sample_bound:
        yield row("20 arms with two modes", function, peaks, partial(pa.Multimodal, None, 2))


if __name__ == "__main__":
    report(rows())
