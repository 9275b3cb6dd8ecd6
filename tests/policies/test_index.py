"""A function from statistics to weights, as a policy; and the policies that learn nothing."""

import copy
import math

import numpy as np
import polyarm as pa
import pytest

NINE = pa.load("bernoulli-9")
WIDTH = 2.0


def radius(counts, t, c):
    return np.sqrt(c * np.log(t) / counts)


def optimism(means, counts, sd, t, c=1.5):
    return means + WIDTH * sd * radius(counts, t, c)


OPTIMISM = pa.index_policy(optimism)


@pytest.mark.parametrize(
    "name", ["bernoulli-9", "matching-gaussian", "routing-gaussian", "routing-bernoulli", "cascade-16"]
)
def test_the_index_of_cucb_plays_as_cucb_does(name):
    policies = {"own": OPTIMISM(c=1), "python": pa.index_policy(compile=False)(optimism)(c=1), "": "cucb:c=1"}
    plays = pa.simulate(pa.load(name), policies, 500, runs=2).plays
    assert plays["own"].tolist() == plays["python"].tolist() == plays[""].tolist()


def test_the_function_is_shown_the_statistics_of_negated_costs_and_cannot_spoil_them():
    shown = []

    @pa.index_policy(compile=False)
    def watcher(means, variances, counts, sd, t, horizon):
        shown.append([*np.concatenate([means, variances, counts, sd]), t, horizon])
        counts += 100
        return means

    learner = watcher().start(pa.bandit_structure(2, family="gaussian", sd=[1, 3], minimize=True), 50)
    costs = 1e6 + np.array([1, 2, 6])
    for outcome in costs:
        learner.select()
        learner.update([0], pa.Feedback([0], [outcome]))
    assert learner.select().tolist() == [1]
    assert shown[-1] == pytest.approx([-costs.mean(), 0, costs.var(), 0, 3, 0, 1, 3, 4, 50])


def test_a_changed_global_variable_is_used(monkeypatch):
    before = pa.simulate(NINE, OPTIMISM, 300).plays["optimism"]
    monkeypatch.setitem(globals(), "WIDTH", 1.0)
    after = pa.simulate(NINE, [OPTIMISM, "cucb:c=0.375"], 300).plays
    assert after["optimism"].tolist() == after["cucb:c=0.375"].tolist() != before.tolist()


def test_draws_take_vectors_and_are_those_of_numpy():
    def sampler(means, counts, rng):
        return rng.beta(1 + means * counts, 1 + (1 - means) * counts) + rng.normal(0.0, 0.01 / (1 + counts))

    policies = {each: pa.index_policy(sampler, compile=each) for each in (True, False)}
    plays = pa.simulate(NINE, policies, 300).plays
    assert plays["True"].tolist() == plays["False"].tolist()


def test_a_parameter_may_be_a_text_or_a_tuple():
    @pa.index_policy
    def either(means, counts, t, form="none", scales=(1.0, 1.5)):
        return means + (scales[0] * radius(counts, t, scales[1]) if form == "root" else 0 * means)

    plays = pa.simulate(NINE, {"own": either(form="root"), "cucb": "cucb"}, 300, runs=3).plays
    assert plays["own"].tolist() == plays["cucb"].tolist()


def test_a_copied_learner_goes_on_alone():
    learner = OPTIMISM().start(NINE.structure)
    for _ in range(40):
        learner.update(arm := learner.select(), pa.Feedback(arm, arm / 9))

    def rest(each):
        for _ in range(60):
            each.update(arm := each.select(), pa.Feedback(arm, arm / 9))
            yield arm[0]

    twin = copy.deepcopy(learner)
    assert list(rest(twin)) == list(rest(learner))


def listed(means):
    return means.tolist()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (listed, rf"(?s)line {listed.__code__.co_firstlineno + 1}, `return means.tolist.*compile=False"),
        (lambda t: 1.0, "one weight for each item"),
        (lambda means: means[:2], "2 weights for 9 items"),
        (lambda means: means * math.nan, "which was seen, the weight nan in round 2"),
        (lambda count: count, "'count', which is none of means"),
        (lambda means, label=1: means, "something else"),
        (lambda means: np.random.rand(9), "Take the argument rng"),  # noqa: NPY002
    ],
)
def test_each_slip_is_named(function, message):
    with pytest.raises(pa.InputError, match=message):
        pa.simulate(NINE, pa.index_policy(function), 30)


def test_a_built_in_name_is_refused():
    def cucb(means):
        return means

    with pytest.raises(pa.InputError, match="built-in"):
        pa.index_policy(cucb)


@pytest.mark.parametrize(
    ("name", "share"), [("5-of-15", 1 / 3), ("matching-5x5", 1 / 5), ("graph-star", 1 / 5)]
)
def test_random_play_is_uniform(name, share):
    plays = pa.simulate(env := pa.load(name), "random", 40_000).plays["random"][0]
    assert name == "matching-5x5" or pa.Random().marginals(env.structure) == pytest.approx(share)
    assert plays / 40_000 == pytest.approx(share, abs=0.01)


def test_a_fixed_action_loses_its_gap_in_each_round():
    env = pa.load("5-of-15")
    result = pa.simulate(env, ["fixed:action=0+1+2+3+14", pa.Fixed(action=range(5)), "fixed"], 100, runs=5)
    assert result.regret["fixed:action=0+1+2+3+14"][:, -1] == pytest.approx(25)
    assert not result.regret["fixed:action=0+1+2+3+4"].any()
    assert set(result.plays["fixed"].ravel()) == {0, 100}
    with pytest.raises(pa.InputError, match="not an action"):
        pa.simulate(env, "fixed:action=3", 10)
    with pytest.raises(pa.InputError, match="item numbers"):
        pa.simulate(env, "fixed:action=a", 10)


def test_a_fixed_arm_keeps_its_number_where_others_are_forbidden():
    env = pa.Bandit(pa.Gaussian([-np.inf, 1, 0]))
    assert pa.simulate(env, "fixed:action=2", 10).plays["fixed:action=2"].tolist() == [[0, 0, 10]]


def test_a_recursive_function_is_refused_by_its_line():
    def harmonic(n):
        return 1 / n + harmonic(n - 1) if n > 0 else 0.0

    @pa.index_policy
    def recursing(means, counts):
        return means + harmonic(3) / counts

    with pytest.raises(pa.InputError, match=r"(?s)line \d+.*harmonic is recursive.*compile=False"):
        pa.simulate(pa.load("bernoulli-9"), recursing(), 30)
