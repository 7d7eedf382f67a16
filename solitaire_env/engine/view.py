"""What the player sees of a position. This is the one place where unseen cards are hidden.

Every observation is written from a view, and pictures and text start from an observation.
"""

import numpy as np

from solitaire_env.cards import NO_CARD
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    holds,
)
from solitaire_env.engine.keys import clear_key
from solitaire_env.engine.position import ABOVE, BELOW, PILE, Position
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.runtime.jit import as_int, helper
from solitaire_env.runtime.stack import copy_into

# What 1 in a field adds to a card's row, read as one word; and a row with no neighbours.
_PILE_UNIT, BELOW_UNIT, _ABOVE_UNIT = (
    int(np.eye(4, dtype=np.uint8)[field].view(np.uint32)[0]) for field in (PILE, BELOW, ABOVE)
)
_BELOW_BITS, _NOTHING_BELOW = np.uint32(255 * BELOW_UNIT), np.uint32(NO_CARD * BELOW_UNIT)
_LOOSE = NO_CARD * (BELOW_UNIT + _ABOVE_UNIT)


@helper
def unseen_cards(position: Position, rules: Rules) -> int:
    in_stock = 0 if rules.stock == NO_PILE else position.reserved
    return as_set(position.face_down & ~in_stock) if rules.hides else 0


@helper
def view_of(position: Position, rules: Rules, view: Position) -> Position:
    """The position itself if every card is seen, or else a copy in the scratch `view`.

    In the copy, the unseen cards are loose in a pile of their own. The cards that lie on them keep
    their depths, and have no card below. Of a talon only its height is left.
    """
    unseen = unseen_cards(position, rules)
    if not unseen:
        return position
    copy_into(view, position)
    unseen_row = np.uint32(_LOOSE + (rules.gone + 1) * _PILE_UNIT)
    clear_key(view)
    if rules.talon != NO_PILE:
        view.reserved = 0
        view.top[rules.talon] = NO_CARD
    # A card's row is one word, so this loop has no branch and compiles to a few vector operations.
    rows = view.cards.view(np.uint32)
    for card in range(card_rows(view)):
        row = rows[card, 0]
        below = as_int((row & _BELOW_BITS) // BELOW_UNIT)
        row = np.uint32(row & ~_BELOW_BITS | _NOTHING_BELOW) if holds(unseen, below) else row
        rows[card, 0] = unseen_row if holds(unseen, card) else row
    return view
