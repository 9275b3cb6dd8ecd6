import numpy as np
import pandas as pd
import polyarm as pa
import pytest

MEANS = np.array([0.6, 0.45, 0.3])


class Mixture(pa.Policy):
    def __init__(self, chances):
        object.__setattr__(self, "chances", chances)

    def marginals(self, structure):
        return self.chances


class Cycle(pa.Policy):
    """Plays the arms in turn."""

    def state(self, structure, horizon, rng):
        return self

    def select(self, t, context):
        return (t - 1) % 2

    def update(self, action, feedback):
        pass


def logged(rng, rows, means=MEANS, biased=False):
    """If it is biased, users come in two kinds, and the logger shows the last arm mostly to the keen ones."""
    keen = rng.random(rows) < 0.5
    chances = (
        np.where(keen[:, None], [0.15, 0.25, 0.6], [0.6, 0.25, 0.15]) if biased else np.ones((rows, 3)) / 3
    )
    items = (rng.random((rows, 1)) > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    clicks = rng.random(rows) < means[items] * np.where(keen, 1.6, 0.4)
    return pd.DataFrame({"item": items, "click": clicks, "propensity": chances[np.arange(rows), items]})


def simulated(env, policy, horizon, runs=4000):
    regret = pa.simulate(env, policy, horizon, runs=runs, checkpoints=[horizon]).regret[policy].mean()
    return env.means[env.best_action].sum() + (1 if env.minimize else -1) * regret / horizon


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_replay_reads_the_next_row_of_each_choice_and_runs_follow_one_another():
    table = pd.DataFrame(
        {"item": [1, 0, 0, 1, 1, 0, 1, 0], "reward": [1, 2, 4, 8, 16, 32, 64, 128], "pscore": 0.5}
    )
    result = pa.replay(pa.read_log(table), {"cycle": Cycle()}, horizon=2, runs=3)
    assert result.runs["cycle"].tolist() == [(2 + 8) / 2, (32 + 64) / 2]
    assert "ran out" in str(result)


@pytest.mark.parametrize(
    ("policy", "means", "biased"),
    [
        ("ucb1", MEANS, False),
        ("ucb1", MEANS, True),
        ("thompson", MEANS, True),
        ("thompson", MEANS / 100, False),
    ],
)
def test_replay_agrees_with_simulation_at_the_stated_rate(policy, means, biased):
    rng, truth = np.random.default_rng(0), simulated(pa.Bandit(pa.Bernoulli(means)), policy, 60)
    logs = (pa.read_log(logged(rng, 5000, means, biased)) for _ in range(200))
    found = [
        pa.replay(log, policy, horizon=60, runs=10, seed=k).estimates[policy] for k, log in enumerate(logs)
    ]
    values, lows, highs = np.array([each[:3] for each in found]).T
    assert np.mean((lows <= truth) & (truth <= highs)) >= 0.93
    assert abs(values.mean() - truth) < 3.5 * values.std() / np.sqrt(200)
    assert np.mean(highs - lows) < 2 * 3.92 * values.std()


def test_without_rejection_a_biased_log_would_mislead():
    table = logged(np.random.default_rng(0), 100_000, biased=True)
    truth = simulated(pa.Bandit(pa.Bernoulli(MEANS)), "thompson", 1000, runs=200)
    right, wrong = (
        pa.replay(pa.read_log(table, propensity=name), "thompson", horizon=1000) for name in (None, "")
    )
    assert covers(right.estimates["thompson"], truth)
    assert not covers(wrong.estimates["thompson"], truth)
    assert "no propensities" in str(wrong)


def test_replay_of_sets_agrees_with_simulation():
    rng, actions = np.random.default_rng(0), pa.MSets(4, 2, exact=True)
    env = pa.SemiBandit(actions, pa.Gaussian([10, 11, 12, 20], [1, 2, 1, 3]), minimize=True)
    truth, hits = simulated(env, "cucb", 30), np.zeros(3)
    for _ in range(100):
        items = rng.random((1000, 4)).argsort()[:, :2].ravel()
        delays = rng.normal(env.means[items], env.rewards.sd[items])
        table = pd.DataFrame({"item": items, "delay": delays, "round": np.arange(2000) // 2, "pscore": 0.5})
        result = pa.replay(
            pa.read_log(table), {"cucb": "cucb", "ends": Mixture([1, 0, 0, 1])}, actions, horizon=30
        )
        hits += (
            covers(result.estimates["cucb"], truth),
            covers(result.estimates["ends"], 30),
            covers(result.logged, 26.5),
        )
    assert hits.min() >= 90


@pytest.mark.parametrize("scale", [1, 0.01])
def test_weights_are_unbiased_and_their_intervals_hold(scale):
    rng, chances = np.random.default_rng(0), np.array([0.1, 0, 0.9])
    truth = chances @ MEANS * scale
    results = [
        pa.replay(pa.read_log(logged(rng, 1000, MEANS * scale, True)), {"p": Mixture(chances)})
        for _ in range(300)
    ]
    for found in ([each.plain["p"] for each in results], [each.estimates["p"] for each in results]):
        values = np.array([each.value for each in found])
        assert np.mean([covers(each, truth) for each in found]) >= 0.93
        assert abs(values.mean() - truth) < 3.5 * values.std() / np.sqrt(300)


def test_the_verdict_needs_enough_rows():
    rng, policies = np.random.default_rng(0), {"first": Mixture([1, 0, 0]), "second": Mixture([0, 1, 0])}
    small, large = (pa.replay(pa.read_log(logged(rng, rows)), policies) for rows in (30, 10_000))
    assert "too small to tell" in small.verdict
    assert large.contenders == ["first"]
    assert pa.replay(pa.read_log(logged(rng, 10_000)), policies, minimize=True).contenders[0] != "first"


def test_a_fixed_action_goes_by_the_names_of_the_log():
    log = pa.read_log(pd.DataFrame({"arm": [1, 2, 3] * 20, "click": [0, 1, 0] * 20}))
    result = pa.replay(log, ["always:2", "fixed:action=2"])
    assert [result.estimates[label].value for label in ("always:2", "fixed:action=2")] == [1, 0]
    assert "fixed:action=2 counts items from 0, so it plays item 3." in result.notes[-1]
    assert r"95\% interval" in result.to_latex()
    with pytest.raises(pa.InputError, match="named in always:0"):
        pa.replay(log, "always:0")
    log = pa.read_log(pd.DataFrame({"arm": [0, 1, 2] * 20, "reward": [1, 2, 4] * 20}))
    assert pa.replay(log, {"p": "always:0+2"}, pa.MSets(3, 2)).estimates["p"].value == pytest.approx(5)


def test_wrong_propensities_and_wrong_chances_are_noticed():
    table = logged(np.random.default_rng(0), 1000)
    assert "Do not trust" not in str(pa.replay(pa.read_log(table), "ucb1"))
    assert "Do not trust" in str(pa.replay(pa.read_log(table.assign(propensity=1.0)), "ucb1"))
    with pytest.raises(pa.InputError, match="add up to at most 1"):
        pa.replay(pa.read_log(table), Mixture([1, 1, 0]))
    with pytest.raises(pa.InputError, match="yields about"):
        pa.replay(pa.read_log(table), "ucb1", horizon=10**9)


def test_an_arm_with_no_row_is_left_out():
    table = logged(np.random.default_rng(0), 3000)
    result = pa.replay(pa.read_log(table), "ucb1", pa.MSets(4, 1, exact=True))
    assert result.runs["ucb1"].tolist() == pa.replay(pa.read_log(table), "ucb1").runs["ucb1"].tolist()
    assert "No row for 1 item (3)" in str(result)


def test_a_rare_item_that_is_forbidden_costs_no_rounds():
    table = logged(np.random.default_rng(0), 3000).drop(columns="propensity")
    log, arms = pa.read_log(table.assign(item=[3, *table.item[1:]])), pa.MSets(4, 1, exact=True)
    assert pa.replay(log, "ucb1", arms).horizon == 1
    assert len(pa.replay(log, "ucb1", arms.without([3]), horizon=80).runs["ucb1"]) == 10


def test_the_open_bandit_logs(data):
    policies = {"uniform": "random", "ucb1": "ucb1"}
    result = pa.replay(pa.read_log(data / "obd_bts_men.csv"), policies)
    assert result.plain["uniform"].value == pytest.approx(0.00300863, abs=5e-9)
    assert result.estimates["uniform"].value == pytest.approx(0.00318942, abs=5e-9)
    assert result.logged.value == 0.0069
    assert covers(result.estimates["uniform"], 0.0046)  # The rate of the uniform policy's own log.
    assert len(result.contenders) == 3
