"""The PPO model that a recipe describes."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from solitaire_agents.networks.building import build_module
from solitaire_agents.networks.custom import MakeNetwork
from solitaire_agents.networks.random_state import RandomState
from solitaire_agents.training.policy import CardGraphPolicy, ModulePolicy
from solitaire_agents.training.ppo.buffer import Batch, LeanRolloutBuffer
from solitaire_agents.training.ppo.optimizer import Soap
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

_RECENT_GAMES = 1000
_KL_SLACK = 1.5  # Stable-Baselines3's, over `target_kl`


class Ppo(MaskablePPO):
    """`MaskablePPO` that can learn from a weighted sample of each rollout, and seeds no globals.

    Callbacks may change its settings as they would the stock model's.
    """

    policy: ModulePolicy
    rollout_buffer: LeanRolloutBuffer
    batch_size: int
    sample_share = 1.0
    teacher_coef = 0.0
    _rate_given: Any = None
    _rate_applied: float | None = None

    def set_random_seed(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(seed)
        self.action_space.seed(seed)
        if self.env is not None:
            self.env.seed(seed)
        if hasattr(self, "policy"):
            self.policy.generator = torch.Generator().manual_seed(seed or 0)

    def decay_rate_from(self, share: float) -> None:
        """Once this share of the run is done, the rate falls in a straight line to zero."""
        rate = self._rate_given = self.learning_rate
        self.lr_schedule = lambda remaining: rate * min(remaining / (1 - share), 1)  # type: ignore[operator]
        self._rate_applied = self.policy.optimizer.param_groups[0]["lr"]

    def set_progress(self, done: float, total_steps: int) -> None:
        self._current_progress_remaining, self._total_timesteps = max(1 - done, 0.0), total_steps

    def train(self) -> None:
        """Learn from the rollout. A gradient that is not finite raises `FloatingPointError`."""
        self.policy.set_training_mode(True)
        self._apply_learning_rate()
        figures: dict[str, list[float]] = defaultdict(list)
        buffer = self.rollout_buffer
        for _ in range(self.n_epochs):
            self._n_updates += 1
            batches = buffer.batches(self.batch_size, self.sample_share, self._rng)
            if not all(self._learn_from(batch, figures) for batch in batches):
                break
        torch.clear_autocast_cache()
        for name, values in figures.items():
            self.logger.record(f"train/{name}", sum(values) / len(values))
        explained = explained_variance(buffer.values.ravel(), buffer.returns.ravel())
        self.logger.record("train/explained_variance", explained)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _apply_learning_rate(self) -> None:
        """A rate that a callback has set, on the optimizer or on the model, ends the decay."""
        in_optimizer = self.policy.optimizer.param_groups[0]["lr"]
        if self._rate_applied not in (None, in_optimizer):
            self.learning_rate, self._rate_given = in_optimizer, None
        if self.learning_rate is not self._rate_given:
            self._setup_lr_schedule()
        self._update_learning_rate(self.policy.optimizer)
        self._rate_given = self.learning_rate
        self._rate_applied = self.policy.optimizer.param_groups[0]["lr"]

    def _learn_from(self, batch: Batch, figures: dict[str, list[float]]) -> bool:
        """Make one step, unless the policy has already moved as far as `target_kl` allows."""
        torch.clear_autocast_cache()  # under autocast, it holds the weights before the last step
        terms = self._loss_terms(*batch)
        means = (torch.stack([*terms.values()]) * batch.weights).sum(dim=1)
        policy_loss, value_loss, entropy_loss, kl, _, *teacher_loss = means
        loss = policy_loss + self.vf_coef * value_loss + self.ent_coef * entropy_loss
        loss += self.teacher_coef * sum(teacher_loss)
        for name, mean in zip([*terms, "loss"], [*means.tolist(), loss.item()], strict=True):
            figures[name].append(mean)
        if self.target_kl is not None and kl > _KL_SLACK * self.target_kl:
            return False
        with torch.autocast(self.device.type, enabled=False):
            self.policy.optimizer.zero_grad()
            loss.backward()
            norm = torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
            if not norm.isfinite():
                raise FloatingPointError
            self.policy.optimizer.step()
        return True

    def _loss_terms(
        self, batch: MaskableRolloutBufferSamples, weights: Tensor, targets: Tensor | None
    ) -> dict[str, Tensor]:
        """Each step's share of PPO's losses, of two figures to watch, and of any teacher's loss."""
        steps, taught = (batch.observations, batch.actions.long(), batch.action_masks), {}
        if targets is None:
            values, log_probs, entropy = self.policy.evaluate_actions(*steps)
        else:
            *evaluated, taught["teacher_loss"] = self.policy.evaluate_targets(*steps, targets)
            values, log_probs, entropy = evaluated
        values, advantages = values[:, 0], batch.advantages
        if self.normalize_advantage:
            advantages = advantages - (weights * advantages).sum()
            variance = (weights * advantages**2).sum() / (1 - 1 / len(weights))
            advantages = advantages / (variance.sqrt() + 1e-8)
        if self.clip_range_vf is not None:
            most = self._now(self.clip_range_vf)
            values = batch.old_values + (values - batch.old_values).clamp(-most, most)
        self.logger.record("train/clip_range", clip := self._now(self.clip_range))
        log_ratio = log_probs - batch.old_log_prob
        ratio = log_ratio.exp()
        gain = torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip))
        return {
            "policy_gradient_loss": -gain,
            "value_loss": (values - batch.returns) ** 2,
            "entropy_loss": -entropy,
            "approx_kl": (ratio - 1 - log_ratio).detach(),
            "clip_fraction": ((ratio - 1).abs() > clip).float(),
            **taught,
        }

    def _now(self, setting: Any) -> float:
        return float(setting(self._current_progress_remaining) if callable(setting) else setting)


def build_model(
    env: VecEnv,
    games: Sequence[Game],
    recipe: Recipe,
    threads: int,
    device: str,
    custom: MakeNetwork | None = None,
) -> Ppo:
    network, ppo = recipe.network, recipe.ppo
    policy: type[ModulePolicy] = ModulePolicy
    options: dict[str, Any] = {
        "make_module": functools.partial(
            build_module, network, games, recipe.env.observation, threads, custom
        )
    }
    if network.kind == "card-graph":  # the public class, so that a saved model holds no code
        policy = CardGraphPolicy
        options = {"rounds": network.rounds, "width": network.width, "threads": threads}
    if ppo.optimizer == "soap":
        options["optimizer_class"] = Soap
    _check_device(device)
    with RandomState(derived_seed(recipe.seed)).in_use():
        model = Ppo(
            policy,
            env,
            **ppo.model_dump(exclude={"optimizer", "decay_from", "sample_share"}),
            policy_kwargs=options,
            rollout_buffer_class=LeanRolloutBuffer,
            stats_window_size=_RECENT_GAMES,
            seed=derived_seed(recipe.seed),
            device=device,
        )
    model.sample_share = ppo.sample_share
    model.teacher_coef = recipe.teacher.weight if recipe.teacher else 0.0
    model.decay_rate_from(ppo.decay_from)
    return model


def derived_seed(*numbers: int) -> int:
    """A seed far from every other, since slot i of an env uses `seed + i`."""
    return int(np.random.SeedSequence([*numbers, len(numbers)]).generate_state(1)[0])


def _check_device(device: str) -> None:
    """Stable-Baselines3 would fall back to the CPU without a word."""
    found = torch.cuda.device_count() if device.startswith("cuda") else None
    if found is not None and int(device.partition(":")[2] or 0) >= found:
        raise BadValueError(f"device = {device!r}, but torch finds {found} CUDA devices")
