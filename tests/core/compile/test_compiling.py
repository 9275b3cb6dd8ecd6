import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from numba.core.registry import CPUDispatcher
from polyarm.core import clock
from polyarm.core.compile.link import bind, link_function, link_method
from polyarm.core.discovery import import_all
from polyarm.core.jit import compiled, jit


@compiled
class Adder(NamedTuple):
    total: np.ndarray

    def add(self, amount):
        if amount < 0:
            raise ValueError("negative")
        self.total[0] += amount
        return int(self.total[0])


def test_links_reach_compiled_methods_and_pass_their_errors():
    adder = Adder(np.zeros(1))
    link = link_method(adder, "add", (0,))
    assert [link.call((2,)), bind(adder, "add", (0,))((3,)), adder.add(4)] == [2, 5, 9]
    with pytest.raises(ValueError, match="negative"):
        link.call((-1,))
    with pytest.raises(TypeError, match="does not take"):
        link.call((1.5,))


def test_links_reach_python_and_pass_its_errors():
    link = link_function(lambda key: {1: 7}[key], (0,))
    assert link.call((1,)) == 7
    with pytest.raises(KeyError):
        link.call((2,))


def test_a_time_limit_ends_a_compiled_loop():
    poll = clock.poll

    @jit
    def spin():
        while True:
            poll()

    with pytest.raises(clock.TimeUp), clock.time_limit(0.01), clock.time_limit(100):
        spin()


def test_compiling_does_not_use_up_a_time_limit(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(
        "polyarm.core.compile.dispatcher.time",
        SimpleNamespace(perf_counter=lambda: now[0], thread_time=float),
    )
    monkeypatch.setattr(CPUDispatcher, "compile", lambda *_: now.__setitem__(0, now[0] + 60))
    monkeypatch.setattr("polyarm.core.compile.dispatcher.compiling.seconds", 0.0)
    with clock.time_limit(5):
        jit(lambda: 0).compile(())
        now[0] += 2
        assert clock.time_left() == 3


def test_an_edit_to_a_callee_is_never_served_stale(tmp_path):
    core = tmp_path / "polyarm" / "core"
    shutil.copytree(Path(clock.__file__).parent, core)
    (core.parent / "__init__.py").touch()
    (core / "caller.py").write_text(
        "from .callee import inner\nfrom .jit import jit\n@jit\ndef outer(): return inner()\n"
    )
    program = "from polyarm.core.caller import outer; print(outer(), len(outer.stats.cache_hits))"

    def run(value, cache):
        (core / "callee.py").write_text(f"from .jit import jit\n@jit\ndef inner(): return {value}\n")
        environment = os.environ | {"POLYARM_CACHE_DIR": str(cache), "PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, env=environment, text=True, cwd=tmp_path).split()

    assert [run(value, tmp_path / "cache") for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
    assert run(3, core / "caller.py" / "unwritable") == ["3", "0"]


def test_named_tuples_that_numba_could_confuse_do_not_exist():
    """Numba's dispatcher knows a NamedTuple by its bare name and its fields."""
    for layer in ("core", "oracles", "envs", "lowerbounds", "policies", "experiments"):
        import_all(f"polyarm.{layer}")
    ours = [cls for cls in tuple.__subclasses__() if cls.__module__.startswith("polyarm.")]
    seen = Counter((cls.__name__, cls._fields) for cls in ours)
    assert max(seen.values()) == 1, seen.most_common(1)
