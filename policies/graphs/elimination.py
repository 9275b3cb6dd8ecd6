"""The second algorithm of Wu, György and Szepesvári, which eliminates arms on a known graph."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.compile.link import Link, link_function
from ...core.errors import InputError
from ...core.jit import borrow, compiled, jit
from ...envs.graphs.structure import GraphStructure
from ...envs.problem import Feedback, Structure
from ...lowerbounds.guarantees.curves import RegretCurve
from ...lowerbounds.guarantees.elimination import graph_elimination_curve
from ...lowerbounds.guarantees.graph_totals import quick_number
from ...oracles.graphs.covering import CoveringProgram, for_many_solves
from ...oracles.graphs.independence import acyclic_subgraph
from .base import SolvingPolicy, unless_even, unless_fixed
from .dominating import ROUNDING
from .estimates import Estimates, no_estimates

_NEXT, _END, _BATCHES, _ROUNDS, _N_ACTIVE, _INNER_END, _OUTER_END = range(7)


@compiled
class GraphEliminationState(NamedTuple):
    log_risk: float
    """ln(8 K² / δ)."""
    replan: Link
    """Fills ``inner``, ``queue``, its two ends in ``places``, and ``outer_rate`` for the active arms."""
    active: Bools
    inner: Bools
    """The arms that an active arm shows."""
    queue: Ints
    """The plays of a batch for the inner active arms, and after them those of a batch for the others."""
    outer_rate: Floats
    """σ μ / D, as its only entry."""
    places: Ints
    estimates: Estimates

    def select(self, t: int, context: Any) -> Ints:
        return self.estimates.entries.row(self.queue[self.places[_NEXT]])

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.estimates.add(feedback)
        if self.places[_N_ACTIVE] > 1:
            self.places[_NEXT] += 1
            self.places[_ROUNDS] += 1
            if self.places[_NEXT] == self.places[_END]:
                _next_batch(self)


@jit
def _next_batch(state: GraphEliminationState) -> None:
    state = borrow(state)
    places, estimates, n_arms = state.places, state.estimates, len(state.active)
    places[_BATCHES] += 1
    growth, best_lower = math.sqrt((state.log_risk + 3 * math.log(places[_BATCHES])) / 2), -math.inf
    for arm in range(n_arms):
        if state.active[arm] and estimates.counts[arm] > 0:
            best_lower = max(best_lower, estimates.means[arm] - growth * estimates.radii[arm])
    n_active = 0
    for arm in range(n_arms):
        state.active[arm] &= estimates.means[arm] + growth * estimates.radii[arm] >= best_lower
        n_active += state.active[arm]
    if n_active != places[_N_ACTIVE]:
        places[_N_ACTIVE] = n_active
        state.replan.call(())
    inner, outer = math.inf, math.inf
    for arm in range(n_arms):
        if state.active[arm] and state.inner[arm]:
            inner = min(inner, estimates.counts[arm])
        elif state.active[arm]:
            outer = min(outer, estimates.counts[arm])
    if n_active > 1 and outer < inner and outer < (state.outer_rate[0] * places[_ROUNDS]) ** (2 / 3):
        places[_NEXT], places[_END] = places[_INNER_END], places[_OUTER_END]
    else:
        places[_NEXT], places[_END] = 0, places[_INNER_END]


def batch(
    matrix: Any, players: Bools, targets: Bools, solver: str, rng: np.random.Generator
) -> tuple[Ints, float]:
    """Return the plays of one batch, and the best share m of plays that can show every target.

    The distribution c on the players that attains m is a least fractional cover, scaled to sum to 1.
    Each player comes ⌈c_i · |support of c|⌉ times.
    """
    # A solver settles a tie between covers by the order of the arms, so that order is drawn at random.
    arms, seen = rng.permutation(np.flatnonzero(players)), rng.permutation(np.flatnonzero(targets))
    shows = matrix[arms][:, seen].sorted_indices()
    program = CoveringProgram(shows, for_many_solves(solver, shows.shape))
    cover = program.solve(np.ones(len(arms)), np.ones(len(seen)))
    shares = np.where(cover.rates < ROUNDING * cover.upper, 0.0, cover.rates / cover.upper)
    plays = np.ceil(shares * np.count_nonzero(shares) - ROUNDING).astype(np.int64)
    return np.repeat(arms, plays), 1 / cover.upper


@dataclass(frozen=True, kw_only=True)
class GraphElimination(SolvingPolicy):
    """Play batches that show the surviving arms evenly, and eliminate after each.

    Algorithm 2 of Wu, György and Szepesvári (2015). A batch of survivors shows all the survivors
    that they can show. The others get batches of any arms, while they have fewer observations than those
    and than (sd μ τ / D)^(2/3), where τ counts rounds and μ is the least share of a batch that has shown
    them. After batch r an arm goes if its interval, of radius sd √(2 ln(8 K² (r + 1)³ / δ) / count),
    lies below another's. The radius is wide, so short runs eliminate nothing. Loops are not needed.

    The manual's proofs derive the radius, and the bound on a graph with loops, for these steps.

    Parameters
    ----------
    delta : float, optional
        The risk δ. The default is 1/T.
    width : float, optional
        The range D of the means. The default is 2 sd, which is 1 for rewards in [0, 1].
    solver : str
    """

    name = "graph-elimination"
    takes_delay = False
    delta: float | None = None
    width: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_optional("delta", above=0, most=1)
        self.check_optional("width", above=0)

    def refusal(self, structure: Structure) -> str | None:
        return unless_fixed(structure) or unless_even(structure)

    def _guarantee(self, problem: Any) -> RegretCurve:
        if not problem.structure.arms:
            raise InputError(f"The upper bound of {self.label} is not implemented for arms without loops.")
        mas, sd = quick_number(problem.graph, acyclic_subgraph).upper, float(problem.structure.sd.max())
        return graph_elimination_curve(self.label, problem.gaps, sd, mas, self.delta)

    def state(
        self, structure: Structure, horizon: int | None, rng: np.random.Generator
    ) -> GraphEliminationState:
        assert isinstance(structure, GraphStructure)
        n, matrix, sd = structure.n_items, structure.graph.matrix, float(structure.sd.max())
        active, inner, places = np.ones(n, np.bool_), np.zeros(n, np.bool_), np.zeros(7, np.int64)
        # Rounding up at most doubles the K plays of each of the two batches.
        queue, first_outer_rate = np.zeros(4 * n, np.int64), sd / (self.width or 2 * sd)
        outer_rate = np.array([first_outer_rate])

        def replan() -> None:
            inner[:] = active & (matrix.T @ active > 0)
            first, second = np.flatnonzero(active), np.zeros(0, np.int64)
            if places[_N_ACTIVE] > 1 and inner.any():
                first = batch(matrix, active, inner, self.solver, rng)[0]
            if places[_N_ACTIVE] > 1 and (active & ~inner).any():
                second, share = batch(matrix, np.ones(n, np.bool_), active & ~inner, self.solver, rng)
                outer_rate[0] = min(outer_rate[0], first_outer_rate * share)
            places[_INNER_END], places[_OUTER_END] = len(first), len(first) + len(second)
            queue[: places[_OUTER_END]] = np.append(rng.permutation(first), rng.permutation(second))

        log_risk = math.log(8 * n**2) - math.log(self.delta or 1 / self.known_horizon(horizon, "delta"))
        link, estimates = link_function(replan), no_estimates(structure)
        state = GraphEliminationState(log_risk, link, active, inner, queue, outer_rate, places, estimates)
        _next_batch(state)
        return state
