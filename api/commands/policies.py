"""``polyarm policies``."""

import json
from dataclasses import MISSING, asdict, fields

import click

from . import echo, json_option


@click.command("policies")
@click.argument("file", required=False)
@json_option
def command(file: str | None, as_json: bool) -> None:
    """List the policies that fit a problem, with their parameters."""
    from tabulate import tabulate

    from ..core.frozen import is_built_in
    from ..envs.files import load
    from ..experiments.compare.suite import default_baselines
    from ..policies.base import as_text, named_policies

    policies = {
        name: cls()
        for name, cls in named_policies().items()
        if all(field.default is not MISSING or field.default_factory is not MISSING for field in fields(cls))
    }
    if file:
        problem = load(file)
        structure = problem.structure
        policies = {name: policy for name, policy in policies.items() if policy.misfit(structure) is None}
    defaults = {name: asdict(policy) for name, policy in policies.items()}
    if as_json:
        echo(json.dumps({"policies": defaults}, default=as_text))
        return
    if file and (usual := default_baselines(problem)):
        click.echo(f"The usual policies for this problem are: {', '.join(usual)}. All of these fit it:\n")
    rows = [
        [
            name,
            ("pa." if is_built_in(cls := type(policies[name])) else "") + cls.__name__,
            ", ".join(f"{k}={as_text(v)}" for k, v in values.items()),
        ]
        for name, values in defaults.items()
    ]
    click.echo(
        tabulate(rows, ["policy", "in Python", "parameters and their defaults"], disable_numparse=True)
    )
