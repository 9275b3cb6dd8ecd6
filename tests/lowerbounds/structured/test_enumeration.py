"""Both ends of C and T* on awkward small instances, checked by SciPy on every polyhedron of the set."""

import itertools

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.lowerbounds.dispatch import discover, program_bound
from polyarm.lowerbounds.tracker import Tracker
from scipy.optimize import linprog, minimize
from scipy.special import kl_div, rel_entr

DIVERGENCES = {
    "gaussian": lambda a, b: (a - b) ** 2 / 2,
    "bernoulli": lambda a, b: rel_entr(a, b) + rel_entr(1 - a, 1 - b),
    "poisson": kl_div,
    "exponential": lambda a, b: a / b - 1 - np.log(a / b),
}
POOLS = {
    "gaussian": [-30, -1, 0, 0, 0.3, 0.99, 1, 1, 40],
    "bernoulli": [0, 0, 1e-4, 0.2, 0.5, 0.5, 0.51, 0.999, 1],
    "poisson": [0, 0, 1e-3, 0.5, 2, 2, 2.02, 50],
    "exponential": [1e-2, 0.5, 1, 1, 1.02, 3, 50],
}
KINDS = "unimodal multimodal lipschitz polyhedron sparse finite linear convex union".split()  # noqa: SIM905
N = 4
EYE = np.eye(N)


def both_ways(rows, values):
    return np.vstack([rows, -rows]), np.append(values, -values)


def draw_set(kind, rng, means, sign, pool):
    """Return a set that holds the means, and the polyhedra (A, b) of which it is the union."""
    if kind in ("unimodal", "multimodal"):
        while True:
            graph = nx.gnm_random_graph(N, rng.integers(2, 6), int(rng.integers(10**6)))
            modes, pieces = 1 + (kind == "multimodal"), []
            for order in itertools.permutations(range(N)):
                arcs = [sorted(edge, key=order.index) for edge in graph.edges]
                if N - len({low for low, _ in arcs}) <= modes and arcs not in pieces:
                    pieces.append(arcs)
            pieces = [(sign * np.array([EYE[i] - EYE[k] for i, k in arcs]), 0) for arcs in pieces]
            if any((A @ means <= 0).all() for A, _ in pieces):
                return pa.Multimodal(graph, modes), [(A, np.zeros(len(A))) for A, _ in pieces]
    if kind == "lipschitz":
        slack = np.triu(rng.choice([0, 0.02, 0.3, np.inf], (N, N)), 1) * (np.ptp(means) or 1)
        distances = np.abs(means[:, None] - means) + slack + slack.T
        i, k = np.nonzero(np.isfinite(distances) & (EYE == 0))
        return pa.Lipschitz(distances), [(EYE[i] - EYE[k], distances[i, k])]
    if kind in ("polyhedron", "convex"):
        A = rng.integers(-2, 3, (3, N)).astype(float)
        b = A @ means + rng.choice([0, 0.05, 1], 3) * np.ptp(means)
        return pa.ConvexSet(lambda x: [A @ x <= b]) if kind == "convex" else pa.Polyhedron(A, b), [(A, b)]
    if kind == "sparse":
        nonzero = min(np.count_nonzero(means) + rng.integers(2), N)
        zeros = itertools.combinations(range(N), N - nonzero)
        return pa.Sparse(nonzero), [both_ways(EYE[list(each)], np.zeros(N - nonzero)) for each in zeros]
    if kind == "finite":
        models = np.vstack([means, np.where(rng.random((6, N)) < 0.6, means, rng.choice(pool, (6, N)))])
        return pa.FiniteSet(models), [both_ways(EYE, model) for model in models]
    if kind == "linear":
        features = np.column_stack([means, rng.integers(-1, 2, (N, rng.integers(1, 3)))])
        normals = np.linalg.svd(features)[0].T[np.linalg.matrix_rank(features) :]
        return pa.Linear(features), [both_ways(normals, np.zeros(len(normals)))]
    first, pieces = draw_set(rng.choice(KINDS[:-1]), rng, means, sign, pool)
    others = np.where(sign * means == (sign * means).max(), means, rng.choice(pool, N))
    second, more = draw_set(rng.choice(KINDS[1:-1]), rng, others, sign, pool)
    return pa.Union([first, second]), pieces + more


