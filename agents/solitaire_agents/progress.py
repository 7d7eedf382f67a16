"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Gives `update(share_done, note)`. With no terminal, it prints a line at each tenth."""
    console = Console(stderr=True)
    columns = (BarColumn(20), TaskProgressColumn(), TimeRemainingColumn())
    note_column = TextColumn("{task.fields[note]}", markup=False)
    live = shown and console.is_terminal
    with Progress(title, *columns, note_column, console=console, disable=not live) as bar:
        task, printed = bar.add_task(title, total=1, note=""), 0

        def update(done: float, note: str) -> None:
            nonlocal printed
            if live:
                bar.update(task, completed=done, note=note)
            elif shown and int(10 * done) > printed:
                printed = int(10 * done)
                console.out(f"{title} {min(done, 1):4.0%}  {note}", highlight=False)

        yield update
