import math

import numpy as np
import polyarm as pa
import pytest
from arm_tools import agrees, choose, feed, finals, fresh
from polyarm.core.seeding import noise_key
from polyarm.policies.names import as_policy

NINE = pa.Bandit(pa.Bernoulli(np.arange(1, 10) / 10))
RARE = pa.Bandit(pa.Bernoulli([0.01] * 3 + [0.02] * 3 + [0.05] * 3 + [0.1]))
BETA = pa.Bandit(pa.Beta(np.arange(1, 10), 2))
ANY_NOISE = ["ucb1", "kl-ucb", "thompson", "epsilon-greedy"]
UNIT_ONLY = ["exp3", "ucboost-d", "ucboost-epsilon"]


@pytest.mark.parametrize(
    ("problem", "policy", "mean", "error"),
    [
        (NINE, "ucb1", 329.7, 1.7),
        (NINE, "kl-ucb", 58.6, 0.8),
        (NINE, "thompson", 42.4, 0.9),
        (NINE, "ucboost-d:distances=sq", 102, 2),
        (NINE, "ucboost-d", 75, 2),
        (NINE, "ucboost-epsilon", 57.0, 1.1),
        (RARE, "ucboost-d:distances=sq", 292, 3),
        (RARE, "ucboost-d", 151, 3),
        (RARE, "ucboost-epsilon:epsilon=0.001", 114, 2),
        (RARE, "kl-ucb", 108, 2),
        (BETA, "ucboost-d:distances=sq", 199, 1),
        (BETA, "ucboost-d", 200, 1),
        (BETA, "ucboost-epsilon", 159, 1),
        (BETA, "kl-ucb", 156, 1),
    ],
)
def test_regret_agrees_with_other_implementations(problem, policy, mean, error):
    assert agrees(finals(problem, policy, 10_000, 30 if "epsilon" in policy else 80), mean, error)


def test_ucb_indexes():
    history = [(0, k % 2) for k in range(10)] + [(1, 0)]
    state = feed(fresh("ucb1", 2), history)
    choose(state, 100)
    assert state.arms.indexes[0] == pytest.approx(1.459705)
    state = feed(fresh("kl-ucb:c=3", 2, family="gaussian", sd=[2, 1]), history)
    choose(state, 100)
    delta = (math.log(100) + 3 * math.log(math.log(100))) / 10
    assert state.arms.indexes[0] == pytest.approx(0.5 + 2 * math.sqrt(2 * delta))


def test_kl_ucb_at_means_of_zero_and_one():
    assert set(finals(pa.Bandit(pa.Bernoulli([0, 1])), "kl-ucb", 1000, 20)) == {1}


@pytest.mark.parametrize("policy", ["ucb1", "kl-ucb"])
@pytest.mark.parametrize("means", [[0.2, 0.1], [0.1, 0.2]])
def test_no_arm_wins_every_tie(policy, means):
    assert agrees(finals(pa.Bandit(pa.Bernoulli(means)), policy, 3, 2000), 0.145)


def test_runs_and_seeds_are_independent():
    problem = pa.Bandit(pa.Gaussian([-200, -300], sd=100))
    regrets = finals(problem, "ucb1", 3, 4000)
    assert agrees(regrets, 123.975)
    assert regrets.std() == pytest.approx(42.693, rel=0.04)
    first, second = (finals(NINE, "thompson", 2000, 6, seed) for seed in (0, 1))
    assert not set(first) & set(second)


def test_workers_share_no_random_numbers():
    problem = pa.Bandit(pa.Gaussian([1, 0]))
    alone, shared = (pa.simulate(problem, "ucb1", 3, runs=10_000, jobs=n).regret["ucb1"] for n in (1, 4))
    assert (alone == shared).all()
    assert shared[:, -1].mean() == pytest.approx(1.23975, abs=0.017)
    assert shared[:, -1].std() == pytest.approx(0.42693, abs=0.01)
    first_rewards = {problem.rewards.sampler(noise_key(0, run)).draw(1, 0) for run in range(10_000)}
    assert len(first_rewards) == 10_000


