"""C and T* of linear arms, correlated items and sums."""

import dataclasses
import json
import math
from pathlib import Path

import cvxpy as cp
import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st
from polyarm.commands.bound import command
from polyarm.lowerbounds import cutting, listing
from polyarm.lowerbounds.batch import Batch
from polyarm.lowerbounds.dispatch import discover
from polyarm.lowerbounds.linear import compared
from polyarm.lowerbounds.program import find_program
from polyarm.lowerbounds.tracker import Tracker

CASES = json.loads((Path(__file__).parent / "cases.json").read_text())
BOUNDS = {"C": pa.lower_bound, "T": lambda env, **options: pa.sample_bound(env, by="actions", **options)}
GRID = [(a, b) for a in range(9) for b in (a + 1, a + 3) if b < 9 and (b == a + 3 or b % 3)]
either_bound = pytest.mark.parametrize("which", BOUNDS)
either_feedback = pytest.mark.parametrize("feedback", ["items", "sum"])


def covariance_of(rng, d):
    factors = rng.standard_normal((d, 2))
    return (factors @ factors.T + np.diag(rng.uniform(0.5, 2, d))) / 4


def assert_holds(bound, value):
    assert bound.status == "optimal"
    assert bound.verify()
    assert bound.lower * (1 - 1e-5) <= value <= bound.upper * (1 + 1e-5)


def by_duality(env, which):
    """Solve the dual as one cone program: a weight q and q times an alternative for each rival."""
    sigma, d, sign = env.structure.covariance, len(env.means), -1 if env.minimize else 1
    actions = [np.sort(action) for action in env.actions]
    x = np.array([np.bincount(action, minlength=d) for action in actions], float)
    gaps = (x @ env.values).max() - x @ env.values
    costs = np.ones(len(x)) if which == "T" else gaps * (gaps > 1e-12)
    rivals, (low, high) = np.flatnonzero(gaps > 1e-12), env.mean_range
    q, u = cp.Variable(len(rivals), nonneg=True), cp.Variable((len(rivals), d))
    rules = [sign * u[k] @ (x[j] - x[gaps.argmin()]) >= q[k] * gaps[j] for k, j in enumerate(rivals)]
    rules += [u >= cp.outer(q, low - env.means)] if low > -math.inf else []
    rules += [u <= cp.outer(q, high - env.means)] if high < math.inf else []
    for action, row, cost in zip(actions, x, costs):
        if env.feedback == "sum":
            shown = u @ row[:, None] / math.sqrt(row @ sigma @ row)
        else:
            shown = u[:, action] @ np.linalg.cholesky(np.linalg.inv(sigma[np.ix_(action, action)]))
        total = sum(cp.quad_over_lin(shown[k], q[k]) for k in range(len(rivals)))
        rules.append(total <= 2 * cost if cost else shown == 0)
    return cp.Problem(cp.Maximize(cp.sum(q)), rules).solve("CLARABEL")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_known_values_are_proved_and_saved(case, tmp_path):
    env = pa.load(case["instance"])
    for which in BOUNDS.keys() & case.keys():
        BOUNDS[which](env).save(tmp_path / "bound.json")
        assert_holds(pa.load_bound(tmp_path / "bound.json"), case[which])


@either_bound
@either_feedback
@pytest.mark.parametrize("ends", [(None, None), (0, None), (0, 1)])
def test_routes_match_a_cone_program(which, feedback, ends):
    rng = np.random.default_rng(3)
    rewards = pa.Gaussian(rng.uniform(0, 1, 12) ** 2, covariance=covariance_of(rng, 12))
    routes = pa.Paths(GRID, 0, 8, directed=True)
    env = pa.SemiBandit(routes, rewards, minimize=True, mean_range=ends, feedback=feedback)
    assert_holds(BOUNDS[which](env), by_duality(env, which))


def test_a_range_lowers_the_bound_and_is_named():
    rewards = pa.Gaussian([1, 0.05, 0.05, 2], covariance=0.5 + np.eye(4))
    routes = pa.Paths([(0, 3), (0, 1), (1, 2), (2, 3)], 0, 3)
    told, blind = (
        pa.lower_bound(pa.SemiBandit(routes, rewards, True, mean_range=ends)) for ends in (None, (None, None))
    )
    assert told.upper < 0.9 * blind.lower
    assert told.model == "correlated Gaussian costs, means in [0, ∞), a known covariance"


