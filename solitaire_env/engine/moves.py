"""Which moves are legal, and what they do. This is the only copy of the rules of play."""

import numpy as np

from solitaire_env.cards import ACES, KINGS
from solitaire_env.engine.arrays import MoveSets
from solitaire_env.engine.card_sets import count_cards, first_card, only
from solitaire_env.engine.position import (
    Position,
    attach,
    card_below,
    detach,
    flip,
    pile_of,
    retire,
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
from solitaire_env.runtime.jit import as_int, helper, large_helper


@helper
def card_and_target(rules: Rules, action: int) -> tuple[int, int]:
    card = as_int(np.uint32(action) // np.uint32(rules.targets))  # a narrow division is quicker
    return card, action - card * rules.targets


@helper
def carried_cards(position: Position, rules: Rules) -> int:
    """The cards that are in a run with the card under them."""
    if rules.move == SAME_SUIT_RUNS:
        return as_int(position.joined)
    return 0 if rules.move == SINGLE_CARDS else as_int(position.built)


@helper
def movable_cards(position: Position, rules: Rules) -> int:
    """The top cards, and the deepest card of each run, or face-up pile, that ends in one."""
    face_up = position.in_play & ~position.reserved & ~position.face_down
    if rules.move == PILES:
        return as_int(position.tops | face_up)
    carried = carried_cards(position, rules)
    if rules.move != BUILT_RUNS:
        # A suit's run is neighbouring bits, so adding its top card carries along the whole run.
        return as_int((carried + position.tops) ^ carried)
    if count_cards(face_up & ~carried) == count_cards(position.tops & ~position.reserved):
        return as_int(position.tops | face_up)  # each column's face-up cards are a single run
    movable, waiting = as_int(position.tops), position.tops & carried
    while waiting:
        below = only(card_below(position, first_card(waiting)))
        movable, waiting = movable | below, waiting & (waiting - 1) | below & carried
    return movable


@helper
def next_for_foundations(position: Position) -> int:
    """The lowest card in play of each suit."""
    return as_int(position.in_play & (ACES | ~(position.in_play << 1)))


@helper
def find_legal_moves(position: Position, rules: Rules, moves: MoveSets) -> int:
    """Set `moves[target]` to the set of cards that may move there. Returns all that may move."""
    movable, cards = movable_cards(position, rules), 0
    for column in range(rules.columns):
        moves[column] = landing = movable & rules.lands_on[top_card(position, column)]
        cards |= landing
    if rules.move == PILES:
        cards = _drop_moves_onto_own_pile(position, rules, moves)
    if rules.reserve != NO_PILE:
        has_room = position.height[rules.reserve] < rules.reserve_limit
        moves[rules.reserve] = entering = position.tops & ~position.reserved if has_room else 0
        cards |= entering
    if rules.foundation != NO_PILE:
        moves[rules.foundation] = leaving = position.tops & next_for_foundations(position)
        cards |= leaving
    return cards


@large_helper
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
    cards = 0
    for target in range(rules.targets):
        cards |= moves[target]
    return cards


@large_helper
def play(position: Position, rules: Rules, card: int, target: int) -> None:
    """Make a legal move."""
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
    return as_int(position.face_down & position.tops & ~position.reserved)


@helper
def full_suits(position: Position, rules: Rules) -> int:
    """The Kings that head a whole suit on top of a column, where such runs leave."""
    if rules.foundation != NO_PILE:
        return 0
    return as_int((position.joined + (position.tops & rules.lowest)) & KINGS)  # the carry again


@large_helper
def _remove_suit(position: Position, rules: Rules, king: int) -> None:
    for card in range(king + 1 - rules.ranks, king + 1):
        detach(position, rules, card)
        retire(position, rules, card)
