import numpy as np
import pandas as pd
import polyarm as pa
import pytest

EDGES = [("s", "a"), ("a", "t"), ("s", "t"), ("a", "s")]


def test_one_piece_is_the_semi_bandit():
    env = pa.load("matching-5x5")
    still = pa.Piecewise([env.rewards], starts=[0], actions=env.actions)
    ours, theirs = (pa.simulate(each, "cucb", 500).regret["cucb"] for each in (still, env))
    assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("minimize", [False, True])
def test_regret_and_outcomes_follow_each_rounds_means(minimize):
    means, actions = np.random.default_rng(0).normal(size=(3, 9)), pa.Matchings(3, 3)
    pieces = [pa.Gaussian(row, sd=0) for row in means]
    world = pa.Piecewise(pieces, lengths=[2, 1, 3], actions=actions, minimize=minimize).world(0, 6)
    for t, row in enumerate(means[[0, 0, 1, 2, 2, 2]], 1):
        sums = np.array([row[x].sum() for x in actions])
        for x, total in zip(actions, sums):
            feedback = world.step(t, x)
            assert np.array_equal(feedback.items, x)
            assert np.array_equal(feedback.outcomes, row[x])
            assert world.gap(t, x) == pytest.approx(total - sums.min() if minimize else sums.max() - total)


def test_pieces_are_joined_to_the_items_by_name_and_saved(tmp_path):
    actions = pa.Paths(EDGES, "s", "t", directed=True)
    table = pd.DataFrame([[0.4, 0.3, 0.2, 0.1], [0.5, 0.6, 0.7, 0.8]], columns=EDGES[::-1])
    for pieces in table, [pa.Gaussian(row) for _, row in table.iterrows()]:
        env = pa.Piecewise(pieces, starts=[0, 10], actions=actions, minimize=True, mean_range=(0, None))
        pa.save(env, tmp_path / "drift.toml", overwrite=True)
        for each in env, pa.load(tmp_path / "drift.toml"):
            assert each.means.tolist() == [[0.1, 0.2, 0.3, 0.4], [0.8, 0.7, 0.6, 0.5]]
            assert each.structure.mean_range.low == 0
            assert [x.tolist() for x in each.best_actions][1] == [2]


def test_items_of_a_piece_keep_their_correlation():
    pieces = [pa.Gaussian([0, 0], covariance=[[1, r], [r, 1]]) for r in (1, -1)]
    world = pa.Piecewise(pieces, starts=[0, 1], actions=pa.MSets(2, 2)).world(0, 2)
    for t, sign in (1, 1), (2, -1):
        first, second = world.step(t, np.arange(2)).outcomes
        assert first == pytest.approx(sign * second, abs=1e-6)


def test_bounds_for_fixed_means_or_single_arms_are_refused():
    env = pa.Piecewise([[0.1, 0.5, 0.9], [0.9, 0.5, 0.1]], starts=[0, 9], actions=pa.MSets(3, 2))
    for bound in pa.lower_bound, pa.drift_bound, pa.CUCB().upper_bound, pa.ESCB().upper_bound:
        with pytest.raises(pa.InputError):
            bound(env)
    with pytest.raises(pa.InputError, match="4 items"):
        pa.Piecewise([[0.1, 0.5, 0.9]], starts=[0], actions=pa.MSets(4, 2))
