"""A position as plain Python values, and its text form."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import CARD_NAMES, CARDS, NO_CARD, RANK_NAMES, RANKS, SUIT_NAMES
from solitaire_env.engine.position import ABOVE, LONGEST_PILE, PILES
from solitaire_env.games.game import Game


@dataclass(frozen=True)
class Board:
    """The columns and then Needle's reserve, each from its buried card to its top card."""

    game: Game
    piles: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, game: Game, position: Any) -> "Board":
        """The board of a POSITION record."""
        above = position["cards"][:, ABOVE].tolist()
        piles = []
        for card in position["bottom"].tolist():
            pile = []
            while card != NO_CARD:
                pile.append(card)
                card = above[card]
            piles.append(tuple(pile))
        return cls(game, tuple(piles))

    @property
    def columns(self) -> tuple[tuple[int, ...], ...]:
        return self.piles[: self.game.columns]

    @property
    def reserve(self) -> tuple[int, ...]:
        return self.piles[-1] if self.game.has_reserve else ()

    @property
    def foundations(self) -> list[int]:
        """How many cards of each suit have left the table."""
        gone = [RANKS] * (CARDS // RANKS)
        for pile in self.piles:
            for card in pile:
                gone[card // RANKS] -= 1
        return gone

    def grid(self) -> NDArray[np.int8]:
        grid = np.full((PILES, LONGEST_PILE), NO_CARD, np.int8)
        for row, pile in zip(grid, self.piles, strict=True):
            row[: len(pile)] = pile
        return grid

    def __str__(self) -> str:
        gone = dict(zip(SUIT_NAMES, self.foundations, strict=True))
        tops = (f"{suit}-{('0' + RANK_NAMES)[gone[suit]]}" for suit in "HCDS")
        lines = [" ".join(["Foundations:", *tops])]
        labelled = [("Reserve:", self.reserve)] if self.game.has_reserve else []
        for label, pile in (*labelled, *((":", column) for column in self.columns)):
            lines.append(" ".join([label, *(CARD_NAMES[card] for card in pile)]))
        return "\n".join(lines) + "\n"
