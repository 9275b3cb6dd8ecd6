"""Progress bars."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_BEAT_SECONDS = 0.25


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
