"""``polyarm verify``."""

import json

import click

from ..core.progress import busy
from . import echo, json_option, time_limit_option


@click.command("verify")
@click.argument("file")
@time_limit_option
@json_option
def command(file: str, time_limit: float | None, as_json: bool) -> None:
    """Recheck a bound saved by `bound --save`, without solving.

    The exit status is 1 if its proof fails, and 3 if the time limit comes first.
    """
    with busy("loading"):
        from ..lowerbounds.saved import load_bound

        bound = load_bound(file)
    bound.verify(time_limit)
    # The method and the status tell how the solve went, which no certificate can prove.
    claim = {
        name: value
        for name, value in bound.to_dict().items()
        if name in ("lower", "upper", "unit", "model", "bootstrap")
    }
    text = f"Verified: [{bound.lower:.8g}, {bound.upper:.8g}] {bound.unit}, for {bound.model}{bound.caveat}."
    echo(json.dumps({"verified": True} | claim) if as_json else text)
