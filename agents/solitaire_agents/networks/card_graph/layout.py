"""The network's weights and wiring, shared by its torch and its compiled form."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from solitaire_env.cards import CARDS, IS_RED, KING, NO_CARD, RANK, RANKS
from solitaire_env.engine import feature_fields as field
from solitaire_env.errors import BadValueError

if TYPE_CHECKING:
    from solitaire_env.games import Game

# The columns of the "features" observation that wire the cards together, and the first input.
PILE_FIELD = field.PILE
BELOW_FIELD = field.BELOW
ABOVE_FIELD = field.ABOVE
MOVABLE_FIELD = field.IS_MOVABLE
FIRST_INPUT = len(field.INDEX_NAMES)

# In a round, a card gets messages from five cards, from the groups of cards one rank up and one
# rank down, and from its pile. Each link has a matrix.
ITSELF, CARD_BELOW, CARD_ABOVE, SUIT_UP, SUIT_DOWN, RANK_UP, RANK_DOWN, OWN_PILE = range(8)
LINKS = OWN_PILE + 1
# A move is scored from three cards and the kind of its target.
MOVED, LANDED_ON, UNCOVERED = range(3)
MOVE_KINDS = OTHER_SUIT, SAME_SUIT, EMPTY_COLUMN, TO_RESERVE, TO_FOUNDATION = range(5)

GROUP_SCALE = 1 / 4  # of the sum over a group
POSITION_SCALE = 1 / 16  # of the sum over all cards
NO_GROUP = 2 * RANKS
MASKED = -1e8  # the logit of an action that is not allowed
# In games like Spider most moves split a suit's run, and few of those help. One that builds no
# longer run starts with this much less of a logit, which learning can overrule.
SPLIT_COST = 5.0
WIDTH_STEP, ROW_BLOCK = 32, 4  # what the compiled form works in


class Wiring(NamedTuple):
    """All that the network takes from a game's rules."""

    columns: int
    piles: int  # which is also the pile number of a card that has left
    last_pile: int  # the highest pile number: one more, where the unseen cards are nodes
    inputs: int  # how many fields are no indices
    # In a game like Spider, the field `run_below`, and else 0. Such a game's unseen cards are no
    # nodes, and its observation gives the links within a suit, after the inputs.
    run_field: int
    targets: int
    stacks: int  # the piles that have a top card to land on
    groups: int
    foundation: int  # the target, or one past the last
    suit_of: Any  # of each card's face
    suit_links: Any  # each card's neighbours in its suit, one rank up and one rank down
    group_of: Any  # each card's rank group
    group_links: Any  # each group's neighbours, one rank up and one rank down


def input_fields(features: tuple[str, ...]) -> list[str]:
    return [name for name in features if name not in field.INDEX_NAMES + field.LINK_NAMES]


@functools.lru_cache(maxsize=64)
def wiring_of(game: "Game") -> Wiring:
    """Where cards build in alternate colours, each rank is split in two groups."""
    split = game.build == "alternate-colour"
    links = [
        [
            (1 - colour) * RANKS * split + other if 0 <= other < RANKS else NO_GROUP
            for other in (rank + 1, rank - 1)
        ]
        for colour in (0, 1)
        for rank in range(RANKS)
    ]
    stacks = game.columns + (game.reserve == "stack")
    cards = np.arange(game.rows)
    ranks = RANK[: game.rows]
    faces = np.array(game.faces)
    group_of = ranks + RANKS * split * IS_RED[faces[: game.rows] % CARDS]
    suit_links = np.where([ranks < KING, ranks > 0], [cards + 1, cards - 1], NO_CARD)
    return Wiring(
        game.columns,
        game.piles,
        game.piles + (game.has_unseen and not game.is_like_spider),
        len(input_fields(game.features)),
        game.features.index("run_below") if game.is_like_spider else 0,
        game.targets,
        stacks,
        RANKS * (1 + split),
        game.targets - (game.foundation == "card"),
        faces // RANKS,
        suit_links,
        group_of,
        np.array(links),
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


def round_up(rows: int) -> int:
    return -(-rows // ROW_BLOCK) * ROW_BLOCK


def weight_shapes(features: tuple[str, ...], rounds: int, width: int) -> Weights:
    """For a `"features"` observation with these fields."""
    if rounds < 1 or width < WIDTH_STEP or width % WIDTH_STEP:
        raise BadValueError(
            f"a network needs at least one round and a width that is a multiple of {WIDTH_STEP}, "
            f"not {rounds} rounds of width {width}"
        )
    inputs = round_up(len(input_fields(features)))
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
