import json
import math

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from exploration_cases import MEANS, SMALL_SETS, TREES, G
from polyarm.cli import cli
from polyarm.core.arrays import UNLIMITED
from polyarm.core.families import GaussianFamily
from polyarm.oracles.exploration.neighbours import Exchanges
from polyarm.oracles.exploration.rivals import new_rivals
from polyarm.oracles.exploration.rows import with_room
from polyarm.policies.exploration.base import as_method, named_methods
from polyarm.policies.exploration.sums import sample_sums
from polyarm.policies.exploration.thresholds import threshold_of

METHODS = list(named_methods())
EXACT_METHODS = ["track-and-stop", "clucb", "coci", "exact-exp-gap"]


@pytest.fixture(autouse=True)
def untimed_bounds(monkeypatch):
    monkeypatch.setattr("polyarm.experiments.identify._BOUND_SECONDS", None)


def drive(method, structure, outcome, seed=0):
    search = method.start(structure, seed)
    while not search.done:
        item = search.ask()
        search.tell(item, outcome(item))
    return search


@pytest.mark.parametrize(
    ("method", "samples", "counts"),
    [
        (pa.NaiveI(epsilon=0.1), 5300, [1060] * 5),
        (pa.PACSamplePrune(epsilon=0.1), 5300, [1060] * 5),
        (pa.ExactExpGap(), 9423, None),
        (pa.CLUCB(), 6911, [407, 1626, 1626, 1626, 1626]),
        (pa.CLUCBPAC(epsilon=0.2), 2899, None),
        (pa.COCI(), 6807, None),
        (pa.CSAR(budget=1000), 997, None),
    ],
)
def test_noise_free_runs(method, samples, counts):
    search = drive(method, G.structure, MEANS.__getitem__)
    assert (search.answer, search.samples) == ([0, 1, 2], samples)
    assert counts is None or search.counts.tolist() == counts
    assert search.means == pytest.approx(MEANS)
    if method.name == "csar":
        assert (sorted(search.counts), search.counts[0]) == ([88, 109, 146, 218, 436], 88)


def test_stopping_rule_arithmetic():
    exchanges = Exchanges(TREES)
    rivals = new_rivals(exchanges, GaussianFamily(), G.rewards.sd**2, (-math.inf, math.inf), False)
    rivals.aim(G.means, G.best_action)
    counts = np.full(5, 100.0)
    swaps = [
        rivals.differences.against(np.array(pair), counts)[0] for pair in [(0, 3), (1, 3), (1, 4), (2, 4)]
    ]
    assert swaps == pytest.approx([9, 4, 25, 4])
    assert rivals.search(counts, math.inf, with_room(0, 0), False, UNLIMITED) == pytest.approx(4)
    levels = [threshold_of(kind, 0.05, exchanges).at(500, 100.0) for kind in ("sub-gaussian", "bernoulli")]
    assert levels == pytest.approx([10.41607, 11.69525])


@pytest.mark.parametrize("name", ["trees", "matchings", "at most 3"])
def test_track_and_stop_stops_only_above_its_threshold(name):
    actions, rng = SMALL_SETS[name], np.random.default_rng(4)
    env = pa.SemiBandit(actions, pa.Gaussian(rng.normal(size=actions.n_items), sd=0.4))
    search = drive(pa.TrackAndStop(), env.structure, lambda item: rng.normal(env.means[item], 0.4))
    means, counts = np.nan_to_num(search.means), search.counts
    differences = [np.setxor1d(x, search.answer).astype(int) for x in actions if x.tolist() != search.answer]
    signs = np.where(np.isin(range(len(means)), search.answer), 1, -1)
    least = min((signs * means)[x].sum() ** 2 / (2 * 0.16 * (1 / counts[x]).sum()) for x in differences)
    level = threshold_of("sub-gaussian", 0.05, Exchanges(actions)).at(
        search.samples, float(counts[counts > 0].min())
    )
    assert level <= least < 1.3 * level


