"""The card-graph network, as a torch module. This page defines it."""

from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu

from solitaire_agents.networks.card_graph import edits, fast_path, layout
from solitaire_agents.networks.card_graph.parameters import add_parameters
from solitaire_agents.networks.card_graph.saving import load_card_graph, save_card_graph
from solitaire_env.cards import NO_CARD
from solitaire_env.games import GameLike, find_game


class CardGraph(nn.Module):
    """A network that treats all cards alike, for any game's `"features"` observation.

    Each card is a vector, which gets messages from its neighbours for some rounds. Moves are scored
    from the cards that they involve. Subclass, copy or edit it: on the CPU a compiled copy takes
    its place only while it is as it was shipped. Set `compiled = False` to rule that out, and
    `threads` to give that copy more cores.

    `prune` and `reward` are the env options that it plays with and whose values it predicts. `load`
    takes them from the file, `save` writes them, and `evaluate` follows them.

    Args:
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        rounds: How many rounds of message passing.
        width: The length of a card's vector, a multiple of 32.
    """

    compiled = True
    threads = 1
    prune = True
    reward = "shaped"
    # The weights, whose shapes are in layout.py, and the wiring.
    embedding: Tensor
    embedding_bias: Tensor
    no_card: Tensor
    rounds: Tensor
    round_bias: Tensor
    position: Tensor
    position_bias: Tensor
    value: Tensor
    value_bias: Tensor
    value_out: Tensor
    context: Tensor
    move: Tensor
    move_kind: Tensor
    choice: Tensor
    choice_bias: Tensor
    choice_out: Tensor
    group: Tensor
    groups_beside: Tensor
    suit_beside: Tensor
    suit: Tensor

    def __init__(self, game: GameLike, rounds: int = 4, width: int = 32) -> None:
        super().__init__()
        self.game = find_game(game)
        self.wiring = wiring = layout.wiring_of(self.game)
        add_parameters(self, layout.weight_shapes(self.game.features, rounds, width))
        links = {
            "group": torch.tensor(wiring.group_of),
            "groups_beside": torch.tensor(wiring.group_links[wiring.group_of].T),
            "suit_beside": torch.tensor(wiring.suit_links),
            "suit": torch.tensor(wiring.suit_of),
        }
        for name, indices in links.items():
            self.register_buffer(name, indices.long(), persistent=False)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of shape `(n, actions)`, very low where masked, and values of shape `(n,)`."""
        fast_path.check_inputs(self.game, observations, masks)
        if fast_path.applies(self, CardGraph, observations):
            return fast_path.run(self, observations, masks)
        table = observations.to(self.embedding.dtype).reshape(
            -1, self.game.rows, len(self.game.features)
        )
        pile = table[..., layout.PILE_FIELD].long().clamp(0, self.wiring.last_pile)
        below = table[..., layout.BELOW_FIELD].long().clamp(0, self.game.rows)
        above = table[..., layout.ABOVE_FIELD].long().clamp(0, self.game.rows)
        in_play = (pile != self.wiring.piles)[..., None]
        after_inputs = layout.FIRST_INPUT + self.wiring.inputs
        in_suit = table[..., after_inputs:].long().clamp(0, self.game.rows).unbind(-1)

        cards = self.embed(table[..., layout.FIRST_INPUT : after_inputs])
        for index in range(len(self.rounds)):
            cards = cards + self.hear(index, cards, in_play, pile, below, above, *in_suit)
        position = self.pool(cards, in_play, table[..., layout.MOVABLE_FIELD, None] > 0)
        values = relu(_product([position], self.value) + self.value_bias) @ self.value_out[0]

        rows, actions = masks.nonzero().unbind(1)
        cards = _with_no_card(cards, in_play, self.no_card[-1])
        tops = self._tops(pile, above)
        scores = self.score_moves(rows, actions, cards, position, tops, below)
        if self.wiring.run_field:
            runs = table[..., self.wiring.run_field]
            scores = scores - layout.SPLIT_COST * self._splits(rows, actions, tops, runs)
        logits = torch.full_like(
            masks, layout.MASKED, dtype=torch.promote_types(scores.dtype, torch.float32)
        )
        return logits.index_put((rows, actions), scores.to(logits.dtype)), values

    def embed(self, inputs: Tensor) -> Tensor:
        """Each card's first vector, from its features."""
        inputs = pad(inputs, (0, self.embedding.shape[1] - inputs.shape[-1]))
        return relu(_product([inputs], self.embedding) + self.embedding_bias)

    def hear(
        self,
        index: int,
        cards: Tensor,
        in_play: Tensor,
        pile: Tensor,
        below: Tensor,
        above: Tensor,
        *in_suit: Tensor,
    ) -> Tensor:
        """Each card's messages in round `index`, from its pile, its suit and the next ranks.

        `in_suit` is its two neighbours in its suit, in a game whose observation names them.
        """
        known = _with_no_card(cards, in_play, self.no_card[index])
        groups = _sums(cards * in_play, self.group, layout.NO_GROUP + 1)
        piles = _sums(cards * in_play, pile, self.wiring.last_pile + 1)
        messages = [
            cards,
            *(_rows(known, link) for link in (below, above, *in_suit)),
            *(known[:, link] for link in (() if in_suit else self.suit_beside.unbind())),
            *(groups[:, link] for link in self.groups_beside.unbind()),
            _rows(piles, pile),
        ]
        return relu(_product(messages, self.rounds[index]) + self.round_bias[index])

    def pool(self, cards: Tensor, in_play: Tensor, movable: Tensor) -> Tensor:
        """The position's vector, from sums over all cards and over the movable ones."""
        pooled = [
            layout.POSITION_SCALE * (cards * in_play).sum(dim=1),
            layout.GROUP_SCALE * (cards * (in_play & movable)).sum(dim=1),
        ]
        return relu(_product(pooled, self.position) + self.position_bias)

    def score_moves(
        self,
        rows: Tensor,
        actions: Tensor,
        cards: Tensor,
        position: Tensor,
        tops: Tensor,
        below: Tensor,
    ) -> Tensor:
        """A logit for each move, from the cards moved, landed on and uncovered."""
        moved = actions // self.wiring.targets
        target = actions % self.wiring.targets
        is_deal = moved == self.game.rows  # which moves no card onto no card
        top = tops[rows, target].masked_fill(is_deal, NO_CARD)
        kind = torch.where(
            self.suit[top] == self.suit[moved.clamp(max=self.game.rows - 1)],
            layout.SAME_SUIT,
            layout.OTHER_SUIT,
        )
        kind = kind.masked_fill(top == NO_CARD, layout.EMPTY_COLUMN)
        kind = kind.masked_fill(is_deal | (target == self.wiring.columns), layout.TO_RESERVE)
        kind = kind.masked_fill(target == self.wiring.foundation, layout.TO_FOUNDATION)
        uncovered = pad(below, (0, 1), value=NO_CARD)[rows, moved]
        involved = [cards[rows, card] for card in (moved, top, uncovered)]
        context = _product([position], self.context)[rows]
        hidden = relu(_product(involved, self.move) + self.move_kind[kind] + context)
        hidden = relu(_product([hidden], self.choice) + self.choice_bias)
        return (hidden * self.choice_out).sum(dim=1)

    def _splits(self, rows: Tensor, actions: Tensor, tops: Tensor, runs: Tensor) -> Tensor:
        """Whether each move splits a suit's run for none longer. `runs` is `run_below`."""
        moved = actions // self.wiring.targets
        runs = pad(runs, (0, 1))
        top = tops[rows, actions % self.wiring.targets]
        is_own = self.suit[top] == self.suit[moved.clamp(max=self.game.rows - 1)]
        return runs[rows, moved] > runs[rows, top] * is_own

    def _tops(self, pile: Tensor, above: Tensor) -> Tensor:
        """The card that a move to each target lands on, or `NO_CARD`."""
        targets = torch.arange(self.wiring.targets, device=pile.device)
        is_uppermost = (above == NO_CARD) & (pile < self.wiring.stacks)
        is_top = (pile[..., None] == targets) & is_uppermost[..., None]
        numbers = torch.arange(self.game.rows, device=pile.device)[:, None]
        tops = NO_CARD + (is_top * (numbers - NO_CARD)).sum(dim=1)
        return tops.clamp(0, max(NO_CARD, self.game.rows - 1))

    @classmethod
    def load(cls, game: GameLike, agent: str | Path = "pretrained") -> Self:
        """The network of `"pretrained"`, `"generalist"`, a run's folder or a weights file."""
        return load_card_graph(cls, find_game(game), agent)

    def save(self, path: str | Path) -> None:
        """Write weights that `--agent` and `--init` accept. A subclass's need `--network` too."""
        save_card_graph(self, CardGraph, Path(path))


def _product(linked: list[Tensor], matrices: Tensor) -> Tensor:
    return torch.cat(linked, dim=-1) @ matrices.flatten(0, 1)


def _rows(table: Tensor, index: Tensor) -> Tensor:
    return table.gather(1, index[..., None].expand(-1, -1, table.shape[-1]))


def _sums(cards: Tensor, owner: Tensor, owners: int) -> Tensor:
    members = owner[..., None, :] == torch.arange(owners, device=owner.device)[:, None]
    return layout.GROUP_SCALE * members.to(cards.dtype) @ cards


def _with_no_card(cards: Tensor, in_play: Tensor, stand_in: Tensor) -> Tensor:
    """A row for each card and for `NO_CARD`, with the stand-in for all that are not in play."""
    cards = torch.where(in_play, cards, stand_in)
    return torch.cat([cards, stand_in.expand_as(cards[:, :1])], dim=1)


edits.note_original(CardGraph)
