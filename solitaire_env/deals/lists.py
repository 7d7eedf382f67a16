"""DEALS as people give them: a set's name, a range, a comma list, or a file.

A file is a table with a column headed `deal`, or else nothing but numbers and ranges. Titles may
stand above either, and `#` starts a comment. Anything else is refused by its line.
"""

import csv
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from solitaire_env.deals.sets import DEAL_SETS, MOST_DEALS, checked_deals, deal_numbers
from solitaire_env.errors import BadValueError, integer
from solitaire_env.files import read_text
from solitaire_env.games import Game
from solitaire_env.text import clean

_MOST_BYTES, _FLOAT_DIGITS = 256 * 2**20, 15
_HEADING = re.compile(r"deals?[ _-]?(#|id|no\.?|numbers?)?", re.IGNORECASE)
_ITEM = re.compile(r"([1-9][0-9]{0,999})(?:\.00?| ?- ?([0-9]{1,1000}))?")  # 7.0 is a float column's
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+")
_COMMENT = re.compile(
    r"#(?![0-9]|,|N/A|[A-Z/0]{3,5}[!?]).*"
)  # but not #7, or a spreadsheet's #REF!
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|mean|average|median|count|min|max", re.IGNORECASE)
_LABEL = re.compile(r"^(?!total)(?:[a-z]+ )?deals? ?[:#](?= ?[0-9])", re.IGNORECASE)
_EXPONENT = re.compile(r"\b([1-9])\.([0-9]{1,30})[eE]\+([0-9]{2})\b")
_TABLE = "this may be a table: head its column of deals 'deal'"

Deals = str | os.PathLike[str] | int | Iterable[int]
Cell = tuple[int, str]  # the number of a line, and what should be a deal or a range there


class _LineError(Exception):
    """The number of a line, and what is wrong with it."""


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
            return _read(deals, "the deals")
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
    return _read(read_text(Path(path), _MOST_BYTES), str(path))


def _read(text: str, source: str) -> Sequence[int]:
    lines = [_LABEL.sub("", line) for line in _EXPONENT.sub(_in_full, clean(text)).splitlines()]
    try:
        runs = list(_runs(_cells(lines)))
    except _LineError as error:
        line, problem = error.args
        raise BadValueError(f"{source}, line {line}: {problem}") from None
    if not runs:
        raise BadValueError(f"{source}: there are no deal numbers")
    return runs[0] if len(runs) == 1 else list(itertools.chain(*runs))


def _in_full(number: re.Match[str]) -> str:
    """1.0125e+04, as NumPy saves it, unless digits have been rounded away."""
    digits, length = number[1] + number[2], int(number[3]) + 1
    is_exact = length <= min(len(digits), _FLOAT_DIGITS) and not digits[length:].strip("0")
    return digits[:length] if is_exact else number[0]


def _cells(lines: list[str]) -> Iterator[Cell]:
    titles = list(itertools.takewhile(lambda line: not _is_numbers(line), lines))
    for number, title in enumerate(titles, 1):
        # Words are headings only if the next line has as many, since a title may say "deal" too.
        is_spaced = len(title.split()) == len("".join(lines[number : number + 1]).split())
        for delimiter in "" if title.startswith("# ") else ",;\t|" + " " * is_spaced:
            [cells] = csv.reader(
                [title[:4096].strip(" ")], delimiter=delimiter, skipinitialspace=True
            )
            columns = [at for at, cell in enumerate(cells) if _HEADING.fullmatch(cell.strip())]
            if len(columns) > 1:
                raise _LineError(number, "more than one column is headed 'deal'")
            if columns and len(cells) == 1:
                return _listed(lines, number)
            if columns and (delimiter != " " or cells[columns[0]].lower() == "deal"):
                return _column(lines, number, delimiter, columns[0], len(cells))
    first = "".join(lines[len(titles) :][:1])
    for number, title in enumerate(titles, 1):
        words, between = _words(title), "," if "," in first else None
        numbers = [word for word in words if _ITEM.fullmatch(word)]
        if title.lstrip()[:1].isdigit() or any(len(one) > 4 or one == words[-1] for one in numbers):
            raise _LineError(number, "is this a title? Put '# ' before it, or leave only its deals")
        if words and 1 < len(title.split(between)) == len(_words(first)) and "deals" not in words:
            raise _LineError(number, _TABLE)
    return _listed(lines, len(titles))


def _words(line: str) -> list[str]:
    return re.findall(r"""(?:[0-9] ?- ?|[^\s,;|"'])+""", _COMMENT.sub("", line).strip("[] "))


def _is_numbers(line: str) -> bool:
    text = "".join(_words(line))
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def _listed(lines: list[str], start: int) -> Iterator[Cell]:
    rows = []
    for number, line in enumerate(lines[start:], start + 1):
        line = re.sub(r'"([^"]*)"', lambda cell: f" {_ungrouped(cell[1])} ", line)
        for part in re.split(r"[,;]\s|[;\t]", _COMMENT.sub("", line).strip()):
            if _THOUSANDS.fullmatch(part) and (len(lines) > 1 or len(part.partition(",")[0]) != 3):
                raise _LineError(number, f"is {part!r:.30} one deal or several? Write one a line")
        rows += [(number, words)] if (words := _words(line)) else []
    firsts = [(len(word), word) for _, words in rows for word in words]
    is_grid = len(rows) > 1 and len({len(words) for _, words in rows}) == 1
    if is_grid and len(rows[0][1]) > 1 and firsts != sorted(firsts):
        raise _LineError(rows[0][0], _TABLE)
    return ((number, word) for number, words in rows for word in words)


def _column(lines: list[str], start: int, delimiter: str, at: int, width: int) -> Iterator[Cell]:
    kept = ("" if _COMMENT.match(line.lstrip()) else line.strip(" ") for line in lines[start:])
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in filter(lambda cells: "".join(cells).strip(" -"), reader):
            number = start + reader.line_num
            if "".join(cells[width:]).strip() or (delimiter == " " and len(cells) < width):
                raise _LineError(number, f"there are {len(cells)} cells under {width} headings")
            if any(_SUMMARY.fullmatch(cell.strip(" :")) for cell in cells):
                raise _LineError(number, "this row sums up the others: put '# ' before it")
            yield number, _ungrouped("".join(cells[at : at + 1]).strip())
    except csv.Error as error:
        raise _LineError(start + reader.line_num, str(error)) from None


def _ungrouped(cell: str) -> str:
    """A cell holds one value, so its separators can only be those of thousands."""
    return re.sub(r"\D", "", cell) if _THOUSANDS.fullmatch(cell) else cell


def _runs(cells: Iterable[Cell]) -> Iterator[range]:
    total = 0
    for line, word in cells:
        if not (item := _ITEM.fullmatch(word)):
            raise _LineError(line, f"{word[:30]!r} is not a deal number from 1 up, or a range")
        first, last = int(item[1]), int(item[2] or item[1])
        if last < first:
            raise _LineError(line, f"the range {word:.60} runs backwards")
        if (total := total + last + 1 - first) > MOST_DEALS:
            raise _LineError(line, f"at most {MOST_DEALS:,} deals can be listed")
        yield range(first, last + 1)
