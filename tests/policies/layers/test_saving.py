import json
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import numpy as np
import polyarm as pa
import pytest
from polyarm.policies.names import as_policy

SAMPLE = Path(__file__).with_name("format-1.npz")


def play(learner, world, rounds, exclude=lambda t: None):
    actions = []
    for t in rounds:
        action = learner.select(world.context(t), exclude=exclude(t))
        learner.update(action, world.step(t, action))
        actions.append(action.tolist())
    return actions


def reloaded(learner, folder, **given):
    learner.save(folder / "learner.npz")
    return pa.load_learner(folder / "learner.npz", **given)


def test_a_saved_learner_goes_on_in_a_new_process(tmp_path):
    env = pa.load("matching-5x5")
    learner, world = pa.CTS().start(env.structure, seed=5), env.world(7, 300)
    play(learner, world, range(1, 101))
    learner.save(tmp_path / "learner.npz")
    script = """if True:
        import sys, polyarm as pa
        learner, world = pa.load_learner(sys.argv[1]), pa.load("matching-5x5").world(7, 300)
        actions = []
        for t in range(101, 301):
            actions.append((action := learner.select()).tolist())
            learner.update(action, world.step(t, action))
        print(actions)"""
    other = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "learner.npz"], capture_output=True, check=True
    )
    assert json.loads(other.stdout) == play(learner, world, range(101, 301))
    assert [path.name for path in tmp_path.iterdir()] == ["learner.npz"]


@pytest.mark.parametrize("example", ["unimodal-line", "end-of-optimism", "correlated-3-of-8", "route-delays"])
def test_a_file_holds_what_the_learner_was_told(example, tmp_path):
    told = pa.load(example).structure
    structure = reloaded(pa.Random().start(told), tmp_path).structure
    assert (type(structure), structure.model) == (type(told), told.model)
    assert np.array_equal(
        getattr(structure, "covariance", structure.sd), getattr(told, "covariance", told.sd)
    )
    assert not hasattr(told, "means_set") or structure.means_set.spec() == told.means_set.spec()


def test_a_state_whose_shape_was_drawn_at_random_is_saved_and_copied(tmp_path):
    structure = pa.load("routing-gaussian").structure
    learners = [pa.Fixed().start(structure, seed=seed, run=run) for seed in range(4) for run in range(2)]
    assert len({len(learner.select()) for learner in learners}) > 1
    for learner in learners:
        for other in reloaded(learner, tmp_path), deepcopy(learner):
            assert np.array_equal(other.select(), learner.select())


def test_rounds_that_wait_for_feedback_are_saved(tmp_path):
    learner = pa.Exp3(gamma=0.3).start(pa.bandit_structure(3, family="bernoulli"))
    arms = [learner.select().tolist() for _ in range(6)]
    both = learner, reloaded(learner, tmp_path)
    for each in both:
        for t in (4, 6, 1, 2):
            each.update(arms[t - 1], pa.Feedback(arms[t - 1], [1.0]), round=t)
    assert both[0].state.weights.logs.any()
    assert np.array_equal(*(each.state.weights.logs for each in both))
    assert both[0].last_round == both[1].last_round == 6


def test_the_first_format_opens_and_goes_on():
    learner = pa.load_learner(SAMPLE)
    assert learner.policy == pa.CUCB(c=0.5)
    assert learner.counts.tolist() == [200, 200, 100, 100]
    assert learner.estimates.tolist() == [1.0, 1.0, 5.0, 6.0]
    assert [learner.structure.actions.labels[item] for item in learner.select()] == [("s", "a"), ("a", "t")]
    assert learner.last_round == 301


def fixed_rounds(learner, rounds):
    """Play with outcomes that need no random numbers, and with an item down if the policy can avoid one."""
    actions = []
    for t in rounds:
        action = learner.select(exclude=[t % 5] * learner.policy.takes_exclusion)
        learner.update(action, pa.Feedback(action, (t * 7 + 3 * action) % 10 < 2 * action + 1))
        actions.append(sorted(action.tolist()))
    return actions


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["cts", "sw-cucb", "exp3"])
def test_stored_learners_make_the_choices_that_their_originals_made(name):
    """If a state's arrays or its use of random numbers change, this asks for a migration."""
    learner = pa.load_learner(SAMPLE.with_name(f"format-1-{name}.npz"))
    expected = json.loads(SAMPLE.with_name("format-1-choices.json").read_text())[name]
    assert fixed_rounds(learner, range(60, 100)) == expected


