"""A policy that draws its moves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Guide, probabilities
from solitaire_agents.policies.policy import NO_SEARCH, Policy, Pruning
from solitaire_env.runtime.randomness import GOLDEN, scramble

Words = NDArray[np.uint64]


class Sampler:
    """Draws each move from a guide's probabilities or, with no guide, from the allowed ones alike.

    Each row has a random stream of its own, so the rows must stay put.
    """

    def __init__(self, guide: Guide | None = None) -> None:
        self.__name__ = "random"
        self._guide = guide
        self._streams = np.zeros(0, np.uint64)

    def as_policy(self, observation: str) -> Policy:
        """The record of random play, which cannot go in circles and so needs no pruning."""
        return Policy(
            choose=self,
            name=self.__name__,
            observation=observation,
            pruning=Pruning.NEVER,
            search=NO_SEARCH,
            start_games=self.start_games,
            is_random=True,
        )

    def start_games(self, rows: NDArray[np.int64], seeds: Words) -> None:
        self._add_streams(int(rows.max()) + 1)
        self._streams[rows] = seeds

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        allowed = np.atleast_2d(masks)
        self._add_streams(len(allowed))
        self._streams += GOLDEN
        draws = scramble(self._streams[: len(allowed)])
        if self._guide is None:
            actions = _uniform_actions(allowed, draws)
        else:
            logits, _ = self._guide.consult(observations, allowed)
            actions = _weighted_actions(probabilities(logits), draws)
        chosen: NDArray[np.int64] = actions.reshape(np.shape(masks)[:-1])[()]
        return chosen

    def _add_streams(self, rows: int) -> None:
        new = np.arange(len(self._streams), rows, dtype=np.uint64)
        self._streams = np.append(self._streams, scramble(new))


def _uniform_actions(masks: NDArray[Any], draws: Words) -> NDArray[Any]:
    rows, allowed = np.divmod(np.flatnonzero(masks), masks.shape[1])
    counts = np.bincount(rows, minlength=len(masks))
    picks = (draws % np.maximum(counts, 1).astype(np.uint64)).astype(np.int64)
    listed = np.append(allowed, 0)
    actions: NDArray[Any] = listed[counts.cumsum() - counts + picks]
    return actions


def _weighted_actions(chances: NDArray[np.float64], draws: Words) -> NDArray[Any]:
    cumulative = chances.cumsum(axis=1)
    uniform = (draws >> np.uint64(12)) / 2.0**52
    actions: NDArray[Any] = (cumulative > (uniform * cumulative[:, -1])[:, None]).argmax(axis=1)
    return actions
