"""The learners for linear arms, correlated items and sums, against their formulas in NumPy."""

import copy
import math

import numpy as np
import polyarm as pa
import pytest
from polyarm.lowerbounds import listing
from polyarm.policies.base import fitting
from polyarm.policies.correlated.gaussian import proxy_variances
from polyarm.policies.linear.regression import fitted_means, item_fit
from polyarm.policies.names import as_policy
from scipy import stats

FEATURES = np.random.default_rng(0).standard_normal((12, 3))
ARMS = pa.StructuredBandit(
    pa.Gaussian(FEATURES @ [0.5, -0.3, 0.2], np.linspace(0.5, 2, 12)), pa.Linear(FEATURES)
)
COVARIANCE = (-0.6) ** np.abs(np.subtract.outer(range(5), range(5))) * np.outer(*[np.linspace(0.5, 1, 5)] * 2)
PAIRS = pa.SemiBandit(
    pa.MSets(5, 2, exact=True), pa.Gaussian([0.9, 0.8, 0.6, 0.5, 0.3], covariance=COVARIANCE)
)
SUMS = pa.load("route-delays")


def rounds(policy, env, horizon):
    """Yield each round with its action and feedback, before the learner is updated."""
    learner, world = as_policy(policy).start(env.structure), env.world(1, horizon)
    for t in range(1, horizon + 1):
        action = learner.select()
        yield t, action, (feedback := world.step(t, action))
        learner.update(action, pa.Feedback(feedback.items, feedback.outcomes))


def regret(env, policy, horizon, runs=3):
    return pa.simulate(env, [policy], horizon, runs=runs).regret[policy][:, -1].mean()


@pytest.mark.parametrize("policy", ["linucb", "linucb:ridge=2,alpha=1.5", "linucb:ridge=2,oful=true,norm=3"])
def test_linucb_plays_its_index(policy):
    ridge = 2.0 if "ridge" in policy else 1e-9
    information, totals = ridge * np.eye(3), np.zeros(3)
    for t, (arm,), (_, (outcome,), (precision,), _) in rounds(policy, ARMS, 300):
        inverse, radius = np.linalg.inv(information), 1.5 if "alpha" in policy else math.sqrt(2 * math.log(t))
        if "oful" in policy:
            radius = math.sqrt(2 * math.log(t) + np.linalg.slogdet(information / ridge)[1]) + 3 * ridge**0.5
        index = FEATURES @ inverse @ totals + radius * np.sqrt((FEATURES @ inverse * FEATURES).sum(axis=1))
        assert t <= 3 or index[arm] == pytest.approx(index.max())
        information += precision * np.outer(FEATURES[arm], FEATURES[arm])
        totals += precision * outcome * FEATURES[arm]


@pytest.mark.parametrize("policy", ["linucb", "lints", "ossb"])
def test_defaults_do_not_depend_on_units_or_on_a_common_offset(policy):
    features = np.column_stack([FEATURES * [1e-6, 1, 1e6], np.ones(12), FEATURES[:, 1]])
    costs = pa.Gaussian(1e-5 * (1e4 - ARMS.means), 1e-5 * ARMS.rewards.sd)
    moved = pa.StructuredBandit(costs, pa.Linear(features), minimize=True)
    assert regret(moved, policy, 2000) * 1e5 < 3 * regret(ARMS, policy, 2000) < 600


@pytest.mark.parametrize(
    "policy", ["lints", "correlated-ts", "cts-gaussian:beta=2", "bg-cts", "cts:prior_mean=1,prior_count=3"]
)
def test_draws_have_their_distribution(policy):
    """After one play of each of two actions, the second is chosen with a normal probability."""
    sigma, seen = np.array([[1, 0, 0.8], [0, 1, 0], [0.8, 0, 1]]), np.array([[1.0, 0.9], [-0.5, -0.6]])
    feedback = "sum" if policy == "lints" else "items"
    env = pa.SemiBandit(
        pa.Listed(3, [[0, 1], [0, 2]]), pa.Gaussian([0, 0, 0], covariance=sigma), feedback=feedback
    )
    learner = as_policy(policy).start(env.structure)
    for action, outcomes in zip(([0, 1], [0, 2]), seen):
        learner.update(
            action, pa.Feedback([0], [outcomes.sum()]) if policy == "lints" else pa.Feedback(action, outcomes)
        )
    level = math.log(3) + 4 * math.log(math.log(3)) + math.log(1 + math.e / 0.01)
    lead, variance = {
        "lints": (-3.0, 2 + 3.6),
        "correlated-ts": (-0.6 + 0.8 * 0.75 - 0.9, 1 + 0.36 + 0.64 / 2),
        "cts-gaussian": (-1.5, 2 * (1 + 1.8)),
        "bg-cts": (-1.5, 2 * 2.02 * level / math.log(3)),
        "cts": (-1.5 / 4, 2 / 4),
    }[policy.partition(":")[0]]
    share = np.mean([2 in learner.state.select(3, None) for _ in range(10_000)])
    assert share == pytest.approx(stats.norm.cdf(lead / variance**0.5), abs=0.015)


