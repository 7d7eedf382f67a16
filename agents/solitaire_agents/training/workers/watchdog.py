"""Waiting for other workers without ever hanging.

A wait in gloo or in a store cannot be interrupted, so it runs on a thread of its own, and the main
thread stays free to hear signals. No fixed time-out would do, since a worker may be busy for long
in a callback or a compile. So a worker that is busy keeps a heartbeat going in the store, and a
wait fails only once that has stopped: when all the others are stopped, gone, or waiting too.
"""

import contextlib
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from solitaire_env.errors import UserError

Result = TypeVar("Result")

PATIENCE_SECONDS = 40.0
_TICK_SECONDS = 0.25
_TICKS_FOR_A_CAUSE = 4  # a process closes its sockets a moment before it ends


class WorkerError(UserError, RuntimeError):
    """A worker that failed, or was lost."""


class Watchdog:
    """Runs one worker's waits. `find_dead` says which process has ended, if it knows of one.

    Attributes:
        is_stop_requested: Whether some worker has called `request_stop`.
    """

    def __init__(self, store: Any, find_dead: Callable[[], str], gives_up: bool) -> None:
        self._store = store
        self._find_dead = find_dead
        self._gives_up = gives_up
        self._calls = queue.SimpleQueue[Callable[[], Any] | None]()
        self._outcomes = queue.SimpleQueue[Any]()
        self._closed = threading.Event()
        self._is_waiting = False
        self._heartbeats = 0
        self._has_failure = False
        self.is_stop_requested = False
        self._threads = [
            threading.Thread(target=work, daemon=True) for work in (self._serve, self._beat)
        ]
        for thread in self._threads:
            thread.start()

    def wait_for(self, call: Callable[[], Result]) -> Result:
        """What a call that waits for other workers returns; or else `WorkerError`."""
        self._is_waiting = True
        try:
            self._calls.put(call)
            outcome = self._next_outcome()
        finally:
            self._is_waiting = False
        if isinstance(outcome, Exception):
            for _ in range(_TICKS_FOR_A_CAUSE):
                self.check_alive()
                time.sleep(_TICK_SECONDS)
            raise WorkerError(f"a worker has gone, or cannot be reached: {outcome}")
        result: Result = outcome
        return result

    def wait_for_key(self, key: str) -> bytes:
        """A value of the store, as soon as some worker sets it."""

        def poll() -> bytes:
            while not self._store.check([key]):
                if self._closed.wait(0.01):
                    return b""
            return bytes(self._store.get(key))

        return self.wait_for(poll)

    def check_alive(self) -> None:
        dead = self._find_dead()
        if dead or self._has_failure:
            raise WorkerError(self._failure() or dead)

    def report_failure(self, cause: str) -> None:
        with contextlib.suppress(RuntimeError):
            self._store.set("failure", cause)

    def request_stop(self) -> None:
        if not self.is_stop_requested:
            self.is_stop_requested = True
            self._store.set("stop", "yes")

    def close(self) -> None:
        """A thread whose wait never ends is left behind."""
        self._closed.set()
        self._calls.put(None)
        for thread in self._threads:
            thread.join(_TICKS_FOR_A_CAUSE * _TICK_SECONDS)

    def _next_outcome(self) -> Any:
        # Ticks are counted and the clock is not read, since this process may be suspended too.
        heartbeats = self._heartbeats
        quiet_ticks = 0
        while not self._gives_up or quiet_ticks * _TICK_SECONDS < PATIENCE_SECONDS:
            try:
                return self._outcomes.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                self.check_alive()
            quiet_ticks = quiet_ticks + 1 if self._heartbeats == heartbeats else 0
            heartbeats = self._heartbeats
        raise WorkerError(
            f"the other workers have not answered for {PATIENCE_SECONDS:g} seconds: one is "
            "stopped, or gloo cannot connect them here. With --workers 1, it trains in one process"
        )

    def _serve(self) -> None:
        while call := self._calls.get():
            try:
                self._outcomes.put(call())
            except Exception as error:
                self._outcomes.put(error)

    def _beat(self) -> None:
        with contextlib.suppress(RuntimeError):  # the store's own machine may be the one that died
            while not self._closed.wait(_TICK_SECONDS):
                self._heartbeats = self._store.add("heartbeats", 0 if self._is_waiting else 1)
                self._has_failure = self._store.check(["failure"])
                if self._store.check(["stop"]):
                    self.is_stop_requested = True

    def _failure(self) -> str:
        with contextlib.suppress(RuntimeError):
            if self._store.check(["failure"]):
                return str(self._store.get("failure").decode())
        return ""
