"""Linear arms, correlated items and sums: the bounds beside CVXPY, and the learners beside mabwiser.

Each baseline is the quicker of two plain models: the primal on linear arms, and the dual on matchings.
The peer is skipped unless it can be imported::

    pip install --target peers mabwiser && PYTHONPATH=peers python -m topics.linear
"""

import importlib.util
from functools import partial

import cvxpy as cp
import networkx as nx
import numpy as np
import polyarm as pa
import topohub
from measure import Row, cpu_seconds, peak_mb, report
from polyarm.policies.names import as_policy
from scipy.linalg import null_space

SEED = 20_261
LIVE_ROUNDS, ROUNDS = 300, 50_000


def primal_model(y, gaps, information, costs):
    """Return min Σ c_x η_x subject to yᵀH⁻¹y ≤ Δ²/2, where H = Σ η_x J_x, and each J_x is a row."""
    rates, H = cp.Variable(len(costs), nonneg=True), cp.Variable((y.shape[1],) * 2, symmetric=True)
    constraints = [cp.matrix_frac(row / gap, H) <= 0.5 for row, gap in zip(y, gaps)]
    return cp.Problem(cp.Minimize(costs @ rates), [cp.vec(H, "C") == rates @ information, *constraints])


def dual_model(y, gaps, information, costs):
    """Return its dual, with a weight q for each rival, and u = q times its alternative's move."""
    q, u = cp.Variable(len(y), nonneg=True), cp.Variable(y.shape)
    W = cp.Variable((y.shape[1],) * 2, symmetric=True)
    constraints = [
        cp.sum(cp.multiply(y, u), axis=1) >= cp.multiply(gaps, q),
        cp.bmat([[W, u.T], [u, cp.diag(q)]]) >> 0,
        information @ cp.vec(W, "C") <= 2 * costs,
    ]
    return cp.Problem(cp.Maximize(cp.sum(q)), constraints)


def solved(model, x, shown, gaps, samples):
    """Return C or T* for actions with the features x, which show their rows of ``shown`` with unit noise."""
    best, rivals = gaps.argmin(), gaps > 0
    free = np.eye(x.shape[1]) if samples else null_space(shown[best])
    played, costs = (shown @ free, np.ones(len(x))) if samples else (shown[rivals] @ free, gaps[rivals])
    information = (played.swapaxes(1, 2) @ played).reshape(len(costs), -1)
    return model((x[rivals] - x[best]) @ free, gaps[rivals], information, costs).solve("CLARABEL")


def unit_arms(rng, n_arms, dimension):
    """Return random unit vectors as the features, and the means for one more as θ."""
    vectors = rng.standard_normal((n_arms + 1, dimension))
    vectors /= np.linalg.norm(vectors, axis=1)[:, None]
    return vectors[1:], vectors[1:] @ vectors[0]


def linear_bandit(features, means):
    return pa.StructuredBandit(pa.Gaussian(means), pa.Linear(features))


def matchings(side, means, covariance, feedback="items"):
    return pa.SemiBandit(
        pa.Matchings(side, side), pa.Gaussian(means, covariance=covariance), feedback=feedback
    )


def bound_rows(case, build, model=None, **wanted):
    """Time C and T* from the user's arrays on, so that building the problem and listing its actions count."""
    for name, function in ("C", pa.lower_bound), ("T*", partial(pa.sample_bound, by="actions")):
        peak_mb(reset=True)
        bound, peak = function(build()), peak_mb()
        seconds = cpu_seconds(lambda: function(build()), warm_up=False)  # noqa: B023
        row = Row(name, case, seconds, peak_mb=peak, note=f"[{bound.lower:.6g}, {bound.upper:.6g}]", **wanted)
        if model:
            values = []
            row.baseline = cpu_seconds(lambda: values.append(model(name == "T*")), 1, False)  # noqa: B023
            row.baseline_name, row.note = "CVXPY", f"{row.note}; CVXPY {values[0]:.6g}"
        yield row


def peer_seconds(policy, features, means):
    """Return the time of a round of mabwiser. One model serves all arms, whose features are its contexts."""
    from mabwiser.mab import MAB, LearningPolicy

    rng = np.random.default_rng(0)
    peer = MAB([0], {"linucb": LearningPolicy.LinUCB, "lints": LearningPolicy.LinTS}[policy]())
    peer.fit([0] * len(means), means, features)

    def play():
        for noise in rng.standard_normal(LIVE_ROUNDS):
            arm = np.argmax([each[0] for each in peer.predict_expectations(features)])
            peer.partial_fit([0], [means[arm] + noise], features[arm : arm + 1])

    return cpu_seconds(play, 1) / LIVE_ROUNDS


def learner_rows(features, means):
    env, case = linear_bandit(features, means), "{:,} arms in {} dimensions".format(*features.shape)

    def live(learner):
        for noise in np.random.default_rng(0).standard_normal(10 * LIVE_ROUNDS).tolist():
            arm = learner.select()
            learner.update(arm, pa.Feedback(arm, means[arm] + noise))

    for policy in "linucb", "lints":
        peer = peer_seconds(policy, features, means) if importlib.util.find_spec("mabwiser") else None
        simulated = cpu_seconds(partial(pa.simulate, env, policy, ROUNDS)) / ROUNDS
        yield Row(policy, f"{case}, simulated", simulated, peer, "mabwiser", target=20)
        seconds = cpu_seconds(partial(live, as_policy(policy).start(env.structure))) / (10 * LIVE_ROUNDS)
        yield Row(policy, f"{case}, live", seconds, peer, "mabwiser", target=20)


def rows():
    rng = np.random.default_rng(SEED)
    features, means = unit_arms(rng, 1000, 20)
    yield from bound_rows("1,000 arms in 20 dimensions", partial(linear_bandit, features, means), limit=2)
    features, means = unit_arms(rng, 200, 10)
    model = partial(solved, primal_model, features, features[:, None], means.max() - means)
    yield from bound_rows(
        "200 arms in 10 dimensions", partial(linear_bandit, features, means), model, target=50
    )

    for side in 5, 7, 10:
        factors, means = rng.standard_normal((side**2, 3)), rng.uniform(0.1, 0.9, side**2)
        covariance, model = (factors @ factors.T + np.eye(side**2)) / 16, None
        if side == 5:
            picks = np.eye(side**2)[list(pa.Matchings(side, side))]
            shown = np.linalg.solve(np.linalg.cholesky(picks @ covariance @ picks.swapaxes(1, 2)), picks)
            totals = (x := picks.sum(axis=1)) @ means
            model = partial(solved, dual_model, x, shown, totals.max() - totals)
        build = partial(matchings, side, means, covariance)
        yield from bound_rows(f"correlated {side}×{side} matchings", build, model, target=model and 50)
        yield from bound_rows(f"sums on {side}×{side} matchings", partial(build, "sum"))

    network = nx.node_link_graph(topohub.get("sndlib/germany50"), edges="edges")
    delays = np.array([length / 200 for _, _, length in network.edges(data="dist")])
    ends, rewards = nx.periphery(network)[:2], pa.Gaussian(delays, delays / 5)
    yield from bound_rows(
        "sums on the routes of germany50",
        lambda: pa.SemiBandit(pa.Paths(network, *ends), rewards, True, feedback="sum"),
    )

    for shape in (10, 3), (50, 5), (1000, 20):
        yield from learner_rows(*unit_arms(rng, *shape))


if __name__ == "__main__":
    report(rows())
