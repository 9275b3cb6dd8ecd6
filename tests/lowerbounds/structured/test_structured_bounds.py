"""C and T* of structured bandits, against known values, a conic model, and one method against another."""

import itertools
import json
import math
from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.lowerbounds import cutting
from polyarm.lowerbounds.dispatch import discover, program_bound
from polyarm.lowerbounds.program import find_program
from polyarm.lowerbounds.tracker import Tracker
from scipy.optimize import linprog

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
FAMILIES = [pa.Gaussian, pa.Bernoulli, pa.Poisson, pa.Exponential]
BOUNDS = [pa.lower_bound, pa.sample_bound]
quick = settings(derandomize=True, deadline=None, max_examples=6)
seeds = st.integers(0, 10**6)


def value(bound):
    assert bound.status == "optimal"
    assert bound.verify()
    return pytest.approx(bound.value, rel=2e-4, abs=1e-9)


def agree(first, second):
    """Whether two solved and verified bounds hold one constant."""
    return value(first) == second.value and value(second) == first.value


def conic_dual(env, pieces, samples):
    """The dual program with one alternative for each polyhedron (A, b) and each rival that can win in it."""
    means, best, n = env.means, env.values.argmax(), len(env.means)
    sign, family, load, total, constraints = env.values[0] / means[0], env.structure.reward_family, 0, 0, []
    limits = [(mean, mean) if k == best and not samples else env.mean_range for k, mean in enumerate(means)]
    for (A, b), rival in itertools.product(pieces, set(range(n)) - {best}):
        win = sign * (np.eye(n)[rival] - np.eye(n)[best])
        most = linprog(-win, np.vstack([A, win]), np.append(b, 1), bounds=limits)
        if most.success and -most.fun > 1e-7:
            q, u = cp.Variable(nonneg=True), cp.Variable(n)
            constraints += [A @ (q * means + u) <= q * b, win @ (q * means + u) >= 0]
            constraints += [] if samples else [u[best] == 0]
            load, total = load + family.expression(means, u, q * np.ones(n)), total + q
    costs = np.ones(n) if samples else np.abs(means - means[best]) + (np.arange(n) == best)
    return cp.Problem(cp.Maximize(total), [*constraints, load <= costs]).solve() if constraints else 0.0


def polyhedron(rng, means, rows):
    A = rng.normal(size=(rows, len(means)))
    return A, A @ means + rng.uniform(0, 0.2, rows)


def spread(rng, n):
    return rng.permutation(np.linspace(0.15, 0.85, n)) + rng.uniform(-0.03, 0.03, n)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_known_values(case, tmp_path):
    for key, function in zip("CT", BOUNDS):
        if key in case:
            function(pa.load(case["instance"])).save(tmp_path / "bound.json")
            bound = pa.load_bound(tmp_path / "bound.json")
            assert bound.verify()
            assert bound.value == pytest.approx(case[key], rel=1e-4)


@pytest.mark.parametrize("rewards", FAMILIES[:3])
@quick
@given(seeds, st.booleans(), st.booleans())
def test_unions_of_polyhedra_match_a_conic_model(rewards, seed, minimize, samples):
    means = spread(rng := np.random.default_rng(seed), 4)
    pieces = [polyhedron(rng, means, 3), polyhedron(rng, spread(rng, 4), 4)]
    env = pa.StructuredBandit(rewards(means), pa.Union([pa.Polyhedron(*each) for each in pieces]), minimize)
    bound = BOUNDS[samples](env)
    assert bound.verify()
    assert [bound.lower, bound.upper] == pytest.approx([conic_dual(env, pieces, samples)] * 2, 5e-4, 1e-9)


@settings(quick, max_examples=3)
@given(seeds, st.booleans())
def test_modes_match_the_orientations_of_a_cycle(seed, minimize):
    means, edges, pieces = spread(np.random.default_rng(seed), 5), np.array(nx.cycle_graph(5).edges), []
    for flips in itertools.product([False, True], repeat=5):
        graph = nx.DiGraph([edge[::-1] if flip else edge for edge, flip in zip(edges.tolist(), flips)])
        if nx.is_directed_acyclic_graph(graph) and sum(not out for _, out in graph.out_degree) <= 1:
            rows = np.array([np.eye(5)[low] - np.eye(5)[high] for low, high in graph.edges])
            pieces.append((-rows if minimize else rows, np.zeros(5)))
    means = np.roll(np.sort(means)[[0, 2, 4, 3, 1]], seed)
    env = pa.StructuredBandit(pa.Gaussian(means), pa.Union([pa.Unimodal(edges.tolist())]), minimize)
    assert conic_dual(env, pieces, True) == value(pa.sample_bound(env))


