import itertools
import json
import math

import numpy as np
import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli
from polyarm.envs.triggered.structure import Smoothness
from polyarm.lowerbounds.guarantees.cucb import cucb_formulas
from polyarm.lowerbounds.guarantees.gaps import Constants

PAIRS = list(itertools.combinations(range(4), 2))
MEANS = pa.Bernoulli([0.9, 0.7, 0.4, 0.2])
EXAMPLES = {
    "cascade-16": "cascade-kl-ucb",
    "cascade-routing": "comb-cascade",
    "coverage-ads": "cucb",
    "influence-tiny": "cts",
    "influence-karate": "cucb",
    "k-max": "sdcb",
    "risky-routes": "lazy-sdcb",
    "online-greedy": "og-lucb",
    "partial-monitoring": "gcb",
    "contextual-cascade": "c3-ucb",
    "adversarial": "fpl",
}


def product(action, means):
    return means[action].prod()


def top_two(means, rng):
    return np.lexsort((rng.random(4), -means))[:2]


@pytest.mark.parametrize(("minimize", "indexes"), [(False, [1, 1, 0.385846]), (True, [0, 0, 0.014154])])
def test_an_oracle_gets_clipped_indexes(minimize, indexes):
    given = []
    structure = pa.OracleStructure(3, lambda means, rng: given.append(means) or [0], minimize=minimize)
    learner = pa.CUCB().start(structure)
    learner.update([1], pa.Feedback([1] * 10 + [2] * 200, [0.5] * 10 + [0.2] * 200))
    learner.rounds = 99
    learner.select()
    assert given[0] == pytest.approx(indexes, abs=1e-6)


def test_own_triggering_reproduces_a_cascade():
    def until_a_failure(action, outcomes, rng):
        return action[: 1 + int(outcomes[action[0]])]

    oracle = pa.ApproximationOracle(top_two)
    own = pa.OracleProblem(MEANS, product, oracle, trigger=until_a_failure)
    built_in = pa.Cascade(MEANS, 2, conjunctive=True, oracle=oracle)
    first, second = (pa.simulate(each, ["cucb", "cts"], 500, runs=2) for each in (own, built_in))
    assert first.reference == "optimum"
    for name in "cucb", "cts":
        assert first.regret[name] == pytest.approx(second.regret[name])
        assert first.regret[name].max() > 0


def test_three_kinds_of_regret():
    oracle = pa.ApproximationOracle(lambda means, rng: [0, 2], alpha=0.5, beta=0.9)
    known = pa.simulate(pa.OracleProblem(MEANS, product, oracle, actions=PAIRS), "cucb", 10)
    assert known.regret["cucb"][0, -1] == pytest.approx(10 * (0.63 - 0.36))
    assert known.approximation_regret["cucb"][0, -1] == pytest.approx(10 * (0.45 * 0.63 - 0.36))
    unknown = pa.simulate(pa.OracleProblem(MEANS, product, oracle), "cucb", 10)
    assert "oracle" in unknown.reference
    assert unknown.regret["cucb"].max() == 0
    costs = pa.ApproximationOracle(lambda means, rng: [0, 2], alpha=5, beta=0.9)
    result = pa.simulate(pa.OracleProblem(MEANS, product, costs, actions=PAIRS, minimize=True), "cucb", 10)
    assert result.regret["cucb"][0, -1] == pytest.approx(10 * (0.36 - 0.08))
    assert result.approximation_regret["cucb"][0, -1] == pytest.approx(10 * (0.36 - 4.5 * 0.08 - 0.1 * 0.63))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"oracle": lambda means, rng: [0, 9]}, "oracle gave a bad action"),
        ({"oracle": lambda means, rng: [1, 1]}, "distinct"),
        ({"oracle": pa.ApproximationOracle(top_two, alpha=2)}, "at most 1 for rewards"),
        ({"value": lambda action, means: math.nan}, "finite"),
        ({"trigger": lambda action, outcomes, rng: [4]}, "numbered from 0 to 3"),
        ({"optimum": 0.01}, "beats the supposed optimum"),
        ({"reference": "optimum"}, "out of reach"),
    ],
)
def test_a_faulty_part_is_named(options, message):
    with pytest.raises(pa.InputError, match=message):
        pa.simulate(pa.OracleProblem(MEANS, **{"value": product, "oracle": top_two} | options), "cucb", 50)


