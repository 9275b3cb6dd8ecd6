"""A round of each policy: in `simulate`, in a live learner, and from `polyarm run`."""

import time
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polyarm as pa
from loops import by_hand
from measure import duration
from polyarm.core.jit import is_compiled
from polyarm.core.seeding import noise_key
from polyarm.policies.base import named_policies

from .cell import Cell, Timing, beside_function, command
from .stopwatch import calibrated, once

_ARMS = "ucb1 kl-ucb thompson epsilon-greedy exp3 ucboost-d ucboost-epsilon"
_DRIFTING = "sw-ucb d-ucb cd-ucb cusum-ucb pht-ucb rexp3 adapt-eve"
_GRAPHS = "ucb-n ucb-maxn ucb-lp epsilon-greedy-lp ts-n ts-u exp3-set exp3-g elp sweep-elimination"

# Each kind of problem, a power of the number of items that a round needs, and the policies to which that
# applies. An action holds about the root of that number, so an assignment needs the power 1.5.
PLAN = [
    ("bandit", 1, f"{_ARMS} imed ossb"),
    ("gaussian-bandit", 1, "ucb1 thompson"),
    ("piecewise", 1, _DRIFTING),
    ("switching", 1, "sw-ucb"),
    ("replication", 1, "cluster-kl-ucb ossb"),
    ("graph-bandit", 1, _GRAPHS),
    ("graph-bandit", 2, "ids-n ids-lp idsn-lp"),
    ("backbone-graph", 1, "ucb-n ucb-lp"),
    ("varying-graph", 1, "ucb-n"),
    ("erdos-renyi", 1, "ucb-n"),
    ("gaussian-graph", 2, "lp-tracking graph-elimination ossb"),
    ("side-observations", 2, "lp-tracking"),
    ("m-sets", 1, "cucb cts ossb"),
    ("m-sets", 1, "random fixed"),
    ("m-sets", 1, "sw-cucb sw-cts d-cucb d-cts cd-cucb cd-cts"),
    ("m-sets", 2, "escb aescb escb-kl"),
    ("matchings", 1.5, "cucb cts"),
    ("matchings", None, "escb"),
    ("matchings", 2.5, "aescb ossb"),
    ("spanning-trees", 1, "cucb"),
    ("spanning-trees", 2, "escb aescb"),
    ("paths", 1, "cucb"),
    ("knapsack", 1.5, "cucb"),
    ("backbone-routes", 1, "cucb cts"),
    ("backbone-routes", 2, "escb aescb"),
    ("backbone-trees", 1, "cucb"),
    ("linear-arms", 2, "linucb lints ossb structured-imed"),
    ("lipschitz-arms", 2, "ckl-ucb structured-imed ossb"),
    ("unimodal-arms", 1, "osub uts"),
    ("unimodal-arms", 2, "structured-imed"),
    ("correlated-matchings", None, "correlated-ts ols-ucb cts-gaussian bg-cts ossb"),
    ("summed-matchings", None, "linucb lints ossb"),
    ("m-sets", 1, "cucb-v"),
    ("adversarial", 1, "fpl osmd"),
    ("adversarial", 3, "combexp"),
    ("partial-monitoring", 2, "gcb"),
    ("cascade", 1, "cascade-ucb1 cascade-kl-ucb comb-cascade cucb ossb"),
    ("cascade-routing", 1, "comb-cascade"),
    ("contextual-cascade", 1, "c3-ucb"),
    ("coverage", 1, "cucb"),
    ("influence", 1, "cucb"),
    ("online-greedy", 1, "og-ucb og-lucb"),
    ("k-max", 1, "sdcb lazy-sdcb"),
    ("expected-utility", 1, "sdcb"),
]

# These do not start by playing every arm, so their first rounds are typical.
_AT_ONCE = ("ids-n", "ids-lp", "idsn-lp", "combexp")
# Where no loop was written by hand, the baseline is the first of these others that fits.
_SIMPLE = ("ucb1", "thompson", "cucb", "cts", "og-ucb", "og-lucb", "cluster-kl-ucb", "ossb", "combexp")
# What a live round may spend on crossing into compiled code and on checking its input.
_CROSSING_SECONDS = 20e-6
_RUNS_IN_DOUBT, _MOST_ROUNDS_IN_DOUBT = 8, 100_000


