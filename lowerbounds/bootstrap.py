"""How far a bound on fitted means would move with another log."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import ParamSpec

import numpy as np

from ..core import clock
from ..core.jit import working_time
from ..core.progress import progress_bar
from .result import Bootstrap, LowerBound

P = ParamSpec("P")

_RTOL = 0.02  # Far below the spread between resamples, and much quicker than the default.
_TAIL = 0.025


def with_bootstrap(bound_of: Callable[P, LowerBound]) -> Callable[P, LowerBound]:
    """Make a bound add its percentile bootstrap interval, on a problem that has ``resampled(rng)``.

    The time limit covers all the solves. Each resample counts with the outer end of its proved interval.
    """

    @wraps(bound_of)
    def bound_with_bootstrap(*arguments: P.args, **options: P.kwargs) -> LowerBound:
        given = inspect.signature(bound_of).bind(*arguments, **options)
        problem = given.arguments["problem"]
        if not hasattr(problem, "resampled"):
            return bound_of(*arguments, **options)
        ends: list[tuple[float, float]] = []
        start, limit = working_time(), given.arguments.get("time_limit")
        bound = bound_of(*arguments, **options)
        left = None if limit is None else max(0.0, limit - (working_time() - start))
        status, rng, show = bound.status, np.random.default_rng(0), given.arguments.get("progress")
        given.arguments.update(rtol=max(bound.rtol, _RTOL), progress=False)
        try:
            with clock.time_limit(left), progress_bar(show, total=problem.resamples, unit=" logs") as bar:
                while len(ends) < problem.resamples and status != "interrupted":
                    given.arguments["problem"] = problem.resampled(rng)
                    other = bound_of(*given.args, **given.kwargs)
                    if other.status == "interrupted":
                        raise KeyboardInterrupt
                    clock.check()
                    ends.append((other.lower, other.upper))
                    bar.update()
        except clock.TimeUp:
            pass
        except KeyboardInterrupt:
            status = "interrupted"
        return replace(bound, status=status, bootstrap=_interval(ends, problem.resamples))

    return bound_with_bootstrap


def _interval(ends: list[tuple[float, float]], wanted: int) -> Bootstrap:
    # The k-th smallest of n values has k / (n + 1) of their distribution below it, on average.
    rank = int(_TAIL * (len(ends) + 1))
    lowers, uppers = np.sort([(0.0, 0.0), *ends, (np.inf, np.inf)], axis=0).T
    return Bootstrap(float(lowers[rank]), float(uppers[-1 - rank]), len(ends), wanted)
