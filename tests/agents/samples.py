"""Inputs for the networks."""

from unittest import mock

import gymnasium as gym
import numpy as np
import torch

from reference import position
from solitaire_agents import load_agent
from solitaire_agents.networks.card_graph import fast_path


def some_positions(game):
    """Observations and masks from every stage of a few games, with the ends."""
    env = gym.make_vec("Solitaire-v0", 3, game=game, observation="features", prune=True)
    agent, (observations, info), seen = load_agent(game, "heuristic"), env.reset(seed=0), []
    for _ in range(160):
        seen.append((observations, info["action_mask"]))
        observations, *_, info = env.step(agent(observations, info["action_mask"]))
    won = env.reset(options={"board": position(game).text()})
    observations, masks = map(
        np.concatenate, zip(*seen[::9], (won[0], won[1]["action_mask"]), strict=True)
    )
    return torch.from_numpy(observations), masks.astype(bool)


def is_compiled(graph, *given):
    """Whether the compiled copy runs when the module is called."""
    with mock.patch.object(fast_path._Compiled, "apply", wraps=fast_path._Compiled.apply) as apply:
        graph(*given)
    return any(call.args[0] is graph for call in apply.call_args_list)