@pytest.mark.parametrize("seed", range(4))
def test_on_long_paths_each_rival_needs_evidence_by_its_length(seed):
    arcs = [(node, node + step) for node in range(10) for step in (1, 2) if node + step <= 10]
    actions, rng = pa.Paths(arcs, 0, 10, directed=True), np.random.default_rng(seed)
    env = pa.SemiBandit(actions, pa.Gaussian(rng.uniform(0.8, 1.2, len(arcs)), sd=0.7))
    search = drive(pa.TrackAndStop(), env.structure, lambda item: rng.normal(env.means[item], 0.7))
    counts, signs = search.counts, np.where(np.isin(range(len(arcs)), search.answer), 1, -1)
    differences = [np.setxor1d(x, search.answer).astype(int) for x in actions if x.tolist() != search.answer]
    margins = [
        (signs * search.means)[x].sum() ** 2 / (2 * 0.49 * (1 / counts[x]).sum()) / (1 + 1 / counts.min())
        - len(x) * math.log(len(arcs) * math.sqrt(1 + counts.max()))
        for x in differences
    ]
    assert 0 <= min(margins) - math.log(2 * (math.e - 1) / 0.05) < 4


def test_a_difference_of_rounding_is_a_tie():
    env = pa.Bandit(pa.Gaussian([0, 0.1 + 0.2 - 0.3, -1]))
    assert pa.hardness(env).tied
    assert pa.value_loss(env, [0]) == 0


@pytest.mark.parametrize("name", ["trees", "matchings"])
def test_csar_is_the_same_simulated_and_told(name):
    actions = SMALL_SETS[name]
    env = pa.SemiBandit(actions, pa.Gaussian(np.random.default_rng(0).random(actions.n_items), sd=1e-9), True)
    told, simulated = drive(pa.CSAR(), env.structure, env.means.__getitem__), pa.identify(env, "csar")
    assert simulated.answers == [told.answer] == [sorted(env.best_action)]
    assert sorted(simulated.counts[0]) == sorted(told.counts)


def test_samples_are_ordered_above_the_bound():
    found = [pa.identify(G, name, runs=200) for name in ("track-and-stop", "clucb", "coci", "exact-exp-gap")]
    means = [each.samples.mean() for each in found]
    assert found[0].least_samples == pytest.approx(250, abs=0.1)
    assert means == pytest.approx([1200, 6772, 6726, 15_500], rel=0.12)
    assert found[1].samples.max() < pa.hardness(G).clucb_samples()
    assert all(each.certified.all() and each.error_rate == 0 for each in found)
    quick = pa.identify(pa.SemiBandit(TREES, pa.Gaussian(MEANS, 0.5)), threshold="heuristic", runs=200)
    assert (quick.samples.mean(), set(quick.statuses)) == (pytest.approx(527, rel=0.12), {"heuristic"})
    assert pa.identify(G, budget=200, runs=1000).error_rate == pytest.approx(0.06, abs=0.025)


@pytest.mark.parametrize(
    "method", [*(name for name in METHODS if name != "csar"), pa.TrackAndStop(threshold="sub-gaussian")]
)
def test_errors_stay_within_delta(method):
    env = pa.SemiBandit(TREES, pa.Bernoulli([0.95, 0.9, 0.5, 0.55, 0.15]))
    found = pa.identify(env, method, delta=0.02, runs=1000)
    assert found.certified.all()
    assert found.error_rate <= 0.02


def test_track_and_stop_halves_clucb_on_k5():
    env = pa.SemiBandit(pa.SpanningTrees(nx.complete_graph(5)), pa.Bernoulli(np.linspace(0.1, 0.9, 10)))
    assert pa.identify(env, runs=20).samples.mean() < pa.identify(env, "clucb", runs=20).samples.mean() / 2


@pytest.mark.parametrize(
    ("means", "samples"), [([0.3, 0.21, 0.2, 0.19, 0.18], 1430), ([0.1, 0.05, 0.04, 0.03], 1375)]
)
def test_the_papers_threshold_keeps_the_bernoulli_divergence(means, samples):
    found = pa.identify(pa.Bandit(pa.Bernoulli(means)), threshold="heuristic", delta=0.1, runs=1000)
    assert found.samples.mean() == pytest.approx(samples, abs=130)


