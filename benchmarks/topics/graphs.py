"""Feedback graphs: bounds and graph numbers at scale, and the cost of a round.

Set POLYARM_GRAPH to a graph file, such as SNAP's CA-GrQc.txt. The default is a random graph of that size.
"""

import os

import cvxpy as cp
import networkx as nx
import numpy as np
import polyarm as pa
from measure import Row, cpu_seconds, peak_mb, report
from polyarm.core.jit import borrow, jit
from polyarm.oracles.graphs.covering import CoveringProgram, cover_link


def large_graph():
    path = os.environ.get("POLYARM_GRAPH")
    edges = pa.read_graph(path) if path else nx.powerlaw_cluster_graph(5242, 3, 0.5, seed=0)
    return pa.FeedbackGraph(edges), os.path.basename(path or "random graph")


def bounds_and_numbers():
    graph, name = large_graph()
    case, means = f"{name}, {graph.n_arms:,} arms", np.random.default_rng(0).random(graph.n_arms)
    blind = graph.matrix.tolil()
    blind[means.argmax(), means.argmax()], blind[0, means.argmax()] = 0, 1
    problem = pa.GraphBandit(graph, pa.Gaussian(means))
    loopless = pa.GraphBandit(pa.FeedbackGraph.from_matrix(blind), pa.Gaussian(means))
    jobs = {
        "asymptotic bound": lambda: pa.lower_bound(problem),
        "asymptotic bound, loopless best arm": lambda: pa.lower_bound(loopless),
        "fractional domination": lambda: pa.oracles.fractional_domination(graph),
    }
    for feature, job in jobs.items():
        peak_mb(reset=True)
        yield Row(feature, case, cpu_seconds(job, 1), limit=2, peak_mb=peak_mb(), note=job().status)
    found = []
    seconds = cpu_seconds(lambda: found.append(pa.graph_numbers(graph, time_limit=10)), 1, warm_up=False)
    yield Row("all graph numbers", case, seconds, note=f"clique cover {found[0].clique_cover.text}")


@jit
def observe(world, actions):
    total, world = 0.0, borrow(world)
    for t in range(len(actions)):
        total += world.step(t + 1, actions[t : t + 1]).outcomes[0]
    return total


def writable_world(problem):
    """Only the package's own compiled code takes read-only arrays like any others."""
    world = problem.world(0, 1)
    return world._replace(arcs=world.arcs._make(map(np.array, world.arcs)))


def a_round(problem, policy, horizon):
    return cpu_seconds(lambda: pa.simulate(problem, policy, horizon)) / horizon


def rounds():
    for n_arms, degree in (10, 3), (100, 10), (1000, 10):
        rewards, horizon = pa.Bernoulli(np.random.default_rng(1).random(n_arms)), 2 * 10**7 // (n_arms + 30)
        graph = pa.GraphBandit(nx.random_regular_graph(degree, n_arms, seed=0), rewards)
        actions = np.zeros(horizon, np.int64)
        with_graph, without = (
            cpu_seconds(lambda: observe(writable_world(each), actions)) / horizon  # noqa: B023
            for each in (graph, pa.GraphBandit([], rewards))
        )
        for policy, plain in ("ucb-n", "ucb1"), ("ucb-lp", "ucb1"), ("ts-n", "thompson"):
            length = horizon // 10 if policy == "ts-n" else horizon
            baseline = a_round(pa.Bandit(rewards), plain, length)
            limit = 2 * baseline + with_graph - without
            case = f"{n_arms} arms, degree {degree}"
            yield Row(
                f"{policy}, a round", case, a_round(graph, policy, length), baseline, plain, limit=limit
            )
    ring = pa.GraphBandit(nx.cycle_graph(5), pa.Bernoulli([0.7, 0.6, 0.5, 0.4, 0.3]))
    for horizon in 1000, 10_000:
        yield Row(
            "ids-n, a round", f"5 arms, {horizon:,} rounds", a_round(ring, "ids-n", horizon), limit=2e-4
        )


def resolves():
    """The programs that LP tracking meets as its estimates drift."""
    for n_arms in 10, 50, 400:
        rng = np.random.default_rng(2)
        weights = pa.FeedbackGraph(nx.gnp_random_graph(n_arms, 4 / n_arms, seed=0)).matrix
        drifting = rng.uniform(0.1, 1, n_arms) * np.exp(rng.normal(0, 0.02, (50, n_arms)).cumsum(axis=0))
        rates, costs, needs = cp.Variable(n_arms, nonneg=True), cp.Parameter(n_arms), cp.Parameter(n_arms)
        model = cp.Problem(cp.Minimize(costs @ rates), [weights.T @ rates >= needs])
        link, out = cover_link(weights, "auto"), (np.zeros(n_arms), np.zeros(n_arms))

        def with_cvxpy(model=model, costs=costs, needs=needs, drifting=drifting):
            for gaps in drifting:
                costs.value, needs.value = gaps, 2 / gaps**2
                model.solve("CLARABEL")

        def with_link(link=link, out=out, drifting=drifting):
            for gaps in drifting:
                link.call((gaps, 2 / gaps**2, *out))

        seconds, baseline = cpu_seconds(with_link) / 50, cpu_seconds(with_cvxpy) / 50
        best = CoveringProgram(weights).solve(drifting[-1], 2 / drifting[-1] ** 2).upper
        assert np.allclose([out[0] @ drifting[-1], model.value], best)
        yield Row(
            "lp-tracking, a re-solve", f"{n_arms} arms", seconds, baseline, "CVXPY, parameters", target=10
        )


def rows():
    yield from bounds_and_numbers()
    yield from rounds()
    yield from resolves()


if __name__ == "__main__":
    report(rows())
