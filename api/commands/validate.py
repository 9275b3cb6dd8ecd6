"""``polyarm validate``."""

from typing import Any

import click

from ..core.progress import busy
from . import json_option, runs_option, seed_option, show, solver_option, time_limit_option


@click.command("validate")
@click.argument("file")
@click.option("--horizon", type=int, required=True, help="The number of rounds in a run.")
@runs_option
@seed_option
@solver_option
@click.option("--policy", default="aescb", help="The policy to audit, as NAME[:key=value,...].")
@click.option("--resolves", type=int, default=6, help="The most rounds to solve again with the CVXPY model.")
@time_limit_option
@json_option
def command(file: str, horizon: int, as_json: bool, **options: Any) -> None:
    """Check AESCB against exact ESCB, round by round.

    The exit status is 1 if the guarantee was violated, or the CVXPY model contradicts the exact search.
    """
    with busy("loading"):
        from ..envs.files import load
        from ..experiments.validate import validate

        problem = load(file)
    audit = validate(problem, horizon, **options)
    show(audit, as_json)
    click.get_current_context().exit(0 if audit.passed else 1)
