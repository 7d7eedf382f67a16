"""A game's rules, as the record that every kernel takes. `rules_record` fills it in."""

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
MOST_FEATURES = 48
NO_PILE = NO_FIELD = -1

MOVES = ("card", "same-suit-run", "run", "pile")
SINGLE_CARDS, SAME_SUIT_RUNS, BUILT_RUNS, PILES = range(len(MOVES))

RULES = record(
    [
        ("columns", np.int64),
        ("targets", np.int64),
        # Pile numbers. The last four are NO_PILE in a game that lacks them.
        ("gone", np.int64),  # of a card that has left, and so the number of piles
        ("reserve", np.int64),
        ("cells", np.int64),  # the reserve, if it is made of cells
        ("stock", np.int64),  # the reserve, if it is a stock
        ("foundation", np.int64),  # the target, if cards go there one by one
        ("move", np.int64),  # of MOVES
        ("reserve_limit", np.int64),
        ("fullest_reserve", np.int64),
        ("deck", np.int64),  # the set of cards that the game is played with
        ("ranks", np.int64),
        ("lowest", np.int64),  # the set of the deck's cards of its lowest rank
        ("founded", np.int64),  # the set that starts on the foundations, with all outside the deck
        ("table_fields", np.int64),  # of the "cards" observation
        ("is_open", np.int64),  # whether there are no face-down cards, stock or moves of piles
        ("hides", np.int64),  # whether face-down cards in the columns are unseen
        ("most_face_down", np.int64),  # in one column
        ("dealt_face_down", np.int64),  # the set of the deal's turns that lay a card face down
        ("draw", np.int64),
        ("draw_multiples", np.int64),  # as a set of numbers
        ("dealt_depth", np.int64),  # of the longest dealt column
        ("grid_depth", np.int64),
        # For each card, and then for the floor of a column, a set of cards:
        ("lands_on", np.int64, (CARDS + 1,)),  # those that may move onto it
        ("lies_on", np.int64, (CARDS + 1,)),  # those that play can leave on it
        ("parents", np.int64, (CARDS + 1,)),  # those that it may move onto
        ("own_parents", np.int64, (CARDS + 1,)),  # those that it is best placed on
        ("dealt_to", np.uint8, (CARDS,)),
        # Where each group of fields starts in "features", or NO_FIELD:
        ("foundation_feature", np.int64),
        ("face_down_feature", np.int64),
        ("stock_feature", np.int64),
        ("feature_scales", np.float32, (CARDS * MOST_FEATURES,)),
    ]
)
Rules: TypeAlias = Any  # one RULES record