def _least_rounds(name, env):
    """Return enough rounds that most come after every item has been played."""
    if name in _AT_ONCE:
        return 5
    learner = named_policies()[name]().start(env.structure, 1000)
    action = learner.select(env.world(noise_key(0, 0), 1000).context(1))
    return 20 + 3 * env.structure.n_choices // max(len(action), 1)


def _regrets(name, case, horizon, runs=1):
    return pa.simulate(case.env, [name], horizon, runs=runs, seed=case.seed).regret[name][:, -1]


@cache
def _simulated(name, case):
    horizon, taken = calibrated(partial(_regrets, name, case), _least_rounds(name, case.env))
    note = f"{horizon:,} rounds"
    return horizon, taken.value[0], Timing(taken.seconds / horizon, taken.peak_mb, "round", note=note)


def _agree(name, case, horizon, loop):
    """Return whether two mean regrets are within a fifth, or within what their noise explains."""
    horizon = min(horizon, _MOST_ROUNDS_IN_DOUBT)
    ours = _regrets(name, case, horizon, _RUNS_IN_DOUBT)
    theirs = np.array([loop(case.env, horizon, case.seed + run) for run in range(_RUNS_IN_DOUBT)])
    noise = np.sqrt((ours.var(ddof=1) + theirs.var(ddof=1)) / _RUNS_IN_DOUBT)
    return abs(ours.mean() - theirs.mean()) <= max(5 * noise, abs(ours.mean()) / 5)


def _simulate(name, case):
    horizon, regret, timing = _simulated(name, case)
    yield timing
    loop = partial(by_hand, name)
    if (taken := once(partial(loop, case.env, horizon, case.seed))).value is not None:
        seconds = taken.seconds / horizon
        yield (timing := replace(timing, baseline=seconds, baseline_name="by hand", allowed=2 * seconds))
        if abs(taken.value - regret) > abs(regret) / 3 and not _agree(name, case, horizon, loop):
            yield replace(timing, status="failed", note=f"regret {regret:.4g}, but {taken.value:.4g} by hand")
        return
    for other in _SIMPLE:
        if other != name and named_policies()[other]().refusal(case.env.structure) is None:
            yield replace(timing, baseline=_simulated(other, case)[2].seconds, baseline_name=other)
            return


def _play_live(name, case, horizon):
    """Return the seconds of the learner's start, those of its rounds, and whether it is compiled."""
    clock, world = time.process_time, case.env.world(noise_key(case.seed, 0), horizon)
    start = clock()
    learner = named_policies()[name]().start(case.env.structure, horizon, case.seed)
    starting, spent = clock() - start, 0.0
    for t in range(1, horizon + 1):
        context = world.context(t)
        start = clock()
        action = learner.select(context)
        middle = clock()
        feedback = world.step(t, action)
        world.gap(t, action)
        resumed = clock()
        learner.update(action, feedback)
        end = clock()
        # Each interval holds one reading of the clock.
        spent += middle - start + end - resumed - 2 * (clock() - end)
    return starting, spent, is_compiled(learner.state)


def _live(name, case):
    horizon, taken = calibrated(partial(_play_live, name, case), _least_rounds(name, case.env))
    starting, spent, compiled = taken.value
    simulated = once(partial(_regrets, name, case, horizon)).seconds / horizon
    note = f"{horizon:,} rounds, start {duration(starting)}" + ("" if compiled else ", NOT COMPILED")
    allowed = 2 * simulated + _CROSSING_SECONDS
    return Timing(spent / horizon, taken.peak_mb, "round", simulated, "simulated", allowed, note=note)


def _command(name, case):
    horizon, _, simulated = _simulated(name, case)
    line = "run", case.file, "--policy", name, "--horizon", horizon, "--seed", case.seed
    return beside_function(once(partial(command, *line)), simulated, horizon)


def cells():
    for kind, exponent, names in PLAN:
        for name in names.split():
            for interface, measure in ("simulate", _simulate), ("live", _live), ("command", _command):
                yield Cell("policy", name, kind, interface, exponent, partial(measure, name))
