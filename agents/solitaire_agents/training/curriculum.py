"""The env as the trainer uses it, with more weight on winning, lost deals and openings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from solitaire_agents.training.recipe import EnvSection
from solitaire_agents.training.vec_env import SolitaireVecEnv

_OWN_OPTIONS = {"bootstrap", "win_bonus", "retry", "openings", "opening_moves"}


class PracticeVecEnv(SolitaireVecEnv):
    """Adds `win_bonus` to the reward for a win, and deals a lost deal again with chance `retry`.

    Without `bootstrap`, the step limit is a loss like any other. Otherwise nothing ties down the
    value of wandering, and a long run can spend millions of steps putting off the end of its games.

    The share `openings` of the slots plays only each game's first `opening_moves`, and keeps the
    value of where it got to. A strong player spends most of a whole game finishing a sure win.
    """

    def __init__(self, game: str, options: EnvSection) -> None:
        super().__init__(game, **options.model_dump(exclude=_OWN_OPTIONS))
        self._practice = options
        self._opening_slots = int(options.openings * options.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = super().step_wait()
        assert isinstance(observations, np.ndarray)
        retried = []
        for slot in np.flatnonzero(dones):
            infos[slot]["TimeLimit.truncated"] &= self._practice.bootstrap
            if infos[slot]["is_success"]:
                rewards[slot] += self._practice.win_bonus
            elif self._env.np_random.random() < self._practice.retry:
                retried.append(slot)
        if retried:
            tables, rows = self._env._tables, np.array(retried)
            tables.start_deals(rows, [infos[slot]["deal"] for slot in retried])
            observations[rows] = tables.observe(rows).observations
        if self._opening_slots:
            self._end_openings(observations, dones, infos)
        return observations, rewards, dones, infos

    def _end_openings(
        self, observations: NDArray[Any], dones: NDArray[np.bool_], infos: list[dict[str, Any]]
    ) -> None:
        rows = np.flatnonzero(self._lengths[: self._opening_slots] == self._practice.opening_moves)
        for slot, last in zip(rows, observations[rows], strict=True):
            infos[slot] |= {"terminal_observation": last, "TimeLimit.truncated": True}
        self._env._tables.start_next(rows)
        observations[rows] = self._env._tables.observe(rows).observations
        dones[rows], self._lengths[rows], self._returns[rows] = True, 0, 0
        # These slots see their losses and seldom their wins, so they stay out of the statistics.
        for slot in np.flatnonzero(dones[: self._opening_slots]):
            infos[slot] |= {"is_success": None, "episode": None}
