"""Certificates, limits, refusals, saved files and the commands."""

import json
from dataclasses import replace

import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli
from polyarm.lowerbounds.batch import Batch
from polyarm.lowerbounds.semibandit import newton
from polyarm.lowerbounds.tracker import Tracker

MEANS = [0.9, 0.4, 0.3, 0.5, 0.8, 0.2, 0.1, 0.6, 0.7]
VALUE = 3.476876
GAUSSIAN = pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian(MEANS, sd=0.5))
BERNOULLI = pa.SemiBandit(pa.Matchings(3, 3), pa.Bernoulli(np.array(MEANS) / 2))
MATROID = pa.SemiBandit(pa.MSets(9, 3), pa.Bernoulli(MEANS))


@pytest.mark.parametrize("env", [GAUSSIAN, BERNOULLI, MATROID])
def test_a_changed_claim_fails(env):
    bound = pa.lower_bound(env)
    (items, rate), *others = bound.allocation
    for change in (
        {"lower": bound.lower * 1.001},
        {"upper": bound.upper * 0.999},
        {"allocation": others},
        {"allocation": [(items, rate / 2), *others]},
        {"allocation": [(items[1:], rate), *others]},
        {"status": "infinite"},
        {"problem": pa.SemiBandit(env.actions, pa.Gaussian(MEANS[::-1], sd=0.6))},
    ):
        with pytest.raises(pa.CertificateError):
            replace(bound, **change).verify()


@pytest.mark.parametrize("env", [GAUSSIAN, BERNOULLI, MATROID])
@pytest.mark.parametrize(
    ("field", "factor"), [("rates", 0.999), ("shifts", 0.999), ("rates", -1), ("weights", np.nan)]
)
def test_false_evidence_proves_nothing(env, field, factor):
    certificate = pa.lower_bound(env).certificate
    with pytest.raises(pa.CertificateError):
        replace(certificate, **{field: getattr(certificate, field) * factor}).check(env)


def test_false_actions_and_shifts_prove_nothing():
    certificate = pa.lower_bound(BERNOULLI).certificate
    played, moved = list(certificate.played), list(certificate.moved)
    for change, cause in (
        ({"played": Batch.of([[0, 1, 2], *played[1:]])}, "not an action"),
        ({"played": Batch.of([[0, 0, 8], *played[1:]])}, "repeats an item"),
        ({"played": None}, "lacks a list"),
        ({"moved": Batch.of([[0, 4, 99], *moved[1:]])}, "does not exist"),
        ({"moved": Batch.of([[0, 4, 8], *moved[1:]])}, "out of its range"),
        ({"shifts": certificate.shifts * 9}, "out of its range"),
        ({"shifts": certificate.shifts * 0.99}, "does not make its rival best"),
        ({"program": "samples"}, "not an action|out of its range"),
        ({"program": "other"}, "no program"),
        ({"weights": certificate.weights[1:]}, "must hold"),
    ):
        with pytest.raises(pa.CertificateError, match=cause):
            replace(certificate, **change).check(BERNOULLI)


@pytest.mark.parametrize("env", [GAUSSIAN, BERNOULLI])
def test_no_weights_prove_more_than_the_constant(env):
    bound, rng = pa.lower_bound(env), np.random.default_rng(0)
    for _ in range(10):
        weights = bound.certificate.weights * rng.uniform(0.5, 3, len(bound.certificate.weights))
        assert replace(bound.certificate, weights=weights).check(env).lower <= bound.upper


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"time_limit": 0}, "time-limit"),
        ({"max_iterations": 0}, "iteration-limit"),
        ({"max_iterations": 1}, "iteration-limit"),
    ],
)
def test_a_solve_cut_short_says_so(limit, status):
    bound = pa.lower_bound(GAUSSIAN, **limit)
    assert bound.status == status
    assert bound.lower <= VALUE <= bound.upper
    assert bound.verify()
    with pytest.raises(pa.CertificateError, match="too wide"):
        replace(bound, status="optimal").verify()


def test_ctrl_c_gives_the_best_interval_so_far(monkeypatch):
    solve = newton.solve

    def once(gaps, rivals, cone, start, *rest):
        if start is not None:
            raise KeyboardInterrupt
        return solve(gaps, rivals, cone, start, *rest)

    monkeypatch.setattr(newton, "solve", once)
    bound = pa.lower_bound(GAUSSIAN)
    assert bound.status == "interrupted"
    assert 0.8 * VALUE < bound.lower <= VALUE <= bound.upper < 1.2 * VALUE
    assert bound.verify()


