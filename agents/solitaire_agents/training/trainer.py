"""The loop that every worker runs: a rollout and an update at a time, with validation between.

Whatever steers the loop is agreed among the workers first, so that all take the same turns.
"""

import contextlib
import json
import time
from collections.abc import Iterator, Sequence

import torch
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import Logger

from solitaire_agents.progress import progress_bar
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.model import Tally
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.records import Cost, Records
from solitaire_agents.training.runs.logs import open_logger, side_file, write_logs
from solitaire_agents.training.runs.run import Point
from solitaire_agents.training.runs.signals import Signals
from solitaire_agents.training.runs.validation import ValidationBudget
from solitaire_agents.training.workers.team import Team
from solitaire_agents.training.workers.users_code import UsersCode
from solitaire_env.errors import BadValueError

_FIRST_GUESS = 10_000  # steps a second, until they have been counted


def train_with_leader(team: Team, code: UsersCode) -> None:
    """Be a worker other than the first, until the run ends."""
    recipe = Recipe.model_validate(json.loads(team.broadcast_text("recipe")))
    Trainer(Learner(recipe, team, code)).train()


class Trainer:
    """One worker's part in a run. Only the leader has `records` and the user's `callbacks`."""

    def __init__(
        self,
        learner: Learner,
        records: Records | None = None,
        callbacks: Sequence[BaseCallback] = (),
    ) -> None:
        self._learner = learner
        self._recipe = learner.recipe
        self._team = learner.team
        self._model = learner.model
        self._records = records
        self._callback = CallbackList([*learner.own_callbacks(self._should_hurry), *callbacks])
        self._signals = Signals()
        self._cost = records.restored_cost if records else Cost()
        self._saved_at = 0.0
        self._clock_start = 0.0  # when the run would have begun, had it never stopped
        self._cpu_clock = 0.0
        self._is_signalled = False
        self._is_called_off = False  # by a callback

    def train(self) -> None:
        """Train until the budget is spent, a callback says so, or a signal comes; then save."""
        with self._logging(), self._learner.running():
            steps, *cost = self._team.broadcast_numbers([self._model.num_timesteps, *self._cost])
            self._cost = Cost(*cost)
            self._learner.start(int(steps))
            with self._signals.deferred():
                with self._saving_on_failure():
                    self._callback.init_callback(self._model)
                    known = {"self": self._model, **self._report_progress()}
                    self._callback.on_training_start(known, {})
                self._loop()
                self._callback.on_training_end()
                if not self._team.leads:
                    self._signals.number = 0  # the leader answers it

    def _loop(self) -> None:
        games = len(self._learner.validated)
        budget = ValidationBudget(self._recipe.validation.deals, games, self._cost.seconds)
        self._saved_at = self._cost.seconds
        self._clock_start = time.monotonic() - self._cost.seconds
        self._cpu_clock = time.process_time()
        with progress_bar("Training", self._team.leads) as show_progress:
            while self._goes_on():
                validations_due = self._validations_due()
                with self._saving_on_failure():
                    self._collect_and_update()
                    self._synchronize()
                if self._validations_due() > validations_due and self._goes_on():
                    self._validate(budget, is_last=False)
                if self._cost.seconds - self._saved_at >= self._recipe.checkpoint_seconds:
                    self._save()
                show_progress(self._share_done(), self._status())
        self._report_progress()
        if self._is_signalled or not self._validate(budget, is_last=True):
            self._save()

    def _goes_on(self) -> bool:
        return self._share_done() < 1 and not self._is_signalled and not self._is_called_off

    def _share_done(self) -> float:
        if self._recipe.steps is not None:
            return self._model.num_timesteps / self._recipe.steps
        assert self._recipe.minutes is not None
        return self._cost.seconds / (60 * self._recipe.minutes)

    def _validations_due(self) -> int:
        return int(self._recipe.validation.times * self._share_done())

    def _collect_and_update(self) -> None:
        """Play a rollout, during which callbacks see the figures of the last, and learn from it."""
        model = self._model
        assert model.env is not None
        self._report_progress()
        steps_before = model.num_timesteps
        buffer = model.rollout_buffer
        is_whole = model.collect_rollouts(model.env, self._callback, buffer, model.n_steps)
        write_logs(model.logger, steps_before)
        was_whole, steps = self._team.broadcast_numbers([is_whole, model.num_timesteps])
        model.num_timesteps = int(steps)
        self._is_called_off = not was_whole
        if was_whole:
            self._update()

    def _update(self) -> None:
        try:
            self._model.train()
        except (FloatingPointError, torch.linalg.LinAlgError):  # type: ignore[attr-defined]
            own = ", or does your network give NaN" if self._learner.kind.needs_code else ""
            raise BadValueError(
                f"training diverged at step {self._model.num_timesteps:,}: the weights or "
                "gradients are huge or not finite. Is ppo.learning_rate = "
                f"{self._recipe.ppo.learning_rate:g} too high{own}? Any weights in the run's "
                "folder are from before that."
            ) from None

    def _synchronize(self) -> None:
        """Agree on the leader's clock, the CPU time of all, and any signal that one has had."""
        team = self._team
        seconds = time.monotonic() - self._clock_start if team.leads else 0.0
        cpu_seconds = time.process_time() - self._cpu_clock
        self._cpu_clock += cpu_seconds
        signals = [0] * team.size
        signals[team.rank] = self._signals.number
        seconds, cpu_seconds, *received = team.all_reduce([seconds, cpu_seconds, *signals])
        self._cost = Cost(seconds, self._cost.cpu_seconds + cpu_seconds)
        self._is_signalled = any(received)
        self._signals.number = self._signals.number or int(max(received))

    def _should_hurry(self) -> bool:
        """Whether long work within a rollout should be cut short."""
        minutes = self._recipe.minutes
        is_out_of_time = minutes is not None and time.monotonic() - self._clock_start > 60 * minutes
        return self._team.is_stopping(bool(self._signals.number) or is_out_of_time)

    def _report_progress(self) -> dict[str, int]:
        """Tell the model and the callbacks. Under a budget in minutes, the total is an estimate."""
        steps = self._model.num_timesteps
        done = self._share_done()
        if self._recipe.minutes is None:
            total = self._recipe.steps or 0
        elif steps and done:
            total = round(steps / done)
        else:
            total = round(_FIRST_GUESS * 60 * self._recipe.minutes)
        self._model.set_progress(done, total)
        known = {"total_timesteps": total}
        self._callback.update_locals(known)
        return known

    def _validate(self, budget: ValidationBudget, is_last: bool) -> bool:
        """Add a point to the curve, and save. False means that the leader skipped it."""
        began = time.monotonic()
        with self._saving_on_failure():
            deals = int(self._team.broadcast_numbers([self._deals_to_play(budget, is_last)])[0])
            if not deals:
                return False
            wins = self._learner.validate(deals)
        model = self._model
        training_win_rate = model.tally.win_rate
        model.tally = Tally()
        point = Point(
            steps=model.num_timesteps,
            seconds=round(self._cost.seconds, 1),
            training_win_rate=training_win_rate and round(training_win_rate, 4),
            validation_win_rate=float(wins.mean()),
            validation_deals=deals,
        )
        model.logger.record("validation/win_rate", point.validation_win_rate)
        if self._records:
            self._records.add_validation(point, wins, self._cost)
        self._save()
        budget.spend(time.monotonic() - began, deals)
        return True

    def _deals_to_play(self, budget: ValidationBudget, is_last: bool) -> int:
        steps = self._model.num_timesteps
        curve = self._records.curve if self._records else []
        if curve and curve[-1].steps == steps:
            return 0
        deals = self._recipe.validation.deals
        if self._recipe.minutes is not None:
            deals = budget.deals(self._cost.seconds, steps, is_last)
        boards = self._recipe.env.boards
        return min(deals, len(boards)) if boards else deals

    def _save(self) -> None:
        self._saved_at = self._cost.seconds
        if self._records:
            self._records.save(self._cost)

    @contextlib.contextmanager
    def _saving_on_failure(self) -> Iterator[None]:
        """If the block raises, save the weights from before it, unless there is nothing to keep."""
        model = self._model
        steps = model.num_timesteps
        weights = {name: tensor.clone() for name, tensor in model.policy.state_dict().items()}
        try:
            with self._signals.interruptible():
                yield
        except BaseException as error:
            # A user's network may bring weights of its own, which even its first update can lose.
            has_own_weights = self._learner.kind.needs_code and model.rollout_buffer.full
            model.roll_back(steps, weights)
            if steps or has_own_weights or not isinstance(error, Exception):
                self._save()
            raise

    @contextlib.contextmanager
    def _logging(self) -> Iterator[None]:
        records = self._records
        logger = open_logger(records.run.folder / "tensorboard") if records else Logger(None, [])
        self._model.set_logger(logger)
        try:
            yield
        finally:
            write_logs(self._model.logger, self._model.num_timesteps)
            if records:
                records.plot()
            with side_file():
                logger.close()

    def _status(self) -> str:
        steps = self._model.num_timesteps
        parts = [f"{steps:,} steps", f"{steps / max(self._cost.seconds, 1e-3):,.0f}/s"]
        if self._model.latest_win_rate is not None:
            parts.append(f"winning {self._model.latest_win_rate:.0%}")
        if self._records and self._records.curve:
            parts.append(f"validation {self._records.curve[-1].validation_win_rate:.1%}")
        return ", ".join(parts)
