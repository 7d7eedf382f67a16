"""Reading a list of deals from text, by the rule that the manual gives.

The text is a table with a column headed `deal`, or else nothing but numbers and ranges. Titles may
stand above either, and `#` starts a comment. A misread list would give a wrong figure in silence,
so whatever could mean two things is refused by its line.
"""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from solitaire_env.deals.sets import MOST_DEALS
from solitaire_env.errors import BadValueError
from solitaire_env.text import clean

# A deal, a deal from a column of floats (7.0), or a range.
_ITEM = re.compile(r"([1-9][0-9]{0,999})(?:\.00?| ?- ?([0-9]{1,1000}))?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+")
_EXPONENT = re.compile(r"\b([1-9])\.([0-9]{1,30})[eE]\+([0-9]{2})\b")
# But not #7, or a spreadsheet's #REF!
_COMMENT = re.compile(r"#(?![0-9]|,|N/A|[A-Z/0]{3,5}[!?]).*")
_LABEL = re.compile(r"^(?!total)(?:[a-z]+ )?deals? ?[:#](?= ?[0-9])", re.IGNORECASE)
_HEADING = re.compile(r"deals?[ _-]?(#|id|no\.?|numbers?)?", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|mean|average|median|count|min|max", re.IGNORECASE)
_FLOAT_DIGITS = 15
_MAY_BE_TABLE = "this may be a table: head its column of deals 'deal'"


class _Cell(NamedTuple):
    """What should be a deal or a range, and the number of its line."""

    line: int
    text: str


class _Heading(NamedTuple):
    """A table's line of headings."""

    line: int
    delimiter: str
    deal_column: int
    width: int


class _LineError(Exception):
    """The number of a line, and what is wrong with it."""


def read_list(text: str, source: str) -> Sequence[int]:
    """The deals that `text` lists, in its order. `source` names it in messages."""
    text = _EXPONENT.sub(_in_full, clean(text))
    lines = [_LABEL.sub("", line) for line in text.splitlines()]
    try:
        ranges = list(_ranges(_cells(lines)))
    except _LineError as error:
        line, problem = error.args
        raise BadValueError(f"{source}, line {line}: {problem}") from None
    if not ranges:
        raise BadValueError(f"{source}: there are no deal numbers")
    return ranges[0] if len(ranges) == 1 else list(itertools.chain(*ranges))


def _cells(lines: list[str]) -> Iterator[_Cell]:
    titles = list(itertools.takewhile(lambda line: not _is_numbers(line), lines))
    for number, (title, following) in enumerate(zip(titles, [*lines[1:], ""], strict=False), 1):
        heading = _as_heading(number, title, following)
        if heading and heading.width == 1:
            return _cells_of_list(lines, number)
        if heading:
            return _cells_of_table(lines, heading)
    first_numbers = lines[len(titles)] if len(titles) < len(lines) else ""
    for number, title in enumerate(titles, 1):
        _check_title(number, title, first_numbers)
    return _cells_of_list(lines, len(titles))


def _as_heading(number: int, title: str, following: str) -> _Heading | None:
    if title.startswith("# "):
        return None
    delimiters = ",;\t|"
    if len(title.split()) == len(following.split()):  # else it is a sentence that says "deal"
        delimiters += " "
    for delimiter in delimiters:
        [cells] = csv.reader([title[:4096].strip(" ")], delimiter=delimiter, skipinitialspace=True)
        columns = [column for column, cell in enumerate(cells) if _HEADING.fullmatch(cell.strip())]
        if len(columns) > 1:
            raise _LineError(number, "more than one column is headed 'deal'")
        if not columns:
            continue
        if len(cells) == 1 or delimiter != " " or cells[columns[0]].lower() == "deal":
            return _Heading(number, delimiter, columns[0], len(cells))
    return None


def _check_title(number: int, title: str, first_numbers: str) -> None:
    """Refuse a title that may hold a deal, or that may head the columns of a table."""
    words = _words(title)
    numbers = [word for word in words if _ITEM.fullmatch(word)]
    if title.lstrip()[:1].isdigit() or any(len(one) > 4 or one == words[-1] for one in numbers):
        raise _LineError(number, "is this a title? Put '# ' before it, or leave only its deals")
    headings = title.split("," if "," in first_numbers else None)
    if words and "deals" not in words and 1 < len(headings) == len(_words(first_numbers)):
        raise _LineError(number, _MAY_BE_TABLE)


def _cells_of_table(lines: list[str], heading: _Heading) -> Iterator[_Cell]:
    rows = (_unless_comment(line).strip(" ") for line in lines[heading.line :])
    reader = csv.reader(rows, delimiter=heading.delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells).strip(" -"):  # neither empty, nor a rule under the headings
                yield _deal_in_row(heading.line + reader.line_num, cells, heading)
    except csv.Error as error:
        raise _LineError(heading.line + reader.line_num, str(error)) from None


def _deal_in_row(number: int, cells: list[str], heading: _Heading) -> _Cell:
    has_extra = "".join(cells[heading.width :]).strip() != ""
    has_gap = heading.delimiter == " " and len(cells) < heading.width
    if has_extra or has_gap:
        raise _LineError(number, f"there are {len(cells)} cells under {heading.width} headings")
    if any(_SUMMARY.fullmatch(cell.strip(" :")) for cell in cells):
        raise _LineError(number, "this row sums up the others: put '# ' before it")
    text = cells[heading.deal_column] if heading.deal_column < len(cells) else ""
    return _Cell(number, _ungrouped(text.strip()))


def _cells_of_list(lines: list[str], skipped: int) -> Iterator[_Cell]:
    rows: dict[int, list[str]] = {}
    for number, line in enumerate(lines[skipped:], skipped + 1):
        line = re.sub(r'"([^"]*)"', lambda quoted: f" {_ungrouped(quoted[1])} ", line)
        _check_thousands(number, line, is_only_line=len(lines) == 1)
        if words := _words(line):
            rows[number] = words
    if _is_unsorted_grid(list(rows.values())):
        raise _LineError(min(rows), _MAY_BE_TABLE)
    return (_Cell(number, word) for number, words in rows.items() for word in words)


def _check_thousands(number: int, line: str, is_only_line: bool) -> None:
    """Refuse `10,250`. Alone, `100,200,300` is taken for a comma list."""
    for part in re.split(r"[,;]\s|[;\t]", _COMMENT.sub("", line).strip()):
        is_comma_list = is_only_line and len(part.partition(",")[0]) == 3
        if _THOUSANDS.fullmatch(part) and not is_comma_list:
            raise _LineError(number, f"is {part!r:.30} one deal or several? Write one a line")


def _is_unsorted_grid(rows: list[list[str]]) -> bool:
    """Whether the rows may be those of a table with no headings, as of deals and their moves."""
    widths = {len(words) for words in rows}
    if len(rows) < 2 or len(widths) > 1 or widths == {1}:
        return False
    by_size = [(len(word), word) for words in rows for word in words]
    return by_size != sorted(by_size)


def _ranges(cells: Iterable[_Cell]) -> Iterator[range]:
    total = 0
    for line, text in cells:
        item = _ITEM.fullmatch(text)
        if not item:
            raise _LineError(line, f"{text[:30]!r} is not a deal number from 1 up, or a range")
        first = int(item[1])
        last = int(item[2] or item[1])
        if last < first:
            raise _LineError(line, f"the range {text:.60} runs backwards")
        total += last + 1 - first
        if total > MOST_DEALS:
            raise _LineError(line, f"at most {MOST_DEALS:,} deals can be listed")
        yield range(first, last + 1)


def _words(line: str) -> list[str]:
    """What stands between the separators, with `3 - 5` as one word."""
    return re.findall(r"""(?:[0-9] ?- ?|[^\s,;|"'])+""", _COMMENT.sub("", line).strip("[] "))


def _is_numbers(line: str) -> bool:
    text = "".join(_words(line))
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def _unless_comment(line: str) -> str:
    return "" if _COMMENT.match(line.lstrip()) else line


def _ungrouped(cell: str) -> str:
    """A cell holds one value, so its separators can only be those of thousands."""
    return re.sub(r"\D", "", cell) if _THOUSANDS.fullmatch(cell) else cell


def _in_full(number: re.Match[str]) -> str:
    """1.0125e+04, as NumPy saves it, unless digits have been rounded away."""
    digits = number[1] + number[2]
    length = int(number[3]) + 1
    is_exact = length <= min(len(digits), _FLOAT_DIGITS) and not digits[length:].strip("0")
    return digits[:length] if is_exact else number[0]