@either_feedback
def test_a_rival_that_can_only_tie_asks_nothing(feedback):
    def bound(high):
        rewards = pa.Gaussian([1, 1, 0.5, 0.25], covariance=0.5 + np.eye(4))
        return pa.lower_bound(
            pa.SemiBandit(pa.Listed(4, [[0, 1], [2, 3]]), rewards, mean_range=(None, high), feedback=feedback)
        )

    assert_holds(bound(1), 0)
    assert bound(1.001).lower > 5


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([(None, None), (0, 1)]))
@example(842355, True, (0, 1))  # An item that is hardly seen once hid a rival that can win.
def test_almost_independent_items_give_the_independent_bound(seed, minimize, ends):
    rng = np.random.default_rng(seed)
    means, sd = rng.integers(0, 9, 6) / 8, 10 ** rng.uniform(-1, 1, 6)
    actions = pa.Listed(6, {tuple(np.flatnonzero(rng.random(6) < 0.5)) for _ in range(8)})
    plain, correlated = (
        pa.SemiBandit(
            actions, pa.Gaussian(means, covariance=np.diag(sd**2) + shared), minimize, mean_range=ends
        )
        for shared in (0, 1e-12)
    )
    assert_holds(pa.lower_bound(correlated), pa.lower_bound(plain, rtol=1e-6).value)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1, 1e9]))
def test_arms_with_their_own_features_give_the_plain_bounds(seed, scale):
    rng = np.random.default_rng(seed)
    rewards = pa.Gaussian(-scale * 10 ** rng.uniform(-4, 0, 6), scale * 10 ** rng.uniform(-1, 1, 6))
    env = pa.StructuredBandit(rewards, pa.Linear(rng.standard_normal((6, 6)) * 10 ** rng.uniform(-4, 4, 6)))
    for bound in pa.lower_bound, pa.sample_bound:
        assert_holds(bound(env), bound(pa.Bandit(rewards), rtol=1e-6).value)


@either_bound
def test_many_arms_need_several_rounds(which):
    features = np.random.default_rng(0).standard_normal((400, 12))
    features /= np.linalg.norm(features, axis=1)[:, None]
    bound = BOUNDS[which](pa.StructuredBandit(pa.Gaussian(features[:, 0]), pa.Linear(features)))
    assert bound.status == "optimal"
    assert bound.verify()
    assert len(bound.allocation) < 200


@either_bound
def test_cutting_planes_agree(which):
    env = pa.load(next(case for case in CASES if case["name"] == "msets-correlated")["instance"])
    assert_holds(BOUNDS[which](env, solver="highspy:highs"), BOUNDS[which](env, rtol=1e-6).value)


@pytest.mark.parametrize("name", ["regret", "samples"])
def test_a_lift_is_added_to_the_gap_that_a_rival_makes_up(name):
    discover()
    env, tracker = pa.StructuredBandit(pa.Gaussian([1, 0]), pa.Linear(np.eye(2))), Tracker()
    cutting.solve(find_program(env.structure, name)(env.structure, env.means, 1.0), tracker, "auto", "auto")
    assert tracker.upper == pytest.approx({"regret": 2, "samples": 8}[name] / 2**2, rel=1e-4)


def test_whole_actions_of_bernoulli_items_match_a_cone_program():
    means, actions = np.array([0.9, 0.7, 0.4, 0.2]), pa.MSets(4, 2, exact=True)
    x = np.array([np.bincount(action, minlength=4) for action in actions])
    rivals = (x - x[(x @ means).argmax()])[np.argsort(x @ means)[:-1]]
    q, ones = cp.Variable(5, nonneg=True), cp.Variable((5, 4))
    kl = cp.rel_entr(cp.outer(q, means), ones) + cp.rel_entr(
        cp.outer(q, 1 - means), cp.outer(q, np.ones(4)) - ones
    )
    rules = [x @ cp.sum(kl, axis=0) <= 1, cp.sum(cp.multiply(rivals, ones), axis=1) >= 0]
    bound = pa.sample_bound(pa.SemiBandit(actions, pa.Bernoulli(means)), by="actions")
    assert_holds(bound, cp.Problem(cp.Maximize(cp.sum(q)), rules).solve("CLARABEL"))


