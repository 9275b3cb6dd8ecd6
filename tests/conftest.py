import itertools
import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")
# A shell's background job ignores Ctrl-C, and so would every process that a test tries to interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    if plt := sys.modules.get("matplotlib.pyplot"):
        plt.close("all")


@pytest.fixture
def counted_time(monkeypatch):
    """Time limits run on a clock that gains a millisecond at each reading, on any machine."""
    readings = itertools.count()
    clock = SimpleNamespace(perf_counter=lambda: next(readings) / 1000, thread_time=time.thread_time)
    monkeypatch.setattr("polyarm.core.compile.dispatcher.time", clock)


@pytest.fixture(scope="session")
def data():
    """The folder of real data files, which is not part of the repository."""
    for parent in Path(__file__).resolve().parents[2:]:
        if (parent / "shared" / "data").is_dir():
            return parent / "shared" / "data"
    pytest.skip("the real data files are absent")
