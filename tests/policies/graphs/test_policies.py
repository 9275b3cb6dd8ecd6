import copy
import math
from itertools import combinations

import numpy as np
import polyarm as pa
import pytest
from polyarm.oracles.kernels.arcs import NO_ARCS
from polyarm.policies.base import fitting
from polyarm.policies.graphs.dominating import phase_targets
from polyarm.policies.graphs.elimination import batch
from polyarm.policies.graphs.ids import best_mixture
from scipy import integrate, special, stats
from scipy.optimize import linprog, minimize

PATH, STAR = [(0, 1), (1, 2)], [(4, leaf) for leaf in range(4)]
RING = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]
BLIND = {"ucb-n", "ts-n", "ts-u", "sweep-elimination"}
IDS = {"ids-n", "idsn-lp", "ids-lp"}
FIXED = {"ucb-lp", "epsilon-greedy-lp", "lp-tracking", "graph-elimination"}
ALL = BLIND | IDS | FIXED | {"ucb-maxn", "exp3-set", "exp3-g", "elp"}


def start(policy, edges, n, horizon=10_000, family="bernoulli", seed=0, **options):
    noise = {"sd": 1} if family == "gaussian" else {}
    structure = pa.GraphStructure(pa.FeedbackGraph(edges, n, **options), family=family, **noise)
    return policy.state(structure, horizon, np.random.default_rng(seed)), structure.graph.shows


def show(state, arm, items, outcomes, graph=NO_ARCS):
    feedback = pa.Feedback(np.array(items), np.array(outcomes, float), np.ones(len(items)), graph)
    state.update(np.array([arm]), feedback)


def play(state, graph, means, rounds, first=1):
    """Play against outcomes without noise."""
    arms = []
    for t in range(first, first + rounds):
        arms.append(int(state.select(t, graph)[0]))
        show(state, arms[-1], graph.row(arms[-1]), np.array(means)[graph.row(arms[-1])], graph)
    return arms


def probabilities(state):
    return [state.probability(arm) for arm in range(len(state.seen))]


def mean_regrets(problem, policies, horizon, runs):
    result = pa.simulate(problem, policies, horizon, runs=runs)
    return {name: regret[:, -1].mean() for name, regret in result.regret.items()}


def test_ucb_n_and_maxn_on_the_path():
    for policy, expected in (pa.UCBN(), 2), (pa.UCBMaxN(), 1):
        state, graph = start(policy, PATH, 3)
        for arm, (count, mean) in enumerate(zip((10, 14, 4), (0.5, 0.6, 0.3))):
            show(state, arm, [arm] * count, [mean] * count)
        assert state.select(15, graph).tolist() == [expected]
        assert state.indexes == pytest.approx([1.235942, 1.221984, 1.463626], abs=1e-6)


def test_maxn_plays_an_arm_that_shows_the_target():
    graph = pa.FeedbackGraph([(1, 0), (0, 2)], directed=True)
    for structure in pa.GraphStructure(graph, family="bernoulli"), pa.VaryingStructure(3, family="bernoulli"):
        state = pa.UCBMaxN().state(structure, None, np.random.default_rng(0))
        show(state, 0, [0] + [1, 2] * 100, [0.1] + [0.5, 0.9] * 100)
        assert state.select(200, graph.shows).tolist() == [1]


def test_epsilon_greedy_lp_on_the_ring():
    state, graph = start(pa.EpsilonGreedyLP(), RING, 5)
    show(state, 0, range(5), [1, 0, 0, 0, 0])
    assert state.rate / 1000 == pytest.approx(0.208333, abs=1e-6)
    shares = np.bincount([state.select(1000, graph)[0] for _ in range(10_000)]) / 10_000
    assert shares[1:] == pytest.approx(np.full(4, 0.208333 / 5), abs=0.008)


def test_ucb_lp_phases():
    assert phase_targets(10_000) == [19, 63, 207, 647, 1877, 4668]
    state, graph = start(pa.UCBLP(), STAR, 5)
    # The radius after the first phase is 0.492318, so the centre is eliminated, and goes on exploring.
    assert play(state, graph, [0.99, 0.99, 0.99, 0.99, 0], 207) == [4] * 207
    state, graph = start(pa.UCBLP(), [], 3)
    arms = play(state, graph, [0.99, 0.99 - 0.98463, 0.99 - 0.98464], 3 * 19 + 2 * 44 + 10)
    assert np.bincount(arms).tolist() == [73, 63, 19]


