"""Structured IMED, for any set of means."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints, number
from ...core.compile.link import Link, link_method
from ...core.jit import compiled
from ...envs.problem import Feedback, Structure
from ..parts.arms import ArmPolicy
from .arms import NONE, Arms, arms_of
from .rivals import ArmRivals, rivals_of, rivals_refusal

_SHARPNESS = 4.0
_NEGLIGIBLE = 1e-4  # A rival of less weight has no say in the choice of an arm.


@compiled
class Decision(NamedTuple):
    """The steps of `StructuredIMED`."""

    rivals: ArmRivals
    indexes: Floats

    def choose(self, t: int) -> int:
        rivals, indexes, root = self.rivals, self.indexes, math.sqrt(math.log(max(t, 2)))
        arm = rivals.neglected(root)
        if arm != NONE:
            return arm
        leader, closest = rivals.assess(t), 0
        for rival in range(len(indexes)):
            indexes[rival] = rivals.evidence[rival] + math.log(max(rivals.plays[rival], 1e-100))
            closest = rival if indexes[rival] < indexes[closest] else closest
        least = indexes[closest]
        if least >= math.log(max(rivals.arms.counts[leader], 1.0)):
            return leader
        for rival in range(len(indexes)):
            weight = math.exp(-_SHARPNESS * (indexes[rival] - least) / root)
            indexes[rival] = weight if weight > _NEGLIGIBLE else 0.0
        return rivals.informant(indexes, closest)


@compiled
class StructuredIMEDState(NamedTuple):
    arms: Arms
    decision: Decision
    choose: Link
    repeat: float
    left: Floats
    """The rounds for which the last choice still stands."""
    action: Ints

    def select(self, t: int, context: Any) -> Ints:
        if self.left[0] < 1:
            self.action[0] = self.choose.call((t,))
            self.left[0] = self.repeat * self.arms.counts[self.action[0]]
        self.left[0] -= 1
        return self.action[:1]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.arms.learn(action, feedback)
        if action[0] != self.action[0]:
            self.left[0] = 0.0


def state_of(rivals: ArmRivals, repeat: float) -> StructuredIMEDState:
    """Return a state that has made no choice yet."""
    decision = Decision(rivals, np.zeros(len(rivals.gaps)))
    choose = link_method(decision, "choose", (0,))
    return StructuredIMEDState(rivals.arms, decision, choose, repeat, np.zeros(1), np.zeros(1, np.int64))


@dataclass(frozen=True, kw_only=True)
class StructuredIMED(ArmPolicy):
    """IMED with the evidence of all arms, on any set of means. The rule is polyarm's own, and has no proof.

    With N the counts and μ̂ the averages, let L(λ) = Σ_k N_k d(μ̂_k, λ_k), with d as in `IMED`.

    1. Play any arm with fewer than √(ln t) plays. Of linear Gaussian arms, only a spanning set needs them.
    2. Fit the means μ̃ of least L in the set. Their best arm ℓ leads, and the others have gaps Δ. Of tied
       leaders, take the least played.
    3. For each rival j, find the means λ^j of least L in the set in which j is as good as ℓ. With
       e_jk = d(μ̃_k, λ^j_k), its index is

           I_j = L(λ^j) − L(μ̃) + ln(Σ_k N_k e_jk / max_k e_jk) − ½ (p_j − 1) ln ln t.

       Here p_j = (Σ_k N_k e_jk)² / Σ_k (N_k e_jk)² counts the arms that carry the evidence, each of which
       adds noise. On linear arms it is 1, and max_k e_jk gives way to its geometric mean with
       Δ_j max_k (e_jk / Δ_k), so that less is spent on a rival that nearly ties.
    4. If every I_j ≥ ln N_ℓ, play ℓ.
    5. Otherwise let r be the rival of least index, and take the arm a with the most evidence per regret,
       Σ_j exp(−4 (I_j − I_r) / √(ln t)) · (e_ja / Δ_a) / max_k (e_jk / Δ_k).
    6. Play a, or r if N_r < N_a^(2/3).

    Steps 2 and 3 are compiled formulas for unimodal, Lipschitz, sparse and finite sets, and for linear
    Gaussian arms with no radius. Other sets are searched with a solver, each time the leader's plays have
    grown by half or the others' by a fifth. While some arm is excluded, those sets are ignored.

    Parameters
    ----------
    repeat : float
        A choice is repeated for this share of the arm's plays so far, so that choices are few.
    """

    name = "structured-imed"
    any_family = True
    repeat: float = 0.05

    def __post_init__(self) -> None:
        number(self.repeat, "repeat", least=0, most=1)

    def refusal(self, structure: Structure) -> str | None:
        if not hasattr(structure, "means_set"):
            return "needs a StructuredBandit, whose means are known to lie in a set"
        return rivals_refusal(structure)

    def state(
        self, structure: Structure, horizon: int | None, rng: np.random.Generator
    ) -> StructuredIMEDState:
        return state_of(rivals_of(structure, arms_of(structure, rng)), float(self.repeat))
