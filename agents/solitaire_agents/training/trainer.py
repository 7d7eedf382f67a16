"""The training loop: `MaskablePPO`, one rollout at a time, with validation and checkpoints."""

import contextlib
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure

from solitaire_agents.hardware import processor_name
from solitaire_agents.networks.card_graph.module import CardGraph
from solitaire_agents.networks.card_graph.shortcut import is_stock
from solitaire_agents.networks.stored_modules import arrays_of
from solitaire_agents.networks.weights import Header, Trained, write_arrays
from solitaire_agents.policies.loading import agent_of
from solitaire_agents.policies.module_agent import ModuleAgent
from solitaire_agents.policies.network_agents import NetworkAgent
from solitaire_agents.progress import progress_bar
from solitaire_agents.training import checkpoints, validation
from solitaire_agents.training.curriculum import Reward
from solitaire_agents.training.curves import plot_curve
from solitaire_agents.training.model import build_model, derived_seed
from solitaire_agents.training.recipe import Recipe
from solitaire_agents.training.resolving import RANDOM
from solitaire_agents.training.run import Checkpoint, Point, Run, best_point, write_curve
from solitaire_agents.training.signals import deferred_signals
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.games import GAMES, Game, find_game
from solitaire_env.runtime.threads import usable_cores

_LARGEST_WEIGHT = 1e3  # far beyond any that learning makes


