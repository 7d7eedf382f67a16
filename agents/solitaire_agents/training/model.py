"""The PPO model that a recipe describes."""

import dataclasses
import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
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
from solitaire_agents.training.ppo.rate import ScheduledPpo
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.workers.team import Team
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

_KL_SLACK = 1.5  # Stable-Baselines3's, over `target_kl`
_LARGEST_WEIGHT = 1e3  # far beyond any that learning makes
# What a callback may change, which the other workers then take from the leader.
_SETTINGS = {"ent_coef": float, "vf_coef": float, "n_epochs": int, "batch_size": int}
# The keys of a recipe's `[ppo]` that are no arguments of `MaskablePPO`.
_OWN_KEYS = {
    "optimizer",
    "weight_decay",
    "warm_up_steps",
    "decay_from",
    "sample_share",
    "luck_guesses",
}
_WINS_OF_THE_SKILLED = 100
_ENVS_PER_WHOLE_GAME = 8  # where games are given up. Without these, it forgets how to finish.

Figures = dict[str, list[float]]  # each figure of an update, batch by batch


@dataclasses.dataclass
class Tally:
    """The training games that have ended in some span."""

    wins: float = 0
    games: float = 0

    @property
    def win_rate(self) -> float | None:
        return self.wins / self.games if self.games else None