def test_ucb_lp_compares_the_whole_dominating_set_with_the_survivors():
    # Σz = 3. Once the two lone arms are gone, 3 > 2 · 4/2², though the centre alone shows all four survivors.
    state, graph = start(pa.UCBLP(), [(0, 4), (1, 4), (2, 4), (3, 4)], 7)
    arms = play(state, graph, [0.99] * 4 + [0, 0, 0], 3 * 19 + 44 + 4 * 144)
    assert np.bincount(arms).tolist() == [144] * 4 + [63, 19, 19]


@pytest.mark.parametrize(
    ("c", "d"), [(4, 0.05), (4.2, 0.05), (4.2, 0.04), (5, 0.2), (5, 0.22), (9, 0.7), (9, 0.8)]
)
def test_epsilon_greedy_lp_has_a_bound_if_some_alpha_meets_the_corollary(c, d):
    problem, alpha = pa.GraphBandit([], pa.Bernoulli([0.95, 0.05])), np.linspace(1.0001, 5, 10**5)
    r = 3 * (alpha - 1) ** 2 / (8 * alpha - 2)
    if (c > np.maximum(2 * alpha * d**2 / r, 4 * alpha)).any():
        assert pa.EpsilonGreedyLP(c=c, d=d).upper_bound(problem).constant == pytest.approx(0.9 * c / d**2)
    else:
        with pytest.raises(pa.InputError, match="c above 4"):
            pa.EpsilonGreedyLP(c=c, d=d).upper_bound(problem)


def test_ucb_lp_brings_each_survivor_to_its_target():
    rng = np.random.default_rng(0)
    for _ in range(5):
        edges = np.argwhere(rng.random((7, 7)) < 0.25)
        state, graph = start(pa.UCBLP(), edges, 7, horizon=200, directed=True)
        t = 1
        while not state.places[-1]:
            play(state, graph, np.full(7, 0.5), 1, t)
            t += 1
        assert state.estimates.counts.min() >= phase_targets(200)[-1]


@pytest.mark.parametrize("solver", ["auto", "ortools:glop", "cvxpy:clarabel"])
def test_lp_tracking_threshold(solver):
    for plays, expected in ((861, 138), 1), ((860, 139), 0):
        state, graph = start(pa.LPTracking(a=2.5, solver=solver), [], 2, family="gaussian")
        for arm in 0, 1:
            for _ in range(plays[arm]):
                show(state, arm, [arm], [1 - arm])
        assert state.select(1000, graph).tolist() == [expected]


def test_lp_tracking_on_the_star():
    problem = pa.GraphBandit(STAR, pa.Gaussian([3, 1, 1, 1, 0]))
    result = pa.simulate(problem, ["lp-tracking"], 10_000, runs=100)
    assert result.regret["lp-tracking"][:, -1].mean() == pytest.approx(142, abs=13)
    assert result.plays["lp-tracking"][:, 4].mean() == pytest.approx(39, abs=5)
    assert pa.LPTracking().upper_bound(problem)(10_000) == pytest.approx(116, abs=0.1)


def test_lp_tracking_follows_the_program_of_a_variance_matrix():
    problem = pa.SideObservations([1, 0.5, 0], [[1, None, None], [None, 4, None], [None, 0.5, 2]])
    plays = pa.simulate(problem, ["lp-tracking"], 10**6, runs=10).plays["lp-tracking"]
    assert np.median(plays[:, 2]) / (8.4 * math.log(10**6)) == pytest.approx(8, rel=0.2)
    assert np.median(plays[:, 1]) < 100


def test_graph_elimination_batches():
    everything, rng = np.ones(5, bool), np.random.default_rng(0)
    arms, share = batch(pa.FeedbackGraph(RING).matrix, everything, everything, "auto", rng)
    assert (sorted(arms), share) == ([0, 1, 2, 3, 4], pytest.approx(0.6))
    assert batch(pa.FeedbackGraph(STAR).matrix, everything, everything, "auto", rng)[0].tolist() == [4]
    state, graph = start(pa.GraphElimination(), RING, 5, family="gaussian")
    # After one batch the radius is 3.325467.
    play(state, graph, [0, -6.65093, -6.65094, 0, 0], 5)
    assert state.active.tolist() == [True, True, False, True, True]


