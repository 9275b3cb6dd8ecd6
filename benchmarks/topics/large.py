"""The bounds at the largest sizes, each beside a smaller or easier instance of its kind.

``python -m topics.large SEED`` draws the instances of an earlier run again.
"""

import secrets
import sys
from functools import partial

import numpy as np
import polyarm as pa
from measure import Row, cpu_seconds, peak_mb, report


def timed(function, case, env, rtol=1e-4, **wanted):
    bounds = []
    peak_mb(reset=True)
    solve = partial(function, env, rtol=rtol, time_limit=20)
    seconds = cpu_seconds(lambda: bounds.append(solve()), repeats=1, warm_up=False)
    note = f"{bounds[0].status}, width {bounds[0].width:.0e}"
    row = Row(function.__name__, case, seconds, peak_mb=peak_mb(), note=note, **wanted)
    assert bounds[0].verify()
    return row


def matchings(n, rng, family):
    means = rng.uniform(0.1, 0.9, n * n)
    return pa.SemiBandit(pa.Matchings(n, n), family(means))


def polytope(n_items, rng):
    weights = rng.integers(1, 100, (3, n_items))
    actions = pa.Polytope(weights, weights.sum(axis=1) // 4)
    return pa.SemiBandit(actions, pa.Gaussian(rng.uniform(0.1, 0.9, n_items), sd=0.5))


def rows(seed=None):
    seed = secrets.randbelow(10**6) if seed is None else seed
    print(f"large: seed {seed}\n", flush=True)
    rng, gaussian = np.random.default_rng(seed), partial(pa.Gaussian, sd=0.5)
    for env in matchings(25, rng, gaussian), matchings(25, rng, pa.Bernoulli):  # to compile
        assert pa.lower_bound(env).verify()
        assert pa.sample_bound(env).verify()
    pa.lower_bound(polytope(40, rng), rtol=0.05)

    small = timed(pa.lower_bound, "25×25 matchings", matchings(25, rng, gaussian))
    beside = {"baseline": small.seconds, "baseline_name": "25×25"}
    env = matchings(100, rng, gaussian)
    yield (large := timed(pa.lower_bound, "100×100 matchings", env, limit=5, **beside))
    beside = {"baseline": large.seconds, "baseline_name": "Gaussian", "target": 1 / 2}
    yield timed(pa.lower_bound, "100×100 matchings, Bernoulli", matchings(100, rng, pa.Bernoulli), **beside)

    env = polytope(100, rng)
    solver = cpu_seconds(lambda: pa.oracles.escb(env.actions, env.means, 0 * env.means, "highspy:highs"), 1)
    beside = {"baseline": solver, "baseline_name": "one HiGHS call"}
    yield timed(pa.lower_bound, "polytope, 100 items, 3 rows, to 5%", env, 0.05, limit=10, **beside)

    uniform = rng.uniform(0.001, 0.999, 625)
    easy = timed(pa.sample_bound, "25×25 matchings", pa.SemiBandit(pa.Matchings(25, 25), gaussian(uniform)))
    for where, means in {
        "uniform": uniform,
        "near 0 and 1": np.sin(uniform * np.pi / 2) ** 2,
        "near 0": uniform**4,
        "from 0.99 to 1": 1 - uniform / 100,
        "from 0 to 0.01": uniform / 100,
        "near 1, with gaps of 1e-7": 1 - uniform**4,
    }.items():
        env = pa.SemiBandit(pa.Matchings(25, 25), pa.Bernoulli(means))
        beside = {"baseline": easy.seconds, "baseline_name": "Gaussian"}
        yield timed(pa.sample_bound, f"25×25 matchings, Bernoulli means {where}", env, limit=1, **beside)


if __name__ == "__main__":
    report(rows(*map(int, sys.argv[1:])))
