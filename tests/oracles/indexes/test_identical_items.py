"""States of early rounds, in which many items are identical and many classes tie at one multiplier."""

import itertools
import math
from functools import cache

import numpy as np
import polyarm as pa
import pytest
from polyarm.oracles.indexes.deciders import aescb_decider, escb_decider


def complete(n):
    return list(itertools.combinations(range(n), 2))


def trees(n):
    """Decode every Prüfer sequence."""
    numbers = {edge: k for k, edge in enumerate(complete(n))}
    for code in itertools.product(range(n), repeat=n - 2):
        left, tree = set(range(n)), []
        for k, node in enumerate(code):
            leaf = min(left - set(code[k:]))
            left.remove(leaf)
            tree.append(numbers[min(leaf, node), max(leaf, node)])
        yield [*tree, numbers[tuple(sorted(left))]]


def laminar_bases():
    for items in itertools.combinations(range(18), 7):
        counts = np.bincount(np.array(items) // 6, minlength=3)
        if counts.max() <= 3 and counts[0] + counts[1] <= 4:
            yield items


_SETS = {
    "trees": lambda: (pa.SpanningTrees(complete(7)), trees(7)),
    "laminar": lambda: (
        pa.Laminar(18, [range(6), range(6, 12), range(12, 18), range(12)], [3, 3, 3, 4]),
        laminar_bases(),
    ),
    "exactly": lambda: (pa.MSets(17, 7, exact=True), itertools.combinations(range(17), 7)),
    "at-most": lambda: (
        pa.MSets(16, 7),
        itertools.chain.from_iterable(itertools.combinations(range(16), k) for k in range(8)),
    ),
    "matchings": lambda: (
        pa.Matchings(7, 7),
        (7 * np.arange(7) + columns for columns in itertools.permutations(range(7))),
    ),
}


@cache
def listed(name):
    actions, every = _SETS[name]()
    return actions, np.array([np.bincount(np.array(x, int), minlength=actions.n_items) for x in every], float)


def tied_state(rng, d, size, height=0.5):
    """Most items lie on one line, which touches the index's level curve within their range of variances."""
    draws = rng.choice(np.arange(1, 20, 2), rng.integers(2, 8), replace=False)
    variances = 2.0 / rng.choice(draws, d)
    multiplier = 0.5 / math.sqrt(size * variances.mean() * rng.uniform(0.5, 1.3))
    offsets = rng.choice([0, 0, 0, 0, 1, -1], d) * rng.choice([0, 1e-4, 1e-2, 0.1])
    return height + offsets - multiplier * variances, variances


@pytest.mark.parametrize(
    ("name", "quick"), [*((name, False) for name in _SETS), ("exactly", True), ("at-most", True)]
)
def test_tied_classes_against_enumeration(name, quick):
    (actions, matrix), rng = listed(name), np.random.default_rng(0)
    decider, n_long = escb_decider(actions, "native"), 0
    if isinstance(actions, pa.MSets) and not quick:
        decider.state = decider.state.general
    for k in range(200):
        means, variances = tied_state(rng, actions.n_items, actions.size, 0.5 * (k % 3 - 1))
        best = (matrix @ means + np.sqrt(matrix @ variances)).max()
        answer = decider.solve(means, variances, 0.0)
        attained = means[answer.items].sum() + math.sqrt(variances[answer.items].sum())
        assert answer.items in actions
        assert [answer.value, answer.upper, attained] == pytest.approx([best] * 3, rel=0, abs=1e-10)
        n_long += decider.work.calls[0] > 80
    assert quick or n_long >= 3  # These reached the search over counts.


@pytest.mark.parametrize("name", ["trees", "laminar"])
def test_quotas_are_filled_just_when_some_basis_meets_them(name):
    (actions, matrix), rng = listed(name), np.random.default_rng(1)
    fill, outcomes = actions.quotas(), []
    for _ in range(400):
        forced, *others = rng.permutation(actions.n_items)
        order, starts = np.array(others), np.linspace(0, len(others), 7).astype(int)
        groups = np.split(order, starts[1:-1])
        quotas = rng.multivariate_hypergeometric(np.diff(starts), actions.size - 1)
        action = np.concatenate([[forced], *(group[:quota] for group, quota in zip(groups, quotas))])
        counts = np.transpose([matrix[:, group].sum(1) for group in groups])
        outcomes.append(fill.call((order, starts, quotas, action)))
        assert outcomes[-1] == ((counts == quotas).all(1) & (matrix[:, forced] == 1)).any()
        if outcomes[-1]:
            assert action in actions
            assert [np.isin(action, group).sum() for group in groups] == quotas.tolist()
    assert 0 < np.mean(outcomes) < 1


def test_a_subset_sum_on_a_large_graph_takes_few_calls():
    actions, rng = pa.SpanningTrees(complete(20)), np.random.default_rng(2)
    decider = escb_decider(actions, "native")
    for _ in range(30):
        decider.solve(*tied_state(rng, 190, 19), 0.0)
        assert decider.work.calls[0] < 5000


@pytest.mark.parametrize("name", _SETS)
def test_aescb_keeps_its_guarantee_on_tied_classes(name):
    (actions, matrix), rng = listed(name), np.random.default_rng(4)
    decider, delta = aescb_decider(actions), 0.05
    for k in range(60):
        means, variances = tied_state(rng, actions.n_items, actions.size, 0.5 * (k % 3 - 1))
        best = (matrix @ means + np.sqrt(matrix @ variances)).max()
        decider.work.shuffle(rng)
        answer = decider.solve(means, variances, delta)
        bonus = math.sqrt(variances[answer.items].sum())
        assert answer.items in actions
        assert best - 1e-11 <= answer.upper <= delta + means[answer.items].sum() + bonus / decider.epsilon
        assert best - answer.value < delta


def test_early_rounds_on_a_thousand_items_fit_in_memory():
    env = pa.SemiBandit(
        pa.MSets(1000, 31, exact=True), pa.Bernoulli(np.random.default_rng(1).uniform(0.1, 0.9, 1000))
    )
    assert not pa.simulate(env, ["escb", "aescb"], 250, runs=1).failures


def test_a_long_search_on_m_sets_is_handed_over():
    actions, rng = pa.MSets(90, 30, exact=True), np.random.default_rng(5)
    variances = 2.0 / rng.choice(np.arange(3, 11, 2), 90) + 0.03 * rng.choice(np.sqrt([2, 3, 5]), 90)
    means = 0.5 - 0.5 * variances / math.sqrt(30 * variances.mean())
    decider, general = escb_decider(actions), escb_decider(actions)
    general.state = general.state.general
    answer = decider.solve(means, variances, 0.0)
    assert answer.value == pytest.approx(general.solve(means, variances, 0.0).value, rel=0, abs=1e-10)
    assert answer.value == pytest.approx(means[answer.items].sum() + math.sqrt(variances[answer.items].sum()))
    assert decider.work.calls[0] == general.work.calls[0]  # The general search counts afresh.
