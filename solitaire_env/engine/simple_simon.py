"""The rules of Simple Simon."""

import numpy as np

from solitaire_env.cards import (
    CARDS,
    NO_CARD,
    RANK,
    RANKS,
    SUITS,
    count_cards,
    holds,
    landing_table,
)
from solitaire_env.engine.position import (
    Position,
    card_below,
    cards_gone,
    move_stack,
    retire,
    top_card,
)
from solitaire_env.runtime.jit import as_int, helper, large_helper

COLUMNS = 10
TARGETS = COLUMNS

# The column that each card is dealt to, in turn.
DEALT_TO = np.array([column for width in (9, 8, 7, 6, 5, 4, 3, 10) for column in range(width)])

# A card lands on any card that is one rank higher, or in an empty column.
LANDS_ON = landing_table(lambda card, top: RANK[card] + 1 == RANK[top])

_ACE_TO_QUEEN = (1 << (RANKS - 1)) - 1


@helper
def movable_cards(position: Position) -> int:
    """The top cards, and the same-suit runs that end in them."""
    # A run's cards are neighbouring bits, so adding its top card carries along the whole run.
    return as_int((position.joined + position.tops) ^ position.joined)


@helper
def accepted_cards(position: Position, target: int) -> int:
    return as_int(LANDS_ON[top_card(position, target)])


@helper
def play(position: Position, card: int, target: int) -> None:
    move_stack(position, card, target)
    remove_full_suits(position)


@helper
def remove_full_suits(position: Position) -> None:
    """A same-suit run from King to Ace leaves the table by itself."""
    for suit in range(SUITS):
        ace = suit * RANKS
        if (position.joined >> ace) & _ACE_TO_QUEEN == _ACE_TO_QUEEN:
            for card in range(ace, ace + RANKS):
                retire(position, card)


@helper
def score(position: Position) -> int:
    """The number of suits removed."""
    return cards_gone(position) // RANKS


@large_helper
def progress(position: Position) -> float:
    """From 0 to 1: cards removed or joined count in full, those on another suit's parent 0.4."""
    on_parent = 0
    for card in range(CARDS):
        below = card_below(position, card)
        on_parent += (below != NO_CARD) & holds(LANDS_ON[below], card)
    joined: int = count_cards(position.joined)
    return (cards_gone(position) + joined + 0.4 * (on_parent - joined)) / CARDS
