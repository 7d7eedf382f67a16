"""The native Gymnasium vector environment."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from solitaire_env.batch import Batch, Outcome, Rows
from solitaire_env.deals import Deals
from solitaire_env.errors import BadValueError
from solitaire_env.games import GameLike, find_game
from solitaire_env.listed_batch import new_batch
from solitaire_env.options import FixedOptions
from solitaire_env.registration import GAMES_OWN_LIMIT, GamesOwnLimit
from solitaire_env.rendering import RENDER_FPS, RENDER_MODES, Renderer
from solitaire_env.starts import checked_seed, one_per_slot, read_starts

Array = NDArray[Any]

MOST_ENVS = 2**26


class SolitaireVectorEnv(FixedOptions, VectorEnv[Array, Array, Array]):
    """`num_envs` games stepped by one compiled call. `gym.make_vec` makes one."""

    metadata = {  # noqa: RUF012
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        game: GameLike,
        num_envs: int = 1,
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
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        num_threads: int = 1,
        max_episode_steps: int | None = GAMES_OWN_LIMIT,
    ) -> None:
        self.num_envs = _positive("num_envs", num_envs)
        if self.num_envs > MOST_ENVS:
            raise BadValueError(f"num_envs can be at most {MOST_ENVS:,}, not {num_envs:,}")
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        no_limit = max_episode_steps in (None, -1)
        self._game = find_game(game)
        if isinstance(max_episode_steps, GamesOwnLimit):
            max_episode_steps = self._game.move_limit
        self._batch = new_batch(
            self._game,
            self.num_envs,
            observation=observation,
            reward=reward,
            prune=prune,
            illegal_action=illegal_action,
            deals=deals,
            deal_order=deal_order,
            head_start=head_start,
            boards=boards,
            step_limit=None if no_limit else _positive("max_episode_steps", max_episode_steps),
            restart_ended=self.autoreset_mode is AutoresetMode.NEXT_STEP,
            threads=_positive("num_threads", num_threads),
        )
        self._renderer = Renderer(render_mode)
        self.game = self._game.name
        self.rules = self._game.rules
        self.observation = observation
        self.reward = reward
        self.prune = self._batch.prune
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self._batch.space
        self.single_action_space = gym.spaces.Discrete(self._batch.actions)
        self.observation_space = _batched_box(self._batch.space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._stream_source: np.random.Generator | None = None
        self._every_slot = np.ones(self.num_envs, np.bool_)
        self._started = False
        self._fix_options(
            **self._batch.options, max_episode_steps=max_episode_steps, num_threads=num_threads
        )

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Start every slot, or those in `options["reset_mask"]`. Slot i gets `seed + i`.

        `options["deal"]` and `options["board"]` take one value for all slots, or one for each.
        """
        seeds = [checked_seed(one) for one in one_per_slot("seed", seed, self.num_envs)]
        starts = read_starts(self._game, options, self.num_envs)
        rows = self._rows_to_reset((options or {}).get("reset_mask"))
        with self._batch.lock:
            is_one_seed = isinstance(seed, numbers.Integral) or getattr(seed, "ndim", None) == 0
            self._seed(seeds, rows, shared=is_one_seed)
            self._batch.start(rows, starts)
            self._started = True
            self._show()
            outcome = self._batch.observe()
        return outcome.observations, _info_of_some(outcome.info(), rows)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        batch = self._started_batch()
        if self.autoreset_mode is AutoresetMode.DISABLED and batch.slots["ended"].any():
            raise ResetNeeded(
                f"the game in slot {batch.slots['ended'].argmax()} has ended: "
                "call reset with options={'reset_mask': ...} first"
            )
        with batch.lock:
            outcome = batch.step(actions)
            info = _with_presence(outcome.info(), self._every_slot)
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                self._restart_now(outcome, info)
        self._show()
        return outcome.observations, outcome.rewards, outcome.terminated, outcome.truncated, info

    def render(self) -> Any:
        """A frame for each slot. The `"human"` window shows the first."""
        return self._renderer.render(self._started_batch())

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_renderer"):
            self._renderer.close()

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions may be played now, with a row for each slot."""
        return self._started_batch().action_masks()

    def positions(self) -> NDArray[np.int8]:
        """The positions as a `Simulator` takes them: `"cards"` with every card, unseen ones too."""
        return self._started_batch().positions()

    def _seed(self, seeds: list[int | None], rows: Rows, shared: bool) -> None:
        """Deals come from the slots' own streams. Those with no seed follow `np_random`."""
        if shared:
            super().reset(seed=seeds[0])
        elif self._stream_source is not self.np_random:
            drawn = self.np_random.integers(2**63, size=self.num_envs)
            self._batch.seed(dict(enumerate(drawn.tolist())))
        self._stream_source = self.np_random
        if given := {row: own for row in rows.tolist() if (own := seeds[row]) is not None}:
            self._batch.seed({row: own + row if shared else own for row, own in given.items()})

    def _started_batch(self) -> Batch:
        if not self._started:
            raise ResetNeeded("there are no games yet: call reset first")
        return self._batch

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _rows_to_reset(self, mask: Any) -> Rows:
        if mask is None:
            return self._batch.rows
        mask = np.asarray(mask)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,) or not mask.any():
            raise BadValueError(
                f"reset_mask must be {self.num_envs} bools, at least one of them True"
            )
        if not self._started and not mask.all():
            raise ResetNeeded("the first reset must start every slot")
        return np.flatnonzero(mask)

    def _restart_now(self, outcome: Outcome, info: dict[str, Any]) -> None:
        """Move what the ended slots show to `final_obs` and `final_info`, and deal them again."""
        ended = outcome.terminated | outcome.truncated
        [rows] = ended.nonzero()
        if not len(rows):
            return
        final = np.empty(self.num_envs, object)  # of Nones
        final[rows] = np.fromiter(outcome.observations[rows], object, len(rows))
        finals = {"final_obs": final, "final_info": _info_of_some(outcome.info(), rows)}
        info |= _with_presence(finals, ended)
        self._batch.restart(rows, outcome)


def _with_presence(info: dict[str, Any], present: NDArray[np.bool_]) -> dict[str, Any]:
    """Pair each key with a `_key` that says what slots have a value, as Gymnasium does."""
    for key in tuple(info):
        info["_" + key] = present.copy()
    return info


def _info_of_some(info: dict[str, Any], rows: Rows) -> dict[str, Any]:
    present = np.zeros(len(info["deal"]), np.bool_)
    present[rows] = True
    some = {key: np.zeros(values.shape, values.dtype) for key, values in info.items()}
    for key, values in info.items():
        some[key][rows] = values[rows]
    return _with_presence(some, present)


def _batched_box(space: gym.spaces.Box, count: int) -> gym.spaces.Box:
    """Like `batch_space`, with the rows sharing their bounds: copies would outweigh the games."""
    batched = gym.spaces.Box(space.low, space.high, dtype=space.dtype)
    batched._shape = (count, *space.shape)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batched, name, np.broadcast_to(getattr(space, name), batched.shape))
    return batched


def _positive(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < 1:
        raise BadValueError(f"{name} must be a positive integer, not {value!r}")
    return int(value)


def _autoreset_mode(value: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(value)
    except ValueError:
        names = ", ".join(repr(mode.value) for mode in AutoresetMode)
        raise BadValueError(f"autoreset_mode must be one of {names}, not {value!r}") from None
