"""Cards as numbers, `13 * suit + rank`, and sets of cards as the bits of an integer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from solitaire_env.runtime.jit import helper, intrinsic

RANK_NAMES = "A23456789TJQK"
SUIT_NAMES = "CSHD"
CARD_NAMES = tuple(rank + suit for suit in SUIT_NAMES for rank in RANK_NAMES)

RANKS, SUITS, CARDS = 13, 4, 52
ACE, KING = 0, 12
NO_CARD = 52
EVERY_CARD = (1 << CARDS) - 1

RANK = np.arange(CARDS + 1) % RANKS
SUIT = np.arange(CARDS + 1) // RANKS
IS_RED = SUIT >= 2


def landing_table(fits: Callable[[int, int], bool]) -> NDArray[np.int64]:
    """For each top card, the set of cards that may land on it. `NO_CARD` takes any card."""
    sets = [sum(1 << card for card in range(CARDS) if fits(card, top)) for top in range(CARDS)]
    return np.array([*sets, EVERY_CARD], np.int64)


@helper
def only(card: int) -> int:
    """The set of one card; empty for `NO_CARD`."""
    return (1 << card) & EVERY_CARD


@helper
def holds(cards: int, card: int) -> bool:
    return (cards >> card) & 1 == 1


@intrinsic
def first_card(_context: Any, _cards: Any) -> Any:
    """The lowest card of a set that is not empty. `cards &= cards - 1` drops it."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), generate


@intrinsic
def count_cards(_context: Any, _cards: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate
