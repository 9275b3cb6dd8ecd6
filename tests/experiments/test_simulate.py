import math
from dataclasses import dataclass

import numpy as np
import polyarm as pa
import pytest
from polyarm.core.seeding import noise_key
from small_sets import NAMES, small_set

POLICIES = ["cucb", "cts", "escb", "aescb"]


def matching(unit=1.0, sign=1):
    means = np.array([0.9, 0.4, 0.3, 0.5, 0.8, 0.2, 0.1, 0.6, 0.7])
    return pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian(sign * unit * means, sd=unit / 2), minimize=sign < 0)


@pytest.mark.parametrize("name", NAMES[:-1])
@pytest.mark.parametrize("minimize", [False, True])
def test_regret_is_the_gap_of_the_plays_and_flattens(name, minimize):
    actions, matrix = small_set(name)
    means = np.random.default_rng(5).permutation(np.linspace(0.05, 0.95, actions.n_items))
    env = pa.SemiBandit(actions, pa.Bernoulli(means), minimize=minimize)
    values = -means if minimize else means
    result = pa.simulate(env, [*POLICIES, "escb-kl"], 4000, runs=2, checkpoints=[2000])
    blind = (matrix @ values).max() - (matrix @ values).mean()
    for label, regret in result.regret.items():
        assert regret[:, -1] == pytest.approx(4000 * (matrix @ values).max() - result.plays[label] @ values)
        assert 0 <= np.diff(regret).mean() / 2000 < blind / 10, label


def test_results_depend_on_seed_and_run_alone():
    together = pa.simulate(matching(), POLICIES, 300, runs=4, seed=3, jobs=2)
    for label in POLICIES:
        alone = pa.simulate(matching(), [label], 300, runs=3, seed=3)
        assert np.array_equal(alone.regret[label], together.regret[label][:3])
    assert len(set(together.regret["cts"][:, -1])) == 4


@pytest.mark.parametrize(("unit", "sign"), [(1e-6, 1), (1e7, 1), (1, -1)])
def test_units_and_direction_do_not_matter(unit, sign):
    policies = ["cucb", "escb", "aescb"] + ["cts"] * (sign > 0)
    plain, other = (pa.simulate(env, policies, 1500, runs=12) for env in (matching(), matching(unit, sign)))
    for label in policies:
        # Negated means meet the same noise, not its mirror image, so only the averages can agree.
        rel = 1e-9 if sign > 0 else 0.35
        assert other.regret[label][:, -1].mean() / unit == pytest.approx(
            plain.regret[label][:, -1].mean(), rel=rel
        )


@pytest.mark.parametrize("policy", ["escb", "aescb", "escb-kl"])
@pytest.mark.parametrize("means", [[0.2, 0.1], [0.1, 0.2]])
def test_no_item_wins_ties(policy, means):
    for actions in (pa.MSets(2, 1, exact=True), pa.SpanningTrees([(0, 1), (0, 1)])):
        env = pa.SemiBandit(actions, pa.Bernoulli(means))
        regret = pa.simulate(env, [policy], 3, runs=700).regret[policy][:, -1]
        assert regret.mean() == pytest.approx(0.145, abs=0.007)


@pytest.mark.parametrize("name", ["exactly", "trees", "matchings"])
@pytest.mark.parametrize("policy", ["cucb", "escb", "aescb"])
def test_symmetric_items_are_played_equally(name, policy):
    actions, _ = small_set(name)
    env = pa.SemiBandit(actions, pa.Bernoulli(np.ones(actions.n_items)))
    plays = pa.simulate(env, [policy], 7, runs=300).plays[policy].mean(axis=0)
    assert plays == pytest.approx(plays.mean(), rel=0.12)


def test_cucb_index():
    learner = pa.CUCB().start(pa.SemiBanditStructure(pa.MSets(3, 2), family="bernoulli"))
    costs = pa.CUCB().start(pa.SemiBanditStructure(pa.MSets(3, 2), family="bernoulli", minimize=True))
    for each, expected in ((learner, [1, 1, 0.385846]), (costs, [0, 0, 0.014154])):
        for item, outcome in [(1, 0.5)] * 10 + [(2, 0.2)] * 200:
            each.update([item], pa.Feedback([item], [outcome]))
        each.state.select(100, None)
        assert each.state.indexes == pytest.approx(expected, abs=1e-6)


