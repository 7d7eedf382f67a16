"""A position, and the ways to rearrange one. Whether a move is legal is not checked here."""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARDS, KING, NO_CARD, RANK
from solitaire_env.engine.card_sets import count_cards, first_card, holds, only
from solitaire_env.engine.rules import MOST_PILES, Rules
from solitaire_env.runtime.jit import as_int, helper, large_helper, record
from solitaire_env.runtime.randomness import GOLDEN, scramble

CARD_FIELDS = ("pile", "depth", "below", "above")
PILE, DEPTH, BELOW, ABOVE = range(len(CARD_FIELDS))
CARD_CELLS = CARDS * len(CARD_FIELDS)
FACE_DOWN = len(CARD_FIELDS)  # one more field, in a game with face-down cards or a stock

POSITION = record(
    [
        # The "cards" observation. A spare row takes the writes meant for NO_CARD.
        ("cards", np.int8, (CARDS + 1, len(CARD_FIELDS))),
        ("top", np.uint8, (MOST_PILES,)),  # cells are no pile to land on, so they have no top
        ("height", np.uint8, (MOST_PILES,)),
        # Sets of cards:
        ("in_play", np.int64),
        ("tops", np.int64),  # with nothing on them, or within reach in a stock
        ("reserved", np.int64),  # in the reserve
        ("face_down", np.int64),  # in a column, or in a stock's talon
        ("built", np.int64),  # in a column, on a face-up card that they could land on
        ("joined", np.int64),  # in a column, on the face-up next rank of their own suit
        ("key", np.int64),  # a hash that ignores the order of the columns and of the cells
    ]
)
Position: TypeAlias = Any  # one POSITION record

# A key is the XOR of one word per card in play and its support: a card, the floor of any column,
# or the floor of the reserve; and of one more per face-down card. Saved states hold keys, so these
# words must never change.
COLUMN_FLOOR, RESERVE_FLOOR = NO_CARD, NO_CARD + 1
_PAIRS = np.arange(1, CARDS * (RESERVE_FLOOR + 1) + 1, dtype=np.uint64)
KEY_WORDS = scramble(_PAIRS * GOLDEN).view(np.int64).reshape(CARDS, -1)
FACE_DOWN_WORDS = scramble((_PAIRS[-1] + _PAIRS[:CARDS]) * GOLDEN).view(np.int64)


@helper
def _number(cell: Any) -> int:
    """No cell is negative. Knowing that spares the compiler a check wherever one is an index."""
    return as_int(np.uint8(cell))


@helper
def pile_of(position: Position, card: int) -> int:
    return _number(position.cards[card, PILE])


@helper
def depth_of(position: Position, card: int) -> int:
    return _number(position.cards[card, DEPTH])


@helper
def card_below(position: Position, card: int) -> int:
    return _number(position.cards[card, BELOW])


@helper
def card_above(position: Position, card: int) -> int:
    return _number(position.cards[card, ABOVE])


@helper
def top_card(position: Position, pile: int) -> int:
    return as_int(position.top[pile])


@helper
def cards_gone(position: Position, rules: Rules) -> int:
    return count_cards(rules.deck & ~position.in_play)


@helper
def is_won(position: Position) -> bool:
    return as_int(position.in_play) == 0


@helper
def support(rules: Rules, pile: int, below: int) -> int:
    """What a card in `pile` rests on, when the card under it is `below`."""
    return RESERVE_FLOOR if (below == NO_CARD) & (pile == rules.reserve) else below


@helper
def key_without(position: Position, rules: Rules, card: int) -> int:
    """The key once `card` is lifted."""
    resting = support(rules, pile_of(position, card), card_below(position, card))
    return as_int(position.key ^ KEY_WORDS[card, resting])


@helper
def key_after(position: Position, rules: Rules, card: int, resting: int) -> int:
    """The key once `card` is moved onto the support `resting`, if no card leaves the table."""
    return as_int(key_without(position, rules, card) ^ KEY_WORDS[card, resting])


@large_helper
def clear(position: Position, rules: Rules) -> None:
    """Put every card on its foundation, ready for `place`."""
    for card in range(CARDS):
        _mark_gone(position, rules, card)
    for pile in range(MOST_PILES):
        position.top[pile], position.height[pile] = NO_CARD, 0
    position.in_play = position.tops = position.reserved = 0
    position.face_down = position.built = position.joined = position.key = 0


@helper
def place(position: Position, rules: Rules, card: int, pile: int) -> None:
    """Bring a card into play, on top of `pile`."""
    position.in_play |= only(card)
    attach(position, rules, card, pile)


@helper
def flip(position: Position, cards: int) -> None:
    """Turn each of a set of cards over."""
    position.face_down ^= cards
    while cards:
        position.key ^= FACE_DOWN_WORDS[first_card(cards)]
        cards &= cards - 1


@helper
def retire(position: Position, rules: Rules, card: int) -> None:
    """Put a lifted card on its foundation."""
    _mark_gone(position, rules, card)
    position.in_play ^= only(card)


@helper
def detach(position: Position, rules: Rules, card: int) -> None:
    """Lift a card that is in no stock, with all that lies on it."""
    pile, below = pile_of(position, card), card_below(position, card)
    in_cell = pile == rules.cells
    position.key = key_without(position, rules, card)
    position.tops ^= only(card if in_cell else top_card(position, pile)) | only(below)
    position.reserved &= ~only(card)
    position.built &= ~only(card)
    position.joined &= ~only(card)
    position.cards[below, ABOVE] = NO_CARD
    position.top[pile] = below
    position.height[pile] = position.height[pile] - 1 if in_cell else depth_of(position, card)


@helper
def attach(position: Position, rules: Rules, card: int, pile: int) -> None:
    """Put a lifted card, and all that lies on it, on top of `pile`."""
    below, height = top_card(position, pile), as_int(position.height[pile])
    position.key ^= KEY_WORDS[card, support(rules, pile, below)]
    in_reserve, in_cell = pile == rules.reserve, pile == rules.cells
    is_loose = in_reserve | (below == NO_CARD) | holds(position.face_down, below)
    in_column = 0 if is_loose else only(card)
    position.reserved |= as_int(in_reserve) << card
    position.built |= rules.lands_on[below] & in_column
    position.joined |= in_column if (below == card + 1) & (RANK[card] != KING) else 0
    position.cards[below, ABOVE] = card
    position.cards[card, BELOW] = below
    top = card
    while card != NO_CARD:
        position.cards[card, PILE] = pile
        position.cards[card, DEPTH] = 0 if in_cell else height
        height, top, card = height + 1, card, card_above(position, card)
    position.top[pile] = NO_CARD if in_cell else top
    position.height[pile] = height
    position.tops ^= only(below) | only(top)


@helper
def _mark_gone(position: Position, rules: Rules, card: int) -> None:
    position.cards[card, PILE] = rules.gone
    position.cards[card, DEPTH] = 0
    position.cards[card, BELOW] = position.cards[card, ABOVE] = NO_CARD
