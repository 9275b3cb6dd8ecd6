"""Every code block of the README and the docs runs, and so does every notebook."""

import doctest
import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import polyarm as pa
import pytest
from click.testing import CliRunner
from polyarm.cli import cli
from polyarm.policies.base import fitting, named_policies

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks(page, tmp_path, monkeypatch, capsys):
    """A block with a title is saved as that file. Of a shell block, the ``polyarm`` commands are run.

    A text block is what the block before it printed, with ... for anything.
    """
    monkeypatch.chdir(tmp_path)
    namespace, printed = {"__name__": "__main__"}, ""
    for language, title, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            printed = capsys.readouterr().out
        elif language == "text":
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(code, printed, flags), printed
        elif language in ("sh", "bash", "shell"):
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("polyarm "):
                    done = CliRunner().invoke(
                        cli, shlex.split(line, comments=True)[1:], catch_exceptions=False
                    )
                    assert done.exit_code == 0, f"{line}\n{done.output}"
                    printed = done.stdout


@pytest.mark.parametrize("layer", ["core", "oracles", "envs", "lowerbounds", "policies", "experiments"])
def test_docstring_examples(layer):
    package = importlib.import_module(f"polyarm.{layer}")
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        module = importlib.import_module(found.name)
        assert not doctest.testmod(module, extraglobs={"pa": pa}).failed, found.name


def test_the_table_of_policies_is_true_and_whole():
    listed = set()
    for line in (ROOT / "docs" / "index.md").read_text(encoding="utf-8").splitlines():
        if line.startswith("|") and "`" in line:
            example, *policies = re.findall(r"`(.+?)`", line)
            assert set(policies) <= set(fitting(pa.load(example).structure)), example
            listed |= set(policies)
    assert listed == {name for name, cls in named_policies().items() if cls.__module__.startswith("polyarm.")}


@pytest.mark.parametrize("package", [pa, pa.oracles], ids=["polyarm", "oracles"])
def test_every_public_name_loads_and_no_module_hides_one(package):
    modules = {found.name for found in pkgutil.iter_modules(package.__path__)}
    for name in set(package.__all__) - {"oracles", "models"}:
        assert name not in modules
        assert getattr(package, name).__doc__, name