@either_bound
@either_feedback
@pytest.mark.parametrize("ends", [(None, None), (0, 1)])
def test_a_set_that_is_not_listed_gets_an_interval(which, feedback, ends, monkeypatch):
    def env():
        rng = np.random.default_rng(1)
        rewards = pa.Gaussian(rng.uniform(0, 1, 16), covariance=np.eye(16) + covariance_of(rng, 16) / 10)
        return pa.SemiBandit(pa.Matchings(4, 4), rewards, mean_range=ends, feedback=feedback)

    exact = BOUNDS[which](env())
    monkeypatch.setattr(listing, "MOST_ACTIONS", 5)
    bound = BOUNDS[which](env())
    assert bound.status == "inexact"
    assert bound.verify()
    assert (
        bound.lower
        <= exact.lower
        <= exact.upper
        <= bound.upper
        < bound.lower * (100 if feedback == "sum" else 1.6)
    )


@either_bound
@either_feedback
@pytest.mark.parametrize("directed", [False, True])
def test_routes_with_cycles_get_a_finite_interval(which, feedback, directed, monkeypatch):
    def env():
        links = GRID + [(b, a) for a, b in GRID] * directed
        rewards = pa.Gaussian(np.random.default_rng(0).uniform(0.2, 1, len(links)))
        return pa.SemiBandit(pa.Paths(links, 0, 8, directed=directed), rewards, True, feedback=feedback)

    exact = BOUNDS[which](env())
    monkeypatch.setattr(listing, "MOST_ACTIONS", 3)
    monkeypatch.setattr(compared, "_ORACLE_CALLS", 0)
    bound = BOUNDS[which](env())
    assert bound.verify()
    assert 0 < bound.lower <= exact.upper
    assert exact.lower <= bound.upper < 1000 * exact.upper


@pytest.mark.parametrize("actions", [pa.Paths(GRID, 0, 8), pa.MSets(12, 2)], ids=["routes", "subsets"])
def test_the_best_actions_match_enumeration(actions):
    values = -np.random.default_rng(0).uniform(0, 1, 12)
    best, gap = listing.best_actions(actions, values, 7)
    totals = sorted((values[action].sum() for action in actions), reverse=True)
    assert [values[action].sum() for action in best] == pytest.approx(totals[:7])
    assert gap == pytest.approx(totals[0] - totals[7])


@either_bound
@either_feedback
@pytest.mark.parametrize("kind", ["low rank", "a sum without noise"])
def test_a_singular_covariance_is_the_limit_of_regular_ones(which, feedback, kind):
    rng = np.random.default_rng(2)
    factors = rng.standard_normal((9, 2 if kind == "low rank" else 9))
    if kind == "low rank":
        factors = factors[[0, 1, 2, 1, 0, 3, 2, 3, 0]]
    else:
        factors[6] = -factors[1] - factors[5]
    means = rng.uniform(0, 1, 9)

    def bound(extra):
        rewards = pa.Gaussian(means, covariance=factors @ factors.T + extra * np.eye(9))
        return BOUNDS[which](pa.SemiBandit(pa.Matchings(3, 3), rewards, feedback=feedback))

    singular = bound(0)
    assert singular.status == "optimal"
    assert singular.verify()
    assert singular.value == pytest.approx(bound(1e-9).value, rel=1e-3, abs=1e-4)


def test_a_sum_of_items_without_noise_is_learnt_at_no_cost():
    actions, rewards = pa.Listed(3, [[0], [1], [1, 2]]), pa.Gaussian([1, 0.25, 0.25], [1, 0, 3])
    assert_holds(pa.lower_bound(pa.SemiBandit(actions, rewards, feedback="sum")), 2 * 3**2 / 0.5)


def test_items_that_move_as_one_count_as_one():
    rewards = pa.Gaussian([1, 1, 0.5, 0.5], covariance=np.kron(np.eye(2), np.ones((2, 2))))
    # The rival's sum has a gap of 1, and a variance of 4.
    assert_holds(pa.lower_bound(pa.SemiBandit(pa.Listed(4, [[0, 1], [2, 3]]), rewards)), 8)


FEATURES = np.random.default_rng(4).uniform(0, 1, (9, 3))


def small(kind, point, **options):
    """Return a problem of nine items, whose means follow from nine numbers between 0 and 1."""
    if kind == "arms":
        return pa.StructuredBandit(pa.Gaussian(FEATURES @ point[:3] / 2), pa.Linear(FEATURES), **options)
    rewards = pa.Gaussian(point, covariance=covariance_of(np.random.default_rng(0), 9))
    return pa.SemiBandit(pa.Matchings(3, 3), rewards, feedback=kind, **options)


