"""Online influence maximisation under the independent cascade, with edge feedback."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import UNLIMITED, Floats, Ints, integer
from ...core.errors import unknown
from ...core.jit import compiled
from ...core.rewards import Bernoulli, Rewards
from ...core.seeding import checked_seed, noise_key, subkey
from ...oracles.triggered.linked import linked_optimiser
from ...oracles.triggered.spread import (
    Network,
    cascade,
    cascade_sizes,
    exact_activation,
    exact_spreads,
    is_live,
)
from ..problem import Feedback
from .problem import OPTIMUM, TriggeredProblem, bernoulli
from .seeds import MOST_EXACT_ARCS, InfluenceStructure
from .structure import OwnOracle, subsets

WEIGHTED_CASCADE = "weighted-cascade"

_QUICK_STEPS = 10**9
_VALUE_SAMPLES = 10_000
# The reference is greedy on this many RR sets, or on fewer if they hold this many nodes in all.
_REFERENCE_SETS, _REFERENCE_ENTRIES = 2**19, 10**7


@compiled
class Cascades(NamedTuple):
    net: Network
    arcs: Ints
    key: int
    reference: Ints
    samples: int

    def observe(self, t: int, action: Ints, items: Ints, outcomes: Floats) -> int:
        net, key, seen = self.net, subkey(self.key, 2 * t), 0
        for place in range(cascade(net, key, action)):
            for arc in range(net.starts[net.queue[place]], net.starts[net.queue[place] + 1]):
                items[seen], outcomes[seen] = self.arcs[arc], is_live(net, key, arc)
                seen += 1
        return seen

    def evaluate(self, t: int, action: Ints, out: Floats) -> int:
        """Write the action's lead over the reference, on live-edge graphs that no learner ever sees."""
        lead = 0
        for sample in range(self.samples):
            key = subkey(subkey(self.key, 2 * t + 1), sample)
            lead += cascade(self.net, key, action) - cascade(self.net, key, self.reference)
        out[0] = lead / self.samples
        return 0


@compiled
class SpreadTable(NamedTuple):
    """The spread of every seed set, in lexicographic order."""

    actions: Ints
    spreads: Floats
    seeds: Ints

    def evaluate(self, t: int, action: Ints, out: Floats) -> int:
        for node in action:
            place = 0
            for other in action:
                place += other < node
            self.seeds[place] = node
        low, high = 0, len(self.spreads) - 1
        while low < high:
            middle, place = (low + high) // 2, 0
            while place < len(action) - 1 and self.actions[middle, place] == self.seeds[place]:
                place += 1
            low, high = (
                (middle + 1, high) if self.actions[middle, place] < self.seeds[place] else (low, middle)
            )
        out[0] = self.spreads[low]
        return 0


