import json
import math

import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.cli import cli
from polyarm.core.seeding import noise_key
from polyarm.policies.base import fitting
from polyarm.policies.names import as_policy

ARMS = pa.Bandit(pa.Bernoulli([0.2, 0.5, 0.7]))


def arrivals(horizon, **timing):
    """Return the round after which each round's feedback came, in the order of its coming."""
    came = {}

    class Clock:
        def select(self, t, context):
            self.t = t
            return [t - 1]

        def update(self, action, feedback):
            assert feedback.items.tolist() == action.tolist() == feedback.outcomes.tolist()
            assert action[0] + 1 not in came
            came[action[0] + 1] = self.t

    class Counting(pa.Policy):
        def state(self, structure, horizon, rng):
            return Clock()

    pa.simulate(pa.Bandit(pa.Gaussian(np.arange(horizon), sd=0)), Counting(), horizon, **timing)
    return came


@settings(derandomize=True, max_examples=60, database=None)
@given(st.integers(1, 40), st.integers(0, 45), st.integers(1, 45))
def test_feedback_comes_at_the_first_end_of_a_batch_after_its_delay(horizon, delay, batch):
    due = {t: math.ceil((t + delay) / batch) * batch for t in range(1, horizon + 1)}
    assert list(arrivals(horizon, delay=delay, batch=batch).items()) == [
        each for each in due.items() if each[1] <= horizon
    ]


def test_each_round_draws_its_own_delay():
    came = arrivals(3000, delay=[0, 3, 3, 16, math.inf])
    delays = np.array([came.get(t, t - 1) - t for t in range(1, 2981)])
    assert set(delays) == {-1, 0, 3, 16}
    assert [np.mean(delays == each) for each in (-1, 0, 3, 16)] == pytest.approx(
        [0.2, 0.2, 0.4, 0.2], abs=0.04
    )


def live_plays(env, policy, horizon, delay):
    learner, world = policy.start(env.structure, horizon), env.world(noise_key(0, 0), horizon)
    waiting, plays = [], np.zeros(env.structure.n_choices, int)
    for t in range(1, horizon + 1):
        action = learner.select(world.context(t))
        waiting.append((action, pa.Feedback(*(each.copy() for each in world.step(t, action)[:3]))))
        world.gap(t, action)
        plays[action] += 1
        if t > delay:
            learner.update(*waiting.pop(0))
    return plays


@pytest.mark.parametrize("name", ["cucb", "exp3"])
def test_a_live_learner_makes_the_choices_of_the_simulation(name):
    simulated = pa.simulate(ARMS, name, 500, delay=7).plays[name][0]
    assert np.array_equal(live_plays(ARMS, as_policy(name), 500, 7), simulated)
    assert not np.array_equal(pa.simulate(ARMS, name, 500).plays[name][0], simulated)


@pytest.mark.slow
@pytest.mark.parametrize("example", ["adversarial", "graph-star", "cascade-16"])
def test_every_policy_takes_delay_or_refuses_it(example):
    env = pa.load(example)
    for name, policy in fitting(env.structure).items():
        if policy.delay_refusal(env.structure):
            with pytest.raises(pa.InputError, match="before it chooses again"):
                pa.simulate(env, name, 300, delay=5)
        else:
            simulated = pa.simulate(env, name, 300, delay=5).plays[name][0]
            assert np.array_equal(live_plays(env, policy, 300, 5), simulated), name


def test_exp3_divides_by_the_chance_in_the_round_of_the_choice():
    learner, rng = pa.Exp3(gamma=0.3).start(ARMS.structure), np.random.default_rng(0)
    logs, waiting = np.zeros(3), []
    for _ in range(200):
        chances = 0.7 * np.exp(logs) / np.exp(logs).sum() + 0.1
        arm = int(learner.select()[0])
        waiting.append((learner.last_round, arm, chances[arm]))
        while waiting and rng.random() < 0.45:
            t, arm, chance = waiting.pop(rng.integers(len(waiting)))
            learner.update([arm], pa.Feedback([arm], [arm / 2]), round=t)
            logs[arm] += 0.1 * arm / 2 / chance
    assert logs[2] > 1
    assert learner.state.weights.logs == pytest.approx(logs)


def test_osmd_divides_by_the_marginals_in_the_round_of_the_choice():
    learner = pa.OSMD(eta=0.2).start(pa.bandit_structure(3, family="bernoulli", minimize=True))
    actions = [learner.select() for _ in range(8)]
    for action in actions[::-1]:
        learner.update(action, pa.Feedback(action, [1]))
    weights = np.exp(-0.2 * 3 * np.bincount(np.concatenate(actions), minlength=3))
    assert learner.state.hull.point == pytest.approx(weights / weights.sum())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "unit"),
    [("fpl:eta=1,resamples=50", 1), ("combexp:eta=0.001,gamma=0.5", 0.001), ("exp3-set:eta=0.001", 0.001)],
)
def test_late_estimates_of_the_losses_are_unbiased(name, unit):
    """All choices come first, so each is uniform, however far the feedback then moves the learner."""
    arms = pa.bandit_structure(3, family="bounded", minimize=True)
    graph = pa.GraphStructure([(0, 1), (2, 2)], family="bounded", minimize=True)
    learner, losses = as_policy(name).start(graph if "set" in name else arms), np.array([0.1, 0.5, 1.0])
    for action in [learner.select() for _ in range(6000)]:
        items = np.array([0, 1]) if "set" in name and action[0] < 2 else action
        learner.update(action, pa.Feedback(items, losses[items]))
    state = learner.state
    totals = (
        state.estimates
        if "fpl" in name
        else -(state.weights.logs if "set" in name else np.log(state.hull.point))
    )
    assert (totals - totals[0]) / unit / 6000 == pytest.approx(losses - losses[0], abs=0.08)


