"""``polyarm bound``."""

from dataclasses import replace
from typing import Any

import click

from ..core.errors import InputError
from ..core.progress import busy
from . import check_output, echo, json_option, show, solver_option, time_limit_option


@click.command("bound")
@click.argument("file")
@click.option(
    "--method", default="auto", help="auto; socp, glpg or bundle on semi-bandits; lp or minimax on graphs."
)
@solver_option
@click.option("--rtol", type=float, default=1e-4, help="The relative width at which to stop.")
@time_limit_option
@click.option("--max-iterations", type=int, help="Stop after this many iterations.")
@click.option("--horizon", type=int, help="Bound the regret in so many rounds, not its slope.")
@click.option("--worst-case-regret", type=float, help="With --horizon: the most that a policy ever loses.")
@click.option(
    "--mean-range",
    type=(float, float),
    metavar="LOW HIGH",
    help="Where a graph's means may lie, with --horizon.",
)
@click.option("--samples", is_flag=True, help="Bound the samples that name the best action, not regret.")
@click.option("--by", help="With --samples: whether a sample is one of the items, or of the actions.")
@click.option("--sensitivity", "sensitive", is_flag=True, help="Also print its derivatives in the means.")
@click.option("--save", type=click.Path(dir_okay=False), help="Write the certificate here, for `verify`.")
@click.option("--plot", type=click.Path(dir_okay=False), help="Save a map of where to explore here.")
@click.option("--verbose", "-v", is_flag=True, help="Also print where to explore, as tables.")
@json_option
def command(
    file: str,
    method: str,
    solver: str,
    rtol: float,
    time_limit: float | None,
    max_iterations: int | None,
    samples: bool,
    by: str | None,
    sensitive: bool,
    save: str | None,
    plot: str | None,
    verbose: bool,
    as_json: bool,
    **finite_time: Any,
) -> None:
    """Prove how low the regret of any consistent policy can be."""
    check_output(save, file)
    check_output(plot, file, figure=True)
    options = {name: value for name, value in finite_time.items() if value is not None}
    if options and (samples or sensitive):
        first, second = "samples" if samples else "sensitivity", next(iter(options)).replace("_", "-")
        raise InputError(f"--{first} is for asymptotic bounds, so it does not go with --{second}.")
    if by is not None:
        if not samples:
            raise InputError("--by says what a sample is, so it needs --samples.")
        options["by"] = by
    with busy("loading"):
        from ..envs.files import load
        from ..lowerbounds.dispatch import lower_bound
        from ..lowerbounds.exploration.samples import sample_bound
        from ..lowerbounds.sensitivity import sensitivity

        problem = load(file)
        if plot:
            from ..experiments.figures.allocation import plot_allocation, require_drawable

            require_drawable(problem)
    bound = (sample_bound if samples else lower_bound)(
        problem,
        method,
        solver,
        rtol,
        time_limit,
        max_iterations=max_iterations,
        progress=False if as_json else None,
        **options,
    )
    if sensitive and as_json and bound.status != "interrupted":
        bound = replace(bound, details=bound.details | {"sensitivity": sensitivity(bound).to_dict()})
    show(bound.report() if verbose and not as_json else bound, as_json)
    if save:
        bound.save(save)
    if bound.status == "interrupted":
        raise KeyboardInterrupt
    if sensitive and not as_json:
        echo(f"\n{sensitivity(bound)}")
    if plot:
        from ..experiments.figures.plots import new_figure

        with busy("drawing"):
            plot_allocation(bound, ax=new_figure()).figure.savefig(plot, dpi=200)