def test_ctrl_c_is_not_lost_when_all_is_proved():
    with Tracker() as tracker:
        tracker.offer_lower(1.0)
        tracker.offer_upper(1.0)
        raise KeyboardInterrupt
    assert tracker.status == "interrupted"


def test_a_result_says_what_it_assumes_and_claims_nothing_unproved():
    ring = pa.Paths([(0, 1), (1, 2), (0, 2)], 0, 2)
    bound = pa.lower_bound(pa.SemiBandit(ring, pa.Gaussian([1, 1, 1]), minimize=True))
    assert bound.model == "independent Gaussian costs, means in [0, ∞)"
    assert bound.model in str(bound)
    assert str(pa.lower_bound(GAUSSIAN, time_limit=0)).startswith("No lower bound was proved")


def test_the_history_narrows_to_the_tolerance():
    bound = pa.lower_bound(GAUSSIAN, rtol=1e-8)
    lowers, uppers = np.array(bound.history).T
    assert bound.status == "optimal"
    assert bound.value == pytest.approx(VALUE, abs=1e-6)
    assert (np.diff(lowers) >= 0).all()
    assert (np.diff(uppers) <= 0).all()
    assert bound.history[-1] == (bound.lower, bound.upper)


def test_progress_shows_the_interval(monkeypatch, capsys):
    monkeypatch.setattr("polyarm.lowerbounds.tracker._QUIET_SECONDS", -1)
    with Tracker(progress=True) as tracker:
        tracker.offer_lower(2.0)
        tracker.offer_upper(3.0)
        tracker.record()
    assert "[2, 3]" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("env", "options", "cause"),
    [
        (pa.SemiBandit(pa.MSets(3, 2), pa.Beta([1, 2, 3], 2)), {}, "not bounded ones"),
        ("matching-5x5", {}, "No lower bound is implemented for a str"),
        (GAUSSIAN, {"method": "scop"}, "Did you mean 'socp'"),
        (MATROID, {"solver": "clarabel"}, "Unknown solver"),
        (GAUSSIAN, {"solver": "ortools:cp-sat"}, "These can"),
        (GAUSSIAN, {"rtol": 0}, "rtol"),
        (GAUSSIAN, {"time_limit": -1}, "time_limit"),
        (GAUSSIAN, {"horizon": 10}, "horizon"),
    ],
)
def test_refusals(env, options, cause):
    with pytest.raises(pa.InputError, match=cause):
        pa.lower_bound(env, **options)


def test_labels_stay_text_in_a_notebook():
    paths = pa.Paths([("<b>", "t"), ("<b>", "m"), ("m", "t")], "<b>", "t")
    bound = pa.lower_bound(pa.SemiBandit(paths, pa.Gaussian([1, 1, 1]), minimize=True))
    assert "<b> → m" in bound.report()
    assert "&lt;b&gt; → m" in bound._repr_html_()


@pytest.mark.parametrize("env", [GAUSSIAN, BERNOULLI, MATROID])
def test_commands_save_and_recheck(env, tmp_path):
    instance, saved, runner = tmp_path / "instance.json", tmp_path / "bound.json", CliRunner()
    instance.write_text(json.dumps(env.spec()))
    printed = json.loads(runner.invoke(cli, ["bound", str(instance), "--json", "--save", str(saved)]).stdout)
    assert printed["lower"] == pa.lower_bound(env).lower == pa.load_bound(saved).lower
    assert set(printed["allocation"][0]) == {"items", "rate"}
    assert "Verified" in runner.invoke(cli, ["verify", str(saved)]).stdout
    data = json.loads(saved.read_text())
    data["problem"]["rewards"]["means"][1] += 0.01
    data["problem"]["rewards"]["means"][3] += 0.01
    saved.write_text(json.dumps(data))
    assert runner.invoke(cli, ["verify", str(saved)]).exit_code == 1
    del data["certificate"]["fields"]["rates"]
    for text in json.dumps(data), "{", "[]":
        saved.write_text(text)
        assert runner.invoke(cli, ["verify", str(saved)]).exit_code == 2
