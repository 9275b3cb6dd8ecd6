"""The lower bound T* on the samples of pure exploration."""

from typing import Any

from ...core.errors import InputError, unknown
from ...oracles.backends import check_solver
from ..bootstrap import with_bootstrap
from ..dispatch import discover, program_bound
from ..program import has_program
from ..result import LowerBound
from ..tracker import Tracker

_METHODS = ("auto", "lp")


@with_bootstrap
def sample_bound(
    problem: Any,
    method: str = "auto",
    solver: str = "auto",
    rtol: float = 1e-4,
    time_limit: float | None = None,
    *,
    by: str | None = None,
    max_iterations: int | None = None,
    progress: bool | None = None,
) -> LowerBound:
    r"""Return a certified interval around T*, the constant of pure exploration.

    A method that errs with probability at most δ on every instance takes at least T* kl(δ, 1 − δ) samples
    on average [1]_, where

    .. math:: T^* = \min \sum_i \tau_i \quad \text{such that, for each action } S \ne S^*, \quad
              \inf_{\lambda(S) \ge \lambda(S^*)} \sum_i \tau_i \, KL(\mu_i, \lambda_i) \ge 1.

    Alternatives λ lie in the ``mean_range``. Rivals are generated as they are needed, and the program over
    them is solved by dual ascent or, with ``method="lp"`` or a named ``solver``, by cutting planes.
    ``"auto"`` turns to those if the ascent stalls. The limits are those of `lower_bound`.

    With ``by="items"`` a sample is one outcome of one item. With ``by="actions"`` it is a play of a whole
    action, and the ``allocation`` lists actions. The default is items, unless only sums are seen.

    Returns
    -------
    LowerBound
        Its ``allocation`` lists ``([item], τ)``, and its ``proportions`` are τ/Σ τ for all items.
        With tied optima its status is ``"infinite"``.

    References
    ----------
    .. [1] Garivier and Kaufmann, "Optimal best arm identification with fixed confidence", COLT 2016.

    Examples
    --------
    >>> from polyarm import Bandit, Gaussian
    >>> round(sample_bound(Bandit(Gaussian([0.5, 0], sd=[1, 2]))).value)
    72
    """
    if method not in _METHODS:
        raise unknown("method for T*:", method, _METHODS)
    discover()
    name = sample_program(getattr(problem, "structure", None), by)
    if not has_program(problem, name):
        raise InputError(f"Pure exploration takes a bandit or a semi-bandit, not {problem!r}.")
    tracker = Tracker(rtol, time_limit, max_iterations, progress)
    return program_bound(problem, tracker, method=method, solver=check_solver(solver), name=name)


def sample_program(structure: Any, by: str | None) -> str:
    """Return the name of the program of T*, which depends on what a sample is."""
    if by not in (None, "items", "actions"):
        raise unknown("kind of sample", by, ("items", "actions"))
    if getattr(structure, "shows_sums", False):
        if by == "items":
            raise InputError("Only sums are seen here, so no item can be sampled. Pass by='actions'.")
        return "actions"
    return "actions" if by == "actions" and not getattr(structure, "arms", False) else "samples"
