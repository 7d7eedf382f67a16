"""Sets of cards, as the bits of an integer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from solitaire_env.cards import CARDS, EVERY_CARD
from solitaire_env.runtime.jit import compiled_as, helper


def sets_by_card(belongs: Callable[[Any, Any], Any]) -> NDArray[np.int64]:
    """For each card, the set of the others for which `belongs(card, other)`, given arrays."""
    cards = np.arange(CARDS, dtype=np.int64)
    sets: NDArray[np.int64] = (belongs(cards[:, None], cards) << cards).sum(axis=1)
    return sets


@helper
def only(card: int) -> int:
    """The set of one card; empty for `NO_CARD`."""
    return (1 << card) & EVERY_CARD


@helper
def holds(cards: int, card: int) -> bool:
    return (cards >> card) & 1 == 1


def _trailing_zeros(_context: Any, _cards: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), generate


@compiled_as(_trailing_zeros)
def first_card(cards: int) -> int:
    """The lowest card of a set that is not empty. `cards &= cards - 1` drops it."""
    return int(cards & -cards).bit_length() - 1


def _population(_context: Any, _cards: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, _signature, args: builder.ctpop(args[0])


@compiled_as(_population)
def count_cards(cards: int) -> int:
    return int(cards).bit_count()
