"""An agent with a network. It scores moves and values positions, so it can guide a search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Scores, list_moves
from solitaire_agents.networks.header import TrainedEnv
from solitaire_agents.networks.scorers import Scorer
from solitaire_agents.policies.policy import Agent, Floats
from solitaire_env.games import Game


class NetworkAgent(Agent):
    """A batched policy that plays the allowed move with the highest logit."""

    def __init__(self, game: Game, env: TrainedEnv, name: str, scorer: Scorer) -> None:
        super().__init__(game, name, env.observation, env.prune)
        self.reward, self._scorer = env.reward, scorer
        self.checksum = 0  # of its weights, where those are fixed

    def best(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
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
        self._kinds(observations, masks, [self.observation])
        moves = list_moves(masks)
        return moves, self._scorer(observations, moves)
