"""The fields of "features" that only games with face-down cards or a stock have.

They are all worked out from a view. Those of a stock are written afresh after every move.
"""

import numpy as np

from solitaire_env.cards import NO_CARD
from solitaire_env.engine import feature_fields as field
from solitaire_env.engine.arrays import FeatureBytes, Observation
from solitaire_env.engine.card_sets import (
    count_cards,
    first_card,
    holds,
    one_deck_only,
)
from solitaire_env.engine.moves import next_for_foundations
from solitaire_env.engine.position import Position, card_above, card_below, depth_of, top_card
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.engine.stock import cards_drawn, in_reach
from solitaire_env.runtime.jit import as_int, helper, large_helper

_OFFSETS = 3  # how many places in a draw have a field each


@large_helper
def cache_counts(view: Position, rules: Rules, cache: FeatureBytes) -> None:
    """The fields that change only when a card leaves or turns up."""
    first = np.uint8(rules.face_down_feature)
    face_down = view.face_down & ~view.reserved
    in_play = cards = view.in_play
    count = count_cards(face_down)
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        row = cache[card]
        row[first + field.FACE_DOWN] = holds(face_down, card)
        row[first + field.FACE_DOWN_COUNT] = count
        row[first + field.IS_NEEDED] = rules.lands_on[card] & in_play != 0


@helper
def cache_covering(view: Position, rules: Rules, pile: int, card: int, cache: FeatureBytes) -> None:
    """The face-down cards under each card of a pile, from its lowest seen `card` upwards."""
    first = np.uint8(rules.face_down_feature)
    is_column = pile < rules.columns
    covered = 0
    is_on_face_down = is_column
    while card != NO_CARD:
        covered = depth_of(view, card) if is_on_face_down else covered
        is_face_down = holds(view.face_down, card)
        row = cache[card]
        row[first + field.FACE_DOWN_BELOW] = covered
        row[first + field.TURNS_UP] = is_on_face_down & (covered > 0) & (not is_face_down)
        is_on_face_down &= is_face_down
        card = card_above(view, card)


@one_deck_only(inline=False)
def write_stock_fields(view: Position, rules: Rules, width: int, out: Observation) -> None:
    size = as_int(view.height[rules.stock])
    drawn = cards_drawn(view)
    wanted = _wanted_indices(view, rules)
    now = in_reach(rules.draw_multiples, size, drawn)
    in_pass = size % rules.draw  # the card's place in its draw, in a later pass
    from_waste = (size - drawn) % rules.draw  # and in this one
    card = top_card(view, rules.stock)
    for index in range(size - 1, -1, -1):
        row = np.uint16(card * width + rules.stock_feature)
        out[row + field.IN_TALON] = index >= drawn
        out[row + field.IS_WASTE_TOP] = index == drawn - 1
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
        in_pass = (in_pass or rules.draw) - 1
        from_waste = (from_waste or rules.draw) - 1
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