def test_the_bernoulli_threshold_saves_samples_on_rare_events():
    env = pa.Bandit(pa.Bernoulli([0.06, 0.02, 0.0]))
    found = pa.identify(env, runs=20)
    assert found.error_rate == 0
    assert (
        found.least_samples
        < found.samples.mean()
        < pa.identify(env, threshold="sub-gaussian", runs=20).samples.mean() / 3
    )


@pytest.mark.parametrize("name", SMALL_SETS)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_on_every_set_in_any_units(method, name):
    actions = SMALL_SETS[name]
    means = np.random.default_rng(5).normal(size=actions.n_items)
    envs = [
        pa.SemiBandit(actions, pa.Gaussian(means * unit, sd=0.03 * unit), minimize=True)
        for unit in (1, 2.0**-30, 2.0**40)
    ]
    if as_method(method).refusal(envs[0].structure):
        with pytest.raises(pa.InputError, match=r"Methods that fit: clucb, .*track-and-stop"):
            pa.identify(envs[0], method)
        return
    first, *others = (pa.identify(env, method, runs=2) for env in envs)
    assert first.answers == [envs[0].best_action.tolist()] * 2
    assert all(other.answers == first.answers and (other.counts == first.counts).all() for other in others)
    if method != "csar":
        assert (first.counts[:, np.isinf(pa.hardness(envs[0]).gaps)] == 0).all()


@pytest.mark.parametrize("method", EXACT_METHODS)
def test_ties_end_uncertified(method):
    env = pa.Bandit(pa.Bernoulli([0.5, 0.5, 0.1]))
    found = pa.identify(env, method, runs=2)
    assert (found.statuses, found.error_rate, found.least_samples) == (["not-certified"] * 2, 0, math.inf)
    assert "2 not certified" in str(found)
    short = pa.identify(env, method, budget=300, runs=40)
    assert 290 < short.samples.min() <= short.samples.max() <= 300
    assert {answer[0] for answer in short.answers} == {0, 1}


@pytest.mark.parametrize("method", ["clucb-pac", "naive-i", "csar"])
def test_ties_go_to_no_fixed_item(method):
    found = pa.identify(pa.Bandit(pa.Bernoulli([1.0, 1.0])), method, runs=100)
    assert 30 < found.answers.count([0]) < 70


@pytest.mark.parametrize("method", METHODS)
def test_one_action_needs_no_sample(method):
    found = pa.identify(pa.SemiBandit(pa.SpanningTrees([(0, 1), (1, 2)]), pa.Bernoulli([0.5, 0.5])), method)
    assert (found.answers, found.samples.tolist(), found.statuses) == ([[0, 1]], [0], ["certified"])


def test_sample_prune_reaches_its_recursion():
    env = pa.SemiBandit(pa.MSets(1000, 2, exact=True), pa.Bernoulli((np.arange(1000) + 0.5) / 1000))
    found = pa.identify(env, "pac-sample-prune", epsilon=0.1, p=0.5, runs=20)
    assert 3.5e8 < found.samples.min() <= found.samples.max() < 4.6e8
    assert max(pa.least_epsilon(env, answer) for answer in found.answers) <= 0.03
    assert pa.identify(env, "naive-i", epsilon=0.1).samples[0] == 2_120_000


@pytest.mark.parametrize(
    "rewards",
    [pa.Bernoulli([0.3]), pa.Gaussian([0.3], 2), pa.Finite([-1, 5], [[0.75, 0.25]]), pa.Uniform([0], [2])],
)
def test_sums_have_the_right_mean_and_variance(rewards):
    variance = {"bernoulli": 0.21, "gaussian": 4, "finite": 6.75, "uniform": 1 / 3}[rewards.family]
    sums = sample_sums(rewards, np.zeros(4000, int), np.full(4000, 50), np.random.default_rng(0))
    assert sums.mean() == pytest.approx(50 * rewards.means[0], abs=4 * math.sqrt(50 * variance / 4000))
    assert sums.var() == pytest.approx(50 * variance, rel=0.1)


def test_stratified_oracle_matches_enumeration():
    assert pa.Stratified([1, 1, 1], 9)([0.25, 0.09, 0.01]).tolist() == [5, 3, 1]
    rng = np.random.default_rng(6)
    for total in range(3, 60):
        sizes, variances = rng.uniform(1, 5, 3), rng.random(3) ** 4 * (rng.random(3) > 0.3)
        listed = np.array([(a, b, total - a - b) for a in range(1, total) for b in range(1, total - a)])
        shares = pa.Stratified(sizes, total)(variances)
        assert shares.sum() == total
        assert (sizes**2 * variances / shares).sum() == pytest.approx(
            (sizes**2 * variances / listed).sum(1).min()
        )


