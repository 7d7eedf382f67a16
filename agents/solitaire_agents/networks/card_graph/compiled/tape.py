"""Where the compiled network keeps what it computes for each position."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from solitaire_agents.networks.card_graph.layout import (
    NO_GROUP,
    RANK_UP,
    ROW_BLOCK,
    Weights,
    Wiring,
    round_up,
)
from solitaire_env.cards import TWO_DECKS
from solitaire_env.engine.rules import MOST_PILES, MOST_TARGETS
from solitaire_env.runtime.memory import aligned_zeros

# The rows of a table of nodes: the cards in play, packed from row 0, then no card, then the sums
# over each rank group and each pile. After the last round, the first two sums are over all the
# cards and over the movable ones.
NO_CARD_ROW = round_up(TWO_DECKS)
GROUP_ROWS = NO_CARD_ROW + 1
PILE_ROWS = GROUP_ROWS + round_up(NO_GROUP + 1)
NODE_ROWS = PILE_ROWS + round_up(MOST_PILES + 2)  # with the unseen cards' pile
ALL_CARDS_ROW = GROUP_ROWS
MOVABLE_CARDS_ROW = GROUP_ROWS + 1

# Links that are the same for every position.
PILE_LINKS = np.arange(PILE_ROWS, NODE_ROWS, dtype=np.int16)[:, None]
POSITION_LINKS = np.array([[ALL_CARDS_ROW, MOVABLE_CARDS_ROW]] * ROW_BLOCK, np.int16)

# The columns of `Tape.cards`, after a card's links, and of `Tape.moves`, after a move's.
CARD_GROUP, CARD_PILE, CARD_MOVABLE, CARD_COLUMNS = range(RANK_UP, RANK_UP + 4)
MOVE_KIND, MOVE_SPLITS, MOVE_COLUMNS = range(3, 6)
# The layers of `Tape.head`.
POSITION, VALUE, CONTEXT = range(3)


class Tape(NamedTuple):
    """Arrays with a first axis of pages: a page holds the workings for one position."""

    card_count: Any
    cards: Any
    row_of: Any  # each card's row, and then each pile's top card
    inputs: Any
    nodes: Any  # before each round, and after the last
    head: Any
    moves: Any
    move_layer: Any
    choice_layer: Any
    # With no axis of pages: constants, which Numba would take for a type of their own if global.
    wiring: Wiring
    own_rows: Any
    rank_links: Any
    pile_links: Any
    position_links: Any


def new_tape(
    weights: Weights,
    wiring: Wiring,
    pages: int,
    most_moves: int,
    allocate: Callable[[tuple[int, ...], np.dtype[Any]], Any] = aligned_zeros,
) -> Tape:
    """A tape whose floats, which need not be zeroed, come from one call of `allocate`."""
    rounds, _, width, _ = weights.rounds.shape
    moves = round_up(max(most_moves, 1))
    rows = round_up(len(wiring.group_of))
    shapes = {
        "inputs": (pages, rows, weights.embedding.shape[1]),
        "nodes": (pages, rounds + 1, NODE_ROWS, width),
        "head": (pages, CONTEXT + 1, ROW_BLOCK, 2 * width),
        "move_layer": (pages, moves, 2 * width),
        "choice_layer": (pages, moves, width),
    }
    block = allocate((sum(map(math.prod, shapes.values())),), np.dtype(np.float32))
    rank_links = np.full((PILE_ROWS - GROUP_ROWS, 2), GROUP_ROWS + NO_GROUP, np.int16)
    rank_links[:NO_GROUP] = GROUP_ROWS + wiring.group_links
    return Tape(
        card_count=np.zeros(pages, np.int64),
        cards=np.zeros((pages, rows, CARD_COLUMNS), np.int16),
        row_of=np.zeros((pages, TWO_DECKS + 1 + MOST_TARGETS + 1), np.int16),
        moves=np.zeros((pages, moves, MOVE_COLUMNS), np.int16),
        own_rows=np.arange(max(moves, rows), dtype=np.int16)[:, None],
        wiring=wiring,
        rank_links=rank_links,
        pile_links=PILE_LINKS,
        position_links=POSITION_LINKS,
        **dict(zip(shapes, carve(block, shapes.values()), strict=True)),
    )


def carve(block: Any, shapes: Iterable[tuple[int, ...]]) -> list[Any]:
    """Arrays of these shapes, laid end to end in the flat array `block`."""
    arrays = []
    start = 0
    for shape in shapes:
        stop = start + math.prod(shape)
        arrays.append(block[start:stop].reshape(shape))
        start = stop
    return arrays
