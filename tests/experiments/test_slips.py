"""Slips that would otherwise give wrong numbers, or lose work, in silence."""

import threading
import time
import tracemalloc

import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli
from polyarm.core.clock import cpu_time
from polyarm.oracles.backends.engine import in_background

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


@pytest.mark.parametrize("change", [{"arm": 0}, {"until": 99}])
def test_stored_runs_of_other_settings_are_refused(env, tmp_path, change):
    names = {"pa": pa, "__name__": "__main__", "CONFIG": {"arm": 1, "until": 100}}
    exec(SCRIPT.replace("ARM if t > 1 else 1", 'CONFIG["arm"] if t <= CONFIG["until"] else 2'), names)
    for runs in (1, 2):
        assert not pa.simulate(env, [names["Mine"]()], 100, runs=runs, out=tmp_path).regret["Mine"].any()
    names["CONFIG"].update(change)
    with pytest.raises(pa.InputError, match="changed since Mine"):
        pa.simulate(env, [names["Mine"]()], 100, out=tmp_path)


def test_rewards_that_hold_a_lambda_are_stored(tmp_path):
    class Own(pa.Rewards):
        def __init__(self, draw):
            super().__init__([0.5, 0.4], support=(0, 1))
            self._draw = draw

        def sample(self, item, rng):
            return self._draw(item)

    def run(good):
        return pa.simulate(pa.Bandit(Own(lambda item: float(item == good))), "cucb", 50, out=tmp_path)

    assert run(0).plays["cucb"].tolist() == run(0).plays["cucb"].tolist()
    with pytest.raises(pa.InputError, match="different experiment"):
        run(1)


def test_only_the_start_of_a_long_stored_run_is_played_again(env, tmp_path):
    names = {"pa": pa, "__name__": "__main__"}
    exec(SCRIPT, names)
    pa.simulate(env, [names["Mine"]()], 100, out=tmp_path)
    (path,) = tmp_path.rglob("*.npz")
    np.savez(path, **dict(np.load(path)) | {"seconds": np.array([40.0])})
    pa.simulate(env, [names["Mine"]()], 100, out=tmp_path)
    assert names["calls"] == 125


def test_results_that_would_not_fit_in_memory_are_refused(env):
    wide = pa.Bandit(pa.Bernoulli(np.linspace(0, 1, 100_000)))
    with pytest.raises(pa.InputError, match=r"7\.2 GB, and the limit is 4 GB"):
        pa.simulate(wide, "cucb", 10, runs=9000)
    experiment = {"instances": [wide], "policies": ["cucb"], "grid": {"horizon": [1, 2, 3]}}
    with pytest.raises(pa.InputError, match="limit is 4 GB"):
        pa.run_experiment(experiment, runs=3000)


def test_results_are_held_once(monkeypatch):
    monkeypatch.setattr("polyarm.experiments.workers._BATCH_NUMBERS", 50_000)
    wide = pa.Bandit(pa.Bernoulli(np.linspace(0, 1, 5000)))
    pa.simulate(wide, "cucb", 1)
    tracemalloc.start()
    try:
        plays = pa.simulate(wide, "cucb", 1, runs=400).plays["cucb"]
        assert tracemalloc.get_traced_memory()[1] < 1.5 * plays.nbytes
    finally:
        tracemalloc.stop()


def test_time_spent_waiting_is_not_time_of_a_round(env):
    policy = defined("import time" + SCRIPT.replace("calls += 1", "time.sleep(0.05)"))
    wall, cpu = time.perf_counter(), time.process_time()
    (seconds,) = pa.simulate(env, [policy], 4).seconds["Mine"]
    assert 0 < seconds <= min(time.process_time() - cpu, time.perf_counter() - wall - 0.19)


def test_a_solvers_thread_counts_as_its_callers_time():
    start = cpu_time()
    spent = in_background(lambda: (sum(range(10**6)), time.thread_time())[1])
    assert cpu_time() - start >= spent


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
