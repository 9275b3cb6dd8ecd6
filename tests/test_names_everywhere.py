"""Numbers that name their items reach those items in structures, priors, logs and saved learners."""

import pickle

import numpy as np
import pandas as pd
import polyarm as pa
import pytest

LINKS = [("s", "a"), ("a", "t"), ("s", "b"), ("b", "t")]
BY_LINK = pd.Series({("t", "b"): 4.0, ("s", "a"): 1.0, ("s", "b"): 3.0, ("a", "t"): 2.0})


def routes(links=LINKS):
    return pa.SemiBanditStructure(pa.Paths(links, "s", "t"), family="gaussian", sd=1, minimize=True)


@pytest.mark.parametrize("given", [BY_LINK, BY_LINK.to_dict()], ids=["series", "dict"])
def test_a_structure_joins_its_noise_by_name(given):
    paths = pa.Paths(LINKS, "s", "t")
    assert pa.SemiBanditStructure(paths, family="gaussian", sd=given).sd.tolist() == [1, 2, 3, 4]
    assert pa.SumStructure(paths, sd=given).covariance.diagonal().tolist() == [1, 4, 9, 16]


def test_arms_take_their_names_from_a_graph_a_set_of_means_or_the_noise():
    noise = {"family": "gaussian", "sd": pd.Series({"c": 3, "a": 1, "b": 2})}
    line = [("a", "b"), ("b", "c")]
    assert pa.GraphStructure(line, **noise).sd.tolist() == [1, 2, 3]
    assert pa.StructuredBanditStructure(3, pa.Unimodal(line), **noise).sd.tolist() == [1, 2, 3]
    assert pa.bandit_structure(3, **noise).actions.labels == ["c", "a", "b"]
    with pytest.raises(pa.InputError, match="'c' is named in sd"):
        pa.GraphStructure([("a", "b"), ("b", "d")], **noise)


def test_a_prior_is_joined_by_name():
    named, listed = (
        pa.CTS(prior_mean=means, prior_count=1e6).start(routes()).select().tolist()
        for means in (BY_LINK, [1, 2, 3, 4])
    )
    assert named == listed == [0, 1]


def test_a_warm_start_joins_its_outcomes_by_name():
    learner = pa.CUCB().start(routes())
    learner.warm_start(LINKS, BY_LINK)
    assert learner.estimates.tolist() == [1, 2, 3, 4]
    learner.warm_start(LINKS, pd.Series([3, 4, 5, 6], pd.date_range("2024", periods=4)))
    assert learner.estimates.tolist() == [2, 3, 4, 5]


@pytest.mark.parametrize(
    "env",
    [
        pa.StructuredBandit(pa.Gaussian({"c": 3, "a": 1, "b": 2}), pa.Sparse(3)),
        pa.GraphBandit([("c", "a"), ("a", "b")], pa.Gaussian([3, 1, 2])),
    ],
    ids=["structured", "graph"],
)
def test_a_saved_learner_keeps_the_names_of_its_arms(env, tmp_path):
    pa.UCB1().start(env.structure).save(tmp_path / "learner.npz")
    learner = pa.load_learner(tmp_path / "learner.npz")
    learner.warm_start(pa.read_log(pd.DataFrame({"arm": ["a", "b", "c"], "reward": [1, 2, 3]})))
    assert learner.estimates.tolist() == [3, 1, 2]


def test_a_saved_learner_is_not_loaded_on_reordered_items(tmp_path):
    learner, path = pa.CUCB().start(routes()), tmp_path / "learner.npz"
    learner.warm_start(LINKS, [1, 1, 9, 9])
    learner.save(path)
    turned = routes([link[::-1] for link in LINKS])
    assert pa.load_learner(path, structure=turned).best_action.tolist() == [0, 1]
    with pytest.raises(pa.InputError, match="in another order"):
        pa.load_learner(path, structure=routes(LINKS[::-1]))


def test_a_log_is_not_sorted_onto_items_that_differ():
    table = pd.DataFrame({"item": ["tent", "axe", "map"] * 5, "reward": np.arange(15)})
    log, knapsack = pickle.loads(pickle.dumps(pa.read_log(table))), pa.Knapsack([9, 3, 1], 10)
    assert not log.outcomes.flags.writeable
    with pytest.raises(pa.InputError, match="nothing says which item"):
        pa.fit(log, knapsack)
    assert pa.fit(log, knapsack.named(["tent", "axe", "map"])).means.tolist() == [6, 7, 8]


