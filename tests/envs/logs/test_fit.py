import copy
import json

import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.cli import cli

pytestmark = pytest.mark.filterwarnings("ignore::polyarm.envs.logs.fit.ThinData")

LINKS = [("s", "a"), ("a", "t"), ("s", "t"), ("a", "b"), ("b", "t")]


def log_of(items, outcomes, name="reward", **more):
    return pa.read_log(pd.DataFrame({"item": items, name: outcomes, **more}))


def delays(links, rows=20):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(links * rows, columns=["source", "target"])
    return table.assign(delay=rng.normal(np.tile(np.arange(len(links)) + 5.0, rows), 0.1))


@settings(derandomize=True, max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0, 1e9]))
def test_means_and_noise_are_those_of_pandas(seed, offset):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"item": rng.permutation(list("abcd") * 9), "reward": offset + rng.normal(size=36)})
    env, groups = pa.fit(pa.read_log(table)), table.groupby("item").reward
    assert list(env.actions.labels) == list("abcd")
    assert env.means == pytest.approx(groups.mean().to_numpy(), rel=1e-12)
    assert env.rewards.sd == pytest.approx(groups.std().to_numpy(), rel=1e-5)
    assert env.to_frame().standard_error.to_numpy() == pytest.approx(groups.sem().to_numpy(), rel=1e-5)


def test_links_are_joined_by_name_in_either_direction():
    table = delays([("t", "b"), ("b", "a"), ("s", "t"), ("t", "a"), ("s", "a"), ("a", "s")])
    env = pa.fit(pa.read_log(table), pa.Paths(LINKS, "s", "t"))
    assert env.means == pytest.approx([9.5, 8, 7, 6, 5], abs=0.1)
    assert (env.summary.counts.tolist(), env.minimize) == ([40, 20, 20, 20, 20], True)


@pytest.mark.parametrize(
    ("links", "graph", "message"),
    [
        ([("s", "t"), ("s", "x")], LINKS, r"\('s', 'x'\) is named in the log, but it is not an item"),
        ([("s", "t")], [("s", "t"), ("s", "t")], "is the name of 2 items"),
        ([("x", "y")], LINKS, "the items have names such as"),
        ([("s", "a")], LINKS, "Every action holds an item with no row"),
    ],
)
def test_a_log_that_does_not_fit_its_graph_is_refused(links, graph, message):
    with pytest.raises(pa.InputError, match=message):
        pa.fit(pa.read_log(delays(links)), pa.Paths(graph, "s", "t"))


def test_an_item_with_no_row_is_forbidden_or_gets_the_average():
    table, paths = delays([LINKS[0], LINKS[1], LINKS[3], LINKS[4]]), pa.Paths(LINKS, "s", "t")
    with pytest.warns(pa.ThinData, match=r"No row for 1 item \(s–t\): no action may hold"):
        assert pa.fit(pa.read_log(table), paths).best_action.tolist() == [0, 1]
    with pytest.warns(pa.ThinData, match="average of all rows"):
        env = pa.fit(pa.read_log(table), paths, unseen="average")
    assert env.means[2] == pytest.approx(table.delay.mean())
    assert env.best_action.tolist() == [2]


def test_items_of_a_set_without_names_go_by_number_or_in_sorted_order():
    assert pa.fit(log_of([3, 0, 3], [1, 1, 0]), pa.MSets(4, 2)).summary.counts.tolist() == [1, 0, 0, 2]
    assert pa.fit(log_of([10, 9, 10], [1, 1, 0]), pa.MSets(2, 1)).summary.counts.tolist() == [1, 2]
    with pytest.raises(pa.InputError, match="only numbers from 0 to 2"):
        pa.fit(log_of(["a", "b"], [1, 0]), pa.MSets(3, 1))


def test_no_click_is_not_a_mean_of_0_and_one_row_does_not_make_an_item_the_best():
    log = log_of([0] * 500 + [1] * 498 + [2], [1] * 9 + [0] * 990)
    with pytest.warns(pa.ThinData, match=r"Only the outcome 0 for 2 items \(1, 2\)"):
        env = pa.fit(log)
    rate = 9.5 / 1000
    assert env.means == pytest.approx([9 / 500, 0.5 / (498 + 0.5 / rate), 0.5 / (1 + 0.5 / rate)])
    assert pa.fit(log_of(log.items, 1 - log.outcomes)).means == pytest.approx(1 - env.means)


def test_rows_are_weighted_where_the_logger_knew_its_users(tmp_path):
    # Half of the users always click. Item 0 is shown to 80% of those, and to 20% of the others.
    items, clicks = [0] * 80 + [1] * 20 + [0] * 20 + [1] * 80, [1] * 100 + [0] * 100
    log = log_of(items, clicks, propensity=[0.8] * 80 + [0.2] * 40 + [0.8] * 80)
    with pytest.warns(pa.ThinData, match="weighted by 1 / propensity"):
        env = pa.fit(log)
    assert (env.means.tolist(), env.summary.counts.tolist()) == ([0.5, 0.5], [64, 64])
    pa.save(env, tmp_path / "fit.json")
    assert repr(pa.load(tmp_path / "fit.json")) == repr(env)


