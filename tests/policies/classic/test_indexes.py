import math

import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.core.divergence import kl_bernoulli
from polyarm.policies.parts.choice import first_above, no_champion, random_argmax, random_position
from polyarm.policies.parts.distances import EXACT_KL, kl_index, named_distances, step_distances
from polyarm.policies.parts.leaders import kl_leaders
from polyarm.policies.parts.posterior import random_beta
from polyarm.policies.parts.weights import equal_weights
from scipy import stats
from scipy.optimize import brentq
from scipy.special import rel_entr, xlogy

DISTANCES = {
    "sq": lambda p, q: 2 * (p - q) ** 2,
    "bq": lambda p, q: 2 * (p - q) ** 2 + 4 / 9 * (p - q) ** 4,
    "h": lambda p, q: (p**0.5 - q**0.5) ** 2 + ((1 - p) ** 0.5 - (1 - q) ** 0.5) ** 2,
    "lb": lambda p, q: xlogy(p, p) + rel_entr(1 - p, 1 - q),
    "t": lambda p, q: 2 * q / (1 + p) + xlogy(p, p / (1 + p)) + math.log(2 / (math.e * (1 + p))),
    "kl": lambda p, q: rel_entr(p, q) + rel_entr(1 - p, 1 - q),
}
MEANS = st.one_of(st.floats(0, 1), st.sampled_from([0.0, 1.0, 1e-12, 1 - 1e-12]))
DELTAS = st.floats(-6, 1).map(lambda power: 10**power)
seeded = settings(derandomize=True, deadline=None, max_examples=200)


@pytest.mark.parametrize(
    ("p", "delta", "expected"),
    [
        (0.5, 0.1, [0.723607, 0.722388, 0.796637, 0.795317, 1, 0.712879, 0.714565]),
        (0.1, 0.05, [0.258114, 0.257679, 0.269490, 0.340820, 0.380574, 0.220079, 0.220232]),
        (0.02, 0.01, [0.090711, 0.090671, 0.057401, 0.104384, 0.211799, 0.046516, 0.048534]),
        (0.9, 0.2, [1, 1, 1, 0.994757, 1, 0.994489, 0.994757]),
        (0.0, 0.3, [0.387298, 0.381193, 0.277500, 0.259182, 0.303426, 0.259182, 0.259182]),
    ],
)
def test_known_indexes(p, delta, expected):
    found = [named_distances([name]).upper(p, delta, 0.0) for name in DISTANCES]
    assert [*found, pa.UCBoostEpsilon().index(p, delta)] == pytest.approx(expected, abs=1e-6)
    assert pa.UCBoostD().index(p, delta) == pytest.approx(min(expected[1:4]), abs=1e-6)


def test_kl_index_at_the_ends():
    index, delta = pa.KLUCB().index, math.log(100) / 10
    assert index(0.5, delta) == pytest.approx(0.887909, abs=1e-6)
    assert index(0, delta) == pytest.approx(0.3690427, abs=1e-7)
    assert (index(1, delta), index(0.3, 0), index(0.3, 1e9)) == (1, 0.3, 1)


@seeded
@given(MEANS, DELTAS, st.sampled_from(list(DISTANCES)))
def test_indexes_match_a_root_finder(p, delta, name):
    def excess(q):
        return DISTANCES[name](p, q) - delta

    top = 1 - 1e-15
    root = 1.0 if p >= top or excess(top) <= 0 else brentq(excess, p, top, xtol=1e-15)
    index = named_distances([name]).upper(p, delta, 0.0)
    assert index == pytest.approx(root, abs=1e-11)
    assert index >= kl_index(p, delta) - 1e-13


def test_kl_index_is_exact_to_rounding_at_every_scale():
    for p in [*np.geomspace(1e-15, 0.5, 30), *(1 - np.geomspace(1e-15, 0.5, 30))]:
        for delta in np.geomspace(1e-14, 50, 40):
            q = kl_index(p, delta)
            below, above = max(p, q * (1 - 2e-14)), q * (1 + 2e-14)
            assert kl_bernoulli(p, below) <= delta
            assert above >= 1 or kl_bernoulli(p, above) >= delta


@seeded
@given(MEANS, DELTAS, st.sampled_from([1e-6, 0.001, 0.01, 0.05, 0.08, 0.9]))
def test_steps_are_within_epsilon_of_kl(p, delta, epsilon):
    index = pa.UCBoostEpsilon(epsilon=epsilon).index(p, delta)
    assert index >= kl_index(p, delta) - 1e-13
    assert index > 1 - 1e-9 or DISTANCES["kl"](p, index) - delta <= epsilon + 1e-7