@pytest.mark.parametrize("rewards", FAMILIES)
@quick
@given(seeds, st.booleans(), st.sampled_from([("regret", 0), ("regret", 0.05), ("samples", 0)]))
def test_formulas_match_the_search(rewards, seed, minimize, program):
    rng, (name, lift) = np.random.default_rng(seed), program
    means = np.sort(spread(rng, 5))[:: -1 if minimize else 1][[0, 2, 4, 3, 1]]
    distances = np.abs(means[:, None] - means) + np.triu(rng.uniform(0, 0.2, (5, 5)), 1)
    models = np.vstack([means, np.where(np.arange(5) == 2, means, rng.uniform(0.05, 0.95, (6, 5)))])
    for each in pa.Unimodal(), pa.Lipschitz(np.maximum(distances, distances.T)), pa.FiniteSet(models):
        # A union has no formulas.
        envs = [pa.StructuredBandit(rewards(means), one, minimize) for one in (each, pa.Union([each]))]
        first, second = (
            program_bound(env, Tracker(), method="auto", solver="auto", name=name, lift=lift) for env in envs
        )
        assert first.status == second.status == "optimal"
        assert first.value == pytest.approx(second.value, rel=2e-4)


@pytest.mark.parametrize("rewards", FAMILIES)
@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("options", [{}, {"minimize": True}, {"mean_range": (0.1, 0.7)}])
def test_no_structure_gives_the_plain_values(rewards, bound, options):
    arms = rewards([0.7, 0.5, 0.1, 0.35])
    for everything in pa.Sparse(4), pa.Linear(np.eye(4)), pa.Lipschitz(np.where(np.eye(4), 0, np.inf)):
        assert agree(
            bound(pa.StructuredBandit(arms, everything, **options)), bound(pa.Bandit(arms, **options))
        )


@pytest.mark.parametrize("rewards", FAMILIES)
@quick
@given(seeds, st.sampled_from(BOUNDS))
def test_a_smaller_set_never_raises_the_bound(rewards, seed, bound):
    means = spread(rng := np.random.default_rng(seed), 4)
    A, b = polyhedron(rng, means, 5)
    envs = [pa.StructuredBandit(rewards(means), pa.Polyhedron(A[:rows], b[:rows])) for rows in (5, 2)]
    bounds = [bound(env) for env in (*envs, pa.Bandit(rewards(means)))]
    assert all(each.status == "optimal" and each.verify() for each in bounds)
    assert bounds[0].lower <= bounds[1].upper
    assert bounds[1].lower <= bounds[2].upper


@pytest.mark.parametrize("rewards", FAMILIES[:2])
@pytest.mark.parametrize("bound", BOUNDS)
def test_cvxpy_constraints_match_the_built_in_sets(rewards, bound):
    features = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0], [0.2, 0.3, 0.5]])
    means, theta = features @ [0.7, 0.5, 0.3], cp.Variable(3)
    for own, built_in in (
        (lambda m: [m == features @ theta, cp.norm(theta) <= 1.05], pa.Linear(features, radius=1.05)),
        (lambda m: [cp.abs(m[1] - m[2]) <= 0.25], pa.Polyhedron([[0, 1, -1, 0, 0], [0, -1, 1, 0, 0]], 0.25)),
        (lambda m: [cp.exp(cp.sum(m)) <= math.exp(2.6)], pa.Polyhedron([[1] * 5], 2.6)),
        (lambda m: [cp.diag(2.6 - cp.sum(m) + np.arange(2)) >> 0], pa.Polyhedron([[1] * 5], 2.6)),
    ):
        assert agree(*(bound(pa.StructuredBandit(rewards(means), s)) for s in (pa.ConvexSet(own), built_in)))


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize("offset", [0, 1e3])
def test_units_and_offsets_do_not_matter(unit, offset):
    concave = pa.load("concave")
    env = pa.StructuredBandit(pa.Gaussian(unit * (concave.means + offset), unit / 2), concave.means_set)
    assert value(pa.lower_bound(env)) == 7.5 * unit
    assert value(pa.sample_bound(env)) == 214.2805


