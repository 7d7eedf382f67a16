"""A policy that draws its moves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import NO_SEARCH, Guide, consult, probabilities
from solitaire_env.runtime.randomness import GOLDEN, scramble, seed_words


class Sampler:
    """Draws each move from a guide's probabilities or, with no guide, from the allowed ones alike.

    Each row has a random stream of its own, so the rows must stay put.
    """

    def __init__(self, guide: Guide | None = None) -> None:
        self.__name__, self.search = "random", None if guide else NO_SEARCH
        self.observation = getattr(guide, "observation", None)
        self.guide, self._streams = guide, np.zeros(0, np.uint64)

    def follow(self, rows: NDArray[np.int64], games: Sequence[int], seed: int) -> None:
        """Start the streams of these rows from the seed and from a number for each game."""
        self._cover(int(rows.max()) + 1)
        self._streams[rows] = scramble(seed_words(games) + seed_words([seed]))

    def reset(self, rows: NDArray[np.int64]) -> None:
        if self.guide is not None and hasattr(self.guide, "reset"):
            self.guide.reset(rows)

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        rows = np.atleast_2d(masks)
        self._cover(len(rows))
        self._streams += GOLDEN
        draws = scramble(self._streams[: len(rows)])
        actions: NDArray[np.int64]
        if self.guide is None:
            counts = np.count_nonzero(rows, axis=1)
            picks = (draws % np.maximum(counts, 1).astype(np.uint64)).astype(np.int64)
            allowed = np.append(np.flatnonzero(rows) % rows.shape[1], 0)
            actions = allowed[counts.cumsum() - counts + picks]
        else:
            running = probabilities(consult(self.guide, observations, rows)[0]).cumsum(axis=1)
            uniform = (draws >> np.uint64(12)) / 2.0**52
            actions = (running > (uniform * running[:, -1])[:, None]).argmax(axis=1)
        chosen: NDArray[np.int64] = actions.reshape(np.shape(masks)[:-1])[()]
        return chosen

    def _cover(self, rows: int) -> None:
        new = np.arange(len(self._streams), rows, dtype=np.uint64)
        self._streams = np.append(self._streams, scramble(new))
