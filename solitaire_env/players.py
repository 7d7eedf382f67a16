"""What a player can work out from its own observations: the position, and which moves repeat one.

Each thread has its own memory, and a copy starts with none.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import CARDS, NO_CARD, RANK, RANKS, SUIT, UNSEEN
from solitaire_env.engine import pure, recall
from solitaire_env.engine.features import DIVISORS
from solitaire_env.engine.position import ABOVE, BELOW, DEPTH, FACE_DOWN, PILE
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record

Tables = NDArray[np.int8]
_BITS = 1 << np.arange(CARDS)


class Player(threading.local):
    """Follows a batch of games by their observations. Rows may drop out, or begin new games."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._memories, self._scratch = (
            np.zeros(1, recall.memory_type(game.rows)) for _ in range(2)
        )
        self._sights = np.zeros((1, 2), np.int64)  # each row's sets of cards: shown, and gone

    def __reduce__(self) -> tuple[Any, ...]:
        return Player, (self._game,)

    def positions(self, observations: NDArray[Any], kind: str) -> Tables:
        """Unchecked positions, with any unseen cards in places that tell nothing."""
        game, count = self._game, len(observations)
        tables: NDArray[Any]
        if kind == "grid":
            tables = self._read_grids(
                observations.reshape(count, game.grid_rows, -1).astype(np.int64)
            )
        else:
            tables = observations.reshape(count, game.rows, -1)
            tables = _read_features(game, tables) if kind == "features" else tables
        tables = np.array(tables[..., : len(game.card_fields)], np.int8, order="C")
        if game.has_unseen:
            pure.guess(
                rules_record(game), pure.new_scratch(game.rows), tables, np.zeros(count, np.uint64)
            )
        return tables

    def fresh_moves(self, positions: Tables, masks: NDArray[Any]) -> NDArray[np.bool_]:
        """The masks as `prune=True` makes them; or as they are, once a row has run out of moves."""
        rules, narrowed = rules_record(self._game), np.array(masks, np.bool_, order="C")
        if len(positions) != len(self._memories) and len(positions):
            sources = np.zeros(len(positions), np.int64)
            recall.find_sources(rules, self._memories, self._scratch, positions, sources)
            self._memories = self._memories[sources]
        recall.narrow(rules, self._memories, self._scratch, positions, narrowed.view(np.int8))
        return narrowed

    def _read_grids(self, grids: NDArray[np.int64]) -> NDArray[np.int64]:
        game = self._game
        cells = grids[:, : game.piles, : game.grid_depth].clip(0, UNSEEN)
        is_card = cells < NO_CARD
        numbers = (
            _numbered(game, grids, cells) if game.copies > 1 else np.where(is_card, cells, NO_CARD)
        )
        tables = np.tile([game.piles, 0, NO_CARD, NO_CARD, 0], (len(grids), game.rows, 1))
        rows, piles, depths = np.nonzero(is_card)
        padded = np.pad(numbers, ((0, 0), (0, 0), (1, 1)), constant_values=NO_CARD)
        found = np.stack(
            [piles, depths, padded[rows, piles, depths], padded[rows, piles, depths + 2], depths], 1
        )
        in_reserve, face_down = piles == game.columns, grids[rows, piles, -1]
        found[:, FACE_DOWN] = depths < face_down
        if game.reserve == "stock":  # whose face-down cards are its last
            size = (cells[rows, -1] < NO_CARD).sum(axis=1)
            found[in_reserve, FACE_DOWN] = (depths >= size - face_down)[in_reserve]
        elif game.reserve == "cells":
            found[in_reserve, DEPTH : ABOVE + 1] = 0, NO_CARD, NO_CARD
        tables[rows, numbers[rows, piles, depths]] = found
        if game.has_unseen:
            is_shown = tables[..., PILE] < game.piles
            if game.grid_rows > game.piles:
                is_gone = _gone_by_foundations(game, grids[:, -1])
            else:
                counts = CARDS - is_shown.sum(axis=1) - (cells == UNSEEN).sum(axis=(1, 2))
                is_gone = self._gone(is_shown @ _BITS, counts)[:, None] & _BITS != 0
            tables[~is_shown & ~is_gone] = game.piles + 1, 0, NO_CARD, NO_CARD, 1
        return tables

    def _gone(self, shown: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
        """A grid shows no foundations, so the cards that have left are those that were seen to go.

        Where a row's past is not known, they are taken to be the lowest that they can be.
        """
        before, sights = self._sights.tolist(), []
        for row, (now, count) in enumerate(zip(shown.tolist(), counts.tolist(), strict=True)):
            earlier = before[row : row + 1] if len(before) == len(shown) else before[row:]
            fitting = (
                gone
                for was_shown, was_gone in earlier
                if (gone := was_gone | was_shown & ~now).bit_count() == count
                and not gone & now
                and (now & ~was_shown).bit_count() <= 1
            )
            sights.append((now, next(fitting, 0) or _lowest_gone(self._game, now, count)))
        self._sights = np.array(sights, np.int64).reshape(-1, 2)
        return self._sights[:, 1]


def _numbered(game: Game, grids: NDArray[np.int64], faces: NDArray[np.int64]) -> NDArray[np.int64]:
    """The number of each card of the grids' piles, in the order that the engine gives copies."""
    rows, piles, depths = found = np.nonzero(faces < NO_CARD)
    is_down = (depths < grids[rows, piles, -1]) & game.has_face_down
    order = np.lexsort((is_down, kinds := rows * CARDS + faces[found]))
    copy = np.empty_like(order)
    copy[order] = np.arange(len(order)) - kinds[order].searchsorted(kinds[order])
    copies = np.array([one or (NO_CARD,) * game.copies for one in game.copies_of])
    numbers = np.full(faces.shape, NO_CARD)
    numbers[found] = copies[faces[found], copy % game.copies]
    return numbers


def _gone_by_foundations(game: Game, tops: NDArray[np.int64]) -> NDArray[np.bool_]:
    is_gone, deck = np.ones((len(tops), game.rows), np.bool_), np.array(game.deck)
    top = tops[:, np.searchsorted(game.aces_at, deck, "right") - 1]
    is_gone[:, deck] = (top < NO_CARD) & (RANK[deck] <= top % RANKS)
    return is_gone


def _lowest_gone(game: Game, shown: int, count: int) -> int:
    gone, by_suit = int(rules_record(game)["founded"][0]), game.foundation == "suit"
    for card in sorted(range(CARDS), key=(SUIT if by_suit else RANK).__getitem__):
        must_be_gone = (1 << RANKS if by_suit else 2 << card % RANKS) - 1 << card - card % RANKS
        if gone.bit_count() < count and not shown & must_be_gone:
            gone |= 1 << card
    return gone


def _read_features(game: Game, features: NDArray[Any]) -> NDArray[Any]:
    def field(name: str) -> Any:
        return features[..., game.features.index(name)] if name in game.features else 0

    tables = np.empty((len(features), game.rows, FACE_DOWN + 1), np.float32)
    tables[..., PILE], tables[..., BELOW], tables[..., ABOVE] = map(
        field, ("pile", "below", "above")
    )
    tables[..., DEPTH] = field("cards_below") * DIVISORS["cards_below"]
    tables[..., FACE_DOWN] = field("face_down") + field(
        "in_reserve" if game.has_talon else "in_talon"
    )
    return tables
