"""The best interval of an iterative method, its limits, and its progress bar."""

import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..core import clock
from ..core.arrays import integer, number
from ..core.progress import progress_bar
from .proof import AGREEMENT, Allocation, Certificate
from .result import LowerBound, Status, relative_width

_QUIET_SECONDS = 0.5  # A solve shorter than this shows no bar.


class Tracker:
    """Keeps the best proved ends, each with its evidence, and says when and why to stop.

    ::

        with tracker:  # starts the clock; a time limit or Ctrl-C just ends the block
            while tracker.running(default_limit=1000):
                tracker.offer_lower(value, evidence)
                tracker.offer_upper(value, evidence)
                tracker.record()
        return tracker.result(problem, certificate_from(tracker.lower_evidence, ...), method="...")

    Leaving the loop early gives the status ``"inexact"``. Ctrl-C is absorbed, so code that solves
    inside a longer job raises ``KeyboardInterrupt`` again if the status is ``"interrupted"``.
    """

    def __init__(
        self,
        rtol: float = 1e-4,
        time_limit: float | None = None,
        max_iterations: int | None = None,
        progress: bool | None = False,
    ) -> None:
        self.rtol = number(rtol, "rtol", above=0)
        self.time_limit = (
            None if time_limit in (None, math.inf) else number(time_limit, "time_limit", least=0)
        )
        self.max_iterations = None if max_iterations is None else integer(max_iterations, "max_iterations")
        self.progress = sys.stderr.isatty() if progress is None else progress
        self.lower, self.upper = 0.0, math.inf
        self.lower_evidence: Any = None
        self.upper_evidence: Any = None
        self.history: list[tuple[float, float]] = []
        self.stopped: Status = "inexact"
        self._stack = ExitStack()
        self._bar: Any = None

    def __enter__(self) -> "Tracker":
        self._stack.enter_context(clock.time_limit(self.time_limit))
        if self.progress:
            layout = "{desc} |{bar}| {elapsed}"
            bar = progress_bar(
                True, _QUIET_SECONDS, total=1.0, desc="no bound yet", bar_format=layout, mininterval=0
            )
            self._bar = self._stack.enter_context(bar)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._stack.close()
        self._bar = None
        if not isinstance(error, clock.TimeUp | KeyboardInterrupt):
            return False
        self.stopped = "time-limit" if isinstance(error, clock.TimeUp) else "interrupted"
        return True

    @contextmanager
    def aiming(self, rtol: float) -> Iterator[None]:
        """Within the block, go on to this width if it is narrower than the one asked for."""
        asked, self.rtol = self.rtol, min(self.rtol, rtol)
        try:
            yield
        finally:
            self.rtol = asked

    @property
    def width(self) -> float:
        """The best interval's width, relative to its lower end."""
        return relative_width(self.lower, self.upper)

    @property
    def status(self) -> Status:
        """What has been proved, or else why the method stopped."""
        if self.lower == math.inf:
            return "infinite"
        if self.stopped == "interrupted":  # even if all was proved, so that Ctrl-C is never lost
            return self.stopped
        return "optimal" if self.width <= self.rtol else self.stopped

    def offer_lower(self, value: float, evidence: Any = None) -> None:
        """Keep a proved lower end, if it is the best so far."""
        if value > self.lower or (value == self.lower and self.lower_evidence is None):
            self.lower, self.lower_evidence = float(value), evidence

    def offer_upper(self, value: float, evidence: Any = None) -> None:
        """Keep a proved upper end, if it is the best so far."""
        if value < self.upper or (value == self.upper and self.upper_evidence is None):
            self.upper, self.upper_evidence = float(value), evidence

    def running(self, default_limit: float = math.inf) -> bool:
        """Return whether to do another iteration. ``default_limit`` holds if the user set none."""
        if self.width <= self.rtol:
            return False
        if len(self.history) >= (default_limit if self.max_iterations is None else self.max_iterations):
            self.stopped = "iteration-limit"
            return False
        clock.check()
        return True

    def record(self) -> None:
        """End an iteration: note the best interval, and show it."""
        self.history.append((self.lower, self.upper))
        if self._bar is not None:
            self._show()

    def result(
        self, problem: Any, certificate: Certificate, allocation: Allocation | None = None, **fields: Any
    ) -> LowerBound:
        """Return the bound. ``fields`` are ``method``, and perhaps ``details``.

        Without an ``allocation``, it and both ends come from checking the certificate.
        """
        if allocation is None:
            self.lower, self.upper, allocation = certificate.check(problem)
        if math.isclose(self.lower, self.upper, rel_tol=AGREEMENT):
            self.lower = min(self.lower, self.upper)  # Rounding can cross two ends that meet.
        ends = float(self.lower), float(self.upper)
        history = self.history if self.history[-1:] == [ends] else [*self.history, ends]
        if isinstance(allocation, list):
            allocation = [([int(item) for item in items], float(rate)) for items, rate in allocation]
        if unit := certificate.unit(problem):
            fields["unit"] = unit
        return LowerBound(
            lower=ends[0],
            upper=ends[1],
            status=self.status,
            allocation=allocation,
            problem=problem,
            certificate=certificate,
            history=history,
            rtol=self.rtol,
            **fields,
        )

    def _show(self) -> None:
        # The bar counts the digits that are settled, from a width of 10 down to rtol.
        digits = math.log(10 / min(max(self.width, self.rtol), 10)) / math.log(10 / min(self.rtol, 1))
        self._bar.n = min(digits, 1.0)
        self._bar.set_description_str(f"[{self.lower:.7g}, {self.upper:.7g}] width {self.width:.1e}", False)
        self._bar.update(0)
