"""The talon: the reserve as a face-down pile, with the next card to be dealt on top.

To the engine, a deal is a move to target 0 of the card after the last, and so the last action.
"""

from solitaire_env.cards import NO_CARD
from solitaire_env.engine.card_sets import only
from solitaire_env.engine.handling import attach, detach, flip
from solitaire_env.engine.position import Position, top_card
from solitaire_env.engine.rules import Rules
from solitaire_env.runtime.jit import as_int, rare_helper


@rare_helper
def can_deal(position: Position, rules: Rules) -> bool:
    has_empty = False
    if not rules.deal_on_empty:
        for column in range(rules.columns):
            has_empty |= top_card(position, column) == NO_CARD
    return as_int(position.height[rules.talon]) > 0 and not has_empty


@rare_helper
def deal_row(position: Position, rules: Rules) -> None:
    for column in range(min(rules.columns, as_int(position.height[rules.talon]))):
        card = top_card(position, rules.talon)
        position.tops |= only(position, card)
        flip(position, only(position, card))
        detach(position, rules, card)
        attach(position, rules, card, column)
    position.tops &= ~position.reserved