class Ppo(ScheduledPpo):
    """`MaskablePPO` that can learn from a weighted sample of each rollout, and seeds no globals.

    Callbacks may change its settings as they would the stock model's. Its `num_timesteps` and
    `batch_size` count the steps of the whole `team`, whose envs are `team_envs` in all.
    """

    policy: ModulePolicy  # type: ignore[assignment]
    rollout_buffer: LeanRolloutBuffer
    batch_size: int
    team: Team
    team_envs: int
    tally: Tally  # since the trainer last replaced it
    latest_win_rate: float | None = None  # of the last rollout in which games ended
    rng: np.random.Generator
    plays_to_the_end: NDArray[np.bool_]  # for each env. Only the games of these are counted.
    wins_until_skilled = 0
    sample_share = 1.0
    weight_decay = 0.0
    teacher_coef = 0.0
    _last_infos: Sequence[dict[str, Any]] = ()  # of the games that ended in this worker's rollout

    def set_random_seed(self, seed: int | None = None) -> None:
        self.rng = np.random.default_rng(seed)
        self.action_space.seed(seed)
        if self.env is not None:
            self.env.seed(seed)
        if hasattr(self, "policy"):
            self.policy.generator = torch.Generator().manual_seed(seed or 0)

    def roll_back(self, steps: int, weights: dict[str, Tensor]) -> None:
        """Go back to earlier weights. The optimizer's state is dropped if it has blown up."""
        self.num_timesteps = steps
        self.policy.load_state_dict(weights)
        states = self.policy.optimizer.state
        if not all(one.isfinite().all() for state in states.values() for one in state.values()):
            states.clear()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "team", "tally", "_last_infos"]

    def masks(self) -> NDArray[np.bool_]:
        return self.env.action_masks()  # type: ignore[union-attr,no-any-return]

    @property
    def is_skilled(self) -> bool:
        """Whether it has won often enough in this worker to know what ending a game is worth.

        Before that, a teacher or giving up can keep it from ever finding out: it then learns to
        put every card in order, and to take none away.
        """
        return self.wins_until_skilled <= 0

    def begin_games(self, slots: NDArray[np.bool_], observations: NDArray[Any]) -> None:
        """Go on from these observations, in which `slots` have new games since the last rollout."""
        self._last_obs = observations
        self._last_episode_starts = self._last_episode_starts | slots  # type: ignore[operator]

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
        self._last_infos = []
        callback.on_rollout_start()
        for n_steps in range(n_rollout_steps):  # noqa: B007
            obs_tensor = torch.as_tensor(self._last_obs, device=self.device)
            action_masks = self.masks()
            with torch.no_grad():
                actions, values, log_probs = self.policy(obs_tensor, action_masks=action_masks)
            actions = actions.cpu().numpy()
            new_obs, rewards, dones, infos = env.step(actions)
            self.num_timesteps += self.team_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._end_games(dones, infos, rewards)
            step = self._last_obs, actions[:, None], rewards, self._last_episode_starts
            rollout_buffer.add(*step, values, log_probs, action_masks)
            self._last_obs = new_obs  # type: ignore[assignment]
            self._last_episode_starts = dones
        rollout_buffer.compute_returns_and_advantage(self.values_of(new_obs, self.masks()), dones)
        callback.on_rollout_end()
        return True

    def _end_games(self, dones: Any, infos: list[dict[str, Any]], rewards: Any) -> None:
        """Note the games that ended, and add the value of where it got to for each that was cut."""
        ended = np.flatnonzero(dones).tolist()
        self.wins_until_skilled -= sum(bool(infos[slot]["is_success"]) for slot in ended)
        counted = np.flatnonzero(dones & self.plays_to_the_end)
        last_infos = [infos[slot] for slot in counted]
        self._update_info_buffer(last_infos, dones[counted])
        self._last_infos = [*self._last_infos, *last_infos]
        if cut := [slot for slot in ended if infos[slot]["TimeLimit.truncated"]]:
            observations = [infos[slot]["terminal_observation"] for slot in cut]
            masks = [infos[slot]["action_mask"] for slot in cut]
            rewards[cut] += self.gamma * self.values_of(observations, masks).cpu().numpy().ravel()

    @torch.no_grad()
    def values_of(self, observations: Any, masks: Any) -> Tensor:
        inputs = torch.as_tensor(np.asarray(observations), device=self.device)
        return self.policy.predict_values(inputs, masks)

    def train(self) -> None:
        """Learn from the rollout. Weights or gradients that blow up raise `FloatingPointError`."""
        self.policy.set_training_mode(True)
        self._apply_learning_rate()
        self._take_leaders_settings()
        self._log_games()
        buffer = self.rollout_buffer
        with np.errstate(over="ignore", invalid="ignore"):
            figures = self._run_epochs()
            explained = explained_variance(buffer.values.ravel(), buffer.returns.ravel())
        torch.clear_autocast_cache()
        largest = (weights.detach().abs().max() for weights in self._learned())
        if self.team.leads and not all(size < _LARGEST_WEIGHT for size in largest):
            raise FloatingPointError
        for name, values in figures.items():
            self.logger.record(f"train/{name}", sum(values) / len(values))
        self.logger.record("train/explained_variance", explained)
        self.logger.record("train/clip_range", self._clip)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _run_epochs(self) -> Figures:
        sampled_steps = self.sample_share * self.n_steps * self.team_envs
        count = max(round(sampled_steps / self.batch_size), 1)
        own_steps = math.ceil(count * self.batch_size * self.n_envs / self.team_envs)
        figures: Figures = defaultdict(list)
        for _ in range(self.n_epochs):
            self._n_updates += 1
            figures["approx_kl"].clear()  # as in the stock model, this is of the last epoch
            for batch in self.rollout_buffer.batches(count, own_steps, self.rng):
                if not self._learn_from(batch, figures):
                    return figures
        return figures

    def _take_leaders_settings(self) -> None:
        own = [self._now(self.clip_range), *(getattr(self, name) for name in _SETTINGS)]
        self._clip, *settings = self.team.broadcast_numbers(own)
        for (name, kind), value in zip(_SETTINGS.items(), settings, strict=True):
            setattr(self, name, kind(value))

    def _log_games(self) -> None:
        """Log the games that ended in this rollout, in all the workers."""
        results = [
            info["is_success"] for info in self._last_infos if info["is_success"] is not None
        ]
        episodes = [info["episode"] for info in self._last_infos if info.get("episode")]
        returns = sum(episode["r"] for episode in episodes)
        lengths = sum(episode["l"] for episode in episodes)
        own = [sum(results), len(results), returns, lengths, len(episodes)]
        wins, games, returns, lengths, count = self.team.all_reduce(own)
        self.tally.wins += wins
        self.tally.games += games
        if games:
            self.latest_win_rate = wins / games
            self.logger.record("rollout/win_rate", self.latest_win_rate)
        if count:
            self.logger.record("rollout/ep_rew_mean", returns / count)
            self.logger.record("rollout/ep_len_mean", lengths / count)

    def _learned(self) -> list[Tensor]:
        return [weights for weights in self.policy.parameters() if weights.requires_grad]

    def _learn_from(self, batch: Batch, figures: Figures) -> bool:
        """Make one step, unless the policy has already moved as far as `target_kl` allows."""
        torch.clear_autocast_cache()  # under autocast, it holds the weights before the last step
        terms = self._loss_terms(*batch)
        means = (torch.stack([*terms.values()]) * batch.weights).sum(dim=1)
        policy_loss, value_loss, entropy_loss, _, _, *teacher_loss = means
        loss = policy_loss + self.vf_coef * value_loss + self.ent_coef * entropy_loss
        loss += self.teacher_coef * sum(teacher_loss)
        logged = torch.cat([means, loss[None]]).detach()
        with torch.autocast(self.device.type, enabled=False):
            self._find_gradients(loss, logged)
            figures["loss"].clear()  # as in the stock model, this is of the last batch
            for name, mean in zip([*terms, "loss"], logged.tolist(), strict=True):
                figures[name].append(mean)
            return self._step(figures["approx_kl"][-1])

    def _find_gradients(self, loss: Tensor, logged: Tensor) -> None:
        """The leader gets the mean of the workers' gradients, and of their figures."""
        learned = self._learned()
        self.policy.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        if self.team.size > 1:
            for weights in learned:
                if weights.grad is None:
                    weights.grad = torch.zeros_like(weights)
            self.team.average([logged, *(one.grad for one in learned if one.grad is not None)])

    def _step(self, approx_kl: float) -> bool:
        """The leader decides whether to step, and all take its decision and its new weights."""
        learned = self._learned()
        goes_on = self.target_kl is None or not approx_kl > _KL_SLACK * self.target_kl
        if goes_on and self.team.leads:
            if not torch.nn.utils.clip_grad_norm_(learned, self.max_grad_norm).isfinite():
                raise FloatingPointError
            self._decay_weights()
            self.policy.optimizer.step()
        decision = torch.tensor([float(goes_on)])
        self.team.broadcast([decision, *learned])
        return bool(decision)

    @torch.no_grad()
    def _decay_weights(self) -> None:
        """Apart from the gradient, as in AdamW."""
        for group in self.policy.optimizer.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    weights.mul_(1 - group["lr"] * self.weight_decay)

    def _loss_terms(
        self, batch: MaskableRolloutBufferSamples, weights: Tensor, targets: Tensor | None
    ) -> dict[str, Tensor]:
        """Each step's share of PPO's losses, of two figures to watch, and of any teacher's loss."""
        steps = batch.observations, batch.actions.long(), batch.action_masks
        taught = {}
        if targets is None:
            values, log_probs, entropy = self.policy.evaluate_actions(*steps)
        else:
            values, log_probs, entropy, cross_entropy = self.policy.evaluate_targets(
                *steps, targets
            )
            taught["teacher_loss"] = cross_entropy
        values = values[:, 0]
        if self.clip_range_vf is not None:
            most = self._now(self.clip_range_vf)
            values = batch.old_values + (values - batch.old_values).clamp(-most, most)
        advantages = batch.advantages
        if self.normalize_advantage:
            advantages = _normalized(advantages, weights)
        log_ratio = log_probs - batch.old_log_prob
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - self._clip, 1 + self._clip)
        return {
            "policy_gradient_loss": -torch.min(advantages * ratio, advantages * clipped),
            "value_loss": (values - batch.returns) ** 2,
            "entropy_loss": -entropy,
            "approx_kl": (ratio - 1 - log_ratio).detach(),
            "clip_fraction": ((ratio - 1).abs() > self._clip).float(),
            **taught,
        }

    def _now(self, setting: Any) -> float:
        """The present value of a number or a schedule."""
        return float(setting(self._current_progress_remaining) if callable(setting) else setting)