def test_gaussian_posterior_uses_the_stated_noise():
    learner = pa.CTS().start(pa.bandit_structure(1, family="gaussian", sd=100))
    for outcome in (-100, -400, -200, -300):
        learner.update([0], pa.Feedback([0], [outcome]))
    rng = np.random.default_rng(0)
    draws = [learner.state.posterior.draw(0, rng) for _ in range(3000)]
    assert (np.mean(draws), np.std(draws)) == pytest.approx((-250, 50), abs=3)


def test_negative_costs_on_a_graph_with_cycles_are_learnt():
    actions = pa.Paths([(0, 1), (1, 2), (0, 2)], 0, 2)
    env = pa.SemiBandit(actions, pa.Gaussian([-1.0, 0.5, 0.2], sd=0.1), minimize=True)
    for regret in pa.simulate(env, POLICIES, 500).regret.values():
        assert regret[0, -1] < 10


@pytest.mark.parametrize("policy", [pa.CUCB(), pa.CTS(), pa.AESCB()])
def test_the_live_learner_repeats_the_simulation(policy):
    env, plays = matching(), np.zeros(9)
    learner, world = policy.start(env.structure, seed=4), env.world(noise_key(4, 0), 200)
    for t in range(1, 201):
        action = learner.select()
        plays[action] += 1
        learner.update(list(action), pa.Feedback(action, world.step(t, action).outcomes.tolist()))
    assert np.array_equal(plays, pa.simulate(env, [policy], 200, seed=4).plays[policy.label][0])


@pytest.mark.parametrize(
    ("items", "outcomes", "message"),
    [
        ([0, 1], [1], "1 outcomes for 2 items"),
        ([0, 7], [1, 0], "numbered from 0 to 2"),
        ([0, 1.5], [1, 0], "1.5"),
        ([0, 1], [1, 1.2], r"lie in \[0, 1\]"),
        ([0, 1], [1, math.nan], "finite"),
        ([0, 1], ["a", 1], "numbers"),
    ],
)
def test_a_refused_update_changes_nothing(items, outcomes, message):
    learner = pa.CUCB().start(pa.SemiBanditStructure(pa.MSets(3, 2), family="bernoulli"))
    with pytest.raises(pa.InputError, match=message):
        learner.update([0, 1], pa.Feedback(items, outcomes))
    assert learner.rounds == learner.state.statistics.counts.sum() == 0


@dataclass(frozen=True, kw_only=True)
class Always(pa.Policy):
    action: tuple

    def state(self, structure, horizon, rng):
        return self

    def select(self, t, context):
        return self.action

    def update(self, action, feedback):
        pass


def test_a_policy_in_python_runs_and_is_checked():
    result = pa.simulate(matching(), {"_fixed $": Always(action=(1, 3, 8))}, 1000)
    assert result.regret["_fixed $"][0] == pytest.approx(0.8 * result.checkpoints)
    with pytest.raises(pa.InputError, match=r"round 1: \[0, 1, 2\] is not an action"):
        pa.simulate(matching(), [Always(action=(0, 1, 2))], 10)


def test_a_set_in_python_runs_under_compiled_policies():
    actions, _ = small_set("own")
    env = pa.SemiBandit(actions, pa.Gaussian([1, 0, 1, 0, 1, 0, 1], sd=0.1))
    for plays in pa.simulate(env, POLICIES, 30).plays.values():
        assert plays[0, ::2].min() >= 25


def test_the_plot_shows_each_mean_and_the_bound():
    result = pa.simulate(matching(), ["cucb", "escb"], 500, runs=3)
    ax = result.plot(bound=pa.lower_bound(matching()), slope=False)
    ends = [line.get_ydata()[-1] for line in ax.lines]
    expected = [*(regret[:, -1].mean() for regret in result.regret.values()), 3.476876 * math.log(500)]
    assert ends == pytest.approx(expected, rel=2e-4)
    assert len(ax.collections) == 2


@pytest.mark.parametrize(
    ("policies", "options", "message"),
    [
        (["cubc"], {}, "Did you mean 'cucb'"),
        (["cucb:d=1"], {}, "parameter of cucb 'd'"),
        (["cucb:c=-1"], {}, "c must be at least 0"),
        (["escb:solver=gurobbi"], {}, "solver"),
        (["escb-kl"], {}, r"needs rewards in \[0, 1\].*cucb"),
        (["cucb", pa.CUCB()], {}, "listed twice"),
        ([], {}, "no policy"),
        (["cucb"], {"runs": 0}, "runs must be at least 1"),
        (["cucb"], {"runs": 10**9}, "GB"),
        (["cucb"], {"seed": -1}, "seed"),
    ],
)
def test_bad_requests(policies, options, message):
    with pytest.raises(pa.InputError, match=message):
        pa.simulate(matching(), policies, 10, **options)