def test_graph_elimination_favours_no_arm_among_equal_covers():
    states = [start(pa.GraphElimination(), [(0, 1), (0, 2), (1, 2)], 3, seed=seed) for seed in range(60)]
    assert np.bincount([state.select(1, graph)[0] for state, graph in states], minlength=3).min() >= 10


def test_graph_elimination_returns_to_an_eliminated_arm_that_shows_the_others():
    options = {"directed": True, "self_loops": False, "family": "gaussian"}
    state, graph = start(pa.GraphElimination(width=1), [(2, 0), (2, 1), (2, 2)], 3, **options)
    arms = play(state, graph, [0, 0, -100], 3000)
    assert state.active.tolist() == [True, True, False]
    # With no arm shown by a survivor, the only limit on exploring is (σ μ τ / D)^(2/3).
    assert arms.count(2) == pytest.approx(3000 ** (2 / 3), abs=2)


def test_sweeps():
    state, graph = start(pa.SweepElimination(), [], 5)
    arms = play(state, graph, [1, 0.51, 0.49, 0, 0], 5 * 369 + 2 * 1474 + 10)
    assert np.bincount(arms).tolist() == [369 + 1474 + 10, 369 + 1474, 369, 369, 369]
    state, graph = start(pa.SweepElimination(), STAR, 5)
    play(state, graph, np.zeros(5), 1000)
    # A leaf shows the centre, so a sweep takes one round if the centre comes first, and otherwise four.
    assert 1000 / state.progress[1] == pytest.approx(3.4, abs=0.25)


def bayesian(policy, edges, a, b, **options):
    state, graph = start(policy, edges, len(a), **options)
    state.posterior.first[:], state.posterior.second[:] = a, b
    state.select(1, graph)
    return state, graph


def test_information_on_the_path():
    law = bayesian(pa.IDSN(), [], [1, 1], [1, 1])[0].law
    assert [*law.chances, *law.regrets, *law.information] == pytest.approx(
        np.repeat([0.5, 1 / 6, 0.056633], 2), abs=1e-5
    )
    expected = {
        pa.IDSN(): [0.908429, 0.091571, 0],
        pa.IDSNLP(): [0.553405, 0.446595, 0],
        pa.IDSLP(): [1, 0, 0],
    }
    for policy, mixture in expected.items():
        state, graph = bayesian(policy, PATH, [5, 4, 2], [3, 3, 2])
        assert state.mixture == pytest.approx(mixture, abs=1e-4)
    assert state.law.chances == pytest.approx([0.449301, 0.312188, 0.238511], abs=1e-5)
    assert state.law.regrets == pytest.approx([0.105850, 0.159421, 0.230850], abs=1e-5)
    assert state.law.information == pytest.approx([0.018222, 0.021111, 0.041747], abs=1e-5)
    sampler, graph = bayesian(pa.TSN(), PATH, [5, 4, 2], [3, 3, 2])
    shares = np.bincount([sampler.select(1, graph)[0] for _ in range(10_000)]) / 10_000
    assert shares == pytest.approx(state.law.chances, abs=0.02)


def test_gains_sum_over_what_an_arm_shows():
    state, _ = bayesian(pa.IDSN(), [(0, 1), (0, 2)], [5, 4, 2], [3, 3, 2], directed=True)
    own = state.law.information
    assert state.gains == pytest.approx([own.sum(), own[1], own[2]])
    random = pa.VaryingStructure(3, shown="never", probability=[0.9, 0.25], family="bernoulli")
    state = pa.IDSN().state(random, None, np.random.default_rng(0))
    state.select(2, NO_ARCS)
    assert state.gains == pytest.approx(1.5 * state.law.information)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([1, 3], [4000, 9000]),
        ([7e7, 8], [3e7, 4]),
        ([500_300, 499_900], [499_700, 500_100]),
        ([3000, 2], [1, 1]),
    ],
)
def test_narrow_posteriors_match_quadrature(a, b):
    first, second = stats.beta(a[0], b[0]), stats.beta(a[1], b[1])

    def average(function):
        points = first.ppf((np.arange(4000) + 0.5) / 4000)
        return function(points).mean()

    chance = average(second.cdf)
    excess = average(lambda x: x * second.cdf(x) - second.mean() * special.betainc(a[1] + 1, b[1], x))
    law = bayesian(pa.IDSN(), [], a, b)[0].law
    assert (law.chances[0], law.regrets[1]) == pytest.approx((chance, excess), rel=1e-3)