def test_coci_with_an_oracle():
    method = pa.COCI(oracle=pa.Stratified([1, 1], 3), parameter="variance")
    found = pa.identify(pa.Bandit(pa.Bernoulli([0.5, 0.02])), method, runs=3)
    assert (found.answers, found.error_rate, found.bound) == ([[2, 1]] * 3, 0, None)
    assert found.certified.all()
    top = pa.Bandit(pa.Bernoulli([0.1, 0.9, 0.2]))
    by_corners = pa.identify(top, pa.COCI(oracle=lambda means: np.arange(3) == means.argmax()))
    assert by_corners.answers == [[False, True, False]]
    assert by_corners.counts == pytest.approx(pa.identify(top, "coci").counts, abs=2)


@pytest.mark.parametrize("method", METHODS)
def test_a_refused_outcome_changes_nothing(method):
    search = as_method(method).start(G.structure)
    item = search.ask()
    for wrong, message in [((item, 2.0), "at most 1"), ((item, math.nan), "finite"), ((5, 0.0), "at most 4")]:
        with pytest.raises(pa.InputError, match=message):
            search.tell(*wrong)
    assert (search.samples, search.ask(), search.done) == (0, item, False)
    search.tell(np.int64(item), True)
    assert (search.samples, search.means[item], search.answer in TREES) == (1, 1, True)


def test_a_stopped_search_takes_no_more():
    search = drive(pa.CLUCB(max_samples=10), G.structure, MEANS.__getitem__)
    assert (search.samples, search.certified, search.answer) == (10, False, [0, 1, 2])
    with pytest.raises(pa.InputError, match="stopped"):
        search.ask()


def test_runs_depend_on_seed_and_number_alone():
    counts = pa.identify(G, runs=6, seed=3).counts
    assert (pa.identify(G, runs=4, seed=3, jobs=2).counts == counts[:4]).all()
    assert len({*map(tuple, counts), *map(tuple, pa.identify(G, runs=6, seed=4).counts)}) == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": 1}, "delta"),
        ({"delta": 0}, "delta"),
        ({"method": "naive-i", "epsilon": 0}, "epsilon must be above 0"),
        ({"method": "coci", "epsilon": 0.1}, "These methods do: clucb-pac"),
        ({"method": "clubc"}, "Did you mean 'clucb'"),
        ({"budget": 5}, "budget above the number of items"),
        ({"threshold": "tight"}, "Unknown threshold"),
        ({"max_sample": 5}, "max_samples"),
        ({"runs": 0}, "runs"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(pa.InputError, match=message):
        pa.identify(G, **options)


def test_command_line(tmp_path):
    path = tmp_path / "g.json"
    path.write_text(json.dumps(G.spec()))
    run = CliRunner().invoke(cli, ["identify", str(path), "--runs", "3", "--seed", "2", "--json"])
    data = json.loads(run.stdout)
    assert data["answers"] == [[0, 1, 2]] * 3
    assert data["samples"] == pa.identify(G, runs=3, seed=2).samples.tolist()
    text = CliRunner().invoke(cli, ["identify", str(path), "--method", "clucb"]).stdout
    assert "250 on average" in text
    assert "0–1, 1–2, 2–3" in text
    assert CliRunner().invoke(cli, ["identify", str(path), "--delta", "2"]).exit_code == 2
    pa.sample_bound(G).save(path)
    assert CliRunner().invoke(cli, ["verify", str(path)]).exit_code == 0


def test_an_unlucky_best_arm_is_not_starved():
    rng, first = np.random.default_rng(7), iter([-0.5])
    structure = pa.bandit_structure(400, family="gaussian", sd=0.5)
    search = drive(
        pa.TrackAndStop(), structure, lambda item: rng.normal(0, 0.5) if item else next(first, 1.0)
    )
    assert search.answer == [0]
    assert search.samples < 400**2 / 10
