"""Bounds that release 0.1.0 saved."""

import json
from dataclasses import replace
from pathlib import Path

import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli

FOLDER = Path(__file__).parent / "format-1"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def test_they_verify_and_can_be_saved_again(path, tmp_path):
    bound = pa.load_bound(path)
    assert bound.verify()
    bound.save(tmp_path / "again.json")
    again = pa.load_bound(tmp_path / "again.json")
    assert (again.lower, again.upper, again.verify()) == (bound.lower, bound.upper, True)
    if bound.status == "optimal":
        with pytest.raises(pa.CertificateError):
            replace(bound, lower=bound.lower * 1.001).verify()


def test_they_are_bounds_for_any_means():
    bound = pa.load_bound(FOLDER / "detour.json")
    assert bound.lower == pytest.approx(90 / 7)
    assert bound.model == "independent Gaussian costs, any means"


@pytest.mark.parametrize("old", [True, False])
@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data["bound"].update(unit="regret per round"),
        lambda data: data["bound"].update(value=99.0),
        lambda data: data["bound"].update(status="optimal", rtol=None),
        lambda data: data["certificate"]["fields"].update(played=None),
        lambda data: data["certificate"]["fields"].update(weights="many"),
    ],
)
def test_an_edited_claim_is_not_verified(edit, old, tmp_path):
    path = tmp_path / "bound.json"
    path.write_text((FOLDER / "matching-cut-short.json").read_text(encoding="utf-8"), encoding="utf-8")
    if not old:
        pa.lower_bound(pa.load_bound(path).problem, max_iterations=0).save(path)
    data = json.loads(path.read_text(encoding="utf-8"))
    data["bound"]["method"] = "by a famous theorem"
    path.write_text(json.dumps(data))
    printed = CliRunner().invoke(cli, ["verify", str(path)]).output
    assert "Verified" in printed
    assert "famous" not in printed
    edit(data)
    path.write_text(json.dumps(data))
    done = CliRunner().invoke(cli, ["verify", str(path)], catch_exceptions=False)
    assert done.exit_code in (1, 2)
    assert "Verified" not in done.output
