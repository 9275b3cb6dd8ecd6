import copy
import pickle
from functools import cached_property

import numpy as np
import polyarm as pa
import pytest
from polyarm.core.frozen import Frozen

EXAMPLES = ["matching-5x5", "beta-9", "graph-star", "cascade-16", "k-max", "coverage-ads", "replication"]


def public_arrays(value, path="env"):
    if isinstance(value, np.ndarray):
        yield path, value
    elif isinstance(value, Frozen) or hasattr(value, "_asdict"):
        for name, part in (vars(value) if isinstance(value, Frozen) else value._asdict()).items():
            yield from () if name.startswith("_") else public_arrays(part, f"{path}.{name}")


@pytest.mark.parametrize("example", EXAMPLES)
def test_no_array_of_a_problem_or_of_its_copies_can_be_written_to(example):
    env = pa.load(example)
    for each in (env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        arrays = dict(public_arrays(each))
        assert "env.structure.sd" in arrays
        assert [path for path, array in arrays.items() if array.flags.writeable] == []


@pytest.mark.parametrize(
    "change",
    [
        "env.structure.sd *= 10",
        "env.best_action -= 1",
        "env.rewards.sd[:] = 5",
        "env.means[0] = 0",
        "env.actions.usable[0] = False",
        "env.best_action = [1]",
        "env.rewards.sd = 5",
        "env.minimize = True",
        "env.structure.arms = False",
        "env.actions.n_items = 99",
        "del env.rewards",
    ],
)
def test_a_problem_cannot_be_changed(change):
    means = np.array([1.0, 0.0])
    env = pa.Bandit(pa.Gaussian(means))
    means[0] = -1
    with pytest.raises(ValueError, match=r"read-only|cannot be changed"):
        exec(change, {"env": env})
    assert (env.means.tolist(), env.best_action.tolist(), env.structure.sd.tolist()) == ([1, 0], [0], [1, 1])


def test_what_a_users_subclass_adds_can_be_changed():
    class Counted(pa.Rewards):
        def __init__(self):
            super().__init__([0.5], support=(0, 1))
            self.sd = np.array([0.25])
            self.calls, self.draws = 0, np.zeros(1)

        @cached_property
        def scratch(self):
            return np.zeros(1)

    rewards = Counted()
    rewards.calls += 1
    rewards.draws[0] = rewards.scratch[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        rewards.sd[0] = 1
