"""The one reader of moves as people write them. It knows no game and no position."""

import re
from typing import NamedTuple

from solitaire_env.text import clean, read_card

# Markdown, quotes and TeX. Line ends stay, as no move runs over one.
_DRESS = re.compile(r"(?:\\(?:text|math)[a-z]{0,2}|[^\S\n]|[*_`$\"'{}\\])+")
_CARD = r"(?:10|[2-9atjqk])[cshd]"
_PLACE = r"(?:(?:column|col|pile) ?)?#?[0-9]{1,4}|(?:free ?)?cells?|reserve|foundations?|[rf]"
_ORIGIN = rf"(?: from (?:the )?(?:{_PLACE}|stock|waste|talon)(?= (?:on|in)?to ))?"
_LINK = r" ?(?:-{1,2}>?|=>|[>→]|(?:on|in)?to|on|rightarrow) ?(?:(?:the|a|its) )?"
_END = r"(?![0-9a-z])"
_FLAGS = re.ASCII | re.IGNORECASE
# Every repeat is bounded, so a search takes time in proportion to the text.
_MOVE = re.compile(
    rf"(?<![0-9a-z])(?P<card>{_CARD}){_ORIGIN}(?:(?P<link>{_LINK})| ?)"
    # In "9S 8H-3", the move is that of 8H.
    rf"(?:(?P<onto>{_CARD})(?(link)|(?!(?:{_LINK}| )(?:{_CARD}|{_PLACE}){_END}))"
    rf"|(?P<place>{_PLACE})){_END}",
    _FLAGS,
)
_ENGLISH = ("as", "As", "ah", "Ah", "ad")


class WrittenMove(NamedTuple):
    """A card, and either the name of a target or a card to land on."""

    card: int
    target: str | None
    onto: int | None


def read_move(text: str) -> WrittenMove | None:
    """The move, if `text` is one and nothing else."""
    found = _MOVE.fullmatch(_plain(text).strip().removesuffix("."))
    return found and _written(found)


def last_move(text: str) -> WrittenMove | None:
    """The last move in any text. In a sentence, "as 3" counts only if nothing else does."""
    plain, clear, doubtful = _plain(text), None, None
    for found in _MOVE.finditer(plain):
        start, stop = found.span()
        beside = plain[max(start - 2, 0) : start], plain[stop : stop + 2][::-1]
        in_sentence = any(side[:1].isalpha() and side[1:] == " " for side in beside)
        if found["card"] in _ENGLISH and in_sentence and "-" not in (found["link"] or ""):
            doubtful = found
        else:
            clear = found
    last = clear or doubtful
    return last and _written(last)


def _plain(text: str) -> str:
    # Letter by letter, since normalising a long run of accents takes quadratic time.
    return _DRESS.sub(" ", text.translate({ord(letter): clean(letter) for letter in set(text)}))


def _written(found: re.Match[str]) -> WrittenMove:
    card, place = read_card(found["card"]), (found["place"] or "").upper()
    assert card is not None
    if found["onto"]:
        return WrittenMove(card, None, read_card(found["onto"]))
    number = re.sub(r"\D", "", place)
    return WrittenMove(card, number or ("R" if "CELL" in place else place[0]), None)
