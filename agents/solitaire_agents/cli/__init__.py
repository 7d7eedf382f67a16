"""The `solitaire-env` command. Each command imports what it needs, so that all start quickly."""

import os
import sys

import typer

from solitaire_agents.cli import commands
from solitaire_env import __version__
from solitaire_env.extras import MissingExtraError

USER_ERROR, INTERRUPTED = 2, 130

app = typer.Typer(
    help=f"Train, evaluate, solve and play Simple Simon and Needle. Version {__version__}.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(commands.train)
app.command("eval")(commands.evaluate)
app.command()(commands.compare)
app.command()(commands.solve)
app.command()(commands.watch)
app.command()(commands.play)
app.command()(commands.dataset)


def main() -> None:
    """Run the command, and turn a user's mistake into one message."""
    try:
        app(prog_name="solitaire-env")
    except (ValueError, OSError, MemoryError, MissingExtraError) as error:
        filed = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if filed else error  # type: ignore[union-attr]
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(USER_ERROR)
    except SystemExit as leaving:
        if leaving.code == INTERRUPTED:
            # A solver thread may be compiling, which can be neither stopped nor safely torn down.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
