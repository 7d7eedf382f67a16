"""Reading a board: our own text, and what PySolFC, Freecell Solver and Solvitaire write."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from solitaire_env.boards.board import Board
from solitaire_env.cards import CARD_NAMES, CARDS, RANK_NAMES, RANKS, SUIT_NAMES
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.files import read_text
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record
from solitaire_env.text import clean, read_card

MOST_BYTES = 64 * 1024
_MOST_FILE_BYTES = 4 * 2**20  # a solution may follow the board

# Freecell Solver prints a whole solution: its first position ends where its first move begins.
_FIRST_MOVE = re.compile(r"^={20}\s++^Move ", re.MULTILINE)
# A label needs its colon unless a card, a foundation or nothing follows: else it starts a title.
_LABEL = re.compile(
    r"""["']?(foundations?|founds?|reserve|freecells?|fc)\b\s*+"""
    r"(?::|$|(?=\W*(?:(?:10|[A2-9TJQK])[CSHD]\b|[CSHD]-)))(.*)",
    re.IGNORECASE,
)
_WORD = re.compile(r"""[^\s,;:|"']+""")
_FOUNDATION = re.compile(r"([CSHD])-(10|[01A2-9TJQK])")


class _Line(NamedTuple):
    place: str  # where it stands in the input, for messages
    words: list[str]


@dataclass
class _Layout:
    """The words of a board, sorted by role but not yet checked."""

    columns: list[_Line] = field(default_factory=list)
    reserve: _Line | None = None
    cells: _Line | None = None
    foundations: _Line | None = None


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
    if solution := _FIRST_MOVE.search(text, 0, MOST_BYTES):
        text = text[: solution.start()]
    if len(text) > MOST_BYTES or len(text.encode(errors="replace")) > MOST_BYTES:
        raise BadValueError(f"the board is too large: the limit is {MOST_BYTES // 1024} KB")
    text = clean(text)
    layout = _json_layout(text) if text.lstrip().startswith("{") else _text_layout(game, text)
    return _checked_board(game, layout)


def _text_layout(game: Game, text: str) -> _Layout:
    layout = _Layout()
    rows: list[_Line | None] = []  # None is a blank line
    for number, raw in enumerate(text.splitlines(), 1):
        content, place = raw.strip(), f"line {number}"
        line = _Line(place, _WORD.findall(content))
        if labelled := _LABEL.fullmatch(content):
            _add_labelled(layout, labelled[1].lower(), _Line(place, _WORD.findall(labelled[2])))
        elif not line.words:
            rows.append(line if ":" in content else None)
            continue
        elif not _is_remark(content, line, started=any(rows)):
            rows.append(line)
            continue
        if not any(rows):
            rows.clear()  # blank lines before a title or a label are not columns
    follows_label = any((layout.foundations, layout.reserve, layout.cells))
    layout.columns = _columns(rows, game.columns, follows_label)
    return layout


def _is_remark(content: str, line: _Line, started: bool) -> bool:
    """Whether a line is a title above the columns, or a comment. Neither holds a card."""
    if content.startswith(":") or any(read_card(word) is not None for word in line.words):
        return False
    return not started or content.startswith("#")


def _add_labelled(layout: _Layout, label: str, line: _Line) -> None:
    role = "reserve" if label == "reserve" else "foundations"
    if label.startswith(("free", "fc")):  # where a dash is an empty cell
        role, line = "cells", _Line(line.place, [word for word in line.words if word != "-"])
    if getattr(layout, role) is not None:
        raise BadValueError(f"{line.place}: a second {role} line")
    setattr(layout, role, line)


def _columns(rows: list[_Line | None], wanted: int, follows_label: bool) -> list[_Line]:
    """The columns among `rows`, with blank lines as empty ones only where some are lacking."""
    written = [index for index, row in enumerate(rows) if row]
    if len(written) >= wanted:
        return [row for row in rows if row]
    start, stop = (written[0], written[-1] + 1) if written else (0, 0)
    lacking = max(wanted - (stop - start), 0)
    # PySolFC's columns start right after its label. Without one, spare blank lines may lead.
    leading = min(start, lacking if follows_label else max(lacking - (len(rows) - stop), 0))
    kept = rows[start - leading : stop + lacking - leading]
    return [row or _Line("a blank line", []) for row in kept]


