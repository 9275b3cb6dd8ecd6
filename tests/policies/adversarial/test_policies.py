import copy

import networkx as nx
import numpy as np
import polyarm as pa
import pytest
from polyarm.oracles.kernels import cholesky
from polyarm.oracles.projection.corrective import corrective_hull
from polyarm.oracles.projection.hull import centred_hull
from polyarm.oracles.sets.listing import action_table
from polyarm.policies.adversarial.combexp import uniform_moments
from scipy.optimize import minimize

SETS = {
    "m-sets": lambda: pa.MSets(6, 3, exact=True),
    "matchings": lambda: pa.Matchings(3, 3),
    "trees": lambda: pa.SpanningTrees(nx.complete_graph(4)),
    "paths": lambda: pa.Paths([(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (3, 4), (0, 3)], 0, 3, directed=True),
}


def vectors(actions):
    return np.array([np.bincount(action, minlength=actions.n_items) for action in actions], float)


def feedback(items, outcomes):
    return pa.Feedback(np.array(items), np.array(outcomes, float), np.ones(len(items)))


def fresh_state(policy, actions, seed=0):
    structure = pa.SemiBanditStructure(actions, family="bounded", minimize=True)
    return policy.state(structure, 10**4, np.random.default_rng(seed))


def test_regret_is_against_the_best_fixed_action_so_far():
    actions, losses, played = pa.Matchings(2, 3), np.random.default_rng(0).random((7, 6)), []

    def adversary(t, previous):
        played.append(previous)
        return losses[(t - 1) % 7]

    regret = pa.simulate(pa.Adversarial(actions, adversary), "fpl", 31).regret["fpl"][0]
    rows = losses[np.arange(30) % 7]
    paid = np.cumsum([row[action].sum() for row, action in zip(rows, played[1:])])
    assert regret[:30] == pytest.approx(paid - (rows.cumsum(axis=0) @ vectors(actions).T).min(axis=1))
    assert pa.simulate(pa.Adversarial(actions, losses), "fpl", 31).regret["fpl"][0] == pytest.approx(regret)


def test_geometric_resampling_has_the_capped_mean():
    state, total = fresh_state(pa.FPL(resamples=5), pa.MSets(5, 1, exact=True)), 0
    for _ in range(5000):
        state.update(np.array([0]), feedback([0], [1]))
        total, state.estimates[0] = total + state.estimates[0], 0
    assert total / 5000 == pytest.approx(3.3616, abs=0.07)


@pytest.mark.parametrize(
    ("potential", "point"),
    [
        ("entropy", [0.274982, 0.501050, 0.611984, 0.611984]),
        ("sqrt", [0.238461, 0.477059, 0.642240, 0.642240]),
    ],
)
def test_one_mirror_step(potential, point):
    state = fresh_state(pa.OSMD(eta=0.5, potential=potential), pa.MSets(4, 2, exact=True))
    state.update(np.array([0, 1]), feedback([0, 1], [0.8, 0.2]))
    assert state.hull.point == pytest.approx(point, abs=1e-6)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("entropy", [True, False])
def test_projections_match_a_solver_and_draws_match_them(name, entropy):
    actions, rng = SETS[name](), np.random.default_rng(1)
    hull, corners = centred_hull(actions, entropy=entropy, eta=1e-4, decomposed=True), vectors(actions)
    for _ in range(3):
        steps = 2 * rng.random(actions.n_items)
        dual = ((np.log(hull.point) if entropy else -(hull.point**-0.5)) - steps)[actions.usable]
        for item, size in enumerate(steps):
            hull.step(item, size)
        hull.project()

    def objective(shares):
        x = (shares @ corners)[actions.usable] + 1e-15
        return (x @ np.log(x) - x.sum() if entropy else -2 * np.sqrt(x).sum()) - dual @ x

    total, n = {"type": "eq", "fun": lambda shares: shares.sum() - 1}, len(corners)
    solved = minimize(objective, np.full(n, 1 / n), bounds=[(0, 1)] * n, constraints=total, tol=1e-13)
    assert hull.marginals == pytest.approx(solved.x @ corners, abs=1e-4)
    hull.decompose()
    atoms = [atom[1 : atom[0] + 1] for atom in hull.mixture.atoms[: hull.mixture.length[0]]]
    assert all(atom in actions for atom in atoms)
    mixed = sum(
        share * np.bincount(atom, minlength=actions.n_items)
        for share, atom in zip(hull.mixture.shares, atoms)
    )
    assert mixed == pytest.approx(hull.marginals, abs=1e-9)
    out = np.zeros(actions.size, np.int64)
    drawn = np.concatenate([out[: hull.draw(rng, out)].copy() for _ in range(1500)])
    assert np.bincount(drawn, minlength=actions.n_items) / 1500 == pytest.approx(hull.marginals, abs=0.045)


def test_a_full_mixture_is_thinned_without_moving():
    actions, rng = SETS["trees"](), np.random.default_rng(0)
    hull, room = corrective_hull(actions, *np.ones((2, 6)), entropy=True, tolerance=1e-6), 2 * 6 + 8
    rows, shares = rng.integers(16, size=room), rng.dirichlet(np.full(room, 0.2))
    hull.mixture.atoms[:], hull.mixture.shares[:], hull.mixture.length[0] = (
        action_table(actions)[rows],
        shares,
        room,
    )
    before = np.bincount(hull.mixture.atoms[:, 1:].ravel(), np.repeat(shares, 3))
    hull.thin.call(())
    kept = hull.mixture.length[0]
    assert kept <= 7
    assert np.bincount(
        hull.mixture.atoms[:kept, 1:].ravel(), np.repeat(hull.mixture.shares[:kept], 3)
    ) == pytest.approx(before)


def test_rates_regrets_and_bounds():
    problem = pa.load("adversarial")
    fpl, osmd = (fresh_state(policy, problem.actions) for policy in (pa.FPL(), pa.OSMD()))
    assert (fpl.eta, fpl.resamples, osmd.eta) == pytest.approx((0.00331962, 19, 0.00849932), abs=1e-8)
    regret = pa.simulate(problem, ["fpl", "osmd", "osmd:potential=sqrt"], 10**4, runs=20).regret
    assert regret["fpl"][:, -1].mean() == pytest.approx(1481, abs=70)
    assert regret["osmd"][:, -1].mean() == pytest.approx(546, abs=40)
    bounds = pa.regret_bounds(problem, "osmd:potential=sqrt")
    assert regret["osmd:potential=sqrt"][:, -1].mean() < bounds["sqrt"](10**4)
    assert pa.regret_bounds(problem, "osmd")["entropy"](10**4) == pytest.approx(849.9, abs=0.05)
    assert pa.regret_bounds(problem, "fpl")["gap-free"](10**4) == pytest.approx(5975.3, abs=0.05)


@pytest.mark.parametrize("name", SETS)
def test_bounds_hold_against_an_adversary_who_switches(name):
    actions = SETS[name]()
    early = np.random.default_rng(0).random(actions.n_items).round()
    problem = pa.Adversarial(actions, np.repeat([early, 1 - early], [1500, 3500], axis=0))
    for policy, bound in ("fpl", "gap-free"), ("osmd", "entropy"), ("osmd:potential=sqrt", "sqrt"):
        regret = pa.simulate(problem, policy, 5000).regret[policy][0, -1]
        assert regret < pa.regret_bounds(problem, policy)[bound](5000)


@pytest.mark.parametrize("name", ["m-sets", "matchings", "trees"])
def test_combexp_is_sublinear(name):
    actions = SETS[name]()
    corners = vectors(actions)
    assert uniform_moments(actions)[0] == pytest.approx(corners.T @ corners / len(corners))
    problem = pa.Adversarial(actions, pa.Bernoulli(0.9 - 0.8 * corners[0]), "total")
    runs = (pa.simulate(problem, "combexp", horizon, runs=4).regret["combexp"] for horizon in (4000, 40_000))
    early, late = (regret[:, -1].mean() for regret in runs)
    assert late < 5 * early


def test_rewards_in_any_units_become_losses():
    def regret(low, high):
        rewards = pa.Finite([low, high], [[0.2, 0.8], [0.3, 0.7], [0.8, 0.2], [0.9, 0.1]])
        structure = pa.SemiBandit(pa.MSets(4, 2, exact=True), rewards).structure
        state = pa.OSMD().state(structure, 100, np.random.default_rng(0))
        state.update(np.array([0, 1]), feedback([0, 1], [high, low]))
        return state.hull.point

    assert regret(0, 1) == pytest.approx(regret(-300, 500))
    assert regret(0, 1).argmin() == 1
    with pytest.raises(pa.InputError, match="actions of one size"):
        pa.FPL().start(pa.SemiBanditStructure(pa.Knapsack([1, 2, 3], 3), family="bounded"), 10)
    with pytest.raises(pa.InputError, match="needs a horizon"):
        pa.FPL().start(pa.load("adversarial").structure)
    with pytest.raises(pa.InputError, match="round 2 must lie in"):
        pa.Adversarial(pa.MSets(2, 1), [[0, 1], [0.5, 1.5]])


def test_osmd_is_not_given_the_bound_of_the_other_potential():
    problem = pa.Adversarial(pa.MSets(1000, 1, exact=True), np.zeros((1, 1000)))
    tightest = pa.regret_bounds(problem, "osmd").tightest(10**4)
    assert tightest(10**4) == pytest.approx((2 * 1000 * 10**4 * np.log(1000)) ** 0.5)


@pytest.mark.parametrize("n", [1, 2, 7, 13])
def test_updated_factors_match_numpy(n):
    rng = np.random.default_rng(n)
    root, vector, gone = rng.normal(size=(n, n + 2)), rng.normal(size=n), n // 2
    matrix, upper, solution = root @ root.T, np.zeros((n + 3, n + 3)), vector.copy()
    upper[:n, :n] = matrix
    cholesky.factorise(upper, n)
    cholesky.whiten(upper, n, solution)
    cholesky.unwind(upper, n, solution)
    assert matrix @ solution == pytest.approx(vector)
    assert cholesky.add_outer(upper, 0, n, vector.copy()) ** 2 == pytest.approx(1 + vector @ solution)
    cholesky.remove(upper, n, gone)
    rest = np.delete(np.delete(matrix + np.outer(vector, vector), gone, 0), gone, 1)
    assert np.triu(upper[: n - 1, : n - 1]) == pytest.approx(np.linalg.cholesky(rest).T)


def test_a_copy_of_a_learner_projects_alike():
    actions = SETS["trees"]()
    learner = pa.OSMD().start(pa.SemiBanditStructure(actions, family="bounded", minimize=True), 100)

    def play(learner):
        for _ in range(30):
            learner.update(action := learner.select(), feedback(action, action % 2))
        return learner.state.hull.point.tolist()

    play(learner)
    assert play(copy.deepcopy(learner)) == play(learner)


def test_combexp_is_not_offered_where_the_actions_are_too_many_to_list():
    assert "20,000 actions" in pa.CombExp().misfit(pa.load("trees-190").structure)