class Influence(TriggeredProblem):
    """Choose ``k`` seed nodes, watch an independent cascade, and earn the number of active nodes.

    The items are the arcs. Every arc out of an active node is seen, failures and arcs into active nodes too.
    After Chen, Wang, Yuan and Wang, "Combinatorial multi-armed bandit and its extension to
    probabilistically triggered arms", JMLR 2016.

    Regret is exact on tiny graphs. On others, each round's regret is an unbiased estimate from ``samples``
    fresh cascades, against greedy on up to half a million RR sets of the true means.

    Parameters
    ----------
    graph : NetworkX graph or list of arcs
        Nodes called 0 to n − 1 keep those numbers; otherwise ``labels`` lists them. An undirected graph
        gives each edge as an arc, and then each edge that is not a loop again, reversed.
    rewards : Bernoulli, array_like, float or "weighted-cascade"
        One mean an arc, one an undirected edge, one for all, or 1 / (the head's in-degree).
    k : int
    directed : bool, optional
        The default is the graph's own kind, and true for a list.
    oracle : {"opim-c", "exact"}, ApproximationOracle or callable
        OPIM-C is a (1 − 1/e − ε, 1 − δ)-oracle. Where RR sets are huge, it fixes its first seeds from
        a part of them, which keeps that guarantee. The exact one takes at most 20 arcs.
    epsilon, delta : float
        The default δ is 1 / (the number of nodes).
    rr_sets : int, optional
        Use exactly so many RR sets a call, with no stated guarantee.
    samples : int
    reference : {"auto", "optimum", "oracle"}
    """

    structure: InfluenceStructure

    def __init__(
        self,
        graph: Any,
        rewards: Rewards | ArrayLike,
        k: int,
        *,
        directed: bool | None = None,
        oracle: str | OwnOracle = "opim-c",
        epsilon: float = 0.1,
        delta: float | None = None,
        rr_sets: int | None = None,
        samples: int = 16,
        reference: str = "auto",
    ) -> None:
        structure = InfluenceStructure(
            graph, k, directed=directed, oracle=oracle, epsilon=epsilon, delta=delta, rr_sets=rr_sets
        )
        if isinstance(rewards, str):
            if rewards != WEIGHTED_CASCADE:
                raise unknown("model of means", rewards, [WEIGHTED_CASCADE])
            rewards = 1 / np.bincount(structure.heads)[structure.heads]
        rewards = bernoulli(rewards, "influence", structure.n_items)
        if len(rewards) == structure.n_items != len(structure.edges):
            rewards = rewards.joined(structure.naming)
        elif len(rewards := rewards.joined(structure.edges.naming)) == len(structure.edges):
            rewards = Bernoulli(rewards.means[structure.arc_edges])
        super().__init__(structure, rewards, reference)
        self.samples = integer(samples, "samples", least=1, most=10**6)
        self.is_tiny = bool(np.count_nonzero((self.means > 0) & (self.means < 1)) <= MOST_EXACT_ARCS)
        """Whether `value` and `trigger_probabilities` are exact."""
        self._net, self._arcs = structure.network(self.means)

    def cascades(self, seeds: ArrayLike, samples: int, *, seed: int = 0) -> Ints:
        """Return the number of active nodes in each of ``samples`` independent cascades."""
        sizes = np.zeros(integer(samples, "samples", least=1, most=10**9), np.int64)
        key = noise_key(checked_seed(seed), 0)
        cascade_sizes(self._net, key, self.structure.distinct(seeds, "nodes"), sizes)
        return sizes

    def value(self, action: ArrayLike) -> float:
        """Return the spread: exact on a tiny graph, and otherwise the mean of 10,000 cascades."""
        if self.is_tiny:
            return float(self._activation(action).sum())
        return float(self.cascades(action, _VALUE_SAMPLES).mean())

    def reward(self, action: ArrayLike, feedback: Feedback) -> float:
        """Return the number of nodes that the seeds of ``action`` activated in a round."""
        live = np.zeros(len(self.means))
        live[feedback.items] = feedback.outcomes
        net = self._net._replace(chances=live[self._arcs])
        return float(cascade(net, 0, self.structure.distinct(action, "nodes")))

    def trigger_probabilities(self, action: ArrayLike) -> Floats | None:
        return self._activation(action)[self.structure.tails].clip(0, 1) if self.is_tiny else None

    @property
    def reward_range(self) -> tuple[float, float]:
        return self.structure.k, self.structure.n_choices

    @property
    def has_exact_gaps(self) -> bool:
        return self._table is not None

    def all_actions(self) -> Ints | None:
        return None if self._table is None else self._table.actions

    def find_best(self, *, insist: bool) -> Ints | None:
        return None if self._table is None else self._table.actions[self._table.spreads.argmax()]

    @cached_property
    def oracle_action(self) -> Ints:
        """The oracle's answer on the true means, with enough RR sets to make it a steady reference."""
        return self.greedy_seeds if self.structure.oracle == "opim-c" else self.structure.best(self.means)

    @cached_property
    def greedy_seeds(self) -> Ints:
        """Greedy's seeds on up to half a million RR sets of the true means."""
        rng, rr_sets = np.random.default_rng(0), None
        for _ in range(2):  # OPIM-C first, which shows how large the sets are.
            chooser = self.structure.sampled_seeds(rr_sets)
            action = linked_optimiser(chooser, self.structure.k).best(self.means, rng)
            n_sets, mean_size = chooser.used.tolist()
            rr_sets = int(max(n_sets, min(_REFERENCE_SETS, _REFERENCE_ENTRIES / mean_size)))
        return np.sort(action)

    def observer(self, key: int) -> Cascades:
        reference = self.best_action if self.reference == OPTIMUM else self.oracle_action
        assert reference is not None
        return self.cascades_against(reference, key)

    def cascades_against(self, reference: Ints, key: int) -> Cascades:
        """Return the feedback of a run, and its estimates of an action's lead over ``reference``."""
        return Cascades(self._net, self._arcs, key, reference, self.samples)

    def evaluator(self, key: int) -> tuple[Any, float]:
        return (self.observer(key), 0.0) if self._table is None else (self._table, self.reference_value)

    def spec(self) -> dict[str, Any]:
        structure, shared = self.structure, self.shared_spec()
        names = ["k", "oracle", "epsilon", "delta"] + ["rr_sets"] * (structure.rr_sets is not None)
        options = {name: getattr(structure, name) for name in names} | {"samples": self.samples}
        graph = {"directed": True, "nodes": structure.nodes, "edges": list(map(list, structure.arcs))}
        return {"kind": "influence", **options, "graph": graph, **shared}

    @cached_property
    def _table(self) -> SpreadTable | None:
        actions = subsets(self.structure.n_choices, self.structure.k) if self.is_tiny else None
        if actions is None:
            return None
        spreads = np.zeros(len(actions))
        finished = exact_spreads(
            self._net, actions, UNLIMITED if self._wanted == "optimum" else _QUICK_STEPS, spreads
        )
        return SpreadTable(actions, spreads, actions[0].copy()) if finished else None

    def _activation(self, action: ArrayLike) -> Floats:
        chances = np.zeros(self.structure.n_choices)
        exact_activation(self._net, self.structure.distinct(action, "nodes"), chances)
        return chances
