"""A new structure that states only its program gets a bound, a certificate and OSSB."""

import math

import numpy as np
import polyarm as pa
import pytest
from polyarm.lowerbounds.batch import Batch
from polyarm.lowerbounds.items import ItemProgram
from polyarm.lowerbounds.program import Alternatives, Primal, Separation, register_program
from polyarm.lowerbounds.proof import demand


class Mirrored(pa.Structure):
    """Arms 1 and 2 have means that add up to 0."""

    arms = shows_own_items = True


@register_program(Mirrored)
class MirroredProgram(ItemProgram):
    def __init__(self, structure, means, lift=0.0):
        super().__init__(structure, means, lift)
        self.gaps = means.max() - means
        moves = [[self.gaps[1], -self.gaps[1]], [-self.gaps[2], self.gaps[2]]] if self.gaps[0] == 0 else []
        self.all = Alternatives(Batch.of([[1, 2]] * len(moves)), np.ravel(moves))
        if self.gaps[0] > 0:
            self.all = Alternatives(Batch.of([[0]]), self.gaps[:1])

    def costs(self, actions):
        return self.gaps[actions.entries]

    def start(self):
        return Primal(Batch.singles(np.flatnonzero(self.gaps)), np.ones(np.count_nonzero(self.gaps)))

    def separate(self, primal, level=math.inf):
        return Separation(self.all, (primal.rates @ self.divergences(primal.actions, self.all)).min())

    def check_alternatives(self, alternatives):
        demand(np.isin(alternatives.shifts, self.all.shifts).all(), "it has another alternative")


class MirroredBandit(pa.Problem):
    stationary = True

    def __init__(self, means):
        self.plain = pa.Bandit(pa.Gaussian(means, sd=1))
        self.means, self.structure = self.plain.means, Mirrored(3, family="gaussian", sd=1)

    def world(self, key, horizon):
        return self.plain.world(key, horizon)


def test_the_bound_and_its_certificate():
    # Arm 1 is the cheaper, and its plays rule out both rivals: 0.5 · 2 / 0.5².
    bound = pa.lower_bound(MirroredBandit([1, 0.5, -0.5]))
    assert (bound.lower, bound.upper) == pytest.approx((4, 4))
    assert bound.allocation == [([1], pytest.approx(8))]
    assert bound.verify()


def test_ossb_uses_the_structure():
    result = pa.simulate(MirroredBandit([1, 0.5, -0.5]), "ossb", 20_000, runs=3)
    assert result.regret["ossb"][:, -1].mean() < 2 * 4 * math.log(20_000)
    assert result.plays["ossb"][:, 2].mean() < 2 / 1.5**2 * math.log(20_000)  # what a plain bandit needs
