import math

import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli
from polyarm.experiments.sweep import published_experiments

# The papers' values, in the order of each experiment's rows. None is a row that the paper does not show.
PAPERS = {
    "besson-2022": [998, 541],
    "buccapatnam-2018": [9650, 5850, None, None, None, 950],
    "combes-2014": [35.1 * math.log(1e4), 21.4 * math.log(1e4)],
    "garivier-2011": [395, 240, 130],
    "honda-2015": [131, 91],
    "komiyama-2015": [229, 49, None, 280],
    "kveton-2015-cascades": [1290.1, 357.9, 1160.2, 333.3, 986.8, 275.1, 660.0, 209.4],
    "kveton-2015-grid": [1920],
}


@pytest.mark.parametrize("runs", [8, pytest.param(None, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", published_experiments())
def test_a_packaged_experiment_gives_its_papers_values(name, runs):
    runs = 2 if runs and name == "buccapatnam-2018" else runs
    for row, value in zip(pa.run_experiment(name, runs=runs).rows(), PAPERS[name], strict=True):
        assert value is None or abs(row["mean"] - value) < 0.05 * value + 4 * row["sem"]


def test_the_proportions_of_garivier_and_kaufmann():
    assert pa.sample_bound(pa.load("best-of-4")).proportions == pytest.approx(
        [0.417, 0.39, 0.136, 0.057], abs=1e-3
    )


def test_a_packaged_experiment_can_be_copied_and_a_file_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(cli, ["examples", "honda-2015"]).exit_code == 0
    text = (tmp_path / "honda-2015.toml").read_text("utf-8")
    (tmp_path / "honda-2015").write_text(text.replace("20_000", "7"), "utf-8")
    assert pa.run_experiment("honda-2015", runs=1).cells[0][1].horizon == 7
