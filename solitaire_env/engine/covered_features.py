"""The fields of "features" that only games with face-down cards or a stock have.

They are written afresh after every move, from a view, once the other fields are in place.
"""

import numpy as np

from solitaire_env.cards import NO_CARD
from solitaire_env.engine import feature_fields as field
from solitaire_env.engine.arrays import Observation
from solitaire_env.engine.card_sets import (
    count_cards,
    first_card,
    holds,
    one_deck_only,
)
from solitaire_env.engine.moves import next_for_foundations
from solitaire_env.engine.position import Position, card_below, depth_of, top_card
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.engine.stock import cards_drawn, in_reach
from solitaire_env.runtime.jit import as_int, helper, large_helper

_OFFSETS = 3  # how many places in a draw have a field each


@large_helper
def write_face_down_fields(view: Position, rules: Rules, width: int, out: Observation) -> None:
    face_down = view.face_down & ~view.reserved
    cards = view.in_play
    count = count_cards(face_down) / 16
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        row = np.uint16(card * width + rules.face_down_feature)
        out[row + field.FACE_DOWN] = holds(face_down, card)
        out[row + field.FACE_DOWN_COUNT] = count
        out[row + field.IS_NEEDED] = rules.lands_on[card] & view.in_play != 0
    for column in range(rules.columns):
        card = lowest = top_card(view, column)
        while card != NO_CARD and not holds(face_down, card):
            lowest = card
            card = card_below(view, card)
        covered = 0 if lowest == NO_CARD else depth_of(view, lowest)
        card = top_card(view, column)
        while covered and card != NO_CARD:
            row = np.uint16(card * width + rules.face_down_feature)
            out[row + field.FACE_DOWN_BELOW] = min(covered, depth_of(view, card)) / 4
            out[row + field.TURNS_UP] = card == lowest
            card = card_below(view, card)


@one_deck_only(inline=False)
def write_stock_fields(view: Position, rules: Rules, width: int, out: Observation) -> None:
    size = as_int(view.height[rules.stock])
    drawn = cards_drawn(view)
    wanted = _wanted_indices(view, rules)
    now = in_reach(rules.draw_multiples, size, drawn)
    card = top_card(view, rules.stock)
    while card != NO_CARD:
        row = np.uint16(card * width + rules.stock_feature)
        index = depth_of(view, card)
        out[row + field.IN_TALON] = index >= drawn
        out[row + field.IS_WASTE_TOP] = index == drawn - 1
        in_pass = (index + 1) % rules.draw
        from_waste = (index + 1 - drawn) % rules.draw
        if in_pass < _OFFSETS:
            out[row + field.PASS_OFFSET_0 + in_pass] = 1
        if from_waste < _OFFSETS and index + 1 >= drawn:
            out[row + field.WASTE_OFFSET_0 + from_waste] = 1
        if holds(now, index):
            # What could be reached once this card has gone, by the indices that cards have now.
            after = in_reach(rules.draw_multiples, size - 1, index)
            earlier = (1 << index) - 1
            after = after & earlier | (after & ~earlier) << 1
            out[row + field.BRINGS_IN_REACH] = count_cards(wanted & after & ~now) / 4
            out[row + field.PUTS_OUT_OF_REACH] = (
                count_cards(wanted & now & ~after & ~(1 << index)) / 4
            )
        card = card_below(view, card)


@helper
def _wanted_indices(view: Position, rules: Rules) -> int:
    """The set of the indices of the stock's cards that have somewhere to go."""
    cards = 0 if rules.foundation == NO_PILE else next_for_foundations(view)
    for column in range(rules.columns):
        cards |= rules.lands_on[top_card(view, column)]
    cards = cards & view.reserved
    indices = 0
    while cards:
        indices |= 1 << depth_of(view, first_card(cards))
        cards &= cards - 1
    return indices
