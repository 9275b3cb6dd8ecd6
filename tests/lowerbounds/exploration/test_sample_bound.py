import json
import math
from dataclasses import replace

import numpy as np
import polyarm as pa
import pytest
from exploration_cases import MEANS, SMALL_SETS, TREES, G, table
from polyarm.core.arrays import UNLIMITED
from polyarm.lowerbounds.batch import Batch
from polyarm.lowerbounds.certificate import Certificate
from polyarm.oracles.exploration.neighbours import Exchanges
from polyarm.oracles.exploration.rivals import new_rivals
from polyarm.oracles.exploration.rows import with_room
from scipy.optimize import minimize_scalar
from scipy.special import rel_entr

GRID = pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian([0.8, 0.5, 0.3, 0.4, 0.7, 0.5, 0.2, 0.6, 0.9]))


@pytest.mark.parametrize(
    ("actions", "n_bases", "best", "gaps", "H", "bound"),
    [
        (TREES, 8, [0, 1, 2], [0.3, 0.2, 0.2, 0.2, 0.2], 111.111, 428.489),
        (pa.MSets(5, 2, exact=True), 10, [0, 1], [0.3, 0.2, 0.3, 0.2, 0.5], 76.222, 265.838),
        (pa.Partition(5, [[0, 1], [2, 3, 4]], 1), 6, [0, 3], [0.1, 0.1, 0.1, 0.1, 0.3], 411.111, 1623.53),
        (
            pa.Laminar(5, [[0, 1], [0, 1, 3], range(5)], [1, 2, 3]),
            7,
            [0, 2, 3],
            [0.1, 0.1, 0.2, 0.3, 0.2],
            261.111,
            1028.49,
        ),
        (
            pa.Transversal(5, [[0, 1, 4], [1, 2, 3], [4]]),
            5,
            [0, 1, 4],
            [0.3, 0.2, 0.3, 0.2, math.inf],
            72.222,
            257.143,
        ),
        (pa.Matroid(5, lambda x: len(x) <= 2), 10, [0, 1], [0.3, 0.2, 0.3, 0.2, 0.5], 76.222, 265.838),
    ],
)
def test_matroids_have_their_known_hardness(actions, n_bases, best, gaps, H, bound):
    env = pa.SemiBandit(actions, pa.Gaussian(MEANS))
    found, result = pa.hardness(env), pa.sample_bound(env)
    assert (len(table(actions)), found.best_action.tolist(), found.width) == (n_bases, best, 2)
    assert found.gaps == pytest.approx(gaps)
    assert (found.H, result.value) == pytest.approx((H, bound), rel=1e-4)
    assert result.verify()


def test_theorems_bounds():
    found = pa.hardness(G)
    assert (found.H2, found.clucb_samples(), found.csar_error(1000)) == pytest.approx(
        (100, 79_704, 1), rel=1e-4
    )
    assert found.csar_error(41_105) == pytest.approx(25 * math.exp(-10))
    assert pytest.approx(25.8542, rel=1e-5) == pa.hardness(GRID).H


@pytest.mark.parametrize("method", ["auto", "lp"])
@pytest.mark.parametrize(
    ("env", "value", "proportions"),
    [
        (pa.Bandit(pa.Gaussian([0.5, 0], sd=[1, 2])), 72, [1 / 3, 2 / 3]),
        (pa.Bandit(pa.Gaussian([1, 0, 0])), 6 + 4 * 2**0.5, None),
        (pa.SemiBandit(TREES, pa.Gaussian(MEANS)), 428.489, [0.066, 0.229, 0.233, 0.238, 0.233]),
        (pa.SemiBandit(pa.Listed(5, list(TREES)), pa.Gaussian(MEANS)), 428.489, None),
        (GRID, 193.968, None),
        (pa.Bandit(pa.Bernoulli([0.6, 0.4])), 49.6635, None),
        (pa.Bandit(pa.Bernoulli([0, 1])), 1 / math.log(2), [0.5, 0.5]),
        (pa.Bandit(pa.Bernoulli([0.5, 0.45, 0.43, 0.4])), 989.79, [0.416, 0.390, 0.136, 0.057]),
        (G, 94.325, None),
        (pa.SemiBandit(TREES, pa.Bernoulli(1 - np.array(MEANS)), minimize=True), 94.325, None),
        (pa.SemiBandit(TREES, pa.Gaussian(np.array(MEANS) * 1e-9, sd=1e-9)), 428.489, None),
        (pa.SemiBandit(TREES, pa.Gaussian(np.array(MEANS) * 1e9 - 1e12, sd=1e9)), 428.489, None),
    ],
)
def test_known_bounds(env, value, proportions, method):
    result = pa.sample_bound(env, method)
    assert result.status == "optimal"
    assert result.lower * (1 - 1e-5) <= value <= result.upper * (1 + 1e-5)
    assert proportions is None or result.proportions == pytest.approx(proportions, abs=4e-3)
    assert result.verify()


