"""Reading a board: our own text, and what PySolFC, Freecell Solver and Solvitaire write."""

import re
import warnings
from pathlib import Path

from solitaire_env.boards.board import ALL_FACE_UP, Board
from solitaire_env.boards.layout import Layout, json_layout, text_layout
from solitaire_env.boards.suits import describe_renaming, renamed, renaming_for
from solitaire_env.boards.validation import checked_board
from solitaire_env.cards import SUITS
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.files import read_text
from solitaire_env.games import Game
from solitaire_env.text import clean

MOST_BYTES = 64 * 1024
_MOST_FILE_BYTES = 4 * 2**20  # a solution may follow the board

# Freecell Solver prints a whole solution, with such a line after each position.
_END_OF_POSITION = re.compile(r"^={20}[^\S\n]*+$", re.MULTILINE)
_COLUMN = re.compile(r"^:", re.MULTILINE)


def read_board_file(game: Game, path: Path) -> Board:
    text = read_text(path, _MOST_FILE_BYTES)
    try:
        return read_board(game, text)
    except BadValueError as error:
        raise BadValueError(f"{path}: {error}") from None


def read_board(game: Game, text: str) -> Board:
    """The valid board that `text` describes. Anything else raises `ValueError`."""
    if not isinstance(text, str):
        raise BadTypeError(f"a board must be text, not {type(text).__name__}")
    column = _COLUMN.search(text, 0, MOST_BYTES)
    if column and (end := _END_OF_POSITION.search(text, column.start(), MOST_BYTES)):
        text = text[: end.start()]
    if "-=-=-=-=-" in text[:100] and not column:
        raise BadValueError("this is Freecell Solver's output for people: run it with -p -t -sam")
    if len(text) > MOST_BYTES or len(text.encode(errors="replace")) > MOST_BYTES:
        raise BadValueError(f"the board is too large: the limit is {MOST_BYTES // 1024} KB")
    text = clean(text)
    layout_of = json_layout if text.lstrip().startswith("{") else text_layout
    board = _in_the_games_suits(game, layout_of(game, text))
    if board.seems_unmarked and ALL_FACE_UP not in text.lower():
        raise BadValueError(
            f"{game.title} deals cards face down, and this board has none: write each in angle "
            f"brackets, as <6S>, or else add the line '{ALL_FACE_UP}'"
        )
    return board


def _in_the_games_suits(game: Game, layout: Layout) -> Board:
    if game.suits == SUITS or not (renaming := renaming_for(game, layout)):
        return checked_board(game, layout)
    note = describe_renaming(game, layout, renaming)
    try:
        board = checked_board(game, renamed(layout, renaming))
    except BadValueError as error:
        raise BadValueError(f"{error} ({note})") from None
    warnings.warn(note, stacklevel=1)
    return board


def as_stored(text: str) -> str:
    """A board that we wrote, and so one that marks all the face-down cards that it has."""
    return f"{text}\n{ALL_FACE_UP}" if isinstance(text, str) and text[:1] != "{" else text
