import io
import time
from dataclasses import dataclass, replace

import numpy as np
import polyarm as pa
import pytest
from polyarm.core import clock
from polyarm.core.progress import progress_bar
from small_sets import NAMES, small_set


@pytest.mark.parametrize("name", NAMES[:-1])
def test_aescb_passes_and_mostly_agrees(name):
    actions, _ = small_set(name)
    env = pa.SemiBandit(actions, pa.Bernoulli(np.random.default_rng(1).uniform(0.3, 0.6, actions.n_items)))
    audit = pa.validate(env, 300, runs=2, resolves=0)
    assert (audit.rounds, audit.violations) == (600, 0)
    assert audit.agreement >= 0.5
    assert audit.mean_shortfall < 0.1


@dataclass(frozen=True, kw_only=True)
class Coarse(pa.AESCB):
    """Claims the usual precision, but rounds a hundred times more coarsely."""

    def state(self, structure, horizon, rng):
        return pa.AESCB(delta=50.0).state(structure, horizon, rng)


def test_a_broken_aescb_fails():
    audit = pa.validate(pa.load("16-of-50"), 500, policy=Coarse(), resolves=0)
    assert audit.violations > 0
    assert not audit.passed
    assert "FAILED" in repr(audit)


def test_cucb_passed_off_as_aescb_shows():
    env = pa.load("matching-5x5")
    honest, impostor, exact = (
        pa.validate(env, 500, policy=name, resolves=0) for name in ("aescb", "cucb", "escb")
    )
    assert impostor.agreement < 0.3 < 0.7 < honest.agreement
    assert impostor.mean_shortfall > 0.3 > 0.03 > honest.mean_shortfall
    assert (exact.agreement, exact.worst_shortfall, exact.regret_difference[0]) == (1, 0, 0)


def test_a_solver_gives_the_same_report():
    env = pa.load("matching-5x5")
    native, solved = (pa.validate(env, 15, solver=solver, resolves=0) for solver in ("native", "cvxpy:highs"))
    assert (solved.violations, solved.agreement) == (0, native.agreement)


def test_real_backbone(data):
    rewards = {"family": "gaussian", "means": "dist", "sd": 20}
    file = str(data / "germany50.json")
    for actions in ({"kind": "spanning-trees"}, {"kind": "paths", "source": "Hamburg", "target": "Muenchen"}):
        env = pa.load(
            {"kind": "semi-bandit", "minimize": True, "actions": actions | {"file": file}, "rewards": rewards}
        )
        audit = pa.validate(env, 1000, resolves=0)
        assert (audit.violations, audit.rounds) == (0, 1000)
        assert audit.agreement >= 0.5


@pytest.mark.parametrize(
    "actions", [pa.Matchings(10, 10), pa.Matchings(6, 9, perfect=False), pa.Matchings(3, 7), pa.MSets(10, 1)]
)
def test_aescb_is_close_off_the_hull_and_on_small_actions(actions):
    env = pa.SemiBandit(actions, pa.Bernoulli(np.random.default_rng(0).random(actions.n_items)))
    audit = pa.validate(env, 1000, resolves=0)
    assert audit.agreement > 0.6
    assert audit.mean_shortfall < 0.02


@pytest.mark.parametrize("mean_range", [None, (0, 1)])
def test_the_model_confirms_a_right_search_and_contradicts_a_wrong_one(mean_range, monkeypatch):
    monkeypatch.setattr("polyarm.experiments.validate._MODEL_SECONDS", 1e6)
    env = pa.SemiBandit(pa.Matchings(3, 3), pa.Gaussian(np.linspace(0, 1, 9) ** 2), mean_range=mean_range)
    with pa.record_models() as models:
        audit = pa.validate(env, 60)
    assert audit.confirmed == audit.resolved == len(models.conic) >= 4
    assert f"confirms the exact index in {audit.resolved} of" in repr(audit)

    # A fault that the policy and the exact search share: neither ever tries item 0.
    right = pa.ESCB.decider
    blind = pa.SemiBanditStructure(env.actions.without([0]), family="gaussian", sd=1, mean_range=mean_range)
    monkeypatch.setattr(pa.ESCB, "decider", lambda self, _: right(self, blind))
    audit = pa.validate(env, 60, policy="escb")
    assert (audit.violations, audit.agreement, audit.passed) == (0, 1, False)
    assert "CONTRADICTS" in repr(audit)


def test_a_time_limit_reports_on_the_rounds_that_were_played(counted_time):
    audit = pa.validate(pa.load("matching-5x5"), 10**9, time_limit=3, resolves=0)
    assert (audit.status, audit.passed) == ("time-limit", True)
    assert 0 < audit.compared < audit.rounds < 10**9
    assert "up to the time limit" in repr(audit)
    assert np.isnan(replace(audit, result=None).to_dict()["regret_difference"]["mean"])
    with pytest.raises(pa.SolverError, match="before any round"):
        pa.validate(pa.load("matching-5x5"), 100, time_limit=0)
    with pytest.raises(pa.InputError, match="runs"):
        pa.validate(pa.load("matching-5x5"), 100, runs=10**12)


def test_a_bar_appears_while_nothing_is_counted():
    screen = io.StringIO()
    with progress_bar(True, desc="waiting", file=screen), clock.time_limit(60):
        while "waiting" not in screen.getvalue():
            time.sleep(0.05)
            clock.check()
