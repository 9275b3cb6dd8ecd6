import dataclasses
import json
import math
from pathlib import Path

import cvxpy as cp
import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.lowerbounds.certificate import Certificate
from polyarm.lowerbounds.graphs.finite_time import information_needed
from polyarm.oracles.graphs.simplex import tableau
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import rel_entr

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
SOLVERS = "auto native cvxpy:clarabel cvxpy:highs cvxpy:scip ortools:glop ortools:scip pulp:highs"
MEANS = [0.7, 0.6, 0.5, 0.4, 0.3]
RING = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]


def apple_tasting(rewards):
    return pa.GraphBandit([(0, 0), (0, 1)], rewards, directed=True, self_loops=False)


def blind_matrix(rng, n):
    """An observable graph in which arm 0 has no loop."""
    matrix = (rng.random((n, n)) < 0.3) | np.roll(np.eye(n, dtype=bool), 1, axis=1)
    matrix[0, 0] = False
    return matrix


@pytest.mark.parametrize("solver", SOLVERS.split())
def test_reference_bounds(solver):
    for case in CASES:
        problem = pa.load(case["instance"])
        wanted = [({}, case["lower_bound"]), ({"method": "lp"}, case["lp_bound"])]
        if options := dict(case.get("finite_time", {})):
            wanted.append((options, options.pop("value")))
        for options, value in wanted:
            bound = pa.lower_bound(problem, solver=solver, **options)
            expected = math.inf if value is None else value
            assert (bound.lower, bound.upper) == pytest.approx((expected,) * 2, rel=1e-6), case["name"]
            assert bound.status == ("infinite" if value is None else "optimal")
            assert bound.verify()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_numbers(case):
    found = pa.graph_numbers(pa.load(case["instance"])).to_dict()
    for name, value in case["numbers"].items():
        if name == "observability":
            assert found[name] == value
        else:
            assert [found[name]["lower"], found[name]["upper"]] == pytest.approx([value, value])


@pytest.mark.parametrize(
    ("edges", "domination", "value", "rates"),
    [
        ([(0, 1), (0, 2), (0, 3)], 2, 8, {0: 8}),
        ([(1, 0), (2, 0), (3, 0)], 4, 12, {1: 8, 2: 8, 3: 8}),
        ([], 5, 14, {0: 2, 1: 8, 2: 8, 3: 8}),
    ],
)
def test_arcs_are_read_in_their_direction(edges, domination, value, rates):
    problem = pa.GraphBandit(edges, pa.Gaussian([0, 0.5, 0.5, 0.5, 1]), directed=True)
    bound = pa.lower_bound(problem)
    assert bound.value == pytest.approx(value)
    assert {arm: rate for (arm,), rate in bound.allocation} == pytest.approx(rates)
    assert pa.oracles.domination(problem).upper == domination
    assert pa.oracles.independence(problem).witness == ([1, 2, 3, 4] if edges else [0, 1, 2, 3, 4])


def test_certificate_of_the_ring():
    bound = pa.lower_bound(pa.GraphBandit(RING, pa.Gaussian(MEANS, 0.5)))
    assert {arm: rate for (arm,), rate in bound.allocation} == pytest.approx({1: 125 / 18, 2: 50 / 9})
    weights = dict(zip(bound.certificate.moved.entries, bound.certificate.weights))
    assert weights == pytest.approx({2: 1.25, 3: 5 / 9})
    assert bound.free_arms.tolist() == [0]


def test_tight_gaussian_bound_matches_a_conic_model():
    rng = np.random.default_rng(0)
    for _ in range(25):
        n = int(rng.integers(2, 8))
        sd = np.where(blind_matrix(rng, n), rng.uniform(0.5, 2, (n, n)), np.inf)
        gaps = np.append(0, rng.uniform(0.5, 2, n - 1))
        rates = cp.Variable(n - 1, nonneg=True)
        seen = rates @ sd[1:] ** -2.0
        rows = [
            cp.inv_pos(seen[0]) + (0 if sd[0, j] < np.inf else cp.inv_pos(seen[j])) <= gaps[j] ** 2 / 2
            for j in range(1, n)
        ]
        expected = cp.Problem(cp.Minimize(gaps[1:] @ rates), rows).solve("CLARABEL")
        problem = pa.SideObservations(-gaps, sd)
        tight, loose = pa.lower_bound(problem), pa.lower_bound(problem, "lp")
        assert (tight.lower, tight.upper) == pytest.approx((expected, expected), rel=1e-5)
        assert loose.lower <= tight.upper * (1 + 1e-9)
        assert tight.lower <= 2 * loose.upper * (1 + 1e-9)


