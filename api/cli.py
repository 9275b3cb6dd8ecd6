"""The command line. Each command is the ``command`` of a module in ``polyarm.commands``."""

import atexit
import contextlib
import gc
import importlib
import io
import os
import pkgutil
import signal
import socket
import sys
import threading
import time
import traceback
import warnings
from typing import TextIO

import click

from . import __version__, commands
from .core.errors import CertificateError, InputError, SolverError

VIOLATION, BAD_INPUT, SOLVER_FAILED, INTERRUPTED = 1, 2, 3, 130

# How long a command gets to print what it proved after Ctrl-C, if a compiler or solver holds it up.
_GRACE_SECONDS = 1.5

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def _import(_: click.Context, __: click.Parameter, files: tuple[str, ...]) -> None:
    for file in files:
        from .experiments.imports import import_file

        with contextlib.redirect_stdout(sys.stderr):
            import_file(file)


_IMPORT = click.Option(
    ["--import", "imports"],
    metavar="FILE.py",
    multiple=True,
    expose_value=False,
    callback=_import,
    help="Run this Python file first, to name its policies and problems; repeatable.",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        if _IMPORT not in command.params:
            command.params.append(_IMPORT)
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except BrokenPipeError:  # The reader, such as `head`, has all that it wants. Click ends quietly.
            raise
        except (InputError, OSError, CertificateError, SolverError) as error:
            click.echo(f"Error: {error}", err=True)
            if isinstance(error, CertificateError):
                ctx.exit(VIOLATION)
            ctx.exit(SOLVER_FAILED if isinstance(error, SolverError) else BAD_INPUT)
        except MemoryError:
            click.echo("Error: out of memory. Try a smaller instance, or fewer runs.", err=True)
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="polyarm")
def cli() -> None:
    """Certified lower bounds, exact oracles and fast policies for structured bandits.

    FILE is an instance file, or the name of a packaged example or of a problem from --import.
    """


def _exit_soon_after_ctrl_c() -> None:
    """Python handles a signal only between its own steps, so a thread ends a process that is stuck in C."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())

    def watch() -> None:
        while reader.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(_GRACE_SECONDS)
        sys.stdout.flush()
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def _reserved_stdout() -> TextIO:
    """Return standard output, and send all that solvers, workers or users' code print to standard error."""
    stream = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return stream


def main() -> None:
    """Run the command line."""
    # Importing and compiling make millions of objects that stay, and the collector need not walk them.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    _exit_soon_after_ctrl_c()
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows code page lacks most Greek letters.
    try:
        cli(prog_name="polyarm", obj=_reserved_stdout)
    except Exception:  # Python's own exit status would be that of a violation.
        traceback.print_exc()
        sys.exit(SOLVER_FAILED)
