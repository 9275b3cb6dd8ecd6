"""A user's compiled state, built on the oracle or on ESCB's decision, and a user's compiled action set."""

import copy
import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import polyarm as pa
import pytest


@pa.compiled
class Sums(NamedTuple):
    escb: Any
    sd: Any
    sums: Any
    counts: Any

    def select(self, t, context):
        variances = 2 * math.log(max(t, 2)) * self.sd**2 / self.counts
        return self.escb.best(self.sums / self.counts, variances)

    def update(self, action, feedback):
        for k, item in enumerate(feedback.items):
            self.sums[item] += feedback.outcomes[k]
            self.counts[item] += 1


@dataclass(frozen=True)
class OwnESCB(pa.Policy):
    def state(self, structure, horizon, rng):
        return Sums(pa.compiled_escb(structure, rng), structure.sd, *np.zeros((2, structure.n_items)))


@pytest.mark.parametrize("name", ["matching-gaussian", "routing-gaussian"])
def test_escb_from_its_part_plays_as_escb_does_here_and_on_a_worker(name):
    policies = {"own": OwnESCB(), "sent": cloudpickle.loads(cloudpickle.dumps(OwnESCB())), "": "escb"}
    plays = pa.simulate(pa.load(name), policies, 300, runs=2).plays
    assert plays["own"].tolist() == plays["sent"].tolist() == plays[""].tolist()


def test_a_copy_of_its_learner_goes_on_alone():
    env = pa.load("matching-gaussian")

    def play(learner):
        for _ in range(30):
            learner.update(action := learner.select(), pa.Feedback(action, env.means[action]))
            yield sorted(action)

    list(play(learner := OwnESCB().start(env.structure)))
    twin = copy.deepcopy(learner)
    assert list(play(twin)) == list(play(learner))


@pytest.mark.parametrize("sign", [1, -1])
def test_the_parts_agree_with_enumeration(sign):
    actions, rng = pa.Matchings(3, 3), np.random.default_rng(0)
    structure = pa.SemiBandit(actions, pa.Gaussian(np.zeros(9)), minimize=sign < 0).structure
    oracle, escb = pa.compiled_oracle(structure, rng), pa.compiled_escb(structure, rng)
    for means, variances in zip(rng.normal(size=(20, 9)), rng.exponential(3, (20, 9))):
        totals = {tuple(x): (sign * means[x].sum(), math.sqrt(variances[x].sum())) for x in actions}
        assert tuple(sorted(oracle.best(means))) == max(totals, key=totals.get)
        assert tuple(sorted(escb.best(means, variances))) == max(totals, key=lambda x: sum(totals[x]))
    ones = np.ones(9)
    for values in np.ones(10), math.nan * ones, -sign * math.inf * ones:
        with pytest.raises(pa.InputError, match="The oracle"):
            oracle.best(values)
    for means, variances in (ones, ones[:3]), (ones, -ones), (math.nan * ones, ones), (ones, math.nan * ones):
        with pytest.raises(pa.InputError, match="ESCB's decision"):
            escb.best(means, variances)
    with pytest.raises(pa.InputError, match="needs a linear semi-bandit"):
        pa.compiled_escb(pa.load("cascade-16").structure, rng)


@pa.compiled
class Pairs(NamedTuple):
    slip: str

    def argmax(self, weights, fixed, out):
        most, length, forced = -math.inf, -1, 0
        for sign in fixed:
            forced += sign == 1
        for item in range(len(weights) - 1):
            allowed = min(fixed[item], fixed[item + 1]) >= 0 and fixed[item] + fixed[item + 1] == forced
            if (allowed or self.slip == "fixed") and weights[item] + weights[item + 1] > most:
                most, length = weights[item] + weights[item + 1], 99 if self.slip == "length" else 2
                out[0], out[1] = item, item + (self.slip != "repeat")
        return length


class Neighbours(pa.ActionSet):
    n_items = 6

    def __init__(self, slip=""):
        self.slip = slip

    def kernel(self):
        return Pairs(self.slip)


def test_a_compiled_set_acts_as_the_list_of_its_actions():
    assert pa.check(Neighbours())
    rewards = pa.Gaussian([0, 1, 3, 2, 2.5, 0])
    own, listed = (
        pa.SemiBandit(each, rewards) for each in (Neighbours(), pa.Listed(6, [*itertools.pairwise(range(6))]))
    )
    assert pa.lower_bound(own).value == pytest.approx(pa.lower_bound(listed).value, rel=2e-4)
    plays = [pa.simulate(env, "cucb", 300).plays["cucb"].tolist() for env in (own, listed)]
    assert plays[0] == plays[1]


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ("fixed", "ignores `fixed`"),
        ("length", "number of items"),
        ("repeat", "distinct"),
        ([1], "cannot hold a list"),
    ],
)
def test_a_kernels_slip_is_named(slip, message):
    with pytest.raises(pa.InputError, match=message):
        pa.check(Neighbours(slip))