def test_many_arms_and_normal_posteriors():
    law = bayesian(pa.IDSN(), [], np.ones(80), np.ones(80))[0].law
    assert law.regrets == pytest.approx(np.full(80, 80 / 81 - 0.5), abs=1e-4)
    law = bayesian(pa.IDSN(), [], [4, 1e6], [4e3 + 1, 1e9], family="gaussian")[0].law
    difference = stats.norm(0.25, math.sqrt(0.25 + 1e-6))
    excess = integrate.quad(difference.sf, 0, 10)[0]
    assert (law.chances[0], law.regrets[1]) == pytest.approx((difference.sf(0), excess), rel=1e-4)


def test_two_arms_suffice_for_the_best_mixture():
    rng, mixture = np.random.default_rng(0), np.zeros(5)
    for _ in range(20):
        regrets, gains = rng.random(5), rng.random(5) ** 3
        best_mixture(regrets, gains, gains.mean(), mixture, rng)
        assert mixture @ regrets == pytest.approx(
            linprog(regrets, [-gains], [-gains.mean()], [np.ones(5)], [1]).fun
        )
        best_mixture(regrets, gains, -1.0, mixture, rng)

        def ratio(p, regrets=regrets, gains=gains):
            return (p @ regrets) ** 2 / (p @ gains) / p.sum()

        assert ratio(mixture) <= minimize(ratio, np.ones(5), bounds=[(1e-9, 1)] * 5).fun * (1 + 1e-9)
    best_mixture(regrets, np.zeros(5), -1.0, mixture, rng)
    assert mixture[regrets.argmin()] == 1


@pytest.mark.parametrize("shown", ["fixed", "before", "after"])
def test_exponential_weights_on_the_path(shown):
    graph = pa.FeedbackGraph(PATH)
    structure = (
        pa.GraphStructure(graph, family="bounded")
        if shown == "fixed"
        else pa.VaryingStructure(3, shown=shown, family="bounded")
    )
    cases = {pa.Exp3SET(eta=0.5): [0.231806, 0.345815, 0.422379]}
    if shown != "after":
        cases |= {
            pa.ELP(eta=0.1, solver=solver): [0.299624, 0.409191, 0.291185]
            for solver in ("auto", "ortools:glop")
        }
    for policy, expected in cases.items():
        state = policy.state(structure, None, np.random.default_rng(0))
        state.select(1, NO_ARCS if shown == "after" else graph.shows)
        show(state, 0, [0, 1], [0.2, 0.6], graph.shows)
        assert probabilities(state) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("policy", [pa.Exp3SET(), pa.ELP(), pa.UCBMaxN()])
def test_looking_up_a_known_graph_is_the_same_as_reading_it(policy):
    rng, played = np.random.default_rng(0), []
    graphs = [np.argwhere(rng.random((6, 6)) < 0.3) for _ in range(3)]
    problem = pa.VaryingGraphBandit(graphs, pa.Bernoulli(rng.random(6)), directed=True)
    for given in (lambda graph: graph), copy.deepcopy:
        state, world = policy.state(problem.structure, 100, np.random.default_rng(1)), problem.world(0, 100)
        for t in range(1, 101):
            action = state.select(t, given(world.context(t)))
            played.append(action[0])
            state.update(action, world.step(t, action))
    assert played[:100] == played[100:]


def test_exp3_g_has_the_papers_rate_unless_a_loop_is_missing():
    for loops, ratio in (True, 2), (False, 0.5):
        state, _ = start(pa.Exp3G(), [(0, 1), (1, 2), (0, 2)], 3, self_loops=loops)
        assert (state.floors.sum(), state.eta) == pytest.approx((0.01, 0.01 * ratio))


