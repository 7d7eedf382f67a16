"""The card-graph network as a torch module.

`score_in_torch` defines it, and runs on any device. On the CPU the module calls the compiled form
in `solitaire_agents.network` instead, which gives the same numbers several times faster.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad, relu

from solitaire_agents.networks.card_graph import layout
from solitaire_agents.networks.card_graph.compiled.batch import UNLISTED, Moves, Pass
from solitaire_agents.networks.card_graph.layout import MATRICES, Weights, weight_shapes
from solitaire_env.cards import CARDS, NO_CARD, RANKS
from solitaire_env.engine import features, needle
from solitaire_env.engine.position import FOUNDATION
from solitaire_env.games.game import Game
from solitaire_env.runtime.memory import Recycler

_GAINS = {"embedding": 1.4, "rounds": 0.5, "choice_out": 0.01, "value_out": 0.1, "no_card": 0.5}


class CardGraph(nn.Module):
    """Scores the listed moves of each position, and values the position."""

    def __init__(self, game: Game, rounds: int, width: int, threads: int) -> None:
        super().__init__()
        self.game, self.threads = game, threads
        self._memory = Recycler()
        for name, shape in weight_shapes(game, rounds, width)._asdict().items():
            inputs = shape[-3] * shape[-2] if name in MATRICES else shape[-1]
            gain = _GAINS.get(name, 1.0 if name in MATRICES else 0.0)
            self.register_parameter(
                name, nn.Parameter(torch.randn(shape) * gain / math.sqrt(inputs))
            )

    def forward(self, observations: Tensor, moves: Moves) -> tuple[Tensor, Tensor]:
        weights = Weights(*(self._parameters[name] for name in Weights._fields))
        if observations.device.type != "cpu" or weights.rounds.dtype != torch.float32:
            return score_in_torch(self.game, weights, observations, moves)
        memory = self._memory if torch.is_grad_enabled() else None
        return _Compiled.apply(self, observations, moves, memory, *weights)  # type: ignore[no-any-return,no-untyped-call]


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        graph: CardGraph,
        observations: Tensor,
        moves: Moves,
        memory: Recycler | None,
        *weights: Tensor,
    ) -> tuple[Tensor, Tensor]:
        arrays = Weights(*(weight.detach().contiguous().numpy() for weight in weights))
        ctx.run = Pass(graph.game, arrays, observations.numpy(), moves, graph.threads, memory)
        return torch.from_numpy(ctx.run.scores.logits), torch.from_numpy(ctx.run.scores.values)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        d_logits, d_values = (np.ascontiguousarray(part.numpy()) for part in gradients)
        return None, None, None, None, *map(torch.from_numpy, ctx.run.gradient(d_logits, d_values))


def score_in_torch(
    game: Game, weights: Weights, observations: Tensor, moves: Moves
) -> tuple[Tensor, Tensor]:
    """The logits of `moves`, and the values."""
    batch, device = len(observations), observations.device
    table = observations.to(weights.rounds.dtype).reshape(batch, CARDS, -1)

    def constant(array: Any) -> Tensor:
        return torch.as_tensor(array, device=device).long()

    pile = table[..., features.PILE].long().clamp(0, FOUNDATION)
    below = table[..., features.BELOW].long().clamp(0, NO_CARD)
    above = table[..., features.ABOVE].long().clamp(0, NO_CARD)
    in_play = (pile != FOUNDATION)[..., None]
    group = constant(layout.GROUP_OF[game.code]).expand(batch, -1)
    group_up, group_down = constant(layout.GROUP_LINKS[game.code])[group].unbind(-1)
    suit_up = constant(layout.NEXT_IN_SUIT).expand(batch, -1)
    suit_down = constant(layout.PREVIOUS_IN_SUIT).expand(batch, -1)

    def with_no_card(cards: Tensor, stand_in: Tensor) -> Tensor:
        cards = torch.where(in_play, cards, stand_in)
        return torch.cat([cards, stand_in.expand(batch, 1, -1)], dim=1)

    def sums(cards: Tensor, owner: Tensor, owners: int) -> Tensor:
        members = (one_hot(owner, owners) * in_play).to(cards.dtype)
        return layout.GROUP_SCALE * members.mT @ cards

    inputs = table[..., layout.FIRST_INPUT :]
    inputs = pad(inputs, (0, weights.embedding.shape[1] - inputs.shape[-1]))
    cards = relu(_product([inputs], weights.embedding) + weights.embedding_bias)
    for index, matrices in enumerate(weights.rounds):
        known = with_no_card(cards, weights.no_card[index])
        groups, piles = sums(cards, group, layout.NO_GROUP + 1), sums(cards, pile, FOUNDATION + 1)
        heard = [
            cards,
            *(_rows(known, link) for link in (below, above, suit_up, suit_down)),
            *(_rows(groups, link) for link in (group_up, group_down)),
            _rows(piles, pile),
        ]
        cards = cards + relu(_product(heard, matrices) + weights.round_bias[index])

    movable = in_play & (table[..., features.IS_MOVABLE, None] > 0)
    pooled = [
        layout.POSITION_SCALE * (cards * in_play).sum(dim=1),
        layout.GROUP_SCALE * (cards * movable).sum(dim=1),
    ]
    position = relu(_product(pooled, weights.position) + weights.position_bias)
    values = relu(_product([position], weights.value) + weights.value_bias) @ weights.value_out[0]

    actions = constant(moves.actions)
    moved, target = actions // game.targets, actions % game.targets
    is_top = (pile[..., None] == target[:, None]) & (above == NO_CARD)[..., None] & in_play
    top = torch.where(is_top.any(dim=1), is_top.byte().argmax(dim=1), NO_CARD)
    kind = torch.where(top // RANKS == moved // RANKS, layout.SAME_SUIT, layout.OTHER_SUIT)
    kind = kind.masked_fill(top == NO_CARD, layout.EMPTY_COLUMN)
    if game.has_reserve:
        kind = kind.masked_fill(target == needle.RESERVE, layout.TO_RESERVE)
        kind = kind.masked_fill(target == FOUNDATION, layout.TO_FOUNDATION)
    known = with_no_card(cards, weights.no_card[-1])
    involved = [_rows(known, link) for link in (moved, top, below.gather(1, moved))]
    context = _product([position], weights.context)[:, None]
    hidden = relu(_product(involved, weights.move) + weights.move_kind[kind] + context)
    logits = relu(_product([hidden], weights.choice) + weights.choice_bias) @ weights.choice_out[0]
    listed = torch.arange(actions.shape[1], device=device) < constant(moves.counts)[:, None]
    return logits.masked_fill(~listed, UNLISTED), values


def _product(linked: list[Tensor], matrices: Tensor) -> Tensor:
    return torch.cat(linked, dim=-1) @ matrices.flatten(0, 1)


def _rows(table: Tensor, index: Tensor) -> Tensor:
    return table.gather(1, index[..., None].expand(-1, -1, table.shape[-1]))
