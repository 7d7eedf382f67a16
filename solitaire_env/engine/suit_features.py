"""The fields of "features" that only games like Spider have: whole suits, and a talon or copies.

They are written afresh after every move, from a view, once the other fields are in place.
"""

import numpy as np

from solitaire_env.cards import NO_CARD, RANKS
from solitaire_env.engine import feature_fields as field
from solitaire_env.engine.arrays import FeatureBytes, Observation
from solitaire_env.engine.card_sets import as_set, card_rows, count_cards, first_card, holds, only
from solitaire_env.engine.moves import movable_cards
from solitaire_env.engine.position import (
    Position,
    card_above,
    card_below,
    cards_gone,
    pile_of,
    top_card,
)
from solitaire_env.engine.rules import Rules
from solitaire_env.engine.view import unseen_cards
from solitaire_env.runtime.jit import as_int, helper, large_helper

_WHOLE_SUIT = (1 << RANKS) - 1


@large_helper
def write_suit_fields(
    view: Position, rules: Rules, costs: FeatureBytes, width: int, out: Observation
) -> None:
    """`costs` holds the moves that it takes to uncover each card."""
    unseen = unseen_cards(view, rules)
    seen = cards = as_set(view.in_play & ~unseen & ~view.reserved)
    faces = 0
    heads = movable_cards(view, rules) & ~view.joined
    while cards:
        faces |= 1 << as_int(rules.faces[first_card(cards)])
        cards &= cards - 1
    gone = cards_gone(view, rules) / count_cards(rules.deck)
    for card in range(card_rows(view)):
        row = np.uint16(card * width + rules.suit_feature)
        out[row + field.SUIT_UP] = out[row + field.SUIT_DOWN] = NO_CARD
        if not holds(seen, card):
            continue
        parents = rules.parents[card]
        children = rules.lands_on[card]
        own_parents = rules.own_parents[card]
        own_children = rules.joins[card]
        ranks = count_cards(faces >> rules.faces[card] // RANKS * RANKS & _WHOLE_SUIT)
        out[row + field.LANDINGS] = count_cards(parents & view.tops) / 4
        out[row + field.HAS_OWN_LANDING] = own_parents & view.tops != 0
        out[row + field.TAKERS] = count_cards(children & heads) / 4
        out[row + field.UNSEEN_PARENTS] = count_cards(parents & unseen) / 4
        out[row + field.UNSEEN_CHILDREN] = count_cards(children & unseen) / 4
        out[row + field.UNSEEN_OWN_PARENTS] = count_cards(own_parents & unseen) / 2
        out[row + field.UNSEEN_OWN_CHILDREN] = count_cards(own_children & unseen) / 2
        out[row + field.SUIT_RANKS_SEEN] = ranks / RANKS
        out[row + field.IS_SUIT_SEEN] = ranks == rules.ranks
        out[row + field.SHARE_GONE] = gone
        out[row + field.SUIT_UP] = _easiest(view, costs, card, own_parents & seen, True)
        out[row + field.SUIT_DOWN] = _easiest(view, costs, card, own_children & seen, False)
    _write_runs(view, rules, width, out)


@helper
def _easiest(view: Position, costs: FeatureBytes, card: int, copies: int, are_parents: bool) -> int:
    """Of these neighbours in its suit, the one that `card` is nearest to joining, or `NO_CARD`."""
    joined_to = card_below(view, card) if are_parents else card_above(view, card)
    copies &= ~only(view, joined_to)
    best = NO_CARD
    least = 1 << 16
    while copies:
        other = first_card(copies)
        copies &= copies - 1
        is_taken = holds(view.joined, card_above(view, other) if are_parents else other)
        cost = 2 * as_int(costs[other]) + 5 * is_taken
        cost += 6 * (pile_of(view, other) == pile_of(view, card))
        if cost < least:
            best = other
            least = cost
    return best


@helper
def _write_runs(view: Position, rules: Rules, width: int, out: Observation) -> None:
    """Where each card stands in its run of one suit, and among the runs of its column."""
    shiftable = 1  # how many runs, in order of rank, the empty columns let move as one
    for column in range(rules.columns):
        shiftable <<= top_card(view, column) == NO_CARD
    for column in range(rules.columns):
        card = top_card(view, column)
        bottom = NO_CARD
        length = 0
        runs = 1
        in_order = True
        while card != NO_CARD:
            row = np.uint16(card * width + rules.suit_feature)
            out[row + field.RUN_ABOVE] = length / 8
            out[row + field.CAN_SHIFT] = in_order & (runs <= shiftable)
            is_joined = holds(view.joined, card)
            in_order &= holds(view.built, card)
            length = length + 1 if is_joined else 0
            runs += not is_joined
            bottom = card
            card = card_below(view, card)
        card = bottom
        length = 0
        runs = -1
        while card != NO_CARD:
            row = np.uint16(card * width + rules.suit_feature)
            is_joined = holds(view.joined, card)
            length = length + 1 if is_joined else 0
            runs += not is_joined
            out[row + field.RUN_BELOW] = length / 8
            out[row + field.RUNS_BELOW] = runs / 8
            card = card_above(view, card)
