"""The parameters of OSSB, and the problems that it fits."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import UNLIMITED, number
from ...core.compile.link import NO_LINK, link_function, link_method
from ...core.errors import unknown
from ...core.jit import is_compiled
from ...envs.problem import Structure
from ...lowerbounds.dispatch import discover
from ...lowerbounds.items import RivalProgram
from ...lowerbounds.program import find_program
from ...lowerbounds.structured.program import StructuredProgram
from ...oracles.backends import check_solver
from ..base import Policy, State
from ..structured.rivals import rivals_refusal
from .estimates import Constraints
from .planner import Planner
from .separation import chosen_constraints
from .state import NONE, OSSBState

_METHODS = ("auto", "socp", "glpg", "bundle")


@dataclass(frozen=True, kw_only=True)
class OSSB(Policy):
    """Play the empirically best action once the lower bound's constraints hold, and else track its solution.

    After Combes, Magureanu and Proutiere, "Minimal exploration in structured stochastic bandits", NIPS 2017.
    A round tests whether the observations, divided by (1 + gamma) ln t, meet the constraints of the
    problem's `lower_bound` at the estimates. If they do, it plays the leader. If not, it is the e-th round
    of exploration: it shows the least-seen item if that has at most epsilon · e observations, and otherwise
    plays an action of the program's solution.

    Departures, with which the paper's theorem is not proved:

    - An item with n observations is divided by ln(1 + t/n) in place of ln t, as in IMED and kl-UCB+. That
      caps what a near-tie can ask, and changes nothing in the limit, where n is of order ln t.
    - Each of the d items is seen once, and at least ln ln (e / d) times.
    - The leader is played in place of exploring while its own items are seen less than the rival's,
      and on a graph while it shows a rival that has seldom been seen.
    - Of the violated rival's items, the one furthest behind the solution is explored, by that action of the
      solution which shows it and is itself furthest behind. If none is behind, the rival is shown directly.
    - While over half of the rounds so far have explored, the most violated rival is played in place of the
      solution, whose actions each mend only a few items. In the limit, exploring rounds are rare.
    - A decision stands until t, or the count of an item that it shows, has grown by 2%.
    - The program is solved to 5%, once the estimates have moved and e has grown by 15%.
    - On linear arms, correlated items and sums, the estimates come from least squares, each action counts as
      an item, and only a spanning set must be seen. Of the solution's actions, it plays the one with the
      greatest evidence per regret against the violated rival, times the share of its plays that is missing.
    - On other sets of means, the estimates are the likeliest member, and the evidence against a rival is the
      log-likelihood ratio of `StructuredIMED`, with its allowance for noise and its steps 5 and 6 as the way
      to show a rival directly.
    - Poisson outcomes that are all 0 count as if they had the sum ½.

    Parameters
    ----------
    method : {"auto", "socp", "glpg", "bundle"}
        How a semi-bandit's program is solved, as in `lower_bound`: the last two need Gaussian rewards.
        Other problems have only ``"auto"``.
    solver : str
        The back end of those solves.
    gamma, epsilon : float
        The paper's theorem needs both positive. The defaults are those of its experiments.
    lift : float, optional
        lift · sd / ∛t is added to each estimated gap. That explores near-ties less, and risks settling on
        the worse of two actions. The default is 0, but 4 on a weakly observable graph.
    """

    name = "ossb"
    any_family = True
    method: str = "auto"
    solver: str = "auto"
    gamma: float = 0.0
    epsilon: float = 0.0
    lift: float | None = None

    def __post_init__(self) -> None:
        if self.method not in _METHODS:
            raise unknown("method", self.method, _METHODS)
        check_solver(self.solver)
        number(self.gamma, "gamma", least=0, most=1e6)
        number(self.epsilon, "epsilon", least=0, below=1)
        self.check_optional("lift", least=0, most=1e6)

    def refusal(self, structure: Structure) -> str | None:
        discover()
        if (program := find_program(structure)) is None:
            return f"has no lower-bound program for a {structure.description}"
        if not structure.has_divergence:
            return (
                f"needs rewards of a family with a divergence, such as Gaussian, not {structure.family} ones"
            )
        if issubclass(program, RivalProgram):
            # Only a matroid's closed form does without a divergence that is convex where the means move.
            actions = getattr(structure, "actions", None)
            closed = actions is not None and actions.is_matroid and self.method == "auto"
            if structure.family == "exponential" and (actions is None or not (structure.minimize or closed)):
                return "takes exponential outcomes only as the costs of a semi-bandit, or on a matroid"
            if not closed and (reason := structure.convexity_refusal(one_way=program.one_way)):
                return reason
        if issubclass(program, StructuredProgram) and (reason := rivals_refusal(structure)):
            return reason
        return program.refusal(structure, self.method, self.solver)

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> State:
        constraints = chosen_constraints(structure, self.method, rng)
        state = self._state(constraints.structure or structure, constraints, rng)
        return constraints.adapter(state) if constraints.adapter else state

    def _state(self, structure: Structure, constraints: Constraints, rng: np.random.Generator) -> OSSBState:
        estimates, test, needed, solved, lift = constraints[:5]
        room = 0 if solved else max(len(needed) * (len(estimates.proposal) - 1), len(structure.reach.heads))
        planner = Planner(structure, estimates, room, self.method, self.solver)
        links = [
            link_method(test, name, example)
            if is_compiled(test)
            else link_function(getattr(test, name), example)
            for name, example in (("test", (0.0,)), ("show", (0, 0.0)))
        ]
        weighted = structure.family == "gaussian"
        noise = structure.sd[structure.sd > 0].min(initial=1e100) if weighted else 1.0
        return OSSBState(
            float(self.gamma),
            float(self.epsilon),
            float(noise * (lift if self.lift is None else self.lift)),
            structure.reward_family,
            weighted,
            *structure.mean_range,
            needed,
            estimates,
            np.zeros(len(needed)),
            structure.item_precisions if weighted else np.ones(len(needed)),
            links[0],
            links[1],
            NO_LINK if solved else link_function(planner.solve, (0.0,)),
            planner.plan,
            np.array([0, UNLIMITED if solved else 0, 0, 0, NONE]),
            rng,
        )
