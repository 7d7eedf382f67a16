"""Building the `MaskablePPO` model that a recipe describes."""

import functools
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv

from solitaire_agents.networks.card_graph.generalist import Generalist
from solitaire_agents.networks.custom import MakeNetwork, checked_network
from solitaire_agents.training.buffer import LeanRolloutBuffer
from solitaire_agents.training.curriculum import CurriculumVecEnv, Reward
from solitaire_agents.training.mixture import MixedVecEnv
from solitaire_agents.training.optimizer import Soap
from solitaire_agents.training.policy import CardGraphPolicy, ModulePolicy
from solitaire_agents.training.recipe import Recipe
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

_RECENT_GAMES = 1000


def build_model(
    game: Game | None,
    recipe: Recipe,
    threads: int,
    network: MakeNetwork | None = None,
    reward: Reward | None = None,
) -> MaskablePPO:
    _check_device(recipe.device)
    shape = {"rounds": recipe.network.rounds, "width": recipe.network.width, "threads": threads}
    env: VecEnv
    policy: Any = ModulePolicy
    options: dict[str, Any]
    if game is None:
        assert recipe.mix is not None
        env = MixedVecEnv(recipe.mix, recipe.env)
        options = {"make_module": functools.partial(Generalist, env.games, **shape)}
    else:
        env = CurriculumVecEnv(game, recipe.env, reward)
        if network is not None:
            options = {
                "make_module": functools.partial(
                    checked_network, network, game, recipe.env.observation
                )
            }
        elif recipe.network.kind == "mlp":
            policy, options = "MlpPolicy", {"net_arch": [shape["width"]] * shape["rounds"]}
        else:
            policy, options = CardGraphPolicy, dict(shape)
    if recipe.ppo.optimizer == "soap":
        options["optimizer_class"] = Soap
    return MaskablePPO(
        policy,
        env,
        **recipe.ppo.model_dump(exclude={"optimizer", "decay_from"}),
        policy_kwargs=options,
        rollout_buffer_class=LeanRolloutBuffer,
        stats_window_size=_RECENT_GAMES,
        seed=derived_seed(recipe.seed),
        device=recipe.device,
    )


def derived_seed(*numbers: int) -> int:
    """A seed far from every other, since slot i of an env uses `seed + i`."""
    return int(np.random.SeedSequence([*numbers, len(numbers)]).generate_state(1)[0])


def _check_device(device: str) -> None:
    """Stable-Baselines3 would fall back to the CPU without a word."""
    found = torch.cuda.device_count() if device.startswith("cuda") else None
    if found is not None and int(device.partition(":")[2] or 0) >= found:
        raise BadValueError(f"device = {device!r}, but torch finds {found} CUDA devices")
