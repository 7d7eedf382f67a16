"""A position of either game, and the ways to rearrange one. No rules are checked here."""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARDS, KING, NO_CARD, RANK, SUIT, SUITS, only
from solitaire_env.engine.randomness import GOLDEN, scramble
from solitaire_env.runtime.jit import as_int, helper, large_helper

PILES = 10  # Simple Simon's ten columns, or Needle's nine and its reserve
FOUNDATION = 10  # the pile of a card that has left the table
LONGEST_PILE = 20

CARD_FIELDS = ("pile", "depth", "below", "above")
PILE, DEPTH, BELOW, ABOVE = range(len(CARD_FIELDS))

POSITION = np.dtype(
    [
        # The "cards" observation. A spare row takes the writes meant for NO_CARD.
        ("cards", np.uint8, (CARDS + 1, len(CARD_FIELDS))),
        ("top", np.uint8, (PILES,)),
        ("bottom", np.uint8, (PILES,)),
        ("height", np.uint8, (PILES,)),
        ("foundation", np.uint8, (SUITS,)),  # how many cards of each suit have left
        ("game", np.uint8),
        ("columns", np.uint8),
        ("tops", np.int64),  # the set of top cards
        ("joined", np.int64),  # the set of cards that lie on the next rank of their own suit
        ("key", np.int64),  # a hash that ignores the order of the columns
    ],
    align=True,
)
Position: TypeAlias = Any  # one POSITION record

# A key is the XOR of one word per card in play and its support: a card, the floor of any column,
# or the floor of the reserve. Saved states hold keys, so these words must never change.
COLUMN_FLOOR, RESERVE_FLOOR = NO_CARD, NO_CARD + 1
_PAIRS = np.arange(1, CARDS * (RESERVE_FLOOR + 1) + 1, dtype=np.uint64)
KEY_WORDS = scramble(_PAIRS * GOLDEN).view(np.int64).reshape(CARDS, -1)


@helper
def pile_of(position: Position, card: int) -> int:
    return as_int(position.cards[card, PILE])


@helper
def card_below(position: Position, card: int) -> int:
    return as_int(position.cards[card, BELOW])


@helper
def card_above(position: Position, card: int) -> int:
    return as_int(position.cards[card, ABOVE])


@helper
def top_card(position: Position, pile: int) -> int:
    return as_int(position.top[pile])


@helper
def bottom_card(position: Position, pile: int) -> int:
    return as_int(position.bottom[pile])


@helper
def cards_gone(position: Position) -> int:
    gone = position.foundation
    return as_int(gone[0] + gone[1] + gone[2] + gone[3])


@helper
def is_won(position: Position) -> bool:
    return as_int(position.tops) == 0


@helper
def support(position: Position, pile: int, below: int) -> int:
    """What a card in `pile` rests on, when the card under it is `below`."""
    return RESERVE_FLOOR if (below == NO_CARD) & (pile == position.columns) else below


@helper
def _key_word(position: Position, card: int, pile: int, below: int) -> int:
    return as_int(KEY_WORDS[card, support(position, pile, below)])


@helper
def key_after(position: Position, card: int, target: int) -> int:
    """The key once `card` has moved to `target`, before anything leaves by itself."""
    key = position.key ^ _key_word(
        position, card, pile_of(position, card), card_below(position, card)
    )
    if target != FOUNDATION:
        key ^= _key_word(position, card, target, top_card(position, target))
    return as_int(key)


@large_helper
def clear(position: Position) -> None:
    """Put every card on its foundation, ready for `place`."""
    for card in range(CARDS):
        _mark_gone(position, card)
    for pile in range(PILES):
        position.top[pile] = position.bottom[pile] = NO_CARD
        position.height[pile] = 0
    for suit in range(SUITS):
        position.foundation[suit] = KING + 1
    position.tops = position.joined = position.key = 0


@helper
def place(position: Position, card: int, pile: int) -> None:
    """Bring a card into play, on top of `pile`."""
    position.foundation[SUIT[card]] -= 1
    _attach(position, card, pile)


@helper
def move_stack(position: Position, card: int, pile: int) -> None:
    """Move `card` and all the cards above it to the top of `pile`."""
    _detach(position, card)
    _attach(position, card, pile)


@helper
def retire(position: Position, card: int) -> None:
    """Move a top card to its foundation."""
    _detach(position, card)
    _mark_gone(position, card)
    position.foundation[SUIT[card]] += 1


@helper
def _detach(position: Position, card: int) -> None:
    pile, below = pile_of(position, card), card_below(position, card)
    position.key ^= _key_word(position, card, pile, below)
    position.tops ^= only(top_card(position, pile)) | only(below)
    position.joined &= ~only(card)
    position.cards[below, ABOVE] = NO_CARD
    position.top[pile] = below
    position.bottom[pile] = NO_CARD if below == NO_CARD else bottom_card(position, pile)
    position.height[pile] = position.cards[card, DEPTH]


@helper
def _attach(position: Position, card: int, pile: int) -> None:
    below = top_card(position, pile)
    position.key ^= _key_word(position, card, pile, below)
    position.joined |= as_int((below == card + 1) & (RANK[card] != KING)) << card
    position.cards[below, ABOVE] = card
    position.cards[card, BELOW] = below
    position.bottom[pile] = card if below == NO_CARD else bottom_card(position, pile)
    height, top = as_int(position.height[pile]), card
    while card != NO_CARD:
        position.cards[card, PILE] = pile
        position.cards[card, DEPTH] = height
        height, top, card = height + 1, card, card_above(position, card)
    position.top[pile] = top
    position.height[pile] = height
    position.tops ^= only(below) | only(top)


@helper
def _mark_gone(position: Position, card: int) -> None:
    position.cards[card, PILE] = FOUNDATION
    position.cards[card, DEPTH] = 0
    position.cards[card, BELOW] = position.cards[card, ABOVE] = NO_CARD