def test_exp3_g_on_a_revealing_action():
    state, graph = start(pa.Exp3G(), [(3, arm) for arm in range(4)], 4, directed=True, self_loops=False)
    assert (state.floors[3], state.eta, state.probability(3)) == pytest.approx(
        (0.051755, 0.002679, 0.288816), abs=1e-6
    )
    show(state, 3, range(4), [1, 0, 1, 1], graph)
    assert state.weights.logs == pytest.approx([0, -0.002679 / 0.288816, 0, 0], abs=1e-5)


@pytest.mark.parametrize(
    ("problem", "names"),
    [
        (pa.GraphBandit([(0, 1), (0, 2)], pa.Bernoulli([0.3, 0.9, 0.1]), directed=True), ALL),
        (pa.GraphBandit(PATH, pa.Uniform([0.5, 0, 0.6], [1, 0.2, 1]), minimize=True), ALL),
        (
            pa.GraphBandit(PATH, pa.Gaussian([700, -200, 800], 300), minimize=True),
            ALL - {"exp3-set", "exp3-g", "elp"},
        ),
        (
            pa.GraphBandit(
                [(0, 0), (0, 1), (0, 2)], pa.Bernoulli([0.1, 0.9, 0.1]), directed=True, self_loops=False
            ),
            {"lp-tracking", "graph-elimination", "exp3-g"},
        ),
        (
            pa.SideObservations([0, 2, 0], [[1, 2, None], [None, 1, None], [0.5, 3, 1]]),
            IDS | {"ucb-n", "ucb-maxn", "ts-n", "ts-u", "lp-tracking"},
        ),
        (pa.ErdosRenyiBandit(0.3, pa.Bernoulli([0.3, 0.9, 0.1]), directed=True), ALL - FIXED),
        (pa.ErdosRenyiBandit([0, 1], pa.Bernoulli([0.3, 0.9, 0.1]), shown="never"), BLIND | IDS),
        (
            pa.VaryingGraphBandit([PATH, []], pa.Bernoulli([0.3, 0.9, 0.1]), shown="after"),
            BLIND | {"exp3-set", "exp3-g"},
        ),
        (pa.GraphBandit([(0, 0), (0, 2)], pa.Bernoulli([0.3, 0.9, 0.1]), self_loops=False), set()),
    ],
)
def test_each_policy_learns_where_it_fits_and_refuses_elsewhere(problem, names):
    assert fitting(problem.structure).keys() & ALL == names
    for name in sorted(names):
        horizon = 200 if name in IDS else 20_000
        assert pa.simulate(problem, [name], horizon).plays[name][0, 1] > 0.75 * horizon, name
    for name in sorted(ALL - names)[:1]:
        with pytest.raises(pa.InputError, match="Policies that fit"):
            pa.simulate(problem, [name], 10)


def test_a_blind_policy_plays_the_same_whenever_the_graph_is_shown():
    plays = [
        pa.simulate(
            pa.ErdosRenyiBandit(0.3, pa.Bernoulli([0.3, 0.6, 0.5]), shown=shown), sorted(BLIND), 300
        ).plays
        for shown in ("before", "never")
    ]
    assert all(np.array_equal(plays[0][name], plays[1][name]) for name in BLIND)


def test_one_arm_and_the_shortest_horizons():
    for means in [0.5], [0.5, 0.5]:
        for horizon in 1, 2, 50:
            assert set(mean_regrets(pa.GraphBandit([], pa.Bernoulli(means)), ALL, horizon, 1).values()) == {0}


def test_units_do_not_matter():
    names = sorted(ALL - {"exp3-set", "exp3-g", "elp"})
    small, large = (
        mean_regrets(
            pa.GraphBandit(RING, pa.Gaussian(unit * np.array([3, 0, 1, 2, -4]), unit)), names, 500, 1
        )
        for unit in (1.0, 2.0**-40)
    )
    assert {name: value * 2**40 for name, value in large.items()} == pytest.approx(small)


def test_no_arm_wins_ties():
    for name in sorted(ALL):
        plays = pa.simulate(pa.GraphBandit([], pa.Bernoulli([0.5, 0.5])), [name], 1, runs=60).plays[name]
        assert 15 <= plays[:, 0].sum() <= 45, name


