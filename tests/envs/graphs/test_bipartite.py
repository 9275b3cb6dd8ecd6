import numpy as np
import polyarm as pa
import pytest

POLICIES = ["ucb-n", "ucb-lp", "epsilon-greedy-lp"]
OFFERS = pa.load("bipartite-offers")


def finals(problem, policies, horizon=20_000):
    return {k: v[:, -1] for k, v in pa.simulate(problem, policies, horizon, runs=3).regret.items()}


def test_actions_that_show_only_what_they_earn_are_a_semi_bandit():
    routes = pa.load("routing-uniform")
    earns = routes.actions.listed(100)
    listed = finals(pa.BipartiteBandit(earns, [[]] * len(earns), routes.rewards, minimize=True), POLICIES)
    for name, regret in finals(routes, POLICIES).items():
        assert listed[name] == pytest.approx(regret)


def test_actions_that_earn_one_item_are_a_graph_bandit():
    star = pa.load("graph-star")
    shows = [star.graph.shows.row(arm) for arm in range(len(star.means))]
    listed = finals(pa.BipartiteBandit(np.arange(len(shows))[:, None], shows, star.rewards), POLICIES)
    for name, regret in finals(star, POLICIES).items():
        assert listed[name].mean() == pytest.approx(regret.mean(), rel=0.05)


def test_side_observations_lower_regret():
    blind = pa.BipartiteBandit(OFFERS.spec()["earns"], [[]] * 5, OFFERS.rewards)
    policies = [*POLICIES, "cucb", "cts"]
    with_them, without = finals(OFFERS, policies), finals(blind, policies)
    assert all(with_them[name].mean() < without[name].mean() for name in policies)
    assert pa.UCBLP().exploration(OFFERS.structure).upper == pytest.approx(2)
    assert with_them["ucb-lp"].max() < pa.UCBLP().upper_bound(OFFERS)(20_000)


def test_a_live_learner_plays_numbers_and_takes_what_they_show():
    learner = pa.UCBN().start(pa.BipartiteStructure(3, [[0], [1, 2]], [[1], []], family="bernoulli"))
    learner.update([0], pa.Feedback([0, 1], [1, 0]))
    assert learner.select().tolist() == [1]
    with pytest.raises(pa.InputError):
        learner.update([1], pa.Feedback([0], [1]))


@pytest.mark.parametrize(
    ("earns", "shows", "message"),
    [
        ([[0], [1]], [[]], "shows has 1"),
        ([[0], []], [[], []], "empty"),
        ([[0, 0]], [[]], "twice"),
        ([[2]], [[]], "earns"),
    ],
)
def test_slips_are_refused(earns, shows, message):
    with pytest.raises(pa.InputError, match=message):
        pa.BipartiteBandit(earns, shows, pa.Bernoulli([0.1, 0.2]))
