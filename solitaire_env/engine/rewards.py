"""The potential of a position: what it has earned. A move's reward is the change in that.

Of the face-down cards only the number counts, so no reward tells what they are.
"""

from solitaire_env.cards import NO_CARD, RANK
from solitaire_env.engine.card_sets import (
    count_cards,
    holds,
    one_deck_only,
    sets_by_card,
)
from solitaire_env.engine.position import (
    Position,
    card_above,
    card_below,
    cards_gone,
    is_won,
    top_card,
)
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.runtime.jit import as_int, helper, rare_helper

REWARDS = ("score", "win", "shaped")
SCORE, WIN, SHAPED = range(len(REWARDS))
PROGRESS_REWARD, WIN_BONUS = 5.0, 2.5
FACE_DOWN_COST = 2  # of a face-down card in a column, in cards on the foundations

LOWER = sets_by_card(lambda card, other: RANK[other] < RANK[card])
_HIGHER = sets_by_card(lambda card, other: RANK[other] > RANK[card])


@helper
def score(position: Position, rules: Rules) -> int:
    """The cards on the foundations, or the suits removed."""
    gone = cards_gone(position, rules)
    return gone // rules.ranks if rules.foundation == NO_PILE else gone


@one_deck_only(0)
def _blockers_in(position: Position, pile: int) -> int:
    """The cards of a pile that lie above a lower face-up rank."""
    card = top_card(position, pile)
    above = 0
    blockers = 0
    while card != NO_CARD and not holds(position.face_down, card):
        blockers |= above & _HIGHER[card]
        above = above | 1 << card
        card = card_below(position, card)
    return blockers


@rare_helper
def find_blockers(position: Position, rules: Rules) -> int:
    blockers = 0
    if rules.foundation != NO_PILE:
        for pile in range(rules.gone):
            if pile != rules.stock:
                blockers |= _blockers_in(position, pile)
    return blockers


@one_deck_only(0)
def blockers_after(position: Position, rules: Rules, blockers: int, card: int, beneath: int) -> int:
    """The blockers now that `card` has moved to a pile that held the cards `beneath`."""
    if rules.foundation == NO_PILE:
        return 0
    beneath = 0 if card_below(position, card) == NO_CARD else beneath & ~position.face_down
    while card != NO_CARD:
        blockers = blockers & ~(1 << card) | as_int(beneath & LOWER[card] != 0) << card
        beneath |= 1 << card
        card = card_above(position, card)
    return blockers


@helper
def progress(position: Position, rules: Rules, blockers: int) -> float:
    """At most 1. Where whole suits leave, runs add to it; elsewhere blockers take away."""
    face_down = count_cards(position.face_down & ~position.reserved)
    made = cards_gone(position, rules) - FACE_DOWN_COST * face_down
    deck = count_cards(rules.deck)
    if rules.foundation == NO_PILE:
        loosely_built = count_cards(position.built & ~position.joined)
        return (made + count_cards(position.joined) + 0.4 * loosely_built) / deck
    return (made - 0.5 * count_cards(blockers)) / deck


@helper
def potential(position: Position, rules: Rules, reward: int) -> float:
    blockers = find_blockers(position, rules) if reward == SHAPED else 0
    return potential_with(position, rules, reward, blockers)


@helper
def potential_with(position: Position, rules: Rules, reward: int, blockers: int) -> float:
    if reward == SCORE:
        return float(score(position, rules))
    if reward == WIN:
        return 1.0 if is_won(position) else 0.0
    bonus = WIN_BONUS if is_won(position) else 0.0
    return PROGRESS_REWARD * progress(position, rules, blockers) + bonus
