"""Bounds on regret as functions of the round: the minimax bound, and the guarantees of classic policies."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...core.arrays import Floats, integer, number
from ...core.errors import InputError
from ...core.gaps import gaps_of
from ...envs.problem import Problem, Structure
from ...envs.semibandit import SemiBandit, SemiBanditStructure


def rounds(t: float | None, horizon: float | None) -> tuple[float, float]:
    """Return a round and the horizon of its run, checked. If only one is given, it stands for both."""
    if t is None or horizon is None:
        last = number(horizon if t is None else t, "horizon", least=1)
        return last, last
    return number(t, "t", least=1), number(horizon, "horizon", least=t)


@dataclass(frozen=True, eq=False)
class RegretCurve:
    """A bound on expected regret. Call it on a horizon, or pass it to `Result.plot`.

    ``curve(t, horizon=T)`` is the bound at round t of a run of T rounds.

    Attributes
    ----------
    label : str
    constant : float or None
        The factor of ln t, if the bound is logarithmic.
    asymptotic : bool
        Whether it bounds only the limit of regret / ln t, and not the regret at any one horizon.
    tuned : bool
        Whether the policy is tuned to the horizon, which ``function`` then takes after t.
    """

    label: str
    function: Callable[..., float]
    constant: float | None = None
    asymptotic: bool = False
    tuned: bool = False

    def __call__(self, t: float | None = None, horizon: float | None = None) -> float:
        t, horizon = rounds(t, horizon)
        return float(self.function(t, horizon) if self.tuned else self.function(t))

    def __repr__(self) -> str:
        return f"<RegretCurve {self.label}>"


def _logarithmic(constant: float, offset: float, t: float) -> float:
    return constant * math.log(t) + offset


def logarithmic_curve(name: str, constant: float, offset: float | None = None) -> RegretCurve:
    """Return the upper bound constant · ln t + offset. Without an offset it is asymptotic."""
    if offset is None:
        label = f"{constant:.4g} ln t (asymptotic upper bound of {name})"
    else:
        label = f"{constant:.4g} ln t + {offset:.4g} (upper bound of {name})"
    return RegretCurve(label, partial(_logarithmic, constant, offset or 0.0), float(constant), offset is None)


def arm_gaps(problem: Problem) -> Floats:
    """Return how far each arm's mean is from the best, with 0 for the arms tied with it."""
    if not (isinstance(problem, SemiBandit) and problem.structure.arms):
        raise InputError(f"This bound is for a plain bandit with fixed means, not {problem!r}.")
    return gaps_of(problem.values)


def require_free_means(structure: Structure, what: str, families: tuple[str, ...]) -> None:
    """Raise an error unless each mean can be moved alone, as the proof of a lower bound needs."""
    if type(structure) is not SemiBanditStructure or structure.family not in families:
        raise InputError(
            f"{what} is implemented for independent {' or '.join(families)} rewards whose means have no "
            f"structure, not for {structure.model}."
        )


def _minimax(structure: Structure, t: float) -> float:
    n, width = structure.n_items, structure.support[1] - structure.support[0]
    gap = (1 - 1 / n) * math.sqrt(n / t)
    if width == math.inf:
        scale, divergence = float(structure.sd.min()), gap**2 / 2
    else:
        gap = min(gap / 2, 0.25)
        scale, divergence = width, -math.log1p(-4 * gap**2) / 2
    return scale * gap * t * (1 - 1 / n - math.sqrt(t * divergence / (2 * n)))


def _minimax_in_pieces(structure: Structure, n_pieces: int, t: float) -> float:
    n_pieces = min(n_pieces, int(t))
    return n_pieces * _minimax(structure, t // n_pieces)


def minimax_bound(problem: Problem | Structure, changes: int = 0) -> RegretCurve:
    """Return the regret that no policy can beat on every bandit with these arms and this noise.

    It is about the worst means for each horizon, not about this problem's own. Raise one of K equal arms
    by g, which costs a divergence d a play. By Pinsker's inequality, for some choice of that arm,

        regret ≥ g T (1 - 1/K - √(T d / (2K))).

    With Gaussian noise the best g gives sd (1 - 1/K)² √(KT) / 2. A bounded support uses the distributions on
    its two ends, with g at most a quarter of its width. The argument is that of Auer, Cesa-Bianchi, Freund
    and Schapire, SIAM Journal on Computing 32, 2002, and the value is above their min(√(KT), T) / 20.
    If the means may change ``changes`` times, each piece of time gets a raised arm of its own, and
    the bound grows like √((changes + 1) K T).

    Examples
    --------
    >>> from polyarm import Bandit, Gaussian
    >>> round(minimax_bound(Bandit(Gaussian([0, 1])))(200), 6)
    2.5
    """
    structure = problem.structure if isinstance(problem, Problem) else problem
    if not (isinstance(structure, SemiBanditStructure) and structure.arms):
        raise InputError(f"This minimax bound is for a plain bandit, not {problem!r}.")
    require_free_means(structure, "This minimax bound", ("gaussian", "bernoulli", "bounded", "sub-gaussian"))
    if structure.has_range and math.isfinite(structure.mean_range[1] - structure.mean_range[0]):
        raise InputError("This minimax bound is not implemented for a mean_range with two ends.")
    n_pieces = integer(changes, "changes") + 1
    return RegretCurve("minimax lower bound (worst means)", partial(_minimax_in_pieces, structure, n_pieces))