def test_feedback_that_fits_no_round_or_several_is_refused():
    learner = pa.Exp3(gamma=1).start(pa.bandit_structure(1, family="bernoulli"))
    for _ in range(3):
        learner.select()
    seen = pa.Feedback([0], [1])
    with pytest.raises(pa.InputError, match="Pass round="):
        learner.update([0], seen)
    with pytest.raises(pa.InputError, match="must be finite"):
        learner.update([0], pa.Feedback([0], [2]), round=1)
    learner.update([0], seen, round=1)
    with pytest.raises(pa.InputError, match="takes feedback once"):
        learner.update([0], seen, round=1)
    with pytest.raises(pa.InputError, match="at most 3"):
        learner.update([0], seen, round=4)
    assert learner.rounds == 1


def test_rounds_that_never_get_feedback_are_given_up(monkeypatch):
    monkeypatch.setattr("polyarm.policies.layers.delay.MOST_PENDING_ROUNDS", 5)
    learner = pa.Exp3(gamma=1).start(pa.bandit_structure(1, family="bernoulli"))
    actions = [learner.select() for _ in range(20)]
    with pytest.raises(pa.InputError, match="only the last 5"):
        learner.update(actions[3], pa.Feedback([0], [1]), round=4)
    learner.update(actions[16], pa.Feedback([0], [1]))


def test_a_policy_that_cannot_take_delay_refuses_it():
    with pytest.raises(pa.InputError, match="takes no delay"):
        pa.simulate(ARMS, ["cucb", "adapt-eve"], 100, batch=2)
    learner = pa.AdaptEvE().start(ARMS.structure)
    first, second = learner.select(), learner.select()
    with pytest.raises(pa.InputError, match="round 1 is late"):
        learner.update(first, pa.Feedback(first, [1]))
    learner.update(second, pa.Feedback(second, [1]))


@pytest.mark.parametrize(
    "timing", [{"delay": -1}, {"delay": 1.5}, {"delay": []}, {"delay": "5"}, {"batch": 0}, {"delay": 10**10}]
)
def test_bad_times_are_refused(timing):
    with pytest.raises(pa.InputError, match=r"delay|batch"):
        pa.simulate(ARMS, "cucb", 10**11, **timing)


def test_stored_runs_are_those_of_their_delay(tmp_path):
    result = pa.simulate(ARMS, "cucb", 200, delay=[2, math.inf], batch=3, out=tmp_path)
    assert np.array_equal(pa.load_results(tmp_path).regret["cucb"], result.regret["cucb"])
    with pytest.raises(pa.InputError, match="differs in: batch, delay"):
        pa.simulate(ARMS, "cucb", 200, out=tmp_path)


def test_experiment_files_and_the_command_line_take_delays(tmp_path):
    expected = [
        pa.simulate(ARMS, "cucb", 200, delay=delay, batch=4).regret["cucb"][0, -1] for delay in (0, 30)
    ]
    experiment = {"instances": [ARMS], "policies": ["cucb"], "batch": 4, "grid": {"delay": [0, 30]}}
    cells = pa.run_experiment(experiment, horizon=200, bound=False).cells
    assert [result.regret["cucb"][0, -1] for _, result in cells] == expected
    assert expected[0] != expected[1]
    pa.save(ARMS, tmp_path / "arms.toml")
    options = ["--policy", "cucb", "--horizon", "200", "--delay", "30", "--batch", "4", "--json"]
    printed = CliRunner().invoke(cli, ["run", str(tmp_path / "arms.toml"), *options]).stdout
    assert json.loads(printed)["policies"]["cucb"]["mean"] == expected[1]


def test_a_folder_from_before_a_policy_gained_a_parameter_is_resumed(tmp_path):
    pa.simulate(ARMS, {"own": "cucb"}, 50, out=tmp_path)
    manifest = json.loads((tmp_path / "experiment.json").read_text())
    del manifest["specification"]["policies"]["own"]["parameters"]["c"]
    (tmp_path / "experiment.json").write_text(json.dumps(manifest))
    assert len(pa.simulate(ARMS, {"own": "cucb"}, 50, runs=2, out=tmp_path).regret["own"]) == 2
    with pytest.raises(pa.InputError, match="differs in: policies"):
        pa.simulate(ARMS, {"own": "cucb:c=1"}, 50, out=tmp_path)
