"""Exponential weights with side observations: Exp3-SET, Exp3.G and ELP."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.compile.link import NO_LINK, Link, link_function, link_method
from ...core.errors import InputError
from ...core.jit import borrow, compiled, jit, never_inline
from ...envs.graphs.stack import UNKNOWN, GraphStack
from ...envs.graphs.structure import GraphStructure, SideStructure, VaryingStructure
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve
from ...lowerbounds.guarantees.graph_totals import Number, over_rounds, quick_number, upper_ends
from ...lowerbounds.guarantees.graphs import exponential_curve
from ...oracles.graphs.cliques import clique_cover
from ...oracles.graphs.covering import CoveringProgram, for_many_solves
from ...oracles.graphs.domination import weak_domination
from ...oracles.graphs.independence import acyclic_subgraph, independence
from ...oracles.graphs.simplex import Tableau, tableau
from ...oracles.kernels.arcs import NO_ARCS, Arcs, matrix_of
from ..base import Policy
from ..parts.arms import Payoff, in_unit_interval, payoff
from ..parts.choice import first_above
from ..parts.weights import ExponentialWeights, equal_weights
from .action_graph import action_graph
from .base import SolvingPolicy, unless_loops, unless_shown

_GRAPH_ROW, _FLOOR_ROW = range(2)

_REMEMBERED = 16  # A live user may pass the same few graphs again and again.

_dominating_sets: WeakKeyDictionary[Structure, dict[str, Floats]] = WeakKeyDictionary()


@compiled
class ExponentialState(NamedTuple):
    """On a known graph a round takes time for the arms seen and those that show them, not for all."""

    payoff: Payoff
    eta: float
    baseline: float
    """Subtracted from each reward: 1 to learn from losses, and 0 from gains."""
    known: GraphStack
    informed: bool
    floors: Floats
    """The chance of each arm that is set aside for exploration. If it follows the graph, there are K for
    each known graph, and then K for any other."""
    cumulative: Floats
    """The running sums of each K floors."""
    follows: bool
    dominate: Link
    """If the floors follow the graph, writes a fractional dominating set of (starts, heads)."""
    rows: Ints
    """Where this round's graph starts in ``known``, and its floors in ``floors``."""
    weights: ExponentialWeights
    seen: Floats
    """The chance of seeing each arm in this round."""
    action: Ints
    rng: np.random.Generator

    def explored(self) -> float:
        """Return the sum of this round's floors."""
        return self.cumulative[self.rows[_FLOOR_ROW] + len(self.seen) - 1]  # type: ignore[no-any-return]

    def unit(self) -> float:
        """Return the chance that a unit of weight earns."""
        return max(1 - self.explored(), 0.0) / self.weights.total()

    def probability(self, arm: int) -> float:
        """Return the chance of playing an arm in this round."""
        return self.unit() * self.weights.weight(arm) + self.floors[self.rows[_FLOOR_ROW] + arm]  # type: ignore[no-any-return]

    def read(self, graph: Arcs) -> None:
        """Take in the round's graph."""
        first = self.rows[_GRAPH_ROW] = self.known.first_row(graph)
        if self.follows:
            self.rows[_FLOOR_ROW] = len(self.floors) - len(self.seen) if first == UNKNOWN else first
        if first == UNKNOWN:
            _read_unknown(self, graph)

    def select(self, t: int, context: Any) -> Ints:
        if self.informed:
            self.read(context)
        u, explored, first = self.rng.random(), self.explored(), self.rows[_FLOOR_ROW]
        if u < explored:
            self.action[0] = first_above(self.cumulative[first : first + len(self.seen)], u)
        else:
            self.action[0] = self.weights.draw((u - explored) / (1 - explored))
        return self.action

    def update(self, action: Ints, feedback: Feedback) -> None:
        if not self.informed:
            self.read(self.known.given(feedback.context))
        unit = self.unit()
        for arm in feedback.items:
            self.seen[arm] = self.chance_seen(arm, unit)
        self.update_late(action, feedback, self.seen)

    def chance_seen(self, arm: int, unit: float) -> float:
        """Return the chance of seeing an arm in this round."""
        (starts, observers), graph_row = self.known.shown_by, self.rows[_GRAPH_ROW]
        if graph_row == UNKNOWN:
            return self.seen[arm]  # type: ignore[no-any-return]
        chance, floor_row = 0.0, self.rows[_FLOOR_ROW]
        for arc in range(starts[graph_row + arm], starts[graph_row + arm + 1]):
            chance += unit * self.weights.weight(observers[arc]) + self.floors[floor_row + observers[arc]]
        return chance

    def note(self, action: Ints, out: Floats) -> None:
        unit = self.unit()
        for arm in range(len(out)):
            out[arm] = self.chance_seen(arm, unit)

    def update_late(self, action: Ints, feedback: Feedback, seen: Floats) -> None:
        items = feedback.items
        for k in range(len(items)):
            gain = self.payoff.offset + self.payoff.sign * feedback.outcomes[k] - self.baseline
            if gain != 0 and seen[items[k]] > 0:
                self.weights.add(items[k], self.eta * gain / seen[items[k]])


