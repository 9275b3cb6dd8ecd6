import math

import numpy as np
import polyarm as pa
import pytest
from arm_tools import agrees, choose, feed, finals
from hypothesis import given, settings
from hypothesis import strategies as st
from polyarm.policies.base import fitting
from polyarm.policies.replication.klucb import rate_factor
from scipy.optimize import brentq
from scipy.special import lambertw

SERVERS = pa.Replication([1, 0.7, 0.4], 6, 0.1)


def best_value(rate, cost, replicas):
    return max(-1 / (r * rate) - cost * r for r in range(1, replicas + 1))


def test_the_known_bound():
    assert (SERVERS.structure.decode(SERVERS.means.argmax()), SERVERS.means.max()) == (
        (0, 3),
        pytest.approx(-0.633333),
    )
    bound = pa.lower_bound(SERVERS)
    assert (bound.status, bound.verify()) == ("optimal", True)
    terms = [SERVERS.gaps.flat[action] * rate for (action,), rate in bound.allocation]
    assert [bound.value, *terms] == pytest.approx([2.350219, 1.722053, 0.628167])
    assert pa.lower_bound(pa.Replication([1e-6, 0.7e-6, 0.4e-6], 6, 1e5)).value == pytest.approx(2.350219e6)
    assert pa.lower_bound(pa.Replication([1, 1], 6, 0.1)).value == 0


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), min_size=1, max_size=4), st.integers(1, 7))
def test_the_bound_against_a_search_for_the_confusing_rates(types, replicas):
    rates, costs = np.transpose(types) / [[7], [31]]
    best, constant = max(best_value(rate, cost, replicas) for rate, cost in zip(rates, costs)), 0
    for rate, cost in zip(rates, costs):
        gap = best - best_value(rate, cost, replicas)
        if gap > 1e-12 and best < -cost - 1e-9:
            ratio = brentq(lambda x, c=cost: best_value(x, c, replicas) - best, rate, 1e10) / rate
            constant += gap / (ratio - 1 - math.log(ratio))
    assert pa.lower_bound(pa.Replication(rates, replicas, costs)).value == pytest.approx(constant, 1e-6, 1e-9)


def test_outcomes_are_the_least_of_exponential_times():
    world = SERVERS.world(1, 4000)
    times = np.array([world.step(t, np.array([9])).outcomes[0] for t in range(1, 4001)]) * 4 * 0.7
    assert agrees(times, 1)
    assert agrees(times**2, 2)


def test_the_index():
    for delta in np.geomspace(1e-4, 100, 30):
        assert rate_factor(delta) == pytest.approx(-lambertw(-math.exp(-1 - delta), -1).real, rel=1e-10)
    assert rate_factor(0.0) == 1
    state = pa.ClusterKLUCB().state(pa.ReplicationStructure(1, 6, 0.1), None, np.random.default_rng(0))
    assert choose(state, 1) == 0
    feed(state, [(1, 0.3), (0, 1.1), (3, 0.2)])
    assert (choose(state, 100), state.indexes[0]) == (2, pytest.approx(-0.306984, abs=1e-6))


def test_live_choices_match_enumeration():
    rates, costs, rng = np.array([1, 0.9, 0.5, 0.02]), [0.1, 0.08, 0.01, 2], np.random.default_rng(0)
    learner, counts, sums = (
        pa.ClusterKLUCB().start(pa.ReplicationStructure(4, 5, costs)),
        np.zeros(4),
        np.zeros(4),
    )
    for t in range(1, 300):
        action = learner.select()
        kind, r = learner.structure.decode(action[0])
        if counts.all():
            hopes = -lambertw(-np.exp(-1 - math.log(t) / counts), -1).real * counts / sums
            assert kind == np.argmax([best_value(hope, cost, 5) for hope, cost in zip(hopes, costs)])
            assert r == min(range(1, 6), key=lambda r: sums[kind] / counts[kind] / r + costs[kind] * r)
        else:
            assert (counts[kind], r) == (0, 1)
        time = rng.exponential(1 / rates[kind], r).min()
        learner.update(action, pa.Feedback(action, [time]))
        counts[kind], sums[kind] = counts[kind] + 1, sums[kind] + r * time
    with pytest.raises(pa.InputError, match="must be finite and lie in"):
        learner.update(action, pa.Feedback(action, [-0.5]))


def test_regret_agrees_with_another_implementation():
    assert agrees(finals(SERVERS, "cluster-kl-ucb", 10_000, 100), 22.7, 0.5)
    assert agrees(finals(SERVERS, "cluster-kl-ucb:pooled=false", 10_000, 40), 161, 2)


def test_only_policies_that_know_the_problem_fit():
    assert list(fitting(SERVERS.structure)) == ["cluster-kl-ucb", "ossb"]
    assert "cluster-kl-ucb" not in fitting(pa.Flipping().structure)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 0], 2, 0.1), "rates must be positive"),
        (([], 2, 0.1), "server types"),
        (([1], 0, 0.1), "replicas"),
        (([1], 10**9, 0.1), "at most"),
        (([1], 2, 0), "cost must be positive"),
        (([1], 2, [0.1, 0.2]), "2 cost"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(pa.InputError, match=cause):
        pa.Replication(*arguments)


def test_the_example_and_a_saved_bound(tmp_path):
    assert pa.load("replication").means.tolist() == SERVERS.means.tolist()
    pa.lower_bound(pa.Replication([1, 0.7], 3, [0.1, 0.2])).save(tmp_path / "bound.json")
    assert pa.load_bound(tmp_path / "bound.json").verify()
