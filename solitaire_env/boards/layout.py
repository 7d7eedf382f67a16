"""The words of a board, sorted by role: from our own text, or another program's text or JSON."""

import itertools
import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from solitaire_env.cards import RANK_NAMES
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.text import read_card

_ROLES = {
    "foundations": ("foundations", "foundation", "founds", "found"),
    "reserve": ("reserve",),
    "cells": ("freecells", "freecell", "fc"),
    "waste": ("waste",),
    "talon": ("talon", "stock"),
}
_ROLE_OF = {label: role for role, labels in _ROLES.items() for label in labels}
# A label needs its colon unless a card, a foundation or nothing follows: else it starts a title.
_LABEL = re.compile(
    rf"""["']?({"|".join(_ROLE_OF)})\b\s*+"""
    r"(?::|$|(?=\W*(?:(?:10|[A2-9TJQK])[CSHD]\b|[CSHD]-)))(.*)",
    re.IGNORECASE,
)
_WORD = re.compile(r"""[^\s,;:|"']+""")
_EMPTY = re.compile(r"-+|[(\[<]?(?:empty|none)?[)\]>]?", re.IGNORECASE)
_COLUMN_NUMBER = re.compile(r"(?:(?:column|col|pile) ?)?([0-9]{1,2}) ?[:.)]", re.IGNORECASE)
_NUMBERED_RANKS = {str(number): rank for number, rank in enumerate(RANK_NAMES, 1)}


class Line(NamedTuple):
    """The words of one pile, and where in the text they stand."""

    place: str  # where it stands in the input, for messages
    words: list[str]


@dataclass
class Layout:
    """Not yet checked. `piles` has the lines that are no columns, by their roles."""

    columns: list[Line] = field(default_factory=list)
    piles: dict[str, Line] = field(default_factory=dict)

    def pile(self, role: str) -> Line:
        return self.piles.get(role, Line(f"the {role}", []))


def text_layout(game: Game, text: str) -> Layout:
    layout = Layout()
    rows: list[Line | None] = []  # None is a blank line
    numbers: list[tuple[str, int]] = []  # of the columns that have one, with their places
    for number, raw in enumerate(text.splitlines(), 1):
        content = raw.strip()
        place = f"line {number}"
        if numbered := _COLUMN_NUMBER.match(content):
            numbers.append((place, int(numbered[1])))
            content = f":{content[numbered.end() :]}"
        line = Line(place, _words(content))
        if labelled := _LABEL.fullmatch(content):
            _add_labelled(layout, labelled[1].lower(), Line(place, _words(labelled[2])))
        elif not line.words:
            is_rule = content.startswith("---")  # as under a title
            rows.append(line if ":" in content or (_WORD.search(content) and not is_rule) else None)
            continue
        elif not _is_remark(content, line, started=any(rows)):
            rows.append(line)
            continue
        if not any(rows):
            rows.clear()  # blank lines before a title or a label are not columns
    for (_, last), (place, given) in itertools.pairwise(numbers):
        if given != last + 1:
            raise BadValueError(
                f"{place}: column {given} follows column {last}: list them in order"
            )
    layout.columns = _columns(rows, game.columns, follows_label=bool(layout.piles))
    return layout


def _words(content: str) -> list[str]:
    return [word for word in _WORD.findall(content) if not _EMPTY.fullmatch(word)]


def _is_remark(content: str, line: Line, started: bool) -> bool:
    """Whether a line is a title above the columns, or a comment. Neither holds a card."""
    has_card = any(read_card(word.strip("<>")) is not None for word in line.words)
    return not (has_card or content.startswith(":")) and (not started or content.startswith("#"))


def _add_labelled(layout: Layout, label: str, line: Line) -> None:
    role = _ROLE_OF[label]
    if role in layout.piles:
        raise BadValueError(f"{line.place}: a second {role} line")
    layout.piles[role] = line


def _columns(rows: list[Line | None], wanted: int, follows_label: bool) -> list[Line]:
    """The columns among `rows`, with blank lines as empty ones only where some are lacking."""
    written = [index for index, row in enumerate(rows) if row]
    if len(written) >= wanted:
        return [row for row in rows if row]
    start, stop = (written[0], written[-1] + 1) if written else (0, 0)
    lacking = max(wanted - (stop - start), 0)
    # PySolFC's columns start right after its label. Without one, spare blank lines may lead.
    leading = min(start, lacking if follows_label else max(lacking - (len(rows) - stop), 0))
    kept = rows[start - leading : stop + lacking - leading]
    return [row or Line("a blank line", []) for row in kept]


def json_layout(game: Game, text: str) -> Layout:
    """Solvitaire's form. Every pile ends with its top card, and an empty one may be `""`."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadValueError(f"the board is not valid JSON: {error}") from None
    piles = document.get("tableau piles")
    if not isinstance(piles, list):
        raise BadValueError('a JSON board needs a list called "tableau piles"')
    layout = Layout([_json_pile(f"pile {number}", cards) for number, cards in enumerate(piles, 1)])
    if game.face_down:
        for line in layout.columns:
            if line.words and line.words[-1][-1].islower():
                raise BadValueError(
                    f"{line.place}: its top card, {line.words[-1]!r:.20}, is face down, "
                    "which is what a suit in lower case means in JSON"
                )
            line.words[:] = [f"<{word}>" if word[-1].islower() else word for word in line.words]
    for role in "reserve", "cells", "waste":
        layout.piles[role] = _json_pile(role, document.get(role, []))
    layout.piles["talon"] = Line(
        "stock", _json_pile("stock", document.get("stock", [])).words[::-1]
    )
    founded = document.get("foundations", document.get("foundation", []))
    if isinstance(founded, list):  # each is its top card, or a list of its cards
        founded = [(one or [""])[-1] if isinstance(one, list) else one for one in founded]
    tops = _json_pile("foundations", founded).words
    layout.piles["foundations"] = Line("foundations", [f"{top[-1]}-{top[:-1]}" for top in tops])
    return layout


def _json_pile(place: str, cards: object) -> Line:
    cards = [] if cards == "" else cards
    if not isinstance(cards, list) or not all(isinstance(card, str) for card in cards):
        raise BadValueError(f"{place}: expected a list of cards")
    words = filter(None, map(str.strip, cards))
    return Line(place, [_NUMBERED_RANKS.get(word[:-1], word[:-1]) + word[-1] for word in words])
