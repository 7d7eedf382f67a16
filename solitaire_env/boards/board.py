"""A position as plain Python values, and its text form."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import CARD_NAMES, CARDS, NO_CARD, RANK_NAMES, RANKS, SUIT_NAMES, SUITS
from solitaire_env.games import Game

RESERVE_LABELS = {"stack": "Reserve", "cells": "Freecells"}


@dataclass(frozen=True)
class Board:
    """The columns and then any reserve, each from its buried card up. Cells are in card order."""

    game: Game
    piles: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, game: Game, position: NDArray[Any]) -> "Board":
        """The board of a valid `"cards"` observation."""
        piles: list[list[int]] = [[] for _ in range(game.piles + 1)]
        places = position.reshape(CARDS, -1)[:, :2].tolist()
        for card in sorted(range(CARDS), key=places.__getitem__):
            piles[places[card][0]].append(card)
        return cls(game, tuple(map(tuple, piles[:-1])))

    @property
    def columns(self) -> tuple[tuple[int, ...], ...]:
        return self.piles[: self.game.columns]

    @property
    def reserve(self) -> tuple[int, ...]:
        return sum(self.piles[self.game.columns :], ())

    @property
    def stacks(self) -> list[tuple[int, tuple[int, ...]]]:
        """Each pile's number and cards, with every cell as a stack of its own."""
        if self.game.reserve != "cells":
            return list(enumerate(self.piles))
        return [*enumerate(self.columns), *((self.game.columns, (card,)) for card in self.reserve)]

    @property
    def foundations(self) -> list[int]:
        """How many cards of each suit have left the table."""
        gone = [RANKS] * SUITS
        for pile in self.piles:
            for card in pile:
                gone[card // RANKS] -= 1
        return gone

    def table(self) -> NDArray[np.int8]:
        """The `"cards"` observation, with a row for each card."""
        rows = [(self.game.piles, 0, NO_CARD, NO_CARD)] * CARDS
        for pile, stack in self.stacks:
            padded = (NO_CARD, *stack, NO_CARD)
            for depth, card in enumerate(stack):
                rows[card] = pile, depth, padded[depth], padded[depth + 2]
        return np.array(rows, np.int8)

    def __str__(self) -> str:
        gone = dict(zip(SUIT_NAMES, self.foundations, strict=True))
        tops = (f"{suit}-{('0' + RANK_NAMES)[gone[suit]]}" for suit in "HCDS")
        lines = [" ".join(["Foundations:", *tops])]
        labelled = [("", column) for column in self.columns]
        if self.game.reserve in RESERVE_LABELS:
            labelled.insert(0, (RESERVE_LABELS[self.game.reserve], self.reserve))
        for label, pile in labelled:
            lines.append(" ".join([f"{label}:", *(CARD_NAMES[card] for card in pile)]))
        return "\n".join(lines) + "\n"