@pytest.mark.parametrize("policy", ANY_NOISE)
def test_units_do_not_matter(policy):
    means, sd = np.array([1, 0.5, 0.8]), np.array([1, 2, 0.5])
    plain = finals(pa.Bandit(pa.Gaussian(means, sd)), policy, 1000, 5)
    for scale in 1e-30, 100:
        scaled = finals(pa.Bandit(pa.Gaussian(scale * (means - 3), scale * sd)), policy, 1000, 5)
        assert scaled / scale == pytest.approx(plain)


@pytest.mark.parametrize("policy", ANY_NOISE + UNIT_ONLY)
def test_costs_are_mirrored_rewards(policy):
    costs = finals(pa.Bandit(pa.Bernoulli([0.9, 0.7, 0.98]), minimize=True), policy, 1500, 40)
    rewards = finals(pa.Bandit(pa.Bernoulli([0.1, 0.3, 0.02])), policy, 1500, 40)
    assert agrees(costs, rewards.mean(), rewards.std() / math.sqrt(40))
    assert costs.mean() < 150


@pytest.mark.parametrize("policy", ANY_NOISE)
def test_gaussian_costs(policy):
    assert finals(pa.Bandit(pa.Gaussian([5, 3, 4]), minimize=True), policy, 2000, 10).mean() < 300


@pytest.mark.parametrize("policy", ANY_NOISE + UNIT_ONLY)
def test_side_observations_are_ignored(policy):
    alone, among, rng = fresh(policy, 3, 60), fresh(policy, 3, 60), np.random.default_rng(1)
    for t in range(1, 60):
        arm, items, outcomes = choose(alone, t), rng.permutation(3), rng.random(3)
        assert choose(among, t) == arm
        feed(alone, [(arm, outcomes[items == arm][0])])
        among.update(np.array([arm]), pa.Feedback(items, outcomes, np.ones(3), None))


@pytest.mark.parametrize("policy", ANY_NOISE + UNIT_ONLY)
def test_one_arm_and_one_round(policy):
    assert finals(pa.Bandit(pa.Bernoulli([0.5])), policy, 50, 1) == 0
    assert finals(NINE, policy, 1, 1) <= 0.8


def test_thompson_posteriors():
    state = feed(fresh("thompson", 2), [(0, 1)])
    assert agrees(np.array([choose(state, 2) == 0 for _ in range(2000)]), 2 / 3)
    learner = pa.Thompson().start(pa.bandit_structure(1, family="gaussian", sd=100))
    for outcome in -100, -400, -250, -250:
        learner.update([0], pa.Feedback([0], [outcome]))
    draws = np.array([(learner.select(), learner.state.draws[0])[1] for _ in range(4000)])
    assert agrees(draws, -250)
    assert draws.std() == pytest.approx(50, rel=0.05)


def test_epsilon_greedy_explores_all_arms_at_its_rate():
    certain = pa.Bandit(pa.Bernoulli([1] + [0] * 8))
    expected = 8 / 9 * np.minimum(1, 135 / np.arange(1, 1001)).sum()
    assert agrees(finals(certain, "epsilon-greedy", 1000, 200), expected)
    plays = pa.simulate(certain, {"": "epsilon-greedy:epsilon=0.18"}, 1000, runs=200).plays[""]
    assert plays[:, 1:].mean(axis=0) == pytest.approx(np.full(8, 21), abs=1.5)


def test_exp3_probabilities():
    state = feed(fresh("exp3:gamma=0.3", 3), [(0, 1)])
    assert [state.probability(arm) for arm in range(3)] == pytest.approx([0.382072, 0.308964, 0.308964], 2e-6)
    assert fresh("exp3", 9, 10_000).gamma == pytest.approx(0.033924, abs=1e-6)


def test_exp3_follows_its_formula_past_overflow_and_draws_from_it():
    state, log_weights = fresh("exp3:gamma=0.9", 3), np.zeros(3)

    def probabilities():
        weights = np.exp(log_weights - log_weights.max())
        return 0.1 * weights / weights.sum() + 0.3

    for arm in [0, 1, 2] * 900 + [1, 1]:
        log_weights[arm] += 0.3 / probabilities()[arm]
        feed(state, [(arm, 1)])
    assert log_weights.max() > 710
    assert [state.probability(arm) for arm in range(3)] == pytest.approx(probabilities())
    state = feed(fresh("exp3:gamma=0.2", 5), [(1, 1)] * 9 + [(4, 1)] * 4)
    draws = np.array([choose(state, 14) for _ in range(2000)])
    assert all(agrees(draws == arm, state.probability(arm)) for arm in range(5))


