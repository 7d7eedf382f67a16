"""DEALS as people give them: a set's name, a range, a comma list, or a file.

The rule for a file: after any titles, it is a table with a column headed `deal`, or else every
number in it is a deal. What could be read in two ways is refused, and a number that is skipped
with a title is named in a warning.
"""

import csv
import itertools
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from solitaire_env.deals.sets import DEAL_SETS, MOST_DEALS, checked_deals, deal_numbers
from solitaire_env.errors import BadValueError
from solitaire_env.files import read_text
from solitaire_env.games import Game
from solitaire_env.text import clean

_MOST_BYTES = 256 * 2**20
_DELIMITERS = ",;\t|"

_LIST = re.compile(r"[-0-9,;\s\[\]]*")
_BRACKETED = re.compile(r'(?:\{\s*"deals"\s*:\s*)?[\[(](.*)[\])]\s*\}?', re.DOTALL)
_HEADING = re.compile(r"deals?[ _-]?(#|id|no\.?|numbers?)?", re.IGNORECASE)
_LABEL = re.compile(r"[^:=]*[:=]")
_NAMES_DEALS = re.compile(r"(?!.*\b(of|total)\b).*\bdeals?\W*", re.IGNORECASE)
_NUMBERED = re.compile(
    r"(?:^\W?|(?<=[,;]))\s?(?:deals?|game|seed) ?(?:#|no\.?|number)? ?(?=[0-9])", re.IGNORECASE
)
_ITEM = re.compile(r"([0-9]{1,1000})(?:\.00?|-([0-9]{1,1000}))?")  # 10001.0 is from a float column
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+")
_EXPONENT = re.compile(r"([1-9])\.([0-9]{1,99})e\+?([0-9]{1,2})", re.IGNORECASE)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,5}[!?]).*")  # not a spreadsheet's error, as #REF!
_HASHED = re.compile(r"#[0-9]")
_QUOTED = re.compile(r'"([^"]*)"')
_WORD = re.compile(r"""[^\s,;|"']+""")


class _Row(NamedTuple):
    line: int
    words: list[str]


class _UnclearError(Exception):
    """The number of a line, and what is wrong with it."""


def read_deals(game: Game, deals: str | Path | Iterable[int]) -> Sequence[int]:
    """The deals in the order given, each once."""
    if not isinstance(deals, str | Path):
        numbers = checked_deals(game, deals)
    elif isinstance(deals, str) and (name := deals.strip().lower()).split(":")[0] in DEAL_SETS:
        numbers = deal_numbers(game, name)
        if len(numbers) > MOST_DEALS:
            first = numbers[0]
            raise BadValueError(f"{name} is too large to play through: try {first}-{first + 999}")
    elif isinstance(deals, str) and _LIST.fullmatch(clean(deals)):
        numbers = _read(deals, "the deals")
    elif os.path.exists(deals):  # noqa: PTH110 - Path.exists raises for a name that is too long
        numbers = _read(read_text(Path(deals), _MOST_BYTES), str(deals))
    else:
        raise BadValueError(
            f"cannot find the deals {str(deals)!r:.200}: give test, validation or challenge, "
            "a part such as test:hard, a range such as 1-200, a comma list, or a file of numbers"
        )
    return numbers if isinstance(numbers, range) else list(dict.fromkeys(numbers))


def _read(text: str, source: str) -> Sequence[int]:
    lines = clean(text).splitlines()
    try:
        if inside := _BRACKETED.fullmatch("\n".join(lines).strip()):
            rows = (
                _Row(at, _split_label(one)[1]) for at, one in enumerate(inside[1].split("\n"), 1)
            )
            runs = list(_runs(rows))
        else:
            runs = list(_runs(_rows(lines)))
    except _UnclearError as error:
        line, problem = error.args
        where = f"{source}, line {line}" if len(lines) > 1 else source
        raise BadValueError(f"{where}: {problem}") from None
    if not runs:
        raise BadValueError(f"{source}: there are no deal numbers")
    if skipped := _skipped_number(lines):
        warnings.warn(f"{source}, {skipped}", stacklevel=2)
    return runs[0] if len(runs) == 1 else list(itertools.chain(*runs))