def _json_layout(text: str) -> _Layout:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadValueError(f"the board is not valid JSON: {error}") from None

    def pile(place: str, cards: object) -> _Line:
        if not isinstance(cards, list) or not all(isinstance(card, str) for card in cards):
            raise BadValueError(f"{place}: expected a list of cards")
        return _Line(place, [card.strip() for card in cards if card.strip()])

    piles = document.get("tableau piles")
    if not isinstance(piles, list):
        raise BadValueError('a JSON board needs a list called "tableau piles"')
    layout = _Layout([pile(f"pile {number}", cards) for number, cards in enumerate(piles, 1)])
    for role in "reserve", "cells":
        if role in document:
            setattr(layout, role, pile(role, document[role]))
    tops = pile("foundations", document.get("foundations", []))
    layout.foundations = _Line(tops.place, [f"{top[-1]}-{top[:-1]}" for top in tops.words])
    return layout


def _checked_board(game: Game, layout: _Layout) -> Board:
    reserve = _reserve_line(game, layout)
    places = _foundation_cards(game, layout.foundations)
    reserve_cards = _take_cards(reserve, places)
    columns = [_take_cards(line, places) for line in layout.columns]
    if len(columns) != game.columns:
        extra = layout.columns[game.columns :]
        where = f"{extra[0].place}: " if extra else ""
        raise BadValueError(f"{where}{game.title} has {game.columns} columns, not {len(columns)}")
    if missing := [CARD_NAMES[card] for card in range(CARDS) if card not in places]:
        raise BadValueError(f"missing from the board: {' '.join(missing)}")
    if len(reserve_cards) > game.fullest_reserve:
        raise BadValueError(
            f"{reserve.place}: the reserve holds at most {game.fullest_reserve} cards, "
            f"so {CARD_NAMES[reserve_cards[game.fullest_reserve]]} does not fit"
        )
    for line, column in zip(layout.columns, columns, strict=True):
        _check_building(game, line.place, column)
    reserve_cards = tuple(sorted(reserve_cards)) if game.reserve == "cells" else reserve_cards
    return Board(game, (*columns, reserve_cards)[: game.piles])


def _reserve_line(game: Game, layout: _Layout) -> _Line:
    """Cells may be listed as a reserve. A stack has an order, so it may not be listed as cells."""
    cells, reserve = (line or _Line("the reserve", []) for line in (layout.cells, layout.reserve))
    if cells.words and game.reserve != "cells":
        raise BadValueError(
            f"{cells.place}: {cells.words[0]} is in a free cell, and the game has none"
        )
    if reserve.words and game.reserve == "none":
        raise BadValueError(
            f"{reserve.place}: {game.title} has no reserve to hold {reserve.words[0]}"
        )
    if cells.words and reserve.words:
        raise BadValueError(f"{reserve.place}: the cells are listed already, on {cells.place}")
    return cells if cells.words else reserve


def _foundation_cards(game: Game, line: _Line | None) -> dict[int, str]:
    """Where each card that has left the table is said to be."""
    places: dict[int, str] = {}
    suits = set()
    for word in line.words if line else ():
        assert line is not None
        if not (match := _FOUNDATION.fullmatch(word.upper())):
            raise BadValueError(f"{line.place}: {word!r} is not a foundation such as H-0 or S-K")
        suit = SUIT_NAMES.index(match[1])
        count = int(match[2]) if match[2].isdigit() else RANK_NAMES.index(match[2]) + 1
        if suit in suits:
            raise BadValueError(f"{line.place}: {word} is a second foundation of its suit")
        if game.foundation == "suit" and count not in (0, RANKS):
            raise BadValueError(f"{line.place}: {word}: only whole suits leave, so use 0 or K")
        suits.add(suit)
        for rank in range(count):
            places[suit * RANKS + rank] = f"on a foundation ({line.place})"
    for ace in range(0, CARDS, RANKS) if game.aces == "founded" else ():
        places.setdefault(ace, "on a foundation, where the Aces start")
    return places


def _take_cards(line: _Line, places: dict[int, str]) -> tuple[int, ...]:
    """The cards of a pile, each of which is added to `places`."""
    cards = []
    for word in line.words:
        card = read_card(word)
        if card is None:
            raise BadValueError(f"{line.place}: unknown card {word[:20]!r}")
        if card in places:
            raise BadValueError(f"{line.place}: {CARD_NAMES[card]} is already {places[card]}")
        places[card] = f"on {line.place}"
        cards.append(card)
    return tuple(cards)


def _check_building(game: Game, place: str, column: tuple[int, ...]) -> None:
    lies_on, dealt = rules_record(game)["lies_on"][0], game.dealt_depth
    for below, card in zip(column[dealt - 1 :], column[dealt:], strict=False):
        if not lies_on[below] >> card & 1:
            raise BadValueError(
                f"{place}: {CARD_NAMES[card]} cannot lie on {CARD_NAMES[below]}: past a column's "
                f"first {dealt} cards, each must sit legally on the one below"
            )
