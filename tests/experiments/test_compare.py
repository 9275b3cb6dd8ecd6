"""``--import``, and the comparison with its report."""

import json
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import polyarm as pa
import pytest
from polyarm.experiments.compare.suite import default_baselines, standard_instances
from polyarm.experiments.compare.verdicts import stuck_runs
from polyarm.experiments.rounds import default_checkpoints

EASY = pa.Bandit(pa.Bernoulli([0.7, 0.5, 0.3]))
MINE = """
import polyarm as pa
from neighbour import radius

print("loading")
arms = pa.Bandit(pa.Bernoulli([0.7, 0.5, 0.3]))

@pa.index_policy
def mine(means, counts, t, c=1.5):
    return means + radius(counts, t, c)
"""


def polyarm(line, folder):
    command = [sys.executable, "-m", "polyarm", *line.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_an_imported_policy_and_problem_reach_workers(tmp_path):
    (own := tmp_path / "own").mkdir()
    (own / "random.py").write_text(MINE)
    (own / "neighbour.py").write_text(
        "import numpy as np\ndef radius(n, t, c): return np.sqrt(c * np.log(t) / n)"
    )
    line = "run arms --policy mine:c=1 --policy cucb:c=1 --horizon 300 --runs 3 --json"
    done = polyarm(f"{line} --jobs 2 --out runs --import own/random.py", tmp_path)
    own_runs, built_in = (each["regrets"] for each in json.loads(done.stdout)["policies"].values())
    assert own_runs == built_in
    (own / "bad.py").write_text("x = 1\ny = x / 0\n")
    done = polyarm("graph graph-star --import own/bad.py", tmp_path)
    assert (done.returncode, done.stderr) == (
        2,
        "Error: own/bad.py, line 2: ZeroDivisionError: division by zero\n",
    )


def test_only_steady_and_material_regret_is_stuck():
    t = default_checkpoints(20_000)
    curves = np.array([0.1 * t + 500, 0.01 * t, 1e-4 * t, 20 * np.sqrt(t), 300 * np.log(t), 0 * t])
    assert stuck_runs(curves, t, 4000).tolist() == [True, True, False, False, False, False]


def test_the_verdicts_the_report_and_resuming(tmp_path):
    @pa.index_policy(compile=False)
    def broken(t):
        raise KeyError("<script>")

    policies = {"<b>&": "thompson", "slow": "cucb:c=4", "same": "ucb1", "blind": "fixed:action=1"}
    policies |= {"broken": broken, "unfit": "cascade-ucb1"}
    options = {"instances": {"../<i>": EASY}, "baselines": "ucb1", "horizon": 3000, "runs": 12, "jobs": 1}
    first = pa.compare(policies, out=tmp_path, **options)
    outcomes = ["wins", "loses", "ties", "stops learning", "fails", "does not fit"]
    assert [each.outcome for each in first.trials[0].verdicts.values()] == outcomes
    alone = pa.simulate(EASY, "ucb1", 3000, runs=12).regret["ucb1"]
    assert first.trials[0].result.regret["ucb1"].tolist() == alone.tolist()

    tags, links = set(), []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name in ("href", "src"))

    Page().feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "img" in tags
    assert not tags & {"script", "i"}
    assert all(link.startswith(("data:", "#")) for link in links)
    assert (tmp_path / "figures" / "1-i-regret.pdf").read_bytes().startswith(b"%PDF")
    assert r"$<$b$>$\& & wins" in (tmp_path / "tables" / "summary.tex").read_text(encoding="utf-8")

    stored = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")}
    again = pa.compare({"slow": "cucb:c=4"}, out=tmp_path, **options)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")} == stored
    assert again.summary() == first.summary()[1:2]
    edited = pa.compare({"slow": "cucb:c=0.2"}, out=tmp_path, **options)
    assert edited.trials[0].verdicts["slow"].outcome == "wins"
    with pytest.raises(pa.InputError, match="holds other files"):
        pa.compare("ucb1", out=tmp_path / "figures", **options)
    with pytest.raises(pa.InputError, match="ran on no instance"):
        pa.compare("cascade-ucb1", **options)


def test_a_slow_learner_is_not_stuck_and_steady_exploration_is():
    t, rng = default_checkpoints(20_000), np.random.default_rng(0)
    slow = np.cumsum(np.diff(t**0.75, prepend=0) * rng.gamma(2, 0.5, (40, len(t))), axis=1)
    exploring = np.cumsum(rng.binomial(np.diff(t, prepend=0), 0.03, (40, len(t))), axis=1)
    assert not stuck_runs(slow, t, 10_000).any()
    assert stuck_runs(exploring, t, 10_000).all()


def test_each_instance_has_baselines_that_are_made_for_it():
    problems = {name: each.problem for name, each in standard_instances("full").items()}
    assert all(len(default_baselines(problem)) == 3 for problem in problems.values())
    first = {"graph-star": "ts-n", "flipping": "cusum-ucb", "adversarial": "osmd", "k-max": "sdcb"}
    first |= {"correlated-3-of-8": "correlated-ts", "drifting-matching": "cd-cucb"}
    assert {name: default_baselines(pa.load(name))[0] for name in first} == first


def test_a_policy_that_explores_too_much_is_not_said_to_stop_learning():
    instances = [standard_instances("quick")["tiny-gaps"].problem]
    comparison = pa.compare("cucb:c=1", instances=instances, baselines="thompson", jobs=1)
    assert comparison.trials[0].verdicts["cucb:c=1"].outcome == "loses"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "policy"), [("two-long-actions", "cts"), ("correlated", "escb")])
def test_known_policies_fail_where_the_suite_says(name, policy):
    instances = [standard_instances("quick")[name].problem]
    comparison = pa.compare(policy, instances=instances, runs=100, jobs=1)
    assert comparison.trials[0].verdicts[policy].outcome == "stops learning"
