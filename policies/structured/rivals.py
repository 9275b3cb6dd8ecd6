"""How much evidence there is against each rival of the leader, and which arm would add to it most cheaply."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import TIE, Floats
from ...core.compile.link import Link, link_function, link_method
from ...core.jit import compiled, inline
from ..linear.regression import is_linear
from .arms import NONE, Arms, arms_of
from .formulas import Confusion, LinearFormula, formula_of
from .search import SetSearch

MOST_ARMS = 2000
"""Each rival's alternative has a value for each arm."""

# A search stands until the leader's plays have grown by the first factor, or all others' by the second.
_LEADER_GROWTH, _OTHERS_GROWTH = 1.5, 1.2


@compiled
class Finder(NamedTuple):
    formula: Any
    arms: Arms
    confusion: Confusion

    def find(self) -> int:
        return self.formula.find(self.arms, self.confusion)  # type: ignore[no-any-return]


@compiled
class ArmRivals(NamedTuple):
    """With μ̃ the fit and λ^j the alternative of rival j, let e_jk = d(μ̃_k, λ^j_k)."""

    arms: Arms
    confusion: Confusion
    find: Link
    searches: bool
    """Whether ``find`` is a slow search, whose alternatives are kept for a while."""
    due: Floats
    """The leader of the last search, and its plays and the others' at which the next is due."""
    linear: bool
    """Whether all arms share a few parameters, so that a rival needs no plays of its own to be known."""
    needed: Floats
    """1 for the arms that must all be played, which on linear arms are a spanning set."""
    gaps: Floats
    divergences: Floats
    """e, but 0 for the arms that lead."""
    evidence: Floats
    """L(λ^j) − L(μ̃), less an allowance for noise. It is infinite for a rival that needs no exploring."""
    plays: Floats
    """Σ_k N_k e_jk / max_k e_jk: the plays of one arm that would tell as much. See `StructuredIMED`."""
    scores: Floats

    def assess(self, t: int) -> int:
        """Fit the estimates, weigh each rival, and return the leader."""
        arms, fitted, due, total = self.arms, self.confusion.fitted, self.due, 0.0
        for count in arms.counts:
            total += count
        leader = int(due[0])
        if not self.searches or arms.counts[leader] >= due[1] or total - arms.counts[leader] >= due[2]:
            leader = self.find.call(())
            due[0], due[1] = leader, _LEADER_GROWTH * arms.counts[leader] + 1
            due[2] = _OTHERS_GROWTH * (total - arms.counts[leader])
        else:
            leader = arms.leader(fitted)
        for arm in range(len(fitted)):
            gap = fitted[leader] - fitted[arm]
            self.gaps[arm] = gap if gap > TIE * abs(fitted[leader]) else 0.0
            self.scores[arm] = arms.evidence(arm, fitted[arm])
        allowance = (not self.linear) * math.log(math.log(max(t, 3))) / 2
        for rival in range(len(fitted)):
            self.evidence[rival] = math.inf
            if self.confusion.exists[rival] and self.gaps[rival] > 0 and not arms.down[rival]:
                _weigh(self, rival, allowance)
        return leader

    def informant(self, weights: Floats, rival: int) -> int:
        """Return the arm with the most evidence per regret against the rivals, each taken with its weight.

        It is the ``rival`` itself while that has few plays, or an estimate that is off could hide its use.
        """
        arms, scores, n = self.arms, self.scores, len(self.scores)
        for arm in range(n):
            scores[arm] = 0.0
        for other in range(n):
            if weights[other] > 0:
                row, most = self.divergences[other], 0.0
                for arm in range(n):
                    if row[arm] > most * self.gaps[arm] and not arms.down[arm]:
                        most = row[arm] / self.gaps[arm]
                for arm in range(n):
                    if row[arm] > 0 and most > 0:
                        scores[arm] += weights[other] * row[arm] / self.gaps[arm] / most
        chosen = arms.leader(scores)
        return rival if scores[chosen] == 0 or arms.counts[rival] < arms.counts[chosen] ** (2 / 3) else chosen

    def neglected(self, plays: float) -> int:
        """Return the least played of the needed arms if it has fewer than so many plays, or else `NONE`."""
        arm = self.arms.least_played(self.needed, 1.0)
        return arm if arm != NONE and self.arms.counts[arm] < plays else NONE


@inline
def _weigh(rivals: ArmRivals, rival: int, allowance: float) -> None:
    arms, fitted, row = rivals.arms, rivals.confusion.fitted, rivals.divergences[rival]
    evidence = total = squares = largest = free = 0.0
    for arm, value in enumerate(rivals.confusion.alternatives[rival]):
        row[arm] = 0.0
        if value != fitted[arm]:
            divergence = arms.divergence(arm, fitted[arm], value)
            part = arms.counts[arm] * divergence
            evidence += (
                part if fitted[arm] == arms.values[arm] else arms.evidence(arm, value) - rivals.scores[arm]
            )
            if rivals.gaps[arm] == 0 and not arms.down[arm]:
                free += part
            else:
                row[arm], largest = divergence, max(largest, divergence)
                total, squares = total + part, squares + part * part
    # Where the leaders carry most of the evidence, playing them is the way to more.
    if free <= total:
        if rivals.linear and largest > 0:
            thrift = 0.0
            for arm in range(len(row)):
                thrift = max(thrift, row[arm] / rivals.gaps[arm]) if rivals.gaps[arm] > 0 else thrift
            largest = math.sqrt(largest * thrift * rivals.gaps[rival])
        n_carriers = total * total / squares if squares > 0 else 1.0
        rivals.evidence[rival] = max(evidence, 0.0) - allowance * (n_carriers - 1)
        rivals.plays[rival] = total / largest if largest > 0 else arms.counts[rival]


def rivals_refusal(structure: Any) -> str | None:
    """Return why a structure's rivals cannot be weighed, to follow a policy's name, or None."""
    if structure.n_items > MOST_ARMS:
        return f"takes at most {MOST_ARMS:,} arms in a set of means"
    reason: str | None = structure.convexity_refusal()
    if reason and formula_of(structure.means_set, structure, arms_of(structure, np.random.default_rng(0))):
        return None  # Only a search needs a convex divergence.
    return reason


def rivals_of(structure: Any, arms: Arms, means_set: Any = None) -> ArmRivals:
    """Return the rivals in the structure's set of means, or in a larger one that has a formula."""
    from scipy.linalg import qr

    n, formula = len(arms.counts), formula_of(means_set or structure.means_set, structure, arms)
    confusion, needed = Confusion(np.zeros(n), np.zeros((n, n)), np.zeros(n, np.bool_)), np.ones(n)
    if isinstance(formula, LinearFormula):
        needed[qr(formula.features.T, mode="r", pivoting=True)[1][formula.features.shape[1] :]] = 0.0
    if formula is None:
        find = link_function(partial(SetSearch(structure).find, arms, confusion))
    else:
        find = link_method(Finder(formula, arms, confusion), "find", ())
    gaps, evidence, plays, scores = np.zeros((4, n))
    parts = needed, gaps, np.zeros((n, n)), evidence, plays, scores
    return ArmRivals(
        arms,
        confusion,
        find,
        formula is None,
        np.zeros(3),
        means_set is None and is_linear(structure),
        *parts,
    )
