"""Seeding code that draws from the global generators, without disturbing the caller's draws."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

_LOCK = threading.RLock()


class RandomState:
    """States for the global generators of Python, NumPy and torch."""

    def __init__(self, seed: int) -> None:
        self._states: tuple[Any, Any, Any] = (
            random.Random(seed).getstate(),
            np.random.RandomState(seed).get_state(),
            torch.Generator().manual_seed(seed).get_state(),
        )

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Lend these states to the global generators. Threads take turns."""
        with _LOCK:
            self._swap()
            try:
                yield
            finally:
                self._swap()

    def _swap(self) -> None:
        others = random.getstate(), np.random.get_state(legacy=False), torch.get_rng_state()
        for_python, for_numpy, for_torch = self._states
        random.setstate(for_python)
        np.random.set_state(for_numpy)
        torch.set_rng_state(for_torch)
        self._states = others
