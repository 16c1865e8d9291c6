"""The command's entry point: its subcommands, and errors turned into exit statuses."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from shollkit.cli.console import BAD_INPUT, tell
from shollkit.errors import ShollkitError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def shollkit() -> None:
    """Sholl analysis, from images to a group difference tested with the animal as the unit."""


for name in ("demo", "init", "run", "profile", "trace", "stats", "fit", "power", "gui", "serve", "users"):
    if find_spec(f"shollkit.cli.{name}"):
        command = getattr(import_module(f"shollkit.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command()(command)


def main() -> None:
    try:
        app()
    except (ShollkitError, OSError) as error:
        tell(f"Error: {error}")
        sys.exit(BAD_INPUT)
