"""Running a kernel on several threads at once."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """One pool per process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="solitaire-env")


def run_together(
    work: Callable[..., bool | None], arguments: tuple[Any, ...], threads: int
) -> None:
    """Call `work(*arguments, thread)` on each thread, of which this one is thread 0.

    Thread 0 may return True to say that the others have nothing left to do.
    """
    others = [
        _pool(threads - 1, os.getpid()).submit(work, *arguments, thread)
        for thread in range(1, threads)
    ]
    try:
        all_done = work(*arguments, 0)
    except BaseException:
        wait(others)
        raise
    for other in () if all_done else others:
        other.result()


def run_in_parts(work: Callable[[int, int, int], None], count: int, parts: int) -> None:
    """Call `work(part, start, stop)` at the same time for equal parts of `range(count)`."""
    bounds = [count * part // parts for part in range(parts + 1)]
    run_together(lambda part: work(part, *bounds[part : part + 2]), (), parts)
