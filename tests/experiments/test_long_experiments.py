import errno
import json
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli
from polyarm.experiments import workers

POLICIES = ["cucb", "cts"]
SAMPLE = Path(__file__).parent / "format-1"


def same(first, second):
    return first.regret.keys() == second.regret.keys() and all(
        np.array_equal(first.regret[label], second.regret[label])
        and np.array_equal(first.plays[label], second.plays[label])
        for label in first.regret
    )


def wait_for(condition, seconds=1800):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def env():
    return pa.load("matching-5x5")


@pytest.fixture
def played(monkeypatch):
    """The numbers of the runs that this process plays."""
    numbers, play = [], workers.play_runs

    def recorded(problem, policy, checkpoints, seed, runs, advance, **options):
        numbers.extend(runs)
        return play(problem, policy, checkpoints, seed, runs, advance, **options)

    monkeypatch.setattr(workers, "play_runs", recorded)
    return numbers


def test_more_runs_add_only_those(env, tmp_path, played):
    pa.simulate(env, POLICIES, 100, runs=3, out=tmp_path)
    played.clear()
    more = pa.simulate(env, POLICIES[::-1], 100, runs=5, out=tmp_path)
    assert played == [3, 4, 3, 4]
    assert same(more, pa.simulate(env, POLICIES, 100, runs=5))
    assert same(more, pa.load_results(tmp_path))
    assert same(
        pa.simulate(env, POLICIES, 100, runs=2, out=tmp_path), pa.simulate(env, POLICIES, 100, runs=2)
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"horizon": 101}, "horizon"),
        ({"seed": 1}, "seed"),
        ({"policies": {"cucb": "cucb:c=1", "cts": "cts"}}, "policies"),
        ({"problem": pa.SemiBandit(pa.Matchings(5, 5), pa.Bernoulli([0.5] * 25))}, "instance"),
    ],
)
def test_a_different_experiment_is_refused(env, tmp_path, change, cause):
    arguments = {"problem": env, "policies": POLICIES, "horizon": 100, "out": tmp_path}
    pa.simulate(**arguments)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(pa.InputError, match=f"different experiment.*{cause}"):
        pa.simulate(**arguments | change)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_a_folder_of_other_files_is_refused(env, tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(pa.InputError, match="other files"):
        pa.simulate(env, POLICIES, 10, out=tmp_path)


def test_a_full_disk_loses_nothing(env, tmp_path, monkeypatch):
    save, calls = np.savez, []

    def filling(file, **arrays):
        calls.append(file)
        if len(calls) == 3:
            file.write(b"PK")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(file, **arrays)

    monkeypatch.setattr(np, "savez", filling)
    with pytest.raises(OSError, match="No space"):
        pa.simulate(env, POLICIES, 100, runs=4, out=tmp_path)
    assert same(
        pa.simulate(env, POLICIES, 100, runs=4, out=tmp_path), pa.simulate(env, POLICIES, 100, runs=4)
    )


def test_a_damaged_batch_is_named(env, tmp_path):
    pa.simulate(env, POLICIES, 100, out=tmp_path)
    batch = tmp_path / "policy-1" / "0-0.npz"
    batch.write_bytes(batch.read_bytes()[:200])
    with pytest.raises(pa.InputError, match=r"0-0\.npz is damaged"):
        pa.load_results(tmp_path)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_resumes(env, tmp_path, stop):
    expected = pa.simulate(env, ["cucb"], 20_000, runs=30)
    command = [
        sys.executable,
        "-m",
        "polyarm",
        "run",
        "matching-5x5",
        "--policy",
        "cucb",
        "--horizon",
        "20000",
    ]
    with subprocess.Popen(
        [*command, "--runs", "100000", "--out", tmp_path], stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: any(tmp_path.rglob("*.npz")))
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate(timeout=600)[1]
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    assert same(pa.simulate(env, ["cucb"], 20_000, runs=30, out=tmp_path), expected)


def test_the_stored_sample_of_format_1_opens():
    result = pa.load_results(SAMPLE / "simulation")
    assert result.problem.means.tolist() == [0.5, 0.4, 0.1]
    for label in ("cucb", "cts"):
        assert result.regret[label].shape == (2, 20)
        assert result.regret[label][:, -1] == pytest.approx(result.plays[label] @ [0, 0.1, 0.4])
    rows = pa.load_results(SAMPLE / "sweep").rows()
    assert [(row["policy"], row["c"], len(row["regrets"])) for row in rows] == [
        ("cucb", 0.5, 1),
        ("cucb", 2, 1),
    ]


@dataclass(frozen=True, kw_only=True)
class Failing(pa.Policy):
    def state(self, structure, horizon, rng):
        raise ZeroDivisionError("a bug")


def test_one_failing_policy_spares_the_others(env):
    with pytest.warns(UserWarning, match="Failing failed"):
        result = pa.simulate(env, ["cucb", Failing(), "cts"], 100, runs=3)
    assert same(result, pa.simulate(env, POLICIES, 100, runs=3))
    assert isinstance(result.failures["Failing"], ZeroDivisionError)
    with pytest.raises(ZeroDivisionError):
        pa.simulate(env, [Failing()], 100)


EXPERIMENT = """
kind = "experiment"
instances = ["arms.json"]
policies = ["cucb", "cts"]
horizon = 200
runs = 3
[grid]
c = [0.1, 1.5]
instance.rewards.sd = [0.5, 2]
"""


def test_a_cell_in_which_every_policy_fails_spares_the_others(monkeypatch):
    state = pa.UCB1.state

    def failing(self, structure, horizon, rng):
        if horizon > 10:
            raise ZeroDivisionError
        return state(self, structure, horizon, rng)

    monkeypatch.setattr(pa.UCB1, "state", failing)
    experiment = {"instances": ["bernoulli-9"], "policies": ["ucb1"]}
    with pytest.warns(UserWarning, match="failed"):
        sweep = pa.run_experiment(experiment | {"grid": {"horizon": [5, 20, 10, 30]}})
    assert list(sweep.failures) == [f"ucb1 on bernoulli-9, horizon={horizon}" for horizon in (20, 30)]
    assert [row["horizon"] for row in sweep.rows()] == sweep.to_frame()["horizon"].tolist() == [5, 10]
    with pytest.raises(ZeroDivisionError):
        pa.run_experiment(experiment | {"horizon": 20})


def test_runs_against_another_reference_are_not_mixed(env, tmp_path):
    pa.simulate(env, ["cucb"], 10, out=tmp_path)
    other = pa.load(env.spec())
    vars(other)["reference"] = "oracle"
    with pytest.raises(pa.InputError, match="measured against"):
        pa.simulate(other, ["cucb"], 10, runs=2, out=tmp_path)


def test_an_experiment_file_equals_its_simulations(tmp_path):
    instance = {"kind": "bandit", "rewards": {"family": "gaussian", "means": [1, 0]}}
    (tmp_path / "arms.json").write_text(json.dumps(instance))
    (tmp_path / "sweep.toml").write_text(EXPERIMENT)
    files = [
        f"--{name}={tmp_path / file}" for name, file in [("out", "out"), ("plot", "a.pdf"), ("csv", "a.csv")]
    ]
    done = CliRunner().invoke(cli, ["run", str(tmp_path / "sweep.toml"), "--json", *files])
    rows = json.loads(done.stdout)["results"]
    assert len(rows) == 6
    for row in rows:
        problem = pa.Bandit(pa.Gaussian([1, 0], sd=row["instance.rewards.sd"]))
        policy = pa.CUCB(c=row["c"]) if row["policy"] == "cucb" else pa.CTS()
        assert (
            row["regrets"] == pa.simulate(problem, [policy], 200, runs=3).regret[policy.label][:, -1].tolist()
        )
    assert pa.load_results(tmp_path / "out").rows() == rows
    assert len(pd.read_csv(tmp_path / "a.csv")) == 18
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": {"cc": [1]}}, "Did you mean 'c'"),
        ({"grid": {"c": 1}}, "must be a list"),
        ({"grid": {"instance.rewards.mean": [1]}}, "means"),
        ({"horizon": None}, "horizon"),
        ({"polices": []}, "policies"),
        ({"instances": []}, "instances must be"),
    ],
)
def test_bad_experiments(change, message):
    with pytest.raises(pa.InputError, match=message):
        pa.run_experiment({"instances": ["matching-5x5"], "policies": ["cucb"], "horizon": 9} | change)