def test_cts_takes_a_beta_prior_for_each_item():
    learner = pa.CTS(prior_mean=[0.3, 0.6], prior_count=0.8).start(pa.bandit_structure(2, family="bernoulli"))
    first, second = stats.beta(0.24, 0.56), stats.beta(0.48, 0.32)
    expected = first.cdf(second.ppf(np.arange(0.5, 1000) / 1000)).mean()
    assert np.mean([learner.select()[0] for _ in range(10_000)]) == pytest.approx(expected, abs=0.015)


def test_correlated_items_are_fitted_by_generalised_least_squares():
    fit, information, totals = item_fit(PAIRS.structure), np.zeros((5, 5)), np.zeros(5)
    for _, action, feedback in rounds("correlated-ts", PAIRS, 50):
        fit.learn(action, feedback)
        inverse = np.linalg.inv(COVARIANCE[np.ix_(action, action)])
        information[np.ix_(action, action)] += inverse
        totals[action] += inverse @ feedback.outcomes
    assert fitted_means(fit) == pytest.approx(np.linalg.solve(information, totals), abs=1e-4)


@pytest.mark.parametrize("ridge", [None, 0.5])
def test_ols_ucb_plays_its_index(ridge):
    x = np.array([np.bincount(action, minlength=5) for action in PAIRS.actions])
    joint, totals = np.zeros((5, 5)), np.zeros(5)
    for t, action, feedback in rounds(pa.OLSUCB(ridge=ridge), PAIRS, 200):
        if (n := joint.diagonal()).all():
            level, g = math.log(t), COVARIANCE * joint / np.outer(n, n)
            if ridge:
                level += 4 * math.log(level) + math.log(1 + math.e / ridge)
                g = g.clip(0) + ridge * np.diag(COVARIANCE.diagonal() / n)
            index = x @ (totals / n) + np.sqrt(2 * level * (x @ g * x).sum(axis=1))
            assert index[x[:, action].all(axis=1)] == pytest.approx(index.max())
        joint[np.ix_(action, action)] += 1
        totals[action] += feedback.outcomes
    assert joint.diagonal().all()


def test_cucb_v_plays_its_index():
    env = pa.SemiBandit(pa.MSets(4, 2, exact=True), pa.Uniform([0, 2, 3, 3.5], [6, 4, 5, 10]), minimize=True)
    seen = [[] for _ in range(4)]
    for t, action, feedback in rounds("cucb-v", env, 1000):
        if t % 10 == 0 and all(seen):
            level = 1.2 * math.log(t) / np.array([len(each) for each in seen])
            means, variances = np.array([(np.mean(each), np.var(each)) for each in seen]).T
            index = np.maximum(means - np.sqrt(2 * variances * level) - 30 * level, 0)
            assert index[action].sum() == pytest.approx(np.sort(index)[:2].sum())
        for item, outcome in zip(action, feedback.outcomes):
            seen[item].append(outcome)
    assert index.min() > 0


def test_proxy_variances_match_enumeration():
    expected = [
        max(np.abs(COVARIANCE[item, x]).sum() for x in PAIRS.actions if item in x) for item in range(5)
    ]
    assert proxy_variances(PAIRS.structure) == pytest.approx(expected)


def test_only_learners_that_take_sums_fit_them():
    assert fitting(SUMS.structure).keys() - {"random", "fixed"} == {"lints", "linucb", "ossb"}
    with pytest.raises(pa.InputError, match=r"Feedback\(\[0\], \[total\]\)"):
        pa.LinTS().start(SUMS.structure).update(SUMS.best_action, pa.Feedback(SUMS.best_action, [1.0] * 4))


