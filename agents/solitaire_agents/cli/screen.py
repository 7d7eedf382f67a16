"""A board in the terminal."""

import os
from collections.abc import Callable

from rich.console import Console
from rich.text import Text

from solitaire_env.boards.board import Board
from solitaire_env.cards import CARD_NAMES, IS_RED, SUIT_NAMES, UNSEEN

_SYMBOLS = str.maketrans(SUIT_NAMES, "♣♠♥♦")
_CELL, _PER_LINE = 5, 12


def new_console() -> Console:
    """A console with no styling at all under NO_COLOR."""
    plain = bool(os.environ.get("NO_COLOR"))
    return Console(
        color_system=None if plain else "auto", highlight=False, markup=False, emoji=False
    )


def draw(console: Console, board: Board, marked: int | None = None) -> Text:
    """The foundations and the reserve, then the columns with their top cards lowest."""
    symbols = console.is_terminal and console.encoding.startswith("utf") and _locale_has_unicode()

    held_back = board.held_back

    def face(card: int) -> Text:
        """A card that cannot be played, face down or out of reach, is in brackets."""
        if card == UNSEEN:
            return Text("<??>", style="bright_white on blue")
        shown = board.game.faces[card]
        name = CARD_NAMES[shown].translate(_SYMBOLS) if symbols else CARD_NAMES[shown]
        paper = "grey62" if card in held_back else "bright_white"
        if card == marked:
            paper = "yellow1"
        style = f"{'red3' if IS_RED[shown] else 'black'} on {paper}"
        return Text(f"<{name}>" if card in held_back else f" {name} ", style=style)

    return Text("\n").join([*_heading(board, face), Text(), *_columns(board, face), Text()])


def _heading(board: Board, face: Callable[[int], Text]) -> list[Text]:
    tops = [
        Text(" -- ", style="dim") if top is None else face(top) for top in board.foundation_tops
    ]
    lines = [Text("Foundations ") + Text(" ").join(tops)]
    if board.game.reserve == "stack":
        lines.append(Text("Reserve ") + Text().join(map(face, board.reserve)))
    elif board.game.reserve == "cells":
        free = [Text(" -- ", style="dim")] * (board.game.reserve_limit - len(board.reserve))
        lines.append(Text("Cells ") + Text(" ").join([*map(face, board.reserve), *free]))
    elif board.game.has_talon and board.game.has_unseen:
        lines.append(Text(f"Talon {len(board.talon)} cards"))
    elif board.game.reserve != "none":
        stock = {"Waste": board.waste, "Talon": board.talon, "In reach": board.reachable}
        for caption, cards in ({"Talon": board.talon} if board.game.has_talon else stock).items():
            for first in range(0, len(cards) or 1, _PER_LINE):
                shown = Text().join(map(face, cards[first : first + _PER_LINE]))
                lines.append(Text(f"{caption if not first else '':<9}") + shown)
    return lines


def _columns(board: Board, face: Callable[[int], Text]) -> list[Text]:
    numbers = "".join(f"{number:>3}".ljust(_CELL) for number in range(1, board.game.columns + 1))
    lines = [Text(numbers.rstrip(), style="bold")]
    for depth in range(max(map(len, board.columns))):
        cells = (
            face(pile[depth]) if depth < len(pile) else Text(" " * 4) for pile in board.columns
        )
        lines.append(Text(" ").join(cells))
    return lines


def _locale_has_unicode() -> bool:
    """Python writes UTF-8 under the C locale too, which the terminal may not read."""
    named = os.environ.get("LC_ALL") or os.environ.get("LANG") or os.environ.get("LC_CTYPE")
    return os.name == "nt" or "utf" in (named or "").lower()
