"""Items that an infinite mean forbids."""

import pickle
from itertools import combinations
from math import inf

import numpy as np
import polyarm as pa
import pytest

K4 = list(combinations(range(4), 2))
SETS = [
    lambda: pa.MSets(6, 2),
    lambda: pa.MSets(6, 2, exact=True),
    lambda: pa.Knapsack([1, 2, 1, 2, 3, 1], 4),
    lambda: pa.Matchings(2, 3),
    lambda: pa.Paths(K4, 0, 3),
    lambda: pa.SpanningTrees(K4),
]
REWARDS = np.array([-1.0, -2.3, -inf, -0.4, -3.9, -1.7])


@pytest.mark.parametrize("make", SETS)
def test_a_forbidden_item_is_in_no_action_and_no_bound(make, tmp_path):
    whole = make()
    allowed = sorted(sorted(action.tolist()) for action in whole if 2 not in action)
    means = REWARDS + 2 * (not whole.needs_costs)
    env = pa.SemiBandit(whole, pa.Gaussian(means, sd=0.5 * np.abs(means)))
    pa.save(env, tmp_path / "p.json")
    for actions in env.actions, pa.load(tmp_path / "p.json").actions, pickle.loads(pickle.dumps(env.actions)):
        assert sorted(sorted(action.tolist()) for action in actions) == allowed
        assert actions.usable.tolist() == [any(item in action for action in allowed) for item in range(6)]
    assert means[whole.argmax(means)].sum() == max(means[action].sum() for action in allowed)
    listed = pa.SemiBandit(pa.Listed(6, allowed), env.rewards, mean_range=env.mean_range)
    bound = pa.lower_bound(env)
    bound.verify()
    assert bound.value == pytest.approx(pa.lower_bound(listed).value, rel=1e-3)


def test_a_forbidden_pair_in_a_matching():
    env = pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian([4, 1, 3, 2, inf, 5, 3, 2, 2]), minimize=True)
    assert pa.lower_bound(env).value == pytest.approx(3.244, abs=1e-3)
    learner = pa.CUCB().start(env.structure)
    for _ in range(30):
        action = learner.select()
        assert 4 not in action
        learner.update(action, pa.Feedback(action, env.means[action]))


def test_a_plain_bandits_policies_play_the_other_arms_as_if_it_were_absent():
    costs = [pa.Bandit(pa.Gaussian(means), minimize=True) for means in ([1, inf, 2, 3], [1, 2, 3])]
    assert pa.lower_bound(costs[0]).value == pytest.approx(3)
    played = []
    for env in costs:
        learner = pa.UCB1().start(env.structure)
        for _ in range(40):
            arm = learner.select()
            learner.update(arm, pa.Feedback(arm, env.means[arm]))
            played.append(env.means[arm[0]] if env.actions.usable[arm[0]] else None)
    assert played[:40] == played[40:]
    unit = [pa.Bandit(pa.Bernoulli(means)) for means in ([0.2, -inf, 0.7], [0.2, 0.7])]
    assert pa.UCB1().upper_bound(unit[0])(1000) == pa.UCB1().upper_bound(unit[1])(1000)


@pytest.mark.parametrize("whole", [pa.MSets(6, 3, exact=True), pa.SpanningTrees(K4)])
def test_a_matroid_stays_one_whose_forbidden_items_are_loops(whole):
    actions = whole.without([2])
    bases = [set(action.tolist()) for action in whole if 2 not in action]
    for items in combinations(range(6), 3):
        assert actions.rank(items) == max(len(basis.intersection(items)) for basis in bases)
    assert actions.circuit(sorted(bases[0]), 2).tolist() == []


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pa.Bandit(pa.Gaussian([1, inf])), "forbid an item with -inf"),
        (lambda: pa.Bandit(pa.Bernoulli([0.5, -inf]), minimize=True), "forbid an item with inf"),
        (lambda: pa.Gaussian([inf, inf]), "forbids every item"),
        (lambda: pa.MSets(3, 2, exact=True).without([0, 1]), "no feasible action"),
        (lambda: pa.Paths([(0, 1), (1, 2)], 0, 2).without([1]), "without a forbidden edge"),
        (lambda: pa.GraphBandit([(0, 1)], pa.Gaussian([1, -inf])), "be finite"),
        (lambda: pa.Cascade([0.5, -inf], 1), "be finite"),
    ],
)
def test_what_cannot_be_forbidden(make, message):
    with pytest.raises(pa.InputError, match=message):
        make()
