"""Games as values: arrays of words that can be copied, stored and stepped any number of times.

This is what `solitaire_env.jax` calls, with NumPy arrays. The words are a `Batch`'s own memory,
which the kernels trust. So each game carries a seal, and one whose seal is broken is refused.
"""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_env.batch import Batch, Outcome
from solitaire_env.deals import DEAL_SETS, NO_DEAL, Deals
from solitaire_env.engine import pure
from solitaire_env.engine.features import EVERY_PILE
from solitaire_env.errors import BadValueError, choice
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record
from solitaire_env.listed_batch import new_batch
from solitaire_env.options import reusable
from solitaire_env.runtime.jit import kernel_decorator
from solitaire_env.runtime.memory import Recycler
from solitaire_env.runtime.randomness import scramble

Words = NDArray[np.uint32]

DEAL_LIMIT = 2**31  # JAX has no 64-bit integers by default
_MOST_BATCHES = 4  # of different sizes, that are kept
# What a guess keeps of a slot. Its history is of the true positions, and so cannot be kept.
_KEPT_IN_GUESS = ("moves", "can_move", "ended", "steps", "deal")


class Packed(NamedTuple):
    """The whole state of some games, with a row for each."""

    slots: Words
    seen: Words
    listed: Words
    seal: Words


class Shown(NamedTuple):
    """What the games show, under the names that pgx has for it."""

    observation: NDArray[Any]
    legal_action_mask: NDArray[np.bool_]
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    is_success: NDArray[np.bool_]
    deal: NDArray[np.int32]


