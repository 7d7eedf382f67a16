"""Laying out a position from a shuffled deck."""

from solitaire_env.cards import RANKS, SUITS
from solitaire_env.engine.arrays import Deck
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    holds,
    only,
)
from solitaire_env.engine.copies import renumber
from solitaire_env.engine.handling import clear, flip, place
from solitaire_env.engine.moves import settle
from solitaire_env.engine.position import (
    Position,
)
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.engine.stock import set_drawn
from solitaire_env.runtime.jit import as_int, helper, large_helper


@large_helper
def deal_out(position: Position, rules: Rules, deck: Deck, head_start: int) -> None:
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
    close_reserve(position, rules, as_int(0))
    settle(position, rules)
    renumber(position, rules, position.in_play)


@helper
def close_reserve(position: Position, rules: Rules, drawn: int) -> None:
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
