"""Gathers the commands, and turns errors into messages."""

import sys

import typer

import mien
from mien.cli import audit, enrol, identify, importing, manage, models, operate, search, training
from mien.core.errors import MienError

app = typer.Typer(
    help=mien.__doc__, no_args_is_help=True, pretty_exceptions_enable=False, add_completion=False
)
for commands in (operate, enrol, identify, search, manage, audit, models, training):
    app.add_typer(commands.app)
models.models.command("import")(importing.import_model)


def _print_version(asked: bool) -> None:
    if asked:
        print(mien.__version__)
        raise typer.Exit


@app.callback()
def options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, help="Print the version."
    ),
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="mien")
    except (MienError, OSError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"Error: {error}. To train or export, install Mien's `train` extra.")
