"""Sets of means: what they refuse, how they fit estimates, and their files."""

import cvxpy as cp
import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from scipy import stats
from scipy.optimize import isotonic_regression

MEANS = [0.5, 0.1, 0.7, 0.2]
HIDDEN = cp.Variable()


@pytest.mark.parametrize(
    ("means_set", "cause"),
    [
        (pa.Linear([[1, 0], [0, 1], [1, 1], [0, 2]]), "fits best"),
        (pa.Linear(np.eye(4), radius=0.5), "θ of length 0.888"),
        (pa.Unimodal(), "2 modes, at the arms 0, 2"),
        (pa.Lipschitz.between(range(4), 0.5), "arms 2 and 1 differ by 0.6, but their distance is 0.5"),
        (pa.Polyhedron([[1, 0, 0, 0], [1, 1, 1, 1]], 1), "row 1 of A gives 1.5"),
        (pa.Sparse(2), "4 are not zero"),
        (pa.FiniteSet([[0] * 4, [0.5, 0.1, 0.6, 0.2]]), "arm 2 has 0.7, but 0.6 in the nearest, model 1"),
        (pa.Union([pa.Sparse(1), pa.Unimodal()]), "4 are not zero; and they have 2 modes"),
        (pa.ConvexSet(lambda means: [means >= 0, cp.norm(means) <= 0.5]), "constraint 1"),
        (pa.ConvexSet(lambda means: [means <= 9, means == HIDDEN]), r"move by 0.3, .* numbered \[1\]"),
    ],
)
def test_means_outside_are_refused_and_their_fit_is_not(means_set, cause):
    with pytest.raises(pa.InputError, match=cause):
        pa.StructuredBandit(pa.Gaussian(MEANS), means_set)
    env = pa.StructuredBandit(pa.Gaussian(means_set.fit(MEANS, [1, 2, 3, 4])), means_set)
    if not isinstance(means_set, pa.ConvexSet):
        assert pa.load(env.spec()).spec() == env.spec()


@pytest.mark.parametrize("seed", range(4))
def test_fits_match_direct_methods(seed):
    means, weights = np.random.default_rng(seed).uniform([[-1], [1]], [[1], [9]], (2, 7))
    rising = [isotonic_regression(means[:k], weights=weights[:k]).x for k in range(1, 7)]
    falling = [isotonic_regression(means[k:], weights=weights[k:], increasing=False).x for k in range(1, 7)]
    unimodal = min(map(np.concatenate, zip(rising, falling)), key=lambda x: weights @ (x - means) ** 2)
    assert pa.Unimodal().fit(means, weights) == pytest.approx(unimodal, abs=1e-5)
    kept = weights * means**2 >= np.sort(weights * means**2)[-3]
    assert pa.Sparse(3).fit(means, weights) == pytest.approx(means * kept, abs=1e-6)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: pa.Lipschitz([[0, 1], [2, 0]]), "symmetric"),
        (lambda: pa.Lipschitz([[0, 1]]), "a row and a column"),
        (lambda: pa.Lipschitz([0, 1]), "row of distances"),
        (lambda: pa.Polyhedron([[1, 1]], [1, 2]), "2 entries for the 1 rows"),
        (lambda: pa.FiniteSet([[1, 2], [1]]), "rows of one length"),
        (lambda: pa.Union([pa.Linear(np.eye(2)), pa.Linear(np.eye(3))]), "same arms"),
        (lambda: pa.Linear(np.eye(3)), "4 means for a Linear set of 3 arms"),
        (lambda: pa.ConvexSet(lambda means: [cp.norm(means) >= 0.1]), "not convex"),
        (lambda: pa.ConvexSet(lambda means: means >= 0), "list of constraints"),
        (lambda: np.eye(4), "a set of means"),
    ],
)
def test_bad_sets_are_refused(build, cause):
    with pytest.raises(pa.InputError, match=cause):
        pa.StructuredBandit(pa.Gaussian(MEANS), build())