def _normalized(advantages: Tensor, weights: Tensor) -> Tensor:
    centred = advantages - (weights * advantages).sum()
    variance = (weights * centred**2).sum() / (1 - 1 / len(weights))
    return centred / (variance.sqrt() + 1e-8)


def build_model(
    env: VecEnv, games: Sequence[Game], recipe: Recipe, kind: Kind, threads: int, team: Team
) -> Ppo:
    ppo = recipe.ppo
    options = kind.policy_options(recipe.network, threads)
    policy = CardGraphPolicy if options else ModulePolicy
    make = functools.partial(kind.build, recipe.network, games, recipe.env.observation, threads)
    options = options or {"make_module": make}
    device = "cpu" if recipe.device == "auto" else recipe.device  # until CUDA has been tried
    if ppo.optimizer == "soap":
        options["optimizer_class"] = Soap
    _check_device(device)
    with RandomState(derived_seed(recipe.seed)).in_use():
        model = Ppo(
            policy,
            env,
            **ppo.model_dump(exclude=_OWN_KEYS),
            policy_kwargs=options,
            rollout_buffer_class=LeanRolloutBuffer,
            seed=derived_seed(recipe.seed),
            device=device,
        )
    model.team = team
    model.team_envs = recipe.env.num_envs
    model.tally = Tally()
    every = _ENVS_PER_WHOLE_GAME if recipe.env.give_up else 1
    model.plays_to_the_end = np.arange(env.num_envs) % every == 0
    model.wins_until_skilled = 0 if recipe.init else _WINS_OF_THE_SKILLED
    model.sample_share = ppo.sample_share
    model.weight_decay = ppo.weight_decay
    model.warm_up_steps = ppo.warm_up_steps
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
