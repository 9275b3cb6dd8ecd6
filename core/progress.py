"""Progress bars."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_BEAT_SECONDS = 0.25
_busy = threading.Lock()


@contextmanager
def progress_bar(show: bool | None, delay: float = 1.0, **options: Any) -> Iterator[Any]:
    """Yield a tqdm bar that appears after a delay, and whose clock runs even while nothing is counted.

    With ``show=None`` it appears only in a terminal or a notebook.
    """
    from tqdm import tqdm

    if show is None:
        show = sys.stderr.isatty() or "ipykernel" in sys.modules
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_BEAT_SECONDS):
            bar.update(0)

    with tqdm(disable=not show, delay=delay, leave=False, miniters=0, smoothing=0, **options) as bar:
        heart = threading.Thread(target=beat, daemon=True)
        if show:
            heart.start()
        try:
            yield bar
        finally:
            done.set()
            if show:
                heart.join()


@contextmanager
def busy(doing: str, show: bool | None = None) -> Iterator[None]:
    """Say in a terminal what a slow block or function is ``doing``, with a clock. Only the outermost does."""
    if not (sys.stderr.isatty() if show is None else show) or not _busy.acquire(blocking=False):
        yield
        return
    try:
        with progress_bar(True, bar_format=doing + " [{elapsed}]"):
            yield
    finally:
        _busy.release()
