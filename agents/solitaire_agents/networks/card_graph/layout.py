"""The network's weights and wiring, shared by its compiled and its torch form."""

from typing import Any, NamedTuple

import numpy as np

from solitaire_agents.networks.card_graph.compiled.layers import round_up
from solitaire_agents.networks.card_graph.compiled.simd import WIDTH_STEP
from solitaire_env.cards import CARDS, IS_RED, KING, NO_CARD, RANK, RANKS
from solitaire_env.engine.features import INDEX_FIELDS
from solitaire_env.games.game import Game
from solitaire_env.spaces import observation_layout

FIRST_INPUT = len(INDEX_FIELDS)

# In a round, a card hears from five cards, from the groups of cards one rank up and one rank
# down, and from its pile. Each link has a matrix.
ITSELF, CARD_BELOW, CARD_ABOVE, SUIT_UP, SUIT_DOWN, RANK_UP, RANK_DOWN, OWN_PILE = range(8)
LINKS = OWN_PILE + 1
# A move is scored from three cards and the kind of its target.
MOVED, LANDED_ON, UNCOVERED = range(3)
MOVE_KINDS = OTHER_SUIT, SAME_SUIT, EMPTY_COLUMN, TO_RESERVE, TO_FOUNDATION = range(5)

GROUP_SCALE, POSITION_SCALE = 1 / 4, 1 / 16  # of the sums over a group, and over all cards

_CARDS = np.arange(CARDS)
NEXT_IN_SUIT = np.where(RANK[:CARDS] < KING, _CARDS + 1, NO_CARD)
PREVIOUS_IN_SUIT = np.where(RANK[:CARDS] > 0, _CARDS - 1, NO_CARD)

# By game: each card's rank group, and each group's neighbours one rank up and one rank down.
# Needle builds in alternate colours, so it splits each rank in two.
NO_GROUP = 2 * RANKS
GROUP_OF = np.array([RANK[:CARDS], RANK[:CARDS] + RANKS * IS_RED[:CARDS]])
GROUP_LINKS = np.array(
    [
        [
            [
                (1 - colour) * RANKS * split + other if 0 <= other < RANKS else NO_GROUP
                for other in (rank + 1, rank - 1)
            ]
            for colour in (0, 1)
            for rank in range(RANKS)
        ]
        for split in (0, 1)
    ]
)


class Weights(NamedTuple):
    """Float32 arrays or tensors. Matrices are `[link, in, out]`; the rest are rows of vectors."""

    embedding: Any
    embedding_bias: Any
    no_card: Any  # a stand-in for a card that is not there, for each round and for the moves
    rounds: Any  # a set of matrices for each round
    round_bias: Any
    position: Any
    position_bias: Any
    value: Any
    value_bias: Any
    value_out: Any
    context: Any
    move: Any
    move_kind: Any
    choice: Any
    choice_bias: Any
    choice_out: Any


MATRICES = ("embedding", "rounds", "position", "value", "context", "move", "choice")


def weight_shapes(game: Game, rounds: int, width: int) -> Weights:
    if rounds < 1 or width < WIDTH_STEP or width % WIDTH_STEP:
        raise ValueError(
            f"a network needs at least one round and a width that is a multiple of {WIDTH_STEP}, "
            f"not {rounds} rounds of width {width}"
        )
    inputs = round_up(observation_layout(game.name, "features").shape[1] - FIRST_INPUT)
    wide = 2 * width
    return Weights(
        embedding=(1, inputs, width),
        embedding_bias=(1, width),
        no_card=(rounds + 1, width),
        rounds=(rounds, LINKS, width, width),
        round_bias=(rounds, width),
        position=(2, width, wide),
        position_bias=(1, wide),
        value=(1, wide, wide),
        value_bias=(1, wide),
        value_out=(1, wide),
        context=(1, wide, wide),
        move=(3, width, wide),
        move_kind=(len(MOVE_KINDS), wide),
        choice=(1, wide, width),
        choice_bias=(1, width),
        choice_out=(1, width),
    )
