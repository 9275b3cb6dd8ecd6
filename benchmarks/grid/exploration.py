"""Each method of pure exploration: in `identify`, by ask and tell, and from `polyarm identify`."""

from functools import cache, partial

import numpy as np
import polyarm as pa
from polyarm.policies.exploration.base import as_method

from .cell import Cell, Timing, as_options, beside_function, command
from .stopwatch import best, calibrated, once

DELTA = 0.05

# These choose one sample at a time, and are timed by the sample; the others by the run.
_STEPWISE = "track-and-stop clucb clucb-pac coci"

# Each kind of problem, the power of the number of items that a sample or a run needs, and the methods.
PLAN = [
    ("planted-m-sets", 1, f"{_STEPWISE} exact-exp-gap naive-i pac-sample-prune"),
    ("planted-m-sets", 2, "csar"),
    ("unimodal-arms", 1, "track-and-stop"),
    ("matchings", 1.5, "track-and-stop clucb"),
    ("backbone-trees", 1, "track-and-stop clucb exact-exp-gap pac-sample-prune"),
    ("backbone-trees", 2, "csar"),
]
# What one sample by ask and tell may spend on crossing into compiled code and on checking its input.
_CROSSING_SECONDS = 10e-6


def _identify(name, case, budget=None):
    return pa.identify(case.env, name, DELTA, seed=case.seed, budget=budget)


@cache
def _identified(name, case):
    """Return the budget, the run, and its timing."""
    n_items = case.env.structure.n_items
    if name not in _STEPWISE.split():
        budget = 1000 * n_items if name == "csar" else None
        taken = best(partial(_identify, name, case, budget))
        count, per = 1, "run"
    else:
        budget, taken = calibrated(partial(_identify, name, case), 5 * n_items, lambda run: run.certified[0])
        count, per = int(taken.value.samples[0]), "sample"
    note = f"{taken.value.samples[0]:,} samples, {taken.value.statuses[0]}"
    return budget, taken.value, Timing(taken.seconds / count, taken.peak_mb, per, note=note)


def _simulate(name, case):
    _, _, timing = _identified(name, case)
    timing.baseline, timing.baseline_name = (
        best(partial(case.env.actions.argmax, case.env.values)).seconds,
        "argmax",
    )
    return timing


def _live(name, case):
    budget, run, simulated = _identified(name, case)
    env, rng = case.env, np.random.default_rng(case.seed)
    method, means = as_method(name, **({"budget": budget} if budget else {})), env.means.tolist()
    bernoulli = env.structure.family == "bernoulli"

    def play(most):
        search, count = method.start(env.structure, case.seed), 0
        for noise in (rng.random(most) if bernoulli else rng.normal(0, env.structure.sd[0], most)).tolist():
            if search.done:
                break
            item, count = search.ask(), count + 1
            search.tell(item, float(noise < means[item]) if bernoulli else means[item] + noise)
        return count, search.done

    _, taken = calibrated(play, 5 * len(means), lambda ended: ended[1])
    count = taken.value[0]
    baseline = simulated.seconds / (1 if simulated.per == "sample" else run.samples[0])
    allowed, note = 2 * baseline + _CROSSING_SECONDS, f"{count:,} samples"
    return Timing(taken.seconds / count, taken.peak_mb, "sample", baseline, "simulated", allowed, note=note)


def _command(name, case):
    """The command also judges the answer and proves T*, so its baseline does too."""
    budget, run, simulated = _identified(name, case)
    options = {"method": name, "delta": DELTA, "seed": case.seed} | ({"budget": budget} if budget else {})
    count = run.samples[0] if simulated.per == "sample" else 1
    function = once(lambda: _identify(name, case, budget).to_dict())
    taken = once(partial(command, "identify", case.file, *as_options(options)))
    return beside_function(taken, Timing(function.seconds / count, per=simulated.per), count)


def cells():
    for kind, exponent, names in PLAN:
        for name in names.split():
            yield Cell("method", name, kind, "identify", exponent, partial(_simulate, name))
            yield Cell("method", name, kind, "live", exponent, partial(_live, name))
            yield Cell("method", name, kind, "command", None, partial(_command, name))
