"""The PPO model that a recipe describes."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from solitaire_agents.networks.kinds import Kind
from solitaire_agents.networks.random_state import RandomState
from solitaire_agents.training.policy import CardGraphPolicy, ModulePolicy
from solitaire_agents.training.ppo.buffer import Batch, LeanRolloutBuffer
from solitaire_agents.training.ppo.optimizer import Soap
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.workers.team import Team
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

_RECENT_GAMES = 1000
_KL_SLACK = 1.5  # Stable-Baselines3's, over `target_kl`
_LARGEST_WEIGHT = 1e3  # far beyond any that learning makes
# What a callback may change, which the other workers then take from the leader.
_SETTINGS = {"ent_coef": float, "vf_coef": float, "n_epochs": int, "batch_size": int}


class Ppo(MaskablePPO):
    """`MaskablePPO` that can learn from a weighted sample of each rollout, and seeds no globals.

    Callbacks may change its settings as they would the stock model's. Its `num_timesteps` and
    `batch_size` count the steps of the whole `team`, whose envs are `team_envs` in all.
    """

    policy: ModulePolicy
    rollout_buffer: LeanRolloutBuffer
    batch_size: int
    team: Team
    team_envs: int
    win_rate = 0.0  # in recent games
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

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "team"]

    def masks(self) -> NDArray[np.bool_]:
        return self.env.action_masks()  # type: ignore[union-attr,no-any-return]

    def collect_rollouts(  # type: ignore[override]
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: Any,
        n_rollout_steps: int,
        **_: Any,
    ) -> bool:
        """As the stock model's, whose local names callbacks see, but with true masks throughout."""
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        callback.on_rollout_start()
        for n_steps in range(n_rollout_steps):  # noqa: B007
            obs_tensor, action_masks = (
                torch.as_tensor(self._last_obs, device=self.device),
                self.masks(),
            )
            with torch.no_grad():
                chosen, values, log_probs = self.policy(obs_tensor, action_masks=action_masks)
            actions = chosen.cpu().numpy()
            new_obs, rewards, dones, infos = env.step(actions)
            self.num_timesteps += self.team_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            ended = np.flatnonzero(dones).tolist()
            self._update_info_buffer([infos[slot] for slot in ended], dones[ended])
            if cut := [slot for slot in ended if infos[slot]["TimeLimit.truncated"]]:
                last = (
                    [infos[slot][key] for slot in cut]
                    for key in ("terminal_observation", "action_mask")
                )
                rewards[cut] += self.gamma * self._values(*last).cpu().numpy().ravel()
            step = self._last_obs, actions[:, None], rewards, self._last_episode_starts
            rollout_buffer.add(*step, values, log_probs, action_masks)
            self._last_obs, self._last_episode_starts = new_obs, dones  # type: ignore[assignment]
        rollout_buffer.compute_returns_and_advantage(self._values(new_obs, self.masks()), dones)
        callback.on_rollout_end()
        return True

    @torch.no_grad()
    def _values(self, observations: Any, masks: Any) -> Tensor:
        shown = torch.as_tensor(np.asarray(observations), device=self.device)
        return self.policy.predict_values(shown, masks)

    def train(self) -> None:
        """Learn from the rollout. Weights or gradients that blow up raise `FloatingPointError`."""
        self.policy.set_training_mode(True)
        self._apply_learning_rate()
        self._share_figures()
        figures: dict[str, list[float]] = defaultdict(list)
        buffer = self.rollout_buffer
        count = max(round(self.sample_share * self.n_steps * self.team_envs / self.batch_size), 1)
        steps = -(-count * self.batch_size * self.n_envs // self.team_envs)
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(self.n_epochs):
                self._n_updates += 1
                figures["approx_kl"].clear()
                batches = buffer.batches(count, steps, self._rng)
                if not all(self._learn_from(batch, figures) for batch in batches):
                    break
            explained = explained_variance(buffer.values.ravel(), buffer.returns.ravel())
        torch.clear_autocast_cache()
        learned = (one for one in self.policy.parameters() if one.requires_grad and self.team.leads)
        if not all(weights.detach().abs().max() < _LARGEST_WEIGHT for weights in learned):
            raise FloatingPointError
        for name, values in figures.items():
            self.logger.record(f"train/{name}", sum(values) / len(values))
        self.logger.record("train/explained_variance", explained)
        self.logger.record("train/clip_range", self._clip)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _share_figures(self) -> None:
        """Take the leader's settings, and log the recent games of all the workers."""
        own = [self._now(self.clip_range), *(getattr(self, name) for name in _SETTINGS)]
        games, won = self.ep_info_buffer or (), self.ep_success_buffer or ()
        totals = [sum(won), len(won), *(sum(one[key] for one in games) for key in "rl"), len(games)]
        wins, ended, returns, lengths, count, self._clip, *settings = self.team.add_up(
            [*totals, *(number * self.team.leads for number in own)]
        )
        for (name, kind), value in zip(_SETTINGS.items(), settings, strict=True):
            setattr(self, name, kind(value))
        self.win_rate = wins / max(ended, 1)
        self.logger.record("rollout/win_rate", self.win_rate)
        if count:
            self.logger.record("rollout/ep_rew_mean", returns / count)
            self.logger.record("rollout/ep_len_mean", lengths / count)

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
        policy_loss, value_loss, entropy_loss, _, _, *teacher_loss = means
        loss = policy_loss + self.vf_coef * value_loss + self.ent_coef * entropy_loss
        loss += self.teacher_coef * sum(teacher_loss)
        learned = [weights for weights in self.policy.parameters() if weights.requires_grad]
        watched, going = torch.cat([means, loss[None]]).detach(), torch.ones(1)
        with torch.autocast(self.device.type, enabled=False):
            self.policy.optimizer.zero_grad()
            loss.backward()
            for weights in learned if self.team.size > 1 else ():
                weights.grad = torch.zeros_like(weights) if weights.grad is None else weights.grad
            self.team.average([watched, *(one.grad for one in learned if one.grad is not None)])
            figures["loss"].clear()
            for name, mean in zip([*terms, "loss"], watched.tolist(), strict=True):
                figures[name].append(mean)
            if self.target_kl is not None and figures["approx_kl"][-1] > _KL_SLACK * self.target_kl:
                going[0] = 0  # which counts only in the leader
            elif self.team.leads:
                if not torch.nn.utils.clip_grad_norm_(learned, self.max_grad_norm).isfinite():
                    raise FloatingPointError
                self.policy.optimizer.step()
            self.team.copy_leaders([going, *learned])
        return bool(going)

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
        clip, log_ratio = self._clip, log_probs - batch.old_log_prob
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
    env: VecEnv, games: Sequence[Game], recipe: Recipe, kind: Kind, threads: int, team: Team
) -> Ppo:
    network, ppo, options = recipe.network, recipe.ppo, kind.policy_options(recipe.network, threads)
    policy = CardGraphPolicy if options else ModulePolicy
    make = functools.partial(kind.build, network, games, recipe.env.observation, threads)
    options = options or {"make_module": make}
    device = "cpu" if recipe.device == "auto" else recipe.device  # until CUDA has been tried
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
    model.team, model.team_envs, model.sample_share = team, recipe.env.num_envs, ppo.sample_share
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
