"""Which moves are legal, and what they do. This is the only copy of the rules of play."""

from typing import Any

import numpy as np

from solitaire_env.cards import ACES, KING, KINGS, RANKS
from solitaire_env.engine.card_sets import first_card, only
from solitaire_env.engine.position import Position, card_below, move_stack, retire, top_card
from solitaire_env.engine.rules import BUILT_RUNS, NO_PILE, SAME_SUIT_RUNS, Rules
from solitaire_env.runtime.jit import as_int, helper, large_helper


@helper
def card_and_target(rules: Rules, action: int) -> tuple[int, int]:
    card = as_int(np.uint32(action) // np.uint32(rules.targets))  # a narrow division is quicker
    return card, action - card * rules.targets


@helper
def carried_cards(position: Position, rules: Rules) -> int:
    """The cards that go along when the card under them moves."""
    if rules.move == SAME_SUIT_RUNS:
        return as_int(position.joined)
    return as_int(position.built) if rules.move == BUILT_RUNS else 0


@helper
def movable_cards(position: Position, rules: Rules) -> int:
    """The top cards, and the deepest card of each run that ends in one."""
    carried = carried_cards(position, rules)
    if rules.move != BUILT_RUNS:
        # A suit's run is neighbouring bits, so adding its top card carries along the whole run.
        return as_int((carried + position.tops) ^ carried)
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
def find_legal_moves(position: Position, rules: Rules, moves: Any) -> int:
    """Set `moves[target]` to the set of cards that may move there. Returns all that may move."""
    movable, cards = movable_cards(position, rules), 0
    for column in range(rules.columns):
        moves[column] = landing = movable & rules.lands_on[top_card(position, column)]
        cards |= landing
    if rules.reserve != NO_PILE:
        has_room = position.height[rules.reserve] < rules.reserve_limit
        moves[rules.reserve] = entering = position.tops & ~position.reserved if has_room else 0
        cards |= entering
    if rules.foundation != NO_PILE:
        moves[rules.foundation] = leaving = position.tops & next_for_foundations(position)
        cards |= leaving
    return cards


@helper
def cards_with_moves(rules: Rules, moves: Any) -> int:
    cards = 0
    for target in range(rules.targets):
        cards |= moves[target]
    return cards


@large_helper
def play(position: Position, rules: Rules, card: int, target: int) -> None:
    """Make a legal move."""
    if target == rules.foundation:
        retire(position, rules, card)
    else:
        move_stack(position, rules, card, target)
        remove_full_suits(position, rules)


@helper
def full_suits(position: Position, rules: Rules) -> int:
    """The Aces that end a run from their King on top of a column, where such runs leave."""
    if rules.foundation != NO_PILE:
        return 0
    return as_int((position.joined + (position.tops & ACES)) & KINGS) >> KING  # the carry again


@helper
def remove_full_suits(position: Position, rules: Rules) -> None:
    while full_suits(position, rules):
        _remove_suit(position, rules, first_card(full_suits(position, rules)))


@large_helper
def _remove_suit(position: Position, rules: Rules, ace: int) -> None:
    for card in range(ace, ace + RANKS):
        retire(position, rules, card)
