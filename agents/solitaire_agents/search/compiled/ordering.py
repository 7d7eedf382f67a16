"""Which positions the exhaustive search tries first: those that cost least, by a weighted sum."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from solitaire_env.cards import NO_CARD, RANK, SUIT
from solitaire_env.engine.card_sets import (
    count_cards,
    first_card,
    folded,
    one_deck_only,
    sets_by_card,
)
from solitaire_env.engine.moves import next_for_foundations
from solitaire_env.engine.position import Position, card_below, depth_of, pile_of, top_card
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.runtime.jit import as_int, helper

if TYPE_CHECKING:
    from solitaire_env.games import Game

_COUNTS = (
    "moves",
    "in_play",
    "face_down",
    "reserved",
    "filled_columns",
    "unbuilt",  # cards that lie on none that they could land on
    "unjoined",  # or not on the next of their own suit
    "blockers",  # cards that lie above a lower one
    "suit_blockers",  # or above a lower one of their own suit
    "in_the_way",  # cards on those that the foundations need next
    # So as not to stay long in one dead end: each doubling of the visits to positions with these
    # cards in play and face down, and to those with this reserve or, with none, these cards built.
    "familiar_cards",
    "familiar_places",
)
ORDER = np.dtype([(name, np.int64) for name in _COUNTS])
Order: TypeAlias = Any  # one ORDER record: what each of the counts costs
Blockers: TypeAlias = tuple[int, int]  # the sets of the blockers, and of the suit blockers
Visits: TypeAlias = Any  # int32 [2, VISIT_CELLS]: how often each of two hashes has come up
VISIT_CELLS = 1 << 12
_FREE_DOUBLINGS, _SPREAD = (6, 4), 0x2545F4914F6CDD1D

_HIGHER = sets_by_card(lambda card, other: RANK[other] > RANK[card])
_HIGHER_OF_SUIT = _HIGHER & sets_by_card(lambda card, other: SUIT[other] == SUIT[card])


def orders_for(game: "Game") -> list[tuple[int, ...]]:
    """What each count costs, for each search. They were tuned on `train` deals of one game each."""
    if game.has_talon and game.copies > 1:
        return [(1, 200, 45, 0, 17, 25, 55, 0, 0, 0, 15, 50)]  # Spider 1 Suit
    if game.has_talon:
        return [  # Spiderette, where each order loses its way in other deals
            (60, 150, 40, -40, 5, 2, 165, 80, 0, 0, 100, 100),
            (42, 89, 81, -40, 5, 2, 165, 54, 0, 0, 43, 189),
        ]
    if game.foundation == "suit":
        return [(30, 22, 0, 0, 8, 2, 120, 14, 2, 0, 14, 58)]  # Simple Simon
    if game.move == "pile":
        return [(5, 30, 90, 0, 3, 17, 0, 2, 1, 0, 95, 190)]  # Yukon
    if game.has_face_down:
        return [(1, 38, 25, 8, 0, 9, 0, 5, 17, 1, 380, 220)]  # Klondike
    if game.reserve == "cells":
        return [(4, 53, 0, 5, 4, 10, 0, 43, 12, 17, 36, 55)]  # FreeCell
    if game.reserve == "stack":
        return [(3, 68, 0, 88, 5, 18, 0, 50, 10, 24, 14, 55)]  # Needle
    return [(8, 48, 0, 0, 26, 23, 0, 17, 9, 17, 44, 130)]  # Streets and Alleys


@one_deck_only((0, 0))
def blockers_with(position: Position, rules: Rules, pile: int, known: Blockers) -> Blockers:
    """The `known` blockers of the other piles, and this one's. Only a target's can change."""
    is_stack = (pile != rules.stock) & (pile != rules.talon) & (pile < rules.gone)
    card, above, blockers, of_suit = top_card(position, pile) if is_stack else NO_CARD, 0, 0, 0
    while card != NO_CARD:
        blockers, of_suit = (
            blockers | above & _HIGHER[card],
            of_suit | above & _HIGHER_OF_SUIT[card],
        )
        card, above = card_below(position, card), above | 1 << card
    kept = position.in_play & ~above & (~position.reserved if pile == rules.cells else -1)
    return known[0] & kept | blockers, known[1] & kept | of_suit


@helper
def cost_of(
    position: Position, rules: Rules, order: Order, visits: Visits, moves: int, blockers: Blockers
) -> int:
    face_down, in_the_way = position.face_down & ~position.reserved, 0
    filled = count_cards(position.tops & ~position.reserved)
    wanted = next_for_foundations(position) & ~position.tops
    while wanted:
        card = first_card(wanted)
        wanted &= wanted - 1
        pile = pile_of(position, card)
        in_the_way += (pile != rules.stock) * (position.height[pile] - depth_of(position, card) - 1)
    places = position.built if rules.reserve == NO_PILE else position.reserved
    return as_int(
        order.moves * moves
        + order.in_play * count_cards(position.in_play)
        + order.face_down * count_cards(face_down)
        + order.reserved * count_cards(position.reserved)
        + order.filled_columns * filled
        + order.unbuilt * count_cards(position.in_play & ~position.built)
        + order.unjoined * count_cards(position.in_play & ~position.joined)
        + order.blockers * count_cards(blockers[0])
        + order.suit_blockers * count_cards(blockers[1])
        + order.in_the_way * in_the_way
        + order.familiar_cards * _visit(visits, 0, face_down if face_down else position.in_play)
        + order.familiar_places * _visit(visits, 1, places)
    )


@helper
def _visit(visits: Visits, row: int, cards: int) -> int:
    """Count a visit to this set of cards. Returns how often the visits have doubled."""
    cell = (folded(cards) * _SPREAD >> 40) & (VISIT_CELLS - 1)
    visits[row, cell] += 1
    times = as_int(visits[row, cell]) >> _FREE_DOUBLINGS[row]
    for shift in 1, 2, 4, 8, 16:
        times |= times >> shift
    return count_cards(times)
