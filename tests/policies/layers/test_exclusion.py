import numpy as np
import polyarm as pa
import pytest
from polyarm.policies.base import fitting
from polyarm.policies.names import as_policy

DIAMOND = [("s", "a"), ("a", "t"), ("s", "b"), ("b", "t"), ("a", "b"), ("b", "a")]


def warmed(name, actions, rng, **noise):
    """Return a learner with random history, its estimates, and its counts."""
    structure = pa.SemiBanditStructure(actions, family="gaussian", sd=1, **noise)
    learner, items = (
        as_policy(name).start(structure),
        np.repeat(np.arange(actions.n_items), rng.integers(1, 9, actions.n_items)),
    )
    learner.warm_start(items, rng.normal(size=len(items)))
    return learner


@pytest.mark.parametrize("name", ["cucb", "escb"])
@pytest.mark.parametrize("actions", [pa.Matchings(3, 4), pa.MSets(7, 3, exact=True)], ids=repr)
def test_the_choice_has_the_greatest_index_of_the_actions_that_are_up(name, actions):
    rng = np.random.default_rng(0)
    learner = warmed(name, actions, rng)
    for _ in range(40):
        down = np.flatnonzero(rng.random(actions.n_items) < 0.35)
        up = [x for x in actions if not np.isin(x, down).any()]
        if not up:
            with pytest.raises(pa.NoFeasibleAction):
                learner.select(exclude=down)
            continue
        action = learner.select(exclude=down)
        spreads = 2 * np.log(learner.last_round) / learner.counts
        bonus = (lambda s: np.sqrt(3 * s).sum()) if name == "cucb" else (lambda s: np.sqrt(s.sum()))
        indexes = {frozenset(x): learner.estimates[x].sum() + bonus(spreads[x]) for x in up}
        assert indexes[frozenset(action)] == pytest.approx(max(indexes.values()))
        learner.update(action, pa.Feedback(action, rng.normal(size=len(action))))


@pytest.mark.parametrize("name", ["cucb", "cts", "escb"])
def test_an_unseen_item_that_is_down_or_cut_off_does_not_hold_up_learning(name):
    edges = [("s", "a"), ("a", "t"), ("s", "b"), ("b", "t"), ("s", "t")]
    structure = pa.SemiBanditStructure(pa.Paths(edges, "s", "t"), family="gaussian", sd=0.01)
    learner, means, routes = as_policy(name).start(structure), np.array([5.0, 5, 1, 1, 0]), []
    for exclude in [[("s", "a")]] * 20 + [None] * 5:
        routes.append((action := learner.select(exclude=exclude)).tolist())
        learner.update(action, pa.Feedback(action, means[action]))
    assert routes[2:] == [[2, 3]] * 18 + [[0, 1]] * 5


def check_finds_the_second_best(structure, name):
    learner, rng = as_policy(name).start(structure, 1500), np.random.default_rng(1)
    plays, means = np.zeros(5), np.array([0.1, 0.99, 0.1, 0.9, 0.1])
    for _ in range(1500):
        action = learner.select(exclude=[1])
        learner.update(action, pa.Feedback(action, rng.random(1) < means[action]))
        plays[action] += 1
    assert plays[1] == 0, name
    assert plays[3] > (300 if name == "random" else 750), name


@pytest.mark.parametrize("name", ["ucb1", "thompson"])
def test_a_policy_for_arms_finds_the_best_that_is_up(name):
    check_finds_the_second_best(pa.bandit_structure(5, family="bernoulli"), name)


@pytest.mark.slow
@pytest.mark.parametrize("forbidden", [[], [0]])
def test_every_policy_that_says_so_avoids_arms(forbidden):
    structure = pa.SemiBanditStructure(pa.MSets(5, 1, exact=True).without(forbidden), family="bernoulli")
    for name, policy in fitting(structure).items():
        if policy.takes_exclusion:
            check_finds_the_second_best(structure, name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cascade-ucb1", "cascade-kl-ucb", "cts"])
def test_a_cascade_lists_the_best_items_that_are_up(name):
    learner = as_policy(name).start(pa.CascadeStructure(5, 2))
    items = np.tile(np.arange(5), 5000)
    learner.warm_start(items, np.random.default_rng(0).random(len(items)) < 0.1 + items / 6)
    assert learner.select(exclude=[3]).tolist() == [4, 2]


def test_refusals_change_nothing():
    structure = pa.SemiBanditStructure(pa.Paths(DIAMOND, "s", "t"), family="bernoulli", minimize=True)
    learner, other = pa.CTS().start(structure), pa.CTS().start(structure)
    with pytest.raises(pa.NoFeasibleAction, match="no feasible action"):
        learner.select(exclude=[0, 2])
    with pytest.raises(pa.InputError, match="numbered from 0 to 5"):
        learner.select(exclude=[6])
    with pytest.raises(pa.InputError, match="Put it in a list"):
        learner.select(exclude=("s", "a"))
    assert all(np.array_equal(learner.select(exclude=[]), other.select()) for _ in range(20))
    with pytest.raises(pa.InputError, match=r"exp3.* cannot avoid"):
        pa.Exp3(gamma=0.1).start(pa.bandit_structure(3, family="bernoulli")).select(exclude=[0])


def test_a_python_state_with_an_optimiser_avoids_items():
    class Fixed:
        def __init__(self, structure, rng):
            self.optimiser, self.rng = structure.optimiser(), rng

        def select(self, t, context):
            return self.optimiser.best(np.arange(4.0), self.rng)

    class Own(pa.Policy):
        takes_exclusion = True

        def state(self, structure, horizon, rng):
            return Fixed(structure, rng)

    learner = Own().start(pa.SemiBanditStructure(pa.MSets(4, 2, exact=True), family="bernoulli"))
    assert sorted(learner.select(exclude=[2])) == [1, 3]
    assert sorted(learner.select()) == [2, 3]


@pytest.mark.parametrize("field", ["down", "scores"])
def test_a_python_state_with_a_mask_or_with_scores_avoids_arms(field):
    class Highest:
        def __init__(self, rng):
            self.rng = rng
            setattr(self, field, np.zeros(4, bool if field == "down" else float))

        def select(self, t, context):
            if field == "down":
                return [np.flatnonzero(~self.down)[-1]]
            self.scores[:] = range(4)
            return [3]

    class Own(pa.Policy):
        takes_exclusion = True

        def state(self, structure, horizon, rng):
            return Highest(rng)

    learner = Own().start(pa.bandit_structure(4, family="bernoulli"))
    assert [learner.select(exclude=down)[0] for down in ([3, 2], [], [3], [0])] == [1, 3, 2, 3]
