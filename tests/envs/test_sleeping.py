import numpy as np
import polyarm as pa
import pytest
from polyarm.core.seeding import noise_key

ARMS = pa.Bandit(pa.Gaussian([0.0, 1.0, 3.0]), mean_range=(None, 5))


@pytest.mark.parametrize("name", ["cucb", pytest.param("cts", marks=pytest.mark.slow)])
def test_with_nothing_down_runs_are_those_of_the_problem(name):
    env = pa.load("matching-5x5")
    ours, theirs = (pa.simulate(each, name, 1000, runs=2) for each in (pa.Sleeping(env, availability=1), env))
    assert np.array_equal(ours.regret[name], theirs.regret[name])
    assert np.array_equal(ours.plays[name], theirs.plays[name])


def test_regret_is_against_the_best_action_that_is_up():
    actions, means = pa.Matchings(3, 3), np.random.default_rng(0).random((2, 9))
    drifting = pa.Piecewise(means, starts=[0, 150], actions=actions, minimize=True)
    env = pa.Sleeping(drifting, availability=np.linspace(0.4, 0.9, 9))
    learner, world = pa.CUCB().start(env.structure), env.world(noise_key(0, 0), 300)
    regret, blocked = 0, 0
    for t in range(1, 301):
        down, costs = world.context(t), means[int(t > 150)]
        if not (up := [costs[x].sum() for x in actions if not down[x].any()]):
            blocked, learner.last_round = blocked + 1, t
            with pytest.raises(pa.NoFeasibleAction):
                learner.select(down)
            continue
        learner.update(action := learner.select(down), world.step(t, action))
        regret += costs[action].sum() - min(up)
    result = pa.simulate(env, "cucb", 300)
    assert result.regret["cucb"][0, -1] == pytest.approx(regret)
    assert result.plays["cucb"].sum() == 3 * (300 - blocked)
    assert blocked / 300 == pytest.approx(env.blocked_share, abs=0.08)
    assert f"none in about {100 * env.blocked_share:.0f}% of rounds" in str(result)


def test_items_are_up_with_their_chances():
    plays = pa.simulate(pa.Sleeping(ARMS, [0.5, 0.8, 0.3]), "cucb", 40_000, delay=3).plays["cucb"][0]
    assert plays / 40_000 == pytest.approx([0.7 * 0.2 * 0.5, 0.7 * 0.8, 0.3], abs=0.01)


@pytest.mark.parametrize("availability", [0.5, [1, 0.5, 0], [[1, 1, 1], [1, 0, 0]]])
def test_a_file_holds_the_problem(tmp_path, availability):
    env = pa.Sleeping(ARMS, availability)
    pa.save(env, tmp_path / "down.toml")
    assert pa.load(tmp_path / "down.toml").spec() == env.spec()


def test_a_table_gives_each_rounds_items():
    world = pa.Sleeping(ARMS, [[1, 1, 1], [1, 0, 0]]).world(0, 4)
    assert [world.context(t).sum() for t in range(1, 5)] == [0, 2, 0, 2]
    with pytest.raises(pa.InputError, match="down"):
        world.step(4, np.array([2]))


def test_what_does_not_hold_is_refused():
    env = pa.Sleeping(ARMS, 0.9)
    bounds = (
        pa.lower_bound,
        pa.sample_bound,
        pa.drift_bound,
        pa.CUCB().upper_bound,
        pa.UCB1().upper_bound,
        pa.ESCB().upper_bound,
        lambda env: pa.validate(env, 10),
    )
    for refused in bounds:
        with pytest.raises(pa.InputError):
            refused(env)
    with pytest.raises(pa.InputError, match="cannot avoid items that are down"):
        pa.simulate(env, ["cucb", "ossb"], 10)
    for problem, availability, message in (
        (ARMS, 0, "never up"),
        (ARMS, 1.5, "lie in"),
        (ARMS, [1, 1], "for 3 items"),
        (env, 1, "takes a bandit"),
    ):
        with pytest.raises(pa.InputError, match=message):
            pa.Sleeping(problem, availability)
