"""Sweeps over a function's arguments, and over random instances."""

import math

import numpy as np
import polyarm as pa
import pytest


def two_arms(gap):
    return pa.Bandit(pa.Gaussian([gap, 0.0], sd=1))


def test_regret_and_the_bound_against_the_gap(tmp_path):
    grid = {"gap": [0.5, 2], "c": [1, 3]}
    swept = pa.sweep(two_arms, [pa.CUCB()], 200, grid=grid, runs=2, out=tmp_path)
    for row in swept.rows():
        alone = pa.simulate(two_arms(row["gap"]), {"": pa.CUCB(c=row["c"])}, 200, runs=2)
        assert row["regrets"] == alone.regret[""][:, -1].tolist()
        assert row["bound"] == pytest.approx(2 / row["gap"], rel=1e-3)
    assert pa.load_results(tmp_path).rows() == swept.rows()
    assert swept.to_frame()["bound"].round(2).tolist() == [4] * 4 + [1] * 4
    assert swept.plot().lines[-1].get_ydata() == pytest.approx(np.array([4, 1]) * math.log(200), rel=1e-3)
    assert swept.plot(slope=True).lines[-1].get_ydata() == pytest.approx([4, 1], rel=1e-3)


def test_each_run_has_its_own_instance_whatever_the_number_of_runs(tmp_path):
    def drawn(top, rng):
        return pa.Bandit(pa.Gaussian([top, *rng.uniform(0, 0.5, rng.integers(1, 4))], sd=1))

    def swept(runs, **options):
        return pa.sweep(drawn, ["fixed:action=1", "cucb"], 100, grid={"top": [1]}, runs=runs, **options)

    swept(2, out=tmp_path)
    whole = swept(6)
    assert swept(6, out=tmp_path).rows() == whole.rows()
    gaps = [1 - whole.cells[0][1].problem.of_run(run).means[1:] for run in range(6)]
    assert len({len(each) for each in gaps}) > 1
    assert whole.rows()[0]["regrets"] == pytest.approx([100 * each[0] for each in gaps])
    assert whole.rows()[0]["bound"] == pytest.approx(np.mean([(2 / each).sum() for each in gaps]), rel=1e-3)
    assert swept(6, seed=1).rows()[0]["regrets"] != whole.rows()[0]["regrets"]


def test_a_function_may_take_the_horizon_and_a_problem_may_lack_a_bound():
    swept = pa.sweep(lambda horizon: two_arms(horizon**-0.5), "fixed:action=1", grid={"horizon": [4, 100]})
    assert [row["mean"] for row in swept.rows()] == pytest.approx([2, 10])
    assert pa.sweep("flipping", "ucb1", 50).rows()[0]["bound"] is None


@pytest.mark.parametrize(
    ("function", "grid", "message"),
    [
        (two_arms, {}, "missing a required argument: 'gap'"),
        (two_arms, {"gap": [1], "instance.d": [1]}, "unexpected keyword argument 'd'"),
        (lambda c: two_arms(c), {"c": [1]}, "Write instance.c"),
        (lambda: 3, {}, "must return a problem"),
    ],
)
def test_slips_are_named(function, grid, message):
    with pytest.raises(pa.InputError, match=message):
        pa.sweep(function, "cucb", 10, grid=grid)
