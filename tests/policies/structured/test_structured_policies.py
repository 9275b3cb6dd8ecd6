import cvxpy as cp
import numpy as np
import polyarm as pa
import pytest
from polyarm.core.seeding import noise_key
from polyarm.policies.names import as_policy
from scipy.optimize import brentq
from scipy.special import rel_entr

KL = {
    "gaussian": lambda a, b: (a - b) ** 2 / 2,
    "bernoulli": lambda a, b: rel_entr(a, b) + rel_entr(1 - a, 1 - b),
    "poisson": lambda a, b: rel_entr(a, b) + b - a,
    "exponential": lambda a, b: a / b - 1 - np.log(a / b),
}
REWARDS = dict(zip(KL, (pa.Gaussian, pa.Bernoulli, pa.Poisson, pa.Exponential)))
X = np.linspace(0, 1, 7)
HILL = 0.7 - abs(X - 0.35) / 2
LIPSCHITZ = pa.Lipschitz.between(X, 0.6)
CONCAVE = pa.Polyhedron(np.diff(np.eye(7), 2, axis=0), 0)
MODELS = pa.FiniteSet([[0.5, 0.4, 0.1], [0.5, 0.6, 0.3], [0.3, 0.4, 0.5], [0.5, 0.45, 0.7]])

every_family = pytest.mark.parametrize("family", KL)
both_ways = pytest.mark.parametrize("minimize", [False, True])


def hill(family, means_set, minimize=False):
    return pa.StructuredBandit(REWARDS[family](1 - HILL if minimize else HILL), means_set, minimize)


def rounds(env, name, n_rounds):
    """Yield each round of a live learner that has seen every arm: t, its counts and means, and its choice."""
    learner, world = as_policy(name).start(env.structure), env.world(3, 10**4)
    arms = np.tile(np.arange(len(env.means)), 12)
    learner.warm_start(arms, [world.step(t + 1, arms[t : t + 1]).outcomes[0] for t in range(len(arms))])
    for t in range(len(arms) + 1, len(arms) + n_rounds):
        action = learner.select()
        yield t, learner.counts, learner.estimates, action[0]
        learner.update(action, world.step(t, action))


def largest(family, mean, sign, excess):
    """Return the furthest q from the mean, in the sign's direction, with no positive ``excess``."""
    end = (
        (1 - 1e-13 if family == "bernoulli" else 50.0)
        if sign > 0
        else -50.0
        if family == "gaussian"
        else 1e-13
    )
    if excess(mean) >= 0:
        return mean
    return end if excess(end) < 0 else brentq(excess, mean, end, xtol=1e-12)


@every_family
@both_ways
def test_imed_plays_the_least_index(family, minimize):
    for _, counts, means, arm in rounds(hill(family, LIPSCHITZ, minimize), "imed", 200):
        indexes = counts * KL[family](means, means.min() if minimize else means.max()) + np.log(counts)
        assert indexes[arm] == pytest.approx(indexes.min())


@every_family
@both_ways
def test_osub_follows_its_paper(family, minimize):
    leads, sign, n_checked = np.zeros(7), -1 if minimize else 1, 0
    env = hill(family, pa.Unimodal(), minimize)
    learner, world = pa.OSUB().start(env.structure), env.world(5, 200)
    learner.warm_start(np.tile(np.arange(7), 9), np.tile(env.means, 9))
    for t in range(1, 120):
        counts, means, action = learner.counts, learner.estimates, learner.select()
        leader = (learner.state.near.leads - leads).argmax()
        leads[leader] += 1
        assert sign * means[leader] == pytest.approx((sign * means).max())
        if leads[leader] % 3 == 1:
            assert action[0] == leader
        else:
            indexes = {
                k: sign
                * largest(
                    family,
                    means[k],
                    sign,
                    lambda q, n=counts[k], mean=means[k], led=leads[leader]: (
                        n * KL[family](mean, q) - np.log(led)
                    ),
                )
                for k in range(max(leader - 1, 0), min(leader + 2, 7))
            }
            assert indexes[action[0]] == pytest.approx(max(indexes.values()))
            n_checked += 1
        learner.update(action, world.step(t, action))
    assert n_checked > 60


