"""Agents with a network. They score moves and value positions, so they can guide a search."""

import abc
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks.card_graph.compiled.batch import (
    UNLISTED,
    Moves,
    Pass,
    Scores,
    aligned_copy,
    list_moves,
)
from solitaire_agents.networks.card_graph.layout import Weights
from solitaire_agents.policies.weights import Trained, mlp_layers
from solitaire_env.games.game import Game, find_game
from solitaire_env.runtime.threads import usable_cores
from solitaire_env.spaces import observation_space


class NetworkAgent(abc.ABC):
    """A batched policy that plays the allowed move with the highest logit."""

    def __init__(self, game: Game, observation: str, prune: bool, reward: str) -> None:
        self.game, self.observation, self.prune, self.reward = game.name, observation, prune, reward
        self._game = game
        self._observation_shape = observation_space(game, observation).shape

    @abc.abstractmethod
    def _score(self, observations: NDArray[Any], moves: Moves) -> Scores: ...

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        """An action for each row; or one action, given one observation and one mask."""
        moves, scores = self.score(np.atleast_2d(observations), np.atleast_2d(masks))
        best = np.take_along_axis(moves.actions, scores.logits.argmax(axis=1)[:, None], axis=1)
        actions: NDArray[np.int64] = best.astype(np.int64).reshape(np.shape(masks)[:-1])[()]
        return actions

    def score(self, observations: NDArray[Any], masks: NDArray[Any]) -> tuple[Moves, Scores]:
        wanted = (len(masks), *self._observation_shape), (len(masks), self._game.actions)
        if (observations.shape, masks.shape) != wanted:
            raise ValueError(
                f"this agent plays {self.game} from the {self.observation!r} observation: it needs "
                f"the shapes {wanted}, not {observations.shape, masks.shape}"
            )
        moves = list_moves(masks)
        return moves, self._score(observations, moves)


class CardGraphAgent(NetworkAgent):
    def __init__(self, trained: Trained, threads: int | None = None) -> None:
        env = trained.header.env
        super().__init__(find_game(trained.header.game), "features", env.prune, env.reward)
        arrays = (trained.arrays[f"graph.{name}"] for name in Weights._fields)
        self.weights = aligned_copy(Weights(*arrays))
        self._threads = threads

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, weights=aligned_copy(state["weights"]))

    def _score(self, observations: NDArray[Any], moves: Moves) -> Scores:
        threads = self._threads or usable_cores()
        return Pass(self._game, self.weights, observations, moves, threads).scores


class MlpAgent(NetworkAgent):
    """Stable-Baselines3's stock policy, in NumPy."""

    def __init__(self, trained: Trained) -> None:
        env = trained.header.env
        super().__init__(find_game(trained.header.game), env.observation, env.prune, env.reward)
        # In float64, the rounding that varies with the size of a batch does not change a choice.
        self._arrays = {name: array.astype(np.float64) for name, array in trained.arrays.items()}
        self._depth = trained.header.network.rounds

    def _score(self, observations: NDArray[Any], moves: Moves) -> Scores:
        logits = self._run(mlp_layers("policy", self._depth), observations)
        return listed_scores(
            logits, self._run(mlp_layers("value", self._depth), observations), moves
        )

    def _run(self, layers: list[str], values: NDArray[Any]) -> NDArray[Any]:
        for layer in layers:
            values = values @ self._arrays[f"{layer}.weight"].T + self._arrays[f"{layer}.bias"]
            values = values if layer == layers[-1] else np.tanh(values)
        return values


def listed_scores(logits: NDArray[Any], values: NDArray[Any], moves: Moves) -> Scores:
    """The scores of `moves`, from a logit for every action."""
    listed = np.take_along_axis(logits, moves.actions, axis=1).astype(np.float32)
    listed[np.arange(listed.shape[1]) >= moves.counts[:, None]] = UNLISTED
    return Scores(listed, values.astype(np.float32).ravel())


def agent_of(trained: Trained, threads: int | None = None) -> NetworkAgent:
    if trained.header.network.kind == "mlp":
        return MlpAgent(trained)
    return CardGraphAgent(trained, threads)
