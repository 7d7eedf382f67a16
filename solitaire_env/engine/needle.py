"""The rules of Needle."""

import numpy as np

from solitaire_env.cards import (
    CARDS,
    IS_RED,
    NO_CARD,
    RANK,
    RANKS,
    SUITS,
    landing_table,
    only,
)
from solitaire_env.engine.position import (
    FOUNDATION,
    PILES,
    Position,
    bottom_card,
    card_above,
    cards_gone,
    move_stack,
    retire,
    top_card,
)
from solitaire_env.runtime.jit import as_int, helper, large_helper

COLUMNS = 9
RESERVE = 9
TARGETS = 11  # the columns, the reserve and the foundation
RESERVE_LIMIT = 18

# The pile that each card is dealt to, in turn.
DEALT_TO = np.array(
    [RESERVE] * 8
    + [
        column
        for width in (4, 4, 3, 3, 2, 2, 2, 2)
        for column in (*range(width), *range(COLUMNS - width, COLUMNS))
    ]
)

# A card lands on one that is a rank higher and of the other colour, or in an empty column.
LANDS_ON = landing_table(
    lambda card, top: RANK[card] + 1 == RANK[top] and IS_RED[card] != IS_RED[top]
)


@helper
def movable_cards(position: Position) -> int:
    """The top card of each column and of the reserve."""
    return as_int(position.tops)


@helper
def accepted_cards(position: Position, target: int) -> int:
    if target == FOUNDATION:
        return next_for_foundations(position)
    if target == RESERVE:
        has_room = position.height[RESERVE] < RESERVE_LIMIT
        return ~only(top_card(position, RESERVE)) if has_room else 0
    return as_int(LANDS_ON[top_card(position, target)])


@helper
def next_for_foundations(position: Position) -> int:
    """Foundations build up in suit from the Ace."""
    cards = 0
    for suit in range(SUITS):
        rank = as_int(position.foundation[suit])
        cards |= as_int(rank < RANKS) << (suit * RANKS + rank)
    return cards


@helper
def play(position: Position, card: int, target: int) -> None:
    if target == FOUNDATION:
        retire(position, card)
    else:
        move_stack(position, card, target)


@helper
def score(position: Position) -> int:
    """The number of cards on the foundations."""
    return cards_gone(position)


@large_helper
def progress(position: Position) -> float:
    """At most 1: cards on the foundations, less half of those that lie above a lower rank."""
    blockers = 0
    for pile in range(PILES):
        card, lowest = bottom_card(position, pile), RANKS
        while card != NO_CARD:
            blockers += RANK[card] > lowest
            card, lowest = card_above(position, card), min(lowest, RANK[card])
    return (cards_gone(position) - 0.5 * blockers) / CARDS