@every_family
@both_ways
def test_ckl_ucb_follows_its_paper(family, minimize):
    sign, better = (-1, np.minimum) if minimize else (1, np.maximum)
    for t, counts, means, arm in rounds(hill(family, LIPSCHITZ, minimize), "ckl-ucb", 40):

        def index(k, t=t, counts=counts, means=means):
            def excess(q):
                raised = better(means, q - sign * 0.6 * abs(X - X[k]))
                return counts @ KL[family](means, raised) - np.log(t)

            return sign * largest(family, means[k], sign, excess)

        indexes, allowed = np.array([index(k) for k in range(7)]), set()
        for leader in np.flatnonzero(np.isclose(sign * means, (sign * means).max())):
            above = np.flatnonzero(indexes > indexes[leader] + 1e-9)
            allowed |= set(above[counts[above] == counts[above].min()]) if len(above) else {leader}
        assert arm in allowed


def test_uts_samples_the_posterior_of_the_leader_and_its_neighbours():
    learner = pa.UTS().start(hill("bernoulli", pa.Unimodal()).structure)
    ones = np.array([7, 5, 8, 6, 7, 7, 0])
    learner.warm_start(np.repeat(np.arange(7), 10), (np.arange(10) < ones[:, None]).ravel())
    arms = np.array([learner.select()[0] for _ in range(6000)])
    assert (arms[1::2] == 2).all()
    draws = np.random.default_rng(0).beta(ones[1:4] + 1, 11 - ones[1:4], (50_000, 3))
    chances = np.bincount(1 + draws.argmax(axis=1), minlength=7) / len(draws)
    assert np.bincount(arms[::2], minlength=7) / 3000 == pytest.approx(chances, abs=0.03)


def assessed(env, counts, means):
    """Return the rivals of structured IMED after so many plays with these averages, and the leader."""
    rivals = pa.StructuredIMED().start(env.structure).state.decision.rivals
    rivals.arms.counts[:], rivals.arms.values[:] = counts, means
    return rivals, rivals.find.call(())


@pytest.mark.parametrize("kind", ["linear", "concave"])
def test_the_fit_and_the_alternatives_are_those_of_cvxpy(kind):
    rng = np.random.default_rng(1)
    features, sd, counts = rng.normal(size=(7, 3)), rng.uniform(0.5, 2, 7), rng.integers(1, 30, 7)
    truth, means_set = (features[:, 0], pa.Linear(features)) if kind == "linear" else (HILL, CONCAVE)
    means = truth + rng.normal(size=7) * sd / np.sqrt(counts)
    rivals, leader = assessed(pa.StructuredBandit(pa.Gaussian(truth, sd), means_set), counts, means)
    x = cp.Variable(7)
    inside = [x == features @ cp.Variable(3)] if kind == "linear" else [cp.diff(x, 2) <= 0]
    cost = cp.Minimize(counts / sd**2 / 2 @ (x - means) ** 2)
    cp.Problem(cost, inside).solve()
    fitted = x.value.copy()
    assert rivals.confusion.fitted == pytest.approx(fitted, abs=1e-4)
    assert leader == fitted.argmax()
    checked = np.flatnonzero(rivals.confusion.exists)
    for rival in checked:
        pin = [x[leader] == fitted[leader]] * (kind == "linear")
        cp.Problem(cost, [*inside, *pin, x[rival] >= x[leader]]).solve()
        assert rivals.confusion.alternatives[rival] == pytest.approx(x.value, abs=1e-3)
    assert len(checked) >= 5


@pytest.mark.parametrize(
    "env",
    [
        hill("bernoulli", LIPSCHITZ),
        hill("exponential", LIPSCHITZ, minimize=True),
        hill("poisson", pa.Unimodal()),
        pa.StructuredBandit(pa.Bernoulli([0.5, 0.4, 0.1]), MODELS),
        pa.StructuredBandit(pa.Gaussian([1, 0.6, 0, 0, -0.3]), pa.Sparse(3)),
    ],
    ids=lambda env: env.structure.model,
)
def test_without_noise_structured_imed_explores_as_the_bound_asks(env):
    state = pa.StructuredIMED().start(env.structure).state
    counts, best, gaps = state.arms.counts, env.values.argmax(), env.values.max() - env.values
    counts[:], state.arms.values[:] = 1.0, env.values
    for level in np.linspace(5, 700, 60):
        counts[best] = np.exp(level)
        while (arm := state.choose.call((3,))) != best:
            counts[arm] += 1 + counts[arm] / 100
    assert counts @ gaps / 700 == pytest.approx(pa.lower_bound(env).value, rel=0.06)


