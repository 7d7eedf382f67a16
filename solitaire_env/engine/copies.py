"""Which copy of a card is which. It must tell nothing, so it follows from what lies where.

A face's copies are numbered in order: those face up, those face down, and those that have left.
Within each, they go by pile and then by depth. So equal tables have equal numbers, and the numbers
of the unseen cards depend only on what can be seen.
"""

import numpy as np

from solitaire_env.cards import NO_CARD
from solitaire_env.engine.card_sets import card_rows, first_card, holds, only, with_copies
from solitaire_env.engine.position import (
    ABOVE,
    BELOW,
    Position,
    card_above,
    card_below,
    depth_of,
    pile_of,
)
from solitaire_env.engine.rules import Rules
from solitaire_env.runtime.jit import as_int, helper, rare_helper


@helper
def _order(position: Position, card: int) -> int:
    group = holds(position.face_down, card) + 2 * (not holds(position.in_play, card))
    return group << 16 | pile_of(position, card) << 8 | depth_of(position, card)


@helper
def _swapped(cards: int, one: int, other: int, both: int) -> int:
    return cards ^ both if holds(cards, one) != holds(cards, other) else cards


@rare_helper
def _swap(position: Position, one: int, other: int) -> None:
    rows = position.cards.view(np.uint32)
    both = only(position, one) | only(position, other)
    rows[one, 0], rows[other, 0] = rows[other, 0], rows[one, 0]
    position.in_play = _swapped(position.in_play, one, other, both)
    position.tops = _swapped(position.tops, one, other, both)
    position.reserved = _swapped(position.reserved, one, other, both)
    position.face_down = _swapped(position.face_down, one, other, both)
    position.built = _swapped(position.built, one, other, both)
    position.joined = _swapped(position.joined, one, other, both)
    for card in one, other:
        for link in BELOW, ABOVE:  # the two may lie on each other
            if position.cards[card, link] == card:
                position.cards[card, link] = one + other - card
    for card in one, other:
        above = card_above(position, card)
        position.cards[card_below(position, card), ABOVE] = position.cards[above, BELOW] = card
        if above == NO_CARD and holds(position.in_play, card):
            position.top[pile_of(position, card)] = card


def _renumber(position: Position, rules: Rules, cards: int) -> None:
    while cards:
        one = as_int(rules.first_copy[first_card(cards)])
        other = as_int(rules.next_copy[one])
        copies = only(position, one)
        is_sorted = True
        while other != NO_CARD:
            if _order(position, one) > _order(position, other):
                _swap(position, one, other)
                is_sorted = False
            copies |= only(position, other)
            one = other
            other = as_int(rules.next_copy[other])
        if is_sorted:
            cards &= ~copies
    position.cards[NO_CARD, BELOW] = position.cards[NO_CARD, ABOVE] = NO_CARD  # a row that is shown


@with_copies(_renumber)
def renumber(position: Position, rules: Rules, cards: int) -> None:
    """Put the copies of these cards in order again."""


def _are_in_order(position: Position, rules: Rules) -> bool:
    in_order = True
    for card in range(card_rows(position)):
        other = as_int(rules.next_copy[card])
        if other > card and other != NO_CARD:
            in_order &= _order(position, card) <= _order(position, other)
    return in_order


@with_copies(_are_in_order)
def are_in_order(position: Position, rules: Rules) -> bool:
    return True
