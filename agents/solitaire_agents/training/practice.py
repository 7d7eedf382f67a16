"""The env as the trainer uses it, with more weight on winning and on the deals that were lost."""

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from solitaire_agents.recipe import EnvSection
from solitaire_agents.training.vec_env import SolitaireVecEnv


class PracticeVecEnv(SolitaireVecEnv):
    """Adds `win_bonus` to the reward for a win, and deals a lost deal again with chance `retry`.

    Without `bootstrap`, the step limit is a loss like any other. Otherwise nothing ties down the
    value of wandering, and a long run can spend millions of steps putting off the end of its games.
    """

    def __init__(self, game: str, options: EnvSection) -> None:
        super().__init__(game, **options.model_dump(exclude={"bootstrap", "win_bonus", "retry"}))
        self._practice = options

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = super().step_wait()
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
            observations[rows] = tables.observe(rows).observations  # type: ignore[index]
        return observations, rewards, dones, infos
