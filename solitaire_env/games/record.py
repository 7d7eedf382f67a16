"""Turning a game's rules into the record that the kernels read."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import ACES, CARDS, EVERY_CARD, IS_RED, KINGS, RANK, RANKS, SUIT
from solitaire_env.engine import covered_features, features
from solitaire_env.engine.card_sets import sets_by_card
from solitaire_env.engine.rules import MOVES, NO_FIELD, NO_PILE, RULES
from solitaire_env.games.game import Game

# Whether the suits of two cards let the one land on the other.
BUILDS: dict[str, Callable[[Any, Any], Any]] = {
    "any-suit": lambda card, other: True,
    "same-suit": lambda card, other: SUIT[card] == SUIT[other],
    "alternate-colour": lambda card, other: IS_RED[card] != IS_RED[other],
}
EMPTY_COLUMN_TAKES = {"any": EVERY_CARD, "king": KINGS, "none": 0}


@functools.lru_cache(maxsize=64)
def rules_record(game: Game) -> NDArray[Any]:
    """An array of one RULES record, which is shared and must not be changed."""
    array = np.zeros(1, RULES)
    rules = array.view(np.recarray)[0]
    rules.columns, rules.targets, rules.gone = game.columns, game.targets, game.piles
    rules.reserve = game.columns if game.reserve != "none" else NO_PILE
    rules.cells = game.columns if game.reserve == "cells" else NO_PILE
    rules.stock = game.columns if game.reserve == "stock" else NO_PILE
    rules.foundation = game.piles if game.foundation == "card" else NO_PILE
    rules.move = MOVES.index(game.move)
    rules.reserve_limit, rules.fullest_reserve = game.reserve_limit, game.fullest_reserve
    rules.deck, rules.ranks = (deck := sum(1 << card for card in game.deck)), game.ranks
    rules.lowest = deck & ACES << RANKS - game.ranks
    rules.founded = EVERY_CARD & ~deck | ACES * (game.aces == "founded")
    rules.table_fields, rules.hides = len(game.card_fields), game.has_unseen
    rules.is_open = game.is_open
    rules.most_face_down, rules.dealt_face_down = max(game.face_down or [0]), _face_down_turns(game)
    rules.draw = draw = game.draw or 1
    rules.draw_multiples = sum(1 << size for size in range(0, CARDS, draw))
    rules.dealt_depth, rules.grid_depth = game.dealt_depth, game.grid_depth
    rules.dealt_to[: len(game.dealt_to)] = game.dealt_to

    suited_runs = game.move == "same-suit-run"
    rules.lands_on = [*_neighbours(game.build, -1), EMPTY_COLUMN_TAKES[game.empty]]
    rules.lies_on[:CARDS] = rules.lands_on[:CARDS] | _neighbours("same-suit", -1) * suited_runs
    rules.parents[:CARDS] = _neighbours(game.build, +1)
    wants_suits = suited_runs or game.foundation == "suit"
    rules.own_parents[:CARDS] = _neighbours("same-suit" if wants_suits else game.build, +1)

    starts = {name: field for field, name in enumerate(game.features)}
    rules.foundation_feature = starts.get(features.FOUNDATION_FIELDS[0], NO_FIELD)
    rules.face_down_feature = starts.get(covered_features.FACE_DOWN_FIELDS[0], NO_FIELD)
    rules.stock_feature = starts.get(covered_features.STOCK_FIELDS[0], NO_FIELD)
    scales = [1 / features.DIVISORS.get(name, 1) for name in game.features] * CARDS
    rules.feature_scales[: len(scales)] = scales
    return array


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