def test_tables_hold_the_runs_and_labels_stay_text(env, tmp_path):
    result = pa.simulate(env, {"=1+1": "cucb", "<b>": "cts"}, 50, runs=2)
    result.to_csv(tmp_path / "runs.csv")
    table = pd.read_csv(tmp_path / "runs.csv")
    assert table.policy.tolist() == ["'=1+1", "'=1+1", "<b>", "<b>"]
    assert table.regret[2:].tolist() == pytest.approx(result.regret["<b>"][:, -1])
    assert (table.filter(like="plays_").sum(axis=1) == 250).all()
    assert len(result.to_frame(curves=True)) == 200
    assert "<b>" not in result._repr_html_()


def test_a_store_without_names_resumes_with_them(tmp_path):
    unnamed = pa.simulate(pa.Bandit(pa.Bernoulli([0.2, 0.7])), ["ucb1"], 50, runs=2, out=tmp_path)
    named = pa.simulate(pa.Bandit(pa.Bernoulli({"a": 0.2, "b": 0.7})), ["ucb1"], 50, runs=2, out=tmp_path)
    assert same(named, unnamed)
    with pytest.raises(pa.InputError, match="differs in: instance"):
        pa.simulate(pa.Bandit(pa.Bernoulli({"b": 0.7, "a": 0.2})), ["ucb1"], 50, runs=2, out=tmp_path)
