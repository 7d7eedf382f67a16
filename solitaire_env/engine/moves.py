"""Which moves are legal, and what they do. This is the only copy of the rules of play."""

import numpy as np

from solitaire_env.cards import ACES, CARDS, KING, KINGS, NO_CARD, RANK
from solitaire_env.engine.arrays import MoveSets
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    count_cards,
    first_card,
    holds,
    one_deck_only,
    only,
    with_copies,
)
from solitaire_env.engine.copies import renumber
from solitaire_env.engine.handling import attach, detach, flip, retire
from solitaire_env.engine.position import (
    Position,
    card_above,
    card_below,
    depth_of,
    pile_of,
    top_card,
)
from solitaire_env.engine.rules import (
    BUILT_RUNS,
    NO_PILE,
    PILES,
    SAME_SUIT_RUNS,
    SINGLE_CARDS,
    Rules,
)
from solitaire_env.engine.stock import take_from_stock
from solitaire_env.engine.talon import can_deal, deal_row
from solitaire_env.runtime.jit import as_int, helper, large_helper


@helper
def card_and_target(rules: Rules, action: int) -> tuple[int, int]:
    card = as_int(np.uint32(action) // np.uint32(rules.targets))  # a narrow division is quicker
    return card, action - card * rules.targets


@helper
def carried_cards(position: Position, rules: Rules) -> int:
    """The cards that are in a run with the card under them."""
    if rules.move == SAME_SUIT_RUNS:
        return as_set(position.joined)
    return 0 if rules.move == SINGLE_CARDS else as_set(position.built)


@helper
def movable_cards(position: Position, rules: Rules) -> int:
    """The top cards, and the deepest card of each run, or face-up pile, that ends in one."""
    face_up = position.in_play & ~position.reserved & ~position.face_down
    if rules.move == PILES:
        return as_set(position.tops | face_up)
    carried = carried_cards(position, rules)
    if rules.move != BUILT_RUNS and card_rows(position) == CARDS:
        # A suit's run is neighbouring bits, so adding its top card carries along the whole run.
        return as_set((carried + position.tops) ^ carried)
    if count_cards(face_up & ~carried) == count_cards(position.tops & ~position.reserved):
        return as_set(position.tops | face_up)  # each column's face-up cards are a single run
    movable = as_set(position.tops)
    waiting = position.tops & carried
    while waiting:
        below = only(position, card_below(position, first_card(waiting)))
        movable |= below
        waiting &= waiting - 1
        waiting |= below & carried
    return movable


@one_deck_only(0)
def next_for_foundations(position: Position) -> int:
    """The lowest card in play of each suit."""
    return as_int(position.in_play & (ACES | ~(position.in_play << 1)))


@helper
def find_legal_moves(position: Position, rules: Rules, moves: MoveSets) -> int:
    """Set `moves[target]` to the set of cards that may move there. Returns all that may move."""
    movable = movable_cards(position, rules)
    cards = 0
    for column in range(rules.columns):
        moves[column] = landing = movable & rules.lands_on[top_card(position, column)]
        cards |= landing
    if rules.move == PILES:
        cards = _drop_moves_onto_own_pile(position, rules, moves)
    if rules.talon != NO_PILE:
        dealing = rules.dealing if can_deal(position, rules) else 0
        moves[0] = moves[0] | dealing
        cards = cards | dealing
    elif rules.reserve != NO_PILE:
        has_room = position.height[rules.reserve] < rules.reserve_limit
        moves[rules.reserve] = entering = position.tops & ~position.reserved if has_room else 0
        cards |= entering
    if rules.foundation != NO_PILE:
        moves[rules.foundation] = leaving = position.tops & next_for_foundations(position)
        cards |= leaving
    return cards


@one_deck_only(0, inline=False)
def _drop_moves_onto_own_pile(position: Position, rules: Rules, moves: MoveSets) -> int:
    """A pile's top card may be one that its deepest could land on. Returns all that may move."""
    movable = 0
    for column in range(rules.columns):
        cards = moves[column] if position.height[column] else 0
        while cards:
            card = first_card(cards)
            cards &= cards - 1
            moves[column] ^= as_int(pile_of(position, card) == column) << card
        movable |= moves[column]
    return movable


@helper
def cards_with_moves(rules: Rules, moves: MoveSets) -> int:
    cards = as_set(0)
    for target in range(rules.targets):
        cards |= moves[target]
    return cards


def _play_with_copies(position: Position, rules: Rules, card: int, target: int) -> int:
    moved = as_set(0)
    above = NO_CARD if card == card_rows(position) else card
    while above != NO_CARD:
        moved = moved | only(position, above)
        above = card_above(position, above)
    in_play = position.in_play
    face_down = position.face_down
    depth = position.height[target]
    move_cards(position, rules, card, target)
    left = in_play ^ position.in_play
    turned_up = face_down ^ position.face_down
    renumber(position, rules, moved | left | turned_up)
    card = top_card(position, target) if moved and depth < position.height[target] else NO_CARD
    while card != NO_CARD and depth_of(position, card) > depth:
        card = card_below(position, card)
    return card


@with_copies(_play_with_copies, inline=False)
def play(position: Position, rules: Rules, card: int, target: int) -> int:
    """Make a legal move. Returns the number that the card has now; for a deal, `NO_CARD`."""
    move_cards(position, rules, card, target)
    return card


@helper
def move_cards(position: Position, rules: Rules, card: int, target: int) -> None:
    """Make a legal move, and leave any copies with the numbers that they had."""
    if card == card_rows(position):
        deal_row(position, rules)
    else:
        if pile_of(position, card) == rules.stock:
            take_from_stock(position, rules, card)
        else:
            detach(position, rules, card)
        if target == rules.foundation:
            retire(position, rules, card)
        else:
            attach(position, rules, card, target)
    settle(position, rules)


@helper
def settle(position: Position, rules: Rules) -> None:
    """What happens by itself: full suits leave, and face-down cards on top of columns turn up."""
    while full_suits(position, rules):
        _remove_suit(position, rules, first_card(full_suits(position, rules)))
    if position.face_down:
        flip(position, exposed_cards(position))


@helper
def exposed_cards(position: Position) -> int:
    return as_set(position.face_down & position.tops & ~position.reserved)


def _full_suits_of_copies(position: Position, rules: Rules) -> int:
    kings = as_set(0)
    lowest = position.tops & rules.lowest
    while lowest:
        card = first_card(lowest)
        lowest &= lowest - 1
        while holds(position.joined, card):
            card = card_below(position, card)
        kings |= only(position, card) if RANK[card] == KING else 0
    return kings


@with_copies(_full_suits_of_copies)
def full_suits(position: Position, rules: Rules) -> int:
    """The Kings that head a whole suit on top of a column, where such runs leave."""
    if rules.foundation != NO_PILE:
        return 0
    return as_int((position.joined + (position.tops & rules.lowest)) & KINGS)  # the carry again


@large_helper
def _remove_suit(position: Position, rules: Rules, king: int) -> None:
    for _ in range(rules.ranks):
        card = top_card(position, pile_of(position, king))
        detach(position, rules, card)
        retire(position, rules, card)
