import math

import numpy as np
import polyarm as pa
import pytest
from polyarm.core.compile.link import bind
from polyarm.lowerbounds.batch import Batch
from polyarm.lowerbounds.program import Primal, program_of
from polyarm.lowerbounds.semibandit import newton
from polyarm.policies.ossb.separation import constraints_of
from scipy import optimize, special
from small_sets import small_set

MEANS = np.array([1.0, 0.5, 0.4, 0.55, 1.05, 0.45, 0.5, 0.6, 0.95])
MATCHING = pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian(MEANS, sd=0.5))
ARCS = {"directed": True, "self_loops": False}
BLURRED = [[1, 100, 100], [100, 1, 100], [0.1, 0.1, 1]]
OTHERS = {
    "plain": pa.Bandit(pa.Bernoulli([0.5, 0.3, 0.2])),
    "plain-costs": pa.Bandit(pa.Bernoulli([0.5, 0.3, 0.7]), minimize=True),
    "one-way-star": pa.GraphBandit(
        [(0, 1), (0, 2), (0, 3)], pa.Gaussian([0, 0.5, 0.5, 0.5, 1], 1), directed=True
    ),
    "apple-tasting": pa.GraphBandit([(0, 0), (0, 1)], pa.Gaussian([0.3, 0.8], 1), **ARCS),
    "loopless-cycle": pa.GraphBandit([(0, 1), (1, 2), (2, 0)], pa.Bernoulli([0.7, 0.4, 0.2]), **ARCS),
    "loopless-costs": pa.GraphBandit([(0, 1), (1, 2), (2, 0)], pa.Bernoulli([0.7, 0.4, 0.2]), True, **ARCS),
    "matrix": pa.SideObservations([1, 0.5, 0], [[1, None, None], [None, 2, None], [None, 0.5, 1]]),
    "cascade": pa.Cascade([0.1, 0.5, 0.2, 0.4, 0.1], slots=2),
    "replication": pa.Replication([0.5, 1.0, 0.3], 4, 0.1),
}


def finals(problem, policy="ossb", horizon=20_000, runs=5, seed=0):
    (regret,) = pa.simulate(problem, [policy], horizon=horizon, runs=runs, seed=seed).regret.values()
    return regret[:, -1]


def actions_played(problem, policy, horizon):
    learner, rng, played = policy.start(problem.structure), np.random.default_rng(0), []
    for _ in range(horizon):
        action = np.array(learner.select())
        learner.update(
            action, pa.Feedback(action, rng.normal(problem.means[action], problem.rewards.sd[action]))
        )
        played.append(action)
    return played


def test_on_a_matching_it_nears_the_bound_and_beats_cucb():
    regret = finals(MATCHING, horizon=50_000)
    assert regret.max() < 3 * pa.lower_bound(MATCHING).lower * math.log(50_000)
    assert regret.mean() < finals(MATCHING, "cucb", 50_000).mean()


@pytest.mark.parametrize("name", OTHERS)
def test_regret_is_of_the_size_of_the_bound(name):
    ratio = finals(OTHERS[name], runs=10).mean() / pa.lower_bound(OTHERS[name]).upper / math.log(20_000)
    assert 0.25 < ratio < 2.5


@pytest.mark.parametrize("policy", ["ossb:method=socp", "ossb:method=bundle", "ossb:method=glpg"])
def test_each_method_learns(policy):
    assert finals(MATCHING, policy, 1000, 1)[0] < 3 * pa.lower_bound(MATCHING).lower * math.log(1000)


def test_a_blurred_view_from_the_leader_is_not_taken_for_knowledge():
    # The bound is 0, since each arm shows all. A greedy learner loses thousands in some of these runs.
    assert finals(pa.SideObservations([0.5, 0.3, 0], BLURRED), runs=20).max() < 100


def test_a_leader_without_a_loop_is_played_to_see_its_rival():
    # The rival shows the leader, so playing only the rival looks like exploring, and loses 0.1 a round.
    graph = pa.FeedbackGraph.from_matrix(1 - np.eye(4), self_loops=False)
    problem = pa.GraphBandit(graph, pa.Gaussian([0.6, 0.5, 0.4, 0.3], 0.5))
    assert finals(problem, horizon=4000, runs=40).max() < 150


def test_tied_arms_that_are_costly_to_see_leave_regret_sublinear():
    problem = pa.GraphBandit([(0, 0), (0, 1), (0, 2)], pa.Gaussian([0, 0.5, 0.5], 0.5), **ARCS)
    assert finals(problem, horizon=400_000, runs=1)[0] < 0.5 * 400_000 / 20