class PackedGames:
    """Pure functions of `Packed` games. They share their batches, so threads must take turns."""

    def __init__(
        self,
        game: Game,
        *,
        observation: str = "cards",
        reward: str = "score",
        prune: bool = False,
        auto_reset: bool = False,
        deals: Deals = "train",
        head_start: int | Iterable[int] = 0,
    ) -> None:
        self.game = game
        self.played_with: dict[str, Any] = {
            "observation": observation,
            "reward": reward,
            "prune": bool(choice("prune", prune, (False, True))),
        }
        self._auto_reset = choice("auto_reset", auto_reset, (False, True))
        self._options = self.played_with | {
            "deals": reusable(deals),
            "head_start": reusable(head_start),
        }
        self._batches: dict[int, Batch] = {}
        self._recyclers = Recycler(), Recycler(), Recycler()
        self._salt = zlib.crc32(self._batch(1).settings.tobytes())

    def start(self, keys: Words) -> tuple[Packed, Shown]:
        """A game for each random key, drawn from the deals."""
        batch = self._batch(len(keys))
        self._clear(batch, _streams(keys))
        batch.start(batch.rows)
        shown = _shown(batch.observe())
        return self._pack(batch), shown

    def start_deals(self, numbers: NDArray[np.int32]) -> tuple[Packed, Shown]:
        if (numbers < 1).any():
            raise BadValueError(f"a deal's number is from 1 to 2**31 - 1, not {numbers.min()}")
        batch = self._batch(len(numbers))
        self._clear(batch, scramble(numbers.astype(np.uint64)))
        batch.start(batch.rows, numbers.tolist())
        shown = _shown(batch.observe())
        return self._pack(batch), shown

    def step(self, packed: Packed, actions: NDArray[np.int32]) -> tuple[Packed, Shown]:
        batch = self._unpack(packed)
        slots = batch.slots
        had_ended = np.flatnonzero(slots["ended"])
        had_terminated = ~slots["can_move"][had_ended]
        is_outside = (actions < 0) | (actions >= batch.actions)
        # A slot that cannot move stays as it is, pays nothing and ends.
        slots["can_move"][is_outside] = slots["can_move"][had_ended] = False
        slots["steps"][had_ended] -= 1  # which the step will count again
        outcome = batch.step(np.where(is_outside, 0, actions))
        outcome.terminated[had_ended] = had_terminated
        slots["can_move"] = ~outcome.terminated

        is_success = outcome.info()["is_success"].copy()
        ended = np.flatnonzero(slots["ended"])
        if not self._auto_reset:
            outcome.masks[ended] = True
        elif len(ended):
            batch.restart(ended, outcome)
        return self._pack(batch), _shown(outcome)._replace(is_success=is_success)

    def guess(self, packed: Packed, keys: Words) -> Packed:
        """The games with their unseen cards shuffled."""
        game = self.game
        batch = self._unpack(packed)
        before = batch.slots.copy()
        tables = batch.views().reshape(len(keys), game.rows, -1)
        pure.guess(rules_record(game), pure.new_scratch(game.rows), tables, _streams(keys))
        self._clear(batch, _streams(keys))
        batch.listed = packed.listed.view(np.int32)
        batch.start_tables(tables)
        for name in _KEPT_IN_GUESS:
            batch.slots[name] = before[name]
        return self._pack(batch)

    def _batch(self, count: int) -> Batch:
        if count not in self._batches:
            if len(self._batches) == _MOST_BATCHES:
                del self._batches[next(iter(self._batches))]
            limit = self.game.move_limit
            batch = new_batch(
                self.game, count, illegal_action="terminate", step_limit=limit, **self._options
            )
            batch.fix_history()
            if batch.settings["skip_dead_deals"]:  # it draws from `train`
                batch.settings["start_count"] = DEAL_LIMIT - DEAL_SETS["train"].start
            self._batches[count] = batch
        return self._batches[count]

    def _clear(self, batch: Batch, streams: NDArray[np.uint64]) -> None:
        """Give the batch new memory, since its last has been handed out."""
        batch.slots = np.zeros_like(batch.slots)
        batch.slots["stream"] = streams
        batch.seen = np.zeros(batch.seen.shape, np.int64)
        batch.listed = np.zeros(batch.listed.shape, np.int32)

    def _pack(self, batch: Batch) -> Packed:
        count = len(batch.rows)
        slots = batch.slots.view(np.uint32).reshape(count, -1)
        parts = slots, batch.seen.view(np.uint32), batch.listed.view(np.uint32)
        return Packed(*parts, self._seal(*parts))

    def _unpack(self, packed: Packed) -> Batch:
        batch = self._batch(len(packed.seal))
        slots, seen, listed = map(_copy, packed[:-1], self._recyclers)
        sizes = batch.slots.nbytes, batch.seen.nbytes, batch.listed.nbytes
        fits = sizes == (slots.nbytes, seen.nbytes, listed.nbytes)
        if not fits or not np.array_equal(self._seal(slots, seen, listed), packed.seal):
            raise BadValueError("this state has been changed, or is of an env with other options")
        batch.slots = slots.view(batch.slots.dtype).ravel()
        batch.slots["changed"] = EVERY_PILE  # the batch's cached features are of other games
        batch.seen = seen.view(np.int64)
        batch.listed = listed.view(np.int32)
        return batch

    def _seal(self, *parts: Words) -> Words:
        seal = np.full(len(parts[0]), self._salt, np.uint32)
        for part in parts:
            _add_to_seal(part, seal)
        return seal


@kernel_decorator(Path(__file__))
def _add_to_seal(words: Words, seal: Words) -> None:
    """Mix each word with its place, and add them up. This compiles to vector operations."""
    for row in range(len(words)):
        total = np.uint32(seal[row] * np.uint32(31))
        for place in range(words.shape[1]):
            word = np.uint32(words[row, place] + np.uint32(place) * np.uint32(0x9E3779B9))
            word = np.uint32(np.uint32(word ^ (word >> np.uint32(16))) * np.uint32(0x7FEB352D))
            total = np.uint32(total + (word ^ (word >> np.uint32(15))))
        seal[row] = total


def _copy(words: Words, recycler: Recycler) -> Words:
    copy = recycler.take(words.shape, np.dtype(np.uint32))
    copy[...] = words
    return copy


def _streams(keys: Words) -> NDArray[np.uint64]:
    streams = np.zeros(len(keys), np.uint64)
    for words in keys.T:
        streams = scramble(streams + words + np.uint64(1))
    return streams


def _shown(outcome: Outcome) -> Shown:
    info = outcome.info()
    return Shown(
        observation=outcome.observations,
        legal_action_mask=outcome.masks.view(np.bool_),
        rewards=outcome.rewards.astype(np.float32)[:, None],
        terminated=outcome.terminated,
        truncated=outcome.truncated,
        is_success=info["is_success"],
        deal=np.where(info["deal"] < DEAL_LIMIT, info["deal"], NO_DEAL).astype(np.int32),
    )