def test_few_or_equal_outcomes_get_the_pooled_noise():
    outcomes = [0, 2, 4, 6, 8] + [0.1] * 5 + [3]
    with pytest.warns(pa.ThinData, match=r"2 items \(b, c\): each gets the noise pooled"):
        env = pa.fit(log_of(list("aaaaabbbbbc"), outcomes))
    assert env.rewards.variances == pytest.approx([10, 5, 5])
    with pytest.raises(pa.InputError, match="noise cannot be estimated"):
        pa.fit(log_of([0, 1], [0.3, 0.4]))
    with pytest.raises(pa.InputError, match="Bernoulli outcomes are 0 or 1"):
        pa.fit(log_of([0, 1], [1, 0.4]), family="bernoulli")


@pytest.mark.parametrize(
    ("name", "costs"),
    [(name, True) for name in ("delay_ms", "Travel time", "avgDelays", "RTTms", "response_time_ms")]
    + [("costume", False), ("watch_time", False)],
)
def test_the_name_of_the_outcome_says_whether_it_is_a_cost(name, costs):
    log = pa.read_log(pd.DataFrame({"item": [0, 0], name: [0, 1]}), outcome=name)
    assert pa.fit(log).minimize is costs
    assert pa.fit(log, minimize=not costs).minimize is not costs


@pytest.mark.parametrize("pieces", [2, "1D", ["2024-01-02"], [pd.Timestamp("2024-01-02T01:00+01:00")]])
def test_pieces_follow_the_times(pieces):
    times = pd.date_range("2024-01-01 16:00", periods=16, freq="h")
    items, clicks = list("abababab" + "aaaaaaaa"), [1, 0, 1, 0, 1, 1, 0, 0] + [0, 0, 0, 1] * 2
    env = pa.fit(log_of(items, clicks, time=times), pieces=pieces)
    assert env.starts.tolist() == [0, 8]
    assert env.means.tolist() == [[0.75, 0.25], [0.25, 0.25]]


def test_a_drift_is_not_taken_for_noise():
    rng = np.random.default_rng(0)
    log = log_of([0, 1] * 1000, rng.normal(np.repeat([0, 50], 1000), 2), time=np.arange(2000))
    assert pa.fit(log, pieces=[1000]).structure.sd == pytest.approx([2, 2], rel=0.1)
    with pytest.raises(pa.InputError, match="pieces must be"):
        pa.fit(log, pieces="12")


def test_pieces_on_routes_count_rounds_and_keep_a_link_with_no_row_out():
    table = delays([LINKS[0], LINKS[1], LINKS[2], LINKS[3]]).assign(round=np.arange(80) // 4)
    table.loc[40:, "delay"] += 10 * (table.target == "t") * (table.source == "s")
    log = pa.read_log(table)
    env = pa.fit(log, pa.Paths(LINKS, "s", "t"), pieces=2)
    assert (env.starts.tolist(), [each.tolist() for each in env.best_actions]) == ([0, 10], [[2], [0, 1]])
    assert [0, 3, 4] not in env.actions
    assert log.observations(env.actions)[0][:4].tolist() == [0, 1, 2, 3]


def two_arms(rng, rows=400):
    return log_of([0, 1] * rows, rng.normal([1.0, 0.5] * rows))


def test_the_bootstrap_agrees_with_resampling_the_rows():
    rng = np.random.default_rng(1)
    log = two_arms(rng)
    bound = pa.lower_bound(pa.fit(log, resamples=1000))
    first, second = (rng.choice(log.outcomes[log.items == arm], (4000, 400)) for arm in (0, 1))
    constants = 2 * second.var(axis=1) / (first.mean(axis=1) - second.mean(axis=1))
    assert bound.bootstrap[:2] == pytest.approx(np.quantile(constants, [0.025, 0.975]), rel=0.06)
    assert bound.verify()


def test_the_bootstrap_goes_wherever_the_bound_does(tmp_path):
    env = pa.fit(two_arms(np.random.default_rng(2)), resamples=40)
    bound = pa.lower_bound(env)
    assert bound.bootstrap.low < bound.value < bound.bootstrap.high
    pa.save(copy.deepcopy(env), path := tmp_path / "fit.toml")
    printed = (
        CliRunner().invoke(cli, ["bound", str(path), "--save", saved := str(tmp_path / "bound.json")]).output
    )
    for text in (str(bound), repr(bound), bound._repr_html_(), printed, repr(pa.load_bound(saved))):
        assert str(bound.bootstrap) in text
    as_json = json.loads(CliRunner().invoke(cli, ["bound", str(path), "--json"]).output)
    assert as_json["bootstrap"]["high"] == bound.bootstrap.high
    assert "bootstrap interval" in repr(pa.sample_bound(env))
    assert "bootstrap" not in str(pa.lower_bound(pa.Bandit(env.rewards)))


def test_a_bootstrap_that_is_cut_short_says_so(counted_time):
    bound = pa.lower_bound(pa.fit(two_arms(np.random.default_rng(2))), time_limit=0.02)
    assert (bound.status, bound.bootstrap.low, bound.bootstrap.high) == ("optimal", 0, np.inf)
    assert "cut short" in repr(bound)


def test_the_open_bandit_log(data):
    env = pa.fit(pa.read_log(data / "obd_random_men.csv"))
    assert (env.summary.counts @ env.summary.averages, env.means.min() > 0) == (pytest.approx(46), True)
    assert "9 items" in str(env)
    low, high, *_ = pa.lower_bound(env).bootstrap
    assert low < 70
    assert high > 300
