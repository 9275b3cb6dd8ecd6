"""Cascades beside cynetdiff, and learning influence on a real graph.

POLYARM_PEER_CYNETDIFF names the Python of an environment made by ``pip install cynetdiff numpy``.
POLYARM_DATA names a folder that holds SNAP's ``CA-GrQc.txt``. Rows that lack either are skipped.
"""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import polyarm as pa
from measure import Row, cpu_seconds, peak_mb, report

CASCADES = 100_000
PEER = """
import array, json, sys, time
from cynetdiff.models import IndependentCascadeModel
starts, heads, means, seeds, n = json.load(sys.stdin)
each = {"activation_probs": array.array("f", means)}
options = {"activation_prob": means[0]} if len(set(means)) == 1 else each
model = IndependentCascadeModel(array.array("I", starts), array.array("I", heads), rng=0, **options)
model.set_seeds(seeds)

def stepwise():
    total = 0
    for _ in range(n):
        model.reset_model()
        model.advance_until_completion()
        total += model.get_num_activated_nodes()
    return total / n

def batched():
    return model.compute_marginal_gains(seeds, [], n)[0]

results = []
for function in stepwise, stepwise, batched, batched:
    start = time.process_time()
    spread = function()
    results.append((time.process_time() - start, spread))
print(json.dumps(min(results)))
"""


def spread_rows():
    peer = os.environ.get("POLYARM_PEER_CYNETDIFF")
    if not peer:
        print("Set POLYARM_PEER_CYNETDIFF to compare with cynetdiff.", file=sys.stderr)
    seeds = np.random.default_rng(0).choice(15_000, 50, replace=False)
    for directed, means in (True, 0.1), (True, "weighted-cascade"), (False, 0.1), (False, "weighted-cascade"):
        problem = pa.Influence(nx.gnm_random_graph(15_000, 60_000, seed=0, directed=directed), means, 50)
        count = CASCADES // (1 if directed and means == 0.1 else 10)
        seconds = cpu_seconds(lambda problem=problem, count=count: problem.cascades(seeds, count))
        note, baseline = f"spread {problem.cascades(seeds, count).mean():.1f}", None
        if peer:
            net = problem.structure.network(problem.means)[0]
            given = json.dumps(
                [each.tolist() for each in (net.starts[:-1], net.ends, net.chances, seeds)] + [count]
            )
            run = subprocess.run([peer, "-c", PEER], input=given, capture_output=True, text=True, check=True)
            total, spread = json.loads(run.stdout)
            note, baseline = f"{note}, theirs {spread:.1f}", total / count
        case = f"15,000 nodes, 60,000 {'arcs' if directed else 'edges'}, {means}"
        yield Row("one cascade", case, seconds / count, baseline, "cynetdiff", target=2, note=note)


def influence_rows():
    path = Path(os.environ.get("POLYARM_DATA", ""), "CA-GrQc.txt")
    if not path.is_file():
        print("Set POLYARM_DATA to run CUCB on CA-GrQc.txt.", file=sys.stderr)
        return
    graph, drawn = pa.read_graph(path), np.random.default_rng(0).random(28_980)
    warnings.filterwarnings("ignore", "Thompson sampling")
    for policy in "cucb", "cts":
        pa.simulate(pa.load("influence-karate"), policy, 2)
        for means in 0.01, 0.1, 0.5, "weighted-cascade", drawn:
            peak_mb(reset=True)

            def run(means=means, policy=policy):
                pa.simulate(pa.Influence(graph, means, 10), policy, 1000)

            seconds = cpu_seconds(run, repeats=1, warm_up=False)
            case = f"CA-GrQc, 10 seeds, {'uniform' if means is drawn else means}"
            yield Row(f"{policy}, 1,000 rounds", case, seconds, limit=60, peak_mb=peak_mb())


def rows():
    yield from spread_rows()
    yield from influence_rows()


if __name__ == "__main__":
    report(rows())
