"""What the benchmark hands to a method: one game, and a budget of steps."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from solitaire_agents.methods.counted import (
    CountedEnv,
    CountedGames,
    CountedSimulator,
    CountedVectorEnv,
)
from solitaire_agents.methods.referee import Referee
from solitaire_agents.plotting import load_matplotlib
from solitaire_env import Simulator, SolitaireVectorEnv
from solitaire_env.errors import BadValueError, integer, require


class Task:
    """One run of the benchmark. Its envs play only `train` deals, and count every step.

    They take the usual options, as far as the track allows those. Copies of a task and of its envs
    count together, in other threads and processes too.

    Attributes:
        game: The game's name.
        steps: The budget. A run that goes more than 5% over it is stopped with an error.
    """

    def __init__(self, referee: Referee, steps: int) -> None:
        self.game = referee.game.name
        self.steps = steps
        self._referee = referee

    @property
    def spent(self) -> int:
        """The steps made so far."""
        return self._referee.meter.spent

    def spend(self, steps: int) -> None:
        """Add steps that were made elsewhere, as by `train`."""
        count = integer("the steps to spend", steps)
        if not 0 <= count < 2**48:
            raise BadValueError(f"the steps to spend must be from 0 to 2**48, not {count}")
        self._referee.meter.count(count)

    def make(self, **options: Any) -> gym.Env[Any, Any]:
        """One env, as from `gym.make`."""
        game = self._referee.game
        spec = EnvSpec(
            game.env_id,
            f"{CountedEnv.__module__}:{CountedEnv.__name__}",
            max_episode_steps=game.move_limit,
            kwargs={"referee": self._referee},
        )
        return gym.make(spec, **options)

    def make_vec(self, num_envs: int = 1, **options: Any) -> SolitaireVectorEnv:
        """A vector env, as from `gym.make_vec`. Each of its steps counts as `num_envs`."""
        return CountedVectorEnv(self._referee, num_envs, **options)

    def vec_env(self, num_envs: int = 1, **options: Any) -> Any:
        """A `SolitaireVecEnv`, for Stable-Baselines3."""
        require("train", "torch", "stable_baselines3")
        load_matplotlib()
        from solitaire_agents.methods.counted_vec_env import CountedVecEnv

        return CountedVecEnv(self._referee, num_envs, **options)

    def jax(self, **options: Any) -> Any:
        """Pure functions, as from `solitaire_env.jax.make`."""
        from solitaire_env.jax import Env

        return Env(CountedGames(self._referee, options))

    def simulator(self, reward: str = "score") -> Simulator:
        """A `Simulator`. Each position that it steps counts as one step."""
        return CountedSimulator(self._referee, reward)
