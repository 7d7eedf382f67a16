"""Agents that need no training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import CARDS, NO_CARD, RANKS
from solitaire_env.engine import features, needle
from solitaire_env.engine.position import FOUNDATION
from solitaire_env.engine.randomness import GOLDEN, scramble, seed_words
from solitaire_env.games.game import Game


class RandomAgent:
    """Plays each allowed move with the same chance."""

    def __init__(self) -> None:
        self._streams = np.zeros(0, np.uint64)

    def follow(self, slots: NDArray[np.int64], deals: Sequence[int], seed: int) -> None:
        """Make the choices in these rows depend on the seed and the deal alone."""
        self._cover(int(slots.max()) + 1)
        self._streams[slots] = scramble(seed_words(deals) + seed_words([seed]))

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        rows = np.atleast_2d(masks)
        self._cover(len(rows))
        self._streams += GOLDEN
        counts = np.count_nonzero(rows, axis=1)
        picks = scramble(self._streams[: len(rows)]) % np.maximum(counts, 1).astype(np.uint64)
        allowed = np.append(np.flatnonzero(rows) % rows.shape[1], 0)
        actions: NDArray[np.int64] = allowed[counts.cumsum() - counts + picks.astype(np.int64)]
        return actions.reshape(np.shape(masks)[:-1])[()]

    def _cover(self, rows: int) -> None:
        new = np.arange(len(self._streams), rows, dtype=np.uint64)
        self._streams = np.append(self._streams, scramble(new))


class HeuristicAgent:
    """Plays the move that looks best by a player's rules of thumb, with no look-ahead.

    The rules' weights come from a short hill climb on `train` deals.
    """

    observation = "features"
    prune = True

    def __init__(self, game: Game) -> None:
        self.game = game.name
        self._game = game

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        allowed = np.atleast_2d(masks)
        rows, actions = np.nonzero(allowed)
        table = observations.reshape(len(allowed), CARDS, -1)
        move = _Moves(table, rows, *np.divmod(actions, self._game.targets))
        scores = np.full(allowed.shape, -np.inf, np.float32)
        scores[rows, actions] = _needle(move) if self._game.has_reserve else _simple_simon(move)
        best: NDArray[np.int64] = scores.argmax(axis=1)
        return best.reshape(np.shape(masks)[:-1])[()]


class _Moves:
    """The features of the cards that each move involves, indexed by field. No card is all zeros."""

    def __init__(self, table: Any, rows: Any, card: Any, target: Any) -> None:
        piles = table[..., features.PILE].astype(np.int64)
        owners, top_cards = np.nonzero(table[..., features.IS_TOP])
        tops = np.full((len(table), FOUNDATION + 1), NO_CARD)
        tops[owners, piles[owners, top_cards]] = top_cards
        top, below = tops[rows, target], table[rows, card, features.BELOW].astype(np.int64)
        self.card, self.onto, self.uncovered = (
            table[rows, which % NO_CARD].T * (which != NO_CARD) for which in (card, top, below)
        )
        self.target = target
        self.onto_nothing = top == NO_CARD
        self.onto_own_suit = top // RANKS == card // RANKS
        self.table, self.rows = table, rows
        self.in_same_pile = piles[rows] == piles[rows, card, None]


def _simple_simon(move: _Moves) -> Any:
    card = move.card
    return (
        7 * move.onto_own_suit  # join a suit
        - 24 * card[features.ON_PARENT]  # and keep it joined
        + 4 * card[features.IS_BOTTOM]  # clear a column
        - 8 * move.onto_nothing  # and do not fill it lightly
        + 7 * card[features.SCALED_RANK]  # build from high ranks down
        + 6 * move.uncovered[features.HAS_LANDING]
        - 1 * move.onto[features.BREAKS_BELOW]
    )


def _needle(move: _Moves) -> Any:
    card, table = move.card, move.table
    to_foundation, to_reserve = move.target == FOUNDATION, move.target == needle.RESERVE
    nearness = table[..., features.IS_NEXT] / (1 + 8 * table[..., features.CARDS_ABOVE])
    digging = (nearness[move.rows] * move.in_same_pile).sum(axis=1)
    return (
        24 * to_foundation
        + 8 * digging  # for the cards that the foundations need next
        - 13 * to_reserve  # the reserve is a last resort
        - 5 * (move.onto_nothing & ~to_foundation)
        + 9 * card[features.COVERS_LOWER]
        + 5 * card[features.IS_BOTTOM]
        + 18 * card[features.IN_RESERVE]
        - 4 * move.onto[features.COVERS_LOWER]
    )
