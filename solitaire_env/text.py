"""Text as people type and save it: encodings, odd spaces, and the spellings of a card."""

import codecs
import unicodedata
from pathlib import Path

from solitaire_env.cards import CARD_NAMES

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_PLAIN = str.maketrans(
    "♣♧♠♤♥♡♦♢\u2010\u2012\u2013\u2014\u2212\u2018\u2019\u201c\u201d",
    "CCSSHHDD-----''\"\"",
    "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f",
)
_CARDS = {name: card for card, name in enumerate(CARD_NAMES)}
_CARDS |= {name.replace("T", "10"): card for name, card in _CARDS.items()}


def read_text(path: Path, most_bytes: int) -> str:
    """The text of a file in any common encoding. A larger file is refused unread."""
    with path.open("rb") as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise ValueError(f"{path} is too large: the limit is {most_bytes // 1024:,} KB")
    try:
        return _decode(data)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not a text file: {error}") from None


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if b"\0" in data:
        high_bytes_first = data[0::2].count(0) > data[1::2].count(0)
        return data.decode("utf-16-be" if high_bytes_first else "utf-16-le")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252")


def clean(text: str) -> str:
    """`text` with plain spaces, dashes and quotes, suit letters, and nothing invisible."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN)


def read_card(word: str) -> int | None:
    """The card that a word of clean text names, if any."""
    return _CARDS.get(word.upper())
