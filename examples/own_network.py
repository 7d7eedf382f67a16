"""Train a network of your own, which sees each card alone. Usage: own_network.py [STEPS]"""

import sys

import torch
from torch import nn

from solitaire_agents import evaluate, train


class PerCard(nn.Module):
    """One small network, shared by all cards, rates each card's moves to each kind of target."""

    def __init__(self, observation_space, action_space):
        super().__init__()
        inputs = observation_space.shape[0] // 52 - 3  # the first three fields are indices
        self.card = nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, 4))
        self.kinds = [0] * (int(action_space.n) // 52 - 2) + [1, 2]  # columns, reserve, foundation

    def forward(self, observations, masks):
        cards = self.card(observations.reshape(len(observations), 52, -1)[..., 3:])
        return cards[..., self.kinds].flatten(1), torch.mean(cards[..., 3], dim=1)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
    settings = {"ppo.learning_rate": 1e-2, "validation.times": 2}
    run = train("needle-mini", "runs/per-card", network=PerCard, steps=steps, settings=settings)
    print(f"win rate {evaluate(run.agent(), 'needle-mini', deals='11001-11500').win_rate:.1%}")
