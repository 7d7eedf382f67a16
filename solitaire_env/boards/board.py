"""A position, or a player's view of one, as plain Python values and as text."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import (
    CARD_NAMES,
    CARDS,
    NO_CARD,
    RANK_NAMES,
    RANKS,
    SUIT_NAMES,
    SUITS,
    UNSEEN,
)
from solitaire_env.engine.stock import reachable_indices
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.games.notation import WrittenMove
from solitaire_env.games.record import rules_record

RESERVE_LABELS = {"stack": "Reserve", "cells": "Freecells"}
ALL_FACE_UP = "# every card is face up"

Pile = tuple[int, ...]


@dataclass(frozen=True)
class Board:
    """The columns and then any reserve, each from its buried card up. Cells are in card order.

    In a view, the piles hold `UNSEEN` in place of each unseen card. Those cards are in `face_down`.
    """

    game: Game
    piles: tuple[Pile, ...]
    face_down: frozenset[int] = frozenset()

    @classmethod
    def of(cls, game: Game, position: NDArray[Any]) -> "Board":
        """The board of a valid position, or the view in a `"cards"` observation."""
        piles: list[list[int]] = [[] for _ in range(game.piles + 2)]
        rows = position.reshape(CARDS, -1).tolist()
        for card in sorted(range(CARDS), key=lambda card: rows[card][:2]):
            pile, depth = rows[card][:2]
            piles[pile] += [*[UNSEEN] * (depth - len(piles[pile])), card]
        face_down = frozenset(card for card, row in enumerate(rows) if any(row[4:]))
        return cls(game, tuple(map(tuple, piles[: game.piles])), face_down)

    @property
    def columns(self) -> tuple[Pile, ...]:
        return self.piles[: self.game.columns]

    @property
    def reserve(self) -> Pile:
        return sum(self.piles[self.game.columns :], ())

    @property
    def waste(self) -> Pile:
        """The start of a stock, up to the top of the waste."""
        return tuple(card for card in self.reserve if card not in self.face_down)

    @property
    def talon(self) -> Pile:
        return self.reserve[len(self.waste) :]

    @property
    def reachable(self) -> Pile:
        """The cards of a stock that can be played."""
        multiples = int(rules_record(self.game)["draw_multiples"][0])
        indices = reachable_indices(multiples, len(self.reserve), len(self.waste))
        return tuple(card for index, card in enumerate(self.reserve) if indices >> index & 1)

    @property
    def held_back(self) -> frozenset[int]:
        """The cards that are face down in a column, or out of reach in a stock."""
        if self.game.reserve != "stock":
            return self.face_down
        return self.face_down.union(self.reserve).difference(self.reachable)

    @property
    def foundation_tops(self) -> list[int | None]:
        """Each suit's last card to leave, if one has that the deck holds."""
        tops = (
            suit * RANKS + count - 1 if count else None
            for suit, count in enumerate(self.foundations)
        )
        return [card if card in self.game.deck else None for card in tops]

    @property
    def stacks(self) -> list[tuple[int, Pile]]:
        """Each pile's number and cards, with every cell as a stack of its own."""
        if self.game.reserve != "cells":
            return list(enumerate(self.piles))
        return [*enumerate(self.columns), *((self.game.columns, (card,)) for card in self.reserve)]

    @property
    def foundations(self) -> list[int]:
        """How many cards of each suit are not in play."""
        gone = [RANKS] * SUITS
        for card in self.face_down.union(*self.piles) - {UNSEEN}:
            gone[card // RANKS] -= 1
        return gone

    @property
    def seems_unmarked(self) -> bool:
        """Whether it looks like a game whose face-down cards were written as if face up.

        It has none, and yet far more cards out of order than play can leave face up.
        """
        game = self.game
        if not game.face_down or self.face_down.difference(self.reserve):
            return False
        lies_on = rules_record(game)["lies_on"][0]
        pairs = (pair for column in self.columns for pair in pairwise(column))
        loose = sum(not lies_on[below] >> card & 1 for below, card in pairs)
        dealt = (game.dealt_to.count(column) - down for column, down in enumerate(game.face_down))
        dealt_loose = sum(max(face_up - 1, 0) for face_up in dealt)
        return loose > dealt_loose + max(sum(game.face_down) // 2, 8)

    def action_of(self, move: WrittenMove) -> int:
        """The action of a move, legal or not. A card that it lands on must be on top."""
        game, (card, target, onto) = self.game, move
        if onto is not None:
            names = game.target_names[: game.columns + (game.reserve == "stack")]
            tops = {pile[-1]: name for name, pile in zip(names, self.piles, strict=False) if pile}
            suit, rank = divmod(onto, RANKS)
            if suit == card // RANKS and rank + 1 == self.foundations[suit]:
                tops[onto] = "F"
            if (target := tops.get(onto)) is None:
                raise BadValueError(
                    f"{CARD_NAMES[card]} cannot land on {CARD_NAMES[onto]}, "
                    "which is not on top of a column"
                )
        assert target is not None
        return game.action_of(card, target)

    def is_face_down(self, card: int) -> bool:
        return card == UNSEEN or card in self.face_down

    def table(self) -> NDArray[np.int8]:
        """The position, with a row for each card."""
        rows = [(self.game.piles, 0, NO_CARD, NO_CARD, False)] * CARDS
        for pile, stack in self.stacks:
            padded = (NO_CARD, *stack, NO_CARD)
            for depth, card in enumerate(stack):
                rows[card] = pile, depth, padded[depth], padded[depth + 2], card in self.face_down
        return np.array(rows, np.int8)[:, : len(self.game.card_fields)].copy()

    def name_in_column(self, card: int) -> str:
        name = "??" if card == UNSEEN else CARD_NAMES[card]
        return f"<{name}>" if self.is_face_down(card) else name

    def heading(self) -> list[str]:
        """The lines above the columns: the foundations, and any reserve."""
        gone = dict(zip(SUIT_NAMES, self.foundations, strict=True))
        tops = (f"{suit}-{('0' + RANK_NAMES)[gone[suit]]}" for suit in "HCDS")
        piles = {"Waste": self.waste, "Talon": self.talon} if self.game.reserve == "stock" else {}
        if self.game.reserve in RESERVE_LABELS:
            piles = {RESERVE_LABELS[self.game.reserve]: self.reserve}
        return [
            " ".join(["Foundations:", *tops]),
            *(
                " ".join([f"{label}:", *(CARD_NAMES[card] for card in pile)])
                for label, pile in piles.items()
            ),
        ]

    def __str__(self) -> str:
        columns = (" ".join([":", *map(self.name_in_column, pile)]) for pile in self.columns)
        return "\n".join([*self.heading(), *columns, *[ALL_FACE_UP] * self.seems_unmarked, ""])
