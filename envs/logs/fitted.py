"""A semi-bandit whose means are estimates, and which knows how sure they are."""

from typing import Any

import numpy as np

from ...core.arrays import Bools, Floats, integer, require
from ...core.errors import InputError, unknown
from ...core.rewards import REAL_LINE
from ...oracles.sets.base import ActionSet
from ..means.range import Range
from ..semibandit import SemiBandit
from .estimates import FEW_ROWS, Summary, rewards_of

FAMILIES = ("bernoulli", "gaussian")
UNSEEN = ("forbid", "average")
RESAMPLES = 200

_ITEMS_NAMED = 6
_WEIGHTED = (
    "An item's propensity varies, so rows are weighted by 1 / propensity, and are worth {:,} equal ones. "
    'For plain averages, read the log with propensity="".'
)


class Fitted(SemiBandit):
    """The semi-bandit that `fit` gives, whose other arguments are described there.

    Attributes
    ----------
    summary : Summary
        The ``counts``, ``averages`` and ``variances`` of the items' rows.
    notes : list of str
        How the items with too little data were treated.
    """

    def __init__(
        self,
        actions: ActionSet,
        summary: Summary,
        family: str,
        *,
        minimize: bool = False,
        mean_range: tuple[float | None, float | None] | None = None,
        unseen: str = "forbid",
        resamples: int = RESAMPLES,
        weighted: bool = False,
    ) -> None:
        if family not in FAMILIES:
            raise unknown("family to fit", family, FAMILIES)
        if unseen not in UNSEEN:
            raise unknown("treatment of unseen items", unseen, UNSEEN)
        require(summary.variances >= 0, summary.variances, "variances", "be at least 0")
        if family == "gaussian" and summary.counts.max() < 2:
            raise InputError("No item has two rows, so the noise cannot be estimated.")
        self.summary, self.unseen, self.weighted = summary, unseen, weighted
        self.resamples = integer(resamples, "resamples", least=40, most=10**6)
        missing = (summary.counts == 0) & actions.maybe_usable
        means, sd = summary.estimates(family, actions.maybe_usable)
        average = f"each gets the average of all rows, {means[missing.argmax()]:.4g}"
        fate = "no action may hold such an item" if unseen == "forbid" else average
        self.unseen_note = f"No row for {_named(actions, missing)}: {fate}." if missing.any() else ""
        self.notes = [*filter(None, [self.unseen_note]), *_thin_notes(actions, summary, family)]
        self.notes += [_WEIGHTED.format(summary.counts.sum())] * weighted
        if unseen == "forbid" and missing.any():
            if actions.argmax(np.zeros(actions.n_items), exclude=missing) is None:
                raise InputError(
                    f"Every action holds an item with no row in the log: {_named(actions, missing)}. "
                    'Pass unseen="average" to give those the average of all rows.'
                )
            actions = actions.without(missing)
        means = means.clip(*Range.of(mean_range or REAL_LINE))
        super().__init__(actions, rewards_of(family, means, sd), minimize, mean_range=mean_range)

    @property
    def standard_errors(self) -> Floats:
        """The standard error of each mean: infinite for an item with no row."""
        counts = self.summary.counts
        return np.where(counts > 0, np.sqrt(self.rewards.variances / np.maximum(counts, 1)), np.inf)

    def with_means(self, means: Floats, sd: Floats) -> SemiBandit:
        """Return this problem with other means, which are moved into its range, and other noise."""
        rewards = rewards_of(self.rewards.family, means.clip(*self.mean_range), sd)
        return SemiBandit(self.actions, rewards, self.minimize, mean_range=self.mean_range)

    def resampled(self, rng: np.random.Generator) -> SemiBandit:
        """Return the fit to another log of the same size, drawn from this problem: a parametric bootstrap."""
        summary = self.summary.redrawn(self.rewards, rng)
        return self.with_means(*summary.estimates(self.rewards.family, self.actions.maybe_usable))

    def to_frame(self) -> Any:
        """Return a pandas table with each item's rows, mean, standard error and noise, or NaN if left out."""
        import pandas as pd

        columns = {"rows": self.summary.counts, "mean": self.means, "standard_error": self.standard_errors}
        frame = pd.DataFrame(columns | {"sd": np.sqrt(self.rewards.variances)}, pd.Index(self.actions.labels))
        frame.iloc[(self.summary.counts == 0) & (self.unseen == "forbid"), 1:] = np.nan
        return frame

    def spec(self) -> dict[str, Any]:
        table = {key: value for key, value in super().spec().items() if key != "rewards"}
        options = {name: getattr(self, name) for name in ("unseen", "resamples", "weighted")}
        summary = {name: column.tolist() for name, column in self.summary._asdict().items()}
        return table | {"kind": "fitted", "family": self.rewards.family, **options, **summary}

    def __repr__(self) -> str:
        rows = f"{self.summary.counts.sum():,} {'effective ' * self.weighted}rows"
        what = f"{self.structure.description} of {self.structure.n_items:,} items"
        head = f"A {what}, fitted to {rows}: {self.structure.model}."
        return "\n".join([head, *self.notes])


def _named(actions: ActionSet, which: Bools) -> str:
    items = np.flatnonzero(which)
    names = [actions.labels[item] for item in items[:_ITEMS_NAMED]]
    shown = ", ".join("–".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in names)
    return f"{len(items):,} item{'s' * (len(items) > 1)} ({shown}{', …' * (len(items) > _ITEMS_NAMED)})"


def _thin_notes(actions: ActionSet, summary: Summary, family: str) -> list[str]:
    treatments = {
        f"Under {FEW_ROWS} rows, or only one value, for {{}}: each gets the noise pooled over all items.": (
            ~summary.own_noise
        )
    }
    if family == "bernoulli":
        treatments = {
            "Only the outcome 0 for {}: their means are set a little above 0.": summary.averages == 0,
            "Only the outcome 1 for {}: their means are set a little below 1.": summary.averages == 1,
        }
    seen = {text: which & (summary.counts > 0) for text, which in treatments.items()}
    return [text.format(_named(actions, which)) for text, which in seen.items() if which.any()]
