"""Writing a position's observation and action mask into flat arrays."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from solitaire_env.cards import CARDS, NO_CARD
from solitaire_env.engine.card_sets import first_card
from solitaire_env.engine.features import write_features
from solitaire_env.engine.position import CARD_CELLS, Position, depth_of, pile_of
from solitaire_env.engine.rules import Rules
from solitaire_env.runtime.jit import helper, large_helper

OBSERVATIONS = ("cards", "grid", "features")
CARD_TABLE, GRID, FEATURES = range(len(OBSERVATIONS))

_LAST_CARD = 1 << (CARDS - 1)


def write_observation(
    position: Position, rules: Rules, kind: int, notes: Any, changed: int, out: Any
) -> None:
    """`notes` and `changed` are those of `write_features`."""
    if kind == FEATURES:
        write_features(position, rules, notes, changed, out)
    else:
        _write_indices(position, rules, kind, out)


def _choose_by_dtype(position, rules, kind, notes, changed, out):  # type: ignore[no-untyped-def]
    """Compile only the writers that suit the array, which shortens a cold start."""
    if out.dtype == types.float32:
        return lambda position, rules, kind, notes, changed, out: write_features(
            position, rules, notes, changed, out
        )
    return lambda position, rules, kind, notes, changed, out: _write_indices(
        position, rules, kind, out
    )


overload(write_observation, jit_options={"_nrt": False, "forceinline": True})(_choose_by_dtype)


@helper
def _write_indices(position: Position, rules: Rules, kind: int, out: Any) -> None:
    if kind == GRID:
        _write_grid(position, rules, out)
    else:
        write_cards(position, out)


@helper
def write_cards(position: Position, out: Any) -> None:
    table = position.cards.flat
    for cell in range(CARD_CELLS):
        out[cell] = table[cell]


@large_helper
def _write_grid(position: Position, rules: Rules, out: Any) -> None:
    for cell in range(len(out)):
        out[cell] = NO_CARD
    cards, cells, grid_depth, cells_pile = position.in_play, 0, rules.grid_depth, rules.cells
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        pile = pile_of(position, card)
        out[pile * grid_depth + (cells if pile == cells_pile else depth_of(position, card))] = card
        cells += pile == cells_pile


@helper
def write_mask(rules: Rules, moves: Any, out: Any) -> None:
    targets = rules.targets
    for action in range(CARDS * targets):
        out[action] = 0
    for target in range(targets):
        # Most targets take one card or none, and writing that needs no branch to mispredict.
        cards = moves[target]
        out[np.uint16(first_card(cards | _LAST_CARD) * targets + target)] = cards != 0
        cards &= cards - 1
        while cards:
            out[np.uint16(first_card(cards) * targets + target)] = 1
            cards &= cards - 1
