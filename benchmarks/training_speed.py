"""The training section of speed.py, which alone needs torch."""

import statistics
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch

from solitaire_agents.training.ppo.model import build_model
from solitaire_agents.training.recipes.recipe import read_recipe
from solitaire_env.games import Game

ROLLOUTS, WARM_UP_ROLLOUTS = 4, 6


def measure_training(game: Game, rounds: int, threads: int, repeats: int) -> tuple[float, float]:
    """Steps per second, and the share of the time spent outside the policy and its optimizer."""
    recipe = read_recipe("3min").changed({"network.rounds": rounds})
    model, inside = build_model(game, recipe, threads), []
    torch.set_num_threads(1)
    model.learn(WARM_UP_ROLLOUTS * recipe.rollout_size)

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            began = time.perf_counter()
            result = function(*args, **kwargs)
            inside.append(time.perf_counter() - began)
            return result

        return call

    for name in ("forward", "evaluate_actions", "predict_values"):
        setattr(model.policy, name, timed(getattr(model.policy, name)))
    model.policy.optimizer.step = timed(model.policy.optimizer.step)
    seconds = []
    with mock.patch.object(torch.Tensor, "backward", timed(torch.Tensor.backward)):
        for _ in range(repeats):
            began = time.perf_counter()
            model.learn(ROLLOUTS * recipe.rollout_size, reset_num_timesteps=False)
            seconds.append(time.perf_counter() - began)
    rate = ROLLOUTS * recipe.rollout_size / statistics.median(seconds)
    return rate, 1 - sum(inside) / sum(seconds)