def test_tight_bernoulli_bound_matches_a_grid_of_alternatives():
    def kl(p, q):
        return rel_entr(p, q) + rel_entr(1 - p, 1 - q)

    rng = np.random.default_rng(1)
    for trial in range(12):
        matrix, means = blind_matrix(rng, 4), np.sort(rng.random(4))[::-1]
        means[0], means[3] = (1 if trial % 3 == 0 else means[0]), (0 if trial % 4 == 0 else means[3])
        rows = [
            matrix[1:, j] * kl(means[j], x) + matrix[1:, 0] * kl(means[0], x)
            for j in range(1, 4)
            for x in ([means[j]] if matrix[0, j] else np.linspace(means[j], means[0], 400))
            if 0 < x < 1
        ]
        expected = linprog(means[0] - means[1:], -np.array(rows), -np.ones(len(rows))).fun
        bound = pa.lower_bound(pa.GraphBandit(pa.FeedbackGraph.from_matrix(matrix), pa.Bernoulli(means)))
        assert (bound.lower, bound.upper) == pytest.approx((expected, expected), rel=1e-3)


def test_bernoulli_has_no_cap_of_two():
    problem = apple_tasting(pa.Bernoulli([0.01, 0.99]))
    assert pa.lower_bound(problem).value / pa.lower_bound(problem, "lp").value == pytest.approx(
        3.5339, abs=1e-4
    )


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        (pa.GraphBandit([], pa.Gaussian([0.3]), self_loops=False), 0),
        (pa.GraphBandit([], pa.Bernoulli([0.3, 1])), 0),
        (pa.GraphBandit([], pa.Bernoulli([0, 0.5])), 0.5 / math.log(2)),
        (pa.GraphBandit([(0, 0)], pa.Bernoulli([1, 1, 0.5]), self_loops=False), 0),
        (pa.GraphBandit([], pa.Gaussian([0.1 + 0.2, 0.3, 0.2])), 20),
        (apple_tasting(pa.Bernoulli([0, 1])), 1 / math.log(4)),
    ],
)
def test_edges_of_the_parameter_space(problem, value):
    bound = pa.lower_bound(problem)
    assert (bound.lower, bound.upper) == pytest.approx((value, value))


def test_an_infinite_bound_names_the_arm():
    unseen = pa.lower_bound(pa.GraphBandit([(0, 0), (1, 1)], pa.Gaussian([3, 2, 1]), self_loops=False))
    assert (unseen.status, unseen.unseen_arm, unseen.to_dict()["lower"]) == ("infinite", 2, None)
    tied = pa.GraphBandit([(0, 0), (2, 1), (2, 2)], pa.Gaussian([1, 1, 0]), directed=True, self_loops=False)
    assert pa.lower_bound(tied).unseen_arm == 1


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([1e-20, 1e-3, 1e9]), st.booleans())
def test_wide_gaps_in_any_units_are_certified(seed, unit, loops):
    rng = np.random.default_rng(seed)
    graph = pa.FeedbackGraph.from_matrix(blind_matrix(rng, 8), self_loops=loops)
    gaps = np.append(0, 10 ** rng.uniform(-9, 0, 7))
    plain = pa.lower_bound(pa.GraphBandit(graph, pa.Gaussian(-gaps)))
    costs = pa.lower_bound(pa.GraphBandit(graph, pa.Gaussian(unit * gaps, unit), minimize=True))
    assert plain.status == costs.status == "optimal"
    assert costs.value == pytest.approx(unit * plain.value, rel=1e-6, abs=0)


