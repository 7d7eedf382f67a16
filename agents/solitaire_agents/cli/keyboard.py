"""Standard input, which may give a board and then a player's lines."""

import contextlib
import sys
from pathlib import Path
from typing import BinaryIO

from solitaire_env.boards import Board, read_board, read_board_file
from solitaire_env.boards.reader import MOST_BYTES
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game


class Keyboard:
    def __init__(self) -> None:
        self._source: BinaryIO | None = None
        self._unread = ""

    def board(self, game: Game, path: Path) -> Board:
        """The board in a file or, for `-`, the lines up to the first that is no part of it."""
        if str(path) != "-":
            return read_board_file(game, path)
        if sys.stdin.isatty():
            print("Paste the board, and then an empty line.", file=sys.stderr)
        text, board = "", None
        while len(text) <= MOST_BYTES and (line := self._next()):
            longer = _board_in(game, text + line) if line.strip() else None
            if board and not longer:
                self._unread = line
                return board
            if not line.strip() and text.strip() and sys.stdin.isatty():
                break
            text = text + line
            board = longer
        if sys.stdout.isatty() and not sys.stdin.isatty():  # the pipe is spent, but a person plays
            with contextlib.suppress(OSError):
                self._source = Path("CON" if sys.platform == "win32" else "/dev/tty").open("rb")  # noqa: SIM115
        try:
            return read_board(game, text)
        except BadValueError as error:
            raise BadValueError(f"standard input: {error}") from None

    def ask(self) -> str | None:
        """A line after a prompt, or None when there are no more."""
        print("> ", end="", flush=True)
        line = self._unread or self._next()
        self._unread = ""
        if not line or not (self._source or sys.stdin).isatty():
            print()
        return line.strip() if line else None

    def _next(self) -> str:
        line = (self._source or sys.stdin.buffer).readline(MOST_BYTES + 1)
        return line.decode("utf-8-sig", errors="replace")


def _board_in(game: Game, text: str) -> Board | None:
    try:
        return read_board(game, text)
    except BadValueError:
        return None
