"""Numbers that name their items are joined by name, and masks are read as masks."""

import networkx as nx
import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ROADS = [("a", "b"), ("b", "c"), ("a", "c")]
BY_ROAD = {("c", "a"): 0.9, ("a", "b"): 0.1, ("c", "b"): 0.2}
IN_ORDER = [0.1, 0.2, 0.9]


def routes(rewards):
    return pa.SemiBandit(pa.Paths(ROADS, "a", "c"), rewards, minimize=True)


@pytest.mark.parametrize("kind", [dict, pd.Series])
@pytest.mark.parametrize(
    "means",
    [
        lambda given: routes(pa.Gaussian(given)).means,
        lambda given: routes(pa.Gaussian([1, 2, 3], sd=given)).rewards.sd,
        lambda given: routes(pa.Uniform(0, given)).rewards.high,
        lambda given: routes(pa.Beta(given, 1)).rewards.a,
        lambda given: pa.SemiBandit(pa.SpanningTrees(ROADS), pa.Bernoulli(given)).means,
        lambda given: pa.Cascade(given, actions=pa.Paths(ROADS, "a", "c"), conjunctive=True).means,
        lambda given: pa.Influence(ROADS, given, 1, directed=False).means[:3],
        lambda given: pa.Adversarial(pa.SpanningTrees(ROADS), pa.Bernoulli(given)).losses.means,
        lambda given: pa.Adversarial(pa.SpanningTrees(ROADS), pd.DataFrame([dict(given)])).losses[0],
        lambda given: pa.PartialMonitoring(pa.SpanningTrees(ROADS), pa.Bernoulli(given)).rewards.means,
        lambda given: pa.Paths(ROADS, "a", "c").vector(given, "weights"),
    ],
)
def test_edges_are_joined_by_their_ends(kind, means):
    assert means(kind(BY_ROAD)).tolist() == IN_ORDER


def test_parameters_are_joined_to_each_other_and_name_the_items():
    means = pd.Series({"x": 1.0, "y": 2.0, "z": 3.0})
    covariance = pd.DataFrame([[0, 9, 1], [1, 1, 4], [1, 0, 1]], list("zyx"), list("xzy"))
    env = pa.SemiBandit(pa.MSets(3, 1), pa.Gaussian(means, covariance=covariance))
    assert env.rewards.covariance.tolist() == [[1, 1, 0], [1, 4, 1], [0, 1, 9]]
    assert pa.Gaussian(means, sd=means[::-1]).sd.tolist() == [1, 2, 3]
    assert env.actions.labels == list("xyz")
    assert env.actions.argmax(means[::-1], exclude=(means > 2)[::-1]).tolist() == [1]
    assert pa.SemiBandit(pa.Knapsack(means[::-1], 3), pa.Gaussian(means)).means.tolist() == [3, 2, 1]
    assert pa.Replication(means, 2, means[::-1]).structure.cost.tolist() == [1, 2, 3]
    assert pa.Partition(3, {"p": [0], "q": [1, 2]}, {"q": 2, "p": 1}).capacities.tolist() == [1, 2]
    assert pa.Polytope(covariance, means * 9).b.tolist() == [27, 18, 9]
    assert pa.GraphBandit([("z", "y"), ("y", "x")], pa.Gaussian(means)).means.tolist() == [3, 2, 1]
    assert pa.SideObservations(means, covariance + 1).rewards.sd.tolist() == [2, 5, 10]
    finite = routes(pa.Finite([0, 1], {road: [1 - p, p] for road, p in BY_ROAD.items()}))
    assert finite.means == pytest.approx(IN_ORDER)