def test_bernoulli_costs_mirror_rewards():
    costs = pa.GraphBandit([(0, 0), (0, 1)], pa.Bernoulli([0.7, 0.4]), True, directed=True, self_loops=False)
    assert pa.lower_bound(costs).value == pytest.approx(3.24669498)


def test_a_solve_that_is_cut_short_says_so():
    problem = pa.GraphBandit(RING, pa.Gaussian(MEANS), directed=True, self_loops=False)
    for options, status in ({"max_iterations": 1}, "iteration-limit"), ({"time_limit": 0}, "time-limit"):
        bound = pa.lower_bound(problem, **options)
        assert bound.status == status
        assert bound.lower < 287 / 3 < bound.upper
        assert bound.verify()


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({}, "rates"),
        ({}, "weights"),
        ({}, "shifts"),
        ({"horizon": 10**6, "worst_case_regret": 5000}, "plays"),
        ({"horizon": 10**6, "worst_case_regret": 5000}, "prices"),
        ({"method": "minimax", "horizon": 10**6}, "count"),
    ],
)
def test_certificates_survive_json_but_not_tampering(options, field):
    bound = pa.lower_bound(
        pa.GraphBandit(RING, pa.Gaussian(MEANS), directed=True, self_loops=False), **options
    )
    copy = Certificate.from_dict(json.loads(json.dumps(bound.certificate.to_dict())))
    assert dataclasses.replace(bound, certificate=copy).verify()
    value = getattr(copy, field)
    forged = dataclasses.replace(copy, **{field: value + 1 if field == "count" else value[::-1] / 2})
    with pytest.raises(pa.CertificateError):
        dataclasses.replace(bound, certificate=forged).verify()


def test_the_warm_simplex_method_stays_optimal():
    rng = np.random.default_rng(3)
    for n, graded in (3, False), (12, False), (12, True), (40, False):
        weights = blind_matrix(rng, n) * (rng.uniform(0.01, 1, (n, n)) if graded else 1.0)
        weights /= weights.max(axis=0)
        solver, rates, prices = tableau(sparse.csr_array(weights)), np.zeros(n), np.zeros(n)
        for trial in range(500):
            costs = rng.integers(0, 3, n) * 1.0 if trial % 7 == 0 else 10 ** rng.uniform(-6, 0, n)
            needs = (rng.random(n) < 0.8) / np.where(costs > 0, costs, 1) ** 2
            solver.solve(costs, needs, rates, prices)
            assert (rates @ weights >= needs - 1e-9 * needs.max()).all()
            assert (weights @ prices <= costs + 1e-9).all()
            assert costs @ rates == pytest.approx(prices @ needs, rel=1e-6, abs=1e-9)


def test_finite_time_values():
    problem = pa.GraphBandit([], pa.Gaussian(MEANS))
    assert information_needed(problem, 10**5, 500)[1] == pytest.approx(22.965466)
    for horizon, value in (10**5, 1.0096), (10**8, 2.9538), (10**12, 4.7984):
        bound = pa.lower_bound(problem, horizon=horizon, worst_case_regret=math.sqrt(horizon))
        assert bound.value / math.log(horizon) == pytest.approx(value, abs=1e-4)
        assert sum(rate for _, rate in bound.allocation) == pytest.approx(horizon)


def test_moves_within_a_range_match_a_search_over_moves():
    means, horizon, regret = np.array([0.93, 0.92, 0.6, 0.02]), 10**4, 100
    needs = information_needed(pa.GraphBandit([], pa.Gaussian(means)), horizon, regret, (0, 1))

    def best(shift, room):
        moves = np.linspace(0, room, 200_001)[1:]
        return max(0, (np.log(np.maximum(horizon * (moves - shift) / (8 * regret), 1)) / moves**2).max())

    for arm, gap in enumerate([0.01, 0.01, 0.33, 0.91]):
        forth, back = (1 - means[arm], means[arm]) if arm else (means[0], 1 - means[0])
        expected = min(best(gap, forth), best(-gap, back) if gap < 4 * regret / horizon else math.inf)
        assert needs[arm] == pytest.approx(expected, rel=1e-6)


