"""What the player sees of a position. This is the one place where unseen cards are hidden.

Every observation is written from a view, and pictures and text start from an observation.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARDS, NO_CARD
from solitaire_env.engine.card_sets import holds
from solitaire_env.engine.position import ABOVE, BELOW, PILE, POSITION, Position
from solitaire_env.engine.rules import Rules
from solitaire_env.runtime.jit import as_int, helper, record
from solitaire_env.runtime.stack import stack_allocator

Scratch: TypeAlias = Any  # a record with a field `position`
new_scratch = stack_allocator(record([("position", POSITION)]))

# What 1 in a field adds to a card's row, read as one word; and a row with no neighbours.
_PILE_UNIT, BELOW_UNIT, _ABOVE_UNIT = (
    int(np.eye(4, dtype=np.uint8)[field].view(np.uint32)[0]) for field in (PILE, BELOW, ABOVE)
)
_LOOSE = NO_CARD * (BELOW_UNIT + _ABOVE_UNIT)


@helper
def unseen_cards(position: Position, rules: Rules) -> int:
    return as_int(position.face_down & ~position.reserved) if rules.hides else 0


@helper
def view_of(position: Position, rules: Rules, scratch: Scratch) -> Position:
    """The position itself if every card is seen, or else a copy in `scratch.position`.

    In the copy, the unseen cards are loose in a pile of their own. The cards that lie on them keep
    their depths, and have no card below.
    """
    unseen = unseen_cards(position, rules)
    if not unseen:
        return position
    scratch.position = position
    view, unseen_row = scratch.position, _LOOSE + (rules.gone + 1) * _PILE_UNIT
    view.key = 0
    # A card's row is one word, so this loop has no branch and compiles to a few vector operations.
    rows = view.cards.view(np.uint32)
    for card in range(CARDS):
        row = as_int(rows[card, 0])
        below = row // BELOW_UNIT % 256
        row += (NO_CARD - below) * BELOW_UNIT * holds(unseen, below)
        rows[card, 0] = unseen_row if holds(unseen, card) else row
    return view
