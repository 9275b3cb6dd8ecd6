"""Masters that run in a solver: the conic model, or tangent cuts where that has no place."""

from functools import partial

import numpy as np

from ...core.arrays import Floats
from ...core.clock import check
from ...oracles.backends import has_cone_duals
from .batch import sums
from .cone import Cone, incidence
from .ends import Ends
from .gaps import Gaps, Rows
from .linear import CoverProgram
from .model import solve_model
from .program import Lists, Point, generate

_MOST_CUT_ROUNDS = 300
_LP_TOLERANCE = 3e-7  # A solver may take a row that is broken by less for one that holds.


def improve(ends: Ends, solver: str = "auto", start: Lists | None = None) -> Lists:
    """Narrow the interval of ``ends``, perhaps from the lists that an earlier call returned."""
    # The lower end needs multipliers.
    if has_cone_duals(solver) and not ends.gaps.noise.bernoulli:
        start = generate(ends, partial(_by_cones, solver), start)
    # Cuts also finish what the cones leave open, as when noise levels differ by many orders of magnitude.
    return generate(ends, partial(_by_cuts, solver), start)


def _units(gaps: Gaps) -> Floats:
    """Return the scale of each count: v/γ², or more beside a much noisier item that shares its plays."""
    return gaps.counts(gaps.witnesses, gaps.worth(gaps.witnesses) / gaps.smallest)


def _by_cones(solver: str, gaps: Gaps, rivals: Rows, cone: Cone, *_: object) -> Point | None:
    units, lifted = _units(gaps), rivals.ranks.spread(rivals.gaps + gaps.lift)
    terms = (gaps.noise.scales / units)[rivals.ranks.entries] / lifted / lifted
    scaled, loads = cone.scaled(units), incidence(rivals.ranks, len(gaps), terms)
    answer = solve_model(scaled.costs, scaled.observed, scaled.balance, loads, solver)
    check()
    if answer is None:
        return None
    amounts, prices, weights = (np.maximum(each, 0) for each in answer)
    return Point(amounts * cone.amounts, prices * scaled.unit / units, weights * scaled.unit, np.zeros(0))


def _by_cuts(
    solver: str, gaps: Gaps, rivals: Rows, cone: Cone, start: Point | None, error: float, accuracy: float
) -> Point | None:
    """Kelley's method: the evidence is concave and homogeneous, so each tangent gives a cut slopes·w ≥ 1."""
    ranks, program, accuracy = (
        rivals.ranks,
        CoverProgram(cone, gaps.usual, solver),
        max(accuracy, _LP_TOLERANCE),
    )
    counts = (
        gaps.usual if start is None else (cone.matrix @ start.amounts)[: len(gaps)] + accuracy * gaps.usual
    )
    cuts, answer = [], None
    for _ in range(_MOST_CUT_ROUNDS):
        tangents = gaps.tangents(rivals, counts)
        chosen = np.flatnonzero((tangents.evidence < 1 - accuracy) | (answer is None))
        if not len(chosen):
            break
        program.require(incidence(ranks, len(gaps), tangents.slopes)[chosen])
        if (latest := program.solve()) is None:
            break
        cuts.append((chosen, tangents.raises))
        if answer is not None and np.array_equal(latest[0], answer[0]):
            answer = latest
            break
        answer, counts = latest, (cone.matrix @ latest[0])[: len(gaps)] + accuracy / 100 * gaps.usual
    if answer is None:
        return None
    # The divergence is convex, so a rival's cuts merge into the one at the mean of their raises.
    amounts, prices, duals = answer
    weights, raises = np.zeros(len(ranks)), np.zeros(len(ranks.entries))
    for (chosen, own), part in zip(cuts, np.split(duals, np.cumsum([len(cut[0]) for cut in cuts]))):
        share = sums(chosen, part, len(ranks))
        weights, raises = weights + share, raises + ranks.spread(share) * own
    totals = ranks.spread(weights)
    return Point(amounts, prices, weights, np.divide(raises, totals, cuts[0][1], where=totals > 0))