def _skipped_number(lines: list[str]) -> str:
    """What to say of the first title, or comment such as `#7`, that may be meant as a deal."""
    in_titles = True
    for number, line in enumerate(lines, 1):
        in_titles = in_titles and _is_title(line)
        words = _split_label(line)[1] if in_titles else []
        if any(_ITEM.fullmatch(word.strip("().")) for word in words) or _HASHED.search(
            line if line[:1] == "#" else _NUMBERED.sub("", line)
        ):
            return f"line {number}: {line.strip()!r:.60} has a number that is not read as a deal"
        cells = re.split(f"[{_DELIMITERS}]", line) if in_titles else []
        in_titles &= not any(_HEADING.fullmatch(cell.strip('" ')) for cell in cells)
    return ""


def _rows(lines: list[str]) -> Iterable[_Row]:
    """Skip the titles. What follows is a table with a column of deals, or else a plain list."""
    for index, line in enumerate(lines):
        for delimiter in _DELIMITERS if "deal" in line.lower() else ():
            cells = [cell.strip() for cell in next(csv.reader([line[:4096]], delimiter=delimiter))]
            columns = [at for at, cell in enumerate(cells) if _HEADING.fullmatch(cell)]
            if len(columns) > 1:
                raise _UnclearError(index + 1, "more than one column is headed 'deal'")
            if columns and not any(map(_ITEM.fullmatch, cells)) and not line.startswith("# "):
                if len(cells) == 1:
                    return _plain_rows(lines, index + 1, heading=line)
                return _table_rows(lines, index + 1, delimiter, columns[0], len(cells))
        if _is_title(line) and (table := _spaced_table(lines, index)):
            return table
        if not _is_title(line) or index + 1 == len(lines):
            return _plain_rows(lines, index, heading=lines[index - 1] if index else "")
    return []


def _spaced_table(lines: list[str], index: int) -> list[_Row]:
    """The column `deal` of a table that is laid out with spaces, if this line heads one."""
    headings = re.sub(r" (#|id|no\.?|number)(?= |$)", "", lines[index].lower()).lstrip("# ").split()
    columns = [
        at for at, word in enumerate(headings) if _HEADING.fullmatch(word) and word != "deals"
    ]
    if len(columns) != 1 or len(headings) < 2 or {"list", "set", "file"} & set(headings):
        return []
    rows = [
        _Row(number, _COMMENT.sub("", line).split())
        for number, line in enumerate(lines[index + 1 :], index + 2)
        if _COMMENT.sub("", line).strip(" \t-=")
    ]
    widths = {len(row.words) for row in rows if not row.words[0].endswith(tuple(_DELIMITERS))}
    if (
        not rows
        or _is_title(lines[rows[0].line - 1])
        or not widths & {len(headings), len(headings) + 1}
    ):
        return []
    has_index = widths == {len(headings) + 1} and rows[0].words[0] == "0"  # as pandas prints it
    for line, words in rows:
        if len(words) != len(headings) + has_index:
            raise _UnclearError(
                line, f"there are {len(words)} cells under {len(headings)} headings"
            )
    return [_Row(line, [_ungrouped(words[columns[0] + has_index])]) for line, words in rows]


