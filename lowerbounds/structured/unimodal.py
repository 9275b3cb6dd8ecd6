"""Unimodal means. Both bounds are those of a plain bandit that has only the best arm and its neighbours."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.families import divergences
from ...envs.means.multimodal import Multimodal
from ..program import Alternatives, Primal, Separation, register_program
from .lipschitz import KnownWinners
from .program import StructuredSamples


@register_program(Multimodal)
class UnimodalProgram(KnownWinners):
    """C = Σ Δ_k / d(μ_k, μ*) over the neighbours of the best arms.

    To win by a lift, a rival may lie further off, at the end of a path whose other arms rise only to μ*.
    """

    aim = 1e-8

    @classmethod
    def applies(cls, structure: Any) -> bool:
        return structure.means_set.modes == 1 and bool(structure.dispersions.all())

    @cached_property
    def rooms(self) -> Floats:
        return np.full(len(self.means), self.headroom - self.lift)

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        from scipy.sparse.csgraph import dijkstra

        means_set, weights, n = self.structure.means_set, self.weights(primal), len(self.means)
        optimal = np.flatnonzero(self.gaps == 0)
        rivals = self.rivals if self.lift else means_set.neighbours(optimal)
        rivals = rivals[self.winners[rivals]]
        shifts = np.zeros((len(rivals), n))
        if self.lift and len(rivals):
            paths = means_set.graph.matrix.astype(np.float64)
            paths.data = (weights * divergences(self.family, self.means, self.sign * self.gaps))[
                paths.indices
            ]
            before = dijkstra(paths, indices=optimal, return_predecessors=True, min_only=True)[1]
            for row, arm in zip(shifts, rivals):
                while (arm := before[arm]) >= 0:
                    row[arm] = self.sign * self.gaps[arm]
        shifts[np.arange(len(rivals)), rivals] = self.sign * (self.gaps[rivals] + self.lift)
        alternatives = Alternatives.of_rows(shifts)
        evidence = primal.rates @ self.divergences(primal.actions, alternatives)
        return Separation(alternatives, float(evidence.min(initial=math.inf)))


@register_program(Multimodal)
class UnimodalSamples(StructuredSamples, UnimodalProgram):
    """A neighbour and the best arm meet at their weighted mean, in every family."""

    aim = math.inf

    @cached_property
    def rooms(self) -> Floats:
        return np.full(len(self.means), math.inf)

    @cached_property
    def neighbours(self) -> Any:
        """The rivals that may meet the best arm."""
        return self.structure.means_set.neighbours(np.array([self.best]))

    def separate(self, primal: Primal, level: float = math.inf) -> Separation:
        rivals, weights = self.neighbours, self.weights(primal)
        gaps, own = self.gaps[rivals], weights[rivals]
        falls = gaps * np.divide(own, own + weights[self.best], out=0 * own, where=own > 0)
        # An end of the support gives an infinite divergence, which a linear program cannot take.
        falls = falls.clip(1e-12 * gaps, (1 - 1e-12) * gaps)
        shifts = np.zeros((len(rivals), len(weights)))
        shifts[np.arange(len(rivals)), rivals], shifts[:, self.best] = gaps - falls, -falls
        alternatives = Alternatives.of_rows(self.sign * shifts)
        evidence = primal.rates @ self.divergences(primal.actions, alternatives)
        # If the best arm falls below a third one, that one is cheaper, and the means may not be unimodal.
        kept = (
            falls <= np.where(rivals == rivals[gaps.argmin()], math.inf, gaps.min())
            if len(gaps)
            else gaps > 0
        )
        return Separation(alternatives.take(kept), float(evidence.min(initial=math.inf)))
