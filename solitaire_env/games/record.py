"""Turning a game's rules into the record that the kernels read."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import (
    ACES,
    CARDS,
    EVERY_CARD,
    IS_RED,
    KING,
    KINGS,
    NO_CARD,
    RANK,
    RANKS,
    SUIT,
)
from solitaire_env.engine import feature_fields
from solitaire_env.engine.card_sets import sets_by_card
from solitaire_env.engine.rules import MOVES, NO_FIELD, NO_PILE, rules_type
from solitaire_env.games.game import Game
from solitaire_env.runtime.wide import stored

# Whether the suits of two cards let the one land on the other.
BUILDS: dict[str, Callable[[Any, Any], Any]] = {
    "any-suit": lambda card, other: True,
    "same-suit": lambda card, other: SUIT[card] == SUIT[other],
    "alternate-colour": lambda card, other: IS_RED[card] != IS_RED[other],
}
EMPTY_COLUMN_TAKES = {"any": EVERY_CARD, "king": KINGS, "none": 0}


@functools.lru_cache(maxsize=64)
def rules_record(game: Game) -> NDArray[Any]:
    """An array of one record of rules, which is shared and must not be changed."""
    array = np.zeros(1, rules_type(game.rows))
    rules = array.view(np.recarray)[0]
    rules.columns = game.columns
    rules.targets = game.targets
    rules.gone = game.piles
    rules.reserve = game.columns if game.reserve != "none" else NO_PILE
    rules.cells = game.columns if game.reserve == "cells" else NO_PILE
    rules.stock = game.columns if game.reserve == "stock" else NO_PILE
    rules.talon = game.columns if game.has_talon else NO_PILE
    rules.landings = game.piles - game.has_talon
    rules.foundation = rules.landings if game.foundation == "card" else NO_PILE
    rules.move = MOVES.index(game.move)
    rules.reserve_limit = game.reserve_limit
    rules.fullest_reserve = game.fullest_reserve
    rules.ranks = game.ranks
    rules.move_limit = game.move_limit
    rules.deals = game.deals
    rules.deal_on_empty = game.deal_on_empty
    rules.table_fields = len(game.card_fields)
    rules.hides = game.has_unseen
    rules.most_face_down = max(game.face_down or [0])
    rules.draw = draw = game.draw or 1
    rules.draw_multiples = sum(1 << size for size in range(0, CARDS, draw))
    rules.dealt_depth = game.dealt_depth
    rules.grid_depth = game.grid_depth
    rules.dealt_to[: len(game.dealt_to)] = game.dealt_to

    rules.faces[: len(game.faces)] = game.faces
    for copies in filter(None, game.copies_of):
        rules.first_copy[[*copies]] = copies[0]
        rules.next_copy[[*copies]] = (*copies[1:], NO_CARD)
    _fill_in_sets(array, game)

    columns = {name: column for column, name in enumerate(game.features)}
    for group in feature_fields.GROUPS:
        if group.offset_key:
            array[group.offset_key] = columns.get(group.names[0], NO_FIELD)
    scales = np.array([[1 / feature_fields.DIVISORS[name] for name in game.features]] * game.rows)
    scales[:, feature_fields.RANK] = RANK[: game.rows] * (1 / KING)  # of a 1, for a card in play
    rules.feature_scales[: scales.size] = scales.ravel()
    return array


@functools.lru_cache(maxsize=64)
def lands_on(game: Game) -> NDArray[np.int64]:
    """For each face, and then for the floor of a column, the faces that may move onto it."""
    return np.append(_neighbours(game.build, -1), EMPTY_COLUMN_TAKES[game.empty])


@functools.lru_cache(maxsize=64)
def lies_on(game: Game) -> NDArray[np.int64]:
    """For each face, the faces that moves can leave on it."""
    faces = _neighbours(game.build, -1)
    return faces | _neighbours("same-suit", -1) if game.move == "same-suit-run" else faces


def _fill_in_sets(array: NDArray[Any], game: Game) -> None:
    as_field = int if game.copies == 1 else stored
    numbers = [sum(1 << card for card in copies) for copies in game.copies_of]

    def showing(faces: int) -> int:
        return sum(cards for face, cards in enumerate(numbers) if faces >> face & 1)

    deck = sum(1 << card for card in game.deck)
    founded = showing(EVERY_CARD) & ~deck
    if game.aces == "founded":
        founded |= ACES
    sets = {
        "deck": deck,
        "dealing": 1 << game.rows,
        "lowest": deck & showing(ACES << RANKS - game.ranks),
        "founded": founded,
        "dealt_face_down": _face_down_turns(game),
    }
    for name, cards in sets.items():
        array[name][0] = as_field(cards)
    wants_suits = game.move == "same-suit-run" or game.foundation == "suit"
    relations = {
        "lands_on": lands_on(game),
        "lies_on": lies_on(game),
        "joins": _neighbours("same-suit", -1),
        "parents": _neighbours(game.build, +1),
        "own_parents": _neighbours("same-suit" if wants_suits else game.build, +1),
    }
    for name, faces in relations.items():
        by_face = faces.tolist()
        if game.copies > 1:
            by_face = [showing(one) for one in by_face]
        for card, face in enumerate(game.faces[: game.rows + 1]):
            array[name][0, card] = as_field(by_face[face] if face < len(by_face) else 0)


def _face_down_turns(game: Game) -> int:
    counts = dict(enumerate(game.face_down or ()))
    return sum(
        1 << turn
        for turn, pile in enumerate(game.dealt_to)
        if game.dealt_to[:turn].count(pile) < counts.get(pile, 0)
    )


def _neighbours(build: str, ranks_up: int) -> NDArray[np.int64]:
    suits_fit = BUILDS[build]
    return sets_by_card(
        lambda card, other: (RANK[other] == RANK[card] + ranks_up) & suits_fit(card, other)
    )
