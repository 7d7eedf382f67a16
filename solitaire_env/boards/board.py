"""A position, or a player's view of one, as plain Python values and as text."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import (
    CARD_NAMES,
    NO_CARD,
    RANK_NAMES,
    RANKS,
    SUIT_NAMES,
    UNSEEN,
)
from solitaire_env.engine.position import DEPTH, FACE_DOWN, PILE
from solitaire_env.engine.stock import reachable_indices
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.games.game import DEAL, SUITS_KEPT
from solitaire_env.games.notation import WRITTEN_DEAL, WrittenMove
from solitaire_env.games.record import lies_on, rules_record

RESERVE_LABELS = {"stack": "Reserve", "cells": "Freecells"}
ALL_FACE_UP = "# every card is face up"
_SUIT_ORDER = "HCDS"  # of the foundations, in text
_TOPS = "0" + RANK_NAMES  # of a foundation with so many cards

Pile = tuple[int, ...]


@dataclass(frozen=True)
class Board:
    """The columns and then any reserve, each from its buried card up. Cells are in card order.

    In a view, the piles hold `UNSEEN` in place of each unseen card. Those cards are in `face_down`.
    A talon's next card is its last.
    """

    game: Game
    piles: tuple[Pile, ...]
    face_down: frozenset[int] = frozenset()

    @classmethod
    def of(cls, game: Game, position: NDArray[Any]) -> "Board":
        """The board of a valid position, or the view in a `"cards"` observation."""
        piles: list[list[int]] = [[] for _ in range(game.piles + 2)]
        table = position.reshape(game.rows, -1)
        pile_numbers = table[:, PILE].tolist()
        depths = table[:, DEPTH].tolist()
        for card in table[:, DEPTH].argsort(kind="stable").tolist():
            pile = piles[pile_numbers[card]]
            while len(pile) < depths[card]:
                pile.append(UNSEEN)
            pile.append(card)
        face_down = frozenset(table[:, FACE_DOWN:].nonzero()[0].tolist())
        if game.has_talon and game.has_unseen:
            in_columns = sum(pile.count(UNSEEN) for pile in piles[: game.columns])
            piles[game.columns] += [UNSEEN] * (len(piles[-1]) - in_columns)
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
        return tuple([card for card in self.reserve if card not in self.face_down])

    @property
    def talon(self) -> Pile:
        """From the next card to be drawn or dealt."""
        return self.reserve[::-1] if self.game.has_talon else self.reserve[len(self.waste) :]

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
            ace + count - 1 if count else None
            for ace, count in zip(self.game.aces_at, self.foundations, strict=True)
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
        """How many cards of each suit are not in play. With copies there are eight suits."""
        in_play = self.face_down.union(*self.piles)
        return [len(suit - in_play) for suit in self.game.suit_cards]

    @property
    def seems_unmarked(self) -> bool:
        """Whether it looks like a game whose face-down cards were written as if face up.

        It has none, and yet far more cards out of order than play can leave face up.
        """
        game = self.game
        if not game.face_down or not self.face_down.issubset(self.reserve):
            return False
        pairs = (pair for column in self.columns for pair in pairwise(column))
        loose = sum(not self.may_lie(card, below) for below, card in pairs)
        if game.has_talon:
            loose -= game.fullest_reserve - len(self.reserve)
        dealt = (game.dealt_to.count(column) - down for column, down in enumerate(game.face_down))
        dealt_loose = sum(max(face_up - 1, 0) for face_up in dealt)
        return loose > dealt_loose + max(sum(game.face_down) // 2, 8)

    def may_lie(self, card: int, below: int) -> bool:
        """Whether moves can leave the one card on the other."""
        return bool(lies_on(self.game)[self.game.faces[below]] >> self.game.faces[card] & 1)

    def pile_of(self, card: int) -> int | None:
        return next((at for at, pile in enumerate(self.piles) if card in pile), None)

    def move_name(self, action: int) -> str:
        game = self.game
        if game.copies == 1:
            return game.move_names[action]
        card, target = divmod(action, game.targets)
        if card == game.rows:
            return DEAL
        pile = None if card == UNSEEN else self.pile_of(card)
        source = "" if pile is None or pile == game.columns else f"{pile + 1}:"
        return f"{source}{game.card_names[card]}-{target + 1}"

    def arrival(self, action: int, after: "Board") -> int | None:
        """The number that the moved card has on the next board; None for a deal."""
        card, target = divmod(action, self.game.targets)
        if card == self.game.rows:
            return None
        if self.game.copies == 1:
            return card
        arrived = after.piles[target][len(self.piles[target]) :]
        return arrived[0] if arrived else None  # it may have left, in a whole suit

    def action_of(self, move: WrittenMove, mask: NDArray[Any]) -> int:
        """The action of a move, legal or not. Among copies, it is the one that `mask` allows."""
        game = self.game
        game.check_move(move)
        if move == WRITTEN_DEAL:
            return game.actions - 1
        targets = (
            self._targets_on(move.card, move.onto) if move.onto is not None else [str(move.target)]
        )
        actions = [
            game.action_of(card, target) for card in self._copies(move) for target in targets
        ]
        if len(allowed := [action for action in actions if mask[action]]) > 1:
            moves = " or ".join(map(self.move_name, allowed[:4]))
            raise BadValueError(f"That could mean {moves}: name the columns")
        return (allowed or actions)[0]

    def _copies(self, move: WrittenMove) -> list[int]:
        """The cards that a move may be of: each column's uppermost copy."""
        if self.game.copies == 1:
            return [move.card]
        columns = self.columns[move.source - 1 : move.source] if move.source else self.columns
        showing = ([card for card in one if self.game.faces[card] == move.card] for one in columns)
        if not (cards := [copies[-1] for copies in showing if copies]):
            where = f"column {move.source}" if move.source else "any column"
            raise BadValueError(f"No {CARD_NAMES[move.card]} can be seen in {where}")
        return cards

    def _targets_on(self, card: int, onto: int) -> list[str]:
        game = self.game
        suit, rank = divmod(onto, RANKS)
        if (
            game.foundation == "card"
            and suit == card // RANKS
            and rank + 1 == self.foundations[suit]
        ):
            return ["F"]
        names = game.target_names[: game.columns + (game.reserve == "stack")]
        piles = zip(names, self.piles, strict=False)
        if not (targets := [name for name, pile in piles if pile and game.faces[pile[-1]] == onto]):
            raise BadValueError(
                f"{CARD_NAMES[card]} cannot land on {CARD_NAMES[onto]}, "
                "which is not on top of a column"
            )
        return targets

    def is_face_down(self, card: int) -> bool:
        return card == UNSEEN or card in self.face_down

    def table(self) -> NDArray[np.int8]:
        """The position, with a row for each card."""
        rows = [(self.game.piles, 0, NO_CARD, NO_CARD, False)] * self.game.rows
        for pile, stack in self.stacks:
            padded = (NO_CARD, *stack, NO_CARD)
            for depth, card in enumerate(stack):
                rows[card] = pile, depth, padded[depth], padded[depth + 2], card in self.face_down
        return np.array(rows, np.int8)[:, : len(self.game.card_fields)].copy()

    def __str__(self) -> str:
        lines = [_line("Foundations", self._foundation_words()), *self._reserve_lines()]
        lines += [_line("", self._words(column)) for column in self.columns]
        if self.seems_unmarked:
            lines.append(ALL_FACE_UP)
        return "\n".join(lines) + "\n"

    def _words(self, pile: Pile) -> list[str]:
        names = self.game.card_names
        face_down = self.face_down
        return [
            f"<{names[card]}>" if card == UNSEEN or card in face_down else names[card]
            for card in pile
        ]

    def _reserve_lines(self) -> list[str]:
        game = self.game
        if game.has_talon:
            return [_line("Talon", self._words(self.talon))]
        names = [game.card_names[card] for card in self.reserve]
        if game.reserve == "stock":
            drawn = len(self.waste)
            return [_line("Waste", names[:drawn]), _line("Talon", names[drawn:])]
        return [] if game.reserve == "none" else [_line(RESERVE_LABELS[game.reserve], names)]

    def _foundation_words(self) -> list[str]:
        """With copies, a suit of the deck is listed once for each that has left, or else as 0."""
        game = self.game
        counts = self.foundations
        if game.copies == 1:
            return [f"{suit}-{_TOPS[counts[SUIT_NAMES.index(suit)]]}" for suit in _SUIT_ORDER]
        suits = [game.card_names[ace][1] for ace in game.aces_at]
        gone = [suit for suit, count in zip(suits, counts, strict=True) if count == RANKS]
        words = []
        for suit in _SUIT_ORDER:
            if suit in suits and suit in SUITS_KEPT[: game.suits]:
                words += [f"{suit}-K"] * gone.count(suit) or [f"{suit}-0"]
        return words


def _line(label: str, words: list[str]) -> str:
    return f"{label}: {' '.join(words)}" if words else f"{label}:"