@jit
def _read_unknown(state: ExponentialState, graph: Arcs) -> None:
    never_inline()
    state, graph = borrow(state), borrow(graph)
    first, n_arms = state.rows[_FLOOR_ROW], len(state.seen)
    if state.follows:
        state.dominate.call((graph.starts, graph.heads, state.floors[first:]))
        _scale_floors(state.floors[first:], state.cumulative[first:], state.eta)
    for arm in range(n_arms):
        state.seen[arm] = 0.0
    for arm in range(n_arms):
        probability = state.probability(arm)
        for arc in range(graph.starts[arm], graph.starts[arm + 1]):
            state.seen[graph.heads[arc]] += probability


@jit
def _scale_floors(floors: Floats, cumulative: Floats, eta: float) -> None:
    """Turn a dominating set z into the floors η z, with a sum of at most 1, and their running sums."""
    total = end = 0.0
    for weight in floors:
        total += weight
    for arm in range(len(floors)):
        floors[arm] *= min(eta, 1 / total)
        end = cumulative[arm] = end + floors[arm]


@compiled
class _DominatingSetLP(NamedTuple):
    tableau: Tableau
    ones: Floats
    prices: Floats

    def solve(self, starts: Ints, heads: Ints, weights: Floats) -> int:
        for i in range(len(weights)):
            for j in range(len(weights)):
                self.tableau.weights[i, j] = 0.0
            for arc in range(starts[i], starts[i + 1]):
                self.tableau.weights[i, heads[arc]] = 1.0
        self.tableau.pivots[0] = -1
        return self.tableau.solve(self.ones, self.ones, weights, self.prices)


def _dominating_set_link(n: int, solver: str) -> Link:
    from scipy import sparse

    example = (*NO_ARCS, np.zeros(0))
    if (solver := for_many_solves(solver, (n, n))) == "native":
        return link_method(
            _DominatingSetLP(tableau(sparse.csr_array((n, n))), np.ones(n), np.zeros(n)), "solve", example
        )

    @lru_cache(_REMEMBERED)
    def cover(starts: bytes, heads: bytes) -> Floats:
        matrix = matrix_of(Arcs(np.frombuffer(starts, np.int64), np.frombuffer(heads, np.int64)), n)
        return CoveringProgram(matrix, solver).solve(np.ones(n), np.ones(n)).rates

    def solve(starts: Ints, heads: Ints, weights: Floats) -> None:
        weights[:] = cover((starts - starts[0]).tobytes(), heads[starts[0] : starts[-1]].tobytes())

    return link_function(solve, example)


