"""A team of processes that `train` starts itself.

Such a process runs this project's code and imports only what it is named, so the program that calls
`train` is never run again, and needs no main guard.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from torch import distributed

from solitaire_agents.training.workers.team import GlooTeam, Team

Process = subprocess.Popen[bytes]


def local_team(folder: str, rank: int, size: int, **options: Any) -> GlooTeam:
    """A worker's place in the team that meets in this folder."""
    store = distributed.FileStore(str(Path(folder, "store")), -1)  # type: ignore[attr-defined]
    return GlooTeam(rank, size, size, store, **options)


@contextlib.contextmanager
def own_team(size: int) -> Iterator[Team]:
    """Lead `size - 1` new processes, which end with the block."""
    if size == 1:
        yield Team()
        return
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="solitaire-"))
        processes: list[Process] = []
        team = local_team(folder, 0, size, find_dead=lambda: _first_dead(processes))
        stack.enter_context(team.at_work())
        for rank in range(1, size):
            processes.append(stack.enter_context(_start(folder, rank, size)))
            stack.callback(processes[-1].kill)
        yield team


def _start(folder: str, rank: int, size: int) -> Process:
    """It has this process's import path and no more: `-P` leaves the current folder out."""
    path = [entry or "." for entry in sys.path if isinstance(entry, str)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path), "OMP_NUM_THREADS": "1"}
    environment.pop("MPLBACKEND", None)  # it draws nothing
    command = [sys.executable, "-P", "-m", "solitaire_agents.training.worker"]
    # It ends when its input closes, and so when this process dies. In a session of its own, it
    # hears of Ctrl-C from the leader alone.
    return subprocess.Popen(
        [*command, folder, str(rank), str(size)],
        stdin=subprocess.PIPE,
        env=environment,
        start_new_session=True,
    )


def _first_dead(processes: list[Process]) -> str:
    """Those that were killed come first, since the others may only have ended because of them."""
    codes = {rank: process.poll() for rank, process in enumerate(processes, 1)}
    ended = [(code, rank) for rank, code in codes.items() if code is not None]
    if not ended:
        return ""
    code, rank = min(ended, key=lambda one: (one[0] == 0, one))
    how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}"
    return f"worker {rank} {how}"
