"""Stable-Baselines3's stock policy, as a torch module."""

import math

from torch import Tensor, nn


class Towers(nn.Module):
    """It has the stock policy's names, and its first weights."""

    def __init__(self, inputs: int, actions: int, depth: int, width: int) -> None:
        super().__init__()

        def tower() -> nn.Sequential:
            layers = (
                _linear(size, width, math.sqrt(2)) for size in [inputs, *[width] * (depth - 1)]
            )
            return nn.Sequential(*(part for layer in layers for part in (layer, nn.Tanh())))

        self.mlp_extractor = nn.ModuleDict({"policy_net": tower(), "value_net": tower()})
        self.action_net = _linear(width, actions, 0.01)
        self.value_net = _linear(width, 1, 1.0)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        for_policy, for_value = (tower(observations) for tower in self.mlp_extractor.values())
        return self.action_net(for_policy), self.value_net(for_value)[:, 0]


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
