"""A round of each semi-bandit policy on road networks and backbones, beside one run of SciPy's Dijkstra.

    python -m topics.roads [WORD ...] [--horizon N]

Costs are free-flow times or lengths, the noise is a fifth of each, and the ends are far apart. Words select
networks by name. Set POLYARM_ROADS to a folder of TNTP files; without it only TopoHub's backbones are run.
"""

import argparse
import os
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


def rows(words=(), horizon=None):
    for name, graph, costs in networks():
        if words and not any(word in name for word in words):
            continue
        problem, baseline = routing(graph, costs)
        one_dijkstra, n_links = cpu_seconds(baseline, repeats=50), len(costs)
        rounds = horizon or (HORIZON if n_links < MANY_LINKS else SHORT_HORIZON)
        for policy in (pa.CUCB(), pa.CTS(), pa.ESCB(), pa.AESCB()):
            allowed = (
                2
                if policy.name.startswith("c")
                else 20
                if n_links < 950
                else 30
                if n_links < MANY_LINKS
                else 100
            )
            peak_mb(reset=True)
            times = np.array([seconds for _, seconds in each_round(problem, policy, rounds, 0, 0)])
            note = f"{times.mean() / one_dijkstra:.2g} Dijkstras; slowest round {duration(times.max())}"
            case = f"{name}, {n_links:,} links"
            yield Row(
                policy.name, case, times.mean(), one_dijkstra, "Dijkstra", 1 / allowed, None, peak_mb(), note
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--horizon", type=int)
    report(rows(**vars(parser.parse_args())))
