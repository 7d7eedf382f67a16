"""A rollout buffer that copies little, and can hand out only the steps that teach the most."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

from solitaire_env.runtime.memory import Recycler

_FLOOR = 0.2  # of the mean |advantage|, added to each step's so that no weight is huge


class Batch(NamedTuple):
    """The steps of one update, with the weight that each has in the loss."""

    samples: MaskableRolloutBufferSamples
    weights: torch.Tensor  # of each step, in the batch's mean
    targets: torch.Tensor | None


class LeanRolloutBuffer(MaskableRolloutBuffer):
    """Keeps its masks as bools, and uses its large arrays again once nobody else holds them."""

    targets: NDArray[np.float32] | None = None  # a teacher's policy, or zeros, for each flat step

    def flat(self, field: NDArray[Any]) -> NDArray[Any]:
        return field.reshape(self.buffer_size * self.n_envs, *field.shape[2:])

    def reset(self) -> None:
        steps = (self.buffer_size, self.n_envs)
        memory = vars(self).setdefault("_memory", {})
        for name, shape, dtype in (
            ("observations", self.obs_shape, self.observation_space.dtype),
            ("action_masks", (self.action_space.n,), np.bool_),  # type: ignore[attr-defined]
        ):
            setattr(self, name, None)
            recycler = memory.setdefault(name, Recycler())
            setattr(self, name, recycler.take((*steps, *shape), np.dtype(dtype)))
        self.actions = np.zeros((*steps, 1), np.int64)
        for name in "rewards", "returns", "episode_starts", "values", "log_probs", "advantages":
            setattr(self, name, np.zeros(steps, np.float32))
        self.pos = 0
        self.full = False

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
    ) -> Iterator[MaskableRolloutBufferSamples]:
        """Every step, for a stock `MaskablePPO` that was loaded from a model of ours."""
        size = self.values.size
        rng = np.random.default_rng(np.random.randint(2**31))
        return (
            one.samples for one in self.batches(max(size // (batch_size or size), 1), size, rng)
        )

    def batches(self, count: int, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        """One epoch of `count` batches, over this many of the steps."""
        rows, weights = draw_steps(self.advantages.ravel(), min(steps, self.values.size), rng)
        fields = [self.observations, self.actions, self.values, self.log_probs]
        fields += [self.advantages, self.returns, self.action_masks]
        flat = list(map(self.flat, fields))
        for batch in np.array_split(rng.permutation(len(rows)), count):
            *samples, shares = (
                torch.as_tensor(array, device=self.device)
                for array in (*(field[rows[batch]] for field in flat), weights[batch])
            )
            targets = None if self.targets is None else torch.from_numpy(self.targets[rows[batch]])
            yield Batch(MaskableRolloutBufferSamples(*samples), shares / shares.sum(), targets)


def draw_steps(
    advantages: NDArray[np.float32], count: int, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """`count` different steps, and weights under which their mean stands for that of all steps.

    Most steps go as expected and teach little, so a step's chance grows with its |advantage|. This
    is priority sampling, by Duffield, Lund and Thorup (2007).
    """
    if count == len(advantages):
        return np.arange(count), np.ones(count, np.float32)
    sizes = np.abs(advantages, dtype=np.float64)
    sizes += _FLOOR * sizes.mean() + 1e-12
    priorities = sizes / (1 - rng.random(len(sizes)))
    order = np.argpartition(-priorities, count)
    rows = order[:count]
    threshold = priorities[order[count]]
    return rows, np.maximum(threshold / sizes[rows], 1).astype(np.float32)
