"""Putting off a request to stop until the work is saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# What schedulers send. These are left to a program that handles or ignores them.
_IF_UNHANDLED = ("SIGUSR1", "SIGUSR2", "SIGXCPU")


class Signals:
    """The first signal asks the run to stop after its update. A second one does not wait for that.

    Attributes:
        number: That of the first signal, or 0.
    """

    def __init__(self) -> None:
        self.number = 0
        self._count = 0
        self._is_interruptible = False

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """A signal that comes within the block takes effect when the block has ended."""
        previous = {number: signal.signal(number, self._receive) for number in _stopping_signals()}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if self.number:
            raise self._exception()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Only within this does a second signal raise at once, so that none cuts a save short."""
        self._is_interruptible = True
        try:
            self._interrupt_if_urged()
            yield
        finally:
            self._is_interruptible = False

    def _receive(self, number: int, _frame: object) -> None:
        self.number = self.number or number
        self._count += 1
        self._interrupt_if_urged()

    def _interrupt_if_urged(self) -> None:
        if self._count > 1 and self._is_interruptible:
            self._is_interruptible = False
            raise self._exception()

    def _exception(self) -> BaseException:
        return (
            KeyboardInterrupt() if self.number == signal.SIGINT else SystemExit(128 + self.number)
        )


def _stopping_signals() -> list[int]:
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers: list[int] = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    others = [getattr(signal, name) for name in _IF_UNHANDLED if hasattr(signal, name)]
    return numbers + [number for number in others if signal.getsignal(number) == signal.SIG_DFL]
