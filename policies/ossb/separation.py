"""OSSB's test on any bandit with a program, by the program's own separation."""

from functools import singledispatch
from typing import Any

import numpy as np

from ...envs.problem import Structure
from ...lowerbounds.batch import Batch
from ...lowerbounds.program import Primal, find_program
from .estimates import Constraints, ItemEstimates, no_estimates


class Separation:
    """The test for actions that are single arms."""

    def __init__(self, structure: Structure, estimates: ItemEstimates) -> None:
        self.structure, self.estimates = structure, estimates
        self.program_class: Any = find_program(structure)

    def show(self, item: int, lift: float) -> int:
        self.estimates.propose(np.array([item]))
        return 0

    def test(self, lift: float) -> int:
        estimates, arms = self.estimates, Batch.singles(np.arange(self.structure.n_items))
        program = self.program_class(self.structure, estimates.means.copy(), lift)
        costs, counts, rates = program.costs(arms), estimates.counts, estimates.counts / estimates.levels
        leader = int(np.lexsort((counts, costs))[0])
        alternatives, floor = program.separate(Primal(arms.take(costs > 0), rates[costs > 0]), 1.0)
        if floor >= 1 or not len(alternatives.items):
            return self.show(leader, lift)
        divergences = program.divergences(arms, alternatives).tocsc()
        hardest = divergences[:, [(rates @ divergences).argmin()]].toarray().ravel() * (costs > 0)
        suspects = np.flatnonzero(hardest)
        if counts[leader] < counts[suspects].min(initial=np.iinfo(np.int64).max):
            return self.show(leader, lift)
        estimates.suspects[: len(suspects)] = suspects
        self.show(int(suspects[(hardest[suspects] / costs[suspects]).argmax()]), lift)
        return len(suspects)


@singledispatch
def constraints_of(structure: Structure, method: str, rng: np.random.Generator) -> Constraints:
    """Return the test for a structure. A class of structures or programs registers a quicker one."""
    estimates = no_estimates(structure.n_items, 1)
    return Constraints(estimates, Separation(structure, estimates), np.ones(structure.n_items, np.bool_))


def chosen_constraints(structure: Structure, method: str, rng: np.random.Generator) -> Constraints:
    """Return the test that is registered for the structure's program, or else the one for the structure."""
    own = constraints_of.dispatch(find_program(structure) or object)
    return (constraints_of if own is constraints_of.dispatch(object) else own)(structure, method, rng)
