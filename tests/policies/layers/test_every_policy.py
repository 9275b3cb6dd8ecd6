"""Each policy that fits an example goes through all the layers at once."""

from contextlib import suppress

import numpy as np
import polyarm as pa
import pytest
from polyarm.policies.base import fitting

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Thompson sampling has no")]

EXAMPLES = [
    "unimodal-line",
    "lipschitz-triangle",
    "sparse-poisson",
    "end-of-optimism",
    "routing-gaussian",
    "correlated-3-of-8",
    "route-delays",
    "cascade-routing",
    "cascade-16",
    "k-max",
    "matching-5x5",
    "graph-star",
    "graph-erdos-renyi",
    "replication",
    "online-greedy",
]


def play(learner, world, rounds, down, batch):
    """Return the actions of some rounds, in every other one of which an item is down."""
    actions, waiting = [], []
    for t in rounds:
        action = learner.select(world.context(t), exclude=down * (t % 2))
        assert not np.isin(action, down * (t % 2)).any(), learner.policy.label
        items, outcomes, precisions, context = world.step(t, action)
        waiting.append((action, pa.Feedback(items.copy(), outcomes.copy(), precisions.copy(), context)))
        actions.append(action.tolist())
        while waiting and t % batch == 0:
            learner.update(*waiting.pop())
    return actions


def item_to_take_down(learner, env):
    """Return a list of one item of the best action; or of none, if the learner cannot avoid items."""
    context = env.world(0, 1).context(1)
    if not learner.policy.takes_exclusion:
        with pytest.raises(pa.InputError, match="cannot avoid"):
            learner.select(context, exclude=[0])
        return []
    for item in getattr(env, "best_action", [0]):
        with suppress(pa.NoFeasibleAction):
            learner.select(context, exclude=[item])
            return [int(item)]
    raise AssertionError("Every item of the best action is in every action.")


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_learner_with_outages_and_late_feedback_goes_on_from_its_file(example, tmp_path):
    env = pa.load(example)
    given = {"structure": env.structure} if example in ("online-greedy", "k-max") else {}
    for name, policy in fitting(env.structure).items():
        down = item_to_take_down(policy.start(env.structure, 400), env)
        batch = 1 if policy.delay_refusal(env.structure) else 5
        learner, world = policy.start(env.structure, 400, seed=3), env.world(1, 400)
        play(learner, world, range(1, 151), down, batch)
        learner.save(tmp_path / "learner.npz")
        copy = pa.load_learner(tmp_path / "learner.npz", **given)
        ours, theirs = (play(each, world, range(151, 401), down, batch) for each in (copy, learner))
        assert ours == theirs, name