def evidence_by_definition(env, signs, counts):
    """Maximise the Lagrangian numerically, with each item's minimum taken on a grid."""
    means, used = env.means[signs != 0], signs != 0
    if env.rewards.family == "gaussian":
        return (signs @ env.means) ** 2 / (2 * (env.rewards.sd[used] ** 2 / counts[used]).sum())
    if not (signs > 0).any():
        return math.inf
    grid = 1 / (1 + np.exp(np.linspace(-12, 12, 3000)))[:, None]
    costs = counts[used] * (rel_entr(means, grid) + rel_entr(1 - means, 1 - grid))
    dual = lambda u: -(costs - math.exp(u) * signs[used] * grid).min(axis=0).sum()  # noqa: E731
    return -minimize_scalar(dual, bounds=(-8, 12), method="bounded", options={"xatol": 1e-3}).fun


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
@pytest.mark.parametrize("name", SMALL_SETS)
def test_gaps_evidence_and_bound_match_enumeration(name, family):
    rng, actions = np.random.default_rng(0), SMALL_SETS[name]
    rows, d = table(actions), actions.n_items
    for trial in range(6):
        gaussian = pa.Gaussian(rng.normal(size=d), sd=rng.uniform(0.3, 3, d))
        rewards = gaussian if family == "gaussian" else pa.Bernoulli(rng.uniform(0.02, 0.98, d))
        env = pa.SemiBandit(actions, rewards, minimize=trial % 3 == 2)
        losses = (rows @ env.values).max() - rows @ env.values
        best = rows[losses.argmin()]
        gaps = [losses[rows[:, i] != best[i]].min(initial=np.inf) for i in range(d)]
        assert pa.hardness(env).gaps == pytest.approx(gaps)

        def least(counts, env=env, rivals=rows[losses > 0] - best):
            return min(evidence_by_definition(env, -x if env.minimize else x, counts) for x in rivals)

        counts = np.exp(rng.uniform(1, 6, d))
        known = env.structure
        search = new_rivals(
            Exchanges(actions), known.reward_family, known.dispersions, known.support, env.minimize
        )
        search.aim(env.values, env.best_action)
        found = search.search(counts, 1e4, with_room(1, d), False, UNLIMITED)
        assert found == pytest.approx(min(least(counts), 1e4), rel=2e-3, abs=2e-3)
        result = pa.sample_bound(env)
        assert result.status == "optimal"
        assert result.verify()
        if result.upper > 0:
            tolerance = 1e-6 if family == "gaussian" else 0.05
            assert least(result.proportions * result.upper) == pytest.approx(1, rel=tolerance)


def test_gaussian_bound_matches_the_enumerated_cone_program():
    import cvxpy as cp

    rng, rows = np.random.default_rng(1), table(pa.Matchings(5, 5))
    env = pa.SemiBandit(pa.Matchings(5, 5), pa.Gaussian(rng.random(25), sd=rng.uniform(0.05, 0.2, 25)))
    losses = (rows @ env.means).max() - rows @ env.means
    loads = (
        2 * abs(rows - rows[losses.argmin()])[losses > 0] * env.rewards.sd**2 / losses[losses > 0, None] ** 2
    )
    counts = cp.Variable(25)
    value = cp.Problem(cp.Minimize(counts.sum()), [loads @ cp.inv_pos(counts) <= 1]).solve(cp.CLARABEL)
    assert pa.sample_bound(env, rtol=1e-7).value == pytest.approx(value, rel=1e-5)


def test_bernoulli_means_near_zero_reach_the_tolerance():
    rng = np.random.default_rng(2)
    for _ in range(25):
        means = rng.random(16) ** 4 * (rng.random(16) > 0.15)
        result = pa.sample_bound(pa.SemiBandit(pa.Matchings(4, 4), pa.Bernoulli(means)))
        assert result.status in ("optimal", "infinite")
        assert result.verify()


