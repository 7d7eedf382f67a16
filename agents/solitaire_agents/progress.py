"""Progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)


class Unfailing:
    """A stream for remarks. If its reader has gone, the work goes on without them."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError, ValueError, AttributeError):  # broken, closed, or None
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError, ValueError, AttributeError):
            self._stream.flush()


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Gives `update(share_done, note)`. With no terminal, it prints a line at each tenth."""
    console = Console(file=cast(Any, Unfailing(sys.stderr)))
    columns = (BarColumn(20), TaskProgressColumn(), TimeRemainingColumn())
    note_column = TextColumn("{task.fields[note]}", markup=False)
    live = shown and console.is_terminal
    with Progress(title, *columns, note_column, console=console, disable=not live) as bar:
        task = bar.add_task(title, total=1, note="")
        printed = 0

        def update(done: float, note: str) -> None:
            nonlocal printed
            if live:
                bar.update(task, completed=done, note=note)
            elif shown and int(10 * done) > printed:
                printed = int(10 * done)
                console.out(f"{title} {min(done, 1):4.0%}  {note}", highlight=False)

        yield update
