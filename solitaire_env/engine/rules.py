"""A game's rules, as the record that every kernel takes. `rules_record` fills it in."""

import functools
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARDS, SUITS
from solitaire_env.engine.arrays import RulesArray
from solitaire_env.engine.card_sets import set_dtype
from solitaire_env.engine.feature_fields import OFFSET_KEYS
from solitaire_env.runtime.jit import record

MOVE_LIMIT = 500  # and twice that with more than one deck of cards

MOST_COLUMNS = 13
MOST_PILES = MOST_COLUMNS + 1  # and the reserve
MOST_TARGETS = MOST_PILES + 1  # and the foundation
MOST_FEATURES = 48
NO_PILE = NO_FIELD = -1

MOVES = ("card", "same-suit-run", "run", "pile")
SINGLE_CARDS, SAME_SUIT_RUNS, BUILT_RUNS, PILES = range(len(MOVES))


def most_moves(rows: int) -> int:
    """With one empty column offered.

    Each card may move there, and each column's top card to the reserve. Each other column and the
    foundation take one card of each suit or, with copies, of each column.
    """
    return rows + (SUITS if rows == CARDS else MOST_COLUMNS) * MOST_COLUMNS + MOST_COLUMNS


@functools.cache
def rules_type(rows: int) -> np.dtype[Any]:
    """For a game whose table has this many rows of cards."""
    cards = set_dtype(rows)
    return record(
        [
            ("columns", np.int64),
            ("targets", np.int64),
            ("landings", np.int64),  # how many of the targets are piles
            # Pile numbers. The last five are NO_PILE in a game that lacks them.
            ("gone", np.int64),  # of a card that has left, and so the number of piles
            ("reserve", np.int64),
            ("cells", np.int64),  # the reserve, if it is made of cells
            ("stock", np.int64),  # the reserve, if it is a stock
            ("talon", np.int64),  # the reserve, if it is a talon
            ("foundation", np.int64),  # the target, if cards go there one by one
            ("move", np.int64),  # of MOVES
            ("reserve_limit", np.int64),
            ("fullest_reserve", np.int64),
            ("deck", cards),  # the set of cards that the game is played with
            ("dealing", cards),  # the set of the card after the last, which stands for a deal
            ("ranks", np.int64),
            ("lowest", cards),  # the set of the deck's cards of its lowest rank
            ("founded", cards),  # the set that starts on the foundations, with all outside the deck
            ("table_fields", np.int64),  # of the "cards" observation
            ("move_limit", np.int64),
            ("deals", np.int64),  # how many a full talon makes
            ("deal_on_empty", np.int64),
            ("hides", np.int64),  # whether face-down cards in the columns and in a talon are unseen
            ("most_face_down", np.int64),  # in one column
            ("dealt_face_down", cards),  # the set of the deal's turns that lay a card face down
            ("draw", np.int64),
            ("draw_multiples", np.int64),  # as a set of numbers
            ("dealt_depth", np.int64),  # of the longest dealt column
            ("grid_depth", np.int64),
            # For each card, and then for the floor of a column, a set of cards:
            ("lands_on", cards, (rows + 1,)),  # those that may move onto it
            ("lies_on", cards, (rows + 1,)),  # those that play can leave on it
            ("joins", cards, (rows + 1,)),  # those that are one rank lower in its suit
            ("parents", cards, (rows + 1,)),  # those that it may move onto
            ("own_parents", cards, (rows + 1,)),  # those that it is best placed on
            ("dealt_to", np.uint8, (rows,)),
            ("faces", np.uint8, (rows + 2,)),
            ("first_copy", np.uint8, (rows,)),  # of each card's face
            ("next_copy", np.uint8, (rows,)),  # or NO_CARD
            # Where each group of fields starts in "features", or NO_FIELD:
            *((key, np.int64) for key in OFFSET_KEYS),
            ("feature_scales", np.float32, (rows * MOST_FEATURES,)),
        ]
    )


Rules: TypeAlias = Any  # one such record


def rows_of(rules: RulesArray) -> int:
    return len(rules["dealt_to"][0])
