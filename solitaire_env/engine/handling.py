"""The ways to rearrange a position. Whether a move is legal is not checked here."""

from solitaire_env.cards import NO_CARD
from solitaire_env.engine.card_sets import card_rows, first_card, holds, only
from solitaire_env.engine.keys import clear_key, flip_key, land_key, lift_key
from solitaire_env.engine.position import (
    ABOVE,
    BELOW,
    DEPTH,
    PILE,
    Position,
    card_above,
    card_below,
    depth_of,
    pile_of,
    top_card,
)
from solitaire_env.engine.rules import MOST_PILES, Rules
from solitaire_env.runtime.jit import as_int, helper, large_helper


@large_helper
def clear(position: Position, rules: Rules) -> None:
    """Put every card on its foundation, ready for `place`."""
    for card in range(card_rows(position) + 1):
        _mark_gone(position, rules, card)
    for pile in range(MOST_PILES):
        position.top[pile] = NO_CARD
        position.height[pile] = 0
    position.in_play = position.tops = position.reserved = 0
    position.face_down = position.built = position.joined = 0
    clear_key(position)


@helper
def place(position: Position, rules: Rules, card: int, pile: int) -> None:
    """Bring a card into play, on top of `pile`."""
    position.in_play |= only(position, card)
    attach(position, rules, card, pile)


@helper
def flip(position: Position, cards: int) -> None:
    """Turn each of a set of cards over."""
    position.face_down ^= cards
    while cards:
        flip_key(position, first_card(cards))
        cards &= cards - 1


@helper
def retire(position: Position, rules: Rules, card: int) -> None:
    """Put a lifted card on its foundation."""
    _mark_gone(position, rules, card)
    position.in_play ^= only(position, card)


@helper
def detach(position: Position, rules: Rules, card: int) -> None:
    """Lift a card that is in no stock, with all that lies on it."""
    pile = pile_of(position, card)
    below = card_below(position, card)
    in_cell = pile == rules.cells
    lift_key(position, rules, card)
    old_top = card if in_cell else top_card(position, pile)
    position.tops ^= only(position, old_top) | only(position, below)
    position.reserved &= ~only(position, card)
    position.built &= ~only(position, card)
    position.joined &= ~only(position, card)
    position.cards[below, ABOVE] = NO_CARD
    position.top[pile] = below
    position.height[pile] = position.height[pile] - 1 if in_cell else depth_of(position, card)


@helper
def attach(position: Position, rules: Rules, card: int, pile: int) -> None:
    """Put a lifted card, and all that lies on it, on top of `pile`."""
    below = top_card(position, pile)
    height = as_int(position.height[pile])
    land_key(position, rules, card, pile)
    in_reserve = pile == rules.reserve
    in_cell = pile == rules.cells
    built, joined = ties(position, rules, card, NO_CARD if in_reserve else below)
    position.reserved |= only(position, card) if in_reserve else 0
    position.built |= built
    position.joined |= joined
    position.cards[below, ABOVE] = card
    position.cards[card, BELOW] = below
    top = card
    while card != NO_CARD:
        position.cards[card, PILE] = pile
        position.cards[card, DEPTH] = 0 if in_cell else height
        height += 1
        top = card
        card = card_above(position, card)
    position.top[pile] = NO_CARD if in_cell else top
    position.height[pile] = height
    position.tops ^= only(position, below) | only(position, top)


@helper
def ties(position: Position, rules: Rules, card: int, below: int) -> tuple[int, int]:
    """What a card in a column adds to the sets `built` and `joined`."""
    is_loose = (below == NO_CARD) | holds(position.face_down, below)
    alone = 0 if is_loose else only(position, card)
    return rules.lands_on[below] & alone, rules.joins[below] & alone


@helper
def _mark_gone(position: Position, rules: Rules, card: int) -> None:
    position.cards[card, PILE] = rules.gone
    position.cards[card, DEPTH] = 0
    position.cards[card, BELOW] = position.cards[card, ABOVE] = NO_CARD
