"""``polyarm compare``."""

from pathlib import Path
from typing import Any

import click

from . import json_option, seed_option, show

_POLICY_FAILED = 3


@click.command("compare")
@click.option("--policy", "policies", multiple=True, required=True, help="NAME[:key=value,...]; repeatable.")
@click.option("--out", metavar="DIR", default="report", help="The report's folder; the same command resumes.")
@click.option(
    "--suite", type=click.Choice(["quick", "full"]), default="quick", help="The instances and sizes."
)
@click.option(
    "--instance", "instances", metavar="FILE", multiple=True, help="In place of the suite's; repeatable."
)
@click.option(
    "--baseline", "baselines", metavar="POLICY", multiple=True, help="In place of the usual; repeatable."
)
@click.option("--horizon", type=int, help="The number of rounds in a run.  [default: the suite's]")
@click.option("--runs", type=int, help="The number of independent runs.  [default: the suite's]")
@seed_option
@click.option("--jobs", type=int, help="Worker processes.  [default: every core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
@json_option
def command(policies: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Write a report on your policy, beside baselines and the bound."""
    from ..experiments.compare.comparison import compare

    comparison = compare(policies, **options)
    show(comparison, as_json)
    click.echo(f"The report is {Path(options['out'], 'report.html')}.", err=True)
    failures = [row for row in comparison.summary() if row[2] == "fails"]
    for name, label, *_, reason in failures:
        click.echo(f"Error: {label} failed on {name}: {reason}", err=True)
    if failures:
        click.get_current_context().exit(_POLICY_FAILED)
