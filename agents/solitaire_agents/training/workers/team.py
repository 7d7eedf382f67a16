"""The workers of one run, joined by `torch.distributed` over gloo.

They exchange tensors of numbers, and short texts through a store. Nothing is pickled. The group is
not torch's global one, so a program may train in several threads, or have a group of its own.
"""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from solitaire_env.errors import UserError

Item = TypeVar("Item")

# A worker that has died is noticed at once. This is for one that has hung, or whose machine has.
PATIENCE = datetime.timedelta(minutes=30)
_SECONDS_BETWEEN_LOOKS = 0.25


class WorkerError(UserError, RuntimeError):
    pass


class Team:
    """Worker 0 leads: it alone has the optimizer, the callbacks and the run's folder.

    Every worker must make the same exchanges in the same order. A team of one makes none.
    """

    def __init__(
        self, rank: int = 0, size: int = 1, on_machine: int = 1, store: Any = None
    ) -> None:
        self.rank, self.size, self.on_machine, self._store = rank, size, on_machine, store
        self.find_dead: Callable[[], str] = str  # says which worker has ended, and how
        self._group: Any = None
        self._looked, self._is_stopping = 0.0, False

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share_of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.size]

    def tell(self, key: str, text: str) -> None:
        if self._store:
            self._store.set(key, text)

    def hear(self, key: str) -> str:
        """What a worker tells under this key, as soon as it does."""
        while not self._store.check([key]):
            self._check_alive()
            time.sleep(0.01)
        return str(self._store.get(key).decode())

    def connect(self) -> None:
        """Wait until every worker is ready. On one machine, they listen on loopback alone."""
        if self.size == 1:
            return
        self.tell(f"ready {self.rank}", "yes")
        for rank in range(self.size):
            self.hear(f"ready {rank}")
        gloo: Any = distributed.ProcessGroupGloo
        with self._exchanging():
            if self.on_machine < self.size:
                self._group = gloo(self._store, self.rank, self.size, PATIENCE)
            else:  # torch's public way to choose the address is a variable of the whole process
                options = gloo._Options()
                options._devices = [gloo.create_device(hostname="127.0.0.1")]
                options._timeout, options._threads = PATIENCE, 1
                self._group = gloo(self._store, self.rank, self.size, options)

    def close(self) -> None:
        self._group = None

    def add_up(self, numbers: Sequence[float]) -> list[float]:
        """The sums of each worker's numbers."""
        sums = torch.tensor(numbers, dtype=torch.float64)
        self._gather(sums)
        self._spread(sums)
        return sums.tolist()

    def announce(self, numbers: Sequence[float]) -> list[float]:
        """The leader's numbers."""
        self._spread(given := torch.tensor(numbers, dtype=torch.float64))
        return given.tolist()

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Give the leader's tensors the mean of all the workers'."""
        if self._group:
            with _flattened(tensors) as flat:
                self._gather(flat)
                flat /= self.size

    def copy_leaders(self, tensors: Iterable[Tensor]) -> None:
        if self._group:
            with _flattened([*tensors]) as flat:
                self._spread(flat)

    def _gather(self, own: Tensor) -> None:
        """Add the others' tensors to the leader's, in the order of their ranks."""
        parts = {rank: torch.empty_like(own) if self.leads else own for rank in self._partners()}
        self._pass("recv" if self.leads else "send", parts)
        for part in parts.values() if self.leads else ():
            own += part

    def _spread(self, own: Tensor) -> None:
        self._pass("send" if self.leads else "recv", dict.fromkeys(self._partners(), own))

    def _partners(self) -> range:
        return range(1, self.size) if self.leads else range(1)

    def _pass(self, way: str, tensors: dict[int, Tensor]) -> None:
        """With every core busy, this takes a fraction of the time of gloo's own collectives."""
        with self._exchanging():
            for work in [getattr(self._group, way)([one], at, 0) for at, one in tensors.items()]:
                work.wait()

    def is_stopping(self, wanted: bool) -> bool:
        """For long work between exchanges: whether this worker or any other wants to stop."""
        if wanted and not self._is_stopping:
            self._is_stopping = True
            self.tell("stop", "yes")
        if self._store and time.monotonic() > self._looked + _SECONDS_BETWEEN_LOOKS:
            self._check_alive()
            self._looked = time.monotonic()
            self._is_stopping |= self._store.check(["stop"])
        return self._is_stopping

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """If the block fails, the other workers learn why."""
        try:
            yield
        except WorkerError:
            raise
        except BaseException as error:
            cause = (
                str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            )
            with contextlib.suppress(RuntimeError):
                self.tell("failure", f"worker {self.rank} failed: {cause:.500}")
            raise
        finally:
            self.close()

    def _check_alive(self) -> None:
        if cause := self._failure() or self.find_dead():
            raise WorkerError(self._failure() or cause)

    def _failure(self) -> str:
        with contextlib.suppress(RuntimeError):  # the store's own machine may be the one that died
            return (
                str(self._store.get("failure").decode()) if self._store.check(["failure"]) else ""
            )
        return ""

    @contextlib.contextmanager
    def _exchanging(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            self.close()
            for _ in range(100):  # a process closes its sockets a moment before it ends
                self._check_alive()
                time.sleep(0.01)
            raise WorkerError(f"a worker has gone, or cannot be reached: {error}") from None


@contextlib.contextmanager
def _flattened(tensors: Sequence[Tensor]) -> Iterator[Tensor]:
    """One tensor of them all, whose new values they take afterwards."""
    with torch.no_grad():
        yield (flat := torch.cat([tensor.reshape(-1) for tensor in tensors]))
        for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):  # type: ignore[no-untyped-call]
            tensor.copy_(part.view_as(tensor))