@dataclass(frozen=True, kw_only=True)
class ExponentialPolicy(Policy):
    """A policy that divides each observation by the chance of making it. Rewards must lie in [0, 1]."""

    eta: float | None = None
    _tuned: ClassVar[str] = "eta"

    def __post_init__(self) -> None:
        self.check_optional("eta", above=0, most=1e100)

    def refusal(self, structure: Structure) -> str | None:
        unbounded = f"is for rewards in [0, 1], not {structure.family} ones that may lie outside it"
        return unless_shown(structure, "before", "after") or (
            None if in_unit_interval(structure) else unbounded
        )

    def delay_refusal(self, structure: Structure) -> str | None:
        late_graph = getattr(structure, "shown", None) == "after"
        return "needs each round's feedback, with its graph, before it chooses again" if late_graph else None

    def _total(self, structure: Structure, kind: Number, horizon: int | None) -> float:
        """Return the sum of a graph number over the rounds, or of what stands in for it."""
        assert isinstance(structure, SideStructure)
        values = np.full(1, float(structure.n_items))
        if structure.graphs:
            values = upper_ends(structure, kind)
        elif len(r := structure.probabilities):
            # K E[1 / (1 + Binomial(K - 1, r))], which is Σ p_j / P_j for the uniform p.
            values = np.divide(1 - (1 - r) ** values[0], r, out=np.full(len(r), values[0]), where=r > 1e-9)
        return over_rounds(values, self.known_horizon(horizon, self._tuned))


def _state(structure: Structure, eta: float, floors: Floats, rng: np.random.Generator) -> ExponentialState:
    assert isinstance(structure, SideStructure)
    return ExponentialState(
        payoff=payoff(structure),
        eta=float(eta),
        baseline=1.0,
        known=structure.stack,
        informed=structure.shown == "before",
        floors=floors,
        cumulative=floors.cumsum(),
        follows=False,
        dominate=NO_LINK,
        rows=np.array([UNKNOWN if structure.graph is None else 0, 0]),
        weights=equal_weights(structure.n_items),
        seen=np.zeros(structure.n_items),
        action=np.zeros(1, np.int64),
        rng=rng,
    )


@dataclass(frozen=True, kw_only=True)
class Exp3SET(ExponentialPolicy):
    """Draw from softmax(ℓ), and lower ℓ_j by η (1 - reward) / P_j for each arm j seen, with chance P_j.

    After Alon et al. (2013). The graph may be shown after the choice. The default η minimises the bound of
    `upper_bound`.

    Parameters
    ----------
    eta : float, optional
        The default is √(2 ln K / Σ_t mas(G_t)). On Erdős–Rényi graphs (1 - (1 - r)^K) / r stands in for
        any graph number, and K does if the graphs are hidden.
    """

    name = "exp3-set"

    def refusal(self, structure: Structure) -> str | None:
        return unless_loops(structure) or super().refusal(structure)

    def rate(self, structure: Structure, horizon: int | None) -> float:
        """Return η."""
        return self.eta or math.sqrt(
            2 * math.log(structure.n_items) / self._total(structure, acyclic_subgraph, horizon)
        )

    def _guarantee(self, problem: Any) -> RegretCurve:
        structure = problem.structure
        numbers = upper_ends(structure, acyclic_subgraph) / 2
        return exponential_curve(self.label, numbers, structure.n_items, partial(self.rate, structure))

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> ExponentialState:
        return _state(structure, self.rate(structure, horizon), np.zeros(structure.n_items), rng)


