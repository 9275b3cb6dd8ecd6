import math
import tracemalloc

import numpy as np
import polyarm as pa
import pytest
from arm_tools import agrees, choose, feed, finals, fresh
from polyarm.policies.names import as_policy

HISTORY = [(0, 1), (1, 0), (0, 0), (0, 1)]
STREAM = [1, 0, 1, 0, 1, 1, 1, 1, 1, 1]
SCALED = ["d-ucb", "sw-ucb", "cusum-ucb", "pht-ucb"]
ALL = [*SCALED, "rexp3", "adapt-eve"]


@pytest.mark.parametrize(
    ("policy", "mean", "error"),
    [
        ("ucb1", 3263, 4),
        ("rexp3:variation=0.8", 3165, 13),
        ("d-ucb:changes=2", 2795, 8),
        ("sw-ucb:changes=2", 971, 12),
        ("cusum-ucb:threshold=50,alpha=0.001", 520, 50),
        ("pht-ucb:threshold=50,alpha=0.001", 552, 65),
        ("cusum-ucb:changes=2", 1159, 72),
        ("cusum-ucb:threshold=20,alpha=0.01", 925, 117),
    ],
)
def test_flipping_regret_agrees_with_another_implementation(policy, mean, error):
    assert agrees(finals(pa.Flipping(0.1), policy, 10**5, 60), mean, error)


def test_tunings():
    assert fresh("d-ucb:changes=2", 2, 10**5).gamma == pytest.approx(0.998882)
    assert fresh("d-ucb", 2, 10**5).gamma == fresh("d-ucb:changes=12", 2, 10**5).gamma
    assert fresh("d-ucb:changes=0", 2, 10**5).gamma == 1
    assert len(fresh("sw-ucb:changes=2", 2, 10**5).past_arms) == 1518
    assert len(fresh("sw-ucb", 5000, 10**5).past_arms) == 5000
    state = fresh("rexp3:variation=0.8", 2, 10**5)
    assert (state.batch, state.gamma) == (2788, pytest.approx(0.017011, abs=1e-6))
    assert fresh("pht-ucb", 2, 10**5).detectors.threshold == pytest.approx(math.log(10**5 / 12))
    state = fresh("cusum-ucb:changes=2", 2, 10**5)
    assert (state.detectors.threshold, state.alpha) == pytest.approx((10.819778, 0.014710), abs=1e-6)


def test_discounting():
    state = feed(fresh("d-ucb:gamma=0.9", 2), HISTORY)
    assert choose(state, 5) == 1
    assert [*state.arms.counts / state.weight, *state.arms.indexes] == pytest.approx(
        [2.629, 0.81, 1.719545, 1.913059]
    )
    state = feed(fresh("d-ucb:gamma=0.9", 2), [(0, 1)] + [(1, 0)] * 10)
    assert [*state.arms.counts / state.weight, *state.total, *state.arms.means] == pytest.approx(
        [0.3486784, 6.5132156, 6.861894, 1, 0]
    )


def test_windows():
    state = feed(fresh("sw-ucb:window=3", 2), HISTORY)
    choose(state, 5)
    assert [*state.arms.counts, *state.arms.indexes] == pytest.approx([2, 1, 1.074094, 0.811891])
    state = feed(fresh("sw-ucb:window=5", 2), [(0, 1)] + [(1, 0)] * 10)
    assert (state.arms.counts.tolist(), choose(state, 12)) == ([0, 5], 0)


@pytest.mark.parametrize(
    ("policy", "weight_at", "factor"),
    [
        ("d-ucb:gamma=0.3", lambda age: 0.3**age, 2.4),  # Its weights are scaled back every 192 rounds.
        ("d-ucb:gamma=0.98", lambda age: 0.98**age, 2.4),
        ("sw-ucb:window=17", lambda age: age < 17, 0.6),
        ("sw-ucb:changes=0", lambda age: age >= 0, 0.6),
        ("pht-ucb:alpha=0,threshold=inf", lambda age: age >= 0, 1),
    ],
)
def test_choices_match_indexes_from_the_whole_history(policy, weight_at, factor):
    state, rng, arms, rewards = fresh(policy, 3, 420), np.random.default_rng(0), [], []
    for t in range(1, 421):
        arm, weights = choose(state, t), 1.0 * weight_at(np.arange(t - 1)[::-1])
        counts, sums = (
            np.bincount(np.array(arms, int), weights * each, 3) for each in (1, np.array(rewards))
        )
        if counts.all():
            assert arm == np.argmax(sums / counts + np.sqrt(factor * np.log(counts.sum()) / counts))
        else:
            assert counts[arm] == 0
        arms.append(arm)
        rewards.append(rng.random() ** (1 + arm))
        feed(state, [(arm, rewards[-1])])