def test_items_that_cannot_matter_are_seen_once():
    problem = pa.Bandit(pa.Gaussian([1, 0.5] + [-20] * 30, 1))
    assert pa.simulate(problem, "ossb", 5000).plays["ossb"][0, 2:].tolist() == [1] * 30


def test_an_unlucky_start_does_not_stall_it():
    assert finals(pa.Bandit(pa.Bernoulli([0.6, 0.4])), horizon=5000, runs=40).max() < 150


def test_a_seed_fixes_the_run_and_units_do_not_matter():
    regret = finals(MATCHING, horizon=2000, runs=2)
    assert np.array_equal(regret, finals(MATCHING, horizon=2000, runs=2))
    scaled = pa.SemiBandit(MATCHING.actions, pa.Gaussian(MEANS * 1024, sd=512))
    assert finals(scaled, horizon=2000, runs=2) / 1024 == pytest.approx(regret)


def test_gamma_and_epsilon_add_exploration():
    problem = pa.Bandit(pa.Gaussian([1, 0.7, -20], 1))
    usual, forced = (np.concatenate(actions_played(problem, pa.OSSB(epsilon=e), 2000)) for e in (0, 0.2))
    assert (usual == 2).sum() == 2  # ⌈ln ln (e / 3)⌉, for e from 46 to 4,854
    assert (forced == 2).sum() == pytest.approx((forced == 1).sum() / 4, abs=3)
    assert finals(OTHERS["plain"], "ossb:gamma=3").mean() > 2 * finals(OTHERS["plain"]).mean()


