"""An agent with a network. It scores moves and values positions, so it can guide a search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Scores, list_moves
from solitaire_agents.networks.scorers import Scorer
from solitaire_agents.networks.weights import TrainedEnv
from solitaire_agents.policies.policy import Agent, Floats
from solitaire_env.games import Game


class NetworkAgent(Agent):
    """A batched policy that plays the allowed move with the highest logit."""

    def __init__(self, game: Game, env: TrainedEnv, name: str, scorer: Scorer) -> None:
        super().__init__(game, env.observation, env.prune)
        self.reward, self.__name__, self._scorer = env.reward, name, scorer

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        """An action for each row; or one action, given one observation and one mask."""
        moves, scores = self.score(np.atleast_2d(observations), np.atleast_2d(masks))
        best = np.take_along_axis(moves.actions, scores.logits.argmax(axis=1)[:, None], axis=1)
        actions: NDArray[np.int64] = best.astype(np.int64).reshape(np.shape(masks)[:-1])[()]
        return actions

    def logits_and_values(
        self, observations: NDArray[Any], masks: NDArray[Any]
    ) -> tuple[Floats, Floats]:
        """Arrays of the shapes `(n, actions)` and `(n,)`, with `-inf` for masked actions."""
        moves, scores = self.score(np.asarray(observations), np.asarray(masks))
        return moves.spread(scores.logits, self._game.actions, -np.inf), scores.values

    def score(self, observations: NDArray[Any], masks: NDArray[Any]) -> tuple[Moves, Scores]:
        """The same, for each row's allowed actions alone."""
        self._check(observations, masks)
        moves = list_moves(masks)
        return moves, self._scorer(observations, moves)
