"""Moves that the exhaustive search may leave out, because a win without them is as sure.

The manual's page on the solver gives the arguments. Open games use only the first rule's plainest
case, since the tiers of their deals are defined by how many positions the search stores.
"""

from solitaire_env.cards import NO_CARD
from solitaire_env.engine import history
from solitaire_env.engine.arrays import MoveSets
from solitaire_env.engine.card_sets import first_card, holds, only
from solitaire_env.engine.moves import find_legal_moves, movable_cards, next_for_foundations
from solitaire_env.engine.position import Position, card_below, top_card
from solitaire_env.engine.rules import BUILT_RUNS, NO_PILE, PILES, Rules
from solitaire_env.engine.stock import cards_drawn, in_reach, set_drawn
from solitaire_env.runtime.jit import as_int, helper, large_helper


@helper
def find_useful_moves(position: Position, rules: Rules, moves: MoveSets) -> None:
    find_legal_moves(position, rules, moves)
    history.drop_spare_empty_columns(position, rules, moves)
    safe = safe_card(position, rules)
    if safe != NO_CARD:
        for target in range(rules.targets):
            moves[target] = only(safe) if target == rules.foundation else 0
    elif _splits_runs_only_to_found(rules):
        cards, wanted, needless = as_int(position.built), next_for_foundations(position), 0
        while cards:
            card = first_card(cards)
            cards &= cards - 1
            needless |= 0 if holds(wanted, card_below(position, card)) else only(card)
        for column in range(rules.columns):
            moves[column] &= ~needless


@large_helper
def safe_card(position: Position, rules: Rules) -> int:
    """A card that can go to its foundation, and will never be needed to lie on; or `NO_CARD`."""
    if rules.foundation == NO_PILE:
        return NO_CARD
    wanted = next_for_foundations(position)
    cards = wanted & position.tops & ~_needed_in_stock(position, rules)
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        # What could land on it, and on those in turn, could always go to a foundation instead.
        landing = rules.lands_on[card] & position.in_play
        while landing and not rules.is_open and rules.move != PILES and not landing & ~wanted:
            landing = (
                landing & (landing - 1) | rules.lands_on[first_card(landing)] & position.in_play
            )
        if not landing:
            return card
    return NO_CARD


@helper
def _needed_in_stock(position: Position, rules: Rules) -> int:
    """The stock's cards whose going could put another out of reach."""
    if rules.draw == 1:
        return 0
    last = only(top_card(position, rules.stock)) if cards_drawn(position) == 0 else 0
    return as_int(position.reserved & ~last)


@helper
def _splits_runs_only_to_found(rules: Rules) -> bool:
    """Whether a card need leave its parent for a column only if that then goes to a foundation."""
    has_runs = as_int(rules.move) == BUILT_RUNS and as_int(rules.foundation) != NO_PILE
    return has_runs and as_int(rules.reserve_limit) == 0 and as_int(rules.is_open) == 0


@helper
def card_to_found_after(position: Position, rules: Rules, card: int, target: int) -> int:
    """The card that must go to its foundation straight after this useful move, or `NO_CARD`."""
    splits = holds(position.built, card) and target != rules.foundation
    return card_below(position, card) if splits and _splits_runs_only_to_found(rules) else NO_CARD


@helper
def interchangeable_cards(position: Position, rules: Rules) -> int:
    """The cards of which it only matters that they lie on a parent, and not on which.

    As soon as any of those parents is free, one move frees any other.
    """
    if not _splits_runs_only_to_found(rules):
        return 0
    return as_int(position.built & movable_cards(position, rules))


@helper
def merge_passes(position: Position, rules: Rules) -> None:
    """Turn the waste over if that leaves the same cards within reach."""
    if rules.stock != NO_PILE:
        size, multiples = as_int(position.height[rules.stock]), rules.draw_multiples
        if in_reach(multiples, size, cards_drawn(position)) == in_reach(multiples, size, as_int(0)):
            set_drawn(position, rules, as_int(0))
