"""Derivatives of bounds, against finite differences."""

import json
import math

import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.commands.bound import command

LINE, GRID = np.array([0.2, 0.45, 0.7, 0.6, 0.3]), np.array([0.9, 0.4, 0.3, 0.5, 0.8, 0.2, 0.1, 0.62, 0.7])
FEATURES = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.4, 0], [0.2, 0.3, 0.5]])
CYCLE = [(k, (k + 1) % 5) for k in range(5)]
PROBLEMS = {
    "arms": (LINE, lambda m: pa.Bandit(pa.Bernoulli(m))),
    "exponential arms": (LINE, lambda m: pa.Bandit(pa.Exponential(m))),
    "pairs": (LINE, lambda m: pa.SemiBandit(pa.MSets(5, 2), pa.Poisson(m))),
    "matchings": (GRID, lambda m: pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian(m, sd=1 + GRID))),
    "costs": (GRID, lambda m: pa.SemiBandit(pa.Matchings(3, 3), pa.Bernoulli(m), minimize=True)),
    "a range": (GRID, lambda m: pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian(m), mean_range=(0, 0.93))),
    "listed": (LINE, lambda m: pa.SemiBandit(pa.Listed(5, [[2, 3], [0, 1], [2, 4]]), pa.Exponential(m))),
    "unimodal": (LINE, lambda m: pa.StructuredBandit(pa.Poisson(m), pa.Unimodal())),
    "lipschitz": (LINE, lambda m: pa.StructuredBandit(pa.Bernoulli(m), pa.Lipschitz.between(range(5), 0.33))),
    "budget": (LINE, lambda m: pa.StructuredBandit(pa.Bernoulli(m), pa.Polyhedron([[1] * 5], 2.3))),
    "modes": (
        LINE[[0, 1, 2, 4, 3]],
        lambda m: pa.StructuredBandit(pa.Gaussian(m), pa.Multimodal(None, 2), True),
    ),
    "linear": (
        np.array([0.7, 0.5, 0.3]),
        lambda t: pa.StructuredBandit(pa.Bernoulli(FEATURES @ t), pa.Linear(FEATURES)),
    ),
    "graph": (LINE, lambda m: pa.GraphBandit(CYCLE, pa.Bernoulli(m))),
    "graph without loops": (
        LINE,
        lambda m: pa.GraphBandit(pa.FeedbackGraph(CYCLE, self_loops=False), pa.Gaussian(m)),
    ),
    "replication": (np.array([1, 0.7, 0.4]), lambda rates: pa.Replication(rates, 6, [0.1, 0.09, 0.12])),
    "cascade": (LINE, lambda m: pa.Cascade(m, slots=2)),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_derivatives_match_finite_differences(name):
    point, build = PROBLEMS[name]
    regret_only = name.startswith(("graph", "cascade", "replication"))
    for bound in [pa.lower_bound] + [pa.sample_bound] * (not regret_only):
        derivatives = pa.sensitivity(bound(build(point), rtol=2e-6)).derivatives
        for step in 1e-3 * np.random.default_rng(0).uniform(-1, 1, (2, len(point))):
            ahead, behind = build(point + step), build(point - step)
            change = bound(ahead, rtol=2e-6).value - bound(behind, rtol=2e-6).value
            terms = derivatives * (ahead.means - behind.means).ravel()
            assert change == pytest.approx(terms.sum(), abs=5e-3 * np.abs(terms).sum())


def test_the_distances_to_a_jump():
    env = pa.StructuredBandit(pa.Bernoulli([0.2, 0.9, 0.85]), pa.Unimodal(), mean_range=(0, 0.92))
    found = pa.sensitivity(pa.lower_bound(env))
    assert (found.tie, found.room) == pytest.approx((0.05, 0.02))


@pytest.mark.parametrize(
    ("env", "room"),
    [
        (pa.Bandit(pa.Gaussian([1, 0.5])), math.inf),
        (pa.Bandit(pa.Gaussian([1, 0.5]), mean_range=(0, 1.001)), 0.001),
        (pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian(GRID)), math.inf),
        (pa.StructuredBandit(pa.Gaussian([1, 0, 0]), pa.Sparse(1)), 1),
        (pa.StructuredBandit(pa.Exponential([2, 1]), pa.Sparse(2), mean_range=(0, 2.5)), 0.5),
        (pa.StructuredBandit(pa.Gaussian(LINE), pa.Union([pa.Lipschitz.between(range(5), 0.3)])), 0.3),
    ],
)
def test_the_room_of_the_rivals(env, room):
    assert pa.sensitivity(pa.lower_bound(env)).room == pytest.approx(room, rel=1e-6)


def test_the_command_prints_the_derivatives():
    def run(*options):
        return CliRunner().invoke(command, ["unimodal-line", "--sensitivity", *options])

    for options, function in ([], pa.lower_bound), (["--samples"], pa.sample_bound):
        found = pa.sensitivity(bound := function(pa.load("unimodal-line")))
        data = json.loads(run("--json", *options).stdout)
        assert data["value"] == bound.value
        assert data["sensitivity"]["derivatives"] == found.derivatives.tolist()
        assert f"{found.derivatives.min():.4g}" in run(*options).stdout
    assert "does not go with --horizon" in str(run("--horizon", "9").exception)


@pytest.mark.parametrize(
    "env", [pa.Bandit(pa.Gaussian([1, 1, 0])), pa.GraphBandit([], pa.Gaussian([1, 1, 0]))]
)
def test_a_tie_has_no_derivative(env):
    with pytest.raises(pa.InputError, match="Several actions are best"):
        pa.sensitivity(pa.lower_bound(env))
