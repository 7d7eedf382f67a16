"""Turning a game's rules into the record that the kernels read."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import ACES, CARDS, EVERY_CARD, IS_RED, KINGS, RANK, SUIT
from solitaire_env.engine import features
from solitaire_env.engine.card_sets import sets_by_card
from solitaire_env.engine.rules import MOVES, NO_PILE, RULES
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
    rules.foundation = game.piles if game.foundation == "card" else NO_PILE
    rules.move = MOVES.index(game.move)
    rules.reserve_limit, rules.fullest_reserve = game.reserve_limit, game.fullest_reserve
    rules.founded = ACES if game.aces == "founded" else 0
    rules.dealt_depth, rules.grid_depth = game.dealt_depth, game.grid_depth
    rules.dealt_to[: len(game.dealt_to)] = game.dealt_to

    suited_runs = game.move == "same-suit-run"
    rules.lands_on = [*_neighbours(game.build, -1), EMPTY_COLUMN_TAKES[game.empty]]
    rules.lies_on[:CARDS] = rules.lands_on[:CARDS] | _neighbours("same-suit", -1) * suited_runs
    rules.parents[:CARDS] = _neighbours(game.build, +1)
    wants_suits = suited_runs or game.foundation == "suit"
    rules.own_parents[:CARDS] = _neighbours("same-suit" if wants_suits else game.build, +1)

    rules.foundation_feature = len(game.features) - len(features.FOUNDATION_FIELDS)
    scales = [1 / features.DIVISORS.get(name, 1) for name in game.features] * CARDS
    rules.feature_scales[: len(scales)] = scales
    return array


def _neighbours(build: str, ranks_up: int) -> NDArray[np.int64]:
    suits_fit = BUILDS[build]
    return sets_by_card(
        lambda card, other: (RANK[other] == RANK[card] + ranks_up) & suits_fit(card, other)
    )
