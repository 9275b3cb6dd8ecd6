"""``polyarm verify``."""

import json

import click

from . import echo, json_option


@click.command("verify")
@click.argument("file")
@json_option
def command(file: str, as_json: bool) -> None:
    """Recheck a bound saved by `bound --save`, without solving. Exit with 1 if its proof fails."""
    from ..lowerbounds.saved import load_bound

    bound = load_bound(file)
    bound.verify()
    # The method and the status tell how the solve went, which no certificate can prove.
    claim = {
        name: value for name, value in bound.to_dict().items() if name in ("lower", "upper", "unit", "model")
    }
    text = f"Verified: [{bound.lower:.8g}, {bound.upper:.8g}] {bound.unit}, for {bound.model}."
    echo(json.dumps({"verified": True} | claim) if as_json else text)
