"""Deals as people give them: a set's name, a range, a comma list, or a file."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from solitaire_env.deals.list_files import read_list
from solitaire_env.deals.sets import DEAL_SETS, MOST_DEALS, checked_deals, deal_numbers
from solitaire_env.errors import BadValueError, integer
from solitaire_env.files import read_text
from solitaire_env.games import Game
from solitaire_env.text import clean

_MOST_BYTES = 256 * 2**20

Deals = str | os.PathLike[str] | int | Iterable[int]


def chosen_deals(game: Game, deals: Deals) -> Sequence[int]:
    """The numbers that `deals` stands for, wherever it is given.

    Text is a set's name, a range, a comma list or a file. A number N is the first N of `train`.
    """
    if isinstance(deals, os.PathLike):
        return _read_file(deals)
    if isinstance(deals, str):
        name = deals.strip().lower()
        if name.split(":")[0] in DEAL_SETS:
            return deal_numbers(game, name)
        if re.fullmatch(r"[-0-9,;\s\[\]]*", clean(deals)):
            return read_list(deals, "the deals")
        return _read_file(deals)
    if isinstance(deals, Iterable) and getattr(deals, "ndim", None) != 0:
        return checked_deals(deals)
    count = integer("deals, unless it is text or a list,", deals)
    if not 1 <= count <= MOST_DEALS:
        raise BadValueError(
            f"a number of train deals must be from 1 to {MOST_DEALS:,}, not {count}"
        )
    return DEAL_SETS["train"][:count]


def read_deals(game: Game, deals: Deals) -> Sequence[int]:
    """Deals to play through, in the order given and each once."""
    numbers = chosen_deals(game, deals)
    if numbers == DEAL_SETS["train"]:
        first = numbers[0]
        raise BadValueError(f"train is too large to play through: try {first}-{first + 999}")
    return numbers if isinstance(numbers, range) else list(dict.fromkeys(numbers))


def _read_file(path: str | os.PathLike[str]) -> Sequence[int]:
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
        raise BadValueError(
            f"cannot find the deals {str(path)!r:.200}: give test, validation or challenge, "
            "a part such as test:hard, a range such as 1-200, a comma list, or a file of numbers"
        )
    return read_list(read_text(Path(path), _MOST_BYTES), str(path))
