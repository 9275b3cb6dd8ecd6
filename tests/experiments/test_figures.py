"""Slopes against the bound, and figures and tables that are fit to print."""

import itertools
import math

import matplotlib.pyplot as plt
import numpy as np
import polyarm as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.experiments.rounds import default_checkpoints
from polyarm.experiments.tables import latex_text, with_error

TWO = pa.Bandit(pa.Gaussian([0.5, 0.0], sd=1))  # C = 2 sd² / gap = 4
NASTY = r"[a]_b & 50% $x$ <i>\q{}#~^ -- ε"


def made_up(curves, horizon=10_000):
    t = default_checkpoints(horizon)
    regret = {label: np.array([each(t) for each in runs]) for label, runs in curves.items()}
    seconds = {label: np.ones(len(runs)) for label, runs in curves.items()}
    return pa.Result(t, regret, {}, seconds, TWO, "optimum", None, [])


def test_the_late_slope_ignores_the_offset_and_is_drawn_from_the_curve():
    result = made_up({"a": [lambda t: 6 * np.log(t) + 90, lambda t: 10 * np.log(t) + 10]})
    assert result.late_slopes["a"] == pytest.approx([6, 10])
    bound = pa.lower_bound(TWO)
    assert "2.00 ± 0.50" in str(result.slopes(bound))
    assert bound.meaning in str(result.slopes(bound))
    assert bound.meaning in str(bound)
    curve, guide = (ax := result.plot(bound)).lines
    assert (curve.get_label(), ax.get_xscale()) == ("a (2.00 ± 0.50)", "log")
    start = 8 * math.log(2500) + 50
    expected = [2500, start, 10_000, start + 4 * math.log(4)]
    assert guide.get_xydata()[[0, -2]].ravel() == pytest.approx(expected, rel=1e-4)
    with pytest.raises(pa.InputError, match="asymptotic bound on regret"):
        result.slopes(pa.sample_bound(TWO))


def test_quantile_bands():
    result = made_up({"a": [lambda t, k=k: k * np.sqrt(t) for k in (*range(10), 1000)]})
    ax = result.plot(band="quantiles")
    corners = ax.collections[0].get_paths()[0].vertices
    assert ax.lines[0].get_ydata()[-1] == 500
    assert set(corners[corners[:, 0] == 10_000, 1]) == {100, 900}
    assert "11 runs" in ax.get_legend().get_title().get_text()


def test_plays_over_time_add_up_to_those_of_the_simulation():
    mesh = pa.plot_plays_over_time(TWO, "ucb1", 300, runs=3, seed=2).collections[0]
    plays = mesh.get_array() @ np.diff(mesh.get_coordinates()[0, :, 0])
    expected = pa.simulate(TWO, "ucb1", 300, runs=3, seed=2).plays["ucb1"].mean(axis=0)
    assert np.asarray(plays) == pytest.approx(expected, abs=0.3)


def test_no_tick_overlaps_another_and_the_legend_hides_nothing(tmp_path):
    env = pa.load("matching-5x5")
    bound, result = pa.lower_bound(env), pa.simulate(env, {NASTY: "cucb", "cts": "cts"}, 2000, runs=3)
    means = [[0.5, 0.4, gap] for gap in (0.1, 0.15, 0.2, 0.25, 0.3)]
    swept = pa.sweep(pa.load("bernoulli-9"), "cucb", 50, grid={"instance.rewards.means": means}, bound=False)
    for ax in result.plot(), result.plot(bound), result.plot_plays(bound), swept.plot():
        ax.figure.savefig(tmp_path / "figure.pdf")
        assert b"/FontFile2" in (tmp_path / "figure.pdf").read_bytes()
        ax.figure.draw_without_rendering()
        low, high = ax.get_xlim()
        ticks = [each for each in ax.get_xticklabels(which="both") if low <= each.get_position()[0] <= high]
        boxes = [each.get_window_extent() for each in ticks if each.get_text() and not each.get_rotation()]
        boxes += [ax.get_legend().get_window_extent(), ax.bbox, ax.xaxis.label.get_window_extent()]
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
        assert all(ax.figure.bbox.contains(*corner) for corner in boxes[-3].corners())
    assert len({(line.get_linestyle(), line.get_marker()) for line in result.plot().lines}) == 2


@settings(derandomize=True)
@given(st.floats(-1e9, 1e9), st.floats(1e-2, 1e9))
def test_rounding_keeps_two_digits_of_the_error_and_no_more(mean, error):
    texts = with_error(mean, error).replace(",", "").replace("−", "-").split(" ± ")
    assert [float(each) for each in texts] == pytest.approx([mean, error], abs=0.0526 * error)
    assert len(texts[1].replace(".", "").strip("0")) <= 2
    assert len({len(each.partition(".")[2]) for each in texts}) == 1


def test_labels_stay_text_in_latex_and_html():
    expected = r"{[}a]\_b \& 50\% \$x\$ $<$i$>$\textbackslash{}q\{\}\#\~{}\^{} -{}-{} $\epsilon$"
    assert latex_text(NASTY) == expected
    result = made_up({NASTY: [lambda t: 0.1234 * t, lambda t: 0.1334 * t]})
    assert rf"{expected} & 2 & 1,284 $\pm$ 50 &" in result.to_latex()
    assert "<i>" not in result._repr_html_()


def test_the_legend_fits_a_figure_as_wide_as_a_column():
    result = made_up({"a": [lambda t: 6 * np.log(t), lambda t: 10 * np.log(t)]})
    figure, ax = plt.subplots(figsize=(3.3, 3.2), layout="constrained")
    result.plot(pa.lower_bound(TWO), ax=ax)
    figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
    assert ax.bbox.width > figure.bbox.width / 2
