"""A position, and how to read one."""

import functools
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARDS, NO_CARD, SECOND_DECK
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    count_cards,
    of_decks,
    set_dtype,
)
from solitaire_env.engine.rules import MOST_PILES, Rules
from solitaire_env.runtime.jit import as_int, helper, record

CARD_FIELDS = ("pile", "depth", "below", "above")
PILE, DEPTH, BELOW, ABOVE = range(len(CARD_FIELDS))
FACE_DOWN = len(CARD_FIELDS)  # one more field, in a game with face-down cards or a stock


@functools.cache
def position_type(rows: int) -> np.dtype[Any]:
    cards = set_dtype(rows)
    for_copies = [] if rows == CARDS else [("pile_keys", np.int64, (MOST_PILES,))]
    return record(
        [
            # The "cards" observation. A spare row takes the writes meant for NO_CARD.
            ("cards", np.int8, (rows + 1, len(CARD_FIELDS))),
            ("top", np.uint8, (MOST_PILES,)),  # cells are no pile to land on, so they have no top
            ("height", np.uint8, (MOST_PILES,)),
            ("in_play", cards),
            ("tops", cards),  # with nothing on them, or within reach in a stock; none in a talon
            ("reserved", cards),  # in the reserve
            ("face_down", cards),  # in a column or a talon
            ("built", cards),  # in a column, on a face-up card that they could land on
            ("joined", cards),  # in a column, on the face-up next rank of their own suit
            ("key", np.int64),  # a hash that ignores the order of the columns and of the cells
            *for_copies,
        ]
    )


Position: TypeAlias = Any  # one such record

# What a card rests on, its support, is a card or one of these.
COLUMN_FLOOR = NO_CARD
RESERVE_FLOOR = NO_CARD + 1


@helper
def _number(cell: Any) -> int:
    """No cell is negative. Knowing that spares the compiler a check wherever one is an index."""
    return as_int(np.uint8(cell))


@helper
def pile_of(position: Position, card: int) -> int:
    return _number(position.cards[card, PILE])


@helper
def depth_of(position: Position, card: int) -> int:
    return _number(position.cards[card, DEPTH])


@helper
def card_below(position: Position, card: int) -> int:
    return _number(position.cards[card, BELOW])


@helper
def card_above(position: Position, card: int) -> int:
    return _number(position.cards[card, ABOVE])


@helper
def top_card(position: Position, pile: int) -> int:
    return as_int(position.top[pile])


@helper
def cards_with(position: Position, field: int, number: int) -> int:
    """The set of the cards with this number in a field. It compiles to vector operations."""
    first = second = 0
    for card in range(CARDS):
        first |= as_int(position.cards[card, field] == number) << card
    for card in range(card_rows(position) - SECOND_DECK):
        second |= as_int(position.cards[SECOND_DECK + card, field] == number) << card
    return of_decks(position, first, second)


@helper
def cards_in(position: Position, pile: int) -> int:
    return cards_with(position, PILE, pile)


@helper
def piles_that_differ(position: Position, other: Position) -> int:
    """The set of the piles that hold a card whose row is not as in the other position."""
    rows = position.cards.view(np.uint32)
    other_rows = other.cards.view(np.uint32)
    piles = 0
    for card in range(card_rows(position)):
        piles |= as_int(rows[card, 0] != other_rows[card, 0]) << pile_of(position, card)
    return piles


@helper
def cards_gone(position: Position, rules: Rules) -> int:
    return count_cards(rules.deck & ~position.in_play)


@helper
def is_won(position: Position) -> bool:
    return as_set(position.in_play) == 0


@helper
def support(rules: Rules, pile: int, below: int) -> int:
    """What a card in `pile` rests on, when the card under it is `below`."""
    return RESERVE_FLOOR if (below == NO_CARD) & (pile == rules.reserve) else below
