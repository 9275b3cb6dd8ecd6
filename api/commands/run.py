"""``polyarm run``."""

import warnings
from pathlib import Path
from typing import Any

import click

from ..core.errors import InputError
from ..core.progress import busy
from . import check_output, json_option, show

_POLICY_FAILED = 3


@click.command("run")
@click.argument("file")
@click.option("--policy", "policies", multiple=True, help="NAME[:key=value,...]; repeatable.")
@click.option("--horizon", type=int, help="The number of rounds in a run.")
@click.option("--runs", type=int, help="The number of independent runs.  [default: 1]")
@click.option("--seed", type=int, help="The seed of all randomness.  [default: 0]")
@click.option(
    "--delay", type=float, multiple=True, help="Rounds until feedback comes; repeat it for random delays."
)
@click.option("--batch", type=int, help="Hand over feedback only every so many rounds.")
@click.option("--jobs", type=int, help="Worker processes; -1 uses every core.  [default: 1]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
@click.option("--out", metavar="DIR", help="Store runs here as they end; the same command resumes.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Save a PNG, PDF or SVG plot.")
@click.option("--csv", type=click.Path(dir_okay=False, path_type=Path), help="Save one row a run.")
@click.option("--latex", type=click.Path(dir_okay=False, path_type=Path), help="Save the table for LaTeX.")
@click.option(
    "--bound/--no-bound",
    default=None,
    help="Compare slopes with the lower bound.  [default: with --plot, --latex or an experiment file]",
)
@json_option
def command(
    file: str,
    policies: tuple[str, ...],
    plot: Path | None,
    csv: Path | None,
    latex: Path | None,
    bound: bool | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Simulate policies and print their regret.

    FILE may also be an experiment file, which names its own instances, policies and horizon.
    """
    with busy("loading"):
        from ..envs.files import load
        from ..experiments.simulate import PolicyFailed, simulate
        from ..experiments.slopes import Constant
        from ..experiments.sweep import is_experiment, run_experiment

    check_output(plot, file, figure=True, out=options["out"])
    check_output(csv, file, out=options["out"])
    check_output(latex, file, out=options["out"])
    options = {name: value for name, value in options.items() if value not in (None, ())}
    warnings.simplefilter("ignore", PolicyFailed)
    result: Any
    constant = None
    if is_experiment(file):
        if policies:
            raise InputError(f"{file} is an experiment, and names its own policies. Leave out --policy.")
        result = run_experiment(file, bound=bound, **options)
    else:
        problem = load(file)
        if not policies or "horizon" not in options:
            raise InputError("To run an instance, give --horizon and at least one --policy.")
        result = simulate(problem, policies, **options)
        if bool(plot or latex) if bound is None else bound:
            constant = Constant.of_problems([problem])
            if bound and constant is None:
                click.echo("Warning: this problem has no asymptotic lower bound here.", err=True)
    table = result if constant is None else result.slopes(constant)
    if not as_json and hasattr(result, "verdict"):
        click.echo(f"{result.verdict}\n")
    show(table, as_json)
    if latex:
        table.to_latex(latex)
    if csv:
        result.to_csv(csv)
    if plot:
        (result.plot() if constant is None else result.plot(constant)).figure.savefig(plot, dpi=200)
    for label, error in result.failures.items():
        click.echo(f"Error: {label} failed: {error}", err=True)
    if result.failures:
        bad_input = all(isinstance(error, InputError) for error in result.failures.values())
        click.get_current_context().exit(2 if bad_input else _POLICY_FAILED)
