"""Sharing out rows among threads while they run.

Waking a thread takes as long as stepping a thousand games, so fixed shares would leave the first
thread idle, and then asleep. Instead each thread claims small runs of its own share, which its
cache holds, and then helps with the others'.
"""

import threading
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from solitaire_env.runtime.jit import as_int, compiled_as, helper

Counters: TypeAlias = Any  # from `new_counters`: what each thread has claimed and finished

_CLAIMED, _FINISHED, _CELLS = 0, 8, 16  # a cache line each
_MOST_SPINS = 20_000  # looks at the others' progress, before sleeping would be better
_INTERPRETED = threading.Lock()


def new_counters(threads: int) -> NDArray[np.int64]:
    return np.zeros((threads, _CELLS), np.int64)


def _atomic_instruction(_context: Any, counters: Any, _row: Any, _column: Any, _amount: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        array = context.make_array(counters)(context, builder, args[0])
        cell = cgutils.get_item_pointer(context, builder, counters, array, args[1:3])
        return builder.atomic_rmw("add", cell, args[3], "seq_cst")

    return types.int64(counters, types.intp, types.intp, types.int64), generate


@compiled_as(_atomic_instruction)
def atomic_add(counters: Counters, row: int, column: int, amount: int) -> int:
    """Add to a cell, and return what it held."""
    with _INTERPRETED:
        counters[row, column] += amount
        return int(counters[row, column]) - amount


@helper
def claim(counters: Counters, thread: int, rows: int, run: int) -> tuple[int, int]:
    """The start and stop of a run that no other thread has, or an empty run if none is left."""
    threads = len(counters)
    for turn in range(threads):
        share = (thread + turn) % threads
        start = rows * share // threads + atomic_add(counters, share, _CLAIMED, run)
        stop = min(start + run, rows * (share + 1) // threads)
        if start < stop:
            return max(start, 0), stop
    return 0, 0


@helper
def finish(counters: Counters, thread: int, finished: int, rows: int) -> bool:
    """Report this thread's rows. Thread 0 waits a moment, and learns whether all are done."""
    atomic_add(counters, 0, _FINISHED, finished)
    if thread != 0:
        return False
    for _ in range(_MOST_SPINS):  # noqa: SIM110 (Numba compiles no generators)
        if as_int(atomic_add(counters, 0, _FINISHED, 0)) == rows:
            return True
    return False
