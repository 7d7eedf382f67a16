"""One card-graph network for any rules, as a torch module for training on a mix of games."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from solitaire_agents.networks.card_graph.layout import MASKED, weight_shapes
from solitaire_agents.networks.card_graph.module import CardGraph
from solitaire_agents.networks.card_graph.parameters import add_parameters
from solitaire_agents.networks.card_graph.transfer import (
    EVERY_FIELD,
    conditioning_shape,
    rule_inputs,
    specialised,
)
from solitaire_agents.networks.random_state import RandomState
from solitaire_env.cards import CARDS
from solitaire_env.games import Game


class Generalist(nn.Module):
    """Takes padded observations and masks. An observation's last cell is an index into `games`."""

    told: Tensor  # the conditioning matrix, under its stored name

    def __init__(self, games: Sequence[Game], rounds: int, width: int, threads: int) -> None:
        super().__init__()
        self._games = games
        shapes = weight_shapes(EVERY_FIELD, rounds, width)
        add_parameters(self, shapes)
        self.told = nn.Parameter(torch.zeros(conditioning_shape(shapes)))

        @functools.lru_cache(maxsize=32)
        def network_for(game: Game, device: torch.device) -> CardGraph:
            with RandomState(0).in_use():  # its own weights are never used
                network = CardGraph(game, rounds, width).to(device)
            network.threads = threads
            return network

        self._network_for = network_for

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        indices, order = observations[:, -1].long().sort(stable=True)
        present, counts = (part.tolist() for part in indices.unique_consecutive(return_counts=True))  # type: ignore[no-untyped-call]
        games = [self._games[index] for index in present]
        weights = dict(self.named_parameters())
        rules = torch.stack([torch.from_numpy(rule_inputs(game)) for game in games]).to(self.told)
        logits = []
        values = []
        for game, changes, rows in zip(games, rules @ self.told, order.split(counts), strict=True):  # type: ignore[no-untyped-call]
            own = observations[rows, : CARDS * len(game.features)], masks[rows, : game.actions]
            network = self._network_for(game, observations.device)
            scores = torch.func.functional_call(network, specialised(weights, changes, game), own)
            logits.append(pad(scores[0], (0, masks.shape[1] - game.actions), value=MASKED))
            values.append(scores[1])
        return torch.cat(logits)[order.argsort()], torch.cat(values)[order.argsort()]
