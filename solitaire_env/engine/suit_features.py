"""The fields of "features" that only games like Spider have: whole suits, and a talon or copies.

They are written afresh after every move, from a view, once the other fields are in place.
"""

import numpy as np

from solitaire_env.cards import NO_CARD, RANKS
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

LINK_FIELDS = ("suit_up", "suit_down")  # indices of cards, and the last fields of all
SUIT_FIELDS = (
    "run_above",
    "run_below",
    "runs_below",
    "can_shift",
    "landings",
    "has_own_landing",
    "takers",
    "unseen_parents",
    "unseen_children",
    "unseen_own_parents",
    "unseen_own_children",
    "suit_ranks_seen",
    "is_suit_seen",
    "share_gone",
    *LINK_FIELDS,
)
# These count from `rules.suit_feature`.
(
    _RUN_ABOVE,
    _RUN_BELOW,
    _RUNS_BELOW,
    _CAN_SHIFT,
    _LANDINGS,
    _HAS_OWN_LANDING,
    _TAKERS,
    _UNSEEN_PARENTS,
    _UNSEEN_CHILDREN,
    _UNSEEN_OWN_PARENTS,
    _UNSEEN_OWN_CHILDREN,
    _SUIT_RANKS_SEEN,
    _IS_SUIT_SEEN,
    _SHARE_GONE,
    _SUIT_UP,
    _SUIT_DOWN,
) = range(len(SUIT_FIELDS))
_WHOLE_SUIT = (1 << RANKS) - 1


@large_helper
def write_suit_fields(
    view: Position, rules: Rules, costs: FeatureBytes, fields: int, out: Observation
) -> None:
    """`costs` holds the moves that it takes to uncover each card."""
    unseen = unseen_cards(view, rules)
    seen = cards = as_set(view.in_play & ~unseen & ~view.reserved)
    faces, heads = 0, movable_cards(view, rules) & ~view.joined
    while cards:
        faces |= 1 << as_int(rules.faces[first_card(cards)])
        cards &= cards - 1
    gone = cards_gone(view, rules) / count_cards(rules.deck)
    for card in range(card_rows(view)):
        row = np.uint16(card * fields + rules.suit_feature)
        out[row + _SUIT_UP] = out[row + _SUIT_DOWN] = NO_CARD
        if not holds(seen, card):
            continue
        parents, children = rules.parents[card], rules.lands_on[card]
        own_parents, own_children = rules.own_parents[card], rules.joins[card]
        ranks = count_cards(faces >> rules.faces[card] // RANKS * RANKS & _WHOLE_SUIT)
        out[row + _LANDINGS] = count_cards(parents & view.tops) / 4
        out[row + _HAS_OWN_LANDING] = own_parents & view.tops != 0
        out[row + _TAKERS] = count_cards(children & heads) / 4
        out[row + _UNSEEN_PARENTS] = count_cards(parents & unseen) / 4
        out[row + _UNSEEN_CHILDREN] = count_cards(children & unseen) / 4
        out[row + _UNSEEN_OWN_PARENTS] = count_cards(own_parents & unseen) / 2
        out[row + _UNSEEN_OWN_CHILDREN] = count_cards(own_children & unseen) / 2
        out[row + _SUIT_RANKS_SEEN] = ranks / RANKS
        out[row + _IS_SUIT_SEEN], out[row + _SHARE_GONE] = ranks == rules.ranks, gone
        out[row + _SUIT_UP] = _easiest(view, costs, card, own_parents & seen, True)
        out[row + _SUIT_DOWN] = _easiest(view, costs, card, own_children & seen, False)
    _write_runs(view, rules, fields, out)


@helper
def _easiest(view: Position, costs: FeatureBytes, card: int, copies: int, are_parents: bool) -> int:
    """Of these neighbours in its suit, the one that `card` is nearest to joining, or `NO_CARD`."""
    joined_to = card_below(view, card) if are_parents else card_above(view, card)
    copies &= ~only(view, joined_to)
    best, least = NO_CARD, 1 << 16
    while copies:
        other = first_card(copies)
        copies &= copies - 1
        is_taken = holds(view.joined, card_above(view, other) if are_parents else other)
        cost = 2 * as_int(costs[other]) + 5 * is_taken
        cost += 6 * (pile_of(view, other) == pile_of(view, card))
        best, least = (other, cost) if cost < least else (best, least)
    return best


@helper
def _write_runs(view: Position, rules: Rules, fields: int, out: Observation) -> None:
    """Where each card stands in its run of one suit, and among the runs of its column."""
    shiftable = 1  # how many runs, in order of rank, the empty columns let move as one
    for column in range(rules.columns):
        shiftable <<= top_card(view, column) == NO_CARD
    for column in range(rules.columns):
        card, bottom, length, runs, in_order = top_card(view, column), NO_CARD, 0, 1, True
        while card != NO_CARD:
            row = np.uint16(card * fields + rules.suit_feature)
            out[row + _RUN_ABOVE], out[row + _CAN_SHIFT] = (
                length / 8,
                in_order & (runs <= shiftable),
            )
            is_joined, in_order = holds(view.joined, card), in_order & holds(view.built, card)
            length, runs = (length + 1) * is_joined, runs + (not is_joined)
            bottom, card = card, card_below(view, card)
        card, length, runs = bottom, 0, -1
        while card != NO_CARD:
            row, is_joined = np.uint16(card * fields + rules.suit_feature), holds(view.joined, card)
            length, runs = (length + 1) * is_joined, runs + (not is_joined)
            out[row + _RUN_BELOW], out[row + _RUNS_BELOW] = length / 8, runs / 8
            card = card_above(view, card)
