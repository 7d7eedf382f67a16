"""A position as the bytes of its piles in order, for games in which that order matters.

Each pile is its face-down cards, a mark, its face-up cards, and another mark.
"""

from typing import Any, TypeAlias

from solitaire_env.cards import NO_CARD, UNSEEN
from solitaire_env.engine.card_sets import holds, only
from solitaire_env.engine.handling import clear, flip, place
from solitaire_env.engine.position import Position, card_below, top_card
from solitaire_env.engine.rules import MOST_PILES, Rules
from solitaire_env.runtime.jit import as_int, large_helper

Listing: TypeAlias = Any  # uint8

_TURNED_UP, _END = UNSEEN, NO_CARD


def length(rows: int) -> int:
    return rows + 2 * MOST_PILES


@large_helper
def pack(position: Position, rules: Rules, out: Listing) -> None:
    stop = 0
    for pile in range(rules.gone):
        stop += as_int(position.height[pile]) + 2
        card = top_card(position, pile)
        cell = stop - 2
        out[stop - 1] = _END
        while card != NO_CARD and not holds(position.face_down, card):
            out[cell] = card
            card = card_below(position, card)
            cell -= 1
        out[cell] = _TURNED_UP
        while card != NO_CARD:
            cell -= 1
            out[cell] = card
            card = card_below(position, card)
    for cell in range(stop, len(out)):
        out[cell] = _END


@large_helper
def unpack(listing: Listing, position: Position, rules: Rules) -> None:
    clear(position, rules)
    cell = 0
    pile = as_int(0)
    is_down = True
    while pile < rules.gone:
        card = as_int(listing[cell])
        cell += 1
        if card == _END:
            pile += 1
            is_down = True
        elif card == _TURNED_UP:
            is_down = False
        else:
            place(position, rules, card, pile)
            flip(position, only(position, card) if is_down else 0)
    position.tops &= ~position.reserved
