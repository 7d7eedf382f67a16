"""The leading worker's loop: one rollout and one update at a time, with validation between them."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback

from solitaire_agents.hardware import processor_name
from solitaire_agents.networks.header import Trained
from solitaire_agents.progress import progress_bar
from solitaire_agents.training.learner import Learner, Order
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.runs import validation
from solitaire_agents.training.runs.records import Records
from solitaire_agents.training.runs.run import Point, Run
from solitaire_agents.training.runs.signals import deferred_signals
from solitaire_agents.training.tasks.curriculum import Reward
from solitaire_agents.training.workers.team import Team
from solitaire_env.errors import BadTypeError, BadValueError

_FIRST_GUESS = 10_000  # steps a second, until they have been counted


class Trainer(Learner):
    def __init__(
        self, recipe: Recipe, team: Team, run: Run, reward: Reward | None, callback: Any
    ) -> None:
        callbacks = _checked_callbacks(callback)
        super().__init__(recipe, team, run.network, reward)
        self.callback.callbacks += callbacks
        self.records = Records(run, self.game, self.model, self._snapshot, recipe.init)

    def _snapshot(self, **progress: Any) -> Trained:
        count, unit = (self.team.size, "worker") if self.team.size > 1 else (self.threads, "thread")
        hardware, device = (
            f"{processor_name()}, {count} {unit}{'s' * (count > 1)}",
            self.model.device,
        )
        hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else hardware
        return self.trained(self.header(hardware=hardware, **progress))

    def train(self) -> None:
        """Train until the budget is spent, a callback says so, or a signal comes; then save."""
        model, callback = self.model, self.callback
        with self.records.logging(), self.running():
            self._command(Order.START, model.num_timesteps)
            with deferred_signals() as self.signals:
                with self._saving_on_failure():
                    callback.init_callback(model)
                    callback.on_training_start({"self": model, **self._report_progress()}, {})
                self._loop()
                self.order(Order.END)
                callback.on_training_end()

    def on_rollout(self, steps: int) -> None:
        self.records.log(steps)

    def _command(self, order: Order, number: int = 0) -> float:
        return self.obey(*self.order(order, number))

    def _loop(self) -> None:
        schedule, records, going = self.recipe.validation, self.records, True
        allowance = validation.Allowance(schedule.deals, len(self.validated), records.seconds)
        began, saved_at = time.monotonic() - records.seconds, records.seconds
        if minutes := self.recipe.minutes:
            self.is_out_of_time = lambda: time.monotonic() - began > 60 * minutes
        with progress_bar("Training") as update:
            while going and (done := self._share_done()) < 1 and not self.signals:
                with self._saving_on_failure():
                    going = self._collect_and_update()
                records.seconds = time.monotonic() - began
                is_due = int(schedule.times * done) < int(schedule.times * self._share_done())
                if is_due and going and self._share_done() < 1 and not self.signals:
                    self._validate(allowance, is_last=False)
                elif records.seconds - saved_at >= self.recipe.checkpoint_seconds:
                    records.save()
                    saved_at = records.seconds
                update(self._share_done(), self._status())
        self._report_progress()
        if self.signals or (records.curve and records.curve[-1].steps == self.model.num_timesteps):
            records.save()
        else:
            self._validate(allowance, is_last=True)

    def _share_done(self) -> float:
        if self.recipe.steps is not None:
            return self.model.num_timesteps / self.recipe.steps
        assert self.recipe.minutes is not None
        return self.records.seconds / (60 * self.recipe.minutes)

    def _report_progress(self) -> dict[str, int]:
        """Tell the model and the callbacks. Under a budget in minutes, the total is an estimate."""
        steps, done = self.model.num_timesteps, self._share_done()
        total = self.recipe.steps or round(
            steps / done if steps and done else _FIRST_GUESS * 60 * (self.recipe.minutes or 0)
        )
        self.model.set_progress(done, total)
        self.callback.update_locals(known := {"total_timesteps": total})
        return known

    def _collect_and_update(self) -> bool:
        """False means that a callback has asked to stop."""
        model = self.model
        self._report_progress()
        try:
            going = self._command(Order.LEARN)
        except (FloatingPointError, torch.linalg.LinAlgError):  # type: ignore[attr-defined]
            own = ", or does your network give NaN" if self.kind.needs_code else ""
            raise BadValueError(
                f"training diverged at step {model.num_timesteps:,}: the weights or gradients are "
                f"huge or not finite. Is ppo.learning_rate = {self.recipe.ppo.learning_rate:g} too "
                f"high{own}? Any weights in the run's folder are from before that."
            ) from None
        return bool(going)

    @contextlib.contextmanager
    def _saving_on_failure(self) -> Iterator[None]:
        """If the block raises, save the weights from before it, unless there is nothing to keep."""
        model = self.model
        steps = model.num_timesteps
        weights = {name: tensor.clone() for name, tensor in model.policy.state_dict().items()}
        try:
            yield
        except BaseException as error:
            # A user's network may bring weights of its own, which even its first update can lose.
            is_worth_keeping = steps or (self.kind.needs_code and model.rollout_buffer.full)
            model.num_timesteps = steps
            model.policy.load_state_dict(weights)
            states = (
                one for state in model.policy.optimizer.state.values() for one in state.values()
            )
            if not all(tensor.isfinite().all() for tensor in states):
                model.policy.optimizer.state.clear()
            if is_worth_keeping or not isinstance(error, Exception):
                self.records.save()
            raise

    def _validate(self, allowance: validation.Allowance, is_last: bool) -> None:
        records, steps, began = self.records, self.model.num_timesteps, time.monotonic()
        deals = self.recipe.validation.deals
        if self.recipe.minutes is not None:
            deals = allowance.deals(records.seconds, steps, is_last)
        if deals := min(deals, len(self.recipe.env.boards or range(deals))):
            with self._saving_on_failure():
                rate = self._command(Order.VALIDATE, deals)
            self.model.logger.record("validation/win_rate", rate)
            records.curve.append(
                Point(
                    steps=steps,
                    seconds=round(records.seconds, 1),
                    training_win_rate=round(self.model.win_rate, 4),
                    validation_win_rate=rate,
                    validation_deals=deals,
                )
            )
            records.save()
            allowance.spend(time.monotonic() - began, deals)

    def _status(self) -> str:
        steps, rate, curve = self.model.num_timesteps, self.model.win_rate, self.records.curve
        validated = f", validation {curve[-1].validation_win_rate:.1%}" if curve else ""
        speed = steps / self.records.seconds
        return f"{steps:,} steps, {speed:,.0f}/s, winning {rate:.0%}{validated}"


def _checked_callbacks(given: Any) -> list[BaseCallback]:
    callbacks = list(given) if isinstance(given, list | tuple) else [given] * (given is not None)
    for callback in callbacks:
        if not isinstance(callback, BaseCallback):
            raise BadTypeError(
                f"a callback must be a BaseCallback of Stable-Baselines3, not {callback!r:.60}"
            )
    return callbacks
