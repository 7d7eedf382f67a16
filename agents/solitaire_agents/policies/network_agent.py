"""An agent with a network. It scores moves and values positions, so it can guide a search."""

import dataclasses
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Scores, list_moves
from solitaire_agents.networks.header import Arrays, TrainedEnv
from solitaire_agents.networks.scorers import Scorer
from solitaire_agents.policies.agent import Agent
from solitaire_agents.policies.guide import Floats, Guide
from solitaire_agents.policies.policy import Policy
from solitaire_env.deals.sets import DealRuns
from solitaire_env.games import Game


def checksum_of(arrays: Arrays) -> int:
    return sum(zlib.crc32(array.tobytes()) for array in arrays.values())


class NetworkAgent(Agent):
    """A batched policy that plays the allowed move with the highest logit."""

    def __init__(self, game: Game, env: TrainedEnv, name: str, scorer: Scorer) -> None:
        super().__init__(game, name, env.observation, env.prune)
        self.reward = env.reward
        self._scorer = scorer
        self._checksum = 0
        self._trained_on: DealRuns = []

    def note_weights(self, arrays: Arrays, trained_on: DealRuns | None) -> None:
        """Keep what tells these weights from others, and the deals that they were trained on."""
        self._checksum = checksum_of(arrays)
        self._trained_on = trained_on or []

    def as_guide(self) -> Guide:
        return Guide(self.logits_and_values, self.observation, self.reward)

    def as_policy(self, observation: str) -> Policy:
        return dataclasses.replace(
            super().as_policy(observation),
            guide=self.as_guide(),
            checksum=self._checksum,
            trained_on=self._trained_on,
        )

    def best(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        """The action with the highest logit for each row, with no memory of the game."""
        moves, scores = self.score(observations, masks)
        return np.array(moves.actions[np.arange(len(masks)), scores.logits.argmax(1)], np.int64)

    def logits_and_values(
        self, observations: NDArray[Any], masks: NDArray[Any]
    ) -> tuple[Floats, Floats]:
        """Arrays of the shapes `(n, actions)` and `(n,)`, with `-inf` for masked actions."""
        moves, scores = self.score(np.asarray(observations), np.asarray(masks))
        return moves.spread(scores.logits, self._game.actions, -np.inf), scores.values

    def score(self, observations: NDArray[Any], masks: NDArray[Any]) -> tuple[Moves, Scores]:
        """The same, for each row's allowed actions alone."""
        self._fitting_kinds(observations, masks, [self.observation])
        moves = list_moves(masks)
        return moves, self._scorer(observations, moves)
