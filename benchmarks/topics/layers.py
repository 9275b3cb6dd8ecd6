"""What each layer adds to a round of CUCB, and that memory does not grow with the horizon."""

import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import polyarm as pa
import topohub
from measure import Row, cpu_seconds, report
from polyarm.core.jit import jit

ROUNDS = 40_000
# A layer may add half to a round.
TARGET = 1 / 1.5


def a_round(problem, policy="cucb", **timing):
    return cpu_seconds(partial(pa.simulate, problem, policy, ROUNDS, **timing), repeats=5) / ROUNDS


@jit
def _ask(oracle, values, masks, out):
    for row in range(len(masks)):
        oracle.argmax(values, masks[row], out)


def an_oracle_call(env, availability):
    masks = -(np.random.default_rng(0).random((ROUNDS, len(env.values))) > availability).astype(np.int8)
    out = np.zeros(env.actions.size, np.int64)
    return cpu_seconds(partial(_ask, env.actions.oracle, env.values.copy(), masks, out)) / ROUNDS


def a_live_round(structure, exclude=None, numbered=False, rounds=10_000):
    learner, outcomes = pa.CUCB().start(structure), np.random.default_rng(0).random(structure.n_items)

    def play():
        for _ in range(rounds):
            action = learner.select(exclude=exclude)
            number = learner.last_round if numbered else None
            learner.update(action, pa.Feedback(action, outcomes[action]), round=number)

    return cpu_seconds(play, repeats=9) / rounds


def problems():
    rng = np.random.default_rng(1)
    yield "20 arms", pa.Bandit(pa.Bernoulli(rng.uniform(0.1, 0.9, 20)))
    for name in ("16-of-50", "matching-5x5", "routing-gaussian"):
        yield name, pa.load(name)
    yield "300 arms", pa.Bandit(pa.Bernoulli(rng.uniform(0.1, 0.9, 300)))
    graph = nx.node_link_graph(topohub.get("sndlib/germany50", use_names=True), edges="edges")
    lengths = np.array([length for *_, length in graph.edges(data="dist")])
    yield (
        "germany50",
        pa.SemiBandit(pa.Paths(graph, "Kiel", "Passau"), pa.Gaussian(lengths, sd=lengths / 5), True),
    )


def rows():
    for case, env in problems():
        plain, known = a_round(env), {"actions": env.actions, "minimize": env.minimize}
        row = partial(Row, case=case, baseline=plain, baseline_name="a round of CUCB", target=TARGET)
        yield row("delay=100", seconds=a_round(env, delay=100))
        yield row("batch=100", seconds=a_round(env, batch=100))
        yield row(
            "Piecewise", seconds=a_round(pa.Piecewise([env.rewards] * 10, lengths=[ROUNDS] * 10, **known))
        )
        # With the exploration of CUCB, so that the oracle is asked the same kind of question.
        for name in ("sw-cucb:window=20000", "d-cucb:gamma=0.99995", "cd-cucb:threshold=20"):
            yield row(name.partition(":")[0], seconds=a_round(env, f"{name},c=1.5"))
        call = an_oracle_call(env, 0.9)
        yield row(
            "Sleeping",
            seconds=a_round(pa.Sleeping(env, 0.9)) - call,
            note=f"less one oracle call of {call * 1e9:.0f} ns",
        )
        live = partial(row, baseline=a_live_round(env.structure), baseline_name="a live round")
        yield live("select(exclude=)", seconds=a_live_round(env.structure, [int(env.best_action[-1])]))
        yield live("update(round=)", seconds=a_live_round(env.structure, numbered=True))

    env = pa.load("matching-5x5")
    unknown = pa.SemiBanditStructure(env.actions, family="gaussian", sd="estimate")
    yield Row(
        "estimated noise",
        "matching-5x5",
        a_live_round(unknown),
        a_live_round(env.structure),
        "a live round",
        TARGET,
    )
    items, learner = np.random.default_rng(0).integers(25, size=10**7), pa.CUCB().start(env.structure)
    yield Row(
        "warm_start",
        "ten million observations",
        cpu_seconds(partial(learner.warm_start, items, items % 2), 1),
    )
    with tempfile.TemporaryDirectory() as folder:
        yield Row("save", "matching-5x5", cpu_seconds(partial(learner.save, Path(folder, "learner.npz"))))
        yield Row(
            "load_learner", "matching-5x5", cpu_seconds(partial(pa.load_learner, Path(folder, "learner.npz")))
        )
    yield from time_limits()
    run = partial(pa.simulate, pa.Sleeping(next(problems())[1], 0.9), "sw-cucb:window=1000")
    run(2000, delay=10)
    for horizon, delay in ((10**6, 10**3), (10**7, 10**3), (10**6, 10**5)):
        tracemalloc.start()  # It sees the arrays of NumPy and of compiled code.
        seconds = cpu_seconds(partial(run, horizon, delay=delay), 1, warm_up=False)
        note = f"{tracemalloc.get_traced_memory()[1] / 1e6:.2f} MB allocated at the peak"
        tracemalloc.stop()
        yield Row("Sleeping, delay and a window", f"T = {horizon:,}, delay = {delay:,}", seconds, note=note)


def time_limits(limit=0.02):
    """Time, by the wall clock, the median of ten decisions that are too hard for their limit."""
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 100, (15, 150))
    cases = {
        "ESCB on 25×25 matchings": (pa.ESCB(), pa.Matchings(25, 25)),
        "CUCB on 15 knapsack constraints": (pa.CUCB(), pa.Polytope(weights, weights.sum(axis=1) // 2)),
    }
    for case, (policy, actions) in cases.items():
        learner = policy.start(pa.SemiBanditStructure(actions, family="gaussian", sd=1))
        items = np.repeat(np.arange(actions.n_items), rng.integers(1, 60, actions.n_items))
        learner.warm_start(items, -1 / np.bincount(items)[items])
        learner.select(time_limit=limit)
        seconds, n_cut = [], 0
        for _ in range(10):
            start = time.perf_counter()
            learner.select(time_limit=limit)
            seconds, n_cut = [*seconds, time.perf_counter() - start], n_cut + learner.timed_out
        note = f"{n_cut} of 10 were cut short, and the slowest took {max(seconds) * 1e3:.0f} ms"
        yield Row(f"select(time_limit={limit})", case, np.median(seconds), note=note)


if __name__ == "__main__":
    report(rows())