def rewritten(path, change):
    arrays = dict(np.load(SAMPLE))
    change(arrays)
    np.savez(path, **arrays)
    return path


def test_a_state_of_another_layout_goes_on_from_counts_and_means(tmp_path):
    path = rewritten(tmp_path / "other.npz", lambda arrays: arrays.update({"state/gone": np.zeros(2)}))
    with pytest.warns(UserWarning, match="another version"):
        learner = pa.load_learner(path)
    assert learner.state.statistics.counts.tolist() == [200, 200, 100, 100]
    assert learner.state.statistics.means == pytest.approx([1.0, 1.0, 5.0, 6.0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learner": np.array(b'{"format": 2}')}, "Upgrade polyarm"),
        ({"learner": np.array(b"[]")}, "damaged"),
        ({"state/rng": np.array([{}], object)}, "damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, change, message):
    with pytest.raises(pa.InputError, match=message):
        pa.load_learner(rewritten(tmp_path / "other.npz", lambda arrays: arrays.update(change)))


def test_a_cut_file_and_another_policy_are_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(SAMPLE.read_bytes()[:-100])
    with pytest.raises(pa.InputError, match="damaged"):
        pa.load_learner(tmp_path / "cut.npz")
    with pytest.raises(pa.InputError, match="not of cucb"):
        pa.load_learner(SAMPLE, policy="cucb")


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    learner = pa.load_learner(SAMPLE)
    learner.save(tmp_path / "learner.npz")

    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("The disk is full.")

    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError, match="full"):
        learner.save(tmp_path / "learner.npz")
    assert pa.load_learner(tmp_path / "learner.npz").rounds == learner.rounds
    assert len(list(tmp_path.iterdir())) == 1


def test_own_policies_and_sets_are_passed_again(tmp_path):
    class Singles(pa.ActionSet):
        n_items = 3

        def best(self, weights, fixed):
            allowed = np.flatnonzero(fixed == 1) if (fixed == 1).any() else np.flatnonzero(fixed == 0)
            return (
                None if (fixed == 1).sum() > 1 or not len(allowed) else [allowed[weights[allowed].argmax()]]
            )

    class Walk:
        def __init__(self, rng):
            self.rng, self.wins, self.last = rng, [], (0, 0)

        def select(self, t, context):
            return [(len(self.wins) + sum(self.last) + self.rng.integers(2)) % 3]

        def update(self, action, feedback):
            self.wins += [float(feedback.outcomes[0])] * int(feedback.outcomes[0])
            self.last = self.last[1], int(action[0])

    class Walking(pa.Policy):
        def state(self, structure, horizon, rng):
            return Walk(rng)

    env = pa.SemiBandit(Singles(), pa.Bernoulli([0.2, 0.5, 0.8]))
    learner, world = Walking().start(env.structure), env.world(1, 60)
    play(learner, world, range(1, 21))
    with pytest.raises(pa.InputError, match="structure="):
        reloaded(learner, tmp_path)
    with pytest.raises(pa.InputError, match="policy="):
        reloaded(learner, tmp_path, structure=env.structure)
    copy = reloaded(learner, tmp_path, structure=env.structure, policy=Walking())
    assert play(copy, world, range(21, 61)) == play(learner, world, range(21, 61))


@pytest.mark.parametrize("name", ["cucb", "cts"])
def test_estimated_noise_and_exclusions_are_saved(name, tmp_path):
    env = pa.SemiBandit(pa.MSets(6, 2, exact=True), pa.Gaussian(np.arange(6.0), sd=3))
    structure = pa.SemiBanditStructure(env.actions, family="gaussian", sd="estimate")
    learner, world = as_policy(name).start(structure), env.world(1, 300)
    play(learner, world, range(1, 21), lambda t: [t % 6])
    copy = reloaded(learner, tmp_path)
    runs = [play(each, world, range(21, 301), lambda t: [t % 6]) for each in (learner, copy)]
    assert runs[0] == runs[1]
    assert np.array_equal(copy.sd, learner.sd)


def test_an_archive_whose_compression_is_unknown_is_refused(tmp_path):
    content = bytearray(SAMPLE.read_bytes())
    content[content.index(b"PK\x01\x02") + 10] = 99
    (tmp_path / "learner.npz").write_bytes(content)
    with pytest.raises(pa.InputError, match="damaged"):
        pa.load_learner(tmp_path / "learner.npz")