NAMED = pa.Gaussian({"c": 3, "a": 1, "b": 2})
IDS = pa.read_log(pd.DataFrame({"arm": [30, 10, 20] * 5, "reward": np.arange(15)}))


@pytest.mark.parametrize("suffix", ["toml", "json"])
@pytest.mark.parametrize(
    "env",
    [
        pa.Bandit(NAMED),
        pa.Bandit(pa.Gaussian({"c": 3, "a": -np.inf, "b": 2})),
        pa.Bandit(pa.Gaussian([1, 2, 3]), names=[3, 1, 2]),
        pa.SemiBandit(pa.MSets(4, 2), pa.Gaussian(BY_LINK)),
        pa.StructuredBandit(NAMED, pa.Unimodal([("a", "b"), ("b", "c")])),
        pa.fit(IDS),
    ],
)
def test_a_saved_problem_keeps_the_names_of_its_items(env, suffix, tmp_path):
    pa.save(env, path := tmp_path / f"problem.{suffix}")
    loaded = pa.load(path)
    assert loaded.structure.actions.labels == env.actions.labels != range(len(env.means))
    assert loaded.spec() == env.spec()


@pytest.mark.parametrize("names", [["a", "a"], ["a"], "ab", [{}, {}]])
def test_names_that_do_not_tell_the_items_apart_are_refused(names):
    with pytest.raises(pa.InputError, match="name"):
        pa.load({"kind": "bandit", "names": names, "rewards": {"family": "gaussian", "means": [1, 2]}})


def test_the_limits_of_a_polyhedron_are_joined_to_its_rows():
    rows = pd.DataFrame(np.eye(2), index=["x", "y"])
    assert pa.Polyhedron(rows, {"y": 2, "x": 1}).b.tolist() == [1, 2]


def test_other_problems_tell_learners_the_names_of_their_items():
    clicks = pa.Bernoulli({"c": 0.3, "a": 0.1, "b": 0.2})
    problems = pa.Piecewise([clicks] * 2, [0, 5]), pa.Cascade(clicks, 2), pa.KMax(clicks, 2)
    for env in *problems, pa.ExpectedUtility(pa.MSets(3, 2), clicks, np.sqrt):
        assert env.structure.actions.labels == ["c", "a", "b"]


def test_weights_are_joined_to_the_means_that_they_fit():
    fitted = pa.Unimodal().fit({"a": 1, "b": 0, "c": 2}, {"c": 9, "b": 1, "a": 3})
    assert fitted == pytest.approx([0.75, 0.75, 2], abs=1e-6)


@pytest.mark.parametrize("family", ["bernoulli", "gaussian"])
def test_tables_of_pieces_and_of_availability_are_joined_by_name(family, tmp_path):
    (tmp_path / "weights.csv").write_text("item,kg\ntent,9\naxe,3\n")
    (tmp_path / "means.csv").write_text("axe,tent\n0.1,0.2\n0.3,0.4\n")
    (tmp_path / "up.csv").write_text("item,up\naxe,0.5\ntent,0.9\n")
    problem = {
        "kind": "piecewise",
        "starts": [0, 5],
        "actions": {"kind": "knapsack", "weights": {"file": "weights.csv"}, "capacity": 10},
        "rewards": {"family": family, "means": {"file": "means.csv"}},
    }
    env = pa.load(
        {"kind": "sleeping", "problem": problem, "availability": {"file": "up.csv"}}, folder=tmp_path
    )
    assert env.problem.means.tolist() == [[0.2, 0.1], [0.4, 0.3]]
    assert env.availability.tolist() == [[0.9, 0.5]]


@pytest.mark.parametrize("first", [0, 1, 100])
def test_a_learner_takes_the_numeric_ids_of_a_log_as_text(first):
    log = pa.read_log(pd.DataFrame({"item": np.repeat(first + np.arange(3), 2), "click": [0, 1] * 3}))
    learner = pa.Thompson().start(pa.fit(log).structure)
    learner.warm_start(log)
    assert repr(learner) == "<Learner thompson, 3 items, 6 rounds>"
    assert learner.select(exclude=[str(first), str(first + 2)]).tolist() == [1]
    if first:
        with pytest.raises(pa.InputError, match=f"pass the text '{first + 2}'"):
            learner.select(exclude=[first + 2])
