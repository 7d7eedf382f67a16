"""Rules drawn at random, for training an agent that plays any."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from solitaire_env.cards import CARDS, SUITS
from solitaire_env.games import Game, find_game

T = TypeVar("T")

# Never drawn, however they are dealt, so that they show how an agent plays games new to it.
_HELD_OUT_KEYS = ("columns", "build", "move", "empty", "reserve", "reserve_limit", "foundation")
HELD_OUT = {
    "canister": (8, "any-suit", "run", "any", "none", 0, "card"),
    "king-albert": (9, "alternate-colour", "card", "any", "cells", 0, "card"),
    "lucky-thirteen": (13, "any-suit", "card", "none", "none", 0, "card"),
    "pitchfork": (9, "alternate-colour", "card", "any", "stack", 0, "card"),
    "wildflower": (6, "any-suit", "same-suit-run", "any", "cells", 0, "card"),
}

# How much room each rule gives a player, in columns. Games with too little are seldom won, and
# those with too much are won by any play, so neither teaches much. FreeCell has 12.
_ROOM = {
    "build": {"any-suit": 2.5, "alternate-colour": 0.0, "same-suit": -1.5},
    "move": {"card": 0.0, "same-suit-run": 0.3, "run": 0.8},
    "empty": {"any": 0.0, "king": -2.0, "none": -3.5},
    "foundation": {"card": 0.0, "suit": -1.8},
}
_LEAST_ROOM, _MOST_ROOM = 10.0, 12.8


def random_game(rng: np.random.Generator) -> Game:
    while True:
        game = _any_game(rng)
        is_held_out = tuple(game.rules[key] for key in _HELD_OUT_KEYS) in HELD_OUT.values()
        if _LEAST_ROOM <= _room(game) <= _MOST_ROOM and not is_held_out:
            return game


def _room(game: Game) -> float:
    dealt = game.dealt_to.count(game.columns)
    if game.reserve == "cells":
        reserve = game.reserve_limit + 0.2 * max(dealt - game.reserve_limit, 0)
    else:
        reserve = 0.25 * game.reserve_limit + 0.1 * dealt
    return game.columns + reserve + sum(room[game.rules[key]] for key, room in _ROOM.items())


def _any_game(rng: np.random.Generator) -> Game:
    def pick(weights: Mapping[T, int]) -> T:
        chances = np.array(list(weights.values()))
        return list(weights)[rng.choice(len(weights), p=chances / chances.sum())]

    rules: dict[str, Any] = {
        "name": "random",
        "columns": int(rng.integers(4, 14)),
        "build": pick({"any-suit": 2, "alternate-colour": 2, "same-suit": 1}),
        "move": pick({"card": 2, "same-suit-run": 1, "run": 1}),
        "empty": pick({"any": 5, "king": 1, "none": 1}),
        "reserve": pick({"none": 1, "stack": 1, "cells": 1}),
    }
    if rules["build"] != "alternate-colour" and rules["move"] != "card":  # else no suit is built
        rules["foundation"] = pick({"card": 3, "suit": 1})
    if rules.get("foundation") != "suit":
        rules["aces"] = pick({"dealt": 6, "founded": 1})
    in_reserve = 0
    if rules["reserve"] != "none":
        most = 20 if rules["reserve"] == "stack" else 6
        limit = rules["reserve_limit"] = pick({0: 1, int(rng.integers(1, most + 1)): 2})
        in_reserve = int(rng.integers(0, min(limit, 10) + 1) if limit else rng.integers(3, 21))

    # Columns of even length, in steps, or of any lengths, of which one may be empty.
    columns = rules["columns"]
    shapes = [np.ones(columns), np.arange(columns) + 1.0, rng.permutation(columns) + rng.random()]
    ends = shapes[pick({0: 3, 1: 1, 2: 1})].cumsum()
    cards = CARDS - in_reserve
    if rules.get("aces") == "founded":
        cards -= SUITS
    piles = 1 + np.searchsorted(ends / ends[-1], (np.arange(cards) + 0.5) / cards)
    return find_game(rules | {"deal": ["R"] * in_reserve + piles.tolist()})
