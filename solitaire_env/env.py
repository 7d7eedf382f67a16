"""The single Gymnasium environment."""

from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from solitaire_env.batch import Tables
from solitaire_env.boards.state import load_state, save_state
from solitaire_env.engine.kernels import step_first
from solitaire_env.games.game import find_game
from solitaire_env.rendering import RENDER_FPS, RENDER_MODES, Renderer
from solitaire_env.starts import checked_seed, read_starts, start

Observation = NDArray[Any]

_INT8 = np.dtype(np.int8)


class SolitaireEnv(gym.Env[Observation, Any]):
    """One game of `"simple-simon"` or `"needle"`. The options are in docs/environments.md."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        game: str,
        *,
        observation: str = "cards",
        reward: str = "score",
        prune: bool = False,
        illegal_action: str = "ignore",
        deals: str | Iterable[int] = "train",
        deal_order: str = "random",
        render_mode: str | None = None,
    ) -> None:
        self._game = find_game(game)
        self._tables = Tables(
            self._game,
            1,
            observation=observation,
            reward=reward,
            prune=prune,
            illegal_action=illegal_action,
            deals=deals,
            deal_order=deal_order,
        )
        self._renderer = Renderer(render_mode)
        self.game, self.observation = self._game.name, observation
        self.reward, self.prune = reward, self._tables.prune
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)  # SyncVectorEnv writes to it
        self.observation_space = self._tables.space
        self.action_space = gym.spaces.Discrete(self._game.actions)
        self._actions = self._game.actions
        self._observation_form = self._tables.space.shape, self._tables.space.dtype
        self._stream_source: np.random.Generator | None = None
        self._started = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start the next deal, or the one chosen by `options["deal"]` or `options["board"]`."""
        seed, starts = checked_seed(seed), read_starts(self._game, options, 1)
        super().reset(seed=seed)
        # Deals come from the slot's own stream, which follows whatever seeds `np_random`.
        if self._stream_source is not self.np_random:
            self._stream_source = self.np_random
            self._tables.seed({0: int(self.np_random.integers(2**63)) if seed is None else seed})
        start(self._tables, self._tables.rows, starts)
        return self._begin()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._actions:
            action = self._game.checked_action(action)
        tables = self._table()
        if tables.raises:
            tables.refuse_illegal(np.array([action]))
        if tables.prune:
            tables.make_room()
        observation, mask = np.empty(*self._observation_form), np.empty(self._actions, _INT8)
        reward, terminated, won, illegal, score, deal = step_first(
            tables.slots, tables.seen, tables.settings, action, observation, mask
        )
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask,
            "is_success": won,
            "illegal_action": illegal,
            "score": score,
            "deal": deal,
        }
        return observation, reward, terminated, False, info

    def render(self) -> Any:
        frames = self._renderer.render(self._table())
        return frames[0] if frames else None

    def close(self) -> None:
        self._renderer.close()

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions may be played now."""
        return self._table().action_masks().ravel()

    def board(self) -> str:
        """The position as text, which `reset(options={"board": ...})` reads."""
        return str(self._table().board(0))

    def move_to_action(self, text: str) -> int:
        """The action for a move such as `9S-3` or `AH-F`, whether or not it is legal now."""
        return self._game.move_to_action(text)

    def action_to_move(self, action: Any) -> str:
        return self._game.action_to_move(action)

    def get_state(self) -> dict[str, Any]:
        """The position, the deal and the pruning history, as a value that JSON can hold."""
        return save_state(self._table(), 0)

    def set_state(self, state: Mapping[str, Any]) -> tuple[Observation, dict[str, Any]]:
        """Go to a state from `get_state`, and return its observation and info."""
        load_state(self._tables, 0, state)
        return self._begin()

    def _table(self) -> Tables:
        if not self._started:
            raise ResetNeeded("there is no game yet: call reset first")
        return self._tables

    def _begin(self) -> tuple[Observation, dict[str, Any]]:
        self._started = True
        if self.render_mode == "human":
            self.render()
        outcome = self._tables.observe(self._tables.rows)
        info = {
            key: values[0] if values.ndim > 1 else values.item()
            for key, values in outcome.info().items()
        }
        return outcome.observations[0], info
