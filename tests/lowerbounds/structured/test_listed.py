"""Poisson and exponential rewards on plain bandits and semi-bandits."""

import itertools

import numpy as np
import polyarm as pa
import pytest
from polyarm.lowerbounds import cutting
from polyarm.lowerbounds.program import program_of
from polyarm.lowerbounds.structured.listed import ListedProgram, ListedSamples
from polyarm.lowerbounds.tracker import Tracker
from scipy.optimize import linprog
from scipy.special import kl_div

DIVERGENCES = {pa.Poisson: kl_div, pa.Exponential: lambda a, b: a / b - 1 - np.log(a / b)}


def solved(program):
    cutting.solve(program, tracker := Tracker(), "auto", "auto")
    assert tracker.status == "optimal"
    return pytest.approx(tracker.lower, rel=3e-4)


@pytest.mark.parametrize("rewards", DIVERGENCES)
@pytest.mark.parametrize("minimize", [False, True])
def test_plain_bandits(rewards, minimize):
    means, d = np.array([9, 5, 1, 0.2]), DIVERGENCES[rewards]
    env, best, others = pa.Bandit(rewards(means), minimize), -minimize, np.delete(np.arange(4), -minimize)
    expected = np.sum(np.abs(means[best] - means[others]) / d(means[others], means[best]))
    assert pa.lower_bound(env).value == pytest.approx(expected)
    assert pa.KLUCB().upper_bound(env)(np.e) == pytest.approx(expected)
    rows = [
        np.eye(4)[best] * d(means[best], x) + np.eye(4)[arm] * d(means[arm], x)
        for arm in others
        for x in np.geomspace(means[arm], means[best], 1000)
    ]
    bound = pa.sample_bound(env)
    assert bound.verify()
    assert bound.value == pytest.approx(linprog([1] * 4, -np.array(rows), [-1] * 3000).fun, 2e-4)


@pytest.mark.parametrize("rewards", DIVERGENCES)
@pytest.mark.parametrize("smallest", [0.3, 1e-4, 1e-9, 0])
def test_semi_bandits_match_a_grid_of_alternatives(rewards, smallest):
    if rewards is pa.Exponential and smallest < 1e-4:
        return
    means, d = np.array([6, 1, smallest, 2]), DIVERGENCES[rewards]
    actions, rows = [[1, 2], [2, 3], [1, 3]], []
    gaps, shows = [6 - means[x].sum() for x in actions], np.array([np.isin(range(4), x) for x in actions])
    shares = np.concatenate([np.linspace(0, 1, 1500), *np.abs([[0], [1]] - np.geomspace(1e-9, 1e-2, 200))])
    for (x, gap), share in itertools.product(zip(actions, gaps), shares):
        rows.append(shows[:, x] @ d(means[x], means[x] + gap * np.array([share, 1 - share])))
    bound = pa.lower_bound(pa.SemiBandit(pa.Listed(4, [[0], *actions]), rewards(means)))
    assert bound.status == "optimal"
    assert bound.verify()
    assert bound.value == pytest.approx(linprog(gaps, -np.array(rows), -np.ones(len(rows))).fun, 2e-4)


@pytest.mark.parametrize(
    ("rewards", "minimize"),
    [(pa.Gaussian, False), (pa.Poisson, False), (pa.Poisson, True), (pa.Exponential, True)],
)
@pytest.mark.parametrize(
    "actions", [pa.Matchings(3, 3), pa.MSets(9, 2, exact=True)], ids=["matchings", "pairs"]
)
def test_the_fast_programs_match_the_search(rewards, minimize, actions):
    env = pa.SemiBandit(actions, rewards(np.random.default_rng(1).uniform(0.2, 5, 9)), minimize)
    for lift in 0, 1.5:
        assert solved(program_of(env, lift=lift)).expected == solved(
            ListedProgram(env.structure, env.means, lift)
        )
    if rewards is pa.Poisson:
        bound = pa.sample_bound(env)
        assert bound.verify()
        assert bound.value == solved(ListedSamples(env.structure, env.means))


def test_what_is_not_implemented_is_refused():
    rewards = pa.Exponential(np.arange(1, 65))
    with pytest.raises(pa.InputError, match="lists the actions"):
        pa.lower_bound(pa.SemiBandit(pa.Matchings(8, 8), rewards))
    with pytest.raises(pa.InputError, match="exponential"):
        pa.lower_bound(pa.GraphBandit([(0, 1)], rewards))
    with pytest.raises(pa.InputError, match="exponential"):
        pa.simulate(pa.SemiBandit(pa.Matchings(8, 8), rewards), "ossb", 10)
