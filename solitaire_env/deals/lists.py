"""DEALS as people give them: a set's name, a range, a comma list, or a file of numbers."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from solitaire_env.deals.sets import (
    DEAL_SETS,
    MOST_DEALS,
    checked_deal,
    checked_deals,
    deal_numbers,
)
from solitaire_env.games.game import Game
from solitaire_env.text import clean, read_text

_MOST_BYTES = 256 * 2**20
_ITEM = re.compile(r"([0-9]{1,1000})(?:-([0-9]{1,1000}))?")
_LIST = re.compile(r"[-0-9,;\s]*")
_WORD = re.compile(r"""[^\s,;|"']+""")
_GROUPED = re.compile(r"0[0-9]{2}")  # the tail of 10,000 or 10 001


def read_deals(game: Game, deals: str | Path | Iterable[int]) -> Sequence[int]:
    """The deals in the order given, each once."""
    if not isinstance(deals, str | Path):
        numbers = checked_deals(game, deals)
    elif isinstance(deals, str) and (name := deals.strip().lower()).split(":")[0] in DEAL_SETS:
        numbers = deal_numbers(game.name, name)
        if len(numbers) > MOST_DEALS:
            first = numbers[0]
            raise ValueError(f"{name} is too large to play through: try {first}-{first + 999}")
    elif isinstance(deals, str) and _LIST.fullmatch(clean(deals)):
        numbers = _read_list(deals, "the deals")
    elif Path(deals).exists():
        numbers = _read_list(read_text(Path(deals), _MOST_BYTES), str(deals))
    else:
        raise ValueError(
            f"cannot find the deals {str(deals)!r}: give test or validation, a part such as "
            "test:hard, a range such as 1-200, a comma list, or a file of numbers"
        )
    return numbers if isinstance(numbers, range) else list(dict.fromkeys(numbers))


def _read_list(text: str, source: str) -> Sequence[int]:
    runs: list[range] = []
    total, lines = 0, clean(text).splitlines()
    for number, line in enumerate(lines, 1):
        words = _WORD.findall("-".join(part.strip() for part in line.partition("#")[0].split("-")))
        is_title = not runs and any(map(str.isalpha, line)) and not _ITEM.match("".join(words))
        if is_title and number < len(lines) and not _lists_deals(words):
            continue
        for word in words:
            try:
                runs.append(_read_item(word))
            except ValueError as error:
                where = f"{source}, line {number}" if len(lines) > 1 else source
                raise ValueError(f"{where}: {error}") from None
            total += runs[-1].stop - runs[-1].start
            if total > MOST_DEALS:
                raise ValueError(f"{source}: at most {MOST_DEALS:,} deals can be listed")
    if not runs:
        raise ValueError(f"{source}: there are no deal numbers")
    return runs[0] if len(runs) == 1 else list(itertools.chain(*runs))


def _lists_deals(words: list[str]) -> bool:
    """Whether a line with a label, such as `deals: 1 2 3`, is mostly numbers, and so no title."""
    return 2 * sum(bool(_ITEM.fullmatch(word)) for word in words) > len(words)


def _read_item(word: str) -> range:
    if not (item := _ITEM.fullmatch(word)):
        raise ValueError(f"{word[:30]!r} is not a deal number, or a range such as 1-200")
    if _GROUPED.fullmatch(item[1]):
        raise ValueError(f"{word!r} is unclear: write numbers with no separators or leading zeros")
    first, last = checked_deal(int(item[1])), int(item[2] or item[1])
    if last < first:
        raise ValueError(f"the range {word} runs backwards")
    return range(first, last + 1)