def test_whole_numbers_are_the_items_own():
    shuffled = pd.Series([0.1, 0.2, 0.9]).iloc[[2, 0, 1]]
    assert pa.Bandit(pa.Bernoulli(shuffled)).means.tolist() == IN_ORDER
    assert routes(pa.Gaussian(shuffled.rename_axis("item"))).means.tolist() == IN_ORDER
    assert routes(pa.Gaussian(pd.Series(IN_ORDER, [0, 4, 7]))).means.tolist() == IN_ORDER
    cells = {("bo", "x"): 1, ("al", "y"): 4, ("bo", "y"): 2, ("al", "x"): 3}
    assert pa.SemiBandit(pa.Matchings(2, 2), pa.Gaussian(cells)).means.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: routes(pa.Gaussian({("a", "b"): 1, ("b", "c"): 1})), r"\('a', 'c'\) is missing"),
        (lambda: routes(pa.Gaussian(BY_ROAD | {("b", "a"): 1})), "more than once"),
        (lambda: routes(pa.Gaussian(BY_ROAD | {("b", "z"): 1})), "not an item"),
        (lambda: routes(pa.Gaussian({"p": 1, "q": 2, "r": 3})), "not those of the items"),
        (lambda: routes(pa.Gaussian(pd.Series(IN_ORDER)[::-1])), "by position"),
        (lambda: routes(pa.Gaussian(BY_ROAD, sd=[1, 2, 3])), "sd is a plain list"),
        (lambda: pa.Bandit(pa.Gaussian(pd.Series([1, 2], ["a", "a"]))), "more than once"),
        (lambda: pa.Gaussian(pd.Series([1, 2], ["a", None])), "no name"),
        (lambda: pa.SpanningTrees([(0, 1), (0, 1), (1, 2)]).argmax({(1, 2): 1, (0, 1): 1}), "of 2 items"),
        (lambda: pa.Gaussian(np.ma.masked_equal([1, 2], 2)), "masked"),
        (lambda: pa.Gaussian([1, 2], covariance=np.ma.masked_equal(np.eye(2), 0)), "masked"),
        (lambda: pa.MSets(2, 1).argmax(np.ma.masked_equal([1, 2], 2)), "masked"),
        (lambda: pa.MSets(3, 1).argmax([1, 2, 3], include=[True]), "no mask of all items"),
        (lambda: pa.Coverage(nx.Graph([("user", "page")]), [0.5], 1), "pages from users"),
        (lambda: pa.SpanningTrees([(1.0, np.nan)]), "no node"),
    ],
)
def test_doubtful_names_are_refused(make, message):
    with pytest.raises(pa.InputError, match=message):
        make()


def test_a_mask_stands_for_the_items_that_it_marks():
    sets, mask = pa.MSets(4, 2), [False, False, True, True]
    assert sets.argmax([3, -1, 5, 4], exclude=mask).tolist() == [0]
    assert sets.argmax([3, 9, 0, 0], include=np.array(mask)).tolist() == [2, 3]
    assert mask in pa.Listed(4, [[2, 3]])
    assert pa.Listed(4, [mask]).actions == [(2, 3)]
    table = {"kind": "listed", "d": 2, "actions": [[False, True]]}
    env = pa.load(
        {"kind": "semi-bandit", "actions": table, "rewards": {"family": "beta", "a": [1, 1], "b": 1}}
    )
    assert env.actions.actions == [(1,)]


def test_live_feedback_is_joined_to_the_items_seen():
    seen = []

    class Recorder(pa.Policy):
        def state(self, structure, horizon, rng):
            return self

        def update(self, action, feedback):
            seen.append(feedback.outcomes.tolist())

    learner = Recorder().start(routes(pa.Gaussian(IN_ORDER)).structure)
    by_road = {("c", "b"): 5, ("a", "b"): 4}
    for outcomes in (
        by_road,
        pd.Series(by_road),
        {1: 5, 0: 4},
        pd.Series({1: 5, 0: 4}),
        pd.Series([4, 5]),
        (4, 5),
    ):
        learner.update([0, 1], pa.Feedback([0, 1], outcomes))
    assert seen == [[4, 5]] * 6
    for outcomes, message in ({0: 4}, "missing"), (np.ma.masked_equal([4, 5], 5), "masked"):
        with pytest.raises(pa.InputError, match=message):
            learner.update([0, 1], pa.Feedback([0, 1], outcomes))


DIAMOND = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)]
COSTS, NOISE = [1.0, 2.5, 0.5, 3.0, 1.25], [0.5, 1.0, 2.0, 1.5, 0.75]


@pytest.fixture(scope="module")
def bound():
    rewards = pa.Gaussian(COSTS, NOISE)
    return pa.lower_bound(pa.SemiBandit(pa.SpanningTrees(DIAMOND), rewards, minimize=True)).value


@settings(derandomize=True, deadline=None, max_examples=10)
@given(
    st.lists(st.permutations(range(5)), min_size=3, max_size=3),
    st.lists(st.sampled_from(["#1", "% off", "São Paulo", "a,b", "007", "7", "NA"]), min_size=4, unique=True),
)
def test_reordering_and_renaming_change_no_bound(bound, orders, names):
    edges = [(names[u], names[v]) for u, v in DIAMOND]
    table = pd.DataFrame({"cost": COSTS, "sd": NOISE}, pd.MultiIndex.from_tuples(edges, names=["from", "to"]))
    listed, means, sd = (table.iloc[order] for order in orders)
    rewards = pa.Gaussian(means.cost, sd.sd)
    env = pa.SemiBandit(pa.SpanningTrees(list(listed.swaplevel().index)), rewards, minimize=True)
    assert pa.lower_bound(env).value == pytest.approx(bound)