def test_workers_change_nothing():
    problem = pa.OracleProblem(MEANS, lambda action, means: means[action].max(), top_two, actions=PAIRS)
    alone, shared = (pa.simulate(problem, "cucb", 100, runs=2, jobs=jobs).regret["cucb"] for jobs in (1, 2))
    assert np.array_equal(alone, shared)


def test_the_eight_bounds():
    gaps, values = np.array([0.32, 0.32, 0.43, 0.43, 0.32, 0.32]), {}
    for chance in 1.0, 0.5:
        formulas = cucb_formulas(Constants(6, Smoothness(6, 1, 4), 0.43, gaps, np.full(6, chance)))
        values |= {name: formula(10**4) for name, formula in formulas.items()}
    expected = {
        "max-norm": 68253.26,
        "max-norm-gap-free": 21862.02,
        "max-norm-triggered": 274124.71,
        "max-norm-triggered-gap-free": 44857.82,
        "one-norm": 30350.35,
        "one-norm-gap-free": 20835.25,
        "tpm": 30350.35,
        "tpm-gap-free": 20835.25,
    }
    assert values == pytest.approx(expected, abs=0.01)


def test_constants_of_coverage():
    spec = pa.load("coverage-ads").spec()
    exact, greedy = pa.regret_bounds(pa.load(spec | {"oracle": "exact"})), pa.regret_bounds(pa.load(spec))
    assert exact.constants.gaps == pytest.approx([0.32, 0.32, 0.43, 0.43, 0.32, 0.32])
    bound = exact["one-norm"]
    assert (bound(10**4), bound.trivial(10**4)) == pytest.approx((30350.35, 4300), abs=0.01)
    assert bound.vacuous(10**4)
    assert not bound.vacuous(10**6)
    assert greedy.constants.max_gap == 0
    result = pa.simulate(pa.load(spec), "cucb", 10**4)
    assert all(result.regret["cucb"][0, -1] < each(10**4) for each in greedy.values())
    assert len(result.plot(bound=greedy).lines) == 6


@pytest.mark.parametrize("seed", range(30))
def test_gaps_from_the_oracle_match_enumeration(seed):
    actions = [pa.MSets(6, 3, exact=True), pa.Matchings(2, 3), pa.MSets(6, 2)][seed % 3]
    means = np.random.default_rng(seed).choice([0.2, 0.5, 0.7], 6)
    linear, cascade = pa.SemiBandit(actions, pa.Bernoulli(means)), pa.Cascade(means, actions=actions)
    for problem, value in (linear, lambda action: means[action].sum()), (cascade, cascade.value):
        best, expected = max(map(value, actions)), np.full(6, math.inf)
        for action in actions:
            if best - value(action) > 1e-12:
                expected[action] = np.minimum(expected[action], best - value(action))
        constants = pa.regret_bounds(problem).constants
        assert constants.gaps == pytest.approx(expected)
        assert constants.max_gap == pytest.approx(best - min(map(value, actions)))
    lists = [order for action in actions for order in itertools.permutations(action)]
    chances = np.array([cascade.trigger_probabilities(each) for each in lists])
    assert (constants.triggering <= chances.min(axis=0, where=chances > 0, initial=1) + 1e-12).all()


