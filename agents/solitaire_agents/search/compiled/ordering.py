"""Which positions the exhaustive search tries first. A merit is in moves, and more is better."""

from typing import Any, TypeAlias

from solitaire_env.cards import NO_CARD, RANK, SUIT
from solitaire_env.engine.card_sets import count_cards, first_card, sets_by_card
from solitaire_env.engine.moves import next_for_foundations
from solitaire_env.engine.position import Position, card_below, depth_of, pile_of, top_card
from solitaire_env.engine.rewards import find_blockers, progress
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.runtime.jit import as_int, helper

Visits: TypeAlias = Any  # int32 [2, VISIT_CELLS]: how often each of two hashes has come up
VISIT_CELLS = 1 << 14

# In open games. One card's progress is worth fifty moves; a card in a cell, or on one that the
# foundations need next, counts against a position.
_PROGRESS, _IN_CELL, _IN_THE_WAY = 2600, 30, 10
# In the others, what each card costs, and each doubling of the visits to positions of a kind.
_IN_PLAY, _FACE_DOWN, _ON_OWN_SUIT, _FAMILIAR = 20, 100, 30, 100
_FREE_VISITS = 64, 16
_HIGHEST = 1 << 20

_HIGHER_OF_SUIT = sets_by_card(
    lambda card, other: (RANK[other] > RANK[card]) & (SUIT[other] == SUIT[card])
)


@helper
def open_merit(position: Position, rules: Rules, seeks_wins: bool) -> int:
    made = progress(position, rules, find_blockers(position, rules))
    return int(_PROGRESS * (made + 1)) - (_crowding(position, rules) if seeks_wins else 0)


@helper
def _crowding(position: Position, rules: Rules) -> int:
    cards, buried = 0 if rules.foundation == NO_PILE else next_for_foundations(position), 0
    cards &= ~position.tops
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        buried += as_int(position.height[pile_of(position, card)]) - depth_of(position, card) - 1
    in_cells = 0 if rules.cells == NO_PILE else count_cards(position.reserved)
    return _IN_CELL * in_cells + _IN_THE_WAY * buried


@helper
def unguided_merit(position: Position, rules: Rules, visits: Visits) -> int:
    """With no beam beside it, the search must not stay long in one dead end.

    So a position is worth less the more others have had its face-down cards, or its stock.
    """
    face_down, blockers = position.face_down & ~position.reserved, 0
    for column in range(rules.columns):
        card, above = top_card(position, column), 0
        while card != NO_CARD:
            blockers |= above & _HIGHER_OF_SUIT[card]
            card, above = card_below(position, card), above | 1 << card
    others = position.built if rules.stock == NO_PILE else position.reserved
    doublings = _visit(visits, 0, face_down) + _visit(visits, 1, others)
    cost = _IN_PLAY * count_cards(position.in_play) + _FACE_DOWN * count_cards(face_down)
    return _HIGHEST - cost - _ON_OWN_SUIT * count_cards(blockers) - _FAMILIAR * doublings


@helper
def _visit(visits: Visits, row: int, cards: int) -> int:
    """Count a visit to this set of cards. Returns how often the visits have doubled."""
    cell = cards % (VISIT_CELLS - 3)  # a prime
    visits[row, cell] += 1
    times, doublings = visits[row, cell] // _FREE_VISITS[row], 0
    while times:
        times, doublings = times >> 1, doublings + 1
    return doublings
