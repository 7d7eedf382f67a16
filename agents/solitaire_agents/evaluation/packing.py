"""Moves in about three bits each, once compressed, for result files that end in `.xz`.

A move becomes one character, which gives its place among the legal moves of its position. Those are
in the order of their targets, last first, so that the commonest moves get the same few characters.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.replay import Numbers, replay, replay_moves
from solitaire_agents.steps import Start
from solitaire_env.games import Game

_FIRST = ord("0")  # the character of the first place


def packed(game: Game, games: Sequence[tuple[Start, Sequence[str]]]) -> list[str]:
    def places(masks: NDArray[np.int8], actions: Numbers) -> Numbers:
        listed, bounds = _in_order(masks, game.targets)
        rows = np.repeat(np.arange(len(masks)), np.diff(bounds))
        found = np.zeros_like(actions)
        chosen = np.flatnonzero(listed[:-1] == actions[rows])
        found[rows[chosen]] = chosen - bounds[rows[chosen]]
        return found

    replayed = replay_moves(game, games, encode=places)
    return ["".join(map(chr, (one.numbers + _FIRST).tolist())) for one in replayed]


def unpacked(game: Game, starts: Sequence[Start], games: Sequence[str]) -> list[list[str]]:
    def actions(masks: NDArray[np.int8], places: Numbers) -> Numbers:
        listed, bounds = _in_order(masks, game.targets)
        is_listed = (places >= 0) & (places < np.diff(bounds))
        return listed[np.where(is_listed, bounds[:-1] + places, -1)]

    places = ([ord(letter) - _FIRST for letter in text[: game.move_limit + 1]] for text in games)
    names = np.array(game.move_names, object)
    return [names[one.numbers].tolist() for one in replay(game, starts, places, actions)]


def _in_order(masks: NDArray[np.int8], targets: int) -> tuple[Numbers, Numbers]:
    """The legal actions of all the rows in one list, which ends with -1; and each row's bounds."""
    rows, actions = np.divmod(np.flatnonzero(masks.view(np.bool_)), masks.shape[1])
    order = (rows * targets - actions % targets).argsort(kind="stable")
    return np.append(actions[order], -1), rows.searchsorted(np.arange(len(masks) + 1))
