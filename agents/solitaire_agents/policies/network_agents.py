"""Agents with a network. They score moves and value positions, so they can guide a search."""

import abc
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks import mlp
from solitaire_agents.networks.card_graph.compiled.batch import (
    Moves,
    Pass,
    Scores,
    aligned_copy,
    list_moves,
)
from solitaire_agents.networks.card_graph.layout import MASKED, Weights
from solitaire_agents.networks.weights import Trained, TrainedEnv
from solitaire_agents.policies.policy import Agent, Floats
from solitaire_env.games import Game
from solitaire_env.runtime.threads import usable_cores


class NetworkAgent(Agent, abc.ABC):
    """A batched policy that plays the allowed move with the highest logit."""

    def __init__(self, game: Game, env: TrainedEnv) -> None:
        super().__init__(game, env.observation, env.prune)
        self.reward = env.reward

    @abc.abstractmethod
    def _score(self, observations: NDArray[Any], moves: Moves) -> Scores: ...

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
        return moves, self._score(observations, moves)


class CardGraphAgent(NetworkAgent):
    def __init__(self, game: Game, trained: Trained, threads: int | None = None) -> None:
        super().__init__(game, trained.header.env)
        self.weights, self._threads = aligned_copy(Weights(**trained.own_names())), threads

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, weights=aligned_copy(state["weights"]))

    def _score(self, observations: NDArray[Any], moves: Moves) -> Scores:
        threads = self._threads or usable_cores()
        return Pass(self._game, self.weights, observations, moves, threads).scores


class MlpAgent(NetworkAgent):
    def __init__(self, game: Game, trained: Trained) -> None:
        super().__init__(game, trained.header.env)
        # In float64, the rounding that varies with the size of a batch does not change a choice.
        self._arrays = {name: array.astype(np.float64) for name, array in trained.arrays.items()}
        self._depth = trained.header.network.rounds

    def _score(self, observations: NDArray[Any], moves: Moves) -> Scores:
        logits = mlp.run(self._arrays, "policy", self._depth, observations)
        return listed_scores(
            logits, mlp.run(self._arrays, "value", self._depth, observations), moves
        )


def listed_scores(logits: NDArray[Any], values: NDArray[Any], moves: Moves) -> Scores:
    """The scores of `moves`, from a logit for every action."""
    listed = np.take_along_axis(logits, moves.actions, axis=1).astype(np.float32)
    listed[np.arange(listed.shape[1]) >= moves.counts[:, None]] = MASKED
    return Scores(listed, values.astype(np.float32).ravel())