def capped(cap):
    return pa.StructuredBandit(pa.Gaussian([1, 0.5, 0.2]), pa.Polyhedron(np.eye(3), cap))


def test_a_rival_that_can_only_tie_does_not_count():
    touching, clear = pa.lower_bound(capped(1)), pa.lower_bound(capped(1 + 1e-6))
    assert (touching.upper, touching.allocation) == (0, [])
    assert value(clear) == 6.5
    assert pa.sensitivity(clear).room == pytest.approx(1e-6, rel=0.01)
    for bound, other in (touching, clear), (clear, touching):
        with pytest.raises(pa.CertificateError):
            replace(bound, problem=other.problem).verify()


class Capped(pa.MeansSet):
    """A set that states its constraints only when they are broken."""

    def __init__(self, cap):
        self.cap = cap

    def violation(self, means, tolerance):
        return "one is above the cap" if means.max() > self.cap + tolerance else None

    def branches(self, means, tolerance):
        return [pa.Region.at_most(np.eye(len(means))[means.argmax()], self.cap)]


def test_the_tolerance_of_a_set_does_not_turn_a_tie_into_a_win():
    arms = pa.Gaussian([1, 0.999, 0])
    touching, clear = (pa.lower_bound(pa.StructuredBandit(arms, Capped(cap))) for cap in (1, 1.01))
    assert touching.upper == 0
    assert value(clear) == 2002
    assert pa.sensitivity(clear).room == pytest.approx(0.01)


def test_all_optimal_arms_keep_their_means():
    # Arm 2 could win only if arm 1, which is tied for best, fell.
    env = pa.StructuredBandit(pa.Gaussian([1, 1, 0.5]), pa.Polyhedron([[0, 1, 1]], 1.9))
    assert pa.lower_bound(env).upper == 0
    with pytest.raises(pa.InputError, match="several arms are best"):
        pa.sample_bound(env)


def test_alternatives_of_infinite_divergence_are_dropped():
    models = pa.FiniteSet([[0.6, 0.5], [0.6, 1]])
    for each in models, pa.Union([models]):
        assert value(pa.lower_bound(pa.StructuredBandit(pa.Bernoulli([0.6, 0.5]), each))) == 0


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize(
    "arms", [pa.Bernoulli([1, 0.5, 0]), pa.Bernoulli([0.5, 0, 0]), pa.Poisson([2, 1, 0])]
)
def test_means_at_the_ends_of_the_support(bound, arms):
    for each in pa.Sparse(3), pa.Lipschitz(5 - 5 * np.eye(3)), pa.Unimodal(nx.complete_graph(3)):
        assert agree(bound(pa.StructuredBandit(arms, each)), bound(pa.Bandit(arms)))


def test_a_poisson_mean_may_rise_by_many_orders():
    arms = pa.Poisson([1e-5, 1, 300])
    assert agree(pa.lower_bound(pa.StructuredBandit(arms, pa.Sparse(3))), pa.lower_bound(pa.Bandit(arms)))


def test_gaps_of_very_different_sizes():
    means = np.array([300, 1.0001, 1, 300, 7])
    A = np.array([[2, 0, 1, 1, -2], [-1, -1, 2, -2, 1], [-2, 0, 1, 1, -1]])
    env = pa.StructuredBandit(pa.Poisson(means), pa.Polyhedron(A, A @ means), minimize=True)
    bound = pa.lower_bound(env, rtol=1e-3)
    assert bound.status == "optimal"
    assert bound.verify()


def test_a_far_arm_hides_no_slack_of_the_others():
    means = [1, 0.5, 0.2, -5e6]
    cap, models = pa.Polyhedron(np.eye(4), 1.001), pa.FiniteSet([means, [1.001, 1.5, 0.2, -5e6]])
    assert value(pa.lower_bound(pa.StructuredBandit(pa.Gaussian(means), cap))) == 6.5
    assert value(pa.lower_bound(pa.StructuredBandit(pa.Gaussian(means), models))) == 0
    with pytest.raises(pa.InputError, match="swamp the best means"):
        pa.lower_bound(pa.StructuredBandit(pa.Gaussian([-1e10, 1, 3, 1, 2.5, 1]), pa.Multimodal(None, 2)))
    with pytest.raises(pa.InputError, match="2 modes"):
        pa.StructuredBandit(pa.Gaussian([-1e10, 1, 3, 1, 2.5, 1]), pa.Unimodal())


