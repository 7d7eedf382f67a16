"""Tables of text, for the terminal and for Markdown. What users named stays text in both."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from solitaire_agents.evaluation.intervals import Estimate
from solitaire_env.text import printable

_LONGEST_FIGURE = 24  # a wider column holds words


class Table(NamedTuple):
    """Rows of text, to be shown in a terminal or as Markdown."""

    columns: list[str]
    rows: list[list[str]]

    def markdown(self, as_text: bool = True, of_words: Collection[str] = ()) -> str:
        """Figures are set to the right. A page may wrap the other columns, and those `of_words`."""
        rule = ["---"]
        for column, width in zip(self.columns[1:], self._widths()[1:], strict=True):
            rule.append("---" if column in of_words or width > _LONGEST_FIGURE else "---:")
        cells = [list(map(escaped, row)) if as_text else row for row in self.rows]
        return "".join(f"| {' | '.join(row)} |\n" for row in (self.columns, rule, *cells))

    def __str__(self) -> str:
        """In plain columns, never cut to the width of the terminal."""
        rows = [list(map(printable, row)) for row in self.rows]
        widths = self._widths()
        return "".join(
            "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) + "\n"
            for first, *rest in (self.columns, ["-" * width for width in widths], *rows)
        )

    def _widths(self) -> list[int]:
        columns = zip(self.columns, *self.rows, strict=True)
        return [max(len(printable(cell)) for cell in cells) for cells in columns]


def escaped(cell: str) -> str:
    marked = re.sub(r"[\\|*`~$^{}\[\]]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(cell))
    return (
        marked.replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace("==", "&#61;=")
        .replace("://", "&#58;//")
    )


def estimates_table(heading: str, estimates: Sequence[Estimate], form: str) -> Table:
    rows = [
        [name, str(runs), str(deals), f"{mean:{form}}", f"{low:{form}} to {high:{form}}"]
        for name, runs, deals, mean, (low, high) in estimates
    ]
    return Table(
        [heading, "Runs", "Shared deals", "Mean", "95% interval over runs and deals"], rows
    )


def numbered(names: list[str]) -> list[str]:
    """The names, with a number after those that would be the same."""
    return [
        f"{name} ({names[: index + 1].count(name)})" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]
