"""What the player sees of a position. This is the one place where unseen cards are hidden.

Every observation is written from a view, and pictures and text start from an observation.
"""

from typing import Any, TypeAlias

from solitaire_env.cards import NO_CARD
from solitaire_env.engine.card_sets import first_card
from solitaire_env.engine.position import ABOVE, BELOW, DEPTH, PILE, POSITION, Position, card_above
from solitaire_env.engine.rules import Rules
from solitaire_env.runtime.jit import as_int, helper, record
from solitaire_env.runtime.stack import stack_allocator

Scratch: TypeAlias = Any  # a record with a field `position`
new_scratch = stack_allocator(record([("position", POSITION)]))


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
    view, pile = scratch.position, rules.gone + 1
    view.key = 0
    while unseen:
        card = first_card(unseen)
        unseen &= unseen - 1
        view.cards[card_above(position, card), BELOW] = NO_CARD
        view.cards[card, PILE], view.cards[card, DEPTH] = pile, 0
        view.cards[card, BELOW] = view.cards[card, ABOVE] = NO_CARD
    return view
