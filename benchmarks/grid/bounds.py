"""Each lower and upper bound: as a function, and from `polyarm bound` where it has that."""

from functools import cache, partial

import numpy as np
import polyarm as pa
from instances import ACTION_SETS
from polyarm.policies.base import named_policies
from scipy.optimize import linprog
from scipy.special import rel_entr

from .cell import Cell, Timing, as_options, beside_function, command
from .stopwatch import best, once

TIME_LIMIT = 3
HORIZON = 10_000
# The gaps of these are found by listing actions.
_LISTED = ("coverage", "k-max", "online-greedy", "partial-monitoring")
# Modes are searched by branch and bound, which no polynomial limits.
_STRUCTURED = ("lipschitz-arms", 3), ("concave-arms", 3), ("two-mode-arms", None)
_MATROIDS = ("m-sets", "spanning-trees", "partition", "laminar", "transversal")


def _lai_robbins(env):
    means = env.means[env.means < env.means.max()]
    top = env.means.max()
    if env.structure.family == "gaussian":
        return np.sum(2 * env.structure.sd[0] ** 2 / (top - means))
    return np.sum((top - means) / (rel_entr(means, top) + rel_entr(1 - means, 1 - top)))


def _covering_program(env):
    needs = 1 / np.maximum(env.gaps, env.gaps[env.gaps > 0].min()) ** 2
    return linprog(env.gaps, -env.graph.matrix.T.astype(float), -needs)


def _cone_program(env):
    return pa.lower_bound(env, "socp", time_limit=TIME_LIMIT / 3)


_BASELINES = {
    "NumPy formula": _lai_robbins,
    "SciPy LP": _covering_program,
    "socp": _cone_program,
    "auto": partial(pa.lower_bound, time_limit=TIME_LIMIT),
    "T*": partial(pa.sample_bound, time_limit=TIME_LIMIT),
}


def _lower_bounds():
    """Yield the class of problem, the kind, the options, the exponent and the baseline.

    A Newton step on d items factors a d by d matrix, and a matroid's closed form takes d exchanges.
    """
    for name in ACTION_SETS:
        exponent = None if name in ("knapsack", "polytope") else 2 if name in _MATROIDS else 3
        yield "SemiBandit", f"gaussian-{name}", {}, exponent, "socp"
    for kind, exponent in ("matchings", 3), ("paths", 3), ("backbone-routes", 3), ("backbone-trees", 2):
        yield "SemiBandit", kind, {}, exponent, "socp"
    for method in ("socp", "bundle", "bundle-exact", "glpg", "glpg-exact"):
        options = {"method": method, "rtol": 0.05 if "glpg" in method else 1e-4}
        yield "SemiBandit", "gaussian-matchings", options, 3, "auto"
        yield "Bandit", "gaussian-bandit", options, 3, "auto"
    for kind in ("bandit", "gaussian-bandit", "beta-bandit", "finite-bandit"):
        yield "Bandit", kind, {}, 1, "NumPy formula"
    for kind in ("graph-bandit", "backbone-graph", "weak-graph"):
        yield "GraphBandit", kind, {}, 2, "SciPy LP"
    yield "GraphBandit", "side-observations", {}, 2, None
    for options in (
        {"method": "tight"},
        {"method": "lp"},
        {"method": "minimax", "horizon": 10**10},
        {"horizon": HORIZON, "worst_case_regret": 2000, "mean_range": (0, 1)},
    ):
        yield "GraphBandit", "gaussian-graph", options, 2, "SciPy LP"
    yield "StructuredBandit", "linear-arms", {}, 2, None
    for kind, exponent in _STRUCTURED:
        yield "StructuredBandit", kind, {}, exponent, None
    yield "StructuredBandit", "lipschitz-arms", {"horizon": 10**6, "worst_case_regret": 2000}, 3, "auto"
    yield "CorrelatedStructure", "correlated-matchings", {}, None, None
    yield "SumStructure", "summed-matchings", {}, None, None
    yield "Cascade", "cascade", {}, 1, None
    yield "Replication", "replication", {}, 1, None


@cache
def _baseline(name, case):
    """Return the seconds and the name of a baseline. The default is to load the instance."""
    if name is None:
        return best(case.fresh).seconds, "loading"
    taken = best(_BASELINES[name], case.fresh)
    return taken.seconds, name + ", cut off" * (getattr(taken.value, "status", "") == "time-limit")


@cache
def _function(function, baseline, case):
    taken = best(function, case.fresh)
    timing = Timing(taken.seconds, taken.peak_mb, "call", *_baseline(baseline, case))
    if isinstance(bound := taken.value, pa.LowerBound):
        if bound.status != "optimal":
            timing.note = f"{bound.status}, width {bound.width:.1g}"
        if bound.status == "time-limit":
            timing.status = "cut off"
    return timing


