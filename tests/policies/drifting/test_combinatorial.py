import numpy as np
import polyarm as pa
import pytest

ACTIONS = pa.MSets(6, 2, exact=True)
MEANS = np.array([0.9, 0.8, 0.5, 0.4, 0.2, 0.1])
DRIFTING = pa.Piecewise([MEANS, MEANS[::-1]] * 2, lengths=[3000] * 4, actions=ACTIONS)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("sw-cucb:changes=0,c=1.5", "cucb"), ("sw-cts:changes=0", "cts")]
)
def test_a_policy_that_expects_no_change_is_the_original(ours, theirs):
    plays = pa.simulate(DRIFTING, [ours, theirs], 4000).plays
    assert np.array_equal(plays[ours], plays[theirs])


@pytest.mark.parametrize("policy", [pa.SWCUCB(window=17), pa.DCUCB(gamma=0.4)], ids=["window", "discount"])
def test_each_choice_has_the_greatest_index_of_its_formula(policy):
    structure = pa.SemiBanditStructure(ACTIONS, family="gaussian", sd=0.5, minimize=True)
    learner, rng = policy.start(structure), np.random.default_rng(0)
    seen, outcomes = np.zeros((2, 400, 6))
    for t in range(400):
        action, ages = learner.select(), t - 1 - np.arange(t)
        weights = ages < 17 if policy.name == "sw-cucb" else 0.4**ages
        counts = weights @ seen[:t]
        if counts.all():
            indexes = weights @ outcomes[:t] / counts - np.sqrt(0.6 * np.log(weights.sum() + 1) / counts)
            assert indexes[action].sum() == pytest.approx(np.sort(indexes)[:2].sum())
        else:
            assert not counts[action].all()
        seen[t, action], outcomes[t, action] = 1, rng.normal(MEANS[action], 0.5)
        learner.update(action, pa.Feedback(action, outcomes[t, action]))


def test_forgetting_beats_cts_under_drift():
    regret = pa.simulate(DRIFTING, ["cts", "sw-cts", "d-cts", "cd-cts"], 12_000, runs=5).regret
    stationary = regret.pop("cts")[:, -1].mean()
    assert all(each[:, -1].mean() < stationary / 2 for each in regret.values())


def test_a_detector_restarts_only_the_item_that_changed():
    learner = pa.CDCUCB().start(pa.SemiBanditStructure(ACTIONS, family="gaussian", sd=1))
    learner.warm_start([0, 1] * 300, [1, 1] * 200 + [1, 4] * 100)
    assert learner.state.memory.alarms.tolist() == [0, 1, 0, 0, 0, 0]
    assert learner.state.totals.means[:2].tolist() == [1, 4]


def test_bad_parameters_are_refused():
    with pytest.raises(pa.InputError, match="either window or changes"):
        pa.SWCUCB(window=10, changes=2)
    with pytest.raises(pa.InputError, match="needs a horizon, or else a value for gamma"):
        pa.DCTS().start(DRIFTING.structure)


def test_the_default_window_on_routes_follows_the_shortest_route():
    ring = pa.Paths([(k, (k + 1) % 20) for k in range(20)], 0, 2)
    structure = pa.SemiBanditStructure(ring, family="bernoulli", minimize=True)
    wanted = 2 * np.sqrt(20 / 2 * 10_000 * np.log(10_000) / 4)
    assert pa.SWCTS(changes=4).span(structure, 10_000, "window") == pytest.approx(wanted)
