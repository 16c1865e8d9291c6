"""The command's entry point: its subcommands, and errors turned into exit statuses."""

import atexit
import errno
import gc
import io
import sys

import typer

from shollkit import __version__
from shollkit.cli.console import BAD_INPUT, tell
from shollkit.cli.demo import demo
from shollkit.cli.fit import fit
from shollkit.cli.gui import gui
from shollkit.cli.init import init
from shollkit.cli.power import power
from shollkit.cli.profile import profile
from shollkit.cli.run import run
from shollkit.cli.serve import serve
from shollkit.cli.stats import stats
from shollkit.cli.trace import trace
from shollkit.cli.users import users
from shollkit.errors import ShollkitError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (demo, init, run, profile, trace, stats, fit, power, gui, serve):
    app.command()(command)
app.add_typer(users, name="users")


@app.callback(invoke_without_command=True)
def shollkit(
    context: typer.Context, version: bool = typer.Option(False, "--version", help="Print the version and exit.")
) -> None:
    """Sholl analysis, from images to a group difference tested with the animal as the unit.

    \b
    To see a result:        shollkit demo my-demo
    For your own files:     shollkit init FOLDER, check cells.csv, then shollkit run FOLDER
    For a table of counts:  shollkit stats TABLE --group genotype -o results
    In napari:              shollkit gui

    Lengths are µm, and coordinates run x, y, z. Each command has its own --help, with examples.
    """
    if version:
        print(__version__)
        raise typer.Exit
    if context.invoked_subcommand not in ("gui", "serve"):
        # Searching the libraries for garbage, as they load and at exit, takes a fifth of a short command's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows, output sent to a file would otherwise be in a code page that lacks some names' letters.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="shollkit")
    except (ShollkitError, OSError, MemoryError) as error:
        tell(f"Error: {_in_words(error)}")
        sys.exit(BAD_INPUT)


def _in_words(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory for this"
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "the disk is full. Earlier results are unchanged; free some space, and run this again"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
