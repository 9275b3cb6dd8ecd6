"""A user's own policy, set and family beside built-in ones, and the way from a new file to its report.

``python -m topics.own rounds`` times only the first. ``python -m topics.own report DIR`` times only the
second, and leaves the report in DIR.
"""

import contextlib
import math
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polyarm as pa
from measure import Row, cpu_seconds, report

from .startup import command

_EXAMPLES = "bernoulli-9", "matching-5x5", "routing-gaussian", "cascade-16", "trees-190"
_MINE = """
import numpy as np
import polyarm as pa

@pa.index_policy
def boosted(means, counts, sd, t, rng, boost=1.0):
    return means + sd * np.sqrt(boost * np.log(t) / counts) * rng.standard_normal(len(means))
"""


@pa.index_policy
def own_cucb(means, counts, sd, t):
    return means + 2 * sd * np.sqrt(1.5 * np.log(t) / counts)


@pa.compiled
class Sums(NamedTuple):
    escb: Any
    sd: Any
    sums: Any
    counts: Any

    def select(self, t, context):
        return self.escb.best(self.sums / self.counts, 2 * math.log(max(t, 2)) * self.sd**2 / self.counts)

    def update(self, action, feedback):
        for k, item in enumerate(feedback.items):
            self.sums[item] += feedback.outcomes[k]
            self.counts[item] += 1


class OwnESCB(pa.Policy):
    def state(self, structure, horizon, rng):
        return Sums(pa.compiled_escb(structure, rng), structure.sd, *np.zeros((2, structure.n_items)))


class Idle(pa.Policy):
    """A Python policy that does nothing, so that all its time is the simulation's."""

    def __init__(self, action):
        object.__setattr__(self, "action", action)

    def state(self, structure, horizon, rng):
        return self

    def select(self, t, context):
        return self.action

    def update(self, action, feedback):
        pass


COINS = pa.Family(
    "coin",
    sample=lambda mean, rng: rng.random() < mean,
    divergence=lambda a, b: a * math.log(a / b) + (1 - a) * math.log((1 - a) / (1 - b)),
    variance=lambda mean: mean * (1 - mean),
    support=(0, 1),
)


def round_seconds(env, policy, horizon=20_000):
    """Return the time of a round in the quickest of five runs."""
    return pa.simulate(env, {"": policy}, horizon, runs=5, progress=False).seconds[""].min() / horizon


def round_rows():
    rng = np.random.default_rng()
    problems = {name: pa.load(name) for name in _EXAMPLES}
    problems |= {f"{n:,} arms": pa.Bandit(pa.Bernoulli(rng.random(n))) for n in (100, 1000)}
    for name, env in problems.items():
        own, built_in = round_seconds(env, own_cucb), round_seconds(env, "cucb")
        yield Row("index policy", name, own, built_in, "cucb", 1 / 2)
        if env.structure.arms:
            yield Row("index policy", name, own, round_seconds(env, "ucb1"), "ucb1", 1 / 2)
        action = pa.CUCB().start(env.structure).select()
        yield Row("Python policy, beyond its code", name, round_seconds(env, Idle(action)), limit=5e-6)
    for name in "matching-5x5", "routing-gaussian":
        own, built_in = (round_seconds(problems[name], policy, 5000) for policy in (OwnESCB(), "escb"))
        yield Row("compiled state", name, own, built_in, "escb", 1 / 2)
    means = rng.uniform(0.1, 0.9, 100)
    pair = [pa.SemiBandit(pa.Matchings(10, 10), family(means)) for family in (COINS, pa.Bernoulli)]
    yield Row("own family", "a round of cucb", *(round_seconds(env, "cucb") for env in pair), "Bernoulli")
    bounds = (cpu_seconds(lambda env=env: pa.lower_bound(env, progress=False)) for env in pair)
    yield Row("own family", "the bound, 10×10 matchings", *bounds, "Bernoulli")


def report_rows():
    """One process plays all runs, so its CPU time bounds the wait on any number of cores."""
    Path("mine.py").write_text(_MINE, encoding="utf-8")
    line = "compare --import mine.py --policy boosted --out report --jobs 1"
    with tempfile.TemporaryDirectory() as empty:
        yield Row("quick report", "empty cache", command(line, POLYARM_CACHE_DIR=empty), limit=300)
        Path("mine.py").write_text(_MINE.replace("boost * ", "boost / 2 * "), encoding="utf-8")
        yield Row("quick report", "after an edit", command(line, POLYARM_CACHE_DIR=empty))


def rows():
    yield from round_rows()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield from report_rows()


if __name__ == "__main__":
    if sys.argv[1:2] == ["report"]:
        os.chdir(sys.argv[2])
    report({"report": report_rows, "rounds": round_rows}[sys.argv[1]]() if sys.argv[1:] else rows())
