import json

import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli

TABLE = {
    "kind": "piecewise",
    "lengths": {"file": "rates.csv", "column": "length"},
    "rewards": {"family": "bernoulli", "means": {"file": "rates.csv", "column": ["a", "b"]}},
}


@pytest.mark.parametrize(
    "problem",
    [
        pa.Piecewise([[0.9, 0.1], [0.2, 0.6]], lengths=[20, 30], minimize=True),
        pa.Piecewise([[0.9]], [0]),
        pa.Piecewise([pa.Gaussian([0, 1], sd=[1, 2]), pa.Gaussian([3, 1], sd=0.5)], [0, 7]),
        pa.Piecewise([pa.Beta([1, 2], 3), pa.Beta([4, 2], 3)], [0, 7]),
        pa.Piecewise([pa.Finite([3], [[1], [1]]), pa.Finite([1, 9], [[0.5, 0.5], [0, 1]])], [0, 7]),
        pa.Flipping(0.25),
        pa.Switching(3),
        pa.Switching(3, 0.1),
    ],
)
def test_a_saved_problem_plays_the_same(problem, tmp_path):
    pa.save(problem, tmp_path / "saved.toml")
    first, second = (
        pa.simulate(each, "ucb1", 50).regret["ucb1"] for each in (problem, pa.load(tmp_path / "saved.toml"))
    )
    assert first.tolist() == second.tolist()


def test_means_from_csv(tmp_path):
    (tmp_path / "rates.csv").write_text("day,length,a,b\nMon,2,0.9,0.1\nTue,3,0.2,0.6\n")
    problem = pa.load(TABLE, folder=tmp_path)
    assert (problem.means.tolist(), problem.change_points(5)) == ([[0.9, 0.1], [0.2, 0.6]], [3])


@pytest.mark.parametrize(
    ("row", "cause"),
    [("3,0.2", "Line 3"), ("3,,0.6", "line 3"), ("3,1.2,0.6", "arm 0 of piece 1"), ("0,0.2,0.6", "positive")],
)
def test_a_faulty_row_is_named(row, cause, tmp_path):
    (tmp_path / "rates.csv").write_text(f"length,a,b\n2,0.9,0.1\n{row}\n")
    with pytest.raises(pa.InputError, match=cause):
        pa.load(TABLE, folder=tmp_path)


def test_the_command_line_runs_an_example():
    run = CliRunner().invoke(cli, "run flipping --policy sw-ucb:changes=2 --horizon 900 --runs 2 --json")
    expected = pa.simulate(pa.Flipping(0.1), {"": pa.SWUCB(changes=2)}, 900, runs=2).regret[""][:, -1]
    assert json.loads(run.stdout)["policies"]["sw-ucb:changes=2"]["regrets"] == expected.tolist()
