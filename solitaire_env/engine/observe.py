"""Writing a position's observation and action mask into flat arrays."""

import numpy as np
from numba import types
from numba.extending import overload

from solitaire_env.cards import CARDS, NO_CARD, RANKS, SECOND_DECK, SUITS, UNSEEN
from solitaire_env.engine.arrays import FeatureBytes, Mask, MoveSets, Observation
from solitaire_env.engine.card_sets import (
    card_rows,
    first_card,
    holds,
    only,
)
from solitaire_env.engine.features import write_features
from solitaire_env.engine.position import FACE_DOWN, Position, depth_of, pile_of
from solitaire_env.engine.rules import NO_PILE, Rules
from solitaire_env.engine.view import unseen_cards, view_of
from solitaire_env.runtime.jit import as_int, helper, large_helper
from solitaire_env.runtime.stack import scratch_like

OBSERVATIONS = ("cards", "grid", "features")
CARD_TABLE, GRID, FEATURES = range(len(OBSERVATIONS))


@helper
def write_observation(
    position: Position, rules: Rules, kind: int, cache: FeatureBytes, changed: int, out: Observation
) -> None:
    """Write what the player sees. `cache` and `changed` are those of `write_features`."""
    _write_kind(position, rules, kind, cache, changed, out)


def _write_kind(
    position: Position, rules: Rules, kind: int, cache: FeatureBytes, changed: int, out: Observation
) -> None:
    if kind == FEATURES:
        _write_floats(position, rules, cache, changed, out)
    else:
        _write_indices(position, rules, kind, out)


def _choose_by_dtype(position, rules, kind, cache, changed, out):  # type: ignore[no-untyped-def]
    """Compile only the writers that suit the array, which shortens a cold start."""
    if out.dtype == types.float32:
        return lambda position, rules, kind, cache, changed, out: _write_floats(
            position, rules, cache, changed, out
        )
    return lambda position, rules, kind, cache, changed, out: _write_indices(
        position, rules, kind, out
    )


overload(_write_kind, jit_options={"_nrt": False, "forceinline": True})(_choose_by_dtype)


@helper
def _write_floats(
    position: Position, rules: Rules, cache: FeatureBytes, changed: int, out: Observation
) -> None:
    write_features(view_of(position, rules, scratch_like(position)), rules, cache, changed, out)


@helper
def _write_indices(position: Position, rules: Rules, kind: int, out: Observation) -> None:
    if kind == CARD_TABLE and rules.table_fields == FACE_DOWN:  # no card can be unseen
        write_cards(position, rules, out)
        return
    view = view_of(position, rules, scratch_like(position))
    if kind == GRID:
        _write_grid(view, rules, out)
    else:
        write_cards(view, rules, out)


@helper
def write_cards(position: Position, rules: Rules, out: Observation) -> None:
    """The table of a position, or of a view."""
    if rules.table_fields > FACE_DOWN:
        _write_cards_with_face_down(position, out)
        return
    table = position.cards.flat
    for cell in range(card_rows(position) * FACE_DOWN):
        out[cell] = table[cell]


@helper
def _write_cards_with_face_down(position: Position, out: Observation) -> None:
    table = position.cards
    face_down = position.face_down
    for card in range(card_rows(position)):
        row = table[card, 0], table[card, 1], table[card, 2], table[card, 3]  # one load, one store
        first = card * (FACE_DOWN + 1)
        out[first], out[first + 1], out[first + 2], out[first + 3] = row
        out[first + FACE_DOWN] = holds(face_down, card)


@large_helper
def _write_grid(view: Position, rules: Rules, out: Observation) -> None:
    """Where cards can be face down, each pile's row ends with how many are."""
    has_counts = rules.table_fields > FACE_DOWN
    width = rules.grid_depth + has_counts
    cells = 0
    cells_pile = rules.cells
    for cell in range(len(out)):
        out[cell] = NO_CARD
    cards = view.in_play & ~unseen_cards(view, rules)
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        pile = pile_of(view, card)
        out[pile * width + (cells if pile == cells_pile else depth_of(view, card))] = card
        cells += pile == cells_pile
    if has_counts:
        for pile in range(rules.gone):
            face_down = 0
            for cell in range(pile * width, pile * width + as_int(view.height[pile])):
                out[cell] = UNSEEN if out[cell] == NO_CARD else out[cell]
                face_down += out[cell] == UNSEEN or holds(view.face_down, as_int(out[cell]))
            out[pile * width + rules.grid_depth] = face_down
    if len(out) > rules.gone * width:  # a last row, with each foundation's top card
        cards = rules.deck & ~view.in_play
        out[-1] = 0 if has_counts else NO_CARD
        while cards:
            card = first_card(cards)
            cards &= cards - 1
            suit = SUITS * (card // SECOND_DECK) + card % SECOND_DECK // RANKS
            out[rules.gone * width + suit] = card
    if card_rows(view) != CARDS:  # with copies, the grid shows faces
        for pile in range(rules.gone + 1):
            for cell in range(pile * width, pile * width + rules.grid_depth):
                out[cell] = rules.faces[out[cell]]


@helper
def keep_allowed(rules: Rules, mask: Mask, moves: MoveSets) -> None:
    """Drop the moves that a mask does not allow."""
    for target in range(rules.targets):
        cards = moves[target]
        while cards:
            rest = cards & (cards - 1)
            if not mask[first_card(cards) * rules.targets + target]:
                moves[target] ^= cards ^ rest
            cards = rest


@helper
def write_mask(rules: Rules, moves: MoveSets, out: Mask) -> None:
    targets = rules.targets
    last = only(rules, card_rows(rules) - 1)
    for action in range(card_rows(rules) * targets):
        out[action] = 0
    for target in range(targets):
        # Most targets take one card or none, and writing that needs no branch to mispredict.
        cards = moves[target]
        out[np.uint16(first_card(cards | last) * targets + target)] = cards != 0
        cards &= cards - 1
        while cards:
            out[np.uint16(first_card(cards) * targets + target)] = 1
            cards &= cards - 1
    if rules.talon != NO_PILE:  # a deal alone was taken for a move of the last card
        for card in card_rows(rules) - 1, card_rows(rules):
            out[card * targets] = holds(moves[0], card)
