import dataclasses

import numpy as np
import pandas as pd
import polyarm as pa
import pytest
from arm_tools import agrees

TWO_PIECES = pa.Piecewise([[0.9, 0.1], [0.2, 0.6]], [0, 100])


@dataclasses.dataclass(frozen=True)
class Script(pa.Policy):
    """Plays ``arm_of(t)``, and keeps the outcomes."""

    arm_of: object
    seen: list = dataclasses.field(default_factory=list)

    def state(self, structure, horizon, rng):
        return self

    def select(self, t, context):
        return [self.arm_of(t)]

    def update(self, action, feedback):
        self.seen.append(feedback.outcomes[0])


def regret(problem, arm_of, horizon, **options):
    return pa.simulate(problem, {"": Script(arm_of)}, horizon, **options).regret[""][-1]


@pytest.mark.parametrize(
    ("arm_of", "expected"),
    [(lambda t: 0, [0, 0.4, 120]), (lambda t: 1, [80, 80, 80]), (lambda t: int(t > 100), [0, 0, 0])],
)
def test_regret_is_against_the_best_arm_of_each_round(arm_of, expected):
    assert regret(TWO_PIECES, arm_of, 400, checkpoints=[100, 101]) == pytest.approx(expected)
    costs = pa.Piecewise(1 - TWO_PIECES.means, [0, 100], minimize=True)
    assert regret(costs, arm_of, 400, checkpoints=[100, 101]) == pytest.approx(expected)


def test_a_table_of_lengths():
    problem = pa.Piecewise(pd.DataFrame(TWO_PIECES.means), lengths=[2, 3])
    assert regret(problem, lambda t: [0, 1, 0, 1, 1][t - 1], 5)[-1] == pytest.approx(1.2)
    assert (problem.change_points(5), problem.variation(5)) == ([3], pytest.approx(0.7))
    assert (problem.change_points(2), problem.variation(2)) == ([], 0)
    with pytest.raises(pa.InputError, match="last 5 rounds"):
        pa.simulate(problem, "ucb1", 6)
    assert pa.Piecewise([[0.3], [0.1 + 0.2], [0.5]], [0, 4, 7]).change_points(9) == [8]


class Constant(pa.Rewards):
    def sample(self, item, rng):
        return self.means[item]


@pytest.mark.parametrize(
    "pieces",
    [
        [pa.Bernoulli([0.5, 0]), pa.Bernoulli([0.5, 1])],
        [pa.Gaussian([0, -5], sd=1e-3), pa.Gaussian([0, 7], sd=2e-3)],
        [pa.Beta([1, 1e7], [1, 3e7]), pa.Beta([1, 3e7], [1, 1e7])],
        [pa.Uniform([0, 2], [1, 2.01]), pa.Uniform([0, 4], [1, 4.01])],
        [pa.Finite([3], [[1], [1]]), pa.Finite([[1, 2], [8, 9]], [[0.5, 0.5], [0, 1]])],
        [pa.Bernoulli([0.5, 1]), Constant([0, 4], sd=1)],
    ],
)
def test_outcomes_come_from_the_current_piece(pieces):
    script = Script(lambda t: 1)
    pa.simulate(pa.Piecewise(pieces, [0, 3]), script, 5)
    assert script.seen == pytest.approx([pieces[0].means[1]] * 3 + [pieces[1].means[1]] * 2, abs=0.01)


def test_flipping():
    path = pa.Flipping(0.1).path(10**5)
    assert (path.change_points(10**5), path.variation(10**5)) == ([33_334, 66_667], pytest.approx(0.8))
    always = np.diff([*path.starts, 10**5]) @ (path.means.max(axis=1, keepdims=True) - path.means)
    assert always == pytest.approx([20_000.1, 3333.3])
    for horizon in range(1, 14):
        gaps = [0.2 * (horizon <= 3 * t <= 2 * horizon) for t in range(1, horizon + 1)]
        assert regret(pa.Flipping(0.2), lambda t: 1, horizon) == pytest.approx(np.cumsum(gaps))


@pytest.mark.parametrize("rate", [0, 0.02, 0.5, 1])
def test_switching_is_its_path(rate):
    problem = pa.Switching(3, rate)
    path = problem.path(200, seed=5, run=1)
    means = np.repeat(path.means, np.diff([*path.starts, 200]), axis=0)
    expected = np.cumsum(means.max(axis=1) - means[np.arange(200), np.arange(1, 201) % 3])
    assert regret(problem, lambda t: t % 3, 200, seed=5, runs=2) == pytest.approx(expected)
    assert (np.diff(means, axis=0) != 0).mean() == pytest.approx(
        rate, abs=0.1 * min(rate * 10, 1 - rate) ** 0.5
    )


def test_switching_statistics():
    paths = [pa.Switching().path(10**6, run=run) for run in range(100)]
    assert agrees(np.array([len(path.change_points(10**6)) for path in paths]), 49.999)
    first = np.array([path.means[0] for path in paths]).ravel()
    assert agrees(first, 1 / 2)
    assert agrees(first**2, 1 / 3)
    script = Script(lambda t: 1)
    pa.simulate(pa.Switching(2, 0), script, 2000)
    assert agrees(np.array(script.seen), pa.Switching(2, 0).path(2000).means[0, 1])


def test_plots_mark_the_changes():
    lines = pa.simulate(TWO_PIECES, "ucb1", 400).plot().lines
    assert [set(line.get_xdata()) for line in lines[1:]] == [{101}]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pa.Piecewise([[0.1, 0.2], [0.3]], [0, 1]), "Piece 1 has 1 arms"),
        (lambda: pa.Piecewise([[0.1, None]], [0]), "piece 0 must be finite"),
        (lambda: pa.Piecewise([[0.1, 0.2], [1.5, 0]], [0, 1]), "arm 0 of piece 1 has 1.5"),
        (lambda: pa.Piecewise([0.1, 0.2], [0, 1]), "flat list"),
        (lambda: pa.Piecewise([], []), "table of means"),
        (lambda: pa.Piecewise([[]], [0]), "empty"),
        (lambda: pa.Piecewise(pa.Bernoulli([0.1]), [0]), "list of rows"),
        (lambda: pa.Piecewise([[0.1], [0.2]], [0]), "1 starts for 2 pieces"),
        (lambda: pa.Piecewise([[0.1], [0.2]], [1, 5]), "begin with 0"),
        (lambda: pa.Piecewise([[0.1], [0.2]], [0, 0]), "increase"),
        (lambda: pa.Piecewise([[0.1], [0.2]], [0, 1.5]), "whole"),
        (lambda: pa.Piecewise([[0.1], [0.2]], [0, 1e30]), "within"),
        (lambda: pa.Piecewise([[0.1], [0.2]], lengths=[3, 0]), "positive"),
        (lambda: pa.Piecewise([[0.1]], [0], lengths=[3]), "either"),
        (lambda: pa.Flipping(0.6), "gap"),
        (lambda: pa.Switching(0), "arms"),
        (lambda: pa.Switching(2, 1.5), "rate"),
        (lambda: pa.Switching(2, 0.5).path(10**9), "entries"),
    ],
)
def test_bad_input(make, cause):
    with pytest.raises(pa.InputError, match=cause):
        make()


def test_a_very_poor_arm_hides_no_change():
    pieces = [pa.Gaussian([mean, -1e15]) for mean in (0.3, 0.1 + 0.2, 0.4)]
    assert pa.Piecewise(pieces, starts=[0, 10, 20]).change_points(30) == [21]
