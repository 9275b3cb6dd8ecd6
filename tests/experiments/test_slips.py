"""Slips that would otherwise give wrong numbers, or lose work, in silence."""

import threading

import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli

SCRIPT = """
ARM, calls = 0, 0

def choose(t):
    global calls
    calls += 1
    return ARM if t > 1 else 1

class State:
    def select(self, t, context):
        return choose(t)

    def update(self, action, feedback):
        pass

class Mine(pa.Policy):
    def state(self, structure, horizon, rng):
        return State()
"""


@pytest.fixture
def env():
    return pa.Bandit(pa.Bernoulli([0.2, 0.7, 0.5]))


def defined(script):
    names = {"pa": pa, "__name__": "__main__"}
    exec(script, names)
    return names["Mine"]()


@pytest.mark.parametrize("edit", [("t > 1", "t > 2"), ("calls = 0, 0", "calls = 2, 0")])
def test_stored_runs_of_edited_code_are_refused(env, tmp_path, edit):
    policy = defined(SCRIPT)
    for runs, same in enumerate([policy, policy, defined(f"# A remark.\n{SCRIPT}")], 1):
        assert (
            pa.simulate(env, [same], 5, runs=runs, out=tmp_path).plays["Mine"].tolist() == [[4, 1, 0]] * runs
        )
    with pytest.raises(pa.InputError, match=r"your code.*changed since Mine"):
        pa.simulate(env, [defined(SCRIPT.replace(*edit))], 5, out=tmp_path)
    assert len(pa.load_results(tmp_path).regret["Mine"]) == 3


def test_a_policy_that_failed_can_be_mended_and_resumed(env, tmp_path):
    with pytest.warns(UserWarning, match="Mine failed"):
        pa.simulate(env, ["cucb", defined(SCRIPT.replace("ARM if", "1 / 0 if"))], 5, out=tmp_path)
    assert not pa.simulate(env, ["cucb", defined(SCRIPT)], 5, out=tmp_path).failures


def test_an_error_that_cannot_be_unpickled_spares_the_others(env):
    class Odd(Exception):
        def __init__(self, first, second):
            super().__init__(first + second)

    class Failing(pa.Policy):
        def state(self, structure, horizon, rng):
            raise Odd("a ", "bug")

    with pytest.warns(UserWarning, match="Odd: a bug"):
        assert list(pa.simulate(env, [Failing(), "cucb"], 5, jobs=2).regret) == ["cucb"]
    locked = Failing()
    locked.lock = threading.Lock()
    with pytest.raises(pa.InputError, match="cannot be sent to a worker"):
        pa.simulate(env, ["cucb", locked], 5, jobs=2)


def test_an_override_that_would_be_ignored_is_refused():
    with pytest.raises(pa.InputError, match="sample would never be called"):
        type("Heavy", (pa.Gaussian,), {"sample": lambda self, item, rng: rng.standard_cauchy()})
    with pytest.raises(pa.InputError, match="best would never be called"):
        type("Fewer", (pa.MSets,), {"best": lambda self, weights, fixed: []})


def test_minimize_is_not_read_from_text():
    with pytest.raises(pa.InputError, match="true or false"):
        pa.Bandit(pa.Bernoulli([0.5]), minimize="false")


def test_a_set_that_gives_up_on_negative_weights_is_refused():
    class Timid(pa.ActionSet):
        n_items = 2

        def best(self, weights, fixed):
            return [weights.argmax()] if weights.max() >= 0 else None

    with pytest.raises(pa.InputError, match="None with nothing fixed"):
        Timid().argmax([-1, -2])


def test_a_live_learner_refuses_a_vector_of_zeros_and_ones():
    learner = pa.CUCB().start(pa.SemiBanditStructure(pa.MSets(3, 2), family="bernoulli"))
    with pytest.raises(pa.InputError, match="repeats"):
        learner.update([0, 1, 1], pa.Feedback([0, 1, 1], [0, 1, 0]))
    learner.update([1, 2], pa.Feedback([1, 2], [1, 0]))
    assert learner.state.statistics.counts.tolist() == [0, 1, 1]


def test_a_grid_loses_no_point(env):
    experiment = {"instances": [env], "horizon": 5, "grid": {"c": np.linspace(0.5, 1, 2)}}
    assert [row["c"] for row in pa.run_experiment(experiment | {"policies": ["cucb"]}).rows()] == [0.5, 1]
    for policies, message in [(["cucb", "cucb:c=0.5"], "both listed"), (["cucb:c=2"], "sets it itself")]:
        with pytest.raises(pa.InputError, match=message):
            pa.run_experiment(experiment | {"policies": policies})


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("bound a.json --save a.json", "overwritten"),
        ("run a.json --policy cucb --horizon 5 --csv a.json", "overwritten"),
        ("bound a.json --save nowhere/b.json", "does not exist"),
        ("graph a.json --plot b.foo", "must end in"),
    ],
)
def test_outputs_are_checked_first(env, tmp_path, monkeypatch, command, message):
    monkeypatch.chdir(tmp_path)
    pa.save(env, "a.json")
    done = CliRunner().invoke(cli, command.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert pa.load("a.json").spec() == env.spec()
