"""Several games as one `VecEnv`, for training a generalist."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from solitaire_agents.networks.card_graph.transfer import EVERY_FIELD
from solitaire_agents.training.recipes.recipe import EnvSection, MixSection
from solitaire_agents.training.recipes.resolving import RANDOM
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv, Part, cut_short, envs_of
from solitaire_agents.training.tasks.random_rules import random_game
from solitaire_env.cards import CARDS
from solitaire_env.games import Game, find_game

_LARGEST = find_game({"columns": 13, "reserve": "stack"})


class MixedVecEnv(VecEnv):
    """Each entry of the mix has an env of its own, with its share of the slots.

    A random entry draws new rules every `turn_steps`. Observations and masks are padded to those of
    the largest game, and an observation's last cell says where its game stands in `games`.
    """

    render_mode = None

    def __init__(self, mix: MixSection, options: EnvSection, part: Part = (0, 1)) -> None:
        self.games: list[Game] = []
        self._mix = mix
        self._env_options = options
        self._steps = 0
        self._part = part
        count = envs_of(options, part)
        self._slots = np.array_split(np.arange(count), len(mix.games))
        self._envs: dict[int, tuple[int, CurriculumVecEnv]] = {}
        observations = spaces.Box(-np.inf, np.inf, (CARDS * len(EVERY_FIELD) + 1,), np.float32)
        super().__init__(count, observations, spaces.Discrete(_LARGEST.actions))

    def reset(self) -> NDArray[Any]:
        self._rng = np.random.default_rng(self._seeds[0])
        self._reset_seeds()
        return np.concatenate([self._start(entry) for entry in range(len(self._slots))])

    def _start(self, entry: int) -> NDArray[Any]:
        """Start an entry's game, and return its first observations."""
        given = self._mix.games[entry]
        game = random_game(self._rng) if given == RANDOM else find_game(given)
        if game not in self.games:
            self.games.append(game)
        slots = {"num_envs": len(self._slots[entry]) * self._part[1]}
        env = CurriculumVecEnv(game, self._env_options.model_copy(update=slots), part=self._part)
        env.seed(int(self._rng.integers(2**62)))
        self._envs[entry] = self.games.index(game), env
        return self._padded(entry, env.reset())

    def _padded(self, entry: int, observations: Any) -> NDArray[Any]:
        padded = np.zeros((len(observations), CARDS * len(EVERY_FIELD) + 1), np.float32)
        padded[:, : observations.shape[1]] = observations
        padded[:, -1] = self._envs[entry][0]
        return padded

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        self._steps += 1
        *arrays, infos = zip(*map(self._step_entry, range(len(self._slots))), strict=True)
        observations, rewards, dones = map(np.concatenate, arrays)
        return observations, rewards, dones, [info for entry in infos for info in entry]

    def _step_entry(self, entry: int) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self._envs[entry][1].step(
            self._actions[self._slots[entry]]
        )
        padded = self._padded(entry, observations)
        turn = self._mix.turn_steps
        for slot in np.flatnonzero(dones):
            last = infos[slot]["terminal_observation"]
            infos[slot]["terminal_observation"] = self._padded(entry, last[None])[0]
        is_due = self._steps % turn == turn * entry // len(self._slots)
        if self._mix.games[entry] == RANDOM and is_due:
            cut_short(~dones, padded, dones, infos)
            padded = self._start(entry)
        for slot in np.flatnonzero(dones):
            mask = infos[slot]["action_mask"]
            infos[slot]["action_mask"] = np.pad(mask, (0, _LARGEST.actions - len(mask)))
        return padded, rewards, dones, infos

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        self.get_attr(method_name)
        return list(self.action_masks())

    def action_masks(self) -> NDArray[np.bool_]:
        masks = np.zeros((self.num_envs, _LARGEST.actions), np.bool_)
        for entry, (index, env) in self._envs.items():
            masks[self._slots[entry], : self.games[index].actions] = env.action_masks()
        return masks

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name}: the options are fixed when the env is made")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self._envs.clear()
