import copy
import pickle

import numpy as np
import polyarm as pa
import pytest
from polyarm.core.jit import is_compiled
from polyarm.core.seeding import noise_key
from polyarm.policies.base import fitting
from polyarm.policies.names import as_policy

EXAMPLES = [
    "matching-5x5", "16-of-50", "routing-uniform", "bernoulli-9", "graph-star", "graph-erdos-renyi",
    "cascade-16", "replication", "k-max", "online-greedy", "partial-monitoring", "contextual-cascade",
    "coverage-ads",
]  # fmt: skip


def play(learners, world, rounds):
    """Give each learner the same feedback, and check that they agree."""
    for t in rounds:
        context = world.context(t)
        action, *others = (learner.select(context) for learner in learners)
        assert all(np.array_equal(action, other) for other in others), t
        feedback = world.step(t, action)
        for learner in learners:
            learner.update(action, feedback)


def check_copies(env, policy):
    learner, world = policy.start(env.structure, 400, seed=3), env.world(noise_key(0, 0), 400)
    assert is_compiled(learner.state)
    play([learner], world, range(1, 151))
    copies = [pickle.loads(pickle.dumps(learner)), copy.deepcopy(learner), copy.copy(learner)]
    play([learner, *copies], world, range(151, 401))
    assert [each.rounds for each in copies] == [400] * 3


@pytest.mark.parametrize(("example", "name"), [("matching-5x5", "cts"), ("graph-star", "ucb-lp")])
def test_a_copy_goes_on_as_the_learner_does(example, name):
    check_copies(pa.load(example), as_policy(name))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Thompson sampling has no")
@pytest.mark.parametrize("example", EXAMPLES)
def test_every_learner_can_be_copied(example):
    env = pa.load(example)
    for name, policy in fitting(env.structure).items():
        # A copy of OSSB solves its next program from cold, and may find another solution.
        if (example, name) != ("matching-5x5", "ossb"):
            check_copies(env, policy)


def test_a_learner_with_a_users_detector_refuses_to_be_copied():
    class Quiet:
        def update(self, reward):
            return False

    learner = pa.CDUCB(detector=Quiet).start(pa.bandit_structure(2, family="bernoulli"))
    with pytest.raises(pa.InputError, match="cannot be copied"):
        copy.deepcopy(learner)


@pytest.mark.parametrize(
    ("example", "name", "action", "wrong", "right"),
    [
        ("matching-5x5", "cts", [0, 6, 12, 18, 24], [0, 1], [6, 0]),
        ("matching-5x5", "cts", [0, 6, 12, 18, 24], [0, 0], [0]),
        ("graph-star", "ucb-lp", [0], [0, 1], [0]),
    ],
)
def test_feedback_that_the_action_cannot_show_is_refused(example, name, action, wrong, right):
    learner = as_policy(name).start(pa.load(example).structure, 100)
    with pytest.raises(pa.InputError, match="does not show"):
        learner.update(action, pa.Feedback(wrong, np.ones(len(wrong))))
    learner.update(action, pa.Feedback(right, np.ones(len(right))))
    assert learner.rounds == 1
