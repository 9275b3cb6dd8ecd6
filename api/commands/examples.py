"""``polyarm examples``."""

import json
import shlex
import textwrap
from pathlib import Path

import click

from ..core.errors import InputError
from . import echo, json_option

_WIDTH = 100


@click.command("examples")
@click.argument("name", required=False)
@click.argument("destination", required=False, type=click.Path(path_type=Path))
@json_option
def command(name: str | None, destination: Path | None, as_json: bool) -> None:
    """List the packaged examples, or copy the example NAME to edit it.

    DESTINATION is a file or a folder, by default the current one. No file is ever overwritten.
    """
    from ..envs.files.catalog import example_path, examples
    from ..experiments.sweep import published_experiments

    if name is None:
        echo(json.dumps({"examples": examples()}) if as_json else _listing(examples()))
        if not as_json:
            echo(
                textwrap.fill(
                    f"Experiments for polyarm run: {', '.join(published_experiments())}",
                    _WIDTH,
                    break_on_hyphens=False,
                )
            )
        return
    name = name.removesuffix(".toml")
    source = published_experiments().get(name) or example_path(name)
    target = destination or Path()
    if target.is_dir() or not target.suffix:
        target /= source.name
    if target.suffix.lower() != ".toml":
        raise InputError(f"An example is a TOML file, so {target} must be a folder or end in .toml.")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(source.read_bytes())
    except FileExistsError:
        raise InputError(f"{target} exists, and was left as it is. Give another destination.") from None
    echo(json.dumps({"file": str(target)}) if as_json else f"Copied to {shlex.quote(str(target))}.")


def _listing(descriptions: dict[str, str]) -> str:
    margin = max(map(len, descriptions)) + 2
    lines = [
        textwrap.fill(text, _WIDTH, initial_indent=name.ljust(margin), subsequent_indent=" " * margin)
        for name, text in descriptions.items()
    ]
    return "\n".join([*lines, "", "Any command takes these names. To copy one: polyarm examples NAME"])
