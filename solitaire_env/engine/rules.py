"""A game's rules, as the record that every kernel takes. `Game.record` fills it in."""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARDS, SUITS
from solitaire_env.runtime.jit import record

MOVE_LIMIT = 500

MOST_COLUMNS = 13
MOST_PILES = MOST_COLUMNS + 1  # and the reserve
MOST_TARGETS = MOST_PILES + 1  # and the foundation
# With one empty column offered, each card may move there, one of each suit to each other column
# and to the foundation, and each column's top card to the reserve.
MOST_MOVES = CARDS + SUITS * MOST_COLUMNS + MOST_COLUMNS
MOST_FEATURES = 30
NO_PILE = -1

MOVES = ("card", "same-suit-run", "run")
SINGLE_CARDS, SAME_SUIT_RUNS, BUILT_RUNS = range(len(MOVES))

RULES = record(
    [
        ("columns", np.int64),
        ("targets", np.int64),
        # Pile numbers. The last three are NO_PILE in a game that lacks them.
        ("gone", np.int64),  # of a card that has left, and so the number of piles
        ("reserve", np.int64),
        ("cells", np.int64),  # the reserve, if it is made of cells
        ("foundation", np.int64),  # the target, if cards go there one by one
        ("move", np.int64),  # of MOVES
        ("reserve_limit", np.int64),
        ("fullest_reserve", np.int64),
        ("founded", np.int64),  # the set of cards that start on the foundations
        ("dealt_depth", np.int64),  # of the longest dealt column
        ("grid_depth", np.int64),
        # For each card, and then for the floor of a column, a set of cards:
        ("lands_on", np.int64, (CARDS + 1,)),  # those that may move onto it
        ("lies_on", np.int64, (CARDS + 1,)),  # those that play can leave on it
        ("parents", np.int64, (CARDS + 1,)),  # those that it may move onto
        ("own_parents", np.int64, (CARDS + 1,)),  # those that it is best placed on
        ("dealt_to", np.uint8, (CARDS,)),
        ("foundation_feature", np.int64),  # where the foundations' fields start
        ("feature_scales", np.float32, (CARDS * MOST_FEATURES,)),
    ]
)
Rules: TypeAlias = Any  # one RULES record
