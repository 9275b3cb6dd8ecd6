"""The form of each state that avoids the items that are down.

A state gets a twin that shares all that it has learnt, and differs only in the part that makes the final
choice. The twin chooses while something is down, so that other rounds are exactly the policy's own.

A state needs no code here if it has one of these fields:

- ``down``, a mask of all false that its choice respects, or ``arms`` with such a mask. The twin has the
  round's mask in its place.
- ``optimiser``, which makes its choice.
- ``scores``, in which a choice leaves a score for each arm, or for each of its listed ``actions``. That is
  right only if no score depends on which other arms are up.
"""

import copy
import math
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Signs
from ...core.compile.link import link_method
from ...core.errors import InputError
from ...core.frozen import edited
from ...core.jit import compiled, inline
from ...envs.means.base import AnyMeans
from ...envs.problem import Structure
from ...oracles.backends import is_back_end
from ...oracles.kernels.arcs import Arcs
from ...oracles.optimiser import LinearOptimiser
from ...oracles.sets.base import ActionSet
from ...oracles.sets.operations import FREE, NO_ACTION, OUT, Oracle
from ...oracles.triggered.linked import LinkedOptimiser, linked_optimiser
from ...oracles.triggered.lists import TopList
from ..base import Policy
from ..checked import CheckedCompiledState, CheckedState
from ..classic.greedy import EpsilonGreedyState
from ..classic.klucb import KLUCBState
from ..classic.thompson import ThompsonState
from ..combinatorial.escb import ESCBState
from ..drifting.cducb import CDUCBState
from ..graphs.thompson import TSNState
from ..graphs.ucb_n import UCBNState
from ..parts.arms import all_arms
from ..parts.choice import random_argmax
from ..parts.leaders import KLLeaders
from ..parts.optimism import Optimism
from ..parts.renumbered import Renumbered
from ..structured.general import StructuredIMEDState, state_of
from ..structured.rivals import rivals_of
from ..triggered.cascade import CascadeKLUCBState
from .wrapping import around


@compiled
class Outage(NamedTuple):
    """The items that are down, in the forms that the twin's parts read."""

    down: Bools
    fixed: Signs
    usable: Bools
    """The items that are up, but for those that have proved to lie in no action of this round."""
    ever_usable: Bools

    def load(self, down: Bools) -> int:
        """Take in a round's mask, and return the number of items that are down."""
        n_down, (own, fixed, usable, ever_usable) = 0, self
        for item in range(len(down)):  # Apart, these loops get vector instructions.
            own[item], n_down = down[item], n_down + down[item]
        for item in range(len(down)):
            fixed[item] = OUT if down[item] else FREE
        for item in range(len(down)):
            usable[item] = ever_usable[item] & (not down[item])
        return n_down


class Setting(NamedTuple):
    """What a twin is made for."""

    policy: Policy
    structure: Structure
    outage: Outage

    def refusal(self) -> InputError:
        return InputError(
            f"{self.policy.label} cannot avoid items that are down in this {self.structure.description}."
        )


@inline
def _best_up(values: Floats, down: Bools, rng: np.random.Generator) -> int:
    for item in range(len(values)):
        values[item] = -math.inf if down[item] else values[item]
    return random_argmax(values, rng)


@inline
def holds_any(action: Ints, down: Bools) -> bool:
    """Return whether the action holds an item that is down."""
    found = False
    for item in action:
        found |= down[item]
    return found


@compiled
class AwakeOptimiser(NamedTuple):
    linear: LinearOptimiser
    sign: float
    usable: Bools

    def best(self, values: Floats, rng: np.random.Generator) -> Ints:
        while True:
            action, cut_off = self.linear.best(values, rng), False
            for item in action:
                if self.sign * values[item] == math.inf:
                    return action
            # Items that were never seen come first, but these lie in no action that is up.
            for item in range(len(values)):
                if self.sign * values[item] == math.inf and self.usable[item]:
                    self.usable[item], cut_off = False, True
            if not cut_off:
                return action


@compiled
class AwakeList(NamedTuple):
    top: TopList
    down: Bools

    def choose(self, values: Floats, rng: np.random.Generator, out: Ints) -> int:
        return self.top.choose(np.where(self.down, -1.0, values), rng, out)


@compiled
class AwakeOptimism(NamedTuple):
    arms: Optimism
    counts: Floats
    down: Bools

    def best(self, level: float, rng: np.random.Generator) -> int:
        arms, growth = self.arms, math.sqrt(level)
        for arm in range(len(self.counts)):
            arms.indexes[arm] = arms.means[arm] + growth * arms.radii[arm] if self.counts[arm] else math.inf
        return _best_up(arms.indexes, self.down, rng)


