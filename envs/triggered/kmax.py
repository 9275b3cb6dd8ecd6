"""K-MAX: choose k items, and earn the largest of their outcomes."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import UNLIMITED, Ints, integer
from ...core.errors import unknown
from ...core.names import Labels, own_names
from ...core.rewards import Rewards
from ...oracles.sets.msets import MSets
from ...oracles.triggered.cover import Cover, CoverValue, ExactPages, search_space
from ...oracles.triggered.cover_model import QUICK_STEPS, search_cover
from ...oracles.triggered.distributions import ExactMaximum, GreedyMaximum
from ..problem import Feedback, known_noise
from .coverage import GUARANTEES
from .distributional import DistributionProblem, DistributionStructure
from .laws import cdf_at, known_law, quadrature
from .structure import subsets


class KMaxStructure(DistributionStructure):
    """Sets of ``k`` of ``n_items`` items. See `KMax`; the other arguments are those of `Structure`."""

    description = "K-MAX problem"

    def __init__(
        self, n_items: int, k: int, *, oracle: str = "greedy", names: Any = None, **noise: Any
    ) -> None:
        super().__init__(
            MSets(n_items, integer(k, "k", least=1), exact=True).named(names), minimize=False, **noise
        )
        if oracle not in tuple(GUARANTEES):
            raise unknown("oracle", oracle, GUARANTEES)
        self.oracle, self.guarantee = oracle, GUARANTEES[oracle]

    def distribution_chooser(self, most_values: int) -> GreedyMaximum | ExactMaximum:
        if self.oracle == "greedy":
            return GreedyMaximum(np.zeros(most_values), np.zeros(self.n_items))
        n_items, cells = self.n_items, self.n_items * most_values
        cover = Cover(
            np.zeros(n_items + 1, np.int64), np.empty(cells, np.int64), np.empty(cells), np.empty(most_values)
        )
        return ExactMaximum(cover, ExactPages(search_space(n_items, most_values, self.size, exact=True)))


class KMax(DistributionProblem):
    """Choose ``k`` items, see their outcomes, and earn the largest.

    After Chen, Hu, Li, Li, Liu and Lu, "Combinatorial multi-armed bandit with general reward functions",
    NeurIPS 2016. The means do not determine the best set, so it takes `SDCB` to find it.

    Parameters
    ----------
    rewards : Bernoulli, Finite, Beta or Uniform
    k : int
    oracle : {"greedy", "exact"}
        Greedy is a (1 − 1/e, 1)-oracle, and the exact one is branch and bound.
    reference : {"auto", "optimum", "oracle"}
    """

    structure: KMaxStructure

    def __init__(self, rewards: Rewards, k: int, *, oracle: str = "greedy", reference: str = "auto") -> None:
        names = own_names(known_law(rewards).names)
        rewards = rewards.joined(Labels(len(rewards)))
        noise = known_noise(rewards)
        super().__init__(
            KMaxStructure(len(rewards), k, oracle=oracle, names=names, **noise), rewards, reference
        )
        points, weights = quadrature(rewards)
        # The first threshold is the low end of the support, which every item reaches.
        chances = np.column_stack([np.ones(len(rewards)), 1 - cdf_at(rewards, points).T])
        n_items, n_users = chances.shape
        starts, users = np.arange(n_items + 1) * n_users, np.tile(np.arange(n_users), n_items)
        self._cover = Cover(starts, users, chances.ravel(), np.append(rewards.support[0], weights))

    def value(self, action: ArrayLike) -> float:
        out = np.zeros(1)
        self._valuer().evaluate(0, self.structure.distinct(action, "items"), out)
        return float(out[0])

    def reward(self, action: ArrayLike, feedback: Feedback) -> float:
        """Return the largest outcome of a round."""
        return float(np.max(feedback.outcomes))

    @property
    def reward_range(self) -> tuple[float, float]:
        return 0.0, self.structure.support[1]

    def all_actions(self) -> Ints | None:
        return subsets(self.structure.n_items, self.structure.size)

    def find_best(self, *, insist: bool) -> Ints | None:
        answer = search_cover(self._cover, self.structure.size, UNLIMITED if insist else QUICK_STEPS)
        return answer.items if answer.status == "optimal" else None

    @cached_property
    def oracle_action(self) -> Ints:
        """The oracle's answer on the true distributions."""
        steps = UNLIMITED if self.structure.oracle == "exact" else 0
        return search_cover(self._cover, self.structure.size, steps).items

    def evaluator(self, key: int) -> tuple[CoverValue, float]:
        return self._valuer(), self.reference_value

    def spec(self) -> dict[str, Any]:
        return {
            "kind": "k-max",
            "k": self.structure.size,
            "oracle": self.structure.oracle,
            **self.structure.actions.names_spec(),
            **self.shared_spec(),
        }

    def _valuer(self) -> CoverValue:
        return CoverValue(self._cover, self._cover.weights.copy())
