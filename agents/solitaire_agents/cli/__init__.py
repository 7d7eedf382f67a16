"""The `solitaire-env` command. Each command imports what it needs, so that all start quickly."""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from solitaire_agents.cli import benchmarking, judging, learning, viewing
from solitaire_agents.progress import Unfailing
from solitaire_env import __version__
from solitaire_env.errors import UserError
from solitaire_env.text import printable

USER_ERROR, INTERRUPTED = 2, 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(viewing.games)
app.command()(viewing.rules)
app.command()(learning.train)
app.command("eval", context_settings={"allow_extra_args": True})(judging.evaluate)
app.command()(judging.compare)
app.command()(benchmarking.benchmark)
app.command()(judging.check_entry)
app.command()(judging.review)
app.command()(judging.solve)
app.command()(viewing.watch)
app.command()(viewing.play)
app.command()(learning.dataset)
app.command()(learning.puzzles)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"solitaire-env {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Train, evaluate, solve and play Simple Simon, Needle, Klondike and their family."""


def main() -> None:
    """Run the command. Our own refusals become one message; a bug keeps its traceback."""
    sys.stderr = Unfailing(sys.stderr)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {printable(str(message))}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="solitaire-env")
    except (UserError, MemoryError) as error:
        lead = "out of memory. " if isinstance(error, MemoryError) else ""
        print(f"Error: {lead}{printable(str(error))}", file=sys.stderr)
        sys.exit(USER_ERROR)
    except SystemExit as leaving:
        if leaving.code == INTERRUPTED:
            # A solver thread may be compiling, which can be neither stopped nor safely torn down.
            Unfailing(sys.stdout).flush()
            os._exit(INTERRUPTED)
        raise
