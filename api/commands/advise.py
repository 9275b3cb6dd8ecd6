"""``polyarm advise``."""

from typing import Any

import click

from . import json_option, seed_option, show


@click.command("advise")
@click.argument("log")
@click.option("--item", multiple=True, help="The column of items; twice for the two ends of a link.")
@click.option("--outcome", help="The column of outcomes.")
@click.option("--time", multiple=True, help="The column of times; twice for days and times of day.")
@click.option("--time-format", help="Such as %d/%m/%Y, if the day cannot be told from the month.")
@click.option("--round", help="The column that the rows of one decision share.")
@click.option("--propensity", help="The column of the logging policy's chances.")
@click.option("--delimiter", help="What separates the cells.")
@click.option("--decimal", help="The decimal mark.")
@click.option(
    "--actions", metavar="FILE", help="A file with an [actions] table.  [default: one item a round]"
)
@click.option(
    "--minimize/--maximize", default=None, help="Whether outcomes are costs.  [default: by their name]"
)
@click.option("--policy", "policies", multiple=True, help="NAME[:key=value,...], or always:ITEM; repeatable.")
@click.option(
    "--baseline", help="The policy that doing nothing means, such as always:ITEM.  [default: as logged]"
)
@click.option("--horizon", type=int, default=10_000, help="The number of rounds to look ahead.")
@click.option("--runs", type=int, default=50, help="The number of scenarios.")
@seed_option
@json_option
def command(log: str, actions: str | None, policies: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """From a log, say which policy to deploy and what it gains.

    LOG is a CSV, Excel or Parquet file with one observation a row. Columns with usual names, such as
    item_id, click and propensity_score, are found by themselves; "" says that there is no such column.
    """
    from ..envs.logs.actions import load_actions
    from ..envs.logs.read import read_log
    from ..experiments.logs.advise import advise

    reading = {
        name: options.pop(name)
        for name in ("item", "outcome", "time", "time_format", "round", "propensity", "delimiter", "decimal")
    }
    rows = read_log(log, **{name: value for name, value in reading.items() if value not in (None, ())})
    action_set, minimize = (None, None) if actions is None else load_actions(actions)
    options["minimize"] = minimize if options["minimize"] is None else options["minimize"]
    show(advise(rows, policies or None, action_set, progress=False if as_json else None, **options), as_json)
