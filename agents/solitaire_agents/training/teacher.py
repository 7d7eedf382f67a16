"""Tree search as a teacher, at the steps of a rollout that went least as expected.

A strong policy is sure of its few fatal moves, so PPO seldom tries the better ones. Its values
often see the harm a move or two later, and a small search finds what to play instead.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.callbacks import BaseCallback

from solitaire_agents.policies.guide import Floats, Guide
from solitaire_agents.policies.network_agent import NetworkAgent
from solitaire_agents.search.tree import TreeSearch
from solitaire_agents.training.model import Ppo
from solitaire_agents.training.recipes.recipe import EnvSection, TeacherSection
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv
from solitaire_env import Simulator
from solitaire_env.deals import DEAL_SETS
from solitaire_env.games import Game

_SHARPNESS = 0.97  # below 1, so that being taught its own choices makes the policy no surer
_LEAST_CHANCE = 1e-30

Stop = Callable[[], bool]


class Teacher(BaseCallback):
    """Gives each rollout's buffer its `targets`. `agent` must run the weights being trained.

    Once `stop()`, the search ends and that rollout has none.
    """

    model: Ppo

    def __init__(
        self,
        game: Game,
        env: CurriculumVecEnv,
        agent: NetworkAgent,
        options: TeacherSection,
        stop: Stop,
    ) -> None:
        super().__init__()
        self._game = game
        self._env = env
        self._agent = agent
        self._options = options
        self._stop = stop
        self._simulator = Simulator(game)
        self._positions = list[NDArray[np.int8]]()

    def _on_rollout_start(self) -> None:
        self._positions = [self._env.positions()]

    def _on_step(self) -> bool:
        self._positions.append(self._env.positions())
        return True

    def _on_rollout_end(self) -> None:
        buffer = self.model.rollout_buffer
        agent = self._agent
        options = self._options
        masks = buffer.flat(buffer.action_masks)
        observations = buffer.flat(buffer.observations)
        choices = np.flatnonzero(masks.sum(axis=1) > 1)
        surprises = np.abs(buffer.flat(buffer.advantages)[choices])
        rows = choices[np.argsort(-surprises)[: round(options.share * len(masks))]]
        buffer.targets = np.zeros(masks.shape, np.float32)
        if not len(rows) or not self.model.is_skilled:
            return
        seen = self._simulator.observe(np.concatenate(self._positions)[rows], "cards")
        search = TreeSearch(agent.as_guide(), self._game, options.simulations, self.num_timesteps)
        with self.model.policy.own_generators():
            searched, _ = search.run(seen, masks[rows], self._stop)
            own, _ = agent.logits_and_values(observations[rows], masks[rows])
        if not self._stop():
            buffer.targets[rows] = _between(own, searched, options.trust)


def compile_search(game: Game, env: EnvSection) -> None:
    """Search one position with a guide that has no opinion."""
    guide = Guide(lambda _, masks: (masks, np.zeros(len(masks))), env.observation, env.reward)
    simulator = Simulator(game)
    positions = simulator.deal(DEAL_SETS["train"][:1])
    seen = simulator.observe(positions, "cards")
    TreeSearch(guide, game, size=1, seed=0).run(seen, simulator.masks(positions))


def _between(logits: Floats, searched: Floats, trust: float) -> Floats:
    """The policy whose logits lie the share `trust` of the way from these to the search's."""
    mixed = (1 - trust) * logits + trust * np.log(searched + _LEAST_CHANCE)
    return torch.from_numpy(_SHARPNESS * mixed).softmax(dim=1).numpy()
