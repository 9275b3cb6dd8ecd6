import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polyarm as pa
import pytest
from polyarm.core.jit import compiled


@compiled
class Statistics(NamedTuple):
    early: np.ndarray
    late: np.ndarray
    sums: np.ndarray

    def select(self, t, context):
        return self.early if t < 7 else self.late

    def update(self, action, feedback):
        self.sums[0] += feedback.outcomes[0]


@dataclass(frozen=True)
class Fixed(pa.Policy):
    early: tuple = ()
    late: tuple = ()

    def state(self, structure, horizon, rng):
        return Statistics(np.array(self.early, float), np.array(self.late, float), np.zeros(1))


DIAGONAL = (0, 6, 12, 18, 24)


@pytest.mark.parametrize(
    "wrong", [range(5), range(10), range(40), (0, 0, 6, 12, 18, 24), (10**9,), (-1,), (0.5, 6, 12, 18, 24)]
)
def test_a_compiled_policys_wrong_action_is_refused(wrong):
    env, policy = pa.load("matching-5x5"), Fixed(DIAGONAL, tuple(wrong))
    with pytest.raises(pa.InputError, match="chose badly in round 7"):
        pa.check(policy, env)


def test_a_compiled_policys_right_actions_are_not_checked_in_python(monkeypatch):
    env, other = pa.load("matching-5x5"), (1, 5, 12, 18, 24)
    monkeypatch.setattr(type(env.structure), "checked_action", None)
    result = pa.simulate(env, {"own": Fixed(DIAGONAL, other)}, 10)
    best, first, second = (env.means[list(each)].sum() for each in (env.best_action, DIAGONAL, other))
    assert result.regret["own"][0, -1] == pytest.approx(10 * best - 6 * first - 4 * second)


def test_a_compiled_policy_is_checked_live_and_can_be_copied():
    learner = Fixed((1,), (0, 1)).start(pa.bandit_structure(2, family="bernoulli"))
    for _ in range(6):
        learner.update(learner.select(), pa.Feedback([1], [1.0]))
    twin = copy.deepcopy(learner)
    assert twin.state.sums[0] == 6
    with pytest.raises(pa.InputError, match="chose badly in round 7"):
        twin.select()