def _table_rows(
    lines: list[str], start: int, delimiter: str, column: int, width: int
) -> Iterator[_Row]:
    kept = ("" if _COMMENT.match(line.lstrip()) else line for line in lines[start:])
    reader = csv.reader(kept, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            line, cell = start + reader.line_num, "".join(cells[column : column + 1]).strip()
            if "".join(cells[width:]).strip():
                raise _UnclearError(line, f"there are {len(cells)} cells under {width} headings")
            if "".join(cells).strip():
                yield _Row(line, [_ungrouped(cell)])
    except csv.Error as error:
        raise _UnclearError(start + reader.line_num, str(error)) from None


def _plain_rows(lines: list[str], start: int, heading: str) -> list[_Row]:
    rows = []
    for number, line in enumerate(lines[start:], start + 1):
        label, words = _split_label(line)
        if label and len(words) == 1 and not _NAMES_DEALS.fullmatch(label):
            raise _UnclearError(
                number, f"is {words[0]:.30} a deal? Remove its label, or put # first"
            )
        for pieces in (
            re.split(between, line.strip()) for between in (r",?[\s;|]+", r" ?[,;|\t] ?")
        ):
            grouped = [
                piece for piece in pieces if _GROUPED.fullmatch(_ungrouped_by_apostrophes(piece))
            ]
            if grouped and sum(map(bool, pieces)) > 1 + len(label.split()) and '"' not in line:
                raise _UnclearError(number, _one_or_several(grouped[0]))
        rows += [_Row(number, words)] if words else []

    several = [row for row in rows if len(row.words) > 1]
    texts = [lines[row.line - 1].strip() for row in several]
    is_column = len(rows) > 1 or (_HEADING.fullmatch(heading.strip()) and " " not in "".join(texts))
    if several and is_column and all(map(_GROUPED.fullmatch, texts)):
        raise _UnclearError(
            several[0].line,
            _one_or_several(texts[0]),
        )
    if several and _may_be_a_table(rows, heading, lines[rows[0].line - 1]):
        raise _UnclearError(rows[0].line, "this may be a table: head its column of deals 'deal'")
    return rows


def _one_or_several(text: str) -> str:
    return f"is {text!r:.30} one deal or several? Write one on each line, with no separators"


def _ungrouped_by_apostrophes(text: str) -> str:
    return re.sub(r"(?<=[0-9])'(?=[0-9]{3})", "", text)


def _may_be_a_table(rows: list[_Row], heading: str, first_line: str) -> bool:
    """Rows of one length are, unless they read as one rising list that has no headings."""
    if {len(row.words) for row in rows} != {width := len(rows[0].words)}:
        return False
    order = [
        (len(first), first) for row in rows for first in (word.split("-")[0] for word in row.words)
    ]
    has_headings = heading[:1] != "#" and len(re.split(f"[{_DELIMITERS}]", heading)) == width
    is_spaced = heading[:1] != "#" and not set(first_line) & set(_DELIMITERS)
    may_be_headed = is_spaced and len(heading.split()) == width and "deal" not in heading.lower()
    return has_headings or ((len(rows) > 1 or may_be_headed) and order != sorted(order))


def _split_label(line: str) -> tuple[str, list[str]]:
    """A line's label, such as `hard deals:`, if only deals follow it, and its other words."""
    line = _NUMBERED.sub(" ", _ungrouped_by_apostrophes(line)) if line[:1] != "#" else line
    line = _COMMENT.sub("", _QUOTED.sub(lambda cell: f" {_ungrouped(cell[1])} ", line))
    line = "-".join(part.strip() for part in line.split("-"))
    label = _LABEL.match(line)
    words = _WORD.findall(line, label.end()) if label else []
    if label and words and all(map(_ITEM.fullmatch, words)) and re.search(r"\D{2}$", label[0]):
        return label[0], words
    return "", _WORD.findall(line)


def _is_title(line: str) -> bool:
    """A line that is empty, or has letters and is not mostly numbers."""
    label, words = _split_label(line)
    numbers = sum(bool(_ITEM.fullmatch(word)) for word in words)
    is_text = any(map(str.isalpha, line)) and not _ITEM.match("".join(words))
    return not words or (is_text and not label and 2 * numbers <= len(words))


def _ungrouped(cell: str) -> str:
    """A cell holds one value, so its separators can only be those of thousands."""
    return re.sub(r"\D", "", cell) if _GROUPED.fullmatch(cell) else cell


def _without_exponent(word: str) -> str:
    """NumPy's 1.000100e+04 is a deal. A spreadsheet's 1.23457E+11 has lost digits, and is not."""
    if (parts := _EXPONENT.fullmatch(word)) and len(parts[2]) >= (places := int(parts[3])):
        return word if parts[2][places:].strip("0") else parts[1] + parts[2][:places]
    return word


def _runs(rows: Iterable[_Row]) -> Iterator[range]:
    total = 0
    for line, word in ((row.line, word) for row in rows for word in row.words):
        if not (item := _ITEM.fullmatch(_without_exponent(word))):
            raise _UnclearError(
                line, f"{word[:30]!r} is not a deal number, or a range such as 1-200"
            )
        if re.fullmatch(r"0[0-9]{2}", item[1]):  # the tail of 10,000 or 10 001
            raise _UnclearError(
                line, f"{word!r} is unclear: write numbers with no separators or leading zeros"
            )
        first, last = int(item[1]), int(item[2] or item[1])
        if not 1 <= first <= last:
            raise _UnclearError(
                line, f"the range {word} runs backwards" if first else "deal numbers start at 1"
            )
        total += last + 1 - first
        if total > MOST_DEALS:
            raise _UnclearError(line, f"at most {MOST_DEALS:,} deals can be listed")
        yield range(first, last + 1)
