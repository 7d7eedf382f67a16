"""Telling whether a table of cards is a position of a game."""

from solitaire_env.cards import CARDS, KING, KINGS, NO_CARD, RANKS, SECOND_DECK
from solitaire_env.engine.arrays import Table
from solitaire_env.engine.card_sets import (
    card_rows,
    count_cards,
    first_card,
    holds,
    only,
    with_copies,
)
from solitaire_env.engine.copies import are_in_order
from solitaire_env.engine.layouts import marked_face_down, set_out
from solitaire_env.engine.moves import exposed_cards, full_suits
from solitaire_env.engine.position import (
    PILE,
    Position,
    card_below,
    depth_of,
    top_card,
)
from solitaire_env.engine.rules import NO_PILE, PILES, Rules
from solitaire_env.runtime.jit import as_int, helper, large_helper

FLAWS = (
    "",
    "its piles, depths and neighbours do not agree, or its copies are out of order",
    "the cards that have left could not be on the foundations",
    "its reserve holds too many cards",
    "a card past the dealt depth does not sit legally on the one below",
    "it holds a full suit, which would have left",
    "its face-down cards are not the deepest of their columns, or are too many",
    "it has unseen cards, so it is an observation: `guess` makes a position of one",
)
NO_FLAW, TANGLED, _FOUNDATIONS, _RESERVE, _BUILDING, _FULL_SUIT, _FACE_DOWN, _UNSEEN = range(
    len(FLAWS)
)


@large_helper
def set_out_checked(position: Position, rules: Rules, cards: Table) -> int:
    """Lay out a table, and say why it is no position of the game, if it is not."""
    is_orderly = set_out(position, rules, cards) and are_in_order(position, rules)
    if is_orderly and rules.stock != NO_PILE:  # its face-down cards must be the last
        is_orderly = position.face_down == marked_face_down(position, cards)[0]
    if not is_orderly:
        for card in range(card_rows(position)):
            if rules.hides and cards[card, PILE] == rules.gone + 1:
                return _UNSEEN
        return TANGLED
    if _has_odd_foundations(position, rules) or position.in_play & rules.founded:
        return _FOUNDATIONS
    if count_cards(position.reserved) > rules.fullest_reserve:
        return _RESERVE
    if position.face_down | position.reserved and _has_stray_face_down(position, rules):
        return _FACE_DOWN
    for column in range(rules.columns):
        if misplaced_card(position, rules, column) != NO_CARD:
            return _BUILDING
    return _FULL_SUIT if full_suits(position, rules) else NO_FLAW


@helper
def misplaced_card(position: Position, rules: Rules, column: int) -> int:
    """A card that no deal, move or talon could have put where it is, or `NO_CARD`."""
    if rules.move == PILES:
        return NO_CARD
    from_talon = 0  # how many of the column's cards may have come from there
    if rules.talon != NO_PILE:
        deals_left = (count_cards(position.reserved) + rules.columns - 1) // rules.columns
        from_talon = rules.deals - deals_left
    card = top_card(position, column)
    while card != NO_CARD and depth_of(position, card) >= max(rules.dealt_depth, 1):
        below = card_below(position, card)
        from_talon -= not holds(rules.lies_on[below], card)
        if from_talon < 0:
            return card
        card = below
    return NO_CARD


def _has_partial_suit(position: Position, rules: Rules) -> bool:
    for deck in 0, SECOND_DECK:
        for king in range(deck + KING, deck + CARDS, RANKS):
            suit = (
                only(position, king) - only(position, king - KING) | only(position, king)
            ) & rules.deck
            left = suit & position.in_play
            if left != 0 and left != suit:
                return True
    return False


@with_copies(_has_partial_suit)
def _has_odd_foundations(position: Position, rules: Rules) -> bool:
    in_play = as_int(position.in_play)
    has_gap = (in_play & ~KINGS) << 1 & ~in_play != 0
    is_partial = as_int(rules.ranks) * count_cards(in_play & KINGS) != count_cards(in_play)
    return has_gap or (is_partial and as_int(rules.foundation) == NO_PILE)


@helper
def _has_stray_face_down(position: Position, rules: Rules) -> bool:
    in_talon = 0 if rules.talon == NO_PILE else position.reserved
    is_reserve_odd = rules.stock == NO_PILE and position.face_down & position.reserved != in_talon
    if exposed_cards(position) or is_reserve_odd:
        return True
    face_down = cards = position.face_down & ~position.reserved
    is_stray = False
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        below = card_below(position, card)
        is_stray |= (below != NO_CARD) & (not holds(face_down, below))
        is_stray |= depth_of(position, card) >= rules.most_face_down
    return is_stray