def test_a_count_that_underflows_is_played_next():
    assert choose(feed(fresh("d-ucb:gamma=1e-9", 2), [(0, 0)] + [(1, 1)] * 60), 62) == 0


def test_rexp3_restarts_on_time():
    state = fresh("rexp3:batch=4", 2)
    assert [feed(state, [(0, 1)]).probability(0) == 0.5 for _ in range(8)] == [False, False, False, True] * 2


def test_detectors():
    cusum, hinkley = pa.CUSUM(0.1, 1, 4), pa.PageHinkley(0.1, 1)
    alarms, evidence = zip(*((cusum.update(y), cusum.evidence[0]) for y in STREAM[:7]))
    assert (alarms.index(True), evidence[4:]) == (6, pytest.approx([0.4, 0.8, 1.2]))
    alarms, evidence = zip(*((hinkley.update(y), hinkley.evidence) for y in STREAM))
    assert (alarms.index(True), evidence[1][1]) == (9, pytest.approx(0.4))
    rises = [0.3, 0.533333, 0.719048, 0.869048, 0.991270, 1.091270]
    assert [rise for rise, _ in evidence[4:]] == pytest.approx(rises, abs=1e-6)
    for detector in cusum, hinkley:
        detector.reset()
        assert not any(detector.update(0.7) for _ in range(500))
        assert [detector.update(0) for _ in range(2)] == [False, True]


def test_an_alarm_clears_one_arm_which_then_warms_up():
    state = feed(
        fresh("cusum-ucb:threshold=1,warm_up=4,alpha=1", 2), [(1, 0.5)] * 5 + [(0, y) for y in STREAM[:7]]
    )
    assert (state.alarms.tolist(), state.arms.counts.tolist(), state.total[0]) == ([1, 0], [0, 5], 5)
    assert state.detectors.streams.tolist() == [[0, 0, 0, 0], [5, 0.5, 0, 0]]
    for _ in range(4):
        assert {choose(state, 20) for _ in range(20)} == {0}
        feed(state, [(0, 1)])
    assert {choose(state, 20) for _ in range(20)} == {0, 1}


def test_forced_exploration_reaches_every_arm():
    plays = pa.simulate(pa.Switching(3), {"": "cusum-ucb:alpha=1,threshold=inf"}, 30_000).plays[""]
    assert plays[0] == pytest.approx([10_000] * 3, abs=330)


class OwnCUSUM:
    warm_up = 20

    def __init__(self):
        self.first, self.rise, self.fall = [], 0, 0

    def update(self, reward):
        if len(self.first) < self.warm_up:
            self.first.append(reward)
            return False
        shift = reward - sum(self.first) / self.warm_up
        self.rise, self.fall = max(0, self.rise + shift - 0.1), max(0, self.fall - shift - 0.1)
        return max(self.rise, self.fall) >= 5.01


@pytest.mark.parametrize("detector", [OwnCUSUM, OwnCUSUM(), lambda: OwnCUSUM(), pa.CUSUM(0.1, 5.01, 20)])
def test_a_users_detector_plays_like_the_built_in_one(detector):
    expected = finals(pa.Flipping(), "cusum-ucb:threshold=5.01,warm_up=20,alpha=0.01", 3000, 3)
    assert finals(pa.Flipping(), pa.CDUCB(detector=detector), 3000, 3).tolist() == expected.tolist()


def test_a_detector_that_returns_nothing_is_refused():
    class Silent:
        def update(self, reward):
            pass

    with pytest.raises(pa.InputError, match=r"Silent\.update must return"):
        finals(pa.Flipping(), pa.CDUCB(detector=Silent), 10, 1)


