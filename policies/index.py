"""Policies that are one function, from the items' statistics to the weights on which the oracle plays."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Hashable
from functools import partial
from random import Random
from types import FunctionType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..core.arrays import Floats, Ints, number
from ..core.compile.link import Link, link_function, link_method
from ..core.compile.own import Dependencies, NotCompilable, named_values
from ..core.compile.plain import compiled_copy, own_state
from ..core.errors import InputError
from ..core.jit import compiled, inline
from ..envs.problem import Feedback, Structure
from .combinatorial.through_oracle import OraclePolicy
from .names import require_new_name
from .parts.statistics import Statistics, no_statistics

_ARRAYS = ("means", "variances", "counts", "sd")
_STATISTICS = (*_ARRAYS, "t", "horizon", "rng")

# Compiled code cannot pass a dictionary of arguments, so the call is written out for each function.
_CALL = """
def weigh(self, t):
    return write(function({arguments}), self.weights_, 1.0)
"""

_calls: dict[tuple[str, tuple[str, ...]], Any] = {}


@inline
def _write(values: Floats, out: Floats, sign: float) -> int:
    for item in range(min(len(values), len(out))):
        out[item] = sign * values[item]
    return len(values)


@compiled
class IndexState(NamedTuple):
    optimiser: Any
    statistics: Statistics
    squares: Floats
    """Each item's sum of squared deviations from its mean."""
    variances: Floats
    sd: Floats
    sign: float
    low: float
    high: float
    """The range of the means, negated for costs."""
    shown: Floats
    """The function's arrays, one a row. They are written afresh in each round, so it may change them."""
    weigh: Link
    refuse: Link
    weights: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        counts, weights = self.statistics.counts, self.weights
        _write(self.statistics.means, self.shown[0], self.sign)
        for row, values in enumerate((self.variances, counts, self.sd), 1):
            _write(values, self.shown[row], 1.0)
        length, lost = self.weigh.call((t,)), False
        for item in range(len(counts)):
            weight = weights[item] if counts[item] else self.high
            weight = self.low if weight < self.low else self.high if weight > self.high else weight
            weights[item], lost = self.sign * weight, lost | (not weight > -math.inf)
        if lost or length != len(counts):
            self.refuse.call((t, length))
        return self.optimiser.best(weights, self.rng)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        for k in range(len(feedback.items)):
            item, outcome = feedback.items[k], feedback.outcomes[k]
            before = outcome - self.statistics.means[item]
            self.statistics.add(item, outcome)
            self.squares[item] += max(before * (outcome - self.statistics.means[item]), 0.0)
            self.variances[item] = self.squares[item] / self.statistics.counts[item]


def _refuse(label: str, weights: Floats, sign: float, t: int, length: int) -> None:
    if length != len(weights):
        raise InputError(f"{label} gave {length} weights for {len(weights)} items in round {t}.")
    item = int(np.argmin(sign * weights > -math.inf))
    raise InputError(
        f"{label} gave item {item}, which was seen, the weight {sign * weights[item]} in round {t}. "
        "A weight must be a number above -inf. To pass over an item, give it one below the others."
    )


def _weigh_in_python(function: Callable[..., Any], given: dict[str, Any], weights: Floats, t: int) -> int:
    with np.errstate(all="ignore"):  # Unseen items have the count 0.
        result = np.asarray(function(**(given | {"t": t} if "t" in given else given)), float)
    if result.size == len(weights):
        weights[:] = result.ravel()
    return result.size


def _call_class(function: FunctionType, names: tuple[str, ...]) -> Any:
    """Return a compiled NamedTuple of a function's arguments. It is new if a value that it reads is."""
    if (key := (Dependencies(function).digest, names)) not in _calls:
        # As rows of one array, the statistics are seen to have one length, and their loops are vectorised.
        sources = {name: f"self.shown_[{row}]" for row, name in enumerate(_ARRAYS)} | {"t": "t"}
        arguments = ", ".join(f"{name}={sources.get(name, f'self.{name}')}" for name in names)
        scope = {"__name__": "__main__", "function": compiled_copy(function), "write": _write}
        exec(_CALL.format(arguments=arguments), scope)
        _calls[key] = own_state(("weights_", "shown_", *names), weigh=scope["weigh"])
    return _calls[key]


