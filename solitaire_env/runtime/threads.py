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


def thread_pool(purpose: str, threads: int) -> ThreadPoolExecutor:
    """One pool per process, because a forked child has none of its parent's threads."""
    return _pool(purpose, threads, os.getpid())


@functools.cache
def _pool(purpose: str, threads: int, _process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=f"solitaire-{purpose}")


def run_together(
    work: Callable[..., bool | None], arguments: tuple[Any, ...], threads: int
) -> None:
    """Call `work(*arguments, thread)` on each thread, of which this one is thread 0.

    Thread 0 may return True to say that the others have nothing left to do.
    """
    if threads == 1:
        work(*arguments, 0)
        return
    others = [
        thread_pool("env", threads - 1).submit(work, *arguments, thread)
        for thread in range(1, threads)
    ]
    try:
        all_done = work(*arguments, 0)
    except BaseException:
        wait(others)
        raise
    for other in () if all_done else others:
        other.result()
