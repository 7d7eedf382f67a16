"""A team of the processes that `torchrun` started.

Their store outlives a restart, and nothing in their environment numbers the restarts alike on all
machines. So each worker greets the leader with a new random token, and is answered under that
token with the name of this meeting. No key of an earlier attempt can be taken for one of this.
"""

import datetime
import ipaddress
import os
import secrets
import socket
import time
from collections.abc import Iterator
from typing import Any

from torch import distributed

from solitaire_agents.training.workers.team import LOOPBACK, GlooTeam
from solitaire_agents.training.workers.watchdog import WorkerError

# The leader's own script may have long work to do before it calls `train`.
_MINUTES_FOR_OTHERS, _MINUTES_FOR_LEADER = 5, 30


def is_under_torchrun() -> bool:
    """Whether `torchrun` started this process along with others."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def torchrun_team() -> GlooTeam:
    timeout = datetime.timedelta(minutes=_MINUTES_FOR_LEADER)
    shared, rank, size = next(distributed.rendezvous("env://", timeout=timeout))  # type: ignore[attr-defined]
    store = _welcome_others(shared, size) if rank == 0 else _greet_leader(shared, rank)
    on_machine = int(os.environ["LOCAL_WORLD_SIZE"])
    address = LOOPBACK if on_machine == size else _own_address(store, size)
    return GlooTeam(rank, size, on_machine, store, address)


def _welcome_others(shared: Any, size: int) -> Any:
    meeting = secrets.token_hex()
    store = _join(shared, meeting, 0)
    for rank in range(1, size):
        problem = f"worker {rank} has not called train. To train in one process, pass workers=1"
        for _ in _polling(_MINUTES_FOR_OTHERS, problem):
            if store.check([f"master {rank}"]):
                break
            if shared.check([f"solitaire hello {rank}"]):
                token = shared.get(f"solitaire hello {rank}").decode()
                shared.set(f"solitaire welcome {token}", meeting)
    store.set("all here", "yes")
    return store


def _greet_leader(shared: Any, rank: int) -> Any:
    token = secrets.token_hex()
    shared.set(f"solitaire hello {rank}", token)
    store = _join(shared, _wait_for(shared, f"solitaire welcome {token}"), rank)
    _wait_for(store, "all here")
    return store


def _join(shared: Any, meeting: str, rank: int) -> Any:
    """The meeting's part of the store, where this worker says how it reaches the first machine."""
    store = distributed.PrefixStore(f"solitaire {meeting}", shared)  # type: ignore[attr-defined]
    *_, address = min(socket.getaddrinfo(os.environ["MASTER_ADDR"], None))  # IPv4 comes first
    store.set(f"master {rank}", str(address[0]))
    return store


def _wait_for(store: Any, key: str) -> str:
    for _ in _polling(_MINUTES_FOR_LEADER, "some worker has not called train"):
        if store.check([key]):
            break
    return str(store.get(key).decode())


def _polling(minutes: float, problem: str) -> Iterator[None]:
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        yield
        time.sleep(0.01)
    raise WorkerError(f"after {minutes} minutes under torchrun, {problem}")


def _own_address(store: Any, size: int) -> str | None:
    """The address from which this machine reaches the first, unless the user names an interface.

    Gloo would take what the host's name resolves to, which on Debian is a loopback address. The
    first machine may know itself only by such a one, so it goes by how the others know it.
    """
    if "GLOO_SOCKET_IFNAME" in os.environ:
        return None
    known_as = (store.get(f"master {rank}").decode() for rank in reversed(range(size)))
    master = next((one for one in known_as if not ipaddress.ip_address(one).is_loopback), None)
    if master is None:
        return LOOPBACK
    family = socket.AF_INET6 if ":" in master else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((master, int(os.environ["MASTER_PORT"])))  # which sends nothing
        return str(probe.getsockname()[0])
