"""The games as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from solitaire_env import SolitaireVectorEnv
from solitaire_env.games import GameLike
from solitaire_env.options import FixedOptions


class SolitaireVecEnv(FixedOptions, VecEnv):
    """`num_envs` games stepped by one compiled call, with episode statistics built in.

    It takes the options of `gym.make_vec`, except `autoreset_mode`.
    """

    def __init__(self, game: GameLike, num_envs: int = 1, **options: Any) -> None:
        self._adapt(SolitaireVectorEnv(game, num_envs, autoreset_mode="SameStep", **options))

    def _adapt(self, env: SolitaireVectorEnv) -> None:
        self._env = env
        self._returns = np.zeros(env.num_envs)
        self._lengths = np.zeros(env.num_envs, np.int64)
        self._began = time.time()
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata = self._env.metadata
        self._fix_options()

    def reset(self) -> NDArray[Any]:
        observations, info = self._env.reset(seed=self._seeds[0])  # slot i's is the first plus i
        for slot, options in enumerate(self._options):
            if options:
                only = np.arange(self.num_envs) == slot
                options = {**options, "reset_mask": only}
                observations, own = self._env.reset(seed=self._seeds, options=options)
                for key in info:
                    info[key][slot] = own[key][slot]
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        self._lengths[:] = 0
        self.reset_infos = _split(info, slice(None))
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self._step(self._actions)
        self._returns += rewards
        self._lengths += 1
        dones = terminated | truncated
        infos = _split(info, slice(None))
        ended = np.flatnonzero(dones)
        if len(ended):
            elapsed = round(time.time() - self._began, 6)
            for slot, final in zip(ended, _split(info["final_info"], ended), strict=True):
                episode = {"r": float(self._returns[slot]), "l": int(self._lengths[slot])}
                self.reset_infos[slot] = infos[slot]
                infos[slot] = final | {
                    "terminal_observation": info["final_obs"][slot],
                    "TimeLimit.truncated": not terminated[slot],
                    "episode": episode | {"t": elapsed},
                }
            self._returns[ended] = 0
            self._lengths[ended] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def _step(self, actions: NDArray[Any]) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        return self._env.step(actions)

    def action_masks(self) -> NDArray[np.bool_]:
        return self._env.action_masks()

    def close(self) -> None:
        self._env.close()

    def get_images(self) -> Any:
        return self._env.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        name = (
            f"single_{attr_name}"
            if attr_name in ("action_space", "observation_space")
            else attr_name
        )
        return [getattr(self._env, name)] * len(self._slots(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name}: the options are fixed when the env is made")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name not in ("action_masks", "render"):
            raise AttributeError(f"the games have no method {method_name!r} to call slot by slot")
        results = getattr(self._env, method_name)(*args, **kwargs)
        if indices is None and results is not None:
            return list(results)
        return [None if results is None else results[slot] for slot in self._slots(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """True for `Monitor` alone, whose `episode` records this env writes itself."""
        return [wrapper_class.__name__ == "Monitor"] * len(self._slots(indices))

    def _slots(self, indices: VecEnvIndices) -> list[int]:
        slots: Iterable[int] = self._get_indices(indices)
        return list(slots)


def _split(info: dict[str, Any], slots: Any) -> list[dict[str, Any]]:
    """A dict for each of `slots`, from a dict of arrays."""
    scalars = (
        info[key][slots].tolist() for key in ("is_success", "illegal_action", "score", "deal")
    )
    infos = [
        {
            "action_mask": mask,
            "is_success": won,
            "illegal_action": illegal,
            "score": score,
            "deal": deal,
            "TimeLimit.truncated": False,
        }
        for mask, won, illegal, score, deal in zip(
            info["action_mask"][slots], *scalars, strict=True
        )
    ]
    if "moves" in info:
        for one, moves in zip(infos, info["moves"][slots], strict=True):
            one["moves"] = moves
    return infos
