"""What our own agents share: they read any observation, and keep out of positions they have met."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import GREEDY, Policy, Pruning
from solitaire_env import Simulator
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.players import PositionReader, RecentGames
from solitaire_env.spaces import OBSERVATIONS, observation_space

_TOLERANCE = 0.01  # features may have been stored in half precision


class Agent:
    """An agent that plays in any env of its game, singly or in batches.

    `observation` is the one that it reads itself, and `best` is its choice without any memory.
    """

    search = GREEDY

    def __init__(self, game: Game, name: str, observation: str, prune: bool) -> None:
        self.__name__ = name
        self.game = game.name
        self.rules = game.rules
        self.observation = observation
        self.prune = prune
        self._game = game
        self._simulator = Simulator(game)
        self._reader = PositionReader(game)
        self._recent_games = RecentGames(game)
        kinds = (observation, *OBSERVATIONS)
        self._shapes = {kind: observation_space(game, kind).shape for kind in kinds}

    def best(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        raise NotImplementedError

    def as_policy(self, observation: str) -> Policy:
        """Its record, for playing from this observation."""
        # Rollouts keep each game in its slot, and so can avoid repeats at less cost.
        is_own = observation == self.observation
        return Policy(
            choose=self.best if is_own else self,
            name=self.__name__,
            observation=observation,
            pruning=Pruning.ALWAYS if self.prune else Pruning.AUTO,
            avoids_repeats=is_own,
            search=self.search,
        )

    def __call__(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each row; or one action, given one observation and one mask."""
        batch = np.atleast_2d(observations)
        allowed = np.atleast_2d(masks) != 0
        kind = self._kind_of(batch, allowed)
        actions = np.zeros(len(batch), np.int64)
        can_move = allowed.any(axis=1)
        if can_move.any():
            rows = slice(None) if can_move.all() else can_move
            actions[rows] = self._choose(batch[rows], allowed[rows], kind)
        return actions.reshape(np.shape(masks)[:-1])[()]

    def _choose(self, observations: NDArray[Any], masks: Any, kind: str) -> NDArray[np.int64]:
        positions = self._reader.positions(observations, kind)
        if not shows_positions(self._simulator, observations, kind, positions):
            raise BadValueError(
                f"this agent plays {self.game}, and these {kind!r} observations are no positions "
                "of it: they come from an env with other rules, or from a wrapper that changes "
                "them, such as NormalizeObservation"
            )
        is_illegal = masks & ~self._simulator.masks(positions)
        if is_illegal.any() and not masks[is_illegal.any(axis=1)].all():
            raise BadValueError(
                f"this agent plays {self.game}, and a mask allows a move that is illegal there: it "
                "comes from an env with other rules, or belongs to another observation"
            )
        if kind != self.observation:
            observations = self._simulator.observe(positions, self.observation)
        keys = self._simulator.keys(positions).tolist()
        actions = self.best(observations, self._recent_games.fresh_moves(positions, keys, masks))
        self._recent_games.note_moves(actions)
        return actions

    def _kind_of(self, observations: NDArray[Any], masks: NDArray[Any]) -> str:
        kinds = self._fitting_kinds(observations, masks, self._shapes)
        if "cards" not in kinds or "grid" not in kinds:
            return kinds[0]
        # These two have the same size here, but a grid's cells are larger than any pile's number.
        piles = observations[:, :: len(self._game.card_fields)]
        return "grid" if piles.max(initial=0) > self._game.piles + 1 else "cards"

    def _fitting_kinds(
        self, observations: NDArray[Any], masks: NDArray[Any], kinds: Iterable[str]
    ) -> list[str]:
        """Those of `kinds` that have the shape of this batch, of which there must be one."""
        rows = len(masks)
        fitting = [kind for kind in kinds if observations.shape == (rows, *self._shapes[kind])]
        if not fitting or masks.shape[1:] != (self._game.actions,):
            sizes = " or ".join(f"{self._shapes[kind][0]} ({kind!r})" for kind in kinds)
            raise BadValueError(
                f"this agent plays {self.game}: it needs observations of {sizes} and masks of "
                f"{self._game.actions}, not the shapes {observations.shape, masks.shape}"
            )
        return fitting


def shows_positions(
    simulator: Simulator, observations: NDArray[Any], kind: str, positions: NDArray[np.int8]
) -> bool:
    """Whether the positions that were read from some observations are valid, and give those."""
    try:
        true = simulator.observe(positions, kind)
    except BadValueError:
        return False
    return np.array_equal(observations, true) or np.allclose(observations, true, 0, _TOLERANCE)
