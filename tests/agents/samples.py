"""Inputs for the networks."""

import gymnasium as gym
import numpy as np
import torch

from reference import position
from solitaire_agents import load_agent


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
