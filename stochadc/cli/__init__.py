"""The command line. Command modules import the heavy libraries inside their functions, so `--help` is instant."""

import gc
import signal
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

import stochadc
from stochadc.model.errors import StochadcError

from .common import with_flags

app = typer.Typer(
    help="Generate, verify and measure digital backends for redundant flash ADCs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in iter_modules(__path__):
    if commands := getattr(import_module(f"{__name__}.{_module.name}"), "commands", None):
        app.add_typer(commands)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"stochadc {stochadc.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Elaboration makes millions of objects that all stay alive; searching them for cycles took a third of its time.
    gc.set_threshold(200_000)
    # Unwinding, as on Ctrl-C, removes scratch files and stops child processes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except StochadcError as error:
        typer.echo(f"stochadc: {with_flags(str(error))}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        typer.echo(
            f"stochadc: {error.filename}: {error.strerror}" if error.filename else f"stochadc: {error}", err=True
        )
        sys.exit(2)
