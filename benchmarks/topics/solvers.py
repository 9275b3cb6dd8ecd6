"""Re-solves through each back end, and the nonlinear scheme's dynamic programs beside its integer model."""

import math
from functools import partial

import cvxpy as cp
import highspy
import numpy as np
from measure import Row, cpu_seconds, report
from polyarm import oracles
from polyarm.oracles.backends import SOLVERS, ModelBuilder, open_model
from polyarm.oracles.sets.matchings.bipartite import Matchings
from polyarm.oracles.sets.msets import MSets

SOLVES = 50


def resolves():
    rng, builder = np.random.default_rng(0), ModelBuilder()
    matrix, costs = rng.random((10, 10)), rng.random((SOLVES, 10))
    builder.add_columns(10, upper=1)
    builder.add_rows(matrix, upper=1)
    x, cost = cp.Variable(10, bounds=[0, 1]), cp.Parameter(10)
    problem = cp.Problem(cp.Maximize(cost @ x), [matrix @ x <= 1])

    def plain(values):
        cost.value = values
        problem.solve("HIGHS")

    def each(solve):
        return cpu_seconds(lambda: list(map(solve, costs))) / SOLVES

    bare, columns = highspy.Highs(), np.arange(10, dtype=np.int32)
    bare.silent()
    variables = bare.addVariables(10, ub=1)
    bare.addConstrs(matrix @ variables <= 1)

    def unchecked(values):
        bare.changeColsCost(10, columns, -values)
        bare.run()
        return bare.getSolution().col_value

    checked = each(open_model(builder.build(), "highspy:highs").maximize)
    yield Row("highspy:highs", "checked re-solve, 10×10 LP", checked, each(unchecked), "bare HiGHS")
    baseline = each(plain)
    for solver in SOLVERS:
        if solver != "ortools:cp-sat":
            seconds = each(open_model(builder.build(), solver).maximize)
            yield Row(solver, "checked re-solve, 10×10 LP", seconds, baseline, "CVXPY with parameters")


def scheme():
    rng = np.random.default_rng(0)
    functions = [math.sqrt, lambda z: 8 / (1 + math.exp(6 - z / 25)), lambda z: -((z / 80) ** 2)]
    for actions, k in ((MSets(50, 16), 1), (MSets(50, 16), 2), (MSets(30, 6), 3), (Matchings(10, 10), 2)):
        d = actions.n_items
        terms = [(rng.integers(0, 20, d), function) for function in functions[:k]]
        solve = partial(oracles.nonlinear, actions, rng.normal(size=d), terms)
        model = cpu_seconds(partial(solve, solver="highspy:highs"), repeats=1, warm_up=False)
        yield Row("nonlinear", f"{actions!r}, k = {k}", cpu_seconds(solve, 1), model, "integer model")


def rows():
    yield from resolves()
    yield from scheme()


if __name__ == "__main__":
    report(rows())