@seeded
@given(st.floats(0, 0.98), st.floats(0.01, 1), st.sampled_from(list(DISTANCES)))
def test_distances_match_their_definitions(p, share, name):
    q = p + share * (0.99 - p)
    assert named_distances([name]).between(p, q) == pytest.approx(max(0, DISTANCES[name](p, q)), abs=1e-12)


@pytest.mark.parametrize("rule", [EXACT_KL, pa.UCBoostD().rule, named_distances(["h"]), step_distances(0.05)])
@pytest.mark.parametrize(("n_items", "size"), [(1, 1), (100, 1), (12, 4), (5, 5)])
def test_the_quick_search_makes_the_choices_of_a_full_one(rule, n_items, size):
    rng = np.random.default_rng(n_items)
    table, means = kl_leaders(n_items, size, rule), rng.choice([0, 0.02, 0.3, 0.5, 0.9], n_items)
    counts, empirical = table.statistics.counts, table.statistics.means
    for t in range(1, 250):
        level = math.log(t) * rng.choice([1, 1, 1, 30])
        leaders = table.search(level, rng)
        full = np.array([rule.upper(p, level / n, 0.0) if n else np.inf for p, n in zip(empirical, counts)])
        assert len(set(leaders)) == size
        assert full[leaders] == pytest.approx(np.sort(full)[::-1][:size], rel=2e-13, abs=0)
        for item in leaders:
            table.add(item, 1.0 * (rng.random() < means[item]) if item % 3 else rng.random())


def test_the_search_breaks_ties_evenly():
    table, rng = kl_leaders(4, 2), np.random.default_rng(0)
    for item, outcome in enumerate([0.5, 0.2, 0.5, 0.5]):
        table.add(item, outcome)
    pairs, counts = np.unique([table.search(1.0, rng).copy() for _ in range(600)], axis=0, return_counts=True)
    assert pairs.tolist() == [[0, 2], [0, 3], [2, 0], [2, 3], [3, 0], [3, 2]]
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize(
    ("values", "tied"),
    [
        ([0.3, 0.1 + 0.2, 0.2], {0, 1}),
        ([-3e-50, -(0.1 + 0.2) * 1e-49, -1.0], {0, 1}),
        ([1.0, 1 + 1e-11], {1}),
        ([np.inf, 1.0, np.inf], {0, 2}),
        ([-np.inf, -np.inf], {0, 1}),
        ([0.0, -1.0, 0.0], {0, 2}),
        ([-np.inf], {0}),
    ],
)
def test_random_argmax_finds_just_the_ties(values, tied):
    rng = np.random.default_rng(0)
    assert {random_argmax(np.array(values), rng) for _ in range(50)} == tied


def test_three_ways_to_draw_follow_the_chances():
    weights, rng, chances = equal_weights(3), np.random.default_rng(0), np.array([0.25, 0, 0.75])
    for arm, step in (0, 1e4), (2, 1e4 + math.log(3)), (0, -3e4), (2, -3e4), (1, -5e4):
        weights.add(arm, step)
    assert [weights.weight(arm) / weights.total() for arm in range(3)] == pytest.approx(chances)
    for draws in (
        [random_position(chances, rng) for _ in range(2000)],
        [weights.draw(u) for u in rng.random(2000)],
        [first_above(chances.cumsum(), u) for u in rng.random(2000)],
    ):
        assert 1 not in draws
        assert stats.binomtest(draws.count(0), 2000, 0.25).pvalue > 1e-3


def test_the_champion_is_always_a_largest_value():
    rng, values, champion = np.random.default_rng(0), np.full(5, np.inf), no_champion()
    for position in rng.integers(5, size=500):
        values[position] = rng.integers(-4, 4)
        champion.note(position, values[position])
        assert values[champion.find(values, rng)] == values.max()


@pytest.mark.parametrize(("a", "b"), [(1.0, 1.0), (2.0, 1.0), (1.0, 40.0), (3.0, 4.0), (1e7, 2e6)])
def test_beta_draws_follow_the_beta_law(a, b):
    rng = np.random.default_rng(0)
    assert stats.kstest([random_beta(a, b, rng) for _ in range(10_000)], stats.beta(a, b).cdf).pvalue > 1e-3
