"""A task's env for Stable-Baselines3, in a file of its own since it needs torch."""

from typing import Any

from solitaire_agents.methods.counted import CountedVectorEnv
from solitaire_agents.methods.referee import Referee
from solitaire_agents.training.tasks.vec_env import SolitaireVecEnv


class CountedVecEnv(SolitaireVecEnv):
    """A `SolitaireVecEnv` whose games answer to a referee."""

    def __init__(self, referee: Referee, num_envs: int, **options: Any) -> None:
        self._adapt(CountedVectorEnv(referee, num_envs, autoreset_mode="SameStep", **options))