@compiled
class AwakeLeaders(NamedTuple):
    table: KLLeaders
    leaders: Ints
    down: Bools

    def search(self, level: float, rng: np.random.Generator) -> Ints:
        indexes, bar = self.table.indexes, 0.0
        for item in range(len(indexes)):
            indexes[item] = -math.inf if self.down[item] else self.table.upper(item, level, bar)
            if len(self.leaders) == 1:
                bar = max(bar, 0.999 * min(indexes[item], 1.0))  # Far enough below to keep all ties.
        for place in range(len(self.leaders)):
            self.leaders[place] = random_argmax(indexes, rng)
            indexes[self.leaders[place]] = -1.0
        return self.leaders


@compiled
class AwakeChampion(NamedTuple):
    counts: Floats
    values: Floats
    down: Bools

    def find(self, means: Floats, rng: np.random.Generator) -> int:
        for arm in range(len(means)):
            self.values[arm] = means[arm] if self.counts[arm] else math.inf
        return _best_up(self.values, self.down, rng)


@compiled
class ByScore(NamedTuple):
    """A state whose choice leaves the score of each of some listed actions in ``scores``."""

    state: Any
    actions: Arcs
    scores: Floats
    down: Bools

    def select(self, t: int, context: Any) -> Ints:
        action = np.asarray(self.state.select(t, context))
        if not holds_any(action, self.down):
            return action
        for k in range(len(self.scores)):
            if holds_any(self.actions.row(k), self.down):
                self.scores[k] = -math.inf
        return self.actions.row(random_argmax(self.scores, self.state.rng))


@compiled
class OpenArms(NamedTuple):
    """A state whose arm k is the problem's ``arms[k]``, with its own mask."""

    state: Any
    arms: Ints
    down: Bools
    own_down: Bools

    def select(self, t: int, context: Any) -> Ints:
        for k in range(len(self.arms)):
            self.own_down[k] = self.down[self.arms[k]]
        return self.state.select(t, context)  # type: ignore[no-any-return]


@compiled
class _UpOracle(NamedTuple):
    oracle: Oracle
    down: Bools
    fixed: Signs

    def argmax(self, weights: Floats, fixed: Signs, out: Ints) -> int:
        for item in range(len(fixed)):
            if self.down[item] and fixed[item] > FREE:
                return NO_ACTION
            self.fixed[item] = OUT if self.down[item] else fixed[item]
        return self.oracle.argmax(weights, self.fixed, out)


class _UpActions(ActionSet):
    """The actions that are up in the present round. It has no shortcuts, as those would cache one round's."""

    def __init__(self, whole: ActionSet, down: Bools) -> None:
        self._whole, self._down, self.n_items = whole, down, whole.n_items

    @property
    def size(self) -> int:
        return self._whole.size

    @property
    def needs_costs(self) -> bool:
        return self._whole.needs_costs

    @property
    def maybe_usable(self) -> Bools:
        return self._whole.maybe_usable

    def kernel(self) -> _UpOracle:
        return _UpOracle(self._whole.oracle, self._down, np.zeros(self.n_items, np.int8))


class _Lent:
    """A state written in Python, which is lent another value of one attribute while it chooses."""

    def __init__(self, state: Any, name: str, value: Any) -> None:
        self._state, self._name, self._value = state, name, value

    def select(self, t: int, context: Any) -> Any:
        own = getattr(self._state, self._name)
        setattr(self._state, self._name, self._value)
        try:
            return self._state.select(t, context)
        finally:
            setattr(self._state, self._name, own)


def _with(state: Any, name: str, value: Any) -> Any:
    return state._replace(**{name: value}) if hasattr(state, "_replace") else _Lent(state, name, value)


def _by_arm(state: Any, scores: Floats, setting: Setting) -> Any:
    if not setting.structure.arms:
        raise setting.refusal()
    arms = Arcs(np.arange(len(scores) + 1), np.arange(len(scores)))
    return around(ByScore, state, arms, scores, setting.outage.down)


