"""Probabilistic maximum coverage: place an advertisement on k pages, to reach as many users as possible."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core import clock
from ...core.arrays import UNLIMITED, Floats, Ints, integer
from ...core.errors import InputError, SolverError, unknown
from ...core.jit import compiled
from ...core.rewards import Rewards
from ...core.sampler import Sampler
from ...oracles.answer import Answer
from ...oracles.backends import check_solver, is_back_end
from ...oracles.kernels.arcs import grouped
from ...oracles.sets.edges import Edges
from ...oracles.triggered.cover import Cover, CoverChooser, CoverValue, load_chances, page_finder
from ...oracles.triggered.cover_model import QUICK_STEPS, search_cover, solve_cover
from ...oracles.triggered.linked import EXACT, GREEDY, writing
from ..problem import Feedback
from .problem import TriggeredProblem, bernoulli
from .structure import OwnOracle, Smoothness, TriggeredStructure, renumbered, subsets

GUARANTEES = {"greedy": GREEDY, "exact": EXACT}


def _side(nodes: Sequence[Hashable], ends: Ints) -> tuple[list[Hashable], Ints]:
    used, numbers = np.unique(ends, return_inverse=True)
    return renumbered([nodes[node] for node in used], numbers)


def _page_user_ends(edges: Edges) -> tuple[Ints, Ints]:
    """Return the edges' pages and users. An undirected graph gives each edge's ends in any order."""
    if edges.ordered or edges.directed:
        return edges.tails, edges.heads
    marks = edges.node_data.get("bipartite", [None] * len(edges.nodes))
    sides = np.array([1 if mark in (1, "1") else 0 if mark in (0, "0") else -1 for mark in marks])
    if (sides[edges.tails] + sides[edges.heads] != 1).any():
        raise InputError(
            "Cannot tell pages from users in an undirected graph. Give pages the attribute bipartite=0, and "
            "users 1; or direct each edge from its page to its user."
        )
    flipped = sides[edges.tails] == 1
    return np.where(flipped, edges.heads, edges.tails), np.where(flipped, edges.tails, edges.heads)


class CoverageStructure(TriggeredStructure):
    """Sets of ``k`` pages, which show the outcomes of all their edges. See `Coverage`."""

    description = "coverage problem"

    def __init__(self, edges: Any, k: int, *, oracle: str | OwnOracle = "greedy") -> None:
        graph = Edges.of(edges)
        if not len(graph):
            raise InputError("edges is empty; pass (page, user) pairs.")
        super().__init__(len(graph), family="bernoulli")
        pages, users = _page_user_ends(graph)
        self.naming = replace(graph, tails=pages, heads=users).naming
        if graph.ordered:  # Pages and users may then share labels.
            self.naming = replace(self.naming, either_way=False)
        self.pages, self.edge_pages = _side(graph.nodes, pages)
        self.users, self.edge_users = _side(graph.nodes, users)
        self.size = self.k = integer(k, "k, the number of pages chosen,", least=1, most=len(self.pages))
        self.oracle = oracle
        if callable(oracle):
            self.use_oracle(oracle)
        elif oracle in tuple(GUARANTEES):
            self.guarantee = GUARANTEES[oracle]
        else:
            raise unknown("oracle", oracle, GUARANTEES)
        codes = self.edge_pages * len(self.users) + self.edge_users
        _, firsts, cells = np.unique(codes, return_index=True, return_inverse=True)
        # Cells go by page and then as their edges do, so edges that are grouped by page are the cells.
        order = np.lexsort((firsts, self.edge_pages[firsts]))
        self._cells, self._cell_users = np.argsort(order)[cells], self.edge_users[firsts[order]]
        self._starts = np.append(0, np.bincount(self.edge_pages[firsts]).cumsum())

    @property
    def n_choices(self) -> int:
        return len(self.pages)

    @property
    def labels(self) -> Sequence[Hashable]:
        return self.pages

    @property
    def smoothness(self) -> Smoothness:
        most = int(np.sort(np.bincount(self.edge_pages))[-self.k :].sum())
        return Smoothness(float(most), 1.0, most)

    @property
    def widest_page(self) -> int:
        """The most users that one page can reach."""
        return int(np.diff(self._starts).max())

    def cover(self, means: Floats) -> Cover:
        """Return the instance that the oracles take."""
        chances = np.zeros(len(self._cell_users))
        load_chances(chances, self._cells, means)
        return Cover(self._starts, self._cell_users, chances, np.ones(len(self.users)))

    def chooser(self, solver: str) -> Any:
        if not is_back_end(solver):
            finder = page_finder(len(self.pages), len(self.users), self.k, exact=self.oracle == "exact")
            cells = self._cells[:0] if (self._cells == np.arange(self.n_items)).all() else self._cells
            return CoverChooser(self.cover(np.zeros(self.n_items)), finder, cells)

        def solve(values: Floats, rng: np.random.Generator) -> Ints:
            cover = self.cover(values)
            answer = solve_cover(
                cover, self.k, solver, search_cover(cover, self.k, 0, int(rng.integers(2**53)))
            )
            clock.check()
            if answer.status != "optimal":
                raise SolverError(f"{solver} could not solve the coverage model: it ended {answer.status}.")
            return answer.items

        return writing(solve)

    def checked_action(self, action: ArrayLike) -> Ints:
        return self.distinct(action, "pages", self.k)


@compiled
class PageViews(NamedTuple):
    sampler: Sampler
    starts: Ints
    edges: Ints

    def observe(self, t: int, action: Ints, items: Ints, outcomes: Floats) -> int:
        seen = 0
        for page in action:
            for place in range(np.uint64(self.starts[page]), np.uint64(self.starts[page + 1])):
                edge = self.edges[place]
                items[np.uint64(seen)], outcomes[np.uint64(seen)] = edge, self.sampler.draw(t, edge)
                seen += 1
        return seen


class Coverage(TriggeredProblem):
    """Choose ``k`` pages, see which of their edges fire, and earn the number of users reached.

    The expected reward is Σ_v (1 − Π_u (1 − μ_uv)), over users v and chosen pages u. After Chen, Wang and
    Yuan, "Combinatorial multi-armed bandit: general framework and applications", ICML 2013.

    Parameters
    ----------
    edges : list of (page, user), or a NetworkX graph
        The items. A page and a user may share a label. Pages called 0 to n − 1 keep those numbers;
        otherwise ``labels`` lists them.
    rewards : Bernoulli or array_like
        One mean an edge.
    k : int
    oracle : {"greedy", "exact"}, ApproximationOracle or callable
        Lazy greedy is a (1 − 1/e, 1)-oracle. A policy that names a solver uses the exact integer model.
    reference : {"auto", "optimum", "oracle"}
    """

    structure: CoverageStructure
    shows_all = True

    def __init__(
        self,
        edges: Any,
        rewards: Rewards | ArrayLike,
        k: int,
        *,
        oracle: str | OwnOracle = "greedy",
        reference: str = "auto",
    ) -> None:
        structure = CoverageStructure(edges, k, oracle=oracle)
        rewards = bernoulli(rewards, "coverage", structure.n_items).joined(structure.naming)
        super().__init__(structure, rewards, reference)
        self._cover = structure.cover(self.means)

    def value(self, action: ArrayLike) -> float:
        out = np.zeros(1)
        self.valuer().evaluate(0, self.structure.distinct(action, "pages"), out)
        return float(out[0])

    def reward(self, action: ArrayLike, feedback: Feedback) -> float:
        """Return the number of users that the pages of ``action`` reached in a round."""
        fired = np.asarray(feedback.items)[np.asarray(feedback.outcomes) > 0]
        fired = fired[self.trigger_probabilities(action)[fired] > 0]
        return float(len(set(self.structure.edge_users[fired].tolist())))

    def trigger_probabilities(self, action: ArrayLike) -> Floats:
        chosen = np.zeros(self.structure.n_choices)
        chosen[self.structure.distinct(action, "pages")] = 1
        return chosen[self.structure.edge_pages]

    @property
    def reward_range(self) -> tuple[float, float]:
        return 0.0, search_cover(self._cover, self.structure.k, 0).upper

    def all_actions(self) -> Ints | None:
        return subsets(self.structure.n_choices, self.structure.k)

    def solve(self, solver: str = "auto", time_limit: float | None = None) -> Answer:
        """Return the best pages for the true means, with a proved upper bound.

        "native" is branch and bound, a named solver takes the integer model, and "auto" tries both in turn.
        """
        check_solver(solver)
        with clock.time_limit(time_limit):
            steps = {"auto": QUICK_STEPS, "native": UNLIMITED}.get(solver, 0)
            answer = search_cover(self._cover, self.structure.k, steps)
            if solver == "native" or (solver == "auto" and answer.status == "optimal"):
                return answer
            return solve_cover(self._cover, self.structure.k, solver, answer)

    def find_best(self, *, insist: bool) -> Ints | None:
        # A limit on the model's time would make the reference depend on the machine's speed.
        answer = self.solve() if insist else search_cover(self._cover, self.structure.k, QUICK_STEPS)
        return answer.items if answer.status == "optimal" else None

    def observer(self, key: int) -> PageViews:
        pages = self.structure.edge_pages
        return PageViews(self.rewards.sampler(key), *grouped(pages))

    def evaluator(self, key: int) -> tuple[CoverValue, float]:
        return self.valuer(), self.reference_value

    def spec(self) -> dict[str, Any]:
        structure, shared = self.structure, self.shared_spec()
        ends = zip(structure.edge_pages, structure.edge_users)
        edges = [[structure.pages[page], structure.users[user]] for page, user in ends]
        nodes = list(dict.fromkeys([*structure.pages, *structure.users]))
        options = {"k": structure.k, "oracle": structure.oracle, "nodes": nodes, "edges": edges}
        return {"kind": "coverage", **options, **shared}

    def valuer(self) -> CoverValue:
        """Return the compiled form of `value`."""
        return CoverValue(self._cover, self._cover.weights.copy())
