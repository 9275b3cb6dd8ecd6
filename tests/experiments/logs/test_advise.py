import json

import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli
from polyarm.envs.logs.fit import join_and_fit, piece_starts, piece_summaries
from polyarm.experiments.logs.doubt import drifts, plausible_means


def clicks(rng, means, rows):
    """``means`` may have a row for each equal piece of time."""
    means = np.atleast_2d(means)
    items = rng.integers(means.shape[1], size=rows)
    chances = means[np.arange(rows) * len(means) // rows, items]
    return pd.DataFrame({"item": items, "click": rng.random(rows) < chances, "time": np.arange(rows)})


def test_the_gain_is_the_true_one():
    env = pa.Bandit(pa.Bernoulli([0.1, 0.5, 0.3]))
    log = pa.read_log(clicks(np.random.default_rng(1), env.means, 30_000))
    advice = pa.advise(log, ["ucb1", "thompson"], horizon=1000)
    regret = pa.simulate(env, "thompson", 1000, runs=200).regret["thompson"][:, -1].mean()
    assert advice.gains["thompson"].mean() == pytest.approx(1000 * (0.5 - 0.3) - regret, abs=12)
    assert advice.answer.startswith("Deploy thompson.")
    assert "too small" not in advice.answer
    assert "bootstrap interval" in str(advice).replace("\n", " ")
    advice = pa.advise(log, ["ucb1", "thompson"], baseline="fixed:action=1", horizon=1000)
    assert advice.answer.startswith("Change nothing")
    assert "always playing item 1" in advice.answer


def test_noise_is_not_sold_as_a_gain():
    log = pa.read_log(clicks(np.random.default_rng(1), [0.02] * 30, 6000))
    naive = 1000 * (pa.replay(log, "random").logged.value - join_and_fit(log)[1].means.max())
    advice = pa.advise(log, ["thompson", f"fixed:action={join_and_fit(log)[1].best_action[0]}"], horizon=1000)
    assert max(gain.mean() for gain in advice.gains.values()) < -naive / 4
    assert advice.totals["as logged"].mean() == pytest.approx(1000 * log.outcomes.mean(), rel=0.04)


@pytest.mark.parametrize(("low", "high"), [(0.01, 0.01), (0.002, 0.03), (0.05, 0.95)])
def test_plausible_means_hold_the_true_ones(low, high):
    rng, inside = np.random.default_rng(1), []
    for _ in range(20):
        means = rng.uniform(low, high, 20)
        draws = plausible_means(join_and_fit(pa.read_log(clicks(rng, means, 10_000)))[1], 200, rng)
        inside += list(
            (np.quantile(draws, 0.05, axis=0) <= means) & (means <= np.quantile(draws, 0.95, axis=0))
        )
    assert np.mean(inside) > 0.84


@pytest.mark.parametrize(
    ("means", "alarms"), [([0.3, 0.5], 0), ([0.002] * 20, 0), ([[0.3, 0.5], [0.5, 0.3]], 50)]
)
def test_drift_is_found_only_where_it_is(means, alarms):
    rng = np.random.default_rng(1)
    fits = (join_and_fit(pa.read_log(clicks(rng, means, 4000))) for _ in range(50))
    assert sum(drifts(fitted, piece_summaries(log, piece_starts(log, 8))) for log, fitted in fits) == alarms


def test_under_drift_a_learner_is_judged_on_the_changes():
    log = pa.read_log(clicks(np.random.default_rng(1), [[0.9, 0.1], [0.1, 0.9]], 20_000))
    advice = pa.advise(log, ["ucb1", "fixed:action=0"], horizon=2000, runs=20)
    assert (advice.best, advice.bound) == ("ucb1", None)
    assert advice.totals["fixed:action=0"] == pytest.approx(1000, rel=0.02)
    assert "The means drift" in str(advice)


@pytest.mark.slow
def test_under_drift_sets_get_learners_that_forget():
    rng, means = np.random.default_rng(1), np.repeat([[5, 6, 9], [12, 6, 4]], 2000, axis=0)
    table = pd.DataFrame(
        {"item": [0, 1, 2] * 4000, "delay": rng.normal(means).ravel(), "time": range(12_000)}
    )
    advice = pa.advise(pa.read_log(table), None, pa.MSets(3, 2, exact=True), horizon=2000, runs=20)
    assert advice.best in ("sw-cts", "cd-cucb")
    assert advice.totals["the favourite"] == pytest.approx(2000 * (6 + 6.5), rel=0.01)


def test_the_command_on_routes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, routes = np.random.default_rng(1), [[("s", "t", 30)], [("s", "a", 10), ("a", "t", 12)]]
    rows = [(k, u, v, rng.normal(mean)) for k in range(400) for u, v, mean in routes[k % 2]]
    pd.DataFrame(rows, columns=["round", "u", "v", "ms"]).to_csv("log.csv", index=False)
    (tmp_path / "net.toml").write_text(
        'minimize = true\n[actions]\nkind = "paths"\nsource = "s"\ntarget = "t"\n'
        'edges = [["s", "a"], ["s", "t"], ["t", "a"]]'
    )
    command = ["advise", "log.csv", "--actions", "net.toml", "--horizon", "100"]
    assert "which column holds the outcome" in CliRunner().invoke(cli, command).output
    report = json.loads(CliRunner().invoke(cli, [*command, "--outcome", "ms", "--json"]).stdout)
    assert report["answer"].startswith("Always play s → a → t")
    assert report["policies"][0]["gain"] == pytest.approx(100 * (26 - 22), rel=0.05)
    assert report["bound"]["bootstrap"]["resamples"] > 0
    more = ["--outcome", "ms", "--time", "", "--baseline", "always:s>a>t", "--policy", "always:s>t", "--json"]
    report = json.loads(CliRunner().invoke(cli, [*command, *more]).stdout)
    assert report["answer"].startswith("Change nothing")
    assert report["policies"][1]["gain"] == pytest.approx(100 * (22 - 30), rel=0.05)
    advice = pa.advise(pa.read_log("log.csv", outcome="ms"), "always:s>t", horizon=10)
    assert "No actions were given" in str(advice)


@pytest.mark.parametrize("seed", range(3))
def test_of_items_with_equal_clicks_the_favourite_was_shown_least(seed):
    shown = [272, 273, 274, *[300] * 10]
    rows = [(item, row < (4 if item < 3 else 1)) for item, n in enumerate(shown) for row in range(n)]
    log = pa.read_log(pd.DataFrame(rows, columns=["item", "click"]))
    advice = pa.advise(log, horizon=10, runs=20, seed=seed)
    assert advice.actions["the favourite"] == "item 0"
