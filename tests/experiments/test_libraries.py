"""What polyarm assumes of Gymnasium, of NumPy's archives and of the standard streams."""

import io
import json
import subprocess
import sys

import numpy as np
import polyarm as pa
import pytest
from polyarm.envs.files.tables import read_table


def test_unseeded_copies_in_a_vector_environment_meet_different_noise():
    vector = pytest.importorskip("gymnasium.vector")

    def game():
        return pa.to_gymnasium(pa.SemiBandit(pa.MSets(5, 2), pa.Gaussian(np.arange(5.0), sd=1)), 5)

    games = vector.SyncVectorEnv([game] * 2)
    games.reset()
    assert games.action_space.sample() in games.action_space
    first, second = games.step(([0, 1], [0, 1]))[1]
    assert first != second
    assert game().action_space != pa.to_gymnasium(pa.load("matching-5x5"), 5).action_space


def test_any_damaged_byte_of_an_archive_is_harmless_or_refused(tmp_path):
    archive, values, path = io.BytesIO(), np.arange(30.0), tmp_path / "means.npz"
    np.savez_compressed(archive, means=values)
    for place in range(len(archive.getvalue())):
        damaged = bytearray(archive.getvalue())
        damaged[place] ^= 0x5B
        path.write_bytes(damaged)
        try:
            read = read_table(path)
        except pa.InputError:
            continue
        assert read.tolist() == values.tolist()


def test_json_keeps_standard_output_to_itself():
    """Solvers print from Python, and from C, whose buffer may be written only at exit."""
    program = """
import atexit, os, polyarm.cli, polyarm.envs.files.catalog as files
examples = files.examples
def noisy():
    print("banner")
    atexit.register(os.write, 1, b"pressed CTRL-C")
    return examples()
files.examples = noisy
polyarm.cli.main()
"""
    done = subprocess.run(
        [sys.executable, "-c", program, "examples", "--json"], capture_output=True, text=True
    )
    assert "matching-5x5" in json.loads(done.stdout)["examples"]
    assert "banner" in done.stderr
    assert "pressed CTRL-C" in done.stderr


@pytest.mark.parametrize("actions", [pa.MSets(4, 1, exact=True), pa.Matchings(2, 2)], ids=["arms", "sets"])
def test_random_play_in_gymnasium_avoids_items_that_are_down(actions):
    pytest.importorskip("gymnasium")
    env = pa.Sleeping(pa.SemiBandit(actions, pa.Bernoulli([0.9, 0.5, 0.4, 0.2])), 0.5)
    game, skipped = pa.to_gymnasium(env, 200), 0
    _, info = game.reset(seed=0)
    for _ in range(200):
        up = info["action_mask"]
        if up.any() and (blocked := [each for each in actions if not up[each].all()]):
            with pytest.raises(pa.InputError, match="down"):
                game.step(blocked[0])
        observation, reward, _, _, info = game.step(game.action_space.sample(mask=up) if up.any() else [])
        assert reward == observation["outcomes"].sum()
        assert (observation["seen"] <= up).all()
        assert observation["seen"].sum() == actions.size * up.any()
        skipped += not up.any()
    assert 0 < skipped < 200
