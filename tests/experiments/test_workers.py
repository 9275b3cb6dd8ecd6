import os
import signal
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import polyarm as pa
import pytest
from polyarm.core.jit import compiled
from polyarm.experiments import workers

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")

ENV = pa.Bandit(pa.Bernoulli([0.2, 0.7, 0.5]))


def killing(marker=None):
    """Return CUCB, but it kills its process: once if there is a file to remember that in, else always."""

    class Killing(pa.Policy):
        def state(self, structure, horizon, rng):
            try:
                if marker:
                    marker.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                return pa.CUCB().state(structure, horizon, rng)

    return Killing()


def check_survival(tmp_path, **options):
    result = pa.simulate(ENV, {"cucb": killing(tmp_path / "killed")}, 100, runs=9, **options)
    assert (tmp_path / "killed").exists()
    assert np.array_equal(result.regret["cucb"], pa.simulate(ENV, "cucb", 100, runs=9, jobs=1).regret["cucb"])


def test_the_work_of_a_killed_process_is_played_again(tmp_path):
    check_survival(tmp_path, jobs=2)


def test_a_policy_that_kills_every_process_spares_the_others():
    with pytest.warns(UserWarning, match="Killing failed.*WorkerDied"):
        assert list(pa.simulate(ENV, [killing(), "cucb"], 10, jobs=2).regret) == ["cucb"]


def test_a_users_compiled_policy_reaches_workers():
    @compiled
    class First(NamedTuple):
        action: np.ndarray

        def select(self, t, context):
            return self.action

        def update(self, action, feedback):
            pass

    class Own(pa.Policy):
        def state(self, structure, horizon, rng):
            return First(np.zeros(1, np.int64))

    assert pa.simulate(ENV, Own(), 10, jobs=2).regret["Own"][0, -1] == pytest.approx(5)


def test_workers_end_with_their_parent():
    program = (
        "import os; from polyarm.experiments.processes import in_processes;"
        "list(in_processes(2, [os.getpid])); os.kill(os.getpid(), 9)"
    )
    # The pipe stays open as long as a worker lives, which for an idle one would be five minutes.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=280)
    assert done.returncode == -9


@pytest.fixture
def cluster(tmp_path):
    """A client of two workers, whose scheduler cannot import polyarm."""
    distributed = pytest.importorskip("distributed")
    file = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", file]
    bare = "import sys, runpy; sys.modules['polyarm'] = None; runpy.run_module('dask', run_name='__main__')"
    scheduler = [sys.executable, "-c", bare, "scheduler", *local, "--port", "0"]
    worker = [sys.executable, "-m", "dask", "worker", *local, "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path)
        for command in (scheduler, *[[*worker, "--local-directory", tmp_path]] * 2)
    ]
    try:
        with distributed.Client(scheduler_file=file, timeout=600, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=600)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_survives_a_killed_worker_and_refuses_another_release(cluster, tmp_path, monkeypatch):
    check_survival(tmp_path, scheduler=cluster.scheduler.address)
    monkeypatch.setattr(workers, "release", lambda: "polyarm 99")
    with pytest.raises(pa.InputError, match="Install polyarm 99 on every worker"):
        pa.simulate(ENV, "cucb", 10, scheduler=cluster, out=tmp_path / "out")
    assert not list(tmp_path.rglob("*.npz"))
