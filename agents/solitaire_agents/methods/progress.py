"""Showing how far a run has got, while the user's code has the main thread."""

import contextlib
import threading
from collections.abc import Iterator

from solitaire_agents.methods.task import Task
from solitaire_agents.progress import progress_bar

_SECONDS_BETWEEN_LOOKS = 0.25


@contextlib.contextmanager
def showing_steps(task: Task, shown: bool) -> Iterator[None]:
    """The bar appears with the first step, so a method with a bar of its own never meets it."""
    is_over = threading.Event()

    def watch() -> None:
        while not task.spent:
            if is_over.wait(_SECONDS_BETWEEN_LOOKS):
                return
        with progress_bar("Learning", shown) as update:
            while not is_over.wait(_SECONDS_BETWEEN_LOOKS):
                update(task.spent / task.steps, f"{task.spent:,} steps")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
