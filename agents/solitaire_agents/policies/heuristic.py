"""An agent that needs no training."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Agent
from solitaire_env.cards import CARDS, NO_CARD, RANKS
from solitaire_env.games import Game


class HeuristicAgent(Agent):
    """Plays the move that looks best by a player's rules of thumb, with no look-ahead.

    The rules' weights come from a short hill climb on `train` deals of Simple Simon and Needle.
    """

    def __init__(self, game: Game) -> None:
        super().__init__(game, "features", prune=True)

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        shown, allowed, game = np.atleast_2d(observations), np.atleast_2d(masks), self._game
        self._check(shown, allowed)
        rows, actions = np.nonzero(allowed)
        table = shown.reshape(len(allowed), CARDS, len(game.features))
        move = _Moves(game, table, rows, *np.divmod(actions, game.targets))
        scores = np.full(allowed.shape, -np.inf, np.float32)
        scores[rows, actions] = _RULES_OF_THUMB[game.foundation](move)
        best: NDArray[np.int64] = scores.argmax(axis=1)
        return best.reshape(np.shape(masks)[:-1])[()]


class _Moves:
    """The features of the cards that each move involves. What is not there counts as zero."""

    def __init__(self, game: Game, table: Any, rows: Any, card: Any, target: Any) -> None:
        def by_name(columns: Any) -> dict[str, Any]:
            return defaultdict(int, zip(game.features, columns, strict=True))

        self.every_card, self.rows = by_name(np.moveaxis(table, -1, 0)), rows
        piles = self.every_card["pile"].astype(np.int64)
        owners, top_cards = np.nonzero(self.every_card["is_top"])
        tops = np.full((len(table), game.piles + 1), NO_CARD)
        tops[owners, piles[owners, top_cards]] = top_cards
        if game.reserve == "cells":
            tops[:, game.columns] = NO_CARD
        top, below = tops[rows, target], self.every_card["below"][rows, card].astype(np.int64)
        self.card, self.onto, self.uncovered = (
            by_name(table[rows, which % NO_CARD].T * (which != NO_CARD))
            for which in (card, top, below)
        )
        self.to_foundation = target == game.piles
        self.to_reserve = (target == game.columns) & ~self.to_foundation
        self.onto_nothing = top == NO_CARD
        self.onto_own_suit = top // RANKS == card // RANKS
        self.in_same_pile = piles[rows] == piles[rows, card, None]


def _build_suits(move: _Moves) -> Any:
    card = move.card
    return (
        7 * move.onto_own_suit  # join a suit
        - 24 * card["on_parent"]  # and keep it joined
        + 4 * card["is_bottom"]  # clear a column
        - 8 * move.onto_nothing  # and do not fill it lightly
        + 7 * card["rank"]  # build from high ranks down
        + 6 * move.uncovered["has_landing"]
        - 1 * move.onto["breaks_below"]
    )


def _dig_for_cards(move: _Moves) -> Any:
    card, every_card = move.card, move.every_card
    nearness = every_card["is_next"] / (1 + 8 * every_card["cards_above"])
    digging = (nearness[move.rows] * move.in_same_pile).sum(axis=1)
    return (
        24 * move.to_foundation
        + 8 * digging  # for the cards that the foundations need next
        - 13 * move.to_reserve  # the reserve is a last resort
        - 5 * (move.onto_nothing & ~move.to_foundation)
        + 9 * card["covers_lower"]
        + 5 * card["is_bottom"]
        + 18 * card["in_reserve"]
        - 4 * move.onto["covers_lower"]
    )


_RULES_OF_THUMB = {"suit": _build_suits, "card": _dig_for_cards}  # by the kind of foundation
