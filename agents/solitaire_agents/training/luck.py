"""Taking the luck of the cards that turn up out of the rewards.

In Spider, two thirds of what surprises a trained agent is which card turned up, and that says
nothing about its move. So the same move is played in guesses of the unseen cards, and the reward
loses what the true cards were worth above the mean. That is nothing on average, whatever the
network's values are, so the policy is asked for the same play with less noise.
"""

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.callbacks import BaseCallback

from solitaire_agents.training.model import Ppo
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv
from solitaire_env import Simulator
from solitaire_env.games import Game
from solitaire_env.simulator import Positions


class Luck(BaseCallback):
    """Changes each step's rewards before they go into the buffer."""

    model: Ppo

    def __init__(self, game: Game, env: CurriculumVecEnv, recipe: Recipe) -> None:
        super().__init__()
        self._game = game
        self._env = env
        self._guesses = recipe.ppo.luck_guesses
        self._observation = recipe.env.observation
        self._simulator = Simulator(game, recipe.env.reward)

    def _on_rollout_start(self) -> None:
        self._positions = self._env.positions()

    def _on_step(self) -> bool:
        moving = np.flatnonzero(self.locals["action_masks"].any(axis=1))
        actions = self.locals["actions"][moving]
        self.locals["rewards"][moving] -= self.luck_of(self._positions[moving], actions)
        self._positions = self._env.positions()
        return True

    def luck_of(self, positions: Positions, actions: NDArray[np.int64]) -> NDArray[np.float64]:
        """How much more each move is worth with the true cards than with any others."""
        luck = np.zeros(len(positions))
        seen = self._simulator.observe(positions, "cards")
        after, _, _ = self._simulator.step(positions, actions)
        still_unseen = self._game.unseen_in(self._simulator.observe(after, "cards"))
        turns_up = still_unseen.sum(axis=1) < self._game.unseen_in(seen).sum(axis=1)
        if not turns_up.any():
            return luck
        seed = int(self.model.rng.integers(2**62))
        guessed = self._simulator.guess(np.tile(seen[turns_up], (self._guesses, 1)), seed)
        worlds = 1 + self._guesses  # the true one first
        starts = np.concatenate([positions[turns_up], guessed])
        worths = self._worth(starts, np.tile(actions[turns_up], worlds)).reshape(worlds, -1)
        luck[turns_up] = worths[0] - worths.mean(axis=0)
        return luck

    def _worth(self, positions: Positions, actions: NDArray[np.int64]) -> NDArray[np.float64]:
        after, rewards, _ = self._simulator.step(positions, actions)
        observations = self._simulator.observe(after, self._observation)
        values = self.model.values_of(observations, self._simulator.masks(after))
        worths: NDArray[np.float64] = rewards + self.model.gamma * values.cpu().numpy().ravel()
        return worths
