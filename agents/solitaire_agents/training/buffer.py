"""A rollout buffer that copies each observation twice, where the stock one does five times."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples


class LeanRolloutBuffer(MaskableRolloutBuffer):
    """Keeps its arrays from one rollout to the next, and its masks as bools."""

    def reset(self) -> None:
        if not hasattr(self, "action_masks"):
            super().reset()
            self.action_masks = self.action_masks.astype(np.bool_)
        self.pos, self.full = 0, False

    def add(  # type: ignore[override]
        self,
        obs: Any,
        action: Any,
        reward: Any,
        episode_start: Any,
        value: torch.Tensor,
        log_prob: torch.Tensor,
        action_masks: Any,
    ) -> None:
        self.observations[self.pos] = obs
        self.actions[self.pos] = action
        self.rewards[self.pos] = reward
        self.episode_starts[self.pos] = episode_start
        self.values[self.pos] = value.cpu().numpy().ravel()
        self.log_probs[self.pos] = log_prob.cpu().numpy()
        self.action_masks[self.pos] = action_masks
        self.pos += 1
        self.full = self.pos == self.buffer_size

    def get(  # type: ignore[override]
        self, batch_size: int | None = None
    ) -> Generator[MaskableRolloutBufferSamples, None, None]:
        size = self.buffer_size * self.n_envs
        fields = (self.observations, self.actions, self.values, self.log_probs)
        fields += (self.advantages, self.returns, self.action_masks)  # type: ignore[assignment]
        flat = [field.reshape(size, *field.shape[2:]) for field in fields]
        for rows in np.array_split(np.random.permutation(size), size // (batch_size or size)):
            yield MaskableRolloutBufferSamples(
                *(self.to_torch(field[rows], copy=False) for field in flat)
            )
