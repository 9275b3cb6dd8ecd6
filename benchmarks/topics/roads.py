"""A round of each policy, and the verified bound, on road networks and backbones.

    python -m topics.roads [WORD ...] [--horizon N] [--only rounds|bound]

A round is set beside one run of SciPy's Dijkstra, and the check of a bound beside its solve.
Costs are free-flow times or lengths, the noise is a fifth of each, and the ends are far apart. Words select
networks by name. Set POLYARM_ROADS to a folder of TNTP files; without it only TopoHub's backbones are run.
"""

import argparse
import math
import os
import time
from pathlib import Path

import instances
import numpy as np
import polyarm as pa
from measure import Row, cpu_seconds, duration, peak_mb, report
from polyarm.experiments.rounds import each_round
from polyarm.oracles.sets.edges import Edges
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

BACKBONES = ["backbone/europe", "backbone/eurasia_nosc", "gabriel/500/0"]
HORIZON, SHORT_HORIZON, MANY_LINKS = 10_000, 1_500, 10_000
TARGETS = {950: (20, 3), MANY_LINKS: (30, 30), math.inf: (100, 300)}
"""Below so many links: the Dijkstras allowed for a round of ESCB, and the seconds for a verified bound."""


def networks():
    """Yield each network's name, its graph and its costs."""
    for path in (
        sorted(Path(folder).glob("*_net.tntp")) if (folder := os.environ.get("POLYARM_ROADS")) else ()
    ):
        graph = pa.read_graph(path)
        yield path.name.removesuffix("_net.tntp"), graph, graph.attribute("free_flow_time")
    for name in BACKBONES:
        graph = instances.backbone(name)
        yield name, graph, np.array([length for *_, length in graph.edges(data="dist")])


def routing(graph, costs):
    """Return the problem between the first node and the farthest from it, and one Dijkstra from there."""
    edges = Edges.of(graph)
    matrix = sparse.csr_array((costs + 1e-300, (edges.tails, edges.heads)), (len(edges.nodes),) * 2)
    distances = dijkstra(matrix, edges.directed, 0)
    for far in np.argsort(-np.where(np.isfinite(distances), distances, 0)):
        try:
            paths = pa.Paths(graph, edges.nodes[0], edges.nodes[far])
        except pa.InputError:  # Every way there passes through a zone.
            continue
        problem = pa.SemiBandit(paths, pa.Gaussian(costs, sd=costs / 5), minimize=True)
        return problem, lambda: dijkstra(matrix, edges.directed, 0)


def round_rows(case, problem, baseline, most_dijkstras, horizon):
    one_dijkstra = cpu_seconds(baseline, repeats=50)
    horizon = horizon or (HORIZON if problem.actions.n_items < MANY_LINKS else SHORT_HORIZON)
    for policy, allowed in (
        (pa.CUCB(), 2),
        (pa.CTS(), 2),
        (pa.ESCB(), most_dijkstras),
        (pa.AESCB(), most_dijkstras),
    ):
        peak_mb(reset=True)
        times = np.array([seconds for _, seconds in each_round(problem, policy, horizon, 0, 0)])
        note = f"{times.mean() / one_dijkstra:.2g} Dijkstras; slowest round {duration(times.max())}"
        yield Row(
            policy.name, case, times.mean(), one_dijkstra, "Dijkstra", 1 / allowed, None, peak_mb(), note
        )


def bound_rows(case, problem, limit):
    """Solve to 1%. The largest networks stop at nine tenths of their limit, which leaves time to verify."""
    peak_mb(reset=True)
    start = time.process_time()
    bound = pa.lower_bound(problem, rtol=0.01, time_limit=0.9 * max(limit, 300))
    solve, check = time.process_time() - start, cpu_seconds(bound.verify, repeats=1, warm_up=False)
    note = f"[{bound.lower:.5g}, {bound.upper:.5g}], width {bound.width:.2%}, {bound.status}"
    yield Row("bound, verified", case, solve + check, limit=limit, peak_mb=peak_mb(), note=note)
    yield Row("verify", case, check, solve, "solve", 1)


def warm_up():
    """Compile the bound and its check, on a network large enough to take the same code."""
    graph = instances.backbone("gabriel/100/0")
    problem, _ = routing(graph, np.array([length for *_, length in graph.edges(data="dist")]))
    pa.lower_bound(problem, rtol=0.01, max_iterations=3).verify()


def rows(words=(), horizon=None, only=None):
    warm_up()
    for name, graph, costs in networks():
        if words and not any(word in name for word in words):
            continue
        (problem, baseline), case = routing(graph, costs), f"{name}, {len(costs):,} links"
        dijkstras, seconds = next(each for links, each in TARGETS.items() if len(costs) < links)
        if only != "bound":
            yield from round_rows(case, problem, baseline, dijkstras, horizon)
        if only != "rounds":
            yield from bound_rows(case, problem, seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--horizon", type=int)
    parser.add_argument("--only", choices=["rounds", "bound"])
    report(rows(**vars(parser.parse_args())))