def test_ctrl_c_inside_a_solve_gets_through(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(newton, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        actions_played(MATCHING, pa.OSSB(), 200)


def observe(estimates, means, information, level):
    estimates.means[:], estimates.information[:], estimates.counts[:] = means, information, 1
    estimates.levels[:] = level


def evidence(values, information, gap, bernoulli):
    """The least divergence with which the values rise by the gap, found by a root search of its own."""
    if not bernoulli:
        return gap**2 / (2 / information).sum()
    if (1 - values).sum() <= gap:
        return math.inf

    def raised(slope):
        r = slope / information
        return (r - 1 + np.sqrt((1 - r) ** 2 + 4 * r * values)) / (2 * r)

    q = raised(optimize.brentq(lambda slope: (raised(slope) - values).sum() - gap, 1e-6, 1e12))
    return information @ (special.rel_entr(values, q) + special.rel_entr(1 - values, 1 - q))


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
@pytest.mark.parametrize("name", ["matchings", "exactly", "trees", "dag"])
def test_the_constraint_test_agrees_with_enumeration(name, family, minimize):
    (actions, matrix), rng = small_set(name), np.random.default_rng(1)
    lift = 1e-9 if actions.is_matroid else 0.02  # A matroid's test lifts each swap, not each action.
    bernoulli, sign = family == "bernoulli", -1 if minimize else 1
    means, information = rng.uniform(0.3, 0.7, actions.n_items), rng.uniform(50, 500, actions.n_items)
    rewards = pa.Bernoulli(means) if bernoulli else pa.Gaussian(means, 1)
    structure = pa.SemiBandit(actions, rewards, minimize).structure
    estimates, compiled_test, *_ = constraints_of(structure, "auto", np.random.default_rng(0))
    test = bind(compiled_test, "test", (0.0,))
    for _ in range(5):
        totals = sign * matrix @ means
        leader, values = matrix[totals.argmax()], 1 - means if minimize else means
        least = min(
            evidence(values[extra], information[extra], gap + lift, bernoulli)
            for extra, gap in zip(matrix > leader, totals.max() - totals)
            if extra.any()
        )
        observe(estimates, means, information, least * 1.01)
        assert test((lift,)) > 0
        observe(estimates, means, information, least * 0.99)
        assert test((lift,)) == 0
        assert np.array_equal(np.sort(estimates.proposed()), np.flatnonzero(leader))
        means = means + rng.normal(0, 0.02, len(means))


@pytest.mark.parametrize("family", [pa.Bernoulli, lambda means: pa.Gaussian(means, 1)])
def test_the_test_on_a_loopless_graph_agrees_with_the_bound(family):
    rng, verdicts = np.random.default_rng(2), set()
    for _ in range(40):
        means, information = rng.uniform(0.1, 0.9, 4), rng.uniform(50, 500, 4)
        problem = pa.GraphBandit([(0, 1), (1, 2), (2, 3), (3, 0)], family(means), **ARCS)
        information[(means.argmax() + 1) % 4] = 1e12  # The best arm shows this one for nothing.
        estimates, compiled_test, *_ = constraints_of(problem.structure, "auto", rng)
        observe(estimates, means, information, 2.0)
        passed = bind(compiled_test, "test", (0.0,))((0.0,)) == 0
        plays = Primal(Batch.singles(np.arange(4)), np.roll(information, -1) / 2)
        assert passed == (program_of(problem).separate(plays).floor >= 1)
        verdicts.add(passed)
    assert verdicts == {False, True}


@pytest.mark.parametrize("family", [pa.Bernoulli, lambda means: pa.Gaussian(means, 1)])
@pytest.mark.parametrize("name", ["matchings", "exactly", "dag"])
def test_the_constraint_test_keeps_to_the_range_as_the_bound_does(name, family):
    actions, rng, verdicts = small_set(name)[0], np.random.default_rng(3), set()
    for trial in range(12):
        means = rng.uniform(0.3, 0.7, actions.n_items)
        env = pa.SemiBandit(actions, family(means), trial % 2 == 1, mean_range=(0.28, 0.72))
        bound = pa.lower_bound(env, rtol=1e-6)
        estimates, compiled_test, *_ = constraints_of(env.structure, "auto", rng)
        for level in (0.99, 1.01):
            observe(estimates, means, bound.observations + 1e-9, level)
            violated = bind(compiled_test, "test", (0.0,))((0.0,)) > 0
            assert violated == (level > 1 and bound.upper > 0)
            verdicts.add(violated)
    assert verdicts == {False, True}


def test_no_run_sticks_to_a_worse_arm_among_rare_costs():
    problem = pa.Bandit(pa.Bernoulli([0.002, 0.005, 0.005, 0.5]), minimize=True)
    # Staying on a worse arm costs 300.
    assert finals(problem, horizon=100_000, runs=200).max() < 150


def test_on_many_spanning_trees_it_stays_below_the_bound():
    problem = pa.load("trees-190")
    assert finals(problem, horizon=100_000, runs=1)[0] < pa.lower_bound(problem).upper * math.log(100_000)


@pytest.mark.parametrize(
    ("problem", "regret"),
    [
        (pa.Bandit(pa.Bernoulli([0.3])), 0),
        (pa.Bandit(pa.Bernoulli([0.0, 1.0])), 1),
        (pa.SemiBandit(pa.Matchings(3, 3), pa.Bernoulli(np.zeros(9))), 0),
        (pa.SemiBandit(pa.Matchings(3, 3), pa.Bernoulli(np.ones(9))), 0),
        (pa.GraphBandit([(0, 0), (0, 1)], pa.Bernoulli([0, 0]), **ARCS), 0),
        (pa.GraphBandit([(0, 0), (0, 1)], pa.Bernoulli([1, 1]), **ARCS), 0),
        (pa.Cascade([0.0, 1.0], slots=2), 0),
    ],
)
def test_means_at_the_ends_and_single_actions(problem, regret):
    assert finals(problem, horizon=500, runs=1)[0] == regret


@pytest.mark.parametrize(
    ("policy", "problem", "message"),
    [
        (pa.OSSB(), pa.Cascade([0.1, 0.2, 0.3], slots=2, conjunctive=True), "disjunctive"),
        (pa.OSSB(), pa.GraphBandit([(0, 0)], pa.Bernoulli([0.1, 0.2]), **ARCS), "no arm shows 1"),
        (pa.OSSB(), pa.ErdosRenyiBandit(0.5, pa.Bernoulli([0.1, 0.2])), "no lower-bound program"),
        (pa.OSSB(method="bundle"), OTHERS["plain"], "needs Gaussian rewards"),
        (pa.OSSB(method="glpg"), OTHERS["matrix"], "only the method 'auto'"),
        (pa.OSSB(solver="ortools:glop"), OTHERS["cascade"], "closed form"),
    ],
)
def test_refusals_give_their_reason(policy, problem, message):
    with pytest.raises(pa.InputError, match=message):
        policy.start(problem.structure)


@pytest.mark.parametrize(
    "bad", [{"method": "lp"}, {"solver": "x"}, {"gamma": -1}, {"epsilon": 1}, {"lift": -1}]
)
def test_bad_parameters_are_refused(bad):
    with pytest.raises(pa.InputError, match=next(iter(bad))):
        pa.OSSB(**bad)
