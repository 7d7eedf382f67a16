"""The one place that turns the description of a network into a torch module."""

import math
from collections.abc import Sequence

from torch import Tensor, nn

from solitaire_agents.networks.card_graph.generalist import Generalist
from solitaire_agents.networks.card_graph.module import CardGraph
from solitaire_agents.networks.custom import MakeNetwork, checked_network
from solitaire_agents.networks.weights import Network
from solitaire_env.games import Game
from solitaire_env.spaces import observation_space


def build_module(
    network: Network,
    games: Sequence[Game],
    observation: str,
    threads: int = 1,
    custom: MakeNetwork | None = None,
) -> nn.Module:
    """A module with fresh weights, whose `forward(observations, masks)` gives logits and values.

    Only a generalist has several `games`, and its list may grow. `custom` makes a user's own.
    """
    if custom is not None:
        return checked_network(custom, games[0], observation)
    if network.is_general:
        return Generalist(games, network.rounds, network.width, threads)
    if network.is_graph:
        graph = CardGraph(games[0], network.rounds, network.width)
        graph.threads = threads
        return graph
    [inputs] = observation_space(games[0], observation).shape
    return Mlp(inputs, games[0].actions, network.rounds, network.width)


class Mlp(nn.Module):
    """Stable-Baselines3's stock policy, with its names and its first weights."""

    def __init__(self, inputs: int, actions: int, depth: int, width: int) -> None:
        super().__init__()

        def tower() -> nn.Sequential:
            layers = (
                _linear(size, width, math.sqrt(2)) for size in [inputs, *[width] * (depth - 1)]
            )
            return nn.Sequential(*(part for layer in layers for part in (layer, nn.Tanh())))

        self.mlp_extractor = nn.ModuleDict({"policy_net": tower(), "value_net": tower()})
        self.action_net, self.value_net = _linear(width, actions, 0.01), _linear(width, 1, 1.0)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        for_policy, for_value = (tower(observations) for tower in self.mlp_extractor.values())
        return self.action_net(for_policy), self.value_net(for_value)[:, 0]


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