@either_bound
@pytest.mark.parametrize("kind", ["arms", "items", "sum"])
@pytest.mark.parametrize("options", [{}, {"minimize": True, "mean_range": (0, 1)}], ids=["free", "range"])
def test_derivatives_match_finite_differences(which, kind, options):
    point = np.array([0.8, 0.05, 0.3, 0.5, 0.8, 0.2, 0.1, 0.62, 0.7])
    derivatives = pa.sensitivity(BOUNDS[which](small(kind, point, **options), rtol=2e-6)).derivatives
    for step in 1e-3 * np.random.default_rng(0).uniform(-1, 1, (2, 9)):
        ahead, behind = (
            BOUNDS[which](small(kind, point + each, **options), rtol=2e-6) for each in (step, -step)
        )
        terms = derivatives * (ahead.problem.means - behind.problem.means)
        assert ahead.value - behind.value == pytest.approx(terms.sum(), abs=5e-3 * np.abs(terms).sum())


def test_the_distances_to_a_jump():
    features = [[1, 0], [0, 1], [0.5, 0.3]]
    env = pa.StructuredBandit(pa.Gaussian([1, 0.2, 0.56]), pa.Linear(features), mean_range=(None, 1.5))
    found = pa.sensitivity(pa.lower_bound(env))
    # The last arm can reach 0.5 + 0.3 · 1.5, which is 0.05 short of the best.
    assert (found.tie, found.room) == pytest.approx((0.44, 0.05))
    with pytest.raises(pa.InputError, match="Several actions are best"):
        pa.sensitivity(pa.lower_bound(small("sum", np.array([1, 1, 0, 1, 1, 0, 0, 0, 1.5]))))


@pytest.mark.parametrize("kind", ["arms", "items", "sum"])
def test_the_floor_at_a_horizon_tends_to_the_bound(kind, tmp_path, monkeypatch):
    point, terms = np.random.default_rng(1).uniform(0, 1, 9), {"horizon": 10**6, "worst_case_regret": 1000}
    env = small(kind, point)
    pa.lower_bound(env, **terms).save(tmp_path / "floor.json")
    floor, far = pa.load_bound(tmp_path / "floor.json"), pa.lower_bound(env, **terms | {"horizon": 10**18})
    assert floor.verify()
    assert floor.status == "optimal"
    assert 0 < floor.value / math.log(1000) < far.value / math.log(10**15) < pa.lower_bound(env).value
    assert pa.lower_bound(env).value < 1.6 * far.value / math.log(10**15)
    monkeypatch.setattr(listing, "MOST_ACTIONS", 3)
    rough = pa.lower_bound(small(kind, point), **terms)
    assert rough.verify()
    assert 0 < rough.lower <= floor.upper


def test_the_floor_on_arms_with_their_own_features_is_the_plain_one():
    rewards, terms = pa.Gaussian([1, 0.5, 0.2], [1, 2, 0.5]), {"horizon": 10**4, "worst_case_regret": 100}
    floor = pa.lower_bound(pa.StructuredBandit(rewards, pa.Linear(np.tri(3))), **terms)
    assert floor.value == pytest.approx(pa.lower_bound(pa.Bandit(rewards), **terms).value, rel=3e-4)


def test_a_covariance_changes_nothing_where_items_are_seen_alone():
    rewards = pa.Gaussian([1, 0.5, 0], covariance=0.5 * (1 + np.eye(3)))
    assert_holds(pa.lower_bound(pa.Bandit(rewards)), 6)
    pairs = pa.MSets(3, 2, exact=True)
    assert_holds(
        pa.sample_bound(pa.SemiBandit(pairs, rewards)),
        pa.sample_bound(pa.SemiBandit(pairs, pa.Gaussian([1, 0.5, 0]))).value,
    )


def test_the_command_counts_plays_of_whole_actions():
    arguments = ["correlated-3-of-8", "--json", "--by", "actions"]
    assert "needs --samples" in str(CliRunner().invoke(command, arguments).exception)
    report = json.loads(CliRunner().invoke(command, [*arguments, "--samples"]).stdout)
    assert report["upper"] == pytest.approx(BOUNDS["T"](pa.load("correlated-3-of-8")).upper)


def test_tied_best_actions_need_endless_plays():
    env = pa.SemiBandit(pa.MSets(3, 2), pa.Gaussian([1, 0.5, 0.5]), feedback="sum")
    assert pa.sample_bound(env).status == "infinite"


