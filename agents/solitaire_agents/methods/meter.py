"""Counting the steps of one run, in whichever threads and processes its envs end up."""

import json
import mmap
import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from solitaire_agents.evaluation.method_runs import most_steps
from solitaire_agents.evaluation.provenance import EnvOptions
from solitaire_env.errors import BadValueError
from solitaire_env.files import write_atomically
from solitaire_env.runtime.jit import kernel_decorator
from solitaire_env.runtime.sharing import Counters, atomic_add

_SPENT, _LIMIT = range(2)


class OverBudgetError(BadValueError):
    """A run that has made more steps than it may."""


class Meter:
    """It lives in the files of a scratch folder, so that all its copies count together."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._folder = folder
        self._steps = steps
        with (folder / "cells").open("r+b") as file:
            self._cells = np.frombuffer(mmap.mmap(file.fileno(), 0), np.int64).reshape(1, -1)

    @classmethod
    def start(cls, folder: Path, steps: int) -> "Meter":
        (folder / "cells").write_bytes(np.array([0, most_steps(steps)], np.int64).tobytes())
        return cls(folder, steps)

    def __reduce__(self) -> tuple[Any, ...]:
        return Meter, (self._folder, self._steps)

    @property
    def spent(self) -> int:
        return int(self._cells[0, _SPENT])

    def count(self, steps: int) -> None:
        _add_spent(self._cells, steps)
        self.check()

    def check(self) -> None:
        if self.spent > self._cells[0, _LIMIT]:
            raise OverBudgetError(
                f"the run is over its budget: it has made {self.spent:,} steps, which is more than "
                f"5% over {self._steps:,}. Stop learning once task.spent reaches task.steps"
            )

    def lift_limit(self) -> None:
        """Once learning is over, a policy may look ahead with the task's simulator."""
        self._cells[0, _LIMIT] = sys.maxsize

    def note_options(self, options: EnvOptions) -> None:
        text = json.dumps(options)
        path = self._folder / f"{zlib.crc32(text.encode())}.json"
        if not path.exists():
            write_atomically(path, text)

    def options(self) -> list[EnvOptions]:
        """Those that the run's envs were made with, each once."""
        texts = sorted(path.read_text("utf-8") for path in self._folder.glob("*.json"))
        return [json.loads(text) for text in texts]


@kernel_decorator(Path(__file__))
def _add_spent(cells: Counters, steps: int) -> None:
    atomic_add(cells, 0, _SPENT, steps)
