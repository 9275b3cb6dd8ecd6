"""OSSB's time a run and its regret, beside a policy that solves no program."""

import math
import time

import numpy as np
import polyarm as pa
from measure import Row, report


def run(problem, policy, horizon, runs):
    """Return the CPU seconds of a run, and each run's regret."""
    pa.simulate(problem, [policy], horizon=60, runs=1)
    start = time.process_time()
    regret = pa.simulate(problem, [policy], horizon=horizon, runs=runs).regret[policy][:, -1]
    return (time.process_time() - start) / runs, regret


def compared(case, problem, baseline, horizon, runs, policy="ossb", limit=None):
    (seconds, regret), (other_seconds, other) = (
        run(problem, each, horizon, runs) for each in (policy, baseline)
    )
    bound = pa.lower_bound(problem, rtol=1e-2).upper * math.log(horizon)
    note = f"regret {regret.mean():.0f} (worst {regret.max():.0f}), "
    note += f"{baseline} {other.mean():.0f}, C ln T {bound:.0f}"
    return Row(policy, f"{case}, T = {horizon:,}", seconds, other_seconds, baseline, limit=limit, note=note)


def rows():
    rng = np.random.default_rng(0)
    yield compared("matching-5x5", pa.load("matching-5x5"), "cucb", 100_000, 5, limit=10)
    matching = pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian(np.eye(3).ravel() / 2, sd=1))
    yield compared("3×3 matching, gaps from 1", matching, "cucb", 50_000, 20)
    for method in ("socp", "bundle", "glpg"):
        yield compared("3×3 matching, gaps from 1", matching, "cucb", 50_000, 2, f"ossb:method={method}")
    for name in ("16-of-50", "paths-190", "trees-190", "matching-gaussian", "routing-gaussian"):
        yield compared(name, pa.load(name), "escb", 100_000, 3)
    rare = pa.Bandit(pa.Bernoulli([0.002, 0.005, 0.005, 0.5]), minimize=True)
    yield compared("costs of 0.002, 0.005, 0.005 and 0.5", rare, "kl-ucb", 100_000, 100)
    graph = pa.GraphBandit(
        rng.integers(200, size=(1000, 2)), pa.Bernoulli(rng.uniform(0.1, 0.7, 200)), directed=True
    )
    yield compared("directed graph, 200 arms", graph, "ucb-n", 100_000, 2)
    cascade = pa.Cascade(np.linspace(0.02, 0.3, 16), slots=3)
    yield compared("cascade, 3 of 16", cascade, "cascade-kl-ucb", 100_000, 10)
    yield compared("replication", pa.Replication([1, 0.8, 0.5], 4, 0.1), "cluster-kl-ucb", 100_000, 10)


if __name__ == "__main__":
    report(rows())