@pytest.mark.parametrize("seed", range(20))
def test_gaps_of_m_sets_with_ties_and_either_sign(seed):
    rng, actions = np.random.default_rng(seed), pa.MSets(6, 1 + seed % 5)
    means = rng.choice([-0.3, -0.1, 0, 0.4, 0.5], 6)
    problem = pa.SemiBandit(actions, pa.Uniform(means - 1, means + 1))
    gaps = [(action, means[problem.best_action].sum() - means[action].sum()) for action in actions]
    least = [
        min((gap for action, gap in gaps if i in action and gap > 1e-9), default=math.inf) for i in range(6)
    ]
    assert pa.regret_bounds(problem).constants.gaps == pytest.approx(least)


def test_bounds_without_the_optimum_still_hold():
    problem = pa.load("influence-karate")
    bounds = pa.regret_bounds(problem)
    assert list(bounds) == ["tpm-gap-free"]
    assert bounds["tpm-gap-free"].vacuous(1000)
    with pytest.raises(pa.InputError, match="bounded outcomes"):
        pa.regret_bounds(pa.Bandit(pa.Gaussian([0, 1])))


@pytest.mark.parametrize(("name", "policy"), EXAMPLES.items())
def test_examples_survive_a_file_and_run_from_the_command_line(name, policy, tmp_path):
    pa.save(problem := pa.load(name), path := tmp_path / "copy.toml")
    run = CliRunner().invoke(
        cli, ["run", str(path), "--policy", policy, "--horizon", "60", "--runs", "2", "--json"]
    )
    printed = json.loads(run.stdout)
    assert printed["reference"] == problem.reference
    expected = pa.simulate(problem, policy, 60, runs=2).regret[policy][:, -1]
    assert printed["policies"][policy]["regrets"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["coverage-ads", "contextual-cascade", pytest.param("online-greedy", marks=pytest.mark.slow)]
)
def test_a_live_learner_makes_the_same_choices(name):
    problem, policy = pa.load(name), {"cov": pa.CUCB(), "con": pa.C3UCB(), "onl": pa.OGUCB()}[name[:3]]
    learner, regret = policy.start(problem.structure, horizon=100), 0
    world = problem.world(pa.core.seeding.noise_key(0, 0), 100)
    for t in range(1, 101):
        action = learner.select(world.context(t))
        items, outcomes, *_ = world.step(t, action)
        regret += world.gap(t, action)
        learner.update(action, pa.Feedback(items, outcomes))
    assert regret == pytest.approx(pa.simulate(problem, policy, 100).regret[policy.label][0, -1])


def test_only_an_exact_gap_is_reused_when_an_action_repeats():
    problem = pa.Cascade([0.5, 0.4, 0.3], actions=pa.MSets(3, 2))
    world = problem.world(0, 10)
    for t, action in enumerate([[], [0, 2], [0, 2], [0], [0, 2], [1, 2], [], [0, 1]], 1):
        assert world.gap(t, np.array(action, np.int64)) == pytest.approx(0.7 - problem.value(action))
    world = pa.load("influence-karate").world(0, 10)
    seeds = np.arange(5, 5 + pa.load("influence-karate").structure.k)
    assert len({world.gap(t, seeds) for t in range(1, 6)}) > 1


def test_bounds_belong_to_a_policy_that_fits_and_has_its_defaults():
    problem = pa.load("cascade-16")
    bounds = pa.regret_bounds(problem, pa.CUCB())
    assert pa.CUCB().upper_bound(problem)(1000) == min(bound(1000) for bound in bounds.values())
    with pytest.raises(pa.InputError, match="only for the default c"):
        pa.CUCB(c=0.1).upper_bound(problem)
    with pytest.raises(pa.InputError, match="actions of one size"):
        pa.regret_bounds(pa.SemiBandit(pa.Listed(3, [[0], [1, 2]]), pa.Bernoulli([0.1, 0.2, 0.3])), "fpl")


def test_slips_in_a_cascade_are_refused():
    with pytest.raises(pa.InputError, match="true or false"):
        pa.Cascade([0.1, 0.2], 1, conjunctive="false")
    with pytest.raises(pa.InputError):
        pa.CUCB().start(pa.CascadeStructure(3, 3)).update([1, 1, 0], pa.Feedback([1], [1]))
