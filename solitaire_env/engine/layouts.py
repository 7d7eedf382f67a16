"""Laying out a position: from a shuffled deck, or from its "cards" observation."""

from solitaire_env.cards import KING, KINGS, NO_CARD, RANK, RANKS, SUITS
from solitaire_env.engine.arrays import Integers, Table
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    count_cards,
    first_card,
    holds,
    only,
    with_copies,
)
from solitaire_env.engine.copies import renumber
from solitaire_env.engine.handling import clear, flip, place
from solitaire_env.engine.moves import exposed_cards, full_suits, settle
from solitaire_env.engine.position import (
    ABOVE,
    BELOW,
    FACE_DOWN,
    PILE,
    Position,
    card_below,
    depth_of,
    top_card,
)
from solitaire_env.engine.rules import NO_PILE, PILES, Rules
from solitaire_env.engine.stock import cards_drawn, set_drawn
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
def deal_out(position: Position, rules: Rules, deck: Integers, head_start: int) -> None:
    """Lay out a shuffled deck, from its last card to its first."""
    clear(position, rules)
    turn = 0
    ahead = _cards_ahead(rules, head_start)
    for index in range(len(deck) - 1, -1, -1):
        card = as_int(deck[index])
        pile = as_int(rules.dealt_to[turn])
        if not holds(ahead, card) and pile != rules.talon:
            place(position, rules, card, pile)
            flip(position, only(position, card) if holds(rules.dealt_face_down, turn) else 0)
        turn += not holds(rules.founded, card)
    if rules.talon != NO_PILE:
        for index in range(len(deck)):  # its first card ends on top
            card = as_int(deck[index])
            if not holds(ahead | position.in_play, card):
                place(position, rules, card, rules.talon)
                flip(position, only(position, card))
    _close_reserve(position, rules, as_int(0))
    settle(position, rules)
    renumber(position, rules, position.in_play)


@helper
def _close_reserve(position: Position, rules: Rules, drawn: int) -> None:
    """Say which cards of a stock or a talon are within reach."""
    if rules.stock != NO_PILE:
        set_drawn(position, rules, drawn)
    elif rules.talon != NO_PILE:
        position.tops &= ~position.reserved


@helper
def _cards_ahead(rules: Rules, head_start: int) -> int:
    """The cards that start on the foundations: the first suits, or else the lowest cards."""
    cards = as_set(rules.founded)
    by_suit = rules.foundation == NO_PILE
    wanted = head_start * rules.ranks if by_suit else head_start
    for index in range(card_rows(rules)):
        if not wanted:
            break
        card = index if by_suit else index % SUITS * RANKS + index // SUITS
        if holds(rules.deck & ~cards, card):
            cards = cards | only(rules, card)
            wanted -= 1
    return cards


@large_helper
def set_out(position: Position, rules: Rules, cards: Table) -> None:
    """Lay out a table of cards. Whatever it holds, each card is placed once at most."""
    clear(position, rules)
    bottoms = 0
    has_face_down = cards.shape[1] > FACE_DOWN
    for card in range(card_rows(position)):
        on_table = (cards[card, PILE] >= 0) & (cards[card, PILE] < rules.gone)
        bottoms |= only(position, card) if on_table & (cards[card, BELOW] == NO_CARD) else 0
    while bottoms:
        card = first_card(bottoms)
        bottoms &= bottoms - 1
        pile = as_int(cards[card, PILE])
        while 0 <= card < card_rows(position) and only(position, card) & ~position.in_play:
            place(position, rules, card, pile)
            if has_face_down and cards[card, FACE_DOWN]:
                flip(position, only(position, card))
            card = as_int(cards[card, ABOVE])
    _close_reserve(position, rules, cards_drawn(position))


@large_helper
def find_flaw(position: Position, rules: Rules, cards: Table) -> int:
    """Why the table that `position` was set out from is no position of the game, if it is not."""
    renumber(position, rules, position.in_play)
    if _differs(position, cards):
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
    is_partial = False
    for card in range(card_rows(position)):
        king = card - RANK[card] + KING
        is_parted = holds(position.in_play, card) != holds(position.in_play, king)
        is_partial |= holds(rules.deck, card) and is_parted
    return is_partial


@with_copies(_has_partial_suit)
def _has_odd_foundations(position: Position, rules: Rules) -> bool:
    in_play = as_int(position.in_play)
    has_gap = (in_play & ~KINGS) << 1 & ~in_play != 0
    is_partial = as_int(rules.ranks) * count_cards(in_play & KINGS) != count_cards(in_play)
    return has_gap or (is_partial and as_int(rules.foundation) == NO_PILE)


@helper
def _differs(position: Position, cards: Table) -> bool:
    differing = 0
    if cards.shape[1] == FACE_DOWN:
        ours = position.cards.flat
        theirs = cards.flat
        for cell in range(card_rows(position) * FACE_DOWN):
            differing |= ours[cell] ^ theirs[cell]
        return differing != 0
    for card in range(card_rows(position)):
        for field in range(FACE_DOWN):
            differing |= position.cards[card, field] ^ cards[card, field]
        differing |= cards[card, FACE_DOWN] ^ as_int(holds(position.face_down, card))
    return differing != 0


@helper
def _has_stray_face_down(position: Position, rules: Rules) -> bool:
    in_talon = 0 if rules.talon == NO_PILE else position.reserved
    is_reserve_odd = rules.stock == NO_PILE and position.face_down & position.reserved != in_talon
    if exposed_cards(position) or is_reserve_odd:
        return True
    cards = position.face_down & ~position.reserved
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        is_on_face_up = only(position, card_below(position, card)) & ~position.face_down != 0
        if is_on_face_up or depth_of(position, card) >= rules.most_face_down:
            return True
    return False
