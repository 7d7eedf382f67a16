"""Laying out a position: from a shuffled deck, or from its "cards" observation."""

from solitaire_env.cards import CARDS, KINGS, NO_CARD, RANKS, SUITS
from solitaire_env.engine.arrays import Integers, Table
from solitaire_env.engine.card_sets import count_cards, first_card, holds, only
from solitaire_env.engine.moves import exposed_cards, full_suits, settle
from solitaire_env.engine.position import (
    ABOVE,
    BELOW,
    CARD_CELLS,
    FACE_DOWN,
    PILE,
    Position,
    card_below,
    clear,
    depth_of,
    flip,
    place,
    top_card,
)
from solitaire_env.engine.rules import NO_PILE, PILES, Rules
from solitaire_env.engine.stock import cards_drawn, set_drawn
from solitaire_env.runtime.jit import as_int, helper, large_helper

FLAWS = (
    "",
    "its piles, depths and neighbours do not agree",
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
def deal_out(position: Position, rules: Rules, deck: Integers, head_start: int) -> None:
    """Lay out a shuffled deck, from its last card to its first."""
    clear(position, rules)
    turn, ahead = 0, _cards_ahead(rules, head_start)
    for index in range(CARDS - 1, -1, -1):
        card = as_int(deck[index])
        if not holds(ahead, card):
            place(position, rules, card, as_int(rules.dealt_to[turn]))
            flip(position, only(card) if holds(rules.dealt_face_down, turn) else 0)
        turn += not holds(rules.founded, card)
    if rules.stock != NO_PILE:
        set_drawn(position, rules, as_int(0))
    settle(position, rules)


@helper
def _cards_ahead(rules: Rules, head_start: int) -> int:
    """The cards that start on the foundations: the first suits, or else the lowest cards."""
    cards, by_suit = as_int(rules.founded), rules.foundation == NO_PILE
    wanted = head_start * rules.ranks if by_suit else head_start
    for index in range(CARDS if wanted else 0):
        card = index if by_suit else index % SUITS * RANKS + index // SUITS
        if wanted and not holds(cards, card):
            cards, wanted = cards | only(card), wanted - 1
    return cards


@large_helper
def set_out(position: Position, rules: Rules, cards: Table) -> None:
    """Lay out a table of cards. Whatever it holds, each card is placed once at most."""
    clear(position, rules)
    bottoms, has_face_down = 0, cards.shape[1] > FACE_DOWN
    for card in range(CARDS):
        on_table = (cards[card, PILE] >= 0) & (cards[card, PILE] < rules.gone)
        bottoms |= as_int(on_table & (cards[card, BELOW] == NO_CARD)) << card
    while bottoms:
        card = first_card(bottoms)
        bottoms &= bottoms - 1
        pile = as_int(cards[card, PILE])
        while 0 <= card < CARDS and not holds(position.in_play, card):
            place(position, rules, card, pile)
            if has_face_down and cards[card, FACE_DOWN]:
                flip(position, only(card))
            card = as_int(cards[card, ABOVE])
    if rules.stock != NO_PILE:
        set_drawn(position, rules, cards_drawn(position))


@large_helper
def find_flaw(position: Position, rules: Rules, cards: Table) -> int:
    """Why the table that `position` was set out from is no position of the game, if it is not."""
    if _differs(position, cards):
        for card in range(CARDS if rules.hides else 0):
            if cards[card, PILE] == rules.gone + 1:
                return _UNSEEN
        return TANGLED
    in_play = position.in_play
    has_gap = (in_play & ~KINGS) << 1 & ~in_play != 0
    is_partial = rules.ranks * count_cards(in_play & KINGS) != count_cards(in_play)
    if has_gap or (is_partial and rules.foundation == NO_PILE) or in_play & rules.founded:
        return _FOUNDATIONS
    if count_cards(position.reserved) > rules.fullest_reserve:
        return _RESERVE
    if position.face_down and _has_stray_face_down(position, rules):
        return _FACE_DOWN
    for column in range(0 if rules.move == PILES else rules.columns):
        card = top_card(position, column)
        while card != NO_CARD and depth_of(position, card) >= rules.dealt_depth:
            below = card_below(position, card)
            if not holds(rules.lies_on[below], card):
                return _BUILDING
            card = below
    return _FULL_SUIT if full_suits(position, rules) else NO_FLAW


@helper
def _differs(position: Position, cards: Table) -> bool:
    differing = 0
    if cards.shape[1] == FACE_DOWN:
        ours, theirs = position.cards.flat, cards.flat
        for cell in range(CARD_CELLS):
            differing |= ours[cell] ^ theirs[cell]
        return differing != 0
    for card in range(CARDS):
        for field in range(FACE_DOWN):
            differing |= position.cards[card, field] ^ cards[card, field]
        differing |= cards[card, FACE_DOWN] ^ (position.face_down >> card) & 1
    return differing != 0


@helper
def _has_stray_face_down(position: Position, rules: Rules) -> bool:
    if exposed_cards(position) or (
        rules.stock == NO_PILE and position.face_down & position.reserved
    ):
        return True
    cards = position.face_down & ~position.reserved
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        is_on_face_up = only(card_below(position, card)) & ~position.face_down != 0
        if is_on_face_up or depth_of(position, card) >= rules.most_face_down:
            return True
    return False