@dataclass(frozen=True, kw_only=True)
class Exp3G(ExponentialPolicy):
    """`Exp3SET` with a share ε of uniform exploration, which makes loops unnecessary.

    Algorithm 1 of Alon et al. (2015). It explores all arms on a strongly observable graph, and otherwise a
    least set of δ arms that show the weakly observable ones.

    Parameters
    ----------
    epsilon, eta : float, optional
        On a strong graph the defaults are ε = min(1/√(αT), 1/2) and η = 2ε. On a weak one,
        ε = min((δ ln K / T)^(1/3), 1/2) and η = ε²/δ. These are the paper's Theorem 2. As a
        departure, a strong graph that lacks a loop has η = ε/2: the proof needs η to be at most the
        chance of seeing that arm.
    """

    name = "exp3-g"
    epsilon: float | None = None
    _tuned = "epsilon"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_optional("epsilon", above=0, most=1)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> ExponentialState:
        n = structure.n_items
        if isinstance(structure, GraphStructure) and structure.graph.observability == "weak":
            arms = quick_number(structure.graph, weak_domination).witness
            epsilon = self.epsilon or min(
                math.cbrt(len(arms) * math.log(n) / self.known_horizon(horizon, self._tuned)), 0.5
            )
            floors = np.bincount(arms, minlength=n).astype(np.float64) * (epsilon / len(arms))
            return _state(structure, self.eta or epsilon**2 / len(arms), floors, rng)
        epsilon = self.epsilon or min(1 / math.sqrt(self._total(structure, independence, horizon)), 0.5)
        eta = 2 * epsilon if structure.arms else epsilon / 2
        return _state(structure, self.eta or eta, np.full(n, epsilon / n), rng)


@dataclass(frozen=True, kw_only=True)
class ELP(ExponentialPolicy, SolvingPolicy):
    """Draw from (1 - η Σz) softmax(ℓ) + η z, and raise ℓ_j by η reward / P_j for each arm j seen.

    After Mannor and Shamir (2011). Here z is a least fractional dominating set of the round's graph, and P_j
    the chance of seeing j. The manual's proofs derive the bound for these constants.

    Parameters
    ----------
    eta : float, optional
        The default is min(√(ln K / (3 Σ_t α(G_t))), 1/(2K)), with the stand-ins of `Exp3SET`.
    solver : str
    """

    name = "elp"

    def __post_init__(self) -> None:
        ExponentialPolicy.__post_init__(self)
        SolvingPolicy.__post_init__(self)

    def refusal(self, structure: Structure) -> str | None:
        return unless_loops(structure) or unless_shown(structure, "before") or super().refusal(structure)

    def rate(self, structure: Structure, horizon: int | None) -> float:
        """Return η."""
        n = structure.n_items
        return self.eta or min(
            math.sqrt(math.log(n) / (3 * self._total(structure, independence, horizon))), 0.5 / n
        )

    def _guarantee(self, problem: Any) -> RegretCurve:
        structure, n = problem.structure, problem.structure.n_items
        if self.eta is not None and self.eta > 0.5 / n:
            raise InputError(f"The upper bound of {self.label} needs eta to be at most 1/(2K).")
        number = clique_cover if any(graph.directed for graph in structure.graphs) else independence
        return exponential_curve(
            self.label, 3 * upper_ends(structure, number), n, partial(self.rate, structure)
        )

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> ExponentialState:
        assert isinstance(structure, SideStructure)
        eta, n, dominate = float(self.rate(structure, horizon)), structure.n_items, NO_LINK
        if follows := isinstance(structure, VaryingStructure):
            dominate, known = _dominating_set_link(n, self.solver), _dominating_sets.setdefault(structure, {})
            if self.solver not in known:
                sets = np.zeros((len(structure.graphs) + 1, n))
                for graph, row in zip(structure.graphs, sets):
                    dominate.call((*graph.shows, row))
                known[self.solver] = sets
            floors = known[self.solver].copy()
        else:
            floors = np.array([action_graph(structure).cover(self.solver).weights])
        state = _state(structure, eta, floors.ravel(), rng)
        for row, cumulative in zip(floors[: len(structure.graphs)], state.cumulative.reshape(-1, n)):
            _scale_floors(row, cumulative, eta)
        return state._replace(baseline=0.0, follows=follows, dominate=dominate)
