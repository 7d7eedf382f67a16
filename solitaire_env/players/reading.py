"""Turning observations back into positions."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import CARDS, NO_CARD, RANK, RANKS, SUIT, UNSEEN
from solitaire_env.engine import pure, recall
from solitaire_env.engine.feature_fields import DIVISORS
from solitaire_env.engine.position import ABOVE, BELOW, DEPTH, FACE_DOWN, PILE
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record

Numbers = NDArray[np.int64]

_CARD_BITS = 1 << np.arange(CARDS)
_CELL_WORDS = np.random.default_rng(0).integers(2**48, size=CARDS + 1)  # to hash a grid's piles
_FEWEST_SIGHTS, _SIGHTS_PER_ROW = 4096, 8


class PositionReader(threading.local):
    """Reads any observation. Each thread has its own memory, and a copy starts with none.

    It needs a memory only for a grid with unseen cards, which does not show what has left.
    """

    def __init__(self, game: Game) -> None:
        self._game = game
        self._sights = np.zeros((0, recall.FIRST_PILE + game.piles), np.int64)  # a ring
        self._sights_written = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return PositionReader, (self._game,)

    def positions(self, observations: NDArray[Any], kind: str) -> NDArray[np.int8]:
        """Unchecked positions, with any unseen cards in places that tell nothing."""
        game = self._game
        count = len(observations)
        tables: NDArray[Any]
        if kind == "grid":
            grids = observations.reshape(count, game.grid_rows, -1).astype(np.int64)
            tables = _shown_cards(game, grids)
            if game.has_unseen:
                self._mark_unseen(tables, grids)
        elif kind == "features":
            tables = _read_features(game, observations.reshape(count, game.rows, -1))
        else:
            tables = observations.reshape(count, game.rows, -1)
        tables = np.array(tables[..., : len(game.card_fields)], np.int8, order="C")
        if game.has_unseen:
            streams = np.zeros(count, np.uint64)
            pure.guess(rules_record(game), pure.new_scratch(game.rows), tables, streams)
        return tables.reshape(count, -1)

    def _mark_unseen(self, tables: Numbers, grids: Numbers) -> None:
        """A card that a grid does not show has either left, or is unseen."""
        game = self._game
        is_shown = tables[..., PILE] < game.piles
        if game.grid_rows > game.piles:
            is_gone = _gone_by_foundations(game, grids[:, -1])
        else:
            unseen = (grids[:, :, : game.grid_depth] == UNSEEN).sum(axis=(1, 2))
            gone = self._gone(grids, is_shown @ _CARD_BITS, CARDS - is_shown.sum(axis=1) - unseen)
            is_gone = gone[:, None] & _CARD_BITS != 0
        tables[~is_shown & ~is_gone] = game.piles + 1, 0, NO_CARD, NO_CARD, 1

    def _gone(self, grids: Numbers, shown: Numbers, counts: Numbers) -> Numbers:
        """The set of the cards that have left each game, which are those that were seen to go.

        Where a game's past is not known, they are taken to be the lowest that they can be.
        """
        size = max(_FEWEST_SIGHTS, _SIGHTS_PER_ROW * len(shown))
        if size > len(self._sights):
            self._sights = np.pad(self._sights, ((0, size - len(self._sights)), (0, 0)))
        rules = rules_record(self._game)
        hashes = grids @ _CELL_WORDS[: grids.shape[2]]
        sights = np.column_stack([shown, np.zeros_like(shown), hashes])
        recall.find_gone(rules, self._sights, self._sights_written - len(shown), sights, counts)
        gone = sights[:, recall.GONE]
        for row in np.flatnonzero(gone == recall.UNKNOWN):
            gone[row] = _lowest_gone(self._game, int(shown[row]), int(counts[row]))
        places = (self._sights_written + np.arange(len(shown))) % len(self._sights)
        self._sights[places] = sights
        self._sights_written += len(shown)
        return gone


def _shown_cards(game: Game, grids: Numbers) -> Numbers:
    """Tables with a row for each card, in which those that the grids do not show have left."""
    faces = grids[:, : game.piles, : game.grid_depth].clip(0, UNSEEN)
    is_card = faces < NO_CARD
    cards = _numbered(game, grids, faces) if game.copies > 1 else np.where(is_card, faces, NO_CARD)
    rows, piles, depths = np.nonzero(is_card)
    padded = np.pad(cards, ((0, 0), (0, 0), (1, 1)), constant_values=NO_CARD)
    face_down = grids[rows, piles, -1]
    below = padded[rows, piles, depths]
    above = padded[rows, piles, depths + 2]
    found = np.stack([piles, depths, below, above, depths < face_down], axis=1)
    in_reserve = piles == game.columns
    if game.reserve == "stock":  # whose face-down cards are its last
        stock_size = is_card[rows, -1].sum(axis=1)
        found[in_reserve, FACE_DOWN] = (depths >= stock_size - face_down)[in_reserve]
    elif game.reserve == "cells":
        found[in_reserve, DEPTH : ABOVE + 1] = 0, NO_CARD, NO_CARD
    tables = np.tile([game.piles, 0, NO_CARD, NO_CARD, 0], (len(grids), game.rows, 1))
    tables[rows, cards[rows, piles, depths]] = found
    return tables


def _numbered(game: Game, grids: Numbers, faces: Numbers) -> Numbers:
    """The number of each card of the grids' piles, in the order that the engine gives copies."""
    places = np.nonzero(faces < NO_CARD)
    rows, piles, depths = places
    is_down = (depths < grids[rows, piles, -1]) & game.has_face_down
    groups = rows * CARDS + faces[places]  # the copies of one face in one game
    order = np.lexsort((is_down, groups))
    copy = np.empty_like(order)
    copy[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    copies_of = np.array([cards or (NO_CARD,) * game.copies for cards in game.copies_of])
    numbers = np.full(faces.shape, NO_CARD)
    numbers[places] = copies_of[faces[places], copy % game.copies]
    return numbers


def _gone_by_foundations(game: Game, tops: Numbers) -> NDArray[np.bool_]:
    deck = np.array(game.deck)
    top = tops[:, np.searchsorted(game.aces_at, deck, "right") - 1]
    is_gone = np.ones((len(tops), game.rows), np.bool_)
    is_gone[:, deck] = (top < NO_CARD) & (RANK[deck] <= top % RANKS)
    return is_gone


def _lowest_gone(game: Game, shown: int, count: int) -> int:
    """The lowest `count` cards that can have left, given the set of those that are shown."""
    gone = int(rules_record(game)["founded"][0])
    by_suit = game.foundation == "suit"
    for card in sorted(range(CARDS), key=(SUIT if by_suit else RANK).__getitem__):
        suit, rank = divmod(card, RANKS)
        ranks_gone_with_it = RANKS if by_suit else rank + 1
        gone_with_it = ((1 << ranks_gone_with_it) - 1) << (suit * RANKS)
        if gone.bit_count() < count and not shown & gone_with_it:
            gone |= 1 << card
    return gone


def _read_features(game: Game, features: NDArray[Any]) -> NDArray[Any]:
    def field(name: str) -> Any:
        return features[..., game.features.index(name)] if name in game.features else 0

    tables = np.empty((len(features), game.rows, FACE_DOWN + 1), np.float32)
    tables[..., PILE] = field("pile")
    tables[..., DEPTH] = field("cards_below") * DIVISORS["cards_below"]
    tables[..., BELOW] = field("below")
    tables[..., ABOVE] = field("above")
    in_talon = field("in_reserve" if game.has_talon else "in_talon")
    tables[..., FACE_DOWN] = field("face_down") + in_talon
    return tables