@singledispatch
def twin(part: Any, setting: Setting) -> Any:
    """Return the form of a state, or of a part of one, that avoids the items that are down."""
    if hasattr(part, "down"):
        return _with(part, "down", setting.outage.down)
    if hasattr(getattr(part, "arms", None), "down"):
        return _with(part, "arms", twin(part.arms, setting))
    if hasattr(part, "optimiser"):
        return _with(part, "optimiser", twin(part.optimiser, setting))
    if isinstance(part, tuple) and isinstance(getattr(part, "arms", None), Optimism):
        arms = part.arms  # type: ignore[attr-defined]
        return part._replace(arms=AwakeOptimism(arms, arms.counts, setting.outage.down))  # type: ignore[attr-defined]
    if isinstance(getattr(part, "actions", None), Arcs) and hasattr(part, "scores"):
        return ByScore(part, part.actions, part.scores, setting.outage.down)
    if hasattr(part, "scores"):
        return _by_arm(part, part.scores, setting)
    raise setting.refusal()


@twin.register
def _(part: LinearOptimiser, setting: Setting) -> AwakeOptimiser:
    outage = setting.outage
    return AwakeOptimiser(part._replace(usable=outage.usable, fixed=outage.fixed), part.sign, outage.usable)


@twin.register
def _(part: LinkedOptimiser, setting: Setting) -> LinkedOptimiser:
    make, (chooser, *_) = part.link.__reduce__()
    if make is not link_method:
        raise setting.refusal()
    return linked_optimiser(twin(chooser, setting), len(part.action))


@twin.register
def _(part: TopList, setting: Setting) -> AwakeList:
    return AwakeList(part, setting.outage.down)


@twin.register
def _(part: ESCBState, setting: Setting) -> Any:
    policy, structure, outage = setting
    if is_back_end(getattr(policy, "solver", "auto")) or getattr(policy, "method", "auto") != "auto":
        raise setting.refusal()
    with edited(structure) as changing:
        changing.actions = _UpActions(structure.actions, outage.down)  # type: ignore[attr-defined]
    fresh: Any = policy.state(changing, None, part.rng)
    return fresh._replace(statistics=part.statistics, cover=twin(part.cover, setting))


@twin.register
def _(part: KLUCBState | CascadeKLUCBState, setting: Setting) -> Any:
    table: Any = AwakeLeaders(part.table, part.table.leaders.copy(), setting.outage.down)
    return _without_queue(part._replace(table=table))


@twin.register
def _(part: EpsilonGreedyState, setting: Setting) -> Any:
    counts = part.statistics.counts
    champion: Any = AwakeChampion(counts, np.zeros(len(counts)), setting.outage.down)
    return _without_queue(part._replace(champion=champion))


def _without_queue(state: Any) -> Any:
    """Unplayed arms then come first by their infinite index, which the mask can overrule."""
    return state._replace(unplayed=all_arms(0)) if hasattr(state, "unplayed") else state


@twin.register
def _(part: StructuredIMEDState, setting: Setting) -> StructuredIMEDState:
    # The mask may change in every round, so no choice is repeated, and a search would be too slow.
    arms, larger = (
        part.arms._replace(down=setting.outage.down),
        AnyMeans() if part.decision.rivals.searches else None,
    )
    return state_of(rivals_of(setting.structure, arms, larger), 0.0)


@twin.register
def _(part: CDUCBState, setting: Setting) -> Any:
    # The warm-up would wait for an arm that is down.
    return twin.dispatch(object)(part._replace(n_warming_up=np.zeros(1, np.int64)), setting)


@twin.register
def _(part: ThompsonState | TSNState, setting: Setting) -> Any:
    return _by_arm(part, part.draws, setting)


@twin.register
def _(part: UCBNState, setting: Setting) -> ByScore:
    return ByScore(part, part.estimates.entries, part.indexes, setting.outage.down)


@twin.register
def _(part: Renumbered, setting: Setting) -> OpenArms:
    plain = setting.policy.fitted(setting.structure)
    own = Setting(setting.policy, plain, no_outage(plain))
    state = part._replace(state=twin(part.state, own))
    return OpenArms(state, part.arms, setting.outage.down, own.outage.down)


@twin.register
def _(part: CheckedCompiledState | CheckedState, setting: Setting) -> Any:
    if isinstance(part, tuple):
        return part._replace(state=twin(part.state, setting))
    result = copy.copy(part)
    result.state = twin(part.state, setting)
    return result


def no_outage(structure: Structure) -> Outage:
    """Return the outage in which every item is up."""
    n, actions = structure.n_choices, getattr(structure, "actions", None)
    usable = np.ones(n, np.bool_) if actions is None else actions.maybe_usable
    return Outage(np.zeros(n, np.bool_), np.zeros(n, np.int8), usable.copy(), usable)
