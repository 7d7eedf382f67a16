"""The one reader of moves as people write them. It knows no game and no position."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from solitaire_env.cards import NO_CARD, RANK, RANK_NAMES
from solitaire_env.text import clean, read_card

_FLAGS = re.ASCII | re.IGNORECASE
# Markdown, quotes and TeX. Line ends stay, as no move runs over one.
_DRESS = re.compile(r"(?:\\(?:text|math)[a-z]{0,2}|[^\S\n]|[*_`$\"'{}\\])+")
_RANK_WORDS = "ace two three four five six seven eight nine ten jack queen king"
_RANKS = dict(zip(_RANK_WORDS.split(), RANK_NAMES, strict=True))
_SPELLED_CARD = re.compile(
    rf"\b({'|'.join(_RANKS)}|10|[2-9atjqk])(?: (?:of )?(?=club|spade|heart|diamond)| (?=[cshd]\b))"
    r"([cshd])[a-z]{0,7}",
    _FLAGS,
)
_CARD = r"(?:10|[2-9atjqk])[cshd]"
# "The 10" and "a 10" may be cards, so only a bare number or a column's is a place.
_PLACE = (
    r"(?:(?:column|col|pile) ?|(?<!the )(?<!\ba ))#?[0-9]{1,4}"
    r"|(?:free ?)?cells?|reserve|foundations?|[rf]"
)
_ORIGIN = rf"(?: from (?:the )?(?P<origin>{_PLACE}|stock|waste|talon)(?= (?:on|in)?to ))?"
_LINK = r" ?(?:-{1,2}>?|=>|[>→]|(?:on|in)?to|on|rightarrow) ?(?:(?:the|a|its) )?(?:empty )?"
_END = r"(?![0-9a-z])"
# Every repeat is bounded, so a search takes time in proportion to the text.
_MOVE = re.compile(
    rf"(?<![0-9a-z])(?:(?P<source>[0-9]{{1,2}}):)?(?P<card>{_CARD}){_ORIGIN}"
    rf"(?:(?P<link>{_LINK})| ?)"
    # In "9S 8H-3", the move is that of 8H.
    rf"(?:(?P<onto>{_CARD})(?(link)|(?!(?:{_LINK}| )(?:{_CARD}|{_PLACE}){_END}))"
    rf"|(?P<place>{_PLACE})){_END}(?P<alternative> ?(?:/|or (?:to )?)(?:{_PLACE}){_END})?",
    _FLAGS,
)
# Words that send a card somewhere, but do not say which card or which place.
_LOOSE_MOVE = re.compile(
    rf"\b(?:it|{'|'.join(_RANKS)}|the (?:10|[2-9])|{_CARD}) (?:(?:on|in)?to|on) (?:the |an? |its )?"
    rf"(?:[a-z0-9]{{1,8}} )?(?:column|pile|reserve|cell|foundation|{_CARD}|[0-9]{{1,2}}\b)",
    _FLAGS,
)
_DEAL = re.compile(r"deal(?: (?:a row|cards))?(?: from the (?:talon|stock))?", _FLAGS)
_LONGEST_REMEMBERED = 32  # letters: players name the same few hundred moves again and again
_ENGLISH = ("as", "As", "ah", "Ah", "ad")


class WrittenMove(NamedTuple):
    """A card, and either the name of a target or a card to land on."""

    card: int
    target: str | None
    onto: int | None
    source: int | None = None  # the column that it leaves, counted from 1


WRITTEN_DEAL = WrittenMove(NO_CARD, None, None)


def read_move(text: str) -> WrittenMove | None:
    """The move, if `text` is one and nothing else."""
    return _remembered_move(text) if len(text) <= _LONGEST_REMEMBERED else _whole_move(text)


def _whole_move(text: str) -> WrittenMove | None:
    plain = _plain(text).strip().removesuffix(".").rstrip()
    if _DEAL.fullmatch(plain):
        return WRITTEN_DEAL
    found = _MOVE.fullmatch(re.sub(r"^([0-9]{1,2}) ?: ", r"\1:", plain))
    return _written(found) if found and not found["alternative"] else None


_remembered_move = functools.lru_cache(maxsize=2**14)(_whole_move)


def moves_in(text: str) -> Iterator[WrittenMove | None]:
    """The moves that any text names, and None for each that it names too loosely to be read."""
    if whole := read_move(text):
        yield whole
        return
    plain = _plain(text)
    for found in _MOVE.finditer(plain):
        move = _written(found)
        is_listed = move.onto is not None and RANK[move.onto] != RANK[move.card] + 1
        if found["link"] or not (is_listed or found["card"] in _ENGLISH):
            yield None if found["alternative"] else move
    if _LOOSE_MOVE.search(_MOVE.sub(".", plain)):
        yield None


def ends_with_move(text: str) -> bool:
    """Whether the last words of a text are a move."""
    plain = _plain(text).rstrip()
    return any(found.end() == len(plain) for found in _MOVE.finditer(plain))


def _plain(text: str) -> str:
    if not text.isascii():
        # Letter by letter, since normalising a long run of accents takes quadratic time.
        text = text.translate({ord(letter): clean(letter) for letter in set(text)})
    plain = _DRESS.sub(" ", text)
    return _SPELLED_CARD.sub(
        lambda card: (_RANKS.get(card[1].lower(), card[1]) + card[2]).upper(), plain
    )


def _written(found: re.Match[str]) -> WrittenMove:
    card = read_card(found["card"])
    place = (found["place"] or "").upper()
    assert card is not None
    column = re.sub(r"\D", "", found["source"] or found["origin"] or "")
    source = int(column) if column else None
    if found["onto"]:
        return WrittenMove(card, None, read_card(found["onto"]), source)
    number = re.sub(r"\D", "", place)
    return WrittenMove(card, number or ("R" if "CELL" in place else place[0]), None, source)
