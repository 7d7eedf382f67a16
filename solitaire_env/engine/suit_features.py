"""The fields of "features" that only games like Spider have: whole suits, and a talon or copies.

They are worked out from a view, for the cards that can be seen in the columns.
"""

import numpy as np

from solitaire_env.cards import NO_CARD, RANKS
from solitaire_env.engine import feature_fields as field
from solitaire_env.engine.arrays import FeatureBytes, Observation
from solitaire_env.engine.card_sets import as_set, count_cards, first_card, holds, only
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
_SHARES_OF_SUIT = (np.arange(RANKS + 1) / RANKS).astype(np.float32)
_CARD_BITS = 8
_RULED_OUT = 1 << 16  # as a cost


@helper
def _seen_in_columns(view: Position, rules: Rules) -> int:
    return as_set(view.in_play & ~unseen_cards(view, rules) & ~view.reserved)


@helper
def cache_runs(view: Position, rules: Rules, top: int, bottom: int, cache: FeatureBytes) -> None:
    """Where each card of a column stands in its run of one suit, and among the column's runs."""
    first = np.uint8(rules.suit_feature)
    card = top
    length = 0
    while card != NO_CARD:
        cache[card, first + field.RUN_ABOVE] = length
        length = length + 1 if holds(view.joined, card) else 0
        card = card_below(view, card)
    card = bottom
    length = 0
    runs = -1
    while card != NO_CARD:
        is_joined = holds(view.joined, card)
        length = length + 1 if is_joined else 0
        runs += not is_joined
        cache[card, first + field.RUN_BELOW] = length
        cache[card, first + field.RUNS_BELOW] = runs
        card = card_above(view, card)


@large_helper
def cache_unseen_neighbours(view: Position, rules: Rules, cache: FeatureBytes) -> None:
    """The fields that change only when a card leaves or turns up."""
    first = np.uint8(rules.suit_feature)
    unseen = unseen_cards(view, rules)
    seen = cards = _seen_in_columns(view, rules)
    faces = 0
    while cards:
        faces |= 1 << as_int(rules.faces[first_card(cards)])
        cards &= cards - 1
    cards = seen
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        row = cache[card]
        ranks = count_cards(faces >> rules.faces[card] // RANKS * RANKS & _WHOLE_SUIT)
        row[first + field.UNSEEN_PARENTS] = count_cards(rules.parents[card] & unseen)
        row[first + field.UNSEEN_CHILDREN] = count_cards(rules.lands_on[card] & unseen)
        row[first + field.UNSEEN_OWN_PARENTS] = count_cards(rules.own_parents[card] & unseen)
        row[first + field.UNSEEN_OWN_CHILDREN] = count_cards(rules.joins[card] & unseen)
        row[first + field.SUIT_RANKS_SEEN] = ranks  # which `write_shares` makes a share
        row[first + field.IS_SUIT_SEEN] = ranks == rules.ranks


@large_helper
def cache_neighbours(view: Position, rules: Rules, movable: int, cache: FeatureBytes) -> None:
    """The fields that a move in any pile can change."""
    first = np.uint8(rules.suit_feature)
    seen = cards = _seen_in_columns(view, rules)
    tops = view.tops
    heads = movable & ~view.joined
    shiftable = _shiftable_cards(view, rules)
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        row = cache[card]
        own_parents = rules.own_parents[card]
        row[first + field.CAN_SHIFT] = holds(shiftable, card)
        row[first + field.LANDINGS] = count_cards(rules.parents[card] & tops)
        row[first + field.HAS_OWN_LANDING] = own_parents & tops != 0
        row[first + field.TAKERS] = count_cards(rules.lands_on[card] & heads)
        row[first + field.SUIT_UP] = _easiest(view, cache, card, own_parents & seen, True)
        row[first + field.SUIT_DOWN] = _easiest(view, cache, card, rules.joins[card] & seen, False)


@helper
def _shiftable_cards(view: Position, rules: Rules) -> int:
    """Those that head runs in order of rank, and so few that the empty columns let them move."""
    most_runs = 1
    for column in range(rules.columns):
        most_runs <<= top_card(view, column) == NO_CARD
    cards = as_set(0)
    for column in range(rules.columns):
        card = top_card(view, column)
        runs = 1
        while card != NO_CARD and runs <= most_runs:
            cards |= only(view, card)
            runs += not holds(view.joined, card)
            card = card_below(view, card) if holds(view.built, card) else NO_CARD
    return cards


@helper
def _easiest(view: Position, cache: FeatureBytes, card: int, copies: int, are_parents: bool) -> int:
    """Of these neighbours in its suit, the one that `card` is nearest to joining, or `NO_CARD`."""
    joined_to = card_below(view, card) if are_parents else card_above(view, card)
    least = (_RULED_OUT - 1) << _CARD_BITS | NO_CARD
    while copies:
        other = first_card(copies)
        copies &= copies - 1
        is_taken = holds(view.joined, card_above(view, other) if are_parents else other)
        cost = 2 * as_int(cache[other, field.MOVES_TO_UNCOVER]) + 5 * is_taken
        cost += 6 * (pile_of(view, other) == pile_of(view, card))
        cost += _RULED_OUT * (other == joined_to)
        least = min(least, cost << _CARD_BITS | other)
    return least & ((1 << _CARD_BITS) - 1)


@large_helper
def write_shares(view: Position, rules: Rules, width: int, out: Observation) -> None:
    """The two fields that no small whole number and scale would give exactly."""
    gone = np.float32(cards_gone(view, rules) / count_cards(rules.deck))
    cards = _seen_in_columns(view, rules)
    while cards:
        row = np.uint16(first_card(cards) * width + rules.suit_feature)
        cards &= cards - 1
        ranks = np.uint8(out[row + field.SUIT_RANKS_SEEN])
        out[row + field.SUIT_RANKS_SEEN] = _SHARES_OF_SUIT[ranks]
        out[row + field.SHARE_GONE] = gone
