"""Which positions the exhaustive search tries first: those that cost least, by a weighted sum."""

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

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


class Costs(NamedTuple):
    """What one of each of these adds to the cost of a position."""

    moves: int = 0
    in_play: int = 0
    face_down: int = 0
    reserved: int = 0
    filled_columns: int = 0
    gaps_before_deal: int = 0  # empty columns, while a talon is left
    unbuilt: int = 0  # cards that lie on none that they could land on
    unjoined: int = 0  # or not on the next of their own suit
    blockers: int = 0  # cards that lie above a lower one
    suit_blockers: int = 0  # or above a lower one of their own suit
    in_the_way: int = 0  # cards on those that the foundations need next
    # So as not to stay long in one dead end: each doubling of the visits to positions with these
    # cards in play and face down, and to those with this reserve or, with none, these cards built.
    familiar_cards: int = 0
    familiar_places: int = 0


ORDER = np.dtype([(name, np.int64) for name in Costs._fields])
Order: TypeAlias = Any  # `Costs`, as one ORDER record
Blockers: TypeAlias = tuple[int, int]  # the sets of the blockers, and of the suit blockers
Visits: TypeAlias = Any  # int32 [2, VISIT_CELLS]: how often each of two hashes has come up
VISIT_CELLS = 1 << 12
_FREE_DOUBLINGS = (6, 4)
_SPREAD = 0x2545F4914F6CDD1D

_HIGHER = sets_by_card(lambda card, other: RANK[other] > RANK[card])
_HIGHER_OF_SUIT = _HIGHER & sets_by_card(lambda card, other: SUIT[other] == SUIT[card])


# Each was tuned on `train` deals of the game that it is named after.
_SPIDER = Costs(
    moves=1,
    in_play=200,
    face_down=45,
    filled_columns=17,
    unbuilt=25,
    unjoined=55,
    familiar_cards=15,
    familiar_places=50,
)
_SPIDERETTE = Costs(
    moves=60,
    in_play=150,
    face_down=40,
    reserved=-40,
    filled_columns=5,
    unbuilt=2,
    unjoined=165,
    blockers=80,
    familiar_cards=100,
    familiar_places=100,
)
_SPIDERETTE_TOO = Costs(
    moves=42,
    in_play=89,
    face_down=81,
    reserved=-40,
    filled_columns=5,
    unbuilt=2,
    unjoined=165,
    blockers=54,
    familiar_cards=43,
    familiar_places=189,
)
_SIMPLE_SIMON = Costs(
    moves=30,
    in_play=22,
    filled_columns=8,
    unbuilt=2,
    unjoined=120,
    blockers=14,
    suit_blockers=2,
    familiar_cards=14,
    familiar_places=58,
)
_YUKON = Costs(
    moves=5,
    in_play=30,
    face_down=90,
    filled_columns=3,
    unbuilt=17,
    blockers=2,
    suit_blockers=1,
    familiar_cards=95,
    familiar_places=190,
)
_KLONDIKE = Costs(
    moves=1,
    in_play=38,
    face_down=25,
    reserved=8,
    unbuilt=9,
    blockers=5,
    suit_blockers=17,
    in_the_way=1,
    familiar_cards=380,
    familiar_places=220,
)
_FREECELL = Costs(
    moves=4,
    in_play=53,
    reserved=5,
    filled_columns=4,
    unbuilt=10,
    blockers=43,
    suit_blockers=12,
    in_the_way=17,
    familiar_cards=36,
    familiar_places=55,
)
_NEEDLE = Costs(
    moves=3,
    in_play=68,
    reserved=88,
    filled_columns=5,
    unbuilt=18,
    blockers=50,
    suit_blockers=10,
    in_the_way=24,
    familiar_cards=14,
    familiar_places=55,
)
_STREETS_AND_ALLEYS = Costs(
    moves=8,
    in_play=48,
    filled_columns=26,
    unbuilt=23,
    blockers=17,
    suit_blockers=9,
    in_the_way=17,
    familiar_cards=44,
    familiar_places=130,
)
# The others all keep runs whole. With few cards left, a deal may need them split to fill the gaps.
HURRYING_TO_DEAL = _SPIDER._replace(reserved=200, filled_columns=0, gaps_before_deal=300)


def orders_for(game: "Game") -> list[Costs]:
    """The costs of each of the searches that take turns on this game."""
    if game.has_talon and game.copies > 1:
        return [_SPIDER]
    if game.has_talon:
        return [_SPIDERETTE, _SPIDERETTE_TOO]  # each loses its way in other deals
    if game.foundation == "suit":
        return [_SIMPLE_SIMON]
    if game.move == "pile":
        return [_YUKON]
    if game.has_face_down:
        return [_KLONDIKE]
    if game.reserve == "cells":
        return [_FREECELL]
    if game.reserve == "stack":
        return [_NEEDLE]
    return [_STREETS_AND_ALLEYS]


@one_deck_only((0, 0))
def blockers_with(position: Position, rules: Rules, pile: int, known: Blockers) -> Blockers:
    """The `known` blockers of the other piles, and this one's. Only a target's can change."""
    is_stack = (pile != rules.stock) & (pile != rules.talon) & (pile < rules.gone)
    card = top_card(position, pile) if is_stack else NO_CARD
    above = 0
    blockers = 0
    of_suit = 0
    while card != NO_CARD:
        blockers = blockers | above & _HIGHER[card]
        of_suit = of_suit | above & _HIGHER_OF_SUIT[card]
        above = above | 1 << card
        card = card_below(position, card)
    kept = position.in_play & ~above & (~position.reserved if pile == rules.cells else -1)
    return known[0] & kept | blockers, known[1] & kept | of_suit


@helper
def cost_of(
    position: Position, rules: Rules, order: Order, visits: Visits, moves: int, blockers: Blockers
) -> int:
    face_down = position.face_down & ~position.reserved
    in_the_way = 0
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
        + order.gaps_before_deal * (rules.columns - filled if position.reserved else 0)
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
