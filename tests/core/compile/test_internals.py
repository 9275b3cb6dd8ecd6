import copy
import inspect
import os
import pickle
import signal
import sys
import time
from typing import NamedTuple

import cloudpickle
import numpy as np
import pytest
from numba import njit
from numba.core import codegen, compiler, cpu, types
from polyarm.core import seeding
from polyarm.core.compile import boxing as our_boxing
from polyarm.core.compile import cache, dispatcher, link, pipelines
from polyarm.core.compile.link import NO_LINK, bind, link_function, link_method
from polyarm.core.errors import InputError
from polyarm.core.frozen import freeze
from polyarm.core.jit import compiled, jit, specialised
from polyarm.oracles.kernels.arcs import Arcs

NEW_METHODS = {"__init__", "_compile", "_entry", "_call_c"}


@compiled
class Counter(NamedTuple):
    counts: np.ndarray
    last: np.ndarray

    def add(self, item):
        self.counts[item] += 1
        return int(self.last[0])


def counter():
    counts = np.zeros(3)
    return Counter(counts, counts[2:])


def test_each_hook_that_is_overridden_exists():
    """A hook that Numba renamed would be ignored in silence."""
    checked = 0
    for module in (our_boxing, cache, dispatcher, link, pipelines):
        for cls in vars(module).values():
            if isinstance(cls, type) and cls.__module__ == module.__name__:
                bases = [base for base in cls.__mro__ if base.__module__.startswith("numba.")]
                for name, member in vars(cls).items() if bases else ():
                    if inspect.isfunction(member) and name not in NEW_METHODS:
                        assert any(name in vars(base) for base in bases), f"{cls.__name__}.{name}"
                        checked += 1
    assert checked >= 10
    assert {"get_python_api", "nrt", "subtarget"} <= set(dir(cpu.CPUContext))
    assert {"no_compile", "no_cpython_wrapper"} <= set(compiler.Flags.options)
    assert hasattr(codegen.JITCPUCodegen, "_pass_builder")
    assert hasattr(njit(lambda: 0), "_cache")


def python_calls(function, *arguments):
    """Return the names of the Python functions that run inside a call. Numba lists a dispatcher too."""
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return names


def test_no_python_runs_while_values_cross_where_ctrl_c_would_crash():
    @jit
    def pack(rng):
        return Arcs(np.zeros(2, np.int64), np.ones(1, np.int64)), rng.random(), rng.integers(0, 9)

    rng, twin = np.random.default_rng(0), np.random.default_rng(0)
    arcs, *draws = pack(rng)
    assert (type(arcs), arcs.heads.tolist(), draws) == (Arcs, [1], [twin.random(), twin.integers(0, 9)])
    assert python_calls(specialised(pack, rng), np.random.default_rng(1)) == []
    arrays = np.zeros(2), np.zeros(2, np.int64)
    callback = link_function(lambda *_: 0, arrays)
    callback.call(arrays)
    # Numba reports the compiled function itself to a profiler, but not on every version of Python.
    assert [name for name in python_calls(callback.call, arrays) if name != "call"] == ["target", "<lambda>"]


def test_ctrl_c_while_compiling_is_not_swallowed(monkeypatch):
    def swallow(*_):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            return

    monkeypatch.setattr(cache.SourceCache, "load_overload", swallow)
    function = jit(lambda: seeding.subkey(1, 2))
    with pytest.raises(KeyboardInterrupt):
        function()
    monkeypatch.undo()
    assert function() == seeding.subkey(1, 2)


def test_read_only_arrays_are_not_compiled_for_again():
    arcs = Arcs(np.array([0, 2]), np.array([4, 5]))
    assert arcs.row(0).tolist() == [4, 5]
    compiled_before = len(Arcs.row.overloads)
    assert freeze(arcs).row(0).tolist() == [4, 5]
    assert len(Arcs.row.overloads) == compiled_before
    assert python_calls(Arcs.row, arcs, 0) in (["row"], [])


def test_a_users_compiled_code_writes_neither_read_only_arrays_nor_out_of_bounds():
    with pytest.raises(InputError, match=r"cannot be compiled.*readonly"):
        link_method(freeze(counter()), "add", (0,))
    with pytest.raises(IndexError):
        counter().add(10**9)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda value: cloudpickle.loads(cloudpickle.dumps(value))])
def test_a_copied_link_leads_to_the_copied_state(copied):
    state = counter()
    links = link_method(state, "add", (0,)).call, bind(state, "add", (0,))
    assert links[0]((2,)) == 1
    twin, call, bound, nothing = copied((state, links[0].__self__, links[1], NO_LINK))
    assert [call.call((2,)), bound((2,))] == [2, 3]
    assert (twin.counts[2], state.counts[2], nothing is NO_LINK) == (3, 1, True)


def test_a_link_to_a_closure_refuses_to_be_copied_or_written_to():
    seen = []
    closure = link_function(lambda: seen.append(1))
    for copied in (copy.deepcopy, pickle.dumps):
        with pytest.raises(InputError, match="cannot be copied"):
            copied(closure)
    with pytest.raises(ValueError, match="read-only"):
        closure.table[0] = 1


def test_a_users_class_may_have_any_name_and_be_defined_again():
    def make(answer):
        @compiled
        class Arcs(NamedTuple):
            starts: np.ndarray
            heads: np.ndarray

            def row(self, tail):
                return self.heads[:answer]

        return Arcs

    length = jit(lambda arcs: len(arcs.row(0)))
    assert [length(cls(np.array([0, 3]), np.arange(3))) for cls in (make(1), Arcs, make(2))] == [1, 3, 2]


def test_a_damaged_cache_entry_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("POLYARM_CACHE_DIR", str(tmp_path))

    def hits():
        function = jit(seeding.uniform.py_func)
        assert function(2**51) == (2**51 + 0.5) / 2**52
        return function.stats.cache_hits[(types.int64,)]

    assert [hits(), hits()] == [0, 1]
    (entry,) = tmp_path.iterdir()
    content = entry.read_bytes()
    entry.write_bytes(content[:600] + bytes(512) + content[1112:])
    assert [hits(), hits()] == [0, 1]


def test_only_old_cache_entries_are_removed(tmp_path):
    old, new, other = (
        tmp_path / name for name in (f"polyarm.f-{'a' * 32}", f"polyarm.f-{'b' * 32}", "notes")
    )
    for path, days in ((old, 40), (new, 20), (other, 400)):
        path.touch()
        os.utime(path, (time.time() - days * 86400,) * 2)
    cache.remove_old_entries(tmp_path)
    assert set(tmp_path.iterdir()) == {new, other}


def test_a_plain_loop_is_vectorised_where_numba_vectorises_it():
    def scale(values, out):
        for k in range(len(values)):
            out[k] = 2 * values[k]

    def instructions(function):
        function(*np.zeros((2, 100)))
        code = function.inspect_llvm(function.signatures[0])
        return "x double>" in code, "masked.gather" in code

    assert instructions(njit(scale, pipeline_class=pipelines.LeanCompiler)) == instructions(njit(scale))
