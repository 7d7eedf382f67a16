"""The training section of speed.py, which alone needs torch."""

import time
import timeit

import torch

from replays import Replay
from solitaire_agents import CardGraph
from solitaire_agents.training.ppo.model import build_model
from solitaire_agents.training.recipes.recipe import read_recipe
from solitaire_agents.training.tasks.curriculum import CurriculumVecEnv
from solitaire_env import SolitaireVectorEnv
from solitaire_env.games import Game

ROLLOUTS, WARM_UP_ROLLOUTS = 5, 8


def training_replay(game: Game, threads: int) -> Replay:
    """A few rollouts and updates of the default recipe."""
    recipe = read_recipe("3min")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model = build_model(CurriculumVecEnv(game, recipe.env), [game], recipe, threads, "cpu")
    model.learn(WARM_UP_ROLLOUTS * recipe.rollout_size)

    def run() -> float:
        began = time.perf_counter()
        model.learn(ROLLOUTS * recipe.rollout_size, reset_num_timesteps=False)
        return ROLLOUTS * recipe.rollout_size / (time.perf_counter() - began)

    return run


def network_replay(game: Game, threads: int) -> Replay:
    """Forward passes alone, which share nothing: the most that threads can give on a machine."""
    network = CardGraph(game)
    network.threads = threads
    shown, info = SolitaireVectorEnv(game, 4096, observation="features").reset(seed=0)
    inputs = torch.tensor(shown), torch.tensor(info["action_mask"]).bool()
    return torch.no_grad()(lambda: len(shown) / timeit.timeit(lambda: network(*inputs), number=1))
