"""The workers of one run, joined by `torch.distributed` over gloo.

They exchange tensors of numbers, and texts through a store. Nothing is pickled. The group is not
torch's global one, so a program may train in several threads, or have a group of its own.
"""

import contextlib
import datetime
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from solitaire_agents.training.workers.watchdog import Watchdog, WorkerError
from solitaire_env.errors import UserError

Item = TypeVar("Item")

LOOPBACK = "127.0.0.1"
_GLOO_TIMEOUT = datetime.timedelta(days=7)  # the watchdog decides when to give up
_PIECE_BYTES = 2**22  # a value of a `TCPStore` holds at most twice this


class Team:
    """A team of one, which has nobody to exchange anything with.

    Worker 0 leads: it alone steps the optimizer, and has the callbacks and the run's folder. Every
    worker must make the same exchanges in the same order.
    """

    rank = 0
    size = 1
    on_machine = 1  # how many of the workers share this one's cores

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share_of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.size]

    def connect(self) -> None:
        """Wait until every worker is ready to exchange tensors."""

    def broadcast_text(self, key: str, text: str = "") -> str:
        """The leader's text. This needs no `connect`."""
        return text

    def all_reduce(self, numbers: Sequence[float]) -> list[float]:
        """The sums of each worker's numbers."""
        return [float(number) for number in numbers]

    def broadcast_numbers(self, numbers: Sequence[float]) -> list[float]:
        """The leader's numbers."""
        return [float(number) for number in numbers]

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Give the leader's tensors the mean of all the workers'."""

    def broadcast(self, tensors: Iterable[Tensor]) -> None:
        """Give every worker's tensors the values of the leader's."""

    def is_stopping(self, wanted: bool) -> bool:
        """For long work between exchanges: whether this worker or any other wants to stop."""
        return wanted


class GlooTeam(Team):
    """Several workers. Each listens at its `address`, or with None wherever gloo chooses."""

    def __init__(
        self,
        rank: int,
        size: int,
        on_machine: int,
        store: Any,
        address: str | None = LOOPBACK,
        find_dead: Callable[[], str] = lambda: "",
        gives_up: bool = True,
    ) -> None:
        self.rank = rank
        self.size = size
        self.on_machine = on_machine
        self._store = store
        self._address = address
        self._watchdog = Watchdog(store, find_dead, gives_up)
        self._group: Any = None

    @contextlib.contextmanager
    def at_work(self) -> Iterator[None]:
        """Leave the team after the block. If that fails, the other workers learn why."""
        try:
            yield
        except WorkerError:
            raise
        except BaseException as error:
            kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
            self._watchdog.report_failure(f"worker {self.rank} failed: {kind}{error!s:.500}")
            raise
        finally:
            self._group = None
            self._watchdog.close()

    def connect(self) -> None:
        self._store.set(f"ready {self.rank}", "yes")
        for rank in range(self.size):
            self._watchdog.wait_for_key(f"ready {rank}")
        self._group = self._watchdog.wait_for(self._new_group)

    def _new_group(self) -> Any:
        gloo: Any = distributed.ProcessGroupGloo
        if self._address is None:
            return gloo(self._store, self.rank, self.size, _GLOO_TIMEOUT)
        # Torch's public way to choose the address is a variable of the whole process.
        options = gloo._Options()
        options._devices = [gloo.create_device(hostname=self._address)]
        options._timeout = _GLOO_TIMEOUT
        options._threads = 1
        return gloo(self._store, self.rank, self.size, options)

    def broadcast_text(self, key: str, text: str = "") -> str:
        if self.leads:
            data = text.encode()
            offsets = range(0, len(data), _PIECE_BYTES)
            for piece, offset in enumerate(offsets):
                self._store.set(f"{key} {piece}", data[offset : offset + _PIECE_BYTES])
            self._store.set(key, str(len(offsets)))
            return text
        pieces = range(int(self._watchdog.wait_for_key(key)))
        return b"".join(self._watchdog.wait_for_key(f"{key} {piece}") for piece in pieces).decode()

    def all_reduce(self, numbers: Sequence[float]) -> list[float]:
        sums = torch.tensor(numbers, dtype=torch.float64)

        def exchange() -> None:
            self._add_to_leader(sums)
            self._copy_from_leader(sums)

        self._watchdog.wait_for(exchange)
        return sums.tolist()

    def broadcast_numbers(self, numbers: Sequence[float]) -> list[float]:
        given = torch.tensor(numbers, dtype=torch.float64)
        self.broadcast([given])
        return given.tolist()

    def average(self, tensors: Sequence[Tensor]) -> None:
        with _flattened(tensors) as flat:
            self._watchdog.wait_for(functools.partial(self._add_to_leader, flat))
            flat /= self.size

    def broadcast(self, tensors: Iterable[Tensor]) -> None:
        with _flattened(list(tensors)) as flat:
            self._watchdog.wait_for(functools.partial(self._copy_from_leader, flat))

    def is_stopping(self, wanted: bool) -> bool:
        self._watchdog.check_alive()
        if wanted:
            self._watchdog.request_stop()
        return self._watchdog.is_stop_requested

    # With every core busy, these two take a fraction of the time of gloo's own collectives.

    def _add_to_leader(self, own: Tensor) -> None:
        """The sum is in the order of the ranks, so that a run can be repeated."""
        if not self.leads:
            self._group.send([own], 0, 0).wait()
            return
        parts = {rank: torch.empty_like(own) for rank in range(1, self.size)}
        _wait_for_all([self._group.recv([part], rank, 0) for rank, part in parts.items()])
        for part in parts.values():
            own += part

    def _copy_from_leader(self, own: Tensor) -> None:
        if self.leads:
            _wait_for_all([self._group.send([own], rank, 0) for rank in range(1, self.size)])
        else:
            self._group.recv([own], 0, 0).wait()


def _wait_for_all(transfers: list[Any]) -> None:
    for transfer in transfers:
        transfer.wait()


@contextlib.contextmanager
def _flattened(tensors: Sequence[Tensor]) -> Iterator[Tensor]:
    """One tensor of them all, whose new values they take afterwards."""
    with torch.no_grad():
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        yield flat
        parts = flat.split([tensor.numel() for tensor in tensors])  # type: ignore[no-untyped-call]
        for tensor, part in zip(tensors, parts, strict=True):
            tensor.copy_(part.view_as(tensor))