class Trainer:
    """Making one finds every mistake that it can, and writes nothing. `game` is None for a mix."""

    def __init__(
        self,
        game: Game | None,
        recipe: Recipe,
        run: Run,
        reward: Reward | None = None,
        callback: Any = None,
    ) -> None:
        self.game, self.recipe, self.run = game, recipe, run
        self.threads = min(recipe.threads, usable_cores())
        self.model = build_model(game, recipe, self.threads, run.network, reward)
        self.seconds, self.curve, self._earlier = 0.0, list[Point](), (0, 0.0)
        self._callbacks = _checked_callbacks(callback)
        named = [find_game(one) for one in recipe.mix.games if one != RANDOM] if recipe.mix else []
        self._validated = [game] if game else list(dict.fromkeys(named or GAMES.values()))
        is_graph = recipe.network.kind in ("card-graph", "generalist")
        self._is_edited = is_graph and not is_stock(
            CardGraph(self._validated[0], recipe.network.rounds), CardGraph
        )
        self._is_compiled = is_graph and not self._is_edited
        if recipe.init is not None and not run.checkpoint.exists():
            self._earlier = checkpoints.start_from(
                recipe.init, self.model, game, self._header()
            ).total_training()

    def restore(self) -> None:
        """Go on from the checkpoint, if there is one, and make the other files agree with it."""
        if self.run.checkpoint.exists():
            saved = checkpoints.restore(self.run.checkpoint, self.model, self._header())
            self.seconds, self.curve = saved.seconds, saved.curve
            self._earlier = saved.earlier_steps, saved.earlier_seconds
            self._publish()

    def train(self) -> None:
        """Train until the budget is spent, a callback says so, or a signal comes; then save."""
        model = self.model
        # The compiled network runs its own threads, which torch's would only get in the way of.
        with _torch_threads(1 if self._is_compiled else self.threads):
            self._warm_up()
            # Streams that depend on the step count give a resumed run deals of its own.
            model.set_random_seed(derived_seed(self.recipe.seed, model.num_timesteps))
            model.set_logger(configure(str(self.run.folder / "tensorboard"), ["tensorboard"]))
            steps_left = (self.recipe.steps or 2**62) - model.num_timesteps
            total, callback = model._setup_learn(
                steps_left, self._callbacks, reset_num_timesteps=False
            )
            try:
                with deferred_signals() as signals:
                    callback.on_training_start({"self": model, "total_timesteps": total}, {})
                    self._learn(callback, signals)
                    callback.on_training_end()
            finally:
                with _side_file():
                    model.logger.dump(model.num_timesteps)
                    model.logger.close()

    def _learn(self, callback: BaseCallback, signals: list[int]) -> None:
        schedule, going = self.recipe.validation, True
        allowance = validation.Allowance(schedule.deals, len(self._validated), self.seconds)
        began, saved_at = time.monotonic() - self.seconds, self.seconds
        with progress_bar("Training") as update:
            while going and (done := self._share_done()) < 1 and not signals:
                going = self._collect(callback)
                if going:
                    self._update(done)
                self.seconds = time.monotonic() - began
                is_due = int(schedule.times * done) < int(schedule.times * self._share_done())
                if is_due and going and self._share_done() < 1 and not signals:
                    self._validate(allowance, is_last=False)
                elif self.seconds - saved_at >= self.recipe.checkpoint_seconds:
                    saved_at = self._save()
                update(self._share_done(), self._status())
        if signals or (self.curve and self.curve[-1].steps == self.model.num_timesteps):
            self._save()
        else:
            self._validate(allowance, is_last=True)

    def _share_done(self) -> float:
        if self.recipe.steps is not None:
            return self.model.num_timesteps / self.recipe.steps
        assert self.recipe.minutes is not None
        return self.seconds / (60 * self.recipe.minutes)

    def _collect(self, callback: BaseCallback) -> bool:
        """Play a rollout, during which callbacks see the figures of the last. False means stop."""
        model, steps = self.model, self.model.num_timesteps
        assert model.env is not None
        try:
            going = model.collect_rollouts(model.env, callback, model.rollout_buffer, model.n_steps)
        except Exception:  # from the user's reward or callback, and the weights are still good
            model.num_timesteps = steps
            if steps:
                self._save()
            raise
        with _side_file():
            model.logger.dump(steps)
        return going

    def _update(self, done: float) -> None:
        model, ppo = self.model, self.recipe.ppo
        rate = ppo.learning_rate * min((1 - done) / (1 - ppo.decay_from), 1)
        model.lr_schedule = lambda _: rate
        try:
            with np.errstate(over="ignore", invalid="ignore"):  # reported below, with the cause
                model.train()
        finally:  # torch may trip over such weights before the update ends
            self._check_weights()
        model.logger.record("rollout/win_rate", self._training_win_rate())
        if games := model.ep_info_buffer:
            model.logger.record("rollout/ep_rew_mean", np.mean([game["r"] for game in games]))
            model.logger.record("rollout/ep_len_mean", np.mean([game["l"] for game in games]))

    def _check_weights(self) -> None:
        for weights in self.model.policy.parameters():
            is_tame = (weights.abs() < _LARGEST_WEIGHT).all() or not weights.requires_grad
            if not is_tame or (weights.grad is not None and not weights.grad.isfinite().all()):
                kept = (
                    " The run's files are from before that." if self.run.checkpoint.exists() else ""
                )
                raise BadValueError(
                    f"training diverged at step {self.model.num_timesteps:,}: the weights are huge "
                    f"or not finite. Is ppo.learning_rate = "
                    f"{self.recipe.ppo.learning_rate:g} too high?{kept}"
                )

    def _training_win_rate(self) -> float:
        recent = self.model.ep_success_buffer
        return sum(recent) / len(recent) if recent else 0.0

    def _validate(self, allowance: validation.Allowance, is_last: bool) -> None:
        deals, steps, began = (
            self.recipe.validation.deals,
            self.model.num_timesteps,
            time.monotonic(),
        )
        if self.recipe.minutes is not None:
            deals = allowance.deals(self.seconds, steps, is_last)
        if deals:
            rate = validation.win_rate(self._agents(), deals)
            self.model.logger.record("validation/win_rate", rate)
            self.curve.append(
                Point(
                    steps=steps,
                    seconds=round(self.seconds, 1),
                    training_win_rate=round(self._training_win_rate(), 4),
                    validation_win_rate=rate,
                    validation_deals=deals,
                )
            )
            self._save()
            allowance.spend(time.monotonic() - began, deals)

    def _agents(self) -> dict[Game, NetworkAgent]:
        trained = self._trained()
        if self.game and self.run.network:
            module: Any = self.model.policy.graph
            return {self.game: ModuleAgent(self.game, trained.header.env, module)}
        return {
            game: agent_of(game, trained.for_game(game), self.run.folder, threads=self.threads)
            for game in self._validated
        }

    def _warm_up(self) -> None:
        """Compile the kernels now, so that the clock counts training alone."""
        validation.win_rate(self._agents(), 1)
        assert self.model.env is not None
        self.model.env.reset()
        self.model.env.env_method("action_masks")

    def _save(self) -> float:
        """The checkpoint comes first, since the other files can be made again from it."""
        checkpoint = Checkpoint(**dict(self._header()), curve=self.curve)
        checkpoints.save(self.run.checkpoint, self.model, checkpoint)
        self._publish()
        return self.seconds

    def _publish(self) -> None:
        trained = self._trained()
        write_arrays(self.run.latest, *trained)
        if self.curve and best_point(self.curve).steps == trained.header.steps:
            write_arrays(self.run.best, *trained)
        if self.curve and self.curve[-1].steps == trained.header.steps:
            with _side_file():
                write_curve(self.run.folder / "curve.csv", self.curve)
            with _side_file():
                title = self.game.title if self.game else "A mix of games"
                plot_curve(self.run.folder / "curve.png", title, self.curve)

    def _trained(self) -> Trained:
        return Trained(self._header(), arrays_of(self.model.policy))

    def _header(self) -> Header:
        device = self.model.device
        on_cpu = f"{processor_name()}, {self.threads} thread{'s' * (self.threads > 1)}"
        return Header.model_validate(
            {
                "game": self.recipe.game,
                "rules": self.recipe.rules,
                "env": self.recipe.env.model_dump(exclude={"deals", "boards"}),
                "network": self.recipe.network,
                "edited": self._is_edited or None,
                "steps": self.model.num_timesteps,
                "seconds": round(self.seconds, 3),
                "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else on_cpu,
                "earlier_steps": self._earlier[0],
                "earlier_seconds": self._earlier[1],
            }
        )

    def _status(self) -> str:
        steps, rate = self.model.num_timesteps, self._training_win_rate()
        validated = f", validation {self.curve[-1].validation_win_rate:.1%}" if self.curve else ""
        return f"{steps:,} steps, {steps / self.seconds:,.0f}/s, winning {rate:.0%}{validated}"


def _checked_callbacks(given: Any) -> list[BaseCallback]:
    callbacks = list(given) if isinstance(given, list | tuple) else [given] * (given is not None)
    for callback in callbacks:
        if not isinstance(callback, BaseCallback):
            raise BadTypeError(
                f"a callback must be a BaseCallback of Stable-Baselines3, not {callback!r:.60}"
            )
    return callbacks


@contextlib.contextmanager
def _side_file() -> Iterator[None]:
    """A file that is open in a spreadsheet, say, must not end the run."""
    try:
        yield
    except OSError as error:
        warnings.warn(f"training goes on without writing {error}", stacklevel=1)


@contextlib.contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    previous = torch.get_num_threads()
    torch.set_num_threads(count)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(previous)
