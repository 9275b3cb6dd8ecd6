"""Policies with several theorems on their regret, and the entry that evaluates them all."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any, ClassVar

from ..core.errors import InputError
from ..envs.problem import Problem
from .base import Policy
from .names import as_policy

if TYPE_CHECKING:
    from ..lowerbounds.guarantees.curves import RegretCurve
    from ..lowerbounds.guarantees.functions import RegretBounds


@dataclasses.dataclass(frozen=True, kw_only=True)
class ProvedPolicy(Policy):
    """A policy whose `upper_bound` is the least of its `regret_bounds`."""

    free_parameters: ClassVar[tuple[str, ...]] = ("solver",)
    """The theorems hold for any value of these, and for the defaults of the others."""

    def theorems(self, problem: Any) -> "RegretBounds":
        """Return the bounds on a problem that this policy fits."""
        raise NotImplementedError

    def _guarantee(self, problem: Any) -> "RegretCurve":
        from ..lowerbounds.guarantees.curves import RegretCurve

        bounds = regret_bounds(problem, self)
        if "asymptotic" in bounds:
            limit = bounds["asymptotic"]
            return RegretCurve(
                f"asymptotic upper bound of {self.label}", limit, limit(math.e), asymptotic=True
            )
        return RegretCurve(
            f"upper bound of {self.label}",
            lambda t, horizon: min(bound(t, horizon) for bound in bounds.values()),
            tuned=True,
        )


def regret_bounds(problem: Problem, policy: Policy | str = "cucb") -> "RegretBounds":
    """Return each upper bound on the regret of a policy on this instance, by name.

    Gaps and smoothness constants are computed from the instance. A bound is left out if it needs a
    constant that is out of reach. The result can be passed to `Result.plot`.
    """
    policy = as_policy(policy)
    if not isinstance(problem, Problem):
        raise InputError(f"regret_bounds takes a problem, not {problem!r}.")
    if not isinstance(policy, ProvedPolicy):
        raise InputError(
            f"{policy.label} has no table of bounds. Its upper_bound(problem) gives any that is implemented."
        )
    policy.require_fit(problem.structure)
    for field in dataclasses.fields(policy):
        if field.name not in policy.free_parameters and getattr(policy, field.name) != field.default:
            raise InputError(f"The bounds of {policy.name} hold only for the default {field.name}.")
    bounds = policy.theorems(problem)
    if not bounds:
        raise InputError(
            f"No bound of {policy.label} applies: this problem lacks the smoothness constants or the gaps."
        )
    return bounds
