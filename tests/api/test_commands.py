import json
import os
import signal
import subprocess
import sys

import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def test_run_prints_what_simulate_returns(tmp_path):
    options = ["--horizon", 100, "--runs", 3, "--seed", 2, "--plot", tmp_path / "regret.png", "--json"]
    report = json.loads(
        run("run", "matching-5x5", "--policy", "cucb:c=0.50", "--policy", "escb", *options).stdout
    )
    expected = pa.simulate(pa.load("matching-5x5"), [pa.CUCB(c=0.5), pa.ESCB()], 100, runs=3, seed=2)
    assert list(report["policies"]) == ["cucb:c=0.50", "escb"]
    for row, regret in zip(report["policies"].values(), expected.regret.values()):
        assert row["regrets"] == regret[:, -1].tolist()
        assert row["sem"] == pytest.approx(regret[:, -1].std(ddof=1) / 3**0.5)
    assert (tmp_path / "regret.png").read_bytes().startswith(b"\x89PNG")


def test_run_leads_with_the_winner_and_says_when_that_may_be_chance():
    def first_line(runs, *policies):
        options = [word for policy in policies for word in ("--policy", policy)]
        return run("run", "bernoulli-9", "--horizon", 2000, "--runs", runs, *options).stdout.splitlines()[0]

    clear = first_line(20, "random", "ucb1")
    assert clear.startswith("ucb1 has the least regret after 2,000 rounds")
    assert "cannot tell" not in clear
    assert first_line(20, "ucb1", "ucb1:c=2.0", "random").endswith("cannot tell it from ucb1:c=2.0.")
    assert "One run cannot tell" in first_line(1, "random", "ucb1")


def test_a_bound_keeps_its_tables_for_verbose():
    short, long = (run("bound", "matching-5x5", *options).stdout for options in ([], ["--verbose"]))
    assert short.startswith("Lower bound: ")
    assert len(short.splitlines()) < 10
    assert "hardest to rule out" in long


def test_validate_exits_with_1_on_a_violation():
    good = run("validate", "16-of-50", "--horizon", 200, "--runs", 2, "--json")
    report = json.loads(good.stdout)
    assert (good.exit_code, report["rounds"], report["violations"]) == (0, 400, 0)
    assert 0 <= report["mean_shortfall"] <= report["worst_shortfall"] <= 1
    assert run("validate", "16-of-50", "--horizon", 200, "--policy", "cts").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run matching-5x5 --policy ucb2 --horizon 9", "Unknown policy"),
        ("run matching-5x5 --policy cucb --horizon 0", "horizon must be at least 1"),
        ("run matching-5x5 --policy cucb", "--horizon"),
        ("run matching-5x5 --policy cucb --horizon 9 --plot nowhere/a.png", "does not exist"),
        ("run matching-5x6 --policy cucb --horizon 9", "matching-5x5"),
        ("run missing.toml --policy cucb --horizon 9", "missing.toml"),
        ("validate matching-5x5 --horizon 20 --solver cvxpy:nothing", "solver"),
        ("validate matching-5x5 --horizon 20 --solver ortools:glop", "cvxpy:highs"),
    ],
)
def test_bad_input_gets_one_message(arguments, message):
    done = run(*arguments.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert len(done.stderr.strip().splitlines()) == 1


def test_help_loads_no_heavy_library():
    program = "import sys, polyarm.cli as c; c.cli(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "bound" in loaded
    assert not {"numpy", "numba", "cvxpy", "pydantic"} & set(loaded)


def test_ctrl_c_ends_a_command_that_is_stuck_in_c():
    program = (
        "import hashlib, signal, polyarm.cli as c; c._exit_soon_after_ctrl_c();"
        "signal.signal(signal.SIGINT, lambda *_: None); print(flush=True);"
        "hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=600) == 130


@pytest.mark.parametrize("text", ["", 'kind = "Experiment"\ninstances = ["16-of-50"]\npolicies = ["cucb"]'])
def test_a_file_of_the_wrong_kind_is_blamed_before_the_options(text, tmp_path):
    (tmp_path / "sweep.toml").write_text(text)
    done = run("run", tmp_path / "sweep.toml")
    assert done.exit_code == 2
    assert "kind" in done.stderr


def test_bound_takes_the_range_of_the_means():
    # With α = 4 and σ = 1, the bound holds from the horizon 64 / width².
    line = "bound graph-petersen --method minimax --horizon 1000 --mean-range 0"
    assert CliRunner().invoke(cli, [*line.split(), "0.5"]).exit_code == 0
    assert "640,000" in CliRunner().invoke(cli, [*line.split(), "0.01"]).stderr


@pytest.mark.parametrize(
    "actions", [{"kind": "spanning-trees"}, {"kind": "paths", "source": 0, "target": "C"}]
)
@pytest.mark.parametrize(("names", "edge"), [("ABC", "A–C"), ("AAC", "0–2")])
def test_edges_are_printed_by_distinct_names(tmp_path, actions, names, edge):
    nodes = [{"id": k, "name": name} for k, name in enumerate(names)]
    edges = [{"source": u, "target": v} for u, v in [(0, 1), (1, 2), (0, 2)]]
    (tmp_path / "g.json").write_text(json.dumps({"directed": False, "nodes": nodes, "edges": edges}))
    rewards = {"family": "gaussian", "means": [1, 2, 4], "sd": 1}
    table = {
        "kind": "semi-bandit",
        "minimize": True,
        "actions": actions | {"file": "g.json"},
        "rewards": rewards,
    }
    assert edge in pa.lower_bound(pa.load(table, folder=tmp_path)).report().replace(" → ", "–")


def test_a_bound_on_numpy_labels_is_saved(tmp_path):
    trees = pa.SpanningTrees([tuple(edge) for edge in np.array([[0, 1], [1, 2], [0, 2]])])
    pa.lower_bound(pa.SemiBandit(trees, pa.Gaussian([1, 2, 4]))).save(tmp_path / "bound.json")
    assert pa.load_bound(tmp_path / "bound.json").verify()


def test_every_bound_refuses_an_unknown_solver():
    with pytest.raises(pa.InputError, match="nonsense"):
        pa.lower_bound(pa.load("cascade-16"), solver="nonsense")


@pytest.mark.parametrize(
    ("action", "status", "output"), [("echo('δ ±')", 0, b"\\u03b4 \xb1"), ("1 / 0", 3, b"")]
)
def test_neither_a_code_page_nor_a_bug_passes_for_a_violation(action, status, output):
    program = (
        "import polyarm.cli as c, polyarm.commands.examples as e; from polyarm.commands import echo;"
        f"e.command.callback = lambda **_: {action}; c.main()"
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", program, "examples"], env=environment, capture_output=True)
    assert (done.returncode, done.stdout.strip()) == (status, output)