@pytest.mark.parametrize("policy", UNIT_ONLY)
@pytest.mark.parametrize("rewards", [pa.Gaussian([0.4, 0.5], sd=0.01), pa.Uniform([0, 1], [1, 2])])
def test_other_rewards_are_refused(policy, rewards):
    with pytest.raises(pa.InputError, match=r"rewards in \[0, 1\].*ucb1"):
        pa.simulate(pa.Bandit(rewards), policy, 10)


def test_a_live_learner_refuses_bad_updates_and_loses_nothing():
    learner = pa.KLUCB().start(NINE.structure)
    for action, items, outcomes in [
        *(([0], [0], [outcome]) for outcome in (1.01, -0.01, math.nan, math.inf, "a", 10**400)),
        ([9], [9], [1]),
        ([-1], [-1], [1]),
        ([0.5], [0.5], [1]),
        ([0], [1], [1]),
        ([0], [0], [1, 1]),
    ]:
        with pytest.raises(pa.InputError):
            learner.update(action, pa.Feedback(items, outcomes))
    assert learner.rounds == learner.state.table.statistics.counts.sum() == 0
    for arm in 3, [3], (3,), np.array([3]), np.int32(3):
        learner.update(arm, pa.Feedback(arm, 0.25))
    assert (learner.rounds, learner.state.table.statistics.sums[3]) == (5, 1.25)


@pytest.mark.parametrize("policy", ["kl-ucb", "thompson"])
def test_a_live_learner_repeats_the_first_run(policy):
    from polyarm.core.seeding import noise_key

    learner, noise = as_policy(policy).start(BETA.structure, seed=4), BETA.rewards.sampler(noise_key(4, 0))
    plays = np.zeros(9)
    for t in range(1, 301):
        action = learner.select()
        plays[action] += 1
        learner.update(action, pa.Feedback(action, [noise.draw(t, int(action[0]))]))
    assert plays.tolist() == pa.simulate(BETA, policy, 300, seed=4).plays[policy][0].tolist()


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("ucboost-d:distances=lb+t", "must hold one of"),
        ("ucboost-d:distances=hh", "Did you mean 'h'"),
        ("ucboost-d:distances=3", "Unknown distance"),
        ("ucboost-epsilon:epsilon=1", "epsilon"),
        ("ucboost-epsilon:epsilon=0", "epsilon"),
        ("ucb1:c=-1", "c must"),
        ("exp3:gamma=0", "gamma"),
        ("exp3", "needs a horizon"),
        ("epsilon-greedy:epsilon=2", "epsilon"),
    ],
)
def test_bad_parameters(policy, cause):
    with pytest.raises(pa.InputError, match=cause):
        as_policy(policy).start(NINE.structure)


def test_labels_and_other_structures():
    assert pa.UCBoostD(distances=["lb", "h", "bq"]).label == "ucboost-d"
    assert as_policy(pa.UCBoostD(distances={"t", "sq"}).label) == pa.UCBoostD(distances="sq+t")
    pairs = pa.SemiBandit(pa.MSets(3, 2), pa.Bernoulli([0.1, 0.2, 0.3])).structure
    assert all("one at a time" in as_policy(name).refusal(pairs) for name in ANY_NOISE + UNIT_ONLY)


def test_greedy_rounds_play_a_best_mean_and_share_ties():
    state, rng = fresh("epsilon-greedy:epsilon=0", 3), np.random.default_rng(0)
    feed(state, [(0, 1), (1, 1), (2, 0)])
    assert {choose(state, 4) for _ in range(30)} == {0, 1}
    for t in range(4, 300):
        means = state.statistics.means
        assert means[choose(state, t)] == means.max()
        feed(state, [(rng.integers(3), rng.integers(2))])
