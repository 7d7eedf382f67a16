"""The single Gymnasium environment."""

from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from solitaire_env.batch import Batch, checked_action
from solitaire_env.deals import Deals
from solitaire_env.games import GameLike, find_game
from solitaire_env.listed_batch import ListedBatch, new_batch
from solitaire_env.options import FixedOptions
from solitaire_env.registration import just_made
from solitaire_env.rendering import RENDER_FPS, RENDER_MODES, Renderer
from solitaire_env.starts import checked_seed, read_starts
from solitaire_env.state import load_state, save_state

Observation = NDArray[Any]

_INT8 = np.dtype(np.int8)


class SolitaireEnv(FixedOptions, gym.Env[Observation, Any]):
    """One game, which `gym.make` wraps. The options are in the manual, under Environments.

    `game` is a shipped game's name, the path of a rules file, or a dict of rules. The env keeps
    the name as `game`, and the dict as `rules`.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        game: GameLike,
        *,
        observation: str = "cards",
        reward: str = "score",
        prune: bool = False,
        illegal_action: str = "ignore",
        deals: Deals = "train",
        deal_order: str = "random",
        head_start: int | Iterable[int] = 0,
        boards: Iterable[str] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._game = find_game(game)
        self._batch = new_batch(
            self._game,
            1,
            observation=observation,
            reward=reward,
            prune=prune,
            illegal_action=illegal_action,
            deals=deals,
            deal_order=deal_order,
            head_start=head_start,
            boards=boards,
        )
        self._renderer = Renderer(render_mode)
        self.game = self._game.name
        self.rules = self._game.rules
        self.observation = observation
        self.reward = reward
        self.prune = self._batch.prune
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)  # SyncVectorEnv writes to it
        self.observation_space = self._batch.space
        self.action_space = gym.spaces.Discrete(self._batch.actions)
        self._actions = self._batch.actions
        self._listed = self._batch if isinstance(self._batch, ListedBatch) else None
        self._observation_form = self._batch.space.shape, self._batch.space.dtype
        self._stream_source: np.random.Generator | None = None
        self._started = False
        self._fix_options(**self._batch.options)
        just_made.limit = self._game.move_limit

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start the next deal, or the one chosen by `options["deal"]` or `options["board"]`.

        Returns:
            The observation and the info.
        """
        seed = checked_seed(seed)
        starts = read_starts(self._game, options, 1)
        with self._batch.lock:
            super().reset(seed=seed)
            # Deals come from the slot's own stream, which follows whatever seeds `np_random`.
            if self._stream_source is not self.np_random:
                self._stream_source = self.np_random
                self._batch.seed({0: int(self.np_random.integers(2**63)) if seed is None else seed})
            self._batch.start(self._batch.rows, starts)
            return self._begin()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Make a move.

        Returns:
            The observation, the reward, `terminated`, `truncated` and the info.
        """
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._actions:
            action = checked_action(self._actions, action)
        batch = self._started_batch()
        observation = np.empty(*self._observation_form)
        mask = np.empty(self._actions, _INT8)
        with batch.lock:
            if batch.raises:
                batch.refuse_illegal(np.array([action]))
            if batch.prune:
                batch.make_room()
            outcome = batch.step_first(action, observation, mask)
        reward, terminated, won, illegal, score, deal = outcome
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": mask,
            "is_success": won,
            "illegal_action": illegal,
            "score": score,
            "deal": deal,
        }
        if self._listed is not None:
            info["moves"] = batch.listed.flatten()
        return observation, reward, terminated, False, info

    def render(self) -> Any:
        frames = self._renderer.render(self._started_batch())
        return frames[0] if frames else None

    def close(self) -> None:
        self._renderer.close()

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions may be played now."""
        return self._started_batch().action_masks().ravel()

    def position(self) -> NDArray[np.int8]:
        """The position as a `Simulator` takes it: `"cards"` with every card, unseen ones too."""
        return self._started_batch().positions().ravel()

    def board(self) -> str:
        """The position as text, with every card. `reset(options={"board": ...})` reads it."""
        return str(self._started_batch().board(0))

    def move_to_action(self, text: str) -> int:
        """The action for a move such as `9S-3` or `ah f`, whether or not it is legal now.

        A card onto a card, as in `5d-6c`, is looked up in the position. So is every move in a game
        with copies, as in `5:7H-3`. Under `"moves"` it is the move's row, which it must have.
        """
        if self._listed:
            view = self._started_batch().view(0)
            allowed = np.isin(np.arange(self._game.actions), self._listed.listed[0])
            return self._listed.row_of_action(view.action_of(self._game.read_move(text), allowed))
        is_onto_card = self._started and self._game.read_move(text).onto is not None
        if self._game.copies == 1 and not is_onto_card:
            return self._game.label_of(text)
        view = self._started_batch().view(0)
        return view.action_of(self._game.read_move(text), self.action_masks())

    def action_to_move(self, action: Any) -> str:
        """The text of an action, such as `9S-3`. With copies it depends on the position."""
        number = checked_action(self._actions, action)
        if self._listed:
            self._started_batch()
            number = self._listed.action_in_row(number)
        if self._game.copies == 1:
            return self._game.move_names[number]
        return self._started_batch().view(0).move_name(number)

    def get_state(self) -> dict[str, Any]:
        """The position, the deal and the pruning history, as a value that JSON can hold."""
        return save_state(self._started_batch(), 0)

    def set_state(self, state: Mapping[str, Any]) -> tuple[Observation, dict[str, Any]]:
        """Go to a state from `get_state`, and return its observation and info."""
        with self._batch.lock:
            load_state(self._batch, 0, state)
            return self._begin()

    def _started_batch(self) -> Batch:
        if not self._started:
            raise ResetNeeded("there is no game yet: call reset first")
        return self._batch

    def _begin(self) -> tuple[Observation, dict[str, Any]]:
        self._started = True
        if self.render_mode == "human":
            self.render()
        outcome = self._batch.observe()
        info = {
            key: values[0] if values.ndim > 1 else values.item()
            for key, values in outcome.info().items()
        }
        return outcome.observations[0], info
