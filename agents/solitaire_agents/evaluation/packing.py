"""Moves in about three bits each, once compressed, for result files that end in `.xz`.

A move becomes one character, which gives its place among the legal moves of its position. Those are
in the order of their targets, last first, so that the commonest moves get the same few characters.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.replay import name_of
from solitaire_agents.evaluation.rollouts import BATCH, Start, envs_in_turn
from solitaire_env.cards import CARDS
from solitaire_env.errors import BadValueError
from solitaire_env.games import MOVE_LIMIT, Game

_FIRST, _ILLEGAL = ord("0"), -1  # the character of the first place; the place of an illegal move

Numbers = NDArray[np.int64]


def packed(game: Game, starts: Sequence[Start], games: Sequence[Sequence[str]]) -> list[str]:
    actions = [list(map(game.move_to_action, moves)) for moves in games]
    places = _converted(game, starts, actions, _Legal.places_of)
    return ["".join(map(chr, (row + _FIRST).tolist())) for row in places]


def unpacked(game: Game, starts: Sequence[Start], games: Sequence[str]) -> list[list[str]]:
    places = [[ord(letter) - _FIRST for letter in text[: MOVE_LIMIT + 1]] for text in games]
    names = np.array(game.move_names, object)
    return [names[row].tolist() for row in _converted(game, starts, places, _Legal.actions_at)]


@functools.cache
def _ranks(targets: int) -> Numbers:
    """Where each action stands in the order."""
    card, target = np.divmod(np.arange(CARDS * targets), targets)
    ranks: Numbers = (targets - 1 - target) * CARDS + card
    return ranks


class _Legal:
    """The legal moves of a batch of positions, in one sorted list."""

    def __init__(self, game: Game, masks: NDArray[np.int8]) -> None:
        self._ranks = _ranks(game.targets)
        self._offsets = np.arange(len(masks) + 1) * game.actions
        rows, actions = np.divmod(np.flatnonzero(masks.view(np.bool_)), game.actions)
        keys = self._offsets[rows] + self._ranks[actions]
        order = keys.argsort(kind="stable")
        self._keys, self._actions = keys[order], np.append(actions[order], _ILLEGAL)
        self._bounds = self._keys.searchsorted(self._offsets)

    def actions_at(self, places: Numbers) -> tuple[Numbers, Numbers]:
        """The actions, twice: as what was asked for, and as what to play."""
        found = self._bounds[:-1] + places
        actions = self._actions[np.where((places >= 0) & (found < self._bounds[1:]), found, -1)]
        return actions, actions

    def places_of(self, actions: Numbers) -> tuple[Numbers, Numbers]:
        """The places, and what to play."""
        keys = self._offsets[:-1] + self._ranks[actions]
        places = self._keys.searchsorted(keys) - self._bounds[:-1]
        return np.where(self.actions_at(places)[0] == actions, places, _ILLEGAL), actions


def _converted(
    game: Game,
    starts: Sequence[Start],
    games: Sequence[Sequence[int]],
    convert: Callable[[_Legal, Numbers], tuple[Numbers, Numbers]],
) -> Iterator[Numbers]:
    """Play the games side by side, and yield each one's converted moves."""
    for first in range(0, len(games), BATCH):
        begun, given = starts[first : first + BATCH], games[first : first + BATCH]
        lengths = np.array([len(moves) for moves in given])
        if lengths.max() > MOVE_LIMIT:
            raise BadValueError(
                f"{name_of(begun[int(lengths.argmax())])} has more than {MOVE_LIMIT} moves"
            )
        going = np.arange(lengths.max()) < lengths[:, None]
        plan = np.zeros(going.shape, np.int64)
        plan[going] = list(itertools.chain.from_iterable(given))
        envs = envs_in_turn(game, begun, len(begun))
        masks, ended = envs.reset(seed=0)[1]["action_mask"], np.zeros(len(begun), np.bool_)
        for turn in range(lengths.max()):
            plan[:, turn], actions = convert(_Legal(game, masks), plan[:, turn].copy())
            if (wrong := going[:, turn] & (ended | (plan[:, turn] == _ILLEGAL))).any():
                raise BadValueError(
                    f"in {name_of(begun[int(wrong.argmax())])}, move {turn + 1} is illegal"
                )
            _, _, ended, _, info = envs.step(actions.clip(0))
            masks = info["action_mask"]
        yield from (row[:length] for row, length in zip(plan, lengths, strict=True))
