"""The learning rate over a run: a warm-up, a plateau, and a straight fall to zero."""

from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import update_learning_rate

_LONGEST_WARM_UP = 0.1  # of a run, or else a short one would never reach its rate


class ScheduledPpo(MaskablePPO):
    """`MaskablePPO` whose rate follows the run's progress, until a callback sets another."""

    warm_up_steps = 0
    _own_schedule: Any = None
    _rate_given: Any = None
    _rate_applied: float | None = None

    def decay_rate_from(self, share: float) -> None:
        """Once this share of the run is done, the rate falls in a straight line to zero."""
        rate = self._rate_given = self.learning_rate
        self.lr_schedule = lambda remaining: rate * min(remaining / (1 - share), 1)  # type: ignore[operator]
        self._own_schedule = self.lr_schedule
        self._rate_applied = self.policy.optimizer.param_groups[0]["lr"]

    def set_progress(self, done: float, total_steps: int) -> None:
        self._current_progress_remaining = max(1 - done, 0.0)
        self._total_timesteps = total_steps

    def _apply_learning_rate(self) -> None:
        """A rate that a callback has set, on the optimizer or on the model, holds as it is."""
        in_optimizer = self.policy.optimizer.param_groups[0]["lr"]
        if self._rate_applied not in (None, in_optimizer):
            self.learning_rate = in_optimizer
            self._rate_given = None
        if self.learning_rate is not self._rate_given:
            self._setup_lr_schedule()
        rate = self.lr_schedule(self._current_progress_remaining)
        warm_up_steps = min(self.warm_up_steps, _LONGEST_WARM_UP * self._total_timesteps)
        if self.lr_schedule is self._own_schedule and self.num_timesteps < warm_up_steps:
            rate *= self.num_timesteps / warm_up_steps
        update_learning_rate(self.policy.optimizer, rate)
        self.logger.record("train/learning_rate", rate)
        self._rate_given = self.learning_rate
        self._rate_applied = self.policy.optimizer.param_groups[0]["lr"]