def test_adapt_eve_without_alarms_is_ucb_tuned():
    state = feed(fresh("adapt-eve", 2), [(0, k % 2) for k in range(10)] + [(1, 0)] * 90)
    choose(state, 101)
    assert state.learners.indexes[0] == pytest.approx(0.839307)
    state, rng, seen = fresh("adapt-eve:threshold=inf", 2), np.random.default_rng(0), [[], []]
    for t in range(1, 600):
        arm = choose(state, t)
        if all(seen):
            shares = [math.log(t - 1) / len(x) for x in seen]
            radii = [math.sqrt(r * min(0.25, np.var(x) + math.sqrt(2 * r))) for r, x in zip(shares, seen)]
            assert state.learners.indexes == pytest.approx([np.mean(x) + r for x, r in zip(seen, radii)])
        seen[arm].append(rng.uniform(0.4, 0.5) + 0.1 * arm)
        feed(state, [(arm, seen[arm][-1])])


@pytest.mark.parametrize(("later", "alarms", "kept"), [([0.7, 0.5], 1, 1), ([0.0, 1.0], 0, 0)])
def test_adapt_eve_restarts_after_a_fall_and_not_after_a_rise(later, alarms, kept):
    state = fresh("adapt-eve:threshold=5,contest=60", 2)
    for t in range(1, 900):
        arm = choose(state, t)
        feed(state, [(arm, ([0.0, 0.9] if t < 700 else later)[arm])])
    assert (state.alarms.sum(), state.status[0]) == (alarms, kept)
    assert state.meta_bandit.totals[0] == 60 * alarms
    assert choose(state, 900) == np.argmax(later)


@pytest.mark.parametrize("policy", ALL)
def test_regret_never_falls_and_plays_add_up(policy):
    for problem in pa.Piecewise([[0.9, 0.1], [0.2, 0.6]], [0, 100]), pa.Switching(1), pa.Switching(500):
        for horizon in 1, 2, 400:
            result = pa.simulate(problem, policy, horizon, runs=3)
            assert (np.diff(result.regret[policy], prepend=0) >= 0).all()
            assert result.plays[policy].sum(axis=1).tolist() == [horizon] * 3


@pytest.mark.parametrize("policy", ALL)
def test_costs_are_mirrored_rewards(policy):
    table = np.array([[0, 1, 0], [1, 0, 0]])
    costs = finals(pa.Piecewise(1 - table, [0, 1500], minimize=True), policy, 3000, 2)
    assert costs.tolist() == finals(pa.Piecewise(table, [0, 1500]), policy, 3000, 2).tolist()
    assert costs.mean() < 1500


@pytest.mark.parametrize("policy", SCALED)
def test_units_do_not_matter(policy):
    def regrets(scale):
        pieces = [pa.Gaussian(scale * np.array(means), sd=scale) for means in ([-2, -3], [-4, -3])]
        return finals(pa.Piecewise(pieces, [0, 1000]), policy, 2000, 3) / scale

    assert regrets(1e-20) == pytest.approx(regrets(100))


@pytest.mark.parametrize("policy", ["ucb1", "sw-ucb:window=100"])
def test_memory_does_not_grow_with_the_horizon(policy):
    problem, peaks = pa.Piecewise([[0.5, 0.4]], [0]), []
    for horizon in 1, 10**5, 10**7:
        tracemalloc.start()
        result = pa.simulate(problem, policy, horizon)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]
    assert result.regret[policy][0, -1] == pytest.approx(0.1 * result.plays[policy][0, 1], rel=1e-10)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("d-ucb", "needs a horizon"),
        ("sw-ucb", "needs a horizon"),
        ("rexp3", "needs a horizon"),
        ("cusum-ucb:changes=2", "needs a horizon"),
        ("sw-ucb:window=2", "at least 3 rounds"),
        ("sw-ucb:window=1e12", "at most"),
        ("sw-ucb:window=10,changes=2", "either window or changes"),
        ("d-ucb:gamma=1.1", "gamma"),
        ("rexp3:variation=-1", "variation"),
        ("cusum-ucb:warm_up=0", "warm_up"),
        ("pht-ucb:alpha=2", "alpha"),
        ("cd-ucb:detector=cusm", "Did you mean 'cusum'"),
        ("cd-ucb:detector=3", "method update"),
        ("adapt-eve:threshold=0", "threshold"),
    ],
)
def test_bad_parameters(policy, cause):
    with pytest.raises(pa.InputError, match=cause):
        as_policy(policy).start(pa.Switching(3).structure)
