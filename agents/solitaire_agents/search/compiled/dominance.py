"""Moves that the exhaustive search may leave out, because a win without them is as sure.

The manual's page on the solver gives the arguments.
"""

from solitaire_env.cards import ACES, CARDS, EVERY_CARD, NO_CARD
from solitaire_env.engine import history
from solitaire_env.engine.arrays import MoveSets
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    first_card,
    holds,
    one_deck_only,
    only,
)
from solitaire_env.engine.moves import (
    carried_cards,
    find_legal_moves,
    movable_cards,
    next_for_foundations,
)
from solitaire_env.engine.position import Position, card_below, pile_of, top_card
from solitaire_env.engine.rules import BUILT_RUNS, NO_PILE, PILES, Rules
from solitaire_env.engine.stock import cards_drawn, in_reach, set_drawn
from solitaire_env.runtime.jit import as_int, helper


@helper
def keeps_order(rules: Rules) -> bool:
    """Whether the search tells the columns apart, and takes none of the shortcuts below."""
    return as_int(rules.talon) != NO_PILE or card_rows(rules) != CARDS


@helper
def _bottom_cards(position: Position, rules: Rules) -> int:
    cards = movable_cards(position, rules)
    bottoms = as_set(0)
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        bottoms |= only(position, card) if card_below(position, card) == NO_CARD else 0
    return bottoms


@helper
def find_useful_moves(position: Position, rules: Rules, awaited: int, moves: MoveSets) -> None:
    """`awaited` is what `card_to_land_on_after` gave for the move that led here."""
    find_legal_moves(position, rules, moves)
    if rules.talon != NO_PILE and position.reserved:
        return  # which column is which matters to the next deal
    if keeps_order(rules):
        for column in range(rules.columns):
            if top_card(position, column) == NO_CARD:
                moves[column] &= ~_bottom_cards(position, rules)
    history.drop_spare_empty_columns(position, rules, moves)
    safe = safe_card(position, rules)
    if safe != NO_CARD:
        for target in range(rules.targets):
            moves[target] = only(position, safe) if target == rules.foundation else 0
        return
    cards = as_set(position.built) if _splits_runs_only_to_found(rules) else 0
    needless = 0
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        is_wanted = holds(next_for_foundations(position), card_below(position, card))
        needless |= 0 if is_wanted else only(position, card)
    for column in range(rules.columns):
        moves[column] &= ~needless
    if awaited != NO_CARD:
        for target in range(rules.targets):
            if target != pile_of(position, awaited):
                moves[target] = 0


@helper
def card_to_land_on_after(position: Position, rules: Rules, card: int, target: int) -> int:
    """Under a draw of one, a stock card is put on a column only to be landed on at once."""
    is_free = (
        rules.draw == 1 and card != card_rows(rules) and pile_of(position, card) == rules.stock
    )
    return card if is_free and rules.foundation != NO_PILE and target < rules.columns else NO_CARD


@one_deck_only(False, inline=False)
def is_deadlocked(position: Position, rules: Rules) -> bool:
    """Whether the game is lost even if no move ever covered a card or took a place from another."""
    if rules.foundation == NO_PILE or rules.reserve_limit or keeps_order(rules):
        return False
    stock = 0 if rules.stock == NO_PILE else as_int(position.reserved)
    carried = carried_cards(position, rules)
    founded = EVERY_CARD & ~position.in_play
    uncovered = position.tops | stock
    movable = movable_cards(position, rules) | stock
    landing = moved = based = 0
    for column in range(rules.columns):
        landing |= rules.lands_on[top_card(position, column)]
    while True:
        founding = uncovered & ~founded & (ACES | founded << 1)
        moving = (movable & landing | founding) & ~moved
        bases = uncovered & (~position.reserved | landing) & ~based
        if not founding | moving | bases:
            return as_int(founded) != EVERY_CARD
        founded |= founding
        moved |= moving
        based |= bases
        while bases:
            landing |= rules.lands_on[first_card(bases)]
            bases &= bases - 1
        moving &= ~stock
        while moving:
            card = first_card(moving)
            moving &= moving - 1
            below = card_below(position, card)
            if below == NO_CARD and not holds(position.reserved, card):
                landing |= rules.lands_on[NO_CARD]
            uncovered |= only(position, below)
            movable |= only(position, below)
            while holds(carried, below):
                below = card_below(position, below)
                movable |= only(position, below)


@one_deck_only(NO_CARD, inline=False)
def safe_card(position: Position, rules: Rules) -> int:
    """A card that can go to its foundation, and will never be needed to lie on; or `NO_CARD`."""
    if rules.foundation == NO_PILE or keeps_order(rules):
        return NO_CARD
    wanted = next_for_foundations(position)
    cards = wanted & position.tops & ~_needed_in_stock(position, rules)
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        # What could land on it, and on those in turn, could always go to a foundation instead.
        landing = rules.lands_on[card] & position.in_play
        while landing and rules.move != PILES and not landing & ~wanted:
            landing_in_turn = rules.lands_on[first_card(landing)] & position.in_play
            landing &= landing - 1
            landing |= landing_in_turn
        if not landing:
            return card
    return NO_CARD


@helper
def _needed_in_stock(position: Position, rules: Rules) -> int:
    """The stock's cards whose going could put another out of reach."""
    if rules.draw == 1:
        return 0
    last = only(position, top_card(position, rules.stock)) if cards_drawn(position) == 0 else 0
    return as_int(position.reserved & ~last)


@helper
def _splits_runs_only_to_found(rules: Rules) -> bool:
    """Whether a card need leave its parent for a column only if that then goes to a foundation."""
    has_runs = as_int(rules.move) == BUILT_RUNS and as_int(rules.foundation) != NO_PILE
    return has_runs and as_int(rules.reserve_limit) == 0 and not keeps_order(rules)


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
        size = as_int(position.height[rules.stock])
        multiples = rules.draw_multiples
        if in_reach(multiples, size, cards_drawn(position)) == in_reach(multiples, size, as_int(0)):
            set_drawn(position, rules, as_int(0))