def test_structured_imed_explores_the_worst_arm_where_optimism_ends():
    env = pa.load("end-of-optimism")
    regret = pa.simulate(env, ["structured-imed"], 10**6, runs=10).regret["structured-imed"][:, -1]
    assert regret.mean() < 1.2 * 8 * np.log(10**6)  # With no structure, the constant is 202.


@pytest.mark.parametrize(
    ("name", "needs"),
    [
        ("osub", "Unimodal"),
        ("uts", "Unimodal"),
        ("ckl-ucb", "Lipschitz"),
        ("structured-imed", "StructuredBandit"),
    ],
)
def test_a_policy_refuses_means_that_it_is_not_for(name, needs):
    with pytest.raises(pa.InputError, match=needs):
        as_policy(name).start(pa.bandit_structure(3, family="bernoulli"))


def test_too_many_arms_are_refused():
    env = pa.StructuredBandit(pa.Gaussian(np.arange(2001.0)), pa.Unimodal())
    assert "at most 2,000 arms" in pa.StructuredIMED().misfit(env.structure) + pa.OSSB().misfit(env.structure)


SETS = {
    "unimodal": pa.Unimodal(),
    "two modes": pa.Multimodal(None, 2),
    "lipschitz": LIPSCHITZ,
    "concave": CONCAVE,
    "sparse": pa.Sparse(7),
    "finite": pa.FiniteSet([HILL, HILL[::-1], np.where(X == 1, 0.9, HILL)]),
    "union": pa.Union([CONCAVE, pa.FiniteSet([np.where(X == 1, 0.9, HILL)])]),
    "ball": pa.ConvexSet(lambda means: [cp.norm(means) <= 1.7]),
}


@pytest.mark.slow
@every_family
@pytest.mark.parametrize("name", ["structured-imed", "ossb"])
@pytest.mark.parametrize("means_set", SETS)
def test_no_run_sticks_to_a_wrong_arm(means_set, name, family):
    env, horizon = hill(family, SETS[means_set]), 200_000
    regret = pa.simulate(env, [name], horizon, runs=3).regret[name][:, -1]
    assert regret.max() < horizon * np.sort(HILL.max() - HILL)[1] / 4


LEARNERS = [
    ("imed", "unimodal"),
    ("osub", "unimodal"),
    ("uts", "unimodal"),
    ("ckl-ucb", "lipschitz"),
    *(("structured-imed", each) for each in ("unimodal", "lipschitz", "finite", "concave")),
]


def play(learner, world, times, exclude=None):
    arms = []
    for t in times:
        action = learner.select(exclude=exclude)
        learner.update(action, world.step(t, action))
        arms.append(int(action[0]))
    return arms


@pytest.mark.slow
@pytest.mark.parametrize(("name", "means_set"), [*LEARNERS, ("ossb", "lipschitz"), ("ossb", "concave")])
def test_a_live_learner_is_the_simulated_one_and_can_be_saved(name, means_set, tmp_path):
    env = hill("bernoulli", SETS[means_set])
    learner, world = as_policy(name).start(env.structure, 600), env.world(noise_key(0, 0), 600)
    arms = play(learner, world, range(1, 301))
    learner.save(tmp_path / "learner.npz")
    copy = pa.load_learner(tmp_path / "learner.npz")
    arms += play(learner, world, range(301, 601))
    assert play(copy, world, range(301, 601)) == arms[300:]
    assert pa.simulate(env, [name], 600).regret[name][0, -1] == pytest.approx((HILL.max() - HILL)[arms].sum())


@pytest.mark.slow
@pytest.mark.parametrize(("name", "means_set"), LEARNERS)
def test_a_learner_finds_the_best_arm_that_is_up_and_takes_late_feedback(name, means_set):
    env = hill("gaussian", SETS[means_set])
    env = pa.StructuredBandit(pa.Gaussian(HILL, sd=0.1), env.means_set)
    arms = play(as_policy(name).start(env.structure), env.world(1, 2000), range(1, 2001), exclude=[2, 1])
    assert not {1, 2} & set(arms)
    assert arms.count(3) > 1600
    assert pa.simulate(env, [name], 20_000, runs=3, delay=50).regret[name][:, -1].max() < 100