def test_ties_single_actions_and_limits():
    tied = pa.sample_bound(pa.SemiBandit(pa.Matchings(2, 2), pa.Gaussian([0.1, 0.3, 0.0, 0.2])))
    assert (tied.status, tied.lower, tied.verify()) == ("infinite", math.inf, True)
    alone = pa.sample_bound(pa.SemiBandit(pa.MSets(3, 3, exact=True), pa.Gaussian([1, 2, 3])))
    assert (alone.status, alone.upper, alone.verify()) == ("optimal", 0, True)
    for limit in ({"time_limit": 0}, {"max_iterations": 1}):
        short = pa.sample_bound(GRID, **limit)
        assert short.status.endswith("limit")
        assert short.lower <= 193.968 <= short.upper < math.inf
        assert short.verify()
    with pytest.raises(pa.InputError, match="not bounded ones"):
        pa.sample_bound(pa.Bandit(pa.Beta([1, 2], 1)))


@pytest.mark.parametrize("env", [G, GRID])
def test_certificates_survive_json_and_expose_tampering(env):
    result = pa.sample_bound(env)
    proof = Certificate.from_dict(json.loads(json.dumps(result.certificate.to_dict())))
    assert replace(result, certificate=proof).verify()
    starved, (starts, items) = np.append(proof.rates[0] / 2, proof.rates[1:]), vars(proof.moved).values()
    changes = [{"shifts": proof.shifts * 0.99}, {"weights": -proof.weights}, {"rates": starved}]
    changes += [{"moved": Batch(starts, np.roll(items, 1))}, {"moved": Batch(starts, items + 50)}]
    forged = [replace(result, certificate=replace(proof, **change)) for change in changes]
    for each in [*forged, replace(result, lower=result.lower * 1.00001)]:
        with pytest.raises(pa.CertificateError):
            each.verify()
    with pytest.raises(pa.CertificateError, match="does not make its rival best"):
        forged[0].certificate.check(env)


def test_epsilon_optimality_differs_from_value_loss():
    for action, epsilon, loss in [([0, 3, 4], 0.2, 0.4), ([2, 3, 4], 0.6, 0.8), ([0, 1, 2], 0, 0)]:
        assert (pa.least_epsilon(G, action), pa.value_loss(G, action)) == pytest.approx((epsilon, loss))
        assert pa.is_epsilon_optimal(G, action, epsilon)
    assert not pa.is_epsilon_optimal(G, [0, 3, 4], 0.199)
    top = pa.SemiBandit(pa.MSets(3, 2, exact=True), pa.Bernoulli([0.9, 0.8, 0.7]))
    assert pa.least_epsilon(top, [1, 2]) == pytest.approx(0.2)
    with pytest.raises(pa.InputError, match="not an action"):
        pa.value_loss(G, [0, 1, 3])


@pytest.mark.parametrize("name", SMALL_SETS)
def test_least_epsilon_matches_enumeration(name):
    actions = SMALL_SETS[name]
    env = pa.SemiBandit(actions, pa.Gaussian(np.random.default_rng(3).normal(size=actions.n_items)))
    rows = table(actions)
    for row in rows[:12]:
        leads, dropped = (rows - row) @ env.means, (rows < row).sum(axis=1)
        needed = [lead / count if count else math.inf for lead, count in zip(leads, dropped) if lead > 0]
        assert pa.least_epsilon(env, np.flatnonzero(row)) == pytest.approx(max(needed, default=0))


def test_regret_bound_and_policies_work_on_every_matroid():
    for actions in (
        SMALL_SETS["laminar"],
        pa.Transversal(6, [[0, 1, 2], [2, 3, 4, 5]]),
        pa.Matroid(6, lambda x: len(x) < 3),
    ):
        env = pa.SemiBandit(actions, pa.Gaussian(np.linspace(0, 1, 6), sd=0.5))
        gaps = np.delete(pa.hardness(env).gaps, env.best_action)
        assert pa.lower_bound(env).value == pytest.approx((0.5 / gaps).sum())
        assert pa.simulate(env, "cucb", 500).regret["cucb"][0, -1] < 0.2 * 500


@pytest.mark.parametrize("solver", ["cvxpy:clarabel", "ortools:glop", "pulp:highs"])
def test_every_library_gives_the_bound(solver):
    result = pa.sample_bound(G, solver=solver)
    assert (result.status, result.value) == ("optimal", pytest.approx(94.325, rel=1e-4))


def test_a_forged_swap_is_refused():
    proof = pa.sample_bound(G).certificate
    # Edge 3 closes a cycle with edges 0 and 1, so it cannot replace edge 2.
    parts = {"moved": Batch.of([[3, 2]]), "shifts": np.zeros(2), "weights": np.ones(1)}
    with pytest.raises(pa.CertificateError, match="not an action"):
        replace(proof, **parts).check(G)
