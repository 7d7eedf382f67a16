"""Remembering the positions of games in play, so as to keep out of them."""

import itertools
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.engine import recall
from solitaire_env.engine.recall import NO_SLOT
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record

Positions = NDArray[np.int8]
Slots = NDArray[np.int64]

_FEWEST_GAMES, _GAMES_PER_ROW = 1024, 4  # how many games are remembered
_MOST_SEARCHED = 256  # of those, for a position that the chosen move did not lead to


class Repeats:
    """The memories of `count` games, each of which the caller keeps in a slot of its own."""

    def __init__(self, game: Game, count: int) -> None:
        self._game = game
        self._memories = np.zeros(count, recall.memory_type(game.rows))
        self._scratch = np.zeros(1, recall.memory_type(game.rows))

    def fresh_moves(self, slots: Slots, positions: Positions, masks: Any) -> NDArray[np.bool_]:
        """The masks as `prune=True` makes them; or as they are, once a game has run out of moves.

        A position that does not follow from its slot's last one begins a new game there.
        """
        narrowed = np.array(masks, np.bool_, order="C")
        recall.narrow(*self._arguments(slots), self._tables(positions), narrowed.view(np.int8))
        return narrowed

    def keys_after(self, slots: Slots, actions: Slots) -> tuple[Slots, NDArray[np.bool_]]:
        """The key that each legal action leads to, and whether the move can never be undone."""
        keys = np.empty(len(slots), np.int64)
        is_final = np.empty(len(slots), np.bool_)
        recall.look_ahead(*self._arguments(slots), actions, keys, is_final)
        return keys, is_final

    def find_forerunners(self, slots: Slots, positions: Positions, candidates: Slots) -> None:
        """Where `slots` has none, enter the first candidate with a fresh move to that position."""
        recall.find_forerunners(*self._arguments(slots), self._tables(positions), candidates)

    def make_room(self, count: int) -> None:
        if count > len(self._memories):
            larger = np.zeros(2 * count, self._memories.dtype)
            larger[: len(self._memories)] = self._memories
            self._memories = larger

    def _arguments(self, slots: Slots) -> tuple[Any, Any, Any, Slots]:
        return rules_record(self._game), self._memories, self._scratch, slots

    def _tables(self, positions: Positions) -> Positions:
        return positions.reshape(len(positions), self._game.rows, len(self._game.card_fields))


class RecentGames(threading.local):
    """The games that a player has been shown lately, in whatever rows and order they came.

    A position belongs to the game whose chosen move leads to it. Failing that, it belongs to the
    game that last showed it, or that has another fresh move to it. Or else it begins a new one.
    Each thread has its own games, and a copy starts with none.
    """

    def __init__(self, game: Game) -> None:
        self._game = game
        self._repeats = Repeats(game, 1)
        self._capacity = _FEWEST_GAMES
        self._slots = np.zeros(0, np.int64)  # of the latest call's rows
        self._keys: list[int] = []  # and their positions' keys
        # For each slot, the least recent first: the key of its position, and of the one expected.
        self._keys_of_slot: dict[int, tuple[int, int]] = {}
        self._slot_showing: dict[int, int] = {}
        self._slot_expecting: dict[int, int] = {}
        self._spare: set[int] = set()  # slots whose chosen move leaves all their positions behind

    def __reduce__(self) -> tuple[Any, ...]:
        return RecentGames, (self._game,)

    def fresh_moves(self, positions: Positions, keys: list[int], masks: Any) -> NDArray[np.bool_]:
        """The masks less the moves that repeat a position. `note_moves` must follow."""
        self._slots = self._find(positions, keys)
        self._keys = keys
        return self._repeats.fresh_moves(self._slots, positions, masks)

    def note_moves(self, actions: NDArray[np.int64]) -> None:
        """Expect the positions that these actions lead to."""
        following, is_final = self._repeats.keys_after(self._slots, actions)
        for slot, key, next_key in zip(
            self._slots.tolist(), self._keys, following.tolist(), strict=True
        ):
            self._forget_keys(slot)
            self._keys_of_slot[slot] = key, next_key
            self._slot_showing[key] = slot
            self._slot_expecting[next_key] = slot
        self._spare.update(self._slots[is_final].tolist())

    def _find(self, positions: Positions, keys: list[int]) -> Slots:
        found = [self._slot_expecting.get(key, NO_SLOT) for key in keys]
        taken = set(found)
        if NO_SLOT in taken:
            shown = (self._slot_showing.get(key, NO_SLOT) for key in keys)
            found = [
                other if slot == NO_SLOT and other not in taken else slot
                for slot, other in zip(found, shown, strict=True)
            ]
        slots = np.array(found, np.int64)
        if NO_SLOT in found:
            self._repeats.find_forerunners(slots, positions, self._candidates(slots))
        self._spare.difference_update(slots.tolist())
        if NO_SLOT in found:
            self._give_new_slots(slots)
        return slots

    def _candidates(self, slots: Slots) -> Slots:
        """For each row, the slot that it had; and then the most recent slots, for any row."""
        taken = set(slots.tolist())
        before = self._slots.tolist() if len(self._slots) == len(slots) else [NO_SLOT] * len(slots)
        own = [NO_SLOT if slot in taken else slot for slot in before]
        recent = (slot for slot in reversed(self._keys_of_slot) if slot not in taken)
        return np.array([*own, *itertools.islice(recent, _MOST_SEARCHED)], np.int64)

    def _give_new_slots(self, slots: Slots) -> None:
        """Take spare slots, then unused ones, and then those of the games left alone longest."""
        self._capacity = max(self._capacity, _GAMES_PER_ROW * len(slots))
        taken = set(slots.tolist()) | self._spare
        unused = range(len(self._keys_of_slot), self._capacity)
        oldest = (slot for slot in self._keys_of_slot if slot not in taken)
        rows = np.flatnonzero(slots == NO_SLOT)
        new = list(itertools.islice(itertools.chain(self._spare, unused, oldest), len(rows)))
        slots[rows] = new
        self._spare.difference_update(new)
        self._repeats.make_room(max(new, default=0) + 1)

    def _forget_keys(self, slot: int) -> None:
        key, next_key = self._keys_of_slot.pop(slot, (0, 0))
        if self._slot_showing.get(key) == slot:
            del self._slot_showing[key]
        if self._slot_expecting.get(next_key) == slot:
            del self._slot_expecting[next_key]
