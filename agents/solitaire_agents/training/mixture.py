"""Several games as one `VecEnv`, for training a generalist."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from solitaire_agents.networks.card_graph.transfer import EVERY_FIELD
from solitaire_agents.training.curriculum import CurriculumVecEnv, cut_short
from solitaire_agents.training.random_rules import random_game
from solitaire_agents.training.recipe import EnvSection, MixSection
from solitaire_agents.training.resolving import RANDOM
from solitaire_env.cards import CARDS
from solitaire_env.games import Game, find_game

_LARGEST = find_game({"columns": 13, "reserve": "stack"})


class MixedVecEnv(VecEnv):
    """Each entry of the mix is a seat with its share of the slots.

    A random seat draws new rules every `turn_steps`. Observations and masks are padded to those of
    the largest game, and an observation's last cell says where its game stands in `games`.
    """

    render_mode = None

    def __init__(self, mix: MixSection, options: EnvSection) -> None:
        self.games: list[Game] = []
        self._mix, self._options_of_seats, self._steps = mix, options, 0
        self._slots = np.array_split(np.arange(options.num_envs), len(mix.games))
        self._seats: dict[int, tuple[int, CurriculumVecEnv]] = {}
        observations = spaces.Box(-np.inf, np.inf, (CARDS * len(EVERY_FIELD) + 1,), np.float32)
        super().__init__(options.num_envs, observations, spaces.Discrete(_LARGEST.actions))

    def reset(self) -> NDArray[Any]:
        self._rng = np.random.default_rng(self._seeds[0])
        self._reset_seeds()
        return np.concatenate([self._seat(seat) for seat in range(len(self._slots))])

    def _seat(self, seat: int) -> NDArray[Any]:
        """Start a seat's game, and return its first observations."""
        given = self._mix.games[seat]
        game = random_game(self._rng) if given == RANDOM else find_game(given)
        if game not in self.games:
            self.games.append(game)
        env = CurriculumVecEnv(
            game, self._options_of_seats.model_copy(update={"num_envs": len(self._slots[seat])})
        )
        env.seed(int(self._rng.integers(2**62)))
        self._seats[seat] = self.games.index(game), env
        return self._padded(seat, env.reset())

    def _padded(self, seat: int, observations: Any) -> NDArray[Any]:
        padded = np.zeros((len(observations), CARDS * len(EVERY_FIELD) + 1), np.float32)
        padded[:, : observations.shape[1]], padded[:, -1] = observations, self._seats[seat][0]
        return padded

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        self._steps += 1
        *arrays, infos = zip(*map(self._step_seat, range(len(self._slots))), strict=True)
        observations, rewards, dones = map(np.concatenate, arrays)
        return observations, rewards, dones, [info for seat in infos for info in seat]

    def _step_seat(self, seat: int) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self._seats[seat][1].step(
            self._actions[self._slots[seat]]
        )
        padded, turn = self._padded(seat, observations), self._mix.turn_steps
        for slot in np.flatnonzero(dones):
            infos[slot]["terminal_observation"] = self._padded(
                seat, infos[slot]["terminal_observation"][None]
            )[0]
        if self._mix.games[seat] == RANDOM and self._steps % turn == turn * seat // len(
            self._slots
        ):
            cut_short(~dones, padded, dones, infos)
            padded = self._seat(seat)
        return padded, rewards, dones, infos

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        self.get_attr(method_name)
        return list(self.action_masks())

    def action_masks(self) -> NDArray[np.bool_]:
        masks = np.zeros((self.num_envs, _LARGEST.actions), np.bool_)
        for seat, (index, env) in self._seats.items():
            masks[self._slots[seat], : self.games[index].actions] = env.action_masks()
        return masks

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name}: the options are fixed when the env is made")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self._seats.clear()