@pytest.mark.parametrize("function", [pa.lower_bound, pa.sample_bound])
@pytest.mark.parametrize("cost", [1e10, 1e18])
def test_one_huge_cost_changes_no_bound_that_has_a_formula(function, cost):
    costs, distances = np.array([3, 2, 1, 1.5, 2.5, cost]), 1.2 * abs(np.arange(6) - np.arange(6)[:, None])
    distances[5, :5] = distances[:5, 5] = np.inf
    models = costs - [[0] * 6, [0, 1.5, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0]]
    values = []
    for n in 5, 6:
        sets = pa.Unimodal(), pa.Lipschitz(distances[:n, :n]), pa.FiniteSet(models[:, :n])
        bounds = [function(pa.StructuredBandit(pa.Gaussian(costs[:n]), each, True)) for each in sets]
        assert all(bound.verify() for bound in bounds)
        values.append([bound.value for bound in bounds])
    assert values[1] == pytest.approx(values[0], rel=2e-4)


def test_an_arm_without_noise_cannot_move():
    arms = pa.Gaussian([1, 0.8, 0.5], sd=[1, 0, 1])
    for each, expected in (pa.Unimodal(), 0), (pa.Sparse(3), 4), (pa.Lipschitz.between([0, 2, 1], 0.5), 4):
        assert value(pa.lower_bound(pa.StructuredBandit(arms, each))) == expected


def test_exponential_means_rise_one_at_a_time():
    # Items of means 1 and 1 must reach 8 together. At equal weights the even split costs 1.273, not 1.079.
    rises = np.linspace(1, 7, 60_001)
    least = (1 / rises + np.log(rises) + 1 / (8 - rises) + np.log(8 - rises) - 2).min()
    env = pa.SemiBandit(pa.Listed(3, [[0], [1, 2]]), pa.Exponential([8, 1, 1]))
    assert least == pytest.approx(1.079, abs=1e-3)
    assert value(pa.lower_bound(env)) == 6 / least

    # Arm 1 can pass arm 0 only if arms 2 and 3 make that same rise, and it costs far more to play.
    means_set = pa.Polyhedron(
        [[0, 1, -1, -1], [-1, 0, 1, 0], [-1, 0, 0, 1], [1, 0, 0, 0]], [0, -0.5, -0.5, 8]
    )
    env = pa.StructuredBandit(pa.Exponential([8, 2, 1, 1]), means_set)
    grid = np.column_stack([np.full(601, 8.0), np.linspace(1, 7, 601), np.linspace(7, 1, 601)]) / [2, 1, 1]
    expected = linprog([6, 7, 7], 1 - 1 / grid - np.log(grid), -np.ones(601)).fun
    assert value(pa.lower_bound(env)) == expected


def test_a_certificate_is_refused_for_a_smaller_or_a_larger_set():
    arms = pa.Gaussian([0, 0.5, 0.8, 0.9, 0.7, 0.2], sd=0.5)
    envs = [pa.StructuredBandit(arms, each) for each in (pa.load("concave").means_set, pa.Sparse(6))]
    for bound, (env, other) in itertools.product(BOUNDS, itertools.permutations([*envs, pa.Bandit(arms)], 2)):
        if envs[0] in (env, other):
            with pytest.raises(pa.CertificateError):
                replace(bound(env), problem=other).verify()


def test_a_solve_cut_short_proves_an_interval():
    bound = pa.sample_bound(pa.load("concave"), max_iterations=1)
    assert bound.status == "iteration-limit"
    assert bound.lower < 214.2805 < bound.upper
    assert bound.verify()


@pytest.mark.parametrize(
    "name", ["concave", "two-modes", "unimodal-line", "lipschitz-triangle", "sparse-poisson"]
)
@pytest.mark.parametrize("program", ["regret", "samples"])
def test_programs_take_estimates_outside_the_set(name, program):
    discover()
    env, tracker = pa.load(name), Tracker(0.05)
    estimates = np.abs(env.means + np.random.default_rng(0).uniform(-0.15, 0.15, len(env.means)))
    cutting.solve(find_program(env.structure, program)(env.structure, estimates), tracker, "auto", "auto")
    assert tracker.status == "optimal"
