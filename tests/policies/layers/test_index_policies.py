"""A policy that is one function gets every layer with no code of its own."""

import numpy as np
import polyarm as pa
import pytest

ENV = pa.SemiBandit(pa.MSets(6, 2, exact=True), pa.Gaussian(np.arange(6.0), sd=2))


@pa.index_policy
def layered_ucb(means, counts, sd, t):
    return means + 2 * sd * np.sqrt(1.5 * np.log(t) / counts)


@pytest.mark.slow
def test_it_makes_the_choices_of_cucb_with_outages_and_delay():
    env = pa.Sleeping(ENV, 0.7)
    plays = pa.simulate(env, [layered_ucb(), "cucb"], 2000, delay=[1, 9]).plays
    assert np.array_equal(plays["layered_ucb"], plays["cucb"])


def test_it_keeps_its_variances_when_the_noise_is_estimated_and_it_is_saved(tmp_path):
    learner = layered_ucb().start(pa.SemiBanditStructure(ENV.actions, family="gaussian", sd="estimate"))
    outcomes = np.random.default_rng(0).normal(0, np.arange(1, 7), (101, 6))
    learner.warm_start(np.tile(np.arange(6), 101), outcomes.ravel())
    learner.save(tmp_path / "learner.npz")
    copy = pa.load_learner(tmp_path / "learner.npz")
    assert copy.sd == pytest.approx(outcomes.std(axis=0), rel=0.2)
    assert copy.state.squares / 101 == pytest.approx(outcomes.var(axis=0))
    assert np.array_equal(copy.select(), learner.select())
