"""What a policy is."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.spaces import observation_space

Policy = Callable[[NDArray[Any], NDArray[Any]], Any]
Floats = NDArray[np.float32]


@runtime_checkable
class Guide(Protocol):
    """A policy that shows its workings, so that it can be sampled, watched or guide a beam."""

    def logits_and_values(
        self, observations: NDArray[Any], masks: NDArray[Any]
    ) -> tuple[Floats, Floats]: ...


class Agent:
    """One of our own policies, which reads one observation of one game."""

    def __init__(self, game: Game, observation: str, prune: bool) -> None:
        self.game, self.rules, self.observation, self.prune = (
            game.name,
            game.rules,
            observation,
            prune,
        )
        self._game = game
        self._observation_shape = observation_space(game, observation).shape

    def _check(self, observations: NDArray[Any], masks: NDArray[Any]) -> None:
        wanted = (len(masks), *self._observation_shape), (len(masks), self._game.actions)
        if (observations.shape, masks.shape) != wanted:
            raise BadValueError(
                f"this agent plays {self.game} from the {self.observation!r} observation: it needs "
                f"the shapes {wanted}, not {observations.shape, masks.shape}"
            )


class Greedy:
    """Plays the best move of a guide that is not callable itself."""

    def __init__(self, guide: Guide) -> None:
        self._guide = guide

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._guide, name)

    def logits_and_values(
        self, observations: NDArray[Any], masks: NDArray[Any]
    ) -> tuple[Floats, Floats]:
        return self._guide.logits_and_values(observations, masks)

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> Any:
        return consult(self._guide, observations, masks)[0].argmax(axis=1)


def consult(
    guide: Guide, observations: NDArray[Any], masks: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """A guide's logits and values, checked, with `-inf` for masked actions."""
    scores: Any = guide.logits_and_values(observations, masks)  # which may be tensors
    logits, values = (
        np.array(
            part.float().numpy(force=True) if hasattr(part, "detach") else part,
            np.float32,
            order="C",
        )
        for part in scores
    )
    if (logits.shape, values.shape) != (masks.shape, masks.shape[:1]):
        raise BadValueError(
            f"logits_and_values must return arrays of the shapes {masks.shape} and "
            f"{masks.shape[:1]}, not {logits.shape} and {values.shape}"
        )
    if np.isnan(logits[masks]).any():
        raise BadValueError("logits_and_values gave an allowed action a logit that is not a number")
    return np.where(masks, logits.clip(-1e30, 1e30), np.float32(-np.inf)), values


def probabilities(logits: Floats) -> NDArray[np.float64]:
    """The softmax of each row; all zeros where no action is allowed."""
    highest = logits.max(axis=1, keepdims=True, initial=-1e30)
    odds = np.exp(logits - highest).astype(np.float64)
    shares: NDArray[np.float64] = odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)
    return shares
