"""Reading a board: our own text, and what PySolFC, Freecell Solver and Solvitaire write."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from solitaire_env.boards.board import Board
from solitaire_env.cards import CARD_NAMES, CARDS, RANK_NAMES, RANKS, SUIT_NAMES
from solitaire_env.engine import needle, simple_simon
from solitaire_env.games.game import Game
from solitaire_env.text import clean, read_card, read_text

MOST_BYTES = 64 * 1024
_FREE_DEPTH = 8  # how deep a column is dealt, at most

# A label needs its colon unless a card, a foundation or nothing follows: else it starts a title.
_LABEL = re.compile(
    r"""["']?(foundations?|founds?|reserve|freecells?|fc)\b\s*"""
    r"(?::|$|(?=\W*(?:(?:10|[A2-9TJQK])[CSHD]\b|[CSHD]-)))(.*)",
    re.IGNORECASE,
)
_WORD = re.compile(r"""[^\s,;:|"']+""")
_FOUNDATION = re.compile(r"([CSHD])-(10|[0A2-9TJQK])")


class _Line(NamedTuple):
    place: str  # where it stands in the input, for messages
    words: list[str]


@dataclass
class _Layout:
    """The words of a board, sorted by role but not yet checked."""

    columns: list[_Line] = field(default_factory=list)
    reserve: _Line | None = None
    foundations: _Line | None = None


def read_board_file(game: Game, path: Path) -> Board:
    text = read_text(path, MOST_BYTES)
    try:
        return read_board(game, text)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_board(game: Game, text: str) -> Board:
    """The valid board that `text` describes. Anything else raises `ValueError`."""
    if not isinstance(text, str):
        raise TypeError(f"a board must be text, not {type(text).__name__}")
    if len(text) > MOST_BYTES or len(text.encode(errors="replace")) > MOST_BYTES:
        raise ValueError(f"the board is too large: the limit is {MOST_BYTES // 1024} KB")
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
    follows_label = layout.foundations is not None or layout.reserve is not None
    layout.columns = _columns(rows, game.columns, follows_label)
    return layout


def _is_remark(content: str, line: _Line, started: bool) -> bool:
    """Whether a line is a title above the columns, or a comment. Neither holds a card."""
    if content.startswith(":") or any(read_card(word) is not None for word in line.words):
        return False
    return not started or content.startswith("#")


def _add_labelled(layout: _Layout, label: str, line: _Line) -> None:
    if label.startswith(("free", "fc")):
        if cards := [word for word in line.words if word != "-"]:
            raise ValueError(f"{line.place}: {cards[0]} is in a free cell, and the game has none")
        return
    role = "reserve" if label == "reserve" else "foundations"
    if getattr(layout, role) is not None:
        raise ValueError(f"{line.place}: a second {role} line")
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
        raise ValueError(f"the board is not valid JSON: {error}") from None

    def pile(place: str, cards: object) -> _Line:
        if not isinstance(cards, list) or not all(isinstance(card, str) for card in cards):
            raise ValueError(f"{place}: expected a list of cards")
        return _Line(place, [card.strip() for card in cards if card.strip()])

    piles = document.get("tableau piles")
    if not isinstance(piles, list):
        raise ValueError('a JSON board needs a list called "tableau piles"')
    layout = _Layout([pile(f"pile {number}", cards) for number, cards in enumerate(piles, 1)])
    if "reserve" in document:
        layout.reserve = pile("reserve", document["reserve"])
    tops = pile("foundations", document.get("foundations", []))
    layout.foundations = _Line(tops.place, [f"{top[-1]}-{top[:-1]}" for top in tops.words])
    return layout


def _checked_board(game: Game, layout: _Layout) -> Board:
    reserve = layout.reserve or _Line("the reserve", [])
    if reserve.words and not game.has_reserve:
        raise ValueError(f"{reserve.place}: {game.title} has no reserve to hold {reserve.words[0]}")
    places = _foundation_cards(game, layout.foundations)
    reserve_cards = _take_cards(reserve, places)
    columns = [_take_cards(line, places) for line in layout.columns]
    if len(columns) != game.columns:
        extra = layout.columns[game.columns :]
        where = f"{extra[0].place}: " if extra else ""
        raise ValueError(f"{where}{game.title} has {game.columns} columns, not {len(columns)}")
    if missing := [CARD_NAMES[card] for card in range(CARDS) if card not in places]:
        raise ValueError(f"missing from the board: {' '.join(missing)}")
    if len(reserve_cards) > needle.RESERVE_LIMIT:
        raise ValueError(
            f"{reserve.place}: the reserve holds at most {needle.RESERVE_LIMIT} cards, "
            f"so {CARD_NAMES[reserve_cards[needle.RESERVE_LIMIT]]} does not fit"
        )
    for line, column in zip(layout.columns, columns, strict=True):
        _check_building(game, line.place, column)
    return Board(game, (*columns, reserve_cards) if game.has_reserve else tuple(columns))


def _foundation_cards(game: Game, line: _Line | None) -> dict[int, str]:
    """Where each card that has left the table is said to be."""
    places: dict[int, str] = {}
    suits = set()
    for word in line.words if line else ():
        assert line is not None
        if not (match := _FOUNDATION.fullmatch(word.upper())):
            raise ValueError(f"{line.place}: {word!r} is not a foundation such as H-0 or S-K")
        suit, count = SUIT_NAMES.index(match[1]), RANK_NAMES.find(match[2].replace("10", "T")) + 1
        if suit in suits:
            raise ValueError(f"{line.place}: {word} is a second foundation of its suit")
        if not game.has_reserve and count not in (0, RANKS):
            raise ValueError(f"{line.place}: {word}: only whole suits leave, so use 0 or K")
        suits.add(suit)
        for rank in range(count):
            places[suit * RANKS + rank] = f"on a foundation ({line.place})"
    return places


def _take_cards(line: _Line, places: dict[int, str]) -> tuple[int, ...]:
    """The cards of a pile, each of which is added to `places`."""
    cards = []
    for word in line.words:
        card = read_card(word)
        if card is None:
            raise ValueError(f"{line.place}: unknown card {word[:20]!r}")
        if card in places:
            raise ValueError(f"{line.place}: {CARD_NAMES[card]} is already {places[card]}")
        places[card] = f"on {line.place}"
        cards.append(card)
    return tuple(cards)


def _check_building(game: Game, place: str, column: tuple[int, ...]) -> None:
    lands_on = needle.LANDS_ON if game.has_reserve else simple_simon.LANDS_ON
    for below, card in zip(column[_FREE_DEPTH - 1 :], column[_FREE_DEPTH:], strict=False):
        if not lands_on[below] >> card & 1:
            raise ValueError(
                f"{place}: {CARD_NAMES[card]} cannot lie on {CARD_NAMES[below]}: from a column's "
                "ninth card up, each card must sit legally on the one below"
            )
