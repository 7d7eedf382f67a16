"""Between actions and labels, which index `Game.move_names`, for batches of positions.

With one deck they are the same. With copies, an action names a card by its number, and a label
by its face and column.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import CARDS
from solitaire_env.engine.position import PILE
from solitaire_env.games.game import Game

Numbers = NDArray[np.int64]
# Gives the positions, or their "cards" observations. It is called only in a game with copies.
Positions = Callable[[], NDArray[Any]]


def labels_of(game: Game, positions: Positions, actions: Numbers) -> Numbers:
    """A card that is in no column gets a label with none."""
    if game.copies == 1:
        return actions
    cards, targets = np.divmod(actions, game.targets)
    piles = _piles(game, positions)[np.arange(len(actions)), cards % game.rows]
    sources = np.where(piles < game.columns, piles + 1, 0)
    faces = np.take(game.faces, cards % game.rows) % CARDS
    labels = (sources * CARDS + faces) * game.targets + targets
    return np.where(cards == game.rows, len(game.move_names) - 1, labels)


def actions_of(game: Game, positions: Positions, masks: NDArray[Any], labels: Numbers) -> Numbers:
    """With copies, -1 unless exactly one allowed move has the label."""
    if game.copies == 1:
        return labels
    sources, faces, targets = np.unravel_index(labels, (game.columns + 2, CARDS, game.targets))
    actions = np.arange(game.rows) * game.targets + targets[:, None]
    fits = np.equal(game.faces[: game.rows], faces[:, None])
    fits &= (sources[:, None] == 0) | (sources[:, None] == _piles(game, positions) + 1)
    fits &= np.take_along_axis(masks, actions, axis=1) != 0
    found = np.where(fits.sum(axis=1) == 1, (actions * fits).sum(axis=1), -1)
    return np.where(sources > game.columns, game.actions - 1, found)


def _piles(game: Game, positions: Positions) -> Numbers:
    return positions()[:, PILE :: len(game.card_fields)].astype(np.int64)
