import math

import numpy as np
import polyarm as pa
import pytest
from polyarm.experiments.intervals import confidence_interval

REWARDS = pa.Gaussian([0.7, 0.6, 0.5, 0.4, 0.3])
EDGELESS = pa.GraphBandit([], REWARDS)


@pytest.fixture(scope="module")
def result():
    return pa.simulate(pa.Bandit(REWARDS), "ucb1", 10**5)


def test_a_bound_at_one_horizon_is_a_point(result):
    finite = pa.lower_bound(EDGELESS, horizon=10**5, worst_case_regret=500)
    minimax = pa.lower_bound(EDGELESS, "minimax", horizon=500)
    _, first, second = result.plot(bound=[finite, minimax]).lines
    assert first.get_xydata().ravel() == pytest.approx([10**5, 8.221148])
    assert second.get_xydata().ravel() == pytest.approx([500, 50 / (8 * math.sqrt(math.e))])
    assert (first.get_marker(), first.get_label()) == ("^", "finite-time lower bound")
    assert result.plot(bound={"mine": minimax}).lines[1].get_label() == "mine"


@pytest.mark.parametrize("options", [{}, {"horizon": 100, "worst_case_regret": 5}])
def test_an_infinite_bound_is_only_named(result, options):
    blind = pa.lower_bound(pa.GraphBandit([], REWARDS, self_loops=False), **options)
    line = result.plot(bound=blind).lines[1]
    assert (len(line.get_xdata()), line.get_label()) == (0, "the lower bound is infinite")


def test_what_is_no_bound_on_regret_is_refused(result):
    with pytest.raises(pa.InputError, match="function of the round"):
        result.plot(bound=7.5)
    with pytest.raises(pa.InputError, match="counts samples"):
        result.plot(bound=pa.sample_bound(pa.Bandit(REWARDS)))


NINE = pa.load("bernoulli-9")
PATH = pa.GraphBandit([(0, 1), (1, 2)], NINE.rewards)


@pytest.mark.parametrize(
    ("problem", "policy"),
    [
        *((NINE, each) for each in (pa.OSMD(), pa.OSMD(potential="sqrt"), pa.FPL(), pa.Exp3())),
        *((PATH, each) for each in (pa.Exp3SET(), pa.ELP())),
    ],
)
def test_a_tuned_bound_holds_at_each_round_of_its_run(problem, policy):
    bound, run = policy.upper_bound(problem), pa.simulate(problem, policy, 100_000, runs=3)
    regret, curve = (line.get_ydata() for line in run.plot(bound=bound).lines)
    assert (regret <= curve).all()
    assert curve[-1] == pytest.approx(bound(100_000)) == bound(horizon=100_000)
    assert curve[0] >= bound(100_000) / 3


def test_a_tuned_bound_is_the_theorem_at_the_rate_of_the_run():
    eta = math.sqrt(2 * math.log(9) / 9e5)
    expected = math.log(9) / eta + eta * 9 * 2714 / 2
    assert pa.regret_bounds(NINE, "osmd")["entropy"](2714, horizon=10**5) == pytest.approx(expected)
    with pytest.raises(pa.InputError, match="horizon"):
        pa.OSMD().upper_bound(NINE)(10, horizon=5)


def test_bands_cover_the_mean_of_a_skewed_regret():
    pool = pa.simulate(NINE, "thompson", 3000, runs=2000).regret["thompson"][:, -1]
    for runs in 20, 50, 200:
        low, high = confidence_interval(np.random.default_rng(0).choice(pool, (runs, 4000)))
        assert 0.945 < np.mean((low <= pool.mean()) & (pool.mean() <= high)) < 0.985


@pytest.mark.parametrize("timing", [{"delay": 50}, {"batch": 50}])
def test_no_upper_bound_is_drawn_beside_late_feedback(timing, tmp_path):
    env = pa.load("bernoulli-9")
    for late in pa.simulate(env, "ucb1", 100, out=tmp_path, **timing), pa.load_results(tmp_path):
        late.plot(bound=[pa.lower_bound(env), pa.minimax_bound(env)])
        for upper in pa.UCB1().upper_bound(env), pa.regret_bounds(env, "cucb"), [pa.CUCB().upper_bound(env)]:
            with pytest.raises(pa.InputError, match="late feedback"):
                late.plot(bound=upper)