def test_the_horizon_caps_the_plays():
    statuses = set()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        sd = np.where(blind_matrix(rng, 5), 10 ** rng.uniform(-0.5, 1.3, (5, 5)), np.inf)
        problem = pa.SideObservations(rng.random(5), sd)
        needs = information_needed(problem, 2000, 10)
        direct = linprog(problem.gaps, -(sd.T**-2.0), -needs, np.ones((1, 5)), [2000])
        bound = pa.lower_bound(problem, horizon=2000, worst_case_regret=10)
        assert bound.value == pytest.approx(direct.fun if direct.success else math.inf, rel=1e-6)
        assert bound.worst_case_refuted == (bound.value > 10)
        statuses.add((bound.status, 0 < bound.certificate.toll < math.inf))
    assert statuses == {("infinite", False), ("optimal", False), ("optimal", True)}


def test_minimax_bounds():
    flat = pa.GraphBandit([], pa.Gaussian(np.zeros(10)))
    bound = pa.lower_bound(flat, "minimax", horizon=10**6)
    assert (bound.value, bound.verify()) == (pytest.approx(239.752, abs=1e-3), True)
    assert pa.lower_bound(flat, horizon=10**6, worst_case_regret=bound.value).upper == 0
    hard = pa.GraphBandit([], pa.Gaussian([1.6 * math.sqrt(1e-5)] + [0] * 9))
    assert pa.lower_bound(hard, horizon=10**6, worst_case_regret=bound.value).value == pytest.approx(
        431.489, abs=1e-3
    )
    weak = pa.GraphBandit(RING, pa.Gaussian(MEANS, 2), self_loops=False)
    expected = (3 * 4) ** (1 / 3) * 2e6 ** (2 / 3) / (73 * math.log(5) ** (2 / 3))
    assert pa.lower_bound(weak, "minimax", horizon=10**6, mean_range=(-1, 3)).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rewards", "options", "message"),
    [
        (pa.Beta([1, 2], 2), {}, "not bounded ones"),
        (pa.Gaussian([0, 1], covariance=[[1, 0.5], [0.5, 1]]), {}, "independent"),
        (
            pa.Bernoulli([0.2, 0.4]),
            {"horizon": 100, "worst_case_regret": 5, "mean_range": (0, 1)},
            "gaussian",
        ),
        (pa.Gaussian([0, 1]), {"horizon": 100}, "both horizon and"),
        (
            pa.Gaussian([0, 2]),
            {"horizon": 100, "worst_case_regret": 5, "mean_range": (0, 1)},
            "lie in mean_range",
        ),
        (pa.Gaussian([0, 1]), {"method": "minimax", "horizon": 7}, "at least σ²α³/D² = 8"),
        (pa.Gaussian([0, 1]), {"solver": "ortools:cp-sat"}, "cannot take"),
    ],
)
def test_refusals(rewards, options, message):
    with pytest.raises(pa.InputError, match=message):
        pa.lower_bound(pa.GraphBandit([], rewards), **options)


@pytest.mark.parametrize(("means", "expected"), [([1, 0.9, -1e13], 20), ([0.1 + 0.2, 0.3, -0.7], 2)])
def test_a_graph_without_edges_ties_the_arms_that_a_plain_bandit_does(means, expected):
    for problem in pa.GraphBandit([], pa.Gaussian(means)), pa.Bandit(pa.Gaussian(means)):
        assert pa.lower_bound(problem).value == pytest.approx(expected)


def test_the_weak_minimax_bound_is_refused_at_a_short_horizon():
    rewards = pa.Gaussian([0, 0.5, 1], sd=1000)
    weak = pa.GraphBandit([(0, 0), (0, 1), (0, 2)], rewards, directed=True, self_loops=False)
    with pytest.raises(pa.InputError, match="longer horizon"):
        pa.lower_bound(weak, "minimax", horizon=1000)
    assert pa.lower_bound(weak, "minimax", horizon=2000).value < 2000 / 8