def _command(function, baseline, options, case):
    line = "bound", case.file, *as_options(options | {"time_limit": TIME_LIMIT})
    return beside_function(once(partial(command, *line)), _function(function, baseline, case))


def _saved(case):
    bound = pa.lower_bound(case.fresh(), time_limit=TIME_LIMIT)
    bound.save(path := case.folder / f"bound-{case.kind}-{case.size}.json")
    taken = best(lambda: pa.load_bound(path).verify())
    return Timing(taken.seconds, taken.peak_mb, "call", *_baseline("auto", case))


def _lower_cells():
    for problem, kind, options, exponent, baseline in _lower_bounds():
        method = options.get("method", "auto")
        name = f"lower_bound {'finite-time' if 'worst_case_regret' in options else method}"
        function, covers = partial(pa.lower_bound, time_limit=TIME_LIMIT, **options), f"{name} {problem}"
        yield Cell("bound", name, kind, "function", exponent, partial(_function, function, baseline), covers)
        yield Cell(
            "bound", name, kind, "command", exponent, partial(_command, function, baseline, options), covers
        )
    for kind in ("gaussian-matchings", "gaussian-graph"):
        yield Cell("bound", "load_bound", kind, "function", 2, _saved)


def _other_bounds():
    """Yield the name, the kind, the exponent, the function and the baseline."""
    for kind in ("bandit", "m-sets", "gaussian-matchings", "matchings", "backbone-trees", "backbone-routes"):
        yield "sample_bound auto", kind, 2, _BASELINES["T*"], "auto"
    for kind, exponent in _STRUCTURED:
        yield "sample_bound auto", kind, exponent, _BASELINES["T*"], "auto"
    yield "sample_bound lp", "gaussian-matchings", 3, partial(_BASELINES["T*"], method="lp"), "T*"
    yield "sensitivity", "gaussian-matchings", 3, lambda env: pa.sensitivity(pa.lower_bound(env)), "auto"
    yield "minimax_bound", "bandit", 1, lambda env: pa.minimax_bound(env)(HORIZON), None
    yield "drift_bound", "gaussian-bandit", 1, lambda env: pa.drift_bound(env)(HORIZON), None
    yield "pac_sample_bound", "spanning-trees", 2, lambda env: pa.pac_sample_bound(env, 0.1), None
    for name, function in {
        "hardness": pa.hardness,
        "value_loss": lambda env: pa.value_loss(env, _poor_action(env)),
        "least_epsilon": lambda env: pa.least_epsilon(env, _poor_action(env)),
        "is_epsilon_optimal": lambda env: pa.is_epsilon_optimal(env, _poor_action(env), 0.1),
    }.items():
        yield name, "matchings", 1.5, function, None
    for kind, names in {
        "m-sets": "cucb",
        "coverage": "cucb",
        "influence": "cucb",
        "cascade": "comb-cascade cascade-ucb1 cascade-kl-ucb",
        "k-max": "sdcb lazy-sdcb",
        "online-greedy": "og-ucb",
        "partial-monitoring": "gcb",
        "contextual-cascade": "c3-ucb",
        "adversarial": "fpl osmd osmd:potential=sqrt",
    }.items():
        for name in names.split():
            yield (
                f"regret_bounds {name}",
                kind,
                None if kind in _LISTED else 2,
                partial(_regret_bound, name),
                None,
            )
    for kind, exponent, names in (
        ("bandit", 1, "ucb1 kl-ucb thompson epsilon-greedy exp3 ucboost-d ucboost-epsilon"),
        ("graph-bandit", None, "ucb-n ts-n ts-u ids-n ids-lp idsn-lp exp3-set elp"),
        ("graph-bandit", 2, "epsilon-greedy-lp ucb-lp"),
        ("graph-bandit", None, "graph-elimination"),
        ("piecewise", 1, "d-ucb sw-ucb rexp3"),
        ("m-sets", 2, "escb aescb"),
        ("gaussian-graph", 2, "lp-tracking"),
    ):
        for name in names.split():
            yield f"upper_bound {name}", kind, exponent, partial(_upper_bound, name), None


def _poor_action(env):
    return env.actions.argmax(-env.values)


def _regret_bound(name, env):
    return pa.regret_bounds(env, name).tightest(HORIZON)(HORIZON)


def _upper_bound(name, env):
    # The bounds of ε-greedy hold only for a d below the least gap.
    parameters = {"c": 6, "d": 1e-9} if name.startswith("epsilon-greedy") else {}
    parameters |= {"exploration": "theory"} if name.endswith("escb") else {}
    return named_policies()[name](**parameters).upper_bound(env)(HORIZON)


def cells():
    yield from _lower_cells()
    for name, kind, exponent, function, baseline in _other_bounds():
        yield Cell("bound", name, kind, "function", exponent, partial(_function, function, baseline))
