"""Writing a position's observation and action mask into flat arrays."""

from typing import Any

from numba import types
from numba.extending import overload

from solitaire_env.cards import CARDS, NO_CARD, first_card
from solitaire_env.engine import needle, simple_simon
from solitaire_env.engine.features import write_features
from solitaire_env.engine.moves import is_needle
from solitaire_env.engine.position import (
    CARD_FIELDS,
    DEPTH,
    FOUNDATION,
    LONGEST_PILE,
    Position,
    pile_of,
)
from solitaire_env.runtime.jit import helper, large_helper

OBSERVATIONS = ("cards", "grid", "features")
CARD_TABLE, GRID, FEATURES = range(len(OBSERVATIONS))

_FIELDS = len(CARD_FIELDS)


def write_observation(position: Position, kind: int, out: Any) -> None:
    raise TypeError("write_observation runs in compiled code only")


def _choose_by_dtype(position, kind, out):  # type: ignore[no-untyped-def]
    """Compile only the writers that suit the array, which shortens a cold start."""
    if out.dtype == types.float32:
        return lambda position, kind, out: write_features(position, out.reshape(CARDS, -1))
    return lambda position, kind, out: (
        write_grid(position, out) if kind == GRID else _write_cards(position, out)
    )


overload(write_observation, jit_options={"_nrt": False, "forceinline": True})(_choose_by_dtype)


@helper
def _write_cards(position: Position, out: Any) -> None:
    table = position.cards.flat
    for cell in range(CARDS * _FIELDS):
        out[cell] = table[cell]


@large_helper
def write_grid(position: Position, out: Any) -> None:
    for cell in range(len(out)):
        out[cell] = NO_CARD
    for card in range(CARDS):
        if pile_of(position, card) != FOUNDATION:
            out[pile_of(position, card) * LONGEST_PILE + position.cards[card, DEPTH]] = card


@helper
def write_mask(position: Position, moves: Any, out: Any) -> None:
    if is_needle(position):
        _write_mask(moves, needle.TARGETS, out)
    else:
        _write_mask(moves, simple_simon.TARGETS, out)


@helper
def _write_mask(moves: Any, targets: int, out: Any) -> None:
    for action in range(CARDS * targets):
        out[action] = 0
    cards = 0
    for target in range(targets):
        cards |= moves[target]
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        for target in range(targets):
            out[card * targets + target] = (moves[target] >> card) & 1
