"""Combinatorial Thompson sampling."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import LARGEST, Floats, Ints, floats, per_item, require
from ...core.errors import InputError
from ...core.jit import compiled
from ...core.names import labels_of
from ...envs.problem import Feedback, Structure, naming_of
from ...oracles.backends import is_back_end
from ...oracles.triggered.linked import EXACT
from ..parts.posterior import Posterior, prior
from .through_oracle import OraclePolicy


@compiled
class AnyShapes(NamedTuple):
    """Beta posteriors whose parameters may be below 1."""

    beta: Posterior

    def draw(self, item: int, rng: np.random.Generator) -> float:
        beta = self.beta
        if min(beta.first[item], beta.second[item]) >= 1:
            return beta.draw(item, rng)
        share: float = rng.beta(beta.first[item], beta.second[item])
        return beta.low + (beta.high - beta.low) * share

    def add_all(self, feedback: Feedback, rng: np.random.Generator) -> None:
        self.beta.add_all(feedback, rng)


class _ByName(NamedTuple):
    names: tuple[Any, ...]
    means: tuple[float, ...]


@compiled
class CTSState(NamedTuple):
    optimiser: Any
    posterior: Any
    low: float
    high: float
    draws: Floats
    rng: np.random.Generator

    def select(self, t: int, context: Any) -> Ints:
        for item in range(len(self.draws)):
            self.draws[item] = min(max(self.posterior.draw(item, self.rng), self.low), self.high)
        return self.optimiser.best(self.draws, self.rng)  # type: ignore[no-any-return]

    def update(self, action: Ints, feedback: Feedback) -> None:
        self.posterior.add_all(feedback, self.rng)


@dataclass(frozen=True, kw_only=True)
class CTS(OraclePolicy):
    """Play the oracle on one draw from each item's posterior.

    After Wang and Chen, "Thompson sampling for combinatorial semi-bandits", ICML 2018. Bounded rewards
    have a Beta(1, 1) prior on their support, and an outcome inside it is rounded to one of its ends at
    random. Other rewards have a flat prior, and then the posterior N(mean, sd² / count). Draws are clipped
    to the range of the means. An unseen item draws its better end, or if that is infinite is covered first.

    Its regret bounds need an exact oracle. With any other it runs, and warns.

    Parameters
    ----------
    prior_mean : float or array_like, optional
        The mean of another prior: one number, or one an item. A dict or a Series is joined by name.
    prior_count : float, optional
        How many observations that prior is worth. On [0, 1] it is Beta(count · mean, count · (1 − mean)),
        with a default count of 2, and otherwise N(mean, sd² / count), with a default of 1.
    solver : str
        What runs the oracle.
    """

    name = "cts"
    independent_items = True
    prior_mean: Any = None
    prior_count: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_optional("prior_count", least=1e-6, most=1e15)
        if isinstance(self.prior_mean, _ByName):
            return
        given, names = labels_of(self.prior_mean, "prior_mean")
        if np.ndim(given):
            means = tuple(floats(given, "prior_mean").tolist())
            object.__setattr__(self, "prior_mean", _ByName(tuple(names), means) if names else means)
        else:
            self.check_optional("prior_mean", least=-LARGEST, most=LARGEST)

    def _prior(self, structure: Structure) -> Any:
        start, (low, high) = prior(structure), structure.support
        if self.prior_mean is None is self.prior_count:
            return start
        if self.prior_mean is None and not start.bounded:
            raise InputError("prior_count needs a prior_mean where outcomes are not bounded.")
        given = (low + high) / 2 if self.prior_mean is None else self.prior_mean
        if isinstance(given, _ByName):
            given = naming_of(structure).join(dict(zip(*given)), "prior_mean")
        means = per_item(given, "prior_mean", structure.n_items)
        require(
            (low < means) & (means < high), means, "prior_mean", f"lie strictly between {low:g} and {high:g}"
        )
        if not start.bounded:
            precisions = (self.prior_count or 1.0) * structure.item_precisions
            return start._replace(first=precisions, second=precisions * means)
        shapes = (self.prior_count or 2.0) * np.array([means - low, high - means]) / (high - low)
        return AnyShapes(start._replace(first=shapes[0], second=shapes[1]))

    def require_fit(self, structure: Structure) -> None:
        super().require_fit(structure)
        if getattr(structure, "guarantee", EXACT) != EXACT and not is_back_end(self.solver):
            warnings.warn(
                "Thompson sampling has no regret bound with an oracle that is not exact: even its "
                "approximation regret can grow linearly.",
                stacklevel=3,
            )

    def state(self, structure: Structure, horizon: int | None, rng: np.random.Generator) -> CTSState:
        optimiser = structure.optimiser(self.solver)
        return CTSState(
            optimiser, self._prior(structure), *structure.mean_range, np.zeros(structure.n_items), rng
        )
