"""Start-up, the first run after an install, and the gain from a second worker. Run it on an idle machine.

``python -m topics.startup PATTERN ...`` times only the first runs that match, such as ``'bound *'``.
"""

import os
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatch

import polyarm as pa
from measure import Row, report
from polyarm.policies.base import fitting

_USUAL = ("ucb1", "cucb")


def wall_seconds(function, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def command(line, **environment):
    """Return the CPU seconds of a process, or None if the command does not take this input."""
    words = ["-c", line] if line.startswith("import") else ["-m", "polyarm", *line.split()]
    # An installed package has its bytecode.
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}
    before = os.times()
    ended = subprocess.run(
        [sys.executable, *words], env=os.environ | environment, capture_output=True, text=True
    )
    if ended.returncode == 2:
        return None
    ended.check_returncode()
    return sum(os.times()[2:4]) - sum(before[2:4])


def first_lines():
    """Yield each command on each example, and `run` with each policy on the first example that it fits."""
    tried = set()
    for example in pa.examples():
        yield from (f"bound {example}", f"graph {example}", f"identify {example}")
        yield f"validate {example} --horizon 1000"
        names = list(fitting(pa.load(example).structure))
        usual = next((name for name in _USUAL if name in names), names[0])
        for name in dict.fromkeys([usual, *(name for name in names if name not in tried)]):
            yield f"run {example} --policy {name} --horizon 1000"
        tried.update(names)


def first_runs(patterns=("*",)):
    for line in first_lines():
        if any(fnmatch(line, pattern) for pattern in patterns):
            with tempfile.TemporaryDirectory() as empty:
                if seconds := command(line, POLYARM_CACHE_DIR=empty):
                    yield Row("first run", line, seconds, limit=10)


def rows():
    cvxpy, helped, bound = (
        min(command(line) for _ in range(5)) for line in ("import cvxpy", "--help", "bound matching-5x5")
    )
    yield Row("start-up", "--help", helped, cvxpy, "import cvxpy", 2)
    yield Row("start-up", "bound matching-5x5", bound, cvxpy, "import cvxpy", 1 / 3)
    yield from first_runs()

    env = pa.load("trees-190")
    pa.simulate(env, ["cts"], 10, runs=1)
    runs = round(11 / wall_seconds(lambda: pa.simulate(env, ["cts"], 20_000), 2))
    one, two, again = (
        wall_seconds(lambda n=n: pa.simulate(env, ["cts"], 20_000, runs=runs, jobs=n)) for n in (1, 2, 2)
    )
    yield Row("two workers", "started by the call", two, one, "one process", 1.7)
    yield Row("two workers", "already started", again, one, "one process", 1.7)


if __name__ == "__main__":
    report(first_runs(sys.argv[1:]) if sys.argv[1:] else rows())
