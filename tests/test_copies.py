"""A copy of any public object goes on as the original does, or is refused."""

import copy
import gc
import pickle
import re
import subprocess
import sys

import cloudpickle
import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.envs.files.catalog import examples
from polyarm.policies.base import fitting

COPIERS = {
    "deepcopy": copy.deepcopy,
    "pickle": lambda value: pickle.loads(pickle.dumps(value)),
    "pickle 5": lambda value: pickle.loads(pickle.dumps(value, 5)),
    "cloudpickle": lambda value: pickle.loads(cloudpickle.dumps(value)),
}
HORIZON = 60


class Wrapper:
    """A user's state around a built-in one."""

    def __init__(self, inner):
        self.inner = inner

    def select(self, t, context):
        return self.inner.select(t, context)

    def update(self, action, feedback):
        self.inner.update(action, feedback)


def wrapped(policy, structure, seed):
    class Wrapping(pa.Policy):
        def state(self, structure, horizon, rng):
            return Wrapper(policy.state(structure, horizon, rng))

    return Wrapping().start(structure, HORIZON, seed)


def played(learner, world, rounds):
    actions = []
    for t in rounds:
        action = learner.select(world.context(t))
        learner.update(action, world.step(t, action))
        actions.append(action.tolist())
    return actions


def check_learner(env, learner, copier, seed, split):
    """The worlds are twins, since one may have a state of its own."""
    worlds = env.world(seed, HORIZON), env.world(seed, HORIZON)
    for t, action in enumerate(played(learner, worlds[0], range(1, split)), 1):
        worlds[1].context(t)
        worlds[1].step(t, np.array(action))
    twin = copier(learner)
    expected = played(learner, worlds[0], range(split, HORIZON))
    del learner
    assert played(twin, worlds[1], range(split, HORIZON)) == expected


def check_episode(env, copier, seed, split):
    game = pa.to_gymnasium(env, HORIZON)
    game.reset(seed=seed)
    game.action_space.seed(seed)
    for _ in range(split):
        game.step(game.action_space.sample())
    twin = copier(game)
    for _ in range(HORIZON - split):
        action = game.action_space.sample()
        np.testing.assert_equal(twin.step(action), game.step(action))


def check_problem(env, policy, copier, seed):
    result = pa.simulate(env, {"": policy}, HORIZON, seed=seed)
    twin, policy = copier(result), copier(policy)
    again = pa.simulate(twin.problem, {"": policy}, HORIZON, seed=seed)
    assert result.regret[""].tolist() == twin.regret[""].tolist() == again.regret[""].tolist()


@settings(derandomize=True, max_examples=30, database=None)
@given(
    st.sampled_from(["matching-5x5", "beta-9", "graph-star"]),
    st.sampled_from(list(COPIERS.values())),
    st.integers(0, 2**32),
    st.integers(1, HORIZON - 1),
)
def test_a_copy_goes_on_as_the_original_does(example, copier, seed, split):
    env = pa.load(example)
    policy = pa.UCBN() if example == "graph-star" else pa.CUCB()
    check_problem(env, policy, copier, seed)
    check_learner(env, policy.start(env.structure, HORIZON, seed), copier, seed, split)
    check_learner(env, wrapped(policy, env.structure, seed), copier, seed, split)
    check_episode(env, copier, seed, split)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("example", examples())
def test_on_every_example_and_policy(example):
    env = pa.load(example)
    for copier in COPIERS.values():
        check_episode(env, copier, 1, 20)
        for policy in fitting(env.structure).values():
            check_problem(env, policy, copier, 1)
            try:
                check_learner(env, wrapped(policy, env.structure, 1), copier, 1, 20)
            except (pa.InputError, TypeError) as error:
                assert re.search("cannot (be copied|pickle|avoid items)", str(error))  # noqa: PT017


@pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)
def test_copies_of_a_sets_oracles_and_of_a_bound_outlive_the_originals(copier):
    env = pa.load("matching-5x5")
    bound, best, weights = pa.lower_bound(env), env.best_action.tolist(), env.values.copy()
    text, (bound, oracle, optimiser) = (
        str(bound),
        copier((bound, env.actions.oracle, env.structure.optimiser())),
    )
    del env
    gc.collect()
    out = np.zeros(5, np.int64)
    oracle.argmax(weights, np.zeros(25, np.int8), out)
    assert sorted(out) == sorted(optimiser.best(weights, np.random.default_rng(0))) == best
    assert (bound.verify(), str(bound)) == (True, text)


def test_a_wrapped_state_goes_on_in_another_process():
    env = pa.load("matching-5x5")
    state = pa.CUCB().state(env.structure, None, np.random.default_rng(0))
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).select(1, None).tolist())"
    answer = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(state))
    assert answer.decode().strip() == str(state.select(1, None).tolist())
