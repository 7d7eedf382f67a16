"""Starting a team: in processes of our own, or among those that `torchrun` started.

A process of ours runs this project's code and imports only what it is named, so the program that
calls `train` is never run again, and needs no main guard.
"""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from torch import distributed

from solitaire_agents.training.workers.team import PATIENCE, Team

_calls = itertools.count()


def torchrun_team() -> Team | None:
    """This process's team, if `torchrun` started it with others."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        return None
    store, rank, size = next(distributed.rendezvous("env://", timeout=PATIENCE))  # type: ignore[attr-defined]
    attempt = f"solitaire {os.environ.get('TORCHELASTIC_RESTART_COUNT')} {next(_calls)}"
    own = distributed.PrefixStore(attempt, store)  # type: ignore[attr-defined]
    return Team(rank, size, int(os.environ["LOCAL_WORLD_SIZE"]), own)


def importable_name(code: Any) -> str | None:
    """The `module:name` by which another process finds this class or function; "" for None."""
    if code is None:
        return ""
    module, name = (getattr(code, part, "") for part in ("__module__", "__qualname__"))
    found: Any = sys.modules.get(module)
    has_file = getattr(found, "__spec__", None) and module != "__main__"
    for part in name.split("."):
        found = getattr(found, part, None)
    return f"{module}:{name}" if found is code and has_file else None


def joined_team(folder: str, rank: int, size: int) -> Team:
    store = distributed.FileStore(str(Path(folder, "store")), -1)  # type: ignore[attr-defined]
    return Team(rank, size, size, store)


@contextlib.contextmanager
def own_team(size: int, *code: str) -> Iterator[Team]:
    """Lead `size - 1` new processes, which import the user's `code`, and end with the block."""
    if size == 1:
        yield Team()
        return
    settings = {
        "PYTHONPATH": os.pathsep.join(one or "." for one in sys.path),
        "OMP_NUM_THREADS": "1",
    }
    with (
        tempfile.TemporaryDirectory(prefix="solitaire-") as folder,
        contextlib.ExitStack() as stack,
    ):
        command, processes = [sys.executable, "-m", "solitaire_agents.training.follower"], []
        for rank in range(1, size):
            # It ends when its input closes, and so when this process dies. In a session of its
            # own, it hears of Ctrl-C from the leader alone.
            process = subprocess.Popen(
                [*command, folder, str(rank), str(size), *code],
                stdin=subprocess.PIPE,
                env=os.environ | settings,
                start_new_session=True,
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        team = joined_team(folder, 0, size)
        team.find_dead = lambda: _first_dead(processes)
        yield team


def _first_dead(processes: list[subprocess.Popen[bytes]]) -> str:
    """Those that were killed come first, since the others may only have ended because of them."""
    ended = [
        (code, rank) for rank, one in enumerate(processes, 1) if (code := one.poll()) is not None
    ]
    if not ended:
        return ""
    code, rank = min(ended, key=lambda one: (one[0] == 0, one))
    how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}"
    return f"worker {rank} {how}"
