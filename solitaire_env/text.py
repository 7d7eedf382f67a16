"""Text as people type it: odd spaces, dashes and quotes, and the spellings of a card."""

import unicodedata

from solitaire_env.cards import CARD_NAMES

_PLAIN = str.maketrans(
    "♣♧♠♤♥♡♦♢\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d",
    "CCSSHHDD-----''\"\"",
    "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f",
)
_CARDS = {name: card for card, name in enumerate(CARD_NAMES)}
_CARDS |= {name.replace("T", "10"): card for name, card in _CARDS.items()}


def clean(text: str) -> str:
    """`text` with plain spaces, dashes and quotes, suit letters, and nothing invisible."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN)


def read_card(word: str) -> int | None:
    """The card that a word of clean text names, if any."""
    return _CARDS.get(word.upper())


def printable(text: str) -> str:
    """`text` on one line, with no character that would steer a terminal or that UTF-8 lacks."""
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)


def storable(name: str) -> str:
    """A name that may come from a file's, with any bytes that are not UTF-8 spelled out."""
    return name.encode(errors="backslashreplace").decode()
