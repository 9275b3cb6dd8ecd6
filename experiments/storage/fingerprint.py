"""A fingerprint of a user's own code, so that stored runs are never passed off as those of edited code."""

import contextlib
import dis
import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property, partial
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ...envs.problem import Problem
from ...policies.base import Policy


def _is_own(module: str | None) -> bool:
    """Return whether a module is the user's: a script or a notebook, and no installed library."""
    package = (module or "").partition(".")[0]
    if package == "polyarm" or package in sys.stdlib_module_names - {"__main__"}:
        return False
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return package == "__main__" or not ("site-packages" in file or "dist-packages" in file)


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    for each in dis.get_instructions(code):
        if isinstance(each.argval, CodeType):
            yield from _instructions(each.argval)
        elif isinstance(each.argval, frozenset):
            yield each.opname, sorted(map(repr, each.argval))
        else:
            yield each.opname, each.argval


class _Reachable:
    """The functions that some objects reach, and the numbers that those name."""

    def __init__(self) -> None:
        self.facts: set[str] = set()
        self.numbers: set[tuple[str, str]] = set()
        self.assigned: set[str] = set()
        self._seen: dict[int, object] = {}

    def visit(self, part: Any, name: str = "") -> None:
        if isinstance(part, Real):
            if not isinstance(part, bool) and not name.startswith("__"):
                self.numbers.add((name, str(part)))
            return
        if id(part) in self._seen:
            return
        self._seen[id(part)] = part
        if isinstance(part, FunctionType) and _is_own(part.__globals__.get("__name__", part.__module__)):
            self._visit_function(part)
        elif isinstance(part, type):
            for base in part.__mro__:
                for key, member in vars(base).items() if _is_own(base.__module__) else ():
                    self.visit(member, key)
        elif isinstance(part, property):
            self.visit(part.fget)
        elif isinstance(part, cached_property | partial):
            self.visit(part.func)
        elif isinstance(part, MethodType | staticmethod | classmethod):
            self.visit(part.__func__)
        elif not isinstance(part, ModuleType):
            self.visit(type(part))
            self.visit(getattr(part, "__dict__", {}).get("__wrapped__"))

    def visit_instance(self, part: Any, place: str) -> None:
        """Visit an object's class and its public attributes, at any depth."""
        is_new = id(part) not in self._seen
        self.visit(part)
        if is_new and (isinstance(part, Policy | Problem) or _is_own(type(part).__module__)):
            for key, value in getattr(part, "__dict__", {}).items():
                if key.startswith("_") or isinstance(getattr(type(part), key, None), cached_property):
                    continue
                if not isinstance(value, Real):
                    self.visit_instance(value, f"{place}.{key}")
                elif _is_own(type(part).__module__):
                    self.facts.add(f"{place}.{key}={value}")

    def _visit_function(self, function: FunctionType) -> None:
        steps = list(_instructions(function.__code__))
        self.facts.add(f"{function.__qualname__}{steps}")
        self.assigned |= {
            name for step, name in steps if step in ("STORE_GLOBAL", "STORE_ATTR", "STORE_DEREF")
        }
        named = {value for _, value in steps if isinstance(value, str)}
        read = {name for step, name in steps if step == "LOAD_GLOBAL"} & function.__globals__.keys()
        for name in read:
            self.visit(value := function.__globals__[name], name)
            if isinstance(value, ModuleType) and _is_own(value.__name__):
                for member in named & vars(value).keys():
                    self.visit(vars(value)[member], member)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                self.visit(cell.cell_contents, name)
        defaults = [*enumerate(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).items()]
        for key, value in defaults:
            self.visit(value, f"{function.__qualname__}:{key}")


def own_code(problem: Problem, policy: Policy) -> str:
    """Return a hash of the user's code behind a policy's runs, or "" if all is built in.

    It covers the functions and classes that are reached by name, and the numbers that they name but never
    assign to. Comments and docstrings do not count, nor do data files or installed libraries.
    """
    reached = _Reachable()
    reached.visit_instance(problem, "problem")
    reached.visit_instance(policy, "policy")
    if family := problem.structure.own_family:
        for function in (family.sample, family.divergence, family.variance):
            reached.visit(function)
    constants = {f"{name}={value}" for name, value in reached.numbers if name not in reached.assigned}
    facts = sorted(reached.facts | constants)
    return hashlib.sha256(repr(facts).encode()).hexdigest() if facts else ""


def content_hash(value: Any) -> str:
    """Return ``joblib.hash(value)``, also with the lambdas and local classes that pickle refuses."""
    from joblib.hashing import NumpyHasher

    class Hasher(NumpyHasher):  # type: ignore[misc]
        def save(self, part: Any) -> None:
            if isinstance(part, FunctionType) and "<" in part.__qualname__:
                part = repr(list(_instructions(part.__code__)))
            elif "<" in type(part).__qualname__:
                part = type(part).__name__, vars(part)
            super().save(part)

    return str(Hasher().hash(value))
