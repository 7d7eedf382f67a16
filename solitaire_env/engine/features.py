"""The "features" observation: what the card-graph policy is told about each card.

After three indices, no field names a suit or a column, so what is learned about one carries over
to all. Counts are scaled to lie mostly within 0 to 1.
"""

from typing import Any

import numpy as np

from solitaire_env.cards import (
    ACE,
    CARDS,
    KING,
    NO_CARD,
    RANK,
    RANKS,
    SUIT,
    count_cards,
    holds,
    only,
)
from solitaire_env.engine import needle
from solitaire_env.engine.moves import cards_landing_on, is_needle, movable_cards
from solitaire_env.engine.position import (
    FOUNDATION,
    PILES,
    Position,
    bottom_card,
    card_above,
    card_below,
    top_card,
)
from solitaire_env.runtime.jit import as_int, helper, large_helper

INDEX_FIELDS = ("pile", "below", "above")
COMMON_FIELDS = (
    *INDEX_FIELDS,
    "gone",
    "rank",
    "is_king",
    "is_ace",
    "is_top",
    "is_bottom",
    "is_movable",
    "has_landing",
    "on_parent",
    "on_next_rank",
    "rank_gap",
    "cards_above",
    "cards_below",
    "moves_to_uncover",
    "breaks_above",
    "breaks_below",
    "highest_above",
    "parents_below",
    "covers_own_parent",
    "empty_columns",
    "has_empty_column",
)
NEEDLE_FIELDS = (
    *COMMON_FIELDS,
    "in_reserve",
    "reserve_size",
    "foundation_distance",
    "is_next",
    "covers_lower",
    "covers_lower_of_suit",
)
(
    PILE,
    BELOW,
    ABOVE,
    GONE,
    SCALED_RANK,
    IS_KING,
    IS_ACE,
    IS_TOP,
    IS_BOTTOM,
    IS_MOVABLE,
    HAS_LANDING,
    ON_PARENT,
    ON_NEXT_RANK,
    RANK_GAP,
    CARDS_ABOVE,
    CARDS_BELOW,
    MOVES_TO_UNCOVER,
    BREAKS_ABOVE,
    BREAKS_BELOW,
    HIGHEST_ABOVE,
    PARENTS_BELOW,
    COVERS_OWN_PARENT,
    EMPTY_COLUMNS,
    HAS_EMPTY_COLUMN,
    IN_RESERVE,
    RESERVE_SIZE,
    FOUNDATION_DISTANCE,
    IS_NEXT,
    COVERS_LOWER,
    COVERS_LOWER_OF_SUIT,
) = range(len(NEEDLE_FIELDS))

LOWEST_FEATURE, HIGHEST_FEATURE = -2.0, 5.0


def _sets(belongs: Any) -> Any:
    cards = range(CARDS)
    return np.array([sum(1 << other for other in cards if belongs(card, other)) for card in cards])


_NEXT_RANK = _sets(lambda card, other: RANK[other] == RANK[card] + 1)
_NEEDLE_PARENTS = _sets(lambda card, other: needle.LANDS_ON[other] >> card & 1)
_LOWER = _sets(lambda card, other: RANK[other] < RANK[card])
_SAME_SUIT = _sets(lambda card, other: SUIT[other] == SUIT[card])


@large_helper
def write_features(position: Position, table: Any) -> None:
    """Fill `table`, which has a row for each card and a column for each of the game's fields."""
    for card in range(CARDS):
        if position.cards[card, PILE] == FOUNDATION:
            for field in range(table.shape[1]):
                table[card, field] = 0
            table[card, PILE], table[card, GONE] = FOUNDATION, 1
            table[card, BELOW] = table[card, ABOVE] = NO_CARD
    empty_columns = landing = 0
    for column in range(as_int(position.columns)):
        top = top_card(position, column)
        empty_columns += top == NO_CARD
        landing |= 0 if top == NO_CARD else cards_landing_on(position, top)
    for pile in range(PILES):
        _look_down(position, pile, table, empty_columns, landing)
        _look_up(position, pile, table)


@helper
def _look_down(position: Position, pile: int, table: Any, empty_columns: int, landing: int) -> None:
    """Each card by itself and the cards under it, from the bottom of the pile upwards."""
    movable = movable_cards(position)
    card, below, beneath, breaks = bottom_card(position, pile), NO_CARD, 0, 0
    while card != NO_CARD:
        row, rank, above = table[card], RANK[card], card_above(position, card)
        on_next_rank = holds(_NEXT_RANK[card], below)
        parents = _NEEDLE_PARENTS[card] if is_needle(position) else _NEXT_RANK[card]
        proper_parents = parents if is_needle(position) else parents & _SAME_SUIT[card]
        breaks += (below != NO_CARD) & (not holds(parents, below))
        row[PILE], row[BELOW], row[ABOVE], row[GONE] = pile, below, above, 0
        row[SCALED_RANK] = rank * (1 / KING)
        row[IS_KING] = rank == KING
        row[IS_ACE] = rank == ACE
        row[IS_TOP] = above == NO_CARD
        row[IS_BOTTOM] = below == NO_CARD
        row[IS_MOVABLE] = holds(movable, card)
        row[HAS_LANDING] = holds(landing, card)
        row[ON_PARENT] = holds(proper_parents, below)
        row[ON_NEXT_RANK] = on_next_rank
        row[RANK_GAP] = 0 if below == NO_CARD else (RANK[below] - rank) / 8
        row[CARDS_BELOW] = count_cards(beneath) / 8
        row[BREAKS_BELOW] = breaks / 4
        row[PARENTS_BELOW] = count_cards(parents & beneath & ~only(below)) / 2
        row[COVERS_OWN_PARENT] = proper_parents & beneath & ~only(below) != 0
        row[EMPTY_COLUMNS] = empty_columns / 4
        row[HAS_EMPTY_COLUMN] = empty_columns > 0
        if is_needle(position):
            distance = rank - as_int(position.foundation[SUIT[card]])
            row[IN_RESERVE] = pile == needle.RESERVE
            row[RESERVE_SIZE] = position.height[needle.RESERVE] * (1 / needle.RESERVE_LIMIT)
            row[FOUNDATION_DISTANCE] = distance / 8
            row[IS_NEXT] = distance == 0
            row[COVERS_LOWER] = _LOWER[card] & beneath != 0
            row[COVERS_LOWER_OF_SUIT] = _LOWER[card] & _SAME_SUIT[card] & beneath != 0
        card, below, beneath = above, card, beneath | only(card)


@helper
def _look_up(position: Position, pile: int, table: Any) -> None:
    """What lies on each card, from the top of the pile downwards."""
    card, cards, moves, breaks, highest = top_card(position, pile), 0, 0, 0, -RANKS
    while card != NO_CARD:
        row, below = table[card], card_below(position, card)
        row[CARDS_ABOVE] = cards / 8
        row[MOVES_TO_UNCOVER] = moves / 4
        row[BREAKS_ABOVE] = breaks / 4
        row[HIGHEST_ABOVE] = (highest - RANK[card]) / 8 if cards else 0
        cards += 1
        moves += is_needle(position) | (not holds(position.joined, card))
        breaks += not holds(cards_landing_on(position, below), card)
        card, highest = below, max(highest, RANK[card])
