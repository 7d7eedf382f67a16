"""What a position has earned. A move's reward is the change in that."""

from solitaire_env.cards import CARDS, NO_CARD, RANK, RANKS
from solitaire_env.engine.card_sets import count_cards, sets_by_card
from solitaire_env.engine.position import Position, card_below, cards_gone, is_won, top_card
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.runtime.jit import helper, large_helper

REWARDS = ("score", "win", "shaped")
SCORE, WIN, SHAPED = range(len(REWARDS))
PROGRESS_REWARD, WIN_BONUS = 5.0, 2.5

_HIGHER = sets_by_card(lambda card, other: RANK[other] > RANK[card])


@helper
def score(position: Position, rules: Rules) -> int:
    """The cards on the foundations, or the suits removed."""
    return cards_gone(position) // RANKS if rules.foundation == NO_PILE else cards_gone(position)


@helper
def blockers_in(position: Position, pile: int) -> tuple[int, int]:
    """The cards of a pile that lie above a lower rank, and all the cards that it stacks."""
    card, above, blockers = top_card(position, pile), 0, 0
    while card != NO_CARD:
        blockers |= above & _HIGHER[card]
        card, above = card_below(position, card), above | 1 << card
    return blockers, above


@large_helper
def find_blockers(position: Position, rules: Rules) -> int:
    blockers = 0
    for pile in range(0 if rules.foundation == NO_PILE else rules.gone):
        blockers |= blockers_in(position, pile)[0]
    return blockers


@helper
def progress(position: Position, rules: Rules, blockers: int) -> float:
    """At most 1. Where whole suits leave, runs add to it; elsewhere blockers take away."""
    if rules.foundation == NO_PILE:
        loosely_built = count_cards(position.built & ~position.joined)
        return (cards_gone(position) + count_cards(position.joined) + 0.4 * loosely_built) / CARDS
    return (cards_gone(position) - 0.5 * count_cards(blockers)) / CARDS


@helper
def worth(position: Position, rules: Rules, reward: int) -> float:
    return worth_with(
        position, rules, reward, find_blockers(position, rules) if reward == SHAPED else 0
    )


@helper
def worth_with(position: Position, rules: Rules, reward: int, blockers: int) -> float:
    if reward == SCORE:
        return float(score(position, rules))
    if reward == WIN:
        return 1.0 if is_won(position) else 0.0
    bonus = WIN_BONUS if is_won(position) else 0.0
    return PROGRESS_REWARD * progress(position, rules, blockers) + bonus
