"""The nonlinear scheme against enumeration."""

import itertools
import math

import numpy as np
import pytest
from polyarm import oracles
from polyarm.core.errors import InputError
from polyarm.oracles.sets.base import ActionSet
from polyarm.oracles.sets.knapsack import Knapsack
from polyarm.oracles.sets.listed import Listed
from polyarm.oracles.sets.matchings.bipartite import Matchings
from polyarm.oracles.sets.matroids.trees import SpanningTrees
from polyarm.oracles.sets.msets import MSets
from polyarm.oracles.sets.routes.paths import Paths

EDGES = list(itertools.combinations(range(5), 2))
SETS = {
    "m-sets": MSets(9, 4),
    "knapsack": Knapsack([3, 4, 2, 5, 1, 6, 2, 3], 11),
    "paths": Paths(EDGES, 0, 4, directed=True),
    "routes": Paths(EDGES, 0, 4),
    "listed": Listed(6, [[0, 1], [2], [1, 3, 5], [0, 4, 5], [2, 3, 4]]),
    "matchings": Matchings(4, 4),
    "trees": SpanningTrees(EDGES),
}
FUNCTIONS = {
    "concave": lambda z: 2 * math.sqrt(z),
    "convex": lambda z: z * z / 40,
    "s-shaped": lambda z: 6 / (1 + math.exp(11 - z)),
    "falling": lambda z: -(z**1.5) / 8,
    "step": lambda z: 3.0 * (z >= 12),
}


def instance(actions, names, seed, whole):
    rng, d = np.random.default_rng(seed), actions.n_items
    draw = (lambda: rng.integers(0, 7, d)) if whole else (lambda: 6 * rng.random(d))
    return rng.normal(size=d), [(draw(), FUNCTIONS[name]) for name in names]


def check(answer, actions, linear, terms, allowed):
    def value(items):
        return linear[items].sum() + sum(term[1](term[0][items].sum()) for term in terms)

    best = max(map(value, actions))
    assert answer.items in actions
    assert answer.value == pytest.approx(value(answer.items), rel=1e-12)
    assert best - 1e-12 * abs(best) <= answer.upper <= answer.value + allowed


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("whole", [True, False])
def test_within_k_epsilon_of_enumeration(name, whole):
    mixes = [*zip(FUNCTIONS), ("concave", "convex"), ("s-shaped", "falling"), ("step", "s-shaped", "concave")]
    for seed, names in enumerate(mixes):
        linear, terms = instance(SETS[name], names, seed, whole)
        answer = oracles.nonlinear(SETS[name], linear, terms, epsilon=0.2)
        assert answer.status in ("optimal", "approximate")
        check(answer, SETS[name], linear, terms, 0.2 * len(terms))


@pytest.mark.parametrize("name", ["m-sets", "knapsack", "paths", "listed"])
def test_the_table_is_exact_for_weights_of_either_sign(name):
    actions, rng = SETS[name], np.random.default_rng(0)
    functions = [lambda z: z**3 / 500, math.tanh, lambda z: math.exp(-z / 9)]
    for k in (2, 3) * 5:
        linear = rng.normal(size=actions.n_items)
        terms = [(rng.integers(-3, 4, actions.n_items) * rng.integers(1, 4), f) for f in functions[:k]]
        answer = oracles.nonlinear(actions, linear, terms, solver="native")
        assert answer.status == "optimal"
        check(answer, actions, linear, terms, 0)


@pytest.mark.parametrize(
    "solver", ["cvxpy:highs", "cvxpy:scip", "ortools:scip", "ortools:cp-sat", "pulp:highs"]
)
def test_every_back_end(solver):
    linear, terms = instance(SETS["m-sets"], ["concave", "falling"], 0, False)
    answer = oracles.nonlinear(SETS["m-sets"], linear, terms, epsilon=0.3, solver=solver)
    check(answer, SETS["m-sets"], linear, terms, 0.6)


@pytest.mark.parametrize("inverse", [lambda y: (y / 2) ** 2, lambda y: y, lambda y: math.nan])
@pytest.mark.parametrize("whole", [True, False])
def test_an_inverse_right_or_wrong_changes_nothing(inverse, whole):
    linear, terms = instance(SETS["matchings"], ["concave"], 1, whole)
    answer = oracles.nonlinear(SETS["matchings"], linear, [(*terms[0], inverse)], epsilon=1e-6)
    check(answer, SETS["matchings"], linear, terms, 1e-6)


def test_units_do_not_matter():
    actions, answers = SETS["matchings"], []
    linear, [(weights, function)] = instance(actions, ["s-shaped"], 2, False)
    for unit in (1, 1e-9, 1e9):
        term = weights / unit, lambda z, unit=unit: unit * function(z * unit)
        answer = oracles.nonlinear(actions, linear * unit, [term])
        answers.append([*answer.items, answer.value / unit, answer.upper / unit])
    assert answers[1:] == [pytest.approx(answers[0])] * 2


def test_a_set_with_only_a_linear_oracle():
    class Own(ActionSet):
        n_items = 9

        def best(self, weights, fixed):
            return SETS["m-sets"].constrained(weights, fixed)

    linear, terms = instance(Own(), ["concave", "falling"], 0, False)
    check(oracles.nonlinear(Own(), linear, terms), SETS["m-sets"], linear, terms, 0)
    check(oracles.nonlinear(Own(), linear, []), SETS["m-sets"], linear, [], 0)


def test_a_search_cut_short_keeps_a_true_interval():
    actions = SETS["trees"]
    linear, terms = instance(actions, ["concave", "falling"], 0, False)
    answer = oracles.nonlinear(actions, linear, terms, time_limit=0)
    assert answer.status == "time-limit"
    check(answer, actions, linear, terms, math.inf)

    def pressed(level, calls=itertools.count()):  # noqa: B008
        if next(calls) == 4:
            raise KeyboardInterrupt
        return level

    answer = oracles.nonlinear(actions, linear, [(*terms[0], pressed), terms[1]], epsilon=1e-3)
    assert answer.status == "interrupted"
    check(answer, actions, linear, terms, math.inf)


def test_a_table_too_large_is_refused_with_its_size():
    rng, actions = np.random.default_rng(0), MSets(40, 10)
    terms = [(rng.integers(0, 10**5, 40), math.sqrt) for _ in range(3)]
    with pytest.raises(InputError, match=r"table would have .*e\+\d+ cells and take .* GB"):
        oracles.nonlinear(actions, np.ones(40), terms, solver="native")
    with pytest.raises(InputError, match=r"table has .*e\+\d+ tuples"):
        oracles.nonlinear(actions, np.ones(40), terms, epsilon=1e-4)


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ([([1, 2, 3], math.sin)], {}, "term 0 must be monotone"),
        ([([1, 2, 3], math.log)], {}, "term 0 fails at 0"),
        ([([1, 2, 3], lambda z: math.inf)], {}, "must be finite"),
        ([([1, 2], math.sqrt)], {}, "2 weights of term 0 for 3 items"),
        (([1, 2, 3], math.sqrt), {}, r"as \(weights, function\)"),
        ([], {"epsilon": 0}, "epsilon must be above 0"),
        ([], {"solver": "highs"}, "Unknown solver"),
    ],
)
def test_bad_input(terms, options, message):
    with pytest.raises(InputError, match=message):
        oracles.nonlinear(MSets(3, 2), [1, 2, 3], terms, **options)
