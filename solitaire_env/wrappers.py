"""Wrappers that put the action mask in the observation, where many libraries look for it."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike

from solitaire_env.errors import BadValueError


class _Joiner:
    """Joins an observation and the mask from its info."""

    def __init__(self, observation_key: str, mask_key: str, mask_dtype: DTypeLike) -> None:
        if observation_key == mask_key:
            raise BadValueError(f"the observation and the mask cannot share the key {mask_key!r}")
        self._keys = observation_key, mask_key
        self._dtype: Any = np.dtype(mask_dtype)

    def space(self, observations: gym.Space[Any], actions: Any) -> gym.spaces.Dict:
        masks = gym.spaces.Box(0, 1, (int(actions.n),), self._dtype)
        return gym.spaces.Dict(dict(zip(self._keys, (observations, masks), strict=True)))

    def __call__(self, observation: Any, mask: Any) -> dict[str, Any]:
        return dict(zip(self._keys, (observation, mask.astype(self._dtype)), strict=True))


class MaskInObservation(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Observations become `{observation_key: observation, mask_key: mask}`."""

    def __init__(
        self,
        env: gym.Env[Any, Any],
        observation_key: str = "observation",
        mask_key: str = "action_mask",
        mask_dtype: DTypeLike = "int8",
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self,
            observation_key=observation_key,
            mask_key=mask_key,
            mask_dtype=np.dtype(mask_dtype).name,
        )
        gym.Wrapper.__init__(self, env)
        self._join = _Joiner(observation_key, mask_key, mask_dtype)
        self.observation_space = self._join.space(env.observation_space, env.action_space)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._join(observation, info["action_mask"]), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._join(observation, info["action_mask"]), reward, terminated, truncated, info


class VectorMaskInObservation(VectorWrapper):
    """`MaskInObservation` for a vector env. It covers `final_obs` too."""

    def __init__(
        self,
        env: VectorEnv[Any, Any, Any],
        observation_key: str = "observation",
        mask_key: str = "action_mask",
        mask_dtype: DTypeLike = "int8",
    ) -> None:
        super().__init__(env)
        self.autoreset_mode = env.metadata.get("autoreset_mode")  # where TorchRL looks for it
        self._join = _Joiner(observation_key, mask_key, mask_dtype)
        self.single_observation_space = self._join.space(
            env.single_observation_space, env.single_action_space
        )
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self._masks = np.zeros(self.observation_space[mask_key].shape, np.int8)  # type: ignore[index]

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        # After a partial reset, the info has masks for the new games only.
        self._masks = np.where(info["_action_mask"][:, None], info["action_mask"], self._masks)
        return self._join(observations, self._masks), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        self._masks = info["action_mask"].copy()
        for row in np.flatnonzero(info.get("_final_obs", ())):
            final_mask = info["final_info"]["action_mask"][row]
            info["final_obs"][row] = self._join(info["final_obs"][row], final_mask)
        return self._join(observations, self._masks), rewards, terminated, truncated, info
