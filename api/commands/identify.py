"""``polyarm identify``."""

from typing import Any

import click

from ..core.progress import busy
from . import json_option, runs_option, seed_option, show

_METHODS = (
    "track-and-stop, clucb, exact-exp-gap or coci for the best action; clucb-pac, naive-i or "
    "pac-sample-prune for one within epsilon; csar for a fixed budget. The default is clucb-pac with "
    "--epsilon, csar with --budget and no --delta, and otherwise track-and-stop."
)


@click.command("identify")
@click.argument("file")
@click.option("--method", help=_METHODS)
@click.option("--delta", type=float, help="The largest probability of a wrong answer.  [default: 0.05]")
@click.option("--epsilon", type=float, help="How far from the best an answer may be.")
@click.option("--budget", type=int, help="The samples that csar spends, or the most that another method may.")
@click.option("--threshold", help="For track-and-stop: sub-gaussian, bernoulli or heuristic.")
@click.option("--by", help="For track-and-stop: whether a sample is one of the items, or of the actions.")
@runs_option
@seed_option
@click.option("--jobs", type=int, default=1, help="Worker processes; -1 uses every core.")
@json_option
def command(file: str, as_json: bool, **options: Any) -> None:
    """Find the best action from few samples.

    The samples taken are compared with the lower bound.
    """
    with busy("loading"):
        from ..envs.files import load
        from ..experiments.identify import identify

    show(identify(load(file), **options), as_json)
