"""The training loop: one rollout and one update at a time, with validation between them."""

import contextlib
import copy
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.vec_env import VecEnv

from solitaire_agents.networks.card_graph.fast_path import is_stock
from solitaire_agents.networks.card_graph.module import CardGraph
from solitaire_agents.networks.random_state import RandomState
from solitaire_agents.policies.loading import agent_of, agent_of_module
from solitaire_agents.progress import progress_bar
from solitaire_agents.training.ppo.model import build_model, derived_seed
from solitaire_agents.training.ppo.teacher import Teacher
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.recipes.resolving import RANDOM
from solitaire_agents.training.runs import validation
from solitaire_agents.training.runs.records import Records
from solitaire_agents.training.runs.run import Point, Run
from solitaire_agents.training.runs.signals import deferred_signals
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv, Reward
from solitaire_agents.training.tasks.mixture import MixedVecEnv
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.games import GAMES, Game, find_game
from solitaire_env.runtime.threads import usable_cores

_LARGEST_WEIGHT = 1e3  # far beyond any that learning makes
_FIRST_GUESS = 10_000  # steps a second, until they have been counted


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
        self.recipe, self.run, self._reward = recipe, run, reward
        self.threads = min(recipe.threads, usable_cores())
        self._callback = CallbackList(_checked_callbacks(callback))
        self._user_state = RandomState(derived_seed(recipe.seed))
        self._validated = [game] if game else _validated_in_mix(recipe)
        env: VecEnv
        if game:
            env, games = CurriculumVecEnv(game, recipe.env, reward and self._seeded_reward), [game]
        else:
            assert recipe.mix is not None
            env = MixedVecEnv(recipe.mix, recipe.env)
            games = env.games
        with self._user_state.in_use():
            edited = recipe.network.is_graph and not is_stock(
                CardGraph(self._validated[0], recipe.network.rounds), CardGraph
            )
        self._is_compiled = recipe.network.is_graph and not edited
        # The shipped networks have not been measured on a GPU, where none is compiled.
        device = "cpu" if recipe.device == "auto" and not run.network else recipe.device
        with _torch_threads(1):
            self.model = build_model(env, games, recipe, self.threads, device, run.network)
        self.records = Records(run, game, recipe, self.model, self.threads, edited)
        if recipe.teacher:
            assert game and isinstance(env, CurriculumVecEnv)
            agent = agent_of_module(
                game, self.records.trained().header.env, self.model.policy.graph
            )
            self._callback.callbacks.insert(0, Teacher(game, env, agent, recipe.teacher))

    def _seeded_reward(self, before: Any, after: Any) -> Any:
        assert self._reward is not None
        with self._user_state.in_use():
            return self._reward(before, after)

    def train(self) -> None:
        """Train until the budget is spent, a callback says so, or a signal comes; then save."""
        model, callback = self.model, self._callback
        # The compiled network runs its own threads, which torch's would only get in the way of.
        with _torch_threads(1 if self._is_compiled else self.threads), self.records.logging():
            self._start()
            with deferred_signals() as signals:
                with self._saving_on_failure():
                    callback.init_callback(model)
                    callback.on_training_start({"self": model, **self._report_progress()}, {})
                self._learn(signals)
                callback.on_training_end()

    def _start(self) -> None:
        """Compile the kernels now, so that the clock counts training alone, and deal the games."""
        model = self.model
        self._validation_win_rate(1)
        # Streams that depend on the step count give a resumed run deals of its own.
        seed = derived_seed(self.recipe.seed, model.num_timesteps)
        model.set_random_seed(seed)
        self._user_state = RandomState(seed)
        model.policy.module_state = None if self._is_compiled else self._user_state
        model.learn(0, reset_num_timesteps=False)  # sets the model up, and plays no step
        assert model.env is not None
        model.env.env_method("action_masks")

    def _learn(self, signals: list[int]) -> None:
        schedule, records, going = self.recipe.validation, self.records, True
        allowance = validation.Allowance(schedule.deals, len(self._validated), records.seconds)
        began, saved_at = time.monotonic() - records.seconds, records.seconds
        with progress_bar("Training") as update:
            while going and (done := self._share_done()) < 1 and not signals:
                with self._saving_on_failure():
                    going = self._collect_and_update()
                records.seconds = time.monotonic() - began
                is_due = int(schedule.times * done) < int(schedule.times * self._share_done())
                if is_due and going and self._share_done() < 1 and not signals:
                    self._validate(allowance, is_last=False)
                elif records.seconds - saved_at >= self.recipe.checkpoint_seconds:
                    records.save()
                    saved_at = records.seconds
                update(self._share_done(), self._status())
        self._report_progress()
        if signals or (records.curve and records.curve[-1].steps == self.model.num_timesteps):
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
        self._callback.update_locals(known := {"total_timesteps": total})
        return known

    def _collect_and_update(self) -> bool:
        """Play a rollout, during which callbacks see the figures of the last. False means stop."""
        model, steps = self.model, self.model.num_timesteps
        assert model.env is not None
        self._report_progress()
        going = model.collect_rollouts(
            model.env, self._callback, model.rollout_buffer, model.n_steps
        )
        self.records.log(steps)
        if going:
            self._update()
        return going

    def _update(self) -> None:
        model = self.model
        try:
            with np.errstate(over="ignore", invalid="ignore"):  # reported below, with the cause
                model.train()
            for weights in model.policy.parameters():
                if weights.requires_grad and not (weights.abs() < _LARGEST_WEIGHT).all():
                    raise FloatingPointError
        except (FloatingPointError, torch.linalg.LinAlgError):  # type: ignore[attr-defined]
            own = ", or does your network give NaN" if self.run.network else ""
            raise BadValueError(
                f"training diverged at step {model.num_timesteps:,}: the weights or gradients are "
                f"huge or not finite. Is ppo.learning_rate = {self.recipe.ppo.learning_rate:g} too "
                f"high{own}? Any weights in the run's folder are from before that."
            ) from None
        model.logger.record("rollout/win_rate", self._training_win_rate())
        if games := model.ep_info_buffer:
            model.logger.record("rollout/ep_rew_mean", sum(one["r"] for one in games) / len(games))
            model.logger.record("rollout/ep_len_mean", sum(one["l"] for one in games) / len(games))

    @contextlib.contextmanager
    def _saving_on_failure(self) -> Iterator[None]:
        """If the block raises, save the weights from before it, unless there is nothing to keep."""
        model = self.model
        steps, weights = model.num_timesteps, copy.deepcopy(model.policy.state_dict())
        try:
            yield
        except BaseException as error:
            # A user's network may bring weights of its own, which even its first update can lose.
            is_worth_keeping = steps or (self.run.network and model.rollout_buffer.full)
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

    def _training_win_rate(self) -> float:
        recent = self.model.ep_success_buffer
        return sum(recent) / len(recent) if recent else 0.0

    def _validate(self, allowance: validation.Allowance, is_last: bool) -> None:
        records, steps, began = self.records, self.model.num_timesteps, time.monotonic()
        deals = self.recipe.validation.deals
        if self.recipe.minutes is not None:
            deals = allowance.deals(records.seconds, steps, is_last)
        if deals := min(deals, len(self.recipe.env.boards or range(deals))):
            with self._saving_on_failure():
                rate = self._validation_win_rate(deals)
            self.model.logger.record("validation/win_rate", rate)
            records.curve.append(
                Point(
                    steps=steps,
                    seconds=round(records.seconds, 1),
                    training_win_rate=round(self._training_win_rate(), 4),
                    validation_win_rate=rate,
                    validation_deals=deals,
                )
            )
            records.save()
            allowance.spend(time.monotonic() - began, deals)

    def _validation_win_rate(self, deals: int) -> float:
        trained, env = self.records.trained(), self.recipe.env
        agents = {
            game: agent_of_module(game, trained.header.env, self.model.policy.graph)
            if self.run.network
            else agent_of(game, trained.for_game(game), self.run.folder, threads=self.threads)
            for game in self._validated
        }
        with contextlib.nullcontext() if self._is_compiled else self._user_state.in_use():
            return validation.win_rate(agents, env, deals)

    def _status(self) -> str:
        steps, rate, curve = self.model.num_timesteps, self._training_win_rate(), self.records.curve
        validated = f", validation {curve[-1].validation_win_rate:.1%}" if curve else ""
        speed = steps / self.records.seconds
        return f"{steps:,} steps, {speed:,.0f}/s, winning {rate:.0%}{validated}"


def _validated_in_mix(recipe: Recipe) -> list[Game]:
    """The games that the mix names or, if it is all random rules, the shipped open games."""
    assert recipe.mix is not None
    named = [find_game(one) for one in recipe.mix.games if one != RANDOM]
    full_open = [game for game in GAMES.values() if game.is_open and game.has_full_deck]
    return list(dict.fromkeys(named or full_open))


def _checked_callbacks(given: Any) -> list[BaseCallback]:
    callbacks = list(given) if isinstance(given, list | tuple) else [given] * (given is not None)
    for callback in callbacks:
        if not isinstance(callback, BaseCallback):
            raise BadTypeError(
                f"a callback must be a BaseCallback of Stable-Baselines3, not {callback!r:.60}"
            )
    return callbacks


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
