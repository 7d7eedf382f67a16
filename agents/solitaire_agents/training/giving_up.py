"""Giving up the games that teach least: those that are as good as won, or lost.

That happens between two rollouts. The first has already ended with the value of where each game
stood, so no return changes.
"""

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from solitaire_agents.training.model import Ppo
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv


class GivingUp(BaseCallback):
    """Deals anew to the `share` of the envs whose games went most as expected in the rollout."""

    model: Ppo

    def __init__(self, env: CurriculumVecEnv, share: float) -> None:
        super().__init__()
        self._env = env
        self._share = share

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        if not self.model.is_skilled:
            return
        buffer = self.model.rollout_buffer
        has_just_begun = buffer.episode_starts[1:].any(axis=0) | self.locals["dones"]
        candidates = np.flatnonzero(~has_just_begun & ~self.model.plays_to_the_end)
        surprises = np.abs(buffer.advantages[:, candidates]).mean(axis=0)
        dullest = candidates[np.argsort(surprises)[: round(self._share * self._env.num_envs)]]
        if len(dullest):
            slots = np.isin(np.arange(self._env.num_envs), dullest)
            self.model.begin_games(slots, self._env.give_up(slots))