def test_tables_are_joined_by_name(tmp_path):
    (tmp_path / "means.csv").write_text("arm,mean\nlow,0.1\ntop,0.7\nmid,0.5\n")
    (tmp_path / "features.csv").write_text("arm;x;y\ntop;1;0\nmid;0,5;1\nlow;-0,5;3\n")
    (tmp_path / "distances.csv").write_text(",mid,top,low\ntop,0.2,0,\nmid,0,0.2,0.4\nlow,0.4,,0\n")
    rewards = {"family": "bernoulli", "means": {"file": "means.csv", "column": "mean"}}
    for structure in (
        {"kind": "linear", "features": {"file": "features.csv"}},
        {"kind": "lipschitz", "distances": {"file": "distances.csv"}},
        {"kind": "unimodal", "edges": [["top", "mid"], ["mid", "low"]]},
    ):
        env = pa.load(
            {"kind": "structured-bandit", "rewards": rewards, "structure": structure}, folder=tmp_path
        )
        assert dict(zip(env.actions.labels, env.means)) == {"top": 0.7, "mid": 0.5, "low": 0.1}
        pa.save(env, tmp_path / "saved.toml", overwrite=True)
        assert pa.lower_bound(pa.load(tmp_path / "saved.toml")).value == pa.lower_bound(env).value
    models = pd.DataFrame([[0.1, 0.7]], columns=["low", "top"])
    assert pa.StructuredBandit(pa.Bernoulli({"top": 0.7, "low": 0.1}), pa.FiniteSet(models)).means[0] == 0.1


def test_estimates_are_joined_by_name():
    line = pa.Linear(pd.DataFrame([[1], [2]], index=["a", "b"]))
    assert line.fit(pd.Series({"b": 4, "a": 1}), {"b": 1, "a": 4}) == pytest.approx([1.5, 3], abs=1e-6)
    models = pa.FiniteSet(pd.DataFrame([[0, 1], [1, 0]], columns=["a", "b"]))
    assert models.fit({"b": 0.9, "a": 0.2}).tolist() == [0, 1]


@pytest.mark.parametrize("mean", [0.3, 9.9, 10, 5000])
def test_poisson_and_exponential_draws(mean):
    for rewards, law in (pa.Poisson, stats.poisson(mean)), (pa.Exponential, stats.expon(scale=mean)):
        sampler = rewards([mean]).sampler(7)
        draws, points = (
            np.array([sampler.draw(t, 0) for t in range(5000)]),
            law.ppf(np.linspace(0.02, 0.98, 25)),
        )
        assert (draws[:, None] <= points).mean(axis=0) == pytest.approx(law.cdf(points), abs=0.025)


@pytest.mark.parametrize("rewards", [pa.Poisson, pa.Exponential])
@pytest.mark.parametrize("minimize", [False, True])
def test_policies_on_poisson_and_exponential_rewards(rewards, minimize):
    env = pa.Bandit(rewards([40, 30, 20, 10]), minimize)
    regrets = pa.simulate(env, ["kl-ucb", "thompson"], 20_000, runs=20).regret
    for regret in regrets.values():
        assert regret[:, -1].mean() < 1.5 * pa.lower_bound(env).value * np.log(20_000) + 60
    with pytest.raises(pa.InputError, match="assumes sub-Gaussian noise"):
        pa.simulate(env, "ucb1", 10)

    totals = pa.KLUCB().state(env.structure, None, np.random.default_rng(0)).totals
    totals.counts[0], totals.sums[0] = 4, 12
    for level in 1e-3, 1, 30:
        shift = totals.index(0, level) - 3
        assert 4 * env.structure.reward_family.divergence(3.0, shift) == pytest.approx(level, 1e-6)
        assert (shift < 0) == minimize


def test_sets_that_would_not_fit_in_memory_are_refused():
    with pytest.raises(pa.InputError, match="at most 10,000 points"):
        pa.Lipschitz.between(np.arange(10_001), 1)
    with pytest.raises(pa.InputError, match="pairs of a rival and a mean"):
        pa.lower_bound(pa.StructuredBandit(pa.Gaussian(np.arange(10_001) == 0), pa.Sparse(2)))
