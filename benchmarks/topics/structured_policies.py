"""Policies on structured bandits: their time, and their regret on instances that served for no tuning."""

import time

import numpy as np
import polyarm as pa
from measure import Row, report

HORIZON = 10**6


def linear_arms(seed):
    """Return 50 Gaussian arms whose features, like θ, are uniform on the unit sphere in 5 dimensions."""
    vectors = np.random.default_rng(seed).standard_normal((51, 5))
    parameter, *features = vectors / np.linalg.norm(vectors, axis=1)[:, None]
    return pa.StructuredBandit(pa.Gaussian(np.array(features) @ parameter), pa.Linear(features))


def played(envs, name, runs):
    """Return the CPU seconds of a run, and each instance's mean regret."""
    pa.simulate(envs[0], [name], 200)
    start = time.process_time()
    regrets = [pa.simulate(env, [name], HORIZON, runs=runs).regret[name][:, -1].mean() for env in envs]
    return (time.process_time() - start) / len(envs) / runs, np.array(regrets)


def rows():
    envs = [linear_arms(seed) for seed in range(100, 108)]
    seconds, ours = played(envs, "structured-imed", 5)
    for other in "kl-ucb", "linucb":
        baseline, theirs = played(envs, other, 5)
        note = f"regret {ours.mean():.0f} against {theirs.mean():.0f}, lower on {(ours < theirs).sum()} of 8"
        note += " MISSED" * bool(ours.mean() >= theirs.mean())
        yield Row("structured-imed", "50 linear arms", seconds, baseline, other, limit=10, note=note)

    for example, names in (
        ("lipschitz-triangle", "imed ckl-ucb structured-imed ossb"),
        ("unimodal-line", "osub uts structured-imed ossb"),
        ("concave", "structured-imed ossb"),
        ("two-modes", "structured-imed ossb"),
    ):
        baseline, theirs = played([env := pa.load(example)], "kl-ucb", 3)
        for name in names.split():
            seconds, ours = played([env], name, 3)
            note = f"regret {ours[0]:.0f} against {theirs[0]:.0f}"
            yield Row(name, example, seconds, baseline, "kl-ucb", note=note)

    x = np.linspace(0, 1, 500)
    peaks = pa.Gaussian(np.maximum(0.8 - 3 * abs(x - 0.27), 0.6 - 2 * abs(x - 0.8))[::25], sd=0.5)
    for case, env in (
        (
            "500 Lipschitz arms",
            pa.StructuredBandit(pa.Bernoulli(0.8 - abs(x - 0.4) / 2), pa.Lipschitz.between(x, 1)),
        ),
        ("20 arms with two modes", pa.StructuredBandit(peaks, pa.Multimodal(None, 2))),
    ):
        yield Row("structured-imed", case, played([env], "structured-imed", 1)[0])


if __name__ == "__main__":
    report(rows())
