"""Positions from lost games, to start new ones from."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from solitaire_env import Simulator
from solitaire_env.simulator import Positions

_MOST_KEPT = 20_000


class Setbacks:
    """The positions after each move that paid, in the latest games that these slots lost."""

    def __init__(self, simulator: Simulator, slots: int) -> None:
        self._simulator = simulator
        self._trails: list[list[bytes]] = [[] for _ in range(slots)]
        self._kept = deque[bytes](maxlen=_MOST_KEPT)

    def __len__(self) -> int:
        return len(self._kept)

    def follow(self, slots: NDArray[np.int64], positions: Positions) -> None:
        for slot in slots.tolist():
            self._trails[slot].append(positions[slot].tobytes())

    def end(self, slot: int, is_lost: bool) -> None:
        self._kept += self._trails[slot] if is_lost else []
        self._trails[slot] = []

    def draw(self, count: int, rng: np.random.Generator) -> list[str]:
        """Boards whose unseen cards are dealt anew: the true ones are likely to be unlucky."""
        drawn = [np.frombuffer(self._kept[one], np.int8) for one in rng.choice(len(self), count)]
        seen = self._simulator.observe(drawn, "cards")
        return self._simulator.boards(self._simulator.guess(seen, int(rng.integers(2**62))))
