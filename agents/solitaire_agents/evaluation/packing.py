"""Moves in about three bits each, once compressed, for result files that end in `.xz`.

A move becomes one character, which gives its place among the legal moves of its position. Those are
in the order of their targets, last first, so that the commonest moves get the same few characters.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.replay import Numbers, replay, replay_moves
from solitaire_agents.evaluation.rollouts import Start
from solitaire_env.cards import CARDS
from solitaire_env.games import MOVE_LIMIT, Game

_FIRST = ord("0")  # the character of the first place


def packed(game: Game, games: Sequence[tuple[Start, Sequence[str]]]) -> list[str]:
    def places(masks: NDArray[np.int8], actions: Numbers) -> tuple[Numbers, Numbers]:
        listed, bounds = _in_order(masks)
        rows = np.repeat(np.arange(len(masks)), np.diff(bounds))
        found, chosen = np.zeros_like(actions), np.flatnonzero(listed[:-1] == actions[rows])
        found[rows[chosen]] = chosen - bounds[rows[chosen]]
        return actions, found

    replayed = replay_moves(game, games, translate=places)
    return ["".join(map(chr, (one.numbers + _FIRST).tolist())) for one in replayed]


def unpacked(game: Game, starts: Sequence[Start], games: Sequence[str]) -> list[list[str]]:
    def actions(masks: NDArray[np.int8], places: Numbers) -> tuple[Numbers, Numbers]:
        listed, bounds = _in_order(masks)
        found = listed[
            np.where((places >= 0) & (places < np.diff(bounds)), bounds[:-1] + places, -1)
        ]
        return found, found

    places = ([ord(letter) - _FIRST for letter in text[: MOVE_LIMIT + 1]] for text in games)
    names = np.array(game.move_names, object)
    return [names[one.numbers].tolist() for one in replay(game, starts, places, actions)]


def _in_order(masks: NDArray[np.int8]) -> tuple[Numbers, Numbers]:
    """The legal actions of all the rows in one list, which ends with -1; and each row's bounds."""
    rows, actions = np.divmod(np.flatnonzero(masks.view(np.bool_)), masks.shape[1])
    targets = masks.shape[1] // CARDS
    order = (rows * targets - actions % targets).argsort(kind="stable")
    return np.append(actions[order], -1), rows.searchsorted(np.arange(len(masks) + 1))
