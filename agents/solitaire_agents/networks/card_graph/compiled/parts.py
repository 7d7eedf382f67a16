"""Running a batch in parts, on threads that stay awake from one batch to the next.

Training leaves a few milliseconds between batches. A thread that sleeps through them halts its
processor, and on a virtual machine two threads were then hardly faster than one.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any

import numpy as np
from numba import types

from solitaire_agents.networks.card_graph.compiled.compiling import kernel
from solitaire_env.runtime.jit import as_int, helper
from solitaire_env.runtime.threads import thread_pool

_PATIENCE_NS = 20_000_000
_CAN_STAY_AWAKE = hasattr(os, "sched_yield") and hasattr(time, "CLOCK_MONOTONIC")

_batches = np.zeros(1, np.int64)  # how many have begun


def run_in_parts(work: Callable[[int], None], parts: int) -> None:
    """Call `work(part)` for every part at the same time."""
    if parts == 1:
        work(0)
        return
    pool, finished = thread_pool("network", parts - 1), np.zeros((parts, 1), np.int64)

    def run(part: int) -> None:
        try:
            work(part)
        finally:
            finished[part] = 1

    _batches[0] += 1
    _wait_awake(_batches, 0)  # compiles it here: a fork must not catch another thread at that
    others = [pool.submit(run, part) for part in range(1, parts)]
    for _ in others:
        pool.submit(_wait_awake, _batches, int(_batches[0]))
    try:
        run(0)
        for flag in finished[1:]:
            _wait_awake(flag, 0)
    finally:
        wait(others)
    for other in others:
        other.result()


def _wait_awake(cell: Any, value: int) -> None:
    """Return when `cell[0]` is no longer `value`, or when patience runs out."""
    if _CAN_STAY_AWAKE:
        _yield_while(cell, value, time.CLOCK_MONOTONIC, np.zeros(2, np.int64))


_sched_yield = types.ExternalFunction("sched_yield", types.intc())
_clock_gettime = types.ExternalFunction("clock_gettime", types.intc(types.intc, types.voidptr))


@kernel
def _yield_while(cell: Any, value: int, clock: int, timespec: Any) -> None:
    deadline = _nanoseconds(clock, timespec) + _PATIENCE_NS
    while cell[0] == value and _nanoseconds(clock, timespec) < deadline:
        _sched_yield()  # so any thread with real work gets this processor


@helper
def _nanoseconds(clock: int, timespec: Any) -> int:
    _clock_gettime(clock, timespec.ctypes)
    return as_int(timespec[0] * 1_000_000_000 + timespec[1])