@dataclasses.dataclass(frozen=True, kw_only=True)
class IndexPolicy(OraclePolicy):
    """The base of the classes that `index_policy` makes."""

    function: ClassVar[Any]
    arguments: ClassVar[tuple[str, ...]]
    compile: ClassVar[bool]

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(field.default, float) and value not in (math.inf, -math.inf):
                object.__setattr__(self, field.name, number(value, field.name))

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> IndexState:
        sign, n_items = structure.sign, structure.n_items
        shown, weights = np.zeros((len(_ARRAYS), n_items)), np.zeros(n_items)
        horizon = self.known_horizon(horizon) if "horizon" in self.arguments else None
        known = {**vars(self), **dict(zip(_ARRAYS, shown)), "t": 0, "horizon": horizon, "rng": rng}
        low, high = sorted(sign * end for end in structure.mean_range)
        return IndexState(
            structure.optimiser(self.solver),
            no_statistics(n_items),
            np.zeros(n_items),
            np.zeros(n_items),
            structure.sd.copy(),
            sign,
            low,
            high,
            shown,
            self._link({name: known[name] for name in self.arguments}, weights, shown),
            link_function(partial(_refuse, self.label, weights, sign), (0, 0)),
            weights,
            rng,
        )

    def _link(self, given: dict[str, Any], weights: Floats, shown: Floats) -> Link:
        if not self.compile:
            return link_function(partial(_weigh_in_python, self.function, given, weights), (0,))
        try:
            call = _call_class(self.function, self.arguments)(weights, shown, **given)
            return link_method(call, "weigh", (0,))
        except (NotCompilable, ValueError) as error:
            fault = str(error) if isinstance(error, InputError) else f"{self.label} has a parameter: {error}"
            if fault.startswith("<string>"):
                fault = f"{self.name} must return one weight for each item, as an array of numbers."
            raise InputError(
                f"{fault}\nChange that, or run it as Python, more slowly, with @index_policy(compile=False)."
            ) from error


def _parameters(function: FunctionType) -> list[tuple[str, Any, Any]]:
    fields = []
    for name, each in inspect.signature(function).parameters.items():
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise InputError(f"{function.__name__} must take plain named arguments, not {each}.")
        if name in _STATISTICS:
            continue
        if each.default is each.empty:
            raise InputError(
                f"{function.__name__} takes {name!r}, which is none of {', '.join(_STATISTICS)}. "
                "If it is a parameter, give it a default."
            )
        if name.startswith("_") or name in ("name", "weigh", *dir(IndexPolicy), *IndexPolicy.__annotations__):
            raise InputError(
                f"Policies use the name {name!r} themselves. Call that parameter something else."
            )
        if not isinstance(each.default, Hashable):
            raise InputError(
                f"The default of {name!r} must be a number, a text or a tuple, not {each.default!r}."
            )
        fields.append((name, Any, dataclasses.field(default=each.default)))
    return fields


def _require_own_generator(function: FunctionType) -> None:
    for name, value in named_values(function):
        if isinstance(
            getattr(value, "__self__", value), np.random.Generator | np.random.RandomState | Random
        ):
            raise InputError(
                f"{function.__name__} draws from {name}, so one seed would not give one result. "
                "Take the argument rng, and draw from that."
            )


def index_policy(function: Any = None, /, *, compile: bool = True) -> Any:
    """Turn a function from statistics to weights into a class of policies, which has the function's name.

    In each round the problem's oracle plays the best action for the weights, one an item. They are first
    clipped to the range of the means. An unseen item gets the range's better end, whatever its weight; if
    that end is infinite, unseen items are covered first. Costs come negated, so more is always better.

    The function takes any of the arguments below. Others need defaults, and are the policy's parameters.

    - ``means``, ``variances``, ``counts``: each item's average outcome, its mean squared deviation from
      that, and its number of observations. All are 0 for an unseen item.
    - ``sd``: each item's noise level, as learners are told it.
    - ``t``, ``horizon``: the round, counted from 1, and the number of rounds.
    - ``rng``: the run's ``numpy.random.Generator``, the only source of randomness.

    Parameters
    ----------
    compile : bool
        Whether Numba compiles the function, with the plain functions that it calls. If not, it may use
        any library.

    Examples
    --------
    >>> @pa.index_policy
    ... def hopeful(means, counts, bonus=1.0):
    ...     return means + bonus / counts
    >>> hopeful(bonus=2).label
    'hopeful:bonus=2'
    """
    if function is None:
        return partial(index_policy, compile=compile)
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType):
        raise InputError(f"index_policy takes a function, not {function!r}.")
    require_new_name(function.__name__)
    _require_own_generator(function)
    members = {
        "name": function.__name__,
        "function": staticmethod(function),
        "arguments": tuple(inspect.signature(function).parameters),
        "compile": compile,
        "any_family": "sd" not in inspect.signature(function).parameters,
    }
    cls = dataclasses.make_dataclass(
        function.__name__,
        _parameters(function),
        bases=(IndexPolicy,),
        namespace=members,
        frozen=True,
        kw_only=True,
    )
    cls.__module__, cls.__qualname__ = function.__module__, function.__qualname__
    cls.__doc__ = function.__doc__ or cls.__doc__
    return cls
