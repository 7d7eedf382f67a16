"""What a policy is: `policy(observations, masks) -> actions`, on batches.

Every way to choose a move is one, a search too. It may say what it needs and is, in attributes:
`observation`, `prune`, `search` (a label for tables), and `reset(rows)` if it has a memory.
"""

from collections.abc import Callable, Iterable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from solitaire_env import Simulator
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.players import Player
from solitaire_env.spaces import OBSERVATIONS, observation_space

Policy = Callable[[NDArray[Any], NDArray[Any]], Any]
Floats = NDArray[np.float32]
GREEDY, NO_SEARCH = "greedy", "none"  # as labels


@runtime_checkable
class Guide(Protocol):
    """A policy that shows its workings, so that it can be sampled, watched or guide a beam."""

    def logits_and_values(
        self, observations: NDArray[Any], masks: NDArray[Any]
    ) -> tuple[Floats, Floats]: ...


class Agent:
    """One of our own agents. It takes any observation, and keeps out of positions that it has met.

    `observation` is the one that it reads itself, and `best` is its choice without any memory.
    """

    search = GREEDY

    def __init__(self, game: Game, name: str, observation: str, prune: bool) -> None:
        self.game, self.rules, self.__name__ = game.name, game.rules, name
        self.observation, self.prune = observation, prune
        self._game, self._simulator, self._player = game, Simulator(game), Player(game)
        self._shapes = {
            kind: observation_space(game, kind).shape for kind in (observation, *OBSERVATIONS)
        }

    def best(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        raise NotImplementedError

    def __call__(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each row; or one action, given one observation and one mask."""
        shown, allowed = np.atleast_2d(observations), np.atleast_2d(masks)
        kind, positions = self._read(shown, allowed)
        if kind != self.observation:
            flat = positions.reshape(len(shown), *self._shapes["cards"])
            shown = self._simulator.observe(flat, self.observation)
        actions = self.best(shown, self._player.fresh_moves(positions, allowed))
        return actions.reshape(np.shape(masks)[:-1])[()]

    def _read(self, shown: NDArray[Any], masks: NDArray[Any]) -> tuple[str, NDArray[np.int8]]:
        kinds = self._kinds(shown, masks, self._shapes)
        if {"cards", "grid"} <= {*kinds}:  # a grid's cells are larger than any pile's number
            kinds = [
                "grid"
                if shown[:, :: len(self._game.card_fields)].max() > self._game.piles + 1
                else "cards"
            ]
        return kinds[0], self._player.positions(shown, kinds[0])

    def _kinds(self, shown: NDArray[Any], masks: NDArray[Any], kinds: Iterable[str]) -> list[str]:
        """Those of `kinds` that have the shape of this batch."""
        fitting = [kind for kind in kinds if shown.shape == (len(masks), *self._shapes[kind])]
        if not fitting or masks.shape[1:] != (self._game.actions,):
            sizes = " or ".join(f"{self._shapes[kind][0]} ({kind!r})" for kind in kinds)
            raise BadValueError(
                f"this agent plays {self.game}: it needs observations of {sizes} and masks of "
                f"{self._game.actions}, not the shapes {shown.shape, masks.shape}"
            )
        return fitting


class Greedy:
    """Plays a guide's best move, and remembers nothing."""

    search = GREEDY

    def __init__(self, guide: Guide) -> None:
        self._guide = guide

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__name__":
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


def appraise(
    guide: Guide, observations: NDArray[Any], masks: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """The same for a search, which leans on the values."""
    logits, values = consult(guide, observations, masks)
    if not np.isfinite(values).all():
        raise BadValueError("logits_and_values gave a value that is not finite")
    return logits, values


def probabilities(logits: Floats) -> NDArray[np.float64]:
    """The softmax of each row; all zeros where no action is allowed."""
    highest = logits.max(axis=1, keepdims=True, initial=-1e30)
    odds = np.exp(logits - highest).astype(np.float64)
    shares: NDArray[np.float64] = odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)
    return shares
