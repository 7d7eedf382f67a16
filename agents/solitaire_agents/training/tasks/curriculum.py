"""The env as the trainer uses it, with more weight on winning, lost games and openings."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from solitaire_agents.training.recipes.recipe import EnvSection
from solitaire_agents.training.recipes.resolving import start_options
from solitaire_agents.training.tasks.setbacks import Setbacks
from solitaire_agents.training.tasks.vec_env import SolitaireVecEnv
from solitaire_env import Simulator
from solitaire_env.deals import NO_DEAL
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

Reward = Callable[[NDArray[np.int8], NDArray[np.int8]], Any]
Part = tuple[int, int]  # which worker's env this is, and of how many


def envs_of(options: EnvSection, part: Part) -> int:
    return len(range(part[0], options.num_envs, part[1]))


class CurriculumVecEnv(SolitaireVecEnv):
    """Adds `win_bonus` to the reward for a win, and deals a lost deal again with chance `retry`.

    Without `bootstrap`, the step limit is a loss like any other. Otherwise nothing ties down the
    value of wandering, and a long run can spend millions of steps putting off the end of its games.
    In Spider that limit is too far off, so `patience` moves with no progress are a loss as well.

    The share `openings` of the slots plays only each game's first `opening_moves`, and keeps the
    value of where it got to. A strong player spends most of a whole game finishing a sure win.
    The share `setbacks` starts from positions of the games that the others lost.
    """

    def __init__(
        self, game: Game, options: EnvSection, reward: Reward | None = None, part: Part = (0, 1)
    ) -> None:
        own = options.model_dump(include={"observation", "prune", "max_episode_steps"})
        own |= start_options(game, options) | {"reward": "score" if reward else options.reward}
        for name in "deals", "boards":  # from `train`, no two draws are the same in any case
            if not isinstance(own[name], str | None) and len(own[name]) >= part[1]:
                own[name] = own[name][part[0] :: part[1]]
        super().__init__(game, envs_of(options, part), **own)
        self._curriculum = options
        self._reward = reward
        self._simulator = Simulator(game)
        slots = np.arange(self.num_envs)
        count = self.num_envs
        self._is_opening = slots < int(options.openings * count)
        self._is_setback = slots >= count - int(options.setbacks * count)
        self._setbacks = Setbacks(self._simulator, count)
        self._deal = game.actions - 1 if game.has_talon else -1
        self._best = np.zeros(self.num_envs)
        self._stalled = np.zeros(self.num_envs, np.int64)

    def positions(self) -> NDArray[np.int8]:
        return self._env.positions()

    def give_up(self, slots: NDArray[np.bool_]) -> NDArray[Any]:
        """Deal these slots new games between two steps, and return every slot's observation."""
        for slot in np.flatnonzero(slots):
            self._setbacks.end(int(slot), is_lost=False)
        observations = self._restart(slots)
        return self._set_back(slots & self._is_setback, observations)

    def _step(self, actions: NDArray[Any]) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if self._reward is None:
            return super()._step(actions)
        before = self.positions()
        moving = np.any(self.action_masks(), axis=1)
        after = before.copy()
        after[moving] = self._simulator.step(before[moving], actions[moving])[0]
        rewards = np.array(self._reward(before, after))
        if (
            rewards.shape != moving.shape
            or rewards.dtype.kind not in "biuf"
            or not np.isfinite(rewards).all()
        ):
            raise BadValueError(
                f"the reward must give one finite number for each of {len(before)} moves, "
                f"not {rewards.dtype} of shape {rewards.shape}: {rewards.ravel()[:3]} ..."
            )
        observations, _, *rest = super()._step(actions)
        return observations, rewards.astype(np.float64), *rest  # type: ignore[return-value]

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = super().step_wait()
        assert isinstance(observations, np.ndarray)
        advanced = (rewards > 0) & ~dones
        rewards -= self._curriculum.step_cost
        for slot in np.flatnonzero(dones):
            infos[slot]["TimeLimit.truncated"] &= self._curriculum.bootstrap
            if infos[slot]["is_success"]:
                rewards[slot] += self._curriculum.win_bonus
        observations = self._retry_lost_deals(observations, dones, infos)
        if self._curriculum.patience:
            observations = self._end_stalled_games(observations, dones, infos)

        cut = self._is_opening & (self._lengths == self._curriculum.opening_moves)
        if cut.any():
            cut_short(cut, observations, dones, infos)
            observations = self._restart(cut)

        if self._is_setback.any():
            self._setbacks.follow(np.flatnonzero(advanced & ~self._is_setback), self.positions())
            for slot in np.flatnonzero(dones):
                self._setbacks.end(int(slot), not (infos[slot]["is_success"] or cut[slot]))
            observations = self._set_back(dones & self._is_setback, observations)

        # These slots see more than their share of losses, so they stay out of the statistics.
        for slot in np.flatnonzero(dones & (self._is_opening | self._is_setback)):
            infos[slot] |= {"is_success": None, "episode": None}
        return observations, rewards, dones, infos

    def _retry_lost_deals(
        self, observations: NDArray[Any], dones: NDArray[np.bool_], infos: list[dict[str, Any]]
    ) -> NDArray[Any]:
        deals = [1] * self.num_envs  # any will do for the other slots
        retried = np.zeros(self.num_envs, np.bool_)
        for slot in np.flatnonzero(dones):
            info = infos[slot]
            if info["is_success"]:
                continue
            if self._env.np_random.random() < self._curriculum.retry and info["deal"] != NO_DEAL:
                deals[slot] = info["deal"]
                retried[slot] = True
        if not retried.any():
            return observations
        return self._env.reset(options={"reset_mask": retried, "deal": deals})[0]

    def _end_stalled_games(
        self, observations: NDArray[Any], dones: NDArray[np.bool_], infos: list[dict[str, Any]]
    ) -> NDArray[Any]:
        lost = self._out_of_patience(dones)
        if not lost.any():
            return observations
        for slot in np.flatnonzero(lost):
            episode = {"r": self._returns[slot], "l": self._lengths[slot]}
            infos[slot] |= {"terminal_observation": observations[slot], "episode": episode}
        dones |= lost
        return self._restart(lost)

    def _set_back(self, slots: NDArray[np.bool_], observations: NDArray[Any]) -> NDArray[Any]:
        if not self._setbacks or not slots.any():
            return observations
        drawn = self._setbacks.draw(int(slots.sum()), self._env.np_random)
        boards = [drawn[index] for index in slots.cumsum() - 1]  # any will do for the other slots
        return self._env.reset(options={"reset_mask": slots, "board": boards})[0]

    def _out_of_patience(self, dones: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Progress is a deal, or the highest return since the last one."""
        is_progress = (self._returns > self._best + 1e-6) | (self._actions == self._deal) | dones
        self._best[is_progress] = self._returns[is_progress]
        self._stalled = np.where(is_progress, 0, self._stalled + 1)
        lost: NDArray[np.bool_] = self._stalled == self._curriculum.patience
        return lost

    def _restart(self, slots: NDArray[np.bool_]) -> NDArray[Any]:
        self._lengths[slots] = self._returns[slots] = self._best[slots] = self._stalled[slots] = 0
        return self._env.reset(options={"reset_mask": slots})[0]


def cut_short(
    slots: NDArray[np.bool_],
    observations: NDArray[Any],
    dones: NDArray[np.bool_],
    infos: list[dict[str, Any]],
) -> None:
    """End these games for the learner, which keeps the value of where they got to."""
    for slot, last in zip(np.flatnonzero(slots), observations[slots], strict=True):
        infos[slot] |= {
            "terminal_observation": last,
            "TimeLimit.truncated": True,
            "is_success": None,
        }
    dones |= slots
