"""The training loop: `MaskablePPO`, one rollout at a time, with validation and checkpoints."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import configure

from solitaire_agents.evaluation.plots import plot_curve
from solitaire_agents.evaluation.rollouts import play_deals
from solitaire_agents.hardware import processor_name
from solitaire_agents.networks.card_graph.transfer import deepened
from solitaire_agents.policies.network_agents import agent_of
from solitaire_agents.policies.weights import Header, Trained, read_weights, write_arrays
from solitaire_agents.progress import progress_bar
from solitaire_agents.training import checkpoints
from solitaire_agents.training.buffer import LeanRolloutBuffer
from solitaire_agents.training.curriculum import PracticeVecEnv
from solitaire_agents.training.optimizer import Soap
from solitaire_agents.training.policy import CardGraphPolicy
from solitaire_agents.training.recipe import Recipe
from solitaire_agents.training.run import Checkpoint, Point, Run
from solitaire_env.deals.sets import DEAL_SETS
from solitaire_env.games.game import Game
from solitaire_env.runtime.threads import usable_cores

_RECENT_GAMES = 1000


class Trainer:
    def __init__(self, game: Game, recipe: Recipe, run: Run) -> None:
        self.game, self.recipe, self.run = game, recipe, run
        self.threads = min(recipe.threads, usable_cores())
        self.model = build_model(game, recipe, self.threads)
        self.seconds, self.curve = 0.0, list[Point]()
        self.earlier_steps, self.earlier_seconds = 0, 0.0
        if run.checkpoint.exists():
            saved = checkpoints.restore(run.checkpoint, self.model, self._header())
            self.seconds, self.curve = saved.seconds, saved.curve
            self.earlier_steps, self.earlier_seconds = saved.earlier_steps, saved.earlier_seconds
        elif recipe.init is not None:
            start, weights = read_weights(game, recipe.init)
            if recipe.deepen:
                weights = deepened(weights, checkpoints.weights_of(self.model))
            checkpoints.set_weights(self.model, weights)
            self.earlier_steps, self.earlier_seconds = start.total_training()

    def train(self) -> list[Point]:
        """Train until the budget is spent. Ctrl-C saves a checkpoint first."""
        model, times = self.model, self.recipe.validation.times
        self._warm_up()
        # Streams that depend on the step count give a resumed run deals of its own.
        model.set_random_seed(_derived_seed(self.recipe.seed, model.num_timesteps))
        model.set_logger(configure(str(self.run.folder / "tensorboard"), ["tensorboard"]))
        began, saved_at = time.monotonic() - self.seconds, self.seconds
        with progress_bar("Training") as update, _deferred_interrupt() as interrupted:
            while (done := self._share_done()) < 1 and not interrupted.is_set():
                self._learn_one_rollout(done)
                self.seconds = time.monotonic() - began
                validated = int(times * self._share_done()) > int(times * done)
                if validated:
                    self._validate()
                if validated or self.seconds - saved_at >= self.recipe.checkpoint_seconds:
                    saved_at = self._save()
                model.logger.dump(model.num_timesteps)
                update(self._share_done(), self._status())
            if not self.curve and not interrupted.is_set():  # resumed with its budget already spent
                self._validate()
            self._save()
        model.logger.close()
        if interrupted.is_set():
            raise KeyboardInterrupt
        return self.curve

    def _share_done(self) -> float:
        if self.recipe.steps is not None:
            return self.model.num_timesteps / self.recipe.steps
        assert self.recipe.minutes is not None
        return self.seconds / (60 * self.recipe.minutes)

    def _learn_one_rollout(self, done: float) -> None:
        model, ppo = self.model, self.recipe.ppo
        rate = ppo.learning_rate * min((1 - done) / (1 - ppo.decay_from), 1)
        model.lr_schedule = lambda _: rate
        model.learn(self.recipe.rollout_size, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        model.logger.record("rollout/win_rate", self._training_win_rate())
        if games := model.ep_info_buffer:
            model.logger.record("rollout/ep_rew_mean", np.mean([game["r"] for game in games]))
            model.logger.record("rollout/ep_len_mean", np.mean([game["l"] for game in games]))

    def _training_win_rate(self) -> float:
        recent = self.model.ep_success_buffer
        return sum(recent) / len(recent) if recent else 0.0

    def _validate(self) -> None:
        trained = self._trained()
        rate = self._win_rate(trained, self.recipe.validation.deals)
        if all(rate >= point.validation_win_rate for point in self.curve):
            write_arrays(self.run.best, *trained)
        self.curve.append(
            Point(
                steps=self.model.num_timesteps,
                seconds=round(self.seconds, 1),
                training_win_rate=round(self._training_win_rate(), 4),
                validation_win_rate=rate,
            )
        )
        self.model.logger.record("validation/win_rate", rate)
        self.run.write_curve(self.curve)
        plot_curve(self.run.folder / "curve.png", self.game.title, self.curve)

    def _win_rate(self, trained: Trained, deals: int) -> float:
        agent, dealt = agent_of(trained, self.threads), DEAL_SETS["validation"][:deals]
        games = play_deals(agent, self.game, dealt, agent.observation, agent.prune, seed=0)
        return sum(played.ending == "won" for played in games) / deals

    def _warm_up(self) -> None:
        """Compile the kernels now, so that the clock counts training alone."""
        self._win_rate(self._trained(), 1)
        policy, env = self.model.policy, self.model.get_env()
        assert env is not None
        policy.predict_values(policy.obs_to_tensor(env.reset())[0]).sum().backward()  # type: ignore[arg-type,no-untyped-call]
        env.env_method("action_masks")

    def _save(self) -> float:
        header, weights = self._trained()
        checkpoint = Checkpoint(**dict(header), curve=self.curve)
        checkpoints.save(self.run.checkpoint, self.model, checkpoint)
        write_arrays(self.run.latest, header, weights)
        return self.seconds

    def _trained(self) -> Trained:
        return Trained(self._header(), checkpoints.weights_of(self.model))

    def _header(self) -> Header:
        device = self.model.device
        on_cpu = f"{processor_name()}, {self.threads} thread{'s' * (self.threads > 1)}"
        return Header.model_validate(
            {
                "game": self.game.name,
                "env": self.recipe.env,
                "network": self.recipe.network,
                "steps": self.model.num_timesteps,
                "seconds": round(self.seconds, 3),
                "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else on_cpu,
                "earlier_steps": self.earlier_steps,
                "earlier_seconds": self.earlier_seconds,
            }
        )

    def _status(self) -> str:
        steps, rate = self.model.num_timesteps, self._training_win_rate()
        validation = f", validation {self.curve[-1].validation_win_rate:.1%}" if self.curve else ""
        return f"{steps:,} steps, {steps / self.seconds:,.0f}/s, winning {rate:.0%}{validation}"


def build_model(game: Game, recipe: Recipe, threads: int) -> MaskablePPO:
    network, is_graph = recipe.network, recipe.network.kind == "card-graph"
    # The card-graph kernels run their own threads, which torch's would only get in the way of.
    torch.set_num_threads(1 if is_graph else threads)
    torch.set_flush_denormal(True)
    options: dict[str, Any] = {"net_arch": [network.width] * network.rounds}
    if is_graph:
        options = {"rounds": network.rounds, "width": network.width, "threads": threads}
    if recipe.ppo.optimizer == "soap":
        options["optimizer_class"] = Soap
    return MaskablePPO(
        CardGraphPolicy if is_graph else "MlpPolicy",
        PracticeVecEnv(game.name, recipe.env),
        **recipe.ppo.model_dump(exclude={"optimizer", "decay_from"}),
        policy_kwargs=options,
        rollout_buffer_class=LeanRolloutBuffer,
        stats_window_size=_RECENT_GAMES,
        seed=_derived_seed(recipe.seed),
        device=recipe.device,
    )


def _derived_seed(*numbers: int) -> int:
    """A seed far from every other, since slot i of an env uses `seed + i`."""
    return int(np.random.SeedSequence([*numbers, len(numbers)]).generate_state(1)[0])


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C sets the event and nothing more, so that it never lands inside an update."""
    interrupted = threading.Event()
    previous = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
