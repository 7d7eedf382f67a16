"""Laying out a position: from a shuffled deck, or from its "cards" observation."""

from typing import Any

from solitaire_env.cards import CARDS, KINGS, NO_CARD, RANKS, SUITS
from solitaire_env.engine.card_sets import count_cards, first_card, holds
from solitaire_env.engine.moves import full_suits, remove_full_suits
from solitaire_env.engine.position import (
    ABOVE,
    BELOW,
    CARD_CELLS,
    PILE,
    Position,
    card_below,
    clear,
    depth_of,
    place,
    top_card,
)
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.runtime.jit import as_int, helper, large_helper

FLAWS = (
    "",
    "its piles, depths and neighbours do not agree",
    "the cards that have left could not be on the foundations",
    "its reserve holds too many cards",
    "a card past the dealt depth does not sit legally on the one below",
    "it holds a full suit, which would have left",
)
NO_FLAW, _TANGLED, _FOUNDATIONS, _RESERVE, _BUILDING, _FULL_SUIT = range(len(FLAWS))


@large_helper
def deal_out(position: Position, rules: Rules, deck: Any, head_start: int) -> None:
    """Lay out a shuffled deck, from its last card to its first."""
    clear(position, rules)
    turn, ahead = 0, _cards_ahead(rules, head_start)
    for index in range(CARDS - 1, -1, -1):
        card = as_int(deck[index])
        if not holds(ahead, card):
            place(position, rules, card, as_int(rules.dealt_to[turn]))
        turn += not holds(rules.founded, card)
    remove_full_suits(position, rules)


@helper
def _cards_ahead(rules: Rules, head_start: int) -> int:
    """The cards that start on the foundations: the first suits, or else the lowest cards."""
    if rules.foundation == NO_PILE:
        return (1 << RANKS * head_start) - 1
    cards = 0
    for index in range(count_cards(rules.founded) + head_start):
        cards |= 1 << (index % SUITS * RANKS + index // SUITS)
    return cards


@large_helper
def set_out(position: Position, rules: Rules, cards: Any) -> None:
    """Lay out a table of cards. Whatever it holds, each card is placed once at most."""
    clear(position, rules)
    bottoms = 0
    for card in range(CARDS):
        on_table = (cards[card, PILE] >= 0) & (cards[card, PILE] < rules.gone)
        bottoms |= as_int(on_table & (cards[card, BELOW] == NO_CARD)) << card
    while bottoms:
        card = first_card(bottoms)
        bottoms &= bottoms - 1
        pile = as_int(cards[card, PILE])
        while 0 <= card < CARDS and not holds(position.in_play, card):
            place(position, rules, card, pile)
            card = as_int(cards[card, ABOVE])


@large_helper
def find_flaw(position: Position, rules: Rules, cards: Any) -> int:
    """Why the table that `position` was set out from is no position of the game, if it is not."""
    ours, theirs, differing = position.cards.flat, cards.flat, 0
    for cell in range(CARD_CELLS):
        differing |= ours[cell] ^ theirs[cell]
    if differing:
        return _TANGLED
    in_play = position.in_play
    has_gap = (in_play & ~KINGS) << 1 & ~in_play != 0
    has_part = rules.foundation == NO_PILE and RANKS * count_cards(in_play & KINGS) != count_cards(
        in_play
    )
    if has_gap or has_part or in_play & rules.founded:
        return _FOUNDATIONS
    if count_cards(position.reserved) > rules.fullest_reserve:
        return _RESERVE
    for column in range(rules.columns):
        card = top_card(position, column)
        while card != NO_CARD and depth_of(position, card) >= rules.dealt_depth:
            below = card_below(position, card)
            if not holds(rules.lies_on[below], card):
                return _BUILDING
            card = below
    return _FULL_SUIT if full_suits(position, rules) else NO_FLAW
