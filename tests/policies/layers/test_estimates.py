import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.core.clock import TimeUp
from polyarm.policies.layers.estimates import Summary, stand_ins
from polyarm.policies.names import as_policy

DIAMOND = pa.Paths([("s", "a"), ("a", "t"), ("s", "b"), ("b", "t")], "s", "t")
ROUTES = pa.SemiBanditStructure(DIAMOND, family="gaussian", sd=1, minimize=True, mean_range=(0, None))


def test_a_warm_start_is_what_the_updates_would_have_taught():
    env = pa.load("matching-5x5")
    learner, world, items, outcomes = pa.CUCB().start(env.structure), env.world(1, 200), [], []
    for t in range(1, 201):
        feedback = world.step(t, action := learner.select())
        learner.update(action, feedback)
        items, outcomes = items + feedback.items.tolist(), outcomes + feedback.outcomes.tolist()
    warm = pa.CUCB().start(env.structure)
    warm.warm_start(items, outcomes)
    assert warm.rounds == 200
    assert np.array_equal(warm.state.radii, learner.state.radii)
    assert np.array_equal(warm.counts, np.bincount(items))
    assert np.allclose(warm.estimates, np.bincount(items, outcomes) / warm.counts)
    assert warm.estimates[warm.best_action].sum() == pytest.approx(
        max(warm.estimates[x].sum() for x in env.actions)
    )


def test_items_may_be_labels_and_unseen_ones_are_not_the_best():
    learner = pa.CUCB().start(ROUTES)
    learner.warm_start([("s", "b"), ("b", "t"), ("s", "b"), ("s", "a")], [4, 7, 6, 0.1])
    assert learner.counts.tolist() == [1, 0, 2, 1]
    assert np.array_equal(learner.estimates, [0.1, np.nan, 5, 7], equal_nan=True)
    assert learner.best_action.tolist() == [2, 3]
    assert learner.select().tolist() == [0, 1]


@pytest.mark.parametrize(
    ("items", "outcomes", "message"),
    [
        ([0, 3], [1, 1], "numbered from 0 to 2"),
        ([0], [1, 1], "2 outcomes for 1"),
        ([0, 1], [1, 2], r"lie in \[0, 1\]"),
        ([0], [np.nan], "finite"),
        (["x"], [1], "'x' is named"),
    ],
)
def test_a_refused_warm_start_changes_nothing(items, outcomes, message):
    learner = pa.UCB1().start(pa.bandit_structure(3, family="bernoulli"))
    with pytest.raises(pa.InputError, match=message):
        learner.warm_start(items, outcomes)
    assert not learner.counts.any()


def test_a_log_is_joined_by_name_and_keeps_its_rounds():
    rows = [(1, "s", "b", 4.0), (1, "b", "t", 7.0), (2, "s", "a", 1.0), (3, "b", "t", 9.0)]
    log = pa.read_log(pd.DataFrame(rows, columns=["round", "source", "target", "delay"]))
    learner = pa.CUCB().start(ROUTES)
    learner.warm_start(log)
    assert np.array_equal(learner.estimates, [1, np.nan, 4, 8], equal_nan=True)
    assert learner.rounds == 3
    with pytest.raises(pa.InputError, match="either a log"):
        learner.warm_start([0, 1])


@pytest.mark.parametrize("name", ["sw-cucb:window=10", "sw-ucb:window=10"])
def test_estimates_leave_out_what_the_policy_forgot(name):
    learner = as_policy(name).start(pa.bandit_structure(3, family="bernoulli", minimize=True))
    learner.warm_start([2] + [0, 1] * 55, [0] + [0, 1] * 50 + [1, 0.25] * 5)
    assert np.array_equal(learner.estimates, [1, 0.25, np.nan], equal_nan=True)
    assert learner.best_action.tolist() == [1]
    assert learner.counts.tolist() == [55, 55, 1]


