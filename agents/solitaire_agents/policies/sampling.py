"""Policies that draw their moves, from a stream that depends on the seed and the deal alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Guide, consult, probabilities
from solitaire_env.runtime.randomness import GOLDEN, scramble, seed_words


class Drawing:
    """A policy with a random stream for each row, so its rows must stay put."""

    def __init__(self) -> None:
        self._streams = np.zeros(0, np.uint64)

    def follow(self, rows: NDArray[np.int64], deals: Sequence[int], seed: int) -> None:
        self._cover(int(rows.max()) + 1)
        self._streams[rows] = scramble(seed_words(deals) + seed_words([seed]))

    def _draw(self, rows: int) -> NDArray[np.uint64]:
        self._cover(rows)
        self._streams += GOLDEN
        return scramble(self._streams[:rows])  # type: ignore[no-any-return]

    def _cover(self, rows: int) -> None:
        new = np.arange(len(self._streams), rows, dtype=np.uint64)
        self._streams = np.append(self._streams, scramble(new))


class RandomAgent(Drawing):
    """Plays each allowed move with the same chance."""

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        rows = np.atleast_2d(masks)
        counts = np.count_nonzero(rows, axis=1)
        picks = self._draw(len(rows)) % np.maximum(counts, 1).astype(np.uint64)
        allowed = np.append(np.flatnonzero(rows) % rows.shape[1], 0)
        actions: NDArray[np.int64] = allowed[counts.cumsum() - counts + picks.astype(np.int64)]
        return actions.reshape(np.shape(masks)[:-1])[()]


class SamplingAgent(Drawing):
    """Draws each move from a guide's probabilities."""

    def __init__(self, guide: Guide) -> None:
        super().__init__()
        self._guide = guide

    def reset(self, rows: NDArray[np.int64]) -> None:
        if hasattr(self._guide, "reset"):
            self._guide.reset(rows)

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        running = probabilities(consult(self._guide, observations, masks)[0]).cumsum(axis=1)
        uniform = (self._draw(len(masks)) >> np.uint64(12)) / 2.0**52
        actions: NDArray[np.int64] = (running > (uniform * running[:, -1])[:, None]).argmax(axis=1)
        return actions