def draw(kind, family, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind), len(family), ord(family[0])])
    pool, costs = POOLS[family], bool(rng.integers(2))
    means = rng.choice(pool, N) if rng.random() < 0.6 else rng.uniform(0.1, 0.9, N)
    sd = rng.choice([0, 0.02, 1, 1, 1, 1, 30], N) if family == "gaussian" else np.ones(N)
    rewards = pa.Gaussian(means, sd) if family == "gaussian" else getattr(pa, family.title())(means)
    limited = rng.random() < 0.2 and np.ptp(means)
    ends = (means.min(), means.max() + 0.01 * (means.max() < 0.99)) if limited else None
    means_set, pieces = draw_set(kind, rng, means, -1 if costs else 1, pool)
    return pa.StructuredBandit(rewards, means_set, costs, mean_range=ends), sd, pieces


def check(env, sd, pieces, name, lift, rng):
    discover()
    means, sign = env.means, -1 if env.structure.minimize else 1
    gaps, best = (sign * means).max() - sign * means, (sign * means).argmax()
    if name == "samples" and np.count_nonzero(gaps == 0) > 1:
        return
    bound = program_bound(env, Tracker(), method="auto", solver="auto", name=name, lift=lift)
    assert bound.status == "optimal"
    assert lift or bound.verify()

    fixed, scale = (sd == 0) | ((gaps == 0) & (name == "regret")), np.ptp(means) or 1
    low, high = (np.where(fixed, means, end) for end in env.mean_range)
    costs, divergence = gaps if name == "regret" else np.ones(N), DIVERGENCES[env.structure.family]

    def kl(alternative):
        with np.errstate(all="ignore"):
            return np.where(fixed, 0, divergence(means, alternative) / sd**2)

    # Keep the polyhedra in which a rival can do better than tie, with means of finite divergence.
    inner = [1e-9 * (np.isfinite(end) & ~np.isfinite(kl(end))) for end in (low, high)]
    limits, strict = list(zip(low + inner[0], high - inner[1])), []
    for (A, b), rival in itertools.product(pieces, np.flatnonzero(gaps)):
        win, tight = sign * (EYE[rival] - EYE[best]), {"primal_feasibility_tolerance": 1e-10}
        most = linprog(-win, np.vstack([A, win]), np.append(b, 1e3), bounds=limits, options=tight)
        if most.success and -most.fun > lift + 1e-6 * scale:
            strict.append((np.vstack([A, -win]), np.append(b, -lift), most.x))

    proof, load = bound.certificate, np.zeros(N)
    for weight, shifts in zip(proof.weights, proof.moved.matrix(N, proof.shifts).toarray()):
        point = means + shifts
        assert ((low - 1e-12 <= point) & (point <= high + 1e-12)).all()
        assert any((A @ point <= b + 1e-7 * (scale + np.ptp(point))).all() for A, b, _ in strict)
        load += weight * kl(point.clip(low, high))
    assert (load <= costs * (1 + 1e-5)).all()
    assert proof.weights.sum() == pytest.approx(bound.lower)

    rates = np.zeros(N)
    for (arm,), rate in bound.allocation:
        rates[arm] = rate
    assert rates @ costs == pytest.approx(bound.upper)
    for A, b, inside in strict:
        constraint = {"type": "ineq", "fun": lambda x, A=A, b=b: b - A @ x, "jac": lambda x, A=A: -A}
        for start in inside, (inside + means) / 2, means + scale * rng.normal(size=N):
            start = start.clip(*np.transpose(limits))
            found = minimize(lambda x: rates @ kl(x), start, bounds=limits, constraints=constraint)
            assert found.fun >= 1 - 1e-4 or (A @ found.x > b + 1e-10 * scale).any()


def check_all(kind, family, seed):
    env, sd, pieces = draw(kind, family, seed)
    for name, lift in ("regret", 0), ("regret", 0.03), ("samples", 0):
        check(env, sd, pieces, name, lift, np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("kind", "family", "seed"),
    [
        pytest.param("linear", "gaussian", 10, id="only rounding links the free arm to the fixed ones"),
        pytest.param("union", "gaussian", 9, id="only rounding lets a rival win"),
        pytest.param("sparse", "bernoulli", 9, id="every alternative needs a mean at the end of the support"),
        pytest.param("union", "poisson", 1, id="a model has an infinite divergence"),
        pytest.param("multimodal", "poisson", 7, id="the least cost is nearly 0"),
        pytest.param("linear", "poisson", 1, id="some divergences are nearly 0"),
    ],
)
def test_hard_instances(kind, family, seed):
    check_all(kind, family, seed)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))])
@pytest.mark.parametrize("family", DIVERGENCES)
def test_every_set_in_every_family(family, seed):
    for kind in KINDS:
        check_all(kind, family, seed)
