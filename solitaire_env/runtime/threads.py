"""Running a kernel on several threads at once."""

import concurrent.futures.process  # noqa: F401 (joblib's import, which fails after the main thread)
import contextlib
import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

_pools: dict[tuple[str, int], tuple[int, ThreadPoolExecutor]] = {}


@functools.cache
def usable_cores() -> int:
    """The cores given to this process: by affinity, by a container's quota, or to a Ray task."""
    from joblib import cpu_count

    given = os.environ.get("OMP_NUM_THREADS", "")  # which Ray and most schedulers set
    cores: int = cpu_count()
    return max(min(cores, int(given)), 1) if given.isdecimal() else cores


def thread_pool(purpose: str, threads: int) -> ThreadPoolExecutor:
    """The one pool for this purpose, which a larger one replaces when it is too small."""
    key = purpose, os.getpid()  # a forked child has none of its parent's threads
    if key not in _pools or _pools[key][0] < threads:
        _pools[key] = threads, ThreadPoolExecutor(threads, f"solitaire-{purpose}")
    return _pools[key][1]


def _start_others(purpose: str, threads: int, work: Callable[[int], Any]) -> list[Future[Any]]:
    """Start threads 1 and up. None starts after the main thread has ended, as pools then refuse."""
    started: list[Future[Any]] = []
    with contextlib.suppress(RuntimeError):
        for thread in range(1, threads):
            started.append(thread_pool(purpose, threads - 1).submit(work, thread))
    return started


def run_together(
    work: Callable[..., bool | None], arguments: tuple[Any, ...], threads: int
) -> None:
    """Call `work(*arguments, thread)` on each thread, of which this one is thread 0.

    Thread 0 may return True to say that the others have nothing left to do.
    """
    if threads == 1:
        work(*arguments, 0)
        return
    others = _start_others("env", threads, functools.partial(work, *arguments))
    try:
        all_done = work(*arguments, 0)
    except BaseException:
        wait(others)
        raise
    if not all_done:
        for other in others:
            other.result()


def run_in_parts(work: Callable[[int], None], parts: int) -> None:
    """Call `work(part)` once for every part, on as many threads.

    Whichever thread is free takes the next part, so on a busy machine this one does them all, and
    never waits for a thread that has yet to be given a core.
    """
    claims = itertools.count()

    def serve(_thread: int = 0) -> None:
        while (part := next(claims)) < parts:
            work(part)

    others = _start_others("parts", parts, serve)
    try:
        serve()
    finally:
        started = [other for other in others if not other.cancel()]
        wait(started)
    for other in started:
        other.result()