def test_a_result_names_the_policies_that_need_independent_items():
    result = pa.simulate(PAIRS, ["bg-cts", "cts-gaussian"], 10)
    for table in result, result.slopes(pa.lower_bound(PAIRS)):
        assert str(table).endswith("no guarantee on these correlated ones: bg-cts.")
    assert not pa.simulate(pa.SemiBandit(PAIRS.actions, pa.Gaussian(PAIRS.means)), ["bg-cts"], 10).caveat
    with pytest.raises(pa.InputError, match="needs independent items"):
        pa.ESCB(exploration="theory").upper_bound(PAIRS)


def test_a_sum_has_the_mean_and_the_variance_of_its_items():
    world = pa.SemiBandit(PAIRS.actions, PAIRS.rewards, feedback="sum").world(0, 10)
    totals = [world.step(t, np.array([0, 1])).outcomes[0] for t in range(1, 5000)]
    assert (np.mean(totals), np.var(totals)) == pytest.approx((1.7, COVARIANCE[:2, :2].sum()), rel=0.06)


@pytest.mark.parametrize("env", [ARMS, PAIRS, SUMS], ids=["arms", "pairs", "sums"])
def test_ossb_stays_near_the_bound(env):
    assert regret(env, "ossb", 100_000) < 3 * pa.lower_bound(env).value * math.log(100_000) + 100


def test_sets_that_are_not_listed_have_learners(monkeypatch):
    monkeypatch.setattr(listing, "MOST_ACTIONS", 3)
    routes, pairs = pa.load(SUMS.spec()), pa.load(PAIRS.spec())
    assert regret(routes, "lints", 1000) < 3 * regret(SUMS, "lints", 1000)
    assert regret(pairs, "ossb", 10_000) < 0.2 * regret(pairs, "random", 10_000)
    with pytest.raises(pa.InputError, match="few enough to list"):
        pa.OSSB().start(routes.structure)


@pytest.mark.parametrize("policy", ["lints", "linucb", "ossb"])
def test_a_copy_goes_on_as_the_original(policy):
    world, learners = SUMS.world(0, 100), [as_policy(policy).start(SUMS.structure)]
    for t in range(1, 100):
        learners += [copy.deepcopy(learners[0])] if t == 30 else []
        actions = [learner.select() for learner in learners]
        assert actions[0].tolist() == actions[-1].tolist()
        for learner in learners:
            learner.update(actions[0], world.step(t, actions[0]))


@pytest.mark.parametrize("env", [ARMS, PAIRS, SUMS], ids=["arms", "pairs", "sums"])
def test_track_and_stop_is_right_and_near_its_bound(env):
    result = pa.identify(env, by="actions", delta=1e-40, runs=2)
    assert result.certified.all()
    assert not result.wrong.any()
    assert result.least_samples < result.samples.mean() < 3 * result.least_samples


def test_a_singular_covariance_has_learners():
    env = pa.SemiBandit(PAIRS.actions, pa.Gaussian(PAIRS.means, covariance=np.ones((5, 5))))
    # A few plays show every difference exactly.
    assert max(regret(env, policy, 1000) for policy in ("ossb", "correlated-ts")) < 10
    result = pa.identify(env, by="actions", runs=3)
    assert result.certified.all()
    assert not result.wrong.any()
    assert result.samples.max() < 20


def test_a_live_search_asks_for_whole_actions():
    search = pa.TrackAndStop(by="actions").start(
        pa.SemiBanditStructure(pa.MSets(3, 2, exact=True), family="bernoulli")
    )
    with pytest.raises(pa.InputError, match="Got 1 outcomes"):
        search.tell(search.ask(), 1)
    while not search.done:
        search.tell(action := search.ask(), np.array([1, 0, 1])[action])
    assert (search.answer, search.status) == ([0, 2], "certified")


def test_a_tie_is_never_certified():
    env = pa.SemiBandit(pa.MSets(3, 2, exact=True), pa.Gaussian([1, 0.5, 0.5]), feedback="sum")
    assert pa.identify(env, max_samples=3000).statuses == ["not-certified"]
