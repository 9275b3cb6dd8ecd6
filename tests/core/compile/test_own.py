"""A user's compiled code is kept on disk, and never served stale."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from polyarm.core.compile.link import link_method
from polyarm.core.compile.own import Dependencies
from polyarm.core.errors import InputError
from polyarm.core.jit import compiled, jit

SCRIPT = """
from typing import NamedTuple
import numpy as np
from polyarm.core.compile import link
from polyarm.core.jit import compiled, jit

TABLE = np.array([{entry}])

@jit
def helper(x):
    return x * {factor} + TABLE[0]

@compiled
class State(NamedTuple):
    offset: int

    def get(self, x):
        return helper(x) + self.offset

print(link.link_method(State(100), "get", (0,)).call((2,)), len(link._enter.stats.cache_hits))
"""


def test_a_script_is_compiled_once_and_again_after_any_edit(tmp_path):
    def run(factor, entry):
        script = SCRIPT.format(factor=factor, entry=entry)
        environment = os.environ | {"POLYARM_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()

    edits = (1, 0), (1, 0), (3, 0), (3, 10)
    assert [run(*each) for each in edits] == [["102", "0"], ["102", "1"], ["106", "0"], ["116", "0"]]


def defined(source, **names):
    exec(source, names := {"__name__": "mine", "np": np, "jit": jit, **names})
    return names


def test_the_hash_follows_values_and_not_comments():
    def digest(body, default=1, **names):
        return Dependencies(defined(f"@jit\ndef f(x={default}):\n    {body}", **names)["f"]).digest

    assert digest("return x + A", A=1) == digest("# why\n    return x + A", A=1, B=2)
    different = [
        *(digest("return x + A", A=A) for A in (1, 1.0, np.float32(1), 2, (1,), np.ones(1), np.ones((1, 1)))),
        digest("return x + A", default=2, A=1),
        digest("return x - A", A=1),
        *(digest("return g(x)", g=g) for g in (np.sin, np.cos, np.sum, np.mean, max, min)),
        *(digest("return [x + A for _ in range(2)]", A=A) for A in (1, 2)),
    ]
    assert len(set(different)) == len(different)


def test_a_callee_that_holds_an_old_value_is_not_saved_under_the_new_one(tmp_path, monkeypatch):
    monkeypatch.setenv("POLYARM_CACHE_DIR", str(tmp_path))
    source = (
        "@jit\ndef inner(): return A\n@jit\ndef first(): return inner()\n@jit\ndef second(): return -inner()"
    )
    names = defined(source, A=1)
    assert names["first"]() == 1
    names["A"] = 2
    names["second"]()
    assert defined(source, A=2)["second"]() == -2


def test_what_cannot_be_compiled_is_named_by_its_line():
    @compiled
    class Broken(NamedTuple):
        values: np.ndarray

        def get(self):
            return int(self.values.tolist()[0])

    line = Broken.get.py_func.__code__.co_firstlineno + 1
    with pytest.raises(InputError, match=rf"test_own.py, line {line}, `return int.*'tolist'"):
        link_method(Broken(np.ones(1)), "get", ())