def test_regret_is_below_the_upper_bounds():
    problem = pa.GraphBandit(RING, pa.Bernoulli([0.8, 0.5, 0.4, 0.3, 0.2]))
    policies = pa.UCBN(), pa.Exp3SET(), pa.ELP()
    for policy, regret in zip(policies, mean_regrets(problem, policies, 10_000, 10).values()):
        assert regret < policy.upper_bound(problem)(10_000)
    assert pa.Exp3SET().upper_bound(problem)(10_000) == pytest.approx(math.sqrt(2 * math.log(5) * 20_000))
    assert pa.EpsilonGreedyLP().upper_bound(problem).constant == pytest.approx(125 * 1.8 / 3)
    pair = pa.GraphBandit([(1, 2)], pa.Bernoulli([0.9, 0.5, 0.4]))
    assert pa.UCBN().upper_bound(pair).constant == pytest.approx(8 * 0.5 / 0.4**2)
    for policy in pa.EpsilonGreedyLP(d=0.4), pa.UCBLP(width=0.1), pa.Exp3G(), pa.LPTracking():
        with pytest.raises(pa.InputError, match="upper bound"):
            policy.upper_bound(problem)
    # With c / d² below 1, an arm that once looked poor stays unseen long enough for polynomial regret.
    with pytest.raises(pa.InputError, match="d below 1"):
        pa.EpsilonGreedyLP(d=3).upper_bound(pa.GraphBandit([], pa.Gaussian([0, 8], 1)))


def test_bayesian_regret_is_below_its_bound():
    rng, order = np.random.default_rng(0), list(combinations(range(5), 2))
    problems = [pa.GraphBandit(RING, pa.Bernoulli(rng.random(5))) for _ in range(30)]
    for policy, number in (pa.TSN(), 2), (pa.IDSN(), 2), (pa.IDSLP(), 5):
        bound = policy.upper_bound(problems[0])(100)
        assert bound == pytest.approx(math.sqrt(math.log(5) * 100 * number / 2))
        assert (
            np.mean([pa.simulate(each, policy, 100).regret[policy.label][0, -1] for each in problems]) < bound
        )
    directed = pa.GraphBandit(order, pa.Bernoulli(rng.random(5)), directed=True)
    assert pa.TSN().upper_bound(directed)(100) == pytest.approx(bound)


def test_routing():
    problem = pa.load("routing-uniform")
    assert len(list(problem.actions)) == 13
    assert pa.UCBLP().exploration(problem.structure).upper == pytest.approx(4)
    # Delays are five times the rewards 1 - delay / 5 in which these values are known.
    regrets = mean_regrets(
        problem, ["ucb-n:pooled=false", "ucb-n", "ucb-lp", "epsilon-greedy-lp:c=1,d=0.15"], 100_000, 5
    )
    assert [value / 5 for value in regrets.values()] == pytest.approx([947, 454, 818, 398], rel=0.03)


def test_a_semi_bandit_with_many_actions_is_refused():
    for actions in pa.MSets(50, 16), pa.MSets(13, 13):
        structure = pa.SemiBanditStructure(actions, family="bernoulli")
        assert "at most 5,000" in pa.UCBLP().refusal(structure)


def test_a_live_learner_takes_graphs_as_users_have_them():
    learner = pa.Exp3SET(eta=0.5).start(pa.VaryingStructure(3, shown="after", family="bounded"))
    with pytest.raises(pa.InputError, match="round's graph"):
        learner.update([0], pa.Feedback([0, 1], [0.2, 0.6]))
    learner.update([0], pa.Feedback([0, 1], [0.2, 0.6], context=PATH))
    assert probabilities(learner.state) == pytest.approx([0.231806, 0.345815, 0.422379], abs=1e-6)


def test_a_live_learner_knows_the_noise_of_each_arc():
    learner = pa.TSN().start(pa.MatrixStructure([[1, 4], [None, 0.5]]))
    learner.update([0], pa.Feedback([1, 0], [3.0, 1.0]))
    assert learner.state.posterior.first == pytest.approx([1, 1 / 16])
    with pytest.raises(pa.InputError, match="does not show"):
        learner.update([1], pa.Feedback([0, 1], [3.0, 1.0]))