@pytest.mark.parametrize("name", ["linear-8x3", "msets-correlated", "matching-sum"])
def test_a_changed_certificate_fails(name):
    bound = pa.lower_bound(pa.load(next(case for case in CASES if case["name"] == name)["instance"]))
    proof, d = bound.certificate, len(bound.problem.means)
    changes = (
        {"rates": proof.rates * 0.99},
        {"shifts": proof.shifts * 0.99},
        {
            "moved": Batch.of([range(d)]),
            "shifts": 100 * np.random.default_rng(0).standard_normal(d),
            "weights": [1],
        },
    )
    for change in changes:
        with pytest.raises(pa.CertificateError):
            dataclasses.replace(proof, **change).check(bound.problem)


def test_a_proof_for_independent_items_fails_on_correlated_ones():
    plain, correlated = (
        pa.SemiBandit(
            pa.MSets(3, 2), pa.Gaussian([1, 0.8, 0.5], covariance=np.eye(3) * (1 - shared) + shared)
        )
        for shared in (0, 0.9)
    )
    with pytest.raises(pa.CertificateError):
        dataclasses.replace(pa.lower_bound(plain), problem=correlated).verify()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pa.SemiBandit(pa.MSets(2, 2), pa.Bernoulli([0.1, 0.2]), feedback="sum"), "needs Gaussian"),
        (lambda: pa.SemiBandit(pa.MSets(2, 2), pa.Gaussian([1, 2]), feedback="sums"), "Did you mean 'sum'"),
        (
            lambda: pa.sample_bound(
                pa.SemiBandit(pa.MSets(2, 2), pa.Gaussian([1, 2]), feedback="sum"), by="items"
            ),
            "Only sums",
        ),
        (lambda: pa.sample_bound(pa.Bandit(pa.Gaussian([1, 2])), by="action"), "Did you mean 'actions'"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(pa.InputError, match=cause):
        call()


@either_bound
@pytest.mark.parametrize("seed", range(8))
def test_the_upper_end_of_an_unlisted_set_is_feasible_and_beats_the_largest_eigenvalue(
    which, seed, monkeypatch
):
    def env():
        rng = np.random.default_rng(seed)
        factors, sd = rng.standard_normal((16, 2)), rng.uniform(0.1, 3, 16)
        covariance = (factors @ factors.T + np.eye(16) * (seed != 0)) * np.outer(sd, sd)
        rewards = pa.Gaussian(rng.integers(1, 10**6 if which == "T" else 6, 16), covariance=covariance)
        return pa.SemiBandit(pa.Matchings(4, 4), rewards, mean_range=(0, None), minimize=bool(seed % 2))

    exact = BOUNDS[which](listed := env())
    listing.few_actions(listed.actions)
    monkeypatch.setattr(listing, "MOST_ACTIONS", 5)
    bound = BOUNDS[which](unlisted := env())
    assert bound.verify()
    assert bound.lower <= exact.upper
    # The exact program tests this allocation against every rival.
    nothing = {"moved": Batch.of(), "shifts": np.zeros(0), "weights": np.zeros(0)}
    allocation_alone = dataclasses.replace(bound.certificate, **nothing)
    assert allocation_alone.check(listed).upper == pytest.approx(bound.upper)
    rewards = pa.Gaussian(listed.means, listed.rewards.sd)
    plain = pa.SemiBandit(listed.actions, rewards, listed.minimize, mean_range=(0, None))
    assert bound.upper < compared.spectrum(unlisted.structure)[1] * BOUNDS[which](plain).upper


@pytest.mark.parametrize(("seed", "which"), [(2029, "C"), (1002859, "C"), (1000162, "T"), (1002250, "T")])
def test_a_rival_that_can_only_tie_in_the_range_asks_for_nothing_under_any_plays(seed, which):
    rng = np.random.default_rng(seed)
    means, sd = rng.integers(0, 9, 6) / 8 + rng.uniform(0, 1e-2, 6), 10 ** rng.uniform(-1.5, 1.5, 6)
    actions = pa.Listed(6, {tuple(np.flatnonzero(rng.random(6) < 0.5)) for _ in range(8)})
    factors = rng.standard_normal((6, 6)) * sd[:, None]
    rewards, minimize = pa.Gaussian(means, covariance=factors @ factors.T), bool(seed // 6 % 2)
    bound = BOUNDS[which](pa.SemiBandit(actions, rewards, minimize, mean_range=(0, 1.01), feedback="sum"))
    assert bound.status == "optimal"
    assert bound.verify()