def test_sums_give_no_estimates_of_items():
    learner = pa.Random().start(pa.SumStructure(pa.MSets(4, 2, exact=True)))
    with pytest.raises(pa.InputError, match="no item's own outcome"):
        _ = learner.estimates


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(
    st.lists(st.lists(st.integers(0, 9), max_size=9), min_size=1, max_size=4),
    st.sampled_from([(-np.inf, np.inf), (0, np.inf), (0, 1)]),
)
def test_stand_ins_have_the_counts_means_and_variances(samples, support):
    def summary(samples):
        return np.array([[len(x), x.sum(), len(x) * x.var() if len(x) else 0] for x in samples]).T

    wanted = summary([np.array(each, float) % (2 if support[1] == 1 else 10) for each in samples])
    chunks = list(stand_ins(Summary(*wanted), support))
    shown = [np.concatenate([[], *(x[items == k] for items, x in chunks)]) for k in range(len(samples))]
    assert summary(shown) == pytest.approx(wanted, abs=1e-9)


def test_a_policy_that_needs_its_own_chances_refuses_a_warm_start():
    with pytest.raises(pa.InputError, match="rounds of its own choice"):
        pa.Exp3(gamma=0.1).start(pa.bandit_structure(3, family="bernoulli")).warm_start([0], [1])


@pytest.mark.parametrize("name", ["cucb", "cts"])
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_estimated_noise_costs_little_in_any_units(name, scale):
    sd = scale * np.array([0.2, 2, 1, 0.5, 2, 1])
    env = pa.SemiBandit(
        pa.MSets(6, 2, exact=True), pa.Gaussian(scale * np.array([0, 3, 1, 2, 2.5, 1]), sd=sd)
    )
    structure, regret = pa.SemiBanditStructure(env.actions, family="gaussian", sd="estimate"), 0
    for run in range(4):
        learner, world = as_policy(name).start(structure, run=run), env.world(run, 2000)
        for t in range(1, 2001):
            learner.update(action := learner.select(), world.step(t, action))
            regret += world.gap(t, action) / 4
        assert learner.sd[[1, 4]] == pytest.approx(sd[[1, 4]], rel=0.2)
    assert regret < 4 * pa.simulate(env, name, 2000, runs=20).regret[name][:, -1].mean()


def test_noise_is_estimated_only_where_that_is_sound():
    with pytest.raises(pa.InputError, match="needs no estimate"):
        pa.bandit_structure(3, family="bernoulli", sd="estimate")
    structure = pa.bandit_structure(3, family="gaussian", sd="estimate")
    with pytest.raises(pa.InputError, match="noise from drift"):
        pa.SWUCB(window=10).start(structure)
    with pytest.raises(pa.InputError, match="known noise level"):
        pa.CLUCB().start(structure)


def test_a_decision_that_runs_out_of_time_is_still_an_action():
    actions, rng = pa.Matchings(12, 12), np.random.default_rng(0)
    items = np.repeat(np.arange(144), rng.integers(1, 60, 144))
    learner = pa.ESCB().start(pa.SemiBanditStructure(actions, family="gaussian", sd=1))
    learner.warm_start(items, -1 / np.bincount(items)[items])
    cut = []
    for _ in range(16):
        assert learner.select(time_limit=0) in actions
        cut.append(learner.timed_out)
    assert any(cut)
    assert learner.select(time_limit=1e6) in actions
    assert not learner.timed_out


def test_a_solver_that_runs_out_of_time_gives_the_best_point_that_it_has(monkeypatch):
    structure = pa.SemiBanditStructure(pa.Matchings(3, 3), family="bernoulli")
    learner = pa.CUCB(solver="highspy:highs").start(structure)
    learner.warm_start(np.repeat(np.arange(9), 500), np.repeat(np.arange(9) % 4 == 0, 500))

    def stopped(session, costs):
        raise TimeUp(session.maximize(-costs).x)

    monkeypatch.setattr("polyarm.oracles.sets.modelled.best_point", stopped)
    action = learner.select(time_limit=1e6)
    assert learner.timed_out
    assert action in structure.actions
    assert learner.estimates[action].sum() == 0


def test_with_no_time_a_solver_is_asked_only_for_want_of_any_action():
    actions = pa.Polytope([[1] * 60, [-1] * 60], [30, -30])
    learner = pa.CUCB().start(pa.SemiBanditStructure(actions, family="bernoulli"))
    first = learner.select(time_limit=0)
    assert learner.timed_out
    assert np.array_equal(learner.select(time_limit=0), first)
    assert sorted([*learner.select(exclude=first, time_limit=0), *first]) == list(range(60))
    with pytest.raises(pa.NoFeasibleAction):
        learner.select(exclude=range(31), time_limit=0)
