"""An agent that needs no training."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.agent import Agent
from solitaire_env.cards import CARDS, NO_CARD, RANKS
from solitaire_env.games import Game
from solitaire_env.games.record import lands_on

_CARD_BITS = 1 << np.arange(CARDS)
_DEALING = -1  # the score of a deal


class HeuristicAgent(Agent):
    """Plays the move that looks best by a player's rules of thumb, with no look-ahead.

    The rules' weights come from a short hill climb on `train` deals: of Simple Simon, of Needle,
    and of Klondike and Yukon together.
    """

    def __init__(self, game: Game) -> None:
        super().__init__(game, "heuristic", "features", prune=True)

    def best(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[np.int64]:
        game = self._game
        rows, actions = np.nonzero(masks[:, : game.rows * game.targets])
        table = observations.reshape(len(masks), game.rows, len(game.features))
        move = _Moves(game, table, rows, *np.divmod(actions, game.targets))
        scores = np.full(masks.shape, -np.inf, np.float32)
        for_cards = _dig_for_cards if game.is_open else _turn_up_cards
        scores[rows, actions] = (_build_suits if game.foundation == "suit" else for_cards)(move)
        if game.has_talon:  # deal, rather than move a card that is well placed already
            scores[rows, actions] += 8 * move.card["turns_up"] - 16 * move.is_idle
            scores[:, -1] = np.where(masks[:, -1], _DEALING, -np.inf)
        best: NDArray[np.int64] = scores.argmax(axis=1)
        return best


class _Moves:
    """The features of the cards that each move involves. What is not there counts as zero."""

    def __init__(self, game: Game, table: Any, rows: Any, card: Any, target: Any) -> None:
        def by_name(columns: Any) -> dict[str, Any]:
            return defaultdict(int, zip(game.features, columns, strict=True))

        def features_of(cards: Any) -> dict[str, Any]:
            """For one card of each move. They are all zero where there is no such card."""
            exists = cards != NO_CARD
            return by_name(np.where(exists, table[rows, np.where(exists, cards, 0)].T, 0))

        self.every_card = by_name(np.moveaxis(table, -1, 0))
        self.rows = rows
        piles = self.every_card["pile"].astype(np.int64)
        owners, top_cards = np.nonzero(self.every_card["is_top"])
        tops = np.full((len(table), game.piles + 1), NO_CARD)
        tops[owners, piles[owners, top_cards]] = top_cards
        if game.reserve in ("cells", "talon"):
            tops[:, game.columns] = NO_CARD
        top = tops[rows, target]
        below = self.every_card["below"][rows, card].astype(np.int64)
        self.card = features_of(card)
        self.onto = features_of(top)
        self.uncovered = features_of(below)
        self.to_foundation = target == game.targets - (game.foundation == "card")
        self.to_reserve = (target == game.columns) & ~self.to_foundation
        self.onto_nothing = top == NO_CARD
        suits = np.array(game.faces) // RANKS
        self.onto_own_suit = suits[top] == suits[card]
        self.is_idle = self.card["on_next_rank"] * ~self.onto_own_suit * ~self.to_foundation
        self.is_idle += self.card["is_bottom"] * self.onto_nothing * ~self.to_foundation
        self.in_same_pile = piles[rows] == piles[rows, card, None]
        self._lands_on = lands_on(game)
        self._moved = card
        self._below = below

    def landing_cards(self, feature: str) -> tuple[Any, Any]:
        """Whether a card with this feature could land on the moved card, and on the uncovered."""
        having = (self.every_card[feature] * self.every_card["is_movable"] > 0) @ _CARD_BITS
        on_moved, on_below = (
            self._lands_on[card] & having[self.rows] != 0 for card in (self._moved, self._below)
        )
        return on_moved & ~self.to_foundation, on_below & (self._below != NO_CARD)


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
    card = move.card
    every_card = move.every_card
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


def _turn_up_cards(move: _Moves) -> Any:
    card = move.card
    in_columns = ~move.to_foundation * (1 - move.card["in_reserve"])
    makes_a_landing, frees_a_landing = move.landing_cards("turns_up")
    return (
        28 * card["turns_up"]
        + 16 * card["turns_up"] * card["face_down_below"]  # in the deepest column first
        + 2 * move.to_foundation
        - 6 * move.to_foundation * card["is_needed"] * card["rank"]  # keep what others land on
        - 4 * card["in_reserve"]
        - 6 * card["puts_out_of_reach"]
        + 4 * card["rank"]
        + 12 * makes_a_landing * card["in_reserve"]  # for a card that covers a face-down one
        + 12 * frees_a_landing * in_columns
        - 20 * card["on_parent"] * in_columns
        + 10 * move.uncovered["is_next"] * in_columns
        + 20 * card["is_bottom"] * in_columns
        - 10 * move.onto["covers_lower"]
        + 8 * card["face_down_below"]
    )
