"""Train a fresh network on the targets of its own tree search, as AlphaZero does.

Usage: search_teacher.py [GAME] [SECONDS]
"""

import sys
import time

import gymnasium as gym
import torch
from torch.nn.functional import cross_entropy, mse_loss

from solitaire_agents import CardGraph, evaluate, tree_search
from solitaire_env import Simulator


def teach(network, game, batches, simulations=16):
    """Train the network on one batch of searched positions for each item of `batches`."""
    simulator = Simulator(game)
    optimizer = torch.optim.Adam(network.parameters(), lr=3e-3)
    envs = gym.make_vec("Solitaire-v0", 128, game=game, prune=True, autoreset_mode="SameStep")
    info = envs.reset(seed=0)[1]
    for step, _ in enumerate(batches):
        positions = envs.positions()
        policy, values = tree_search(network, game, positions, simulations, seed=step)
        # Learn only among the moves that repeat no position, since greedy play has only those.
        masks = info["action_mask"].astype(bool)
        policy = (policy + 1e-9) * masks
        policy /= policy.sum(axis=1, keepdims=True)

        observations = torch.tensor(simulator.observe(positions, "features"))
        logits, predicted = network(observations, torch.tensor(masks))
        loss = cross_entropy(logits, torch.tensor(policy))
        loss += 0.5 * mse_loss(predicted, torch.tensor(values))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        info = envs.step(policy.argmax(axis=1))[4]
    return network


def for_seconds(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    game = sys.argv[1] if len(sys.argv) > 1 else "needle-mini"
    seconds = float(sys.argv[2]) if len(sys.argv) > 2 else 20
    network = teach(CardGraph(game, rounds=2), game, for_seconds(seconds))
    print(f"won {evaluate(network, game).win_rate:.1%} of the validation deals")
