"""The compiled network over a batch of observations."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks.card_graph.compiled.arrays import (
    ActionRows,
    FeatureTables,
    LogitRows,
)
from solitaire_agents.networks.card_graph.compiled.backward import backward
from solitaire_agents.networks.card_graph.compiled.compiling import kernel
from solitaire_agents.networks.card_graph.compiled.forward import forward
from solitaire_agents.networks.card_graph.compiled.tape import Tape, carve, new_tape
from solitaire_agents.networks.card_graph.layout import MASKED, MATRICES, Weights, wiring_of
from solitaire_env.engine.arrays import Integers, Masks, Reals
from solitaire_env.runtime.memory import Recycler, aligned_zeros
from solitaire_env.runtime.sharing import Counters, claim, new_counters
from solitaire_env.runtime.threads import run_in_parts

if TYPE_CHECKING:
    from solitaire_env.games import Game

_FEWEST_ROWS_PER_THREAD, _ROWS_PER_CLAIM = 16, 2
_SCANNED = 32  # cells of a mask at once, most of which allow nothing


class Moves(NamedTuple):
    """Each row's allowed actions, padded with zeros, and how many there are."""

    actions: NDArray[np.int16]
    counts: NDArray[np.int64]

    @property
    def listed(self) -> NDArray[np.bool_]:
        """Which cells of `actions` hold a move."""
        return np.arange(self.actions.shape[1]) < self.counts[:, None]

    def masks(self, actions: int) -> NDArray[np.bool_]:
        return self.spread(self.listed, actions, False)

    def spread(self, listed: NDArray[Any], actions: int, elsewhere: Any) -> NDArray[Any]:
        """A value for every action, from one for each of these moves."""
        every = np.full((len(listed), actions), elsewhere, listed.dtype)
        rows, moves = np.nonzero(self.listed)
        every[rows, self.actions[rows, moves]] = listed[rows, moves]
        return every


class Scores(NamedTuple):
    logits: NDArray[np.float32]  # in the shape of `Moves.actions`
    values: NDArray[np.float32]

    @classmethod
    def of(cls, moves: Moves, logits: NDArray[Any], values: NDArray[Any]) -> "Scores":
        """The scores of `moves`, from a logit for every action."""
        listed = np.take_along_axis(logits, moves.actions, axis=1).astype(np.float32)
        listed[~moves.listed] = MASKED
        return cls(listed, values.astype(np.float32).ravel())


def list_moves(masks: NDArray[np.bool_]) -> Moves:
    masks = np.require(masks, np.bool_, ("C", "A", "W"))
    counts = np.empty(len(masks), np.int64)
    _count_moves(masks.view(np.uint8), counts)
    actions = np.zeros((len(masks), counts.max(initial=1)), np.int16)
    _list_moves(masks.view(np.uint8), actions)
    return Moves(actions, counts)


class Pass:
    """One run of the network over a batch. With a `memory` for its tape it can go backward too."""

    def __init__(
        self,
        game: "Game",
        weights: Weights,
        observations: NDArray[Any],
        moves: Moves,
        threads: int = 1,
        memory: Recycler | None = None,
    ) -> None:
        rows, most_moves = moves.actions.shape
        self._wiring = wiring_of(game)
        self._weights = weights
        self._moves = moves
        observations = np.require(observations, np.float32, ("C", "A", "W"))
        self._tables = observations.reshape(rows, game.rows, len(game.features))
        self._threads = max(min(threads, rows // _FEWEST_ROWS_PER_THREAD), 1)
        if memory is None:
            self._tape = new_tape(weights, self._wiring, self._threads, most_moves)
        else:
            self._tape = new_tape(weights, self._wiring, rows, most_moves, memory.take)
        self.scores = Scores(np.empty((rows, most_moves), np.float32), np.empty(rows, np.float32))
        arguments = (weights, self._tape, self._tables, *moves, *self.scores, memory is not None)
        counters = new_counters(self._threads)
        run_in_parts(lambda part: _forward_rows(*arguments, counters, part), self._threads)

    def gradient(self, d_logits: NDArray[np.float32], d_values: NDArray[np.float32]) -> Weights:
        shapes = [array.shape for array in self._weights]
        sums = aligned_zeros((self._threads, sum(map(np.size, self._weights))), np.float32)
        transposed = aligned_copy(
            self._weights._replace(
                **{name: getattr(self._weights, name).swapaxes(-1, -2) for name in MATRICES}
            )
        )
        inputs = (self._moves.counts, d_logits, d_values)
        arguments = [
            (
                transposed,
                Weights(*carve(own_sum, shapes)),
                self._tape,
                new_tape(self._weights, self._wiring, 1, d_logits.shape[1]),
                *inputs,
            )
            for own_sum in sums
        ]
        # Fixed shares, unlike the forward pass's, so that the sums round the same way every time.
        bounds = [len(d_values) * part // self._threads for part in range(self._threads + 1)]
        run_in_parts(
            lambda part: _backward_rows(*arguments[part], *bounds[part : part + 2]), self._threads
        )
        return Weights(*carve(sums.sum(axis=0), shapes))


def aligned_copy(weights: Weights) -> Weights:
    """The weights as the kernels like them best."""
    block = aligned_zeros((sum(map(np.size, weights)),), np.float32)
    copy = Weights(*carve(block, [array.shape for array in weights]))
    for target, source in zip(copy, weights, strict=True):
        target[...] = source
    return copy


@kernel
def _count_moves(masks: Masks, counts: Integers) -> None:
    for row in range(len(masks)):
        count = 0
        for action in range(masks.shape[1]):
            count += masks[row, action] != 0
        counts[row] = count


@kernel
def _list_moves(masks: Masks, actions: ActionRows) -> None:
    for row in range(len(masks)):
        count = 0
        mask = masks[row]
        for first in range(0, len(mask), _SCANNED):
            stop = min(first + _SCANNED, len(mask))
            allowed = 0
            for action in range(first, stop):
                allowed |= mask[np.uint64(action)]
            for action in range(first, stop if allowed else first):
                if mask[action]:
                    actions[row, count] = action
                    count += 1


@kernel
def _forward_rows(
    weights: Weights,
    tape: Tape,
    tables: FeatureTables,
    actions: ActionRows,
    counts: Integers,
    logits: LogitRows,
    values: Reals,
    page_per_row: bool,
    counters: Counters,
    part: int,
) -> None:
    while True:
        start, stop = claim(counters, part, len(tables), _ROWS_PER_CLAIM)
        if start == stop:
            return
        for row in range(start, stop):
            page = row if page_per_row else part
            listed = actions[row][: counts[row]]
            values[row] = forward(weights, tape, page, tables[row], listed, logits[row])
            for move in range(counts[row], logits.shape[1]):
                logits[row, move] = MASKED


@kernel
def _backward_rows(
    transposed: Weights,
    gradient: Weights,
    tape: Tape,
    scratch: Tape,
    counts: Integers,
    d_logits: LogitRows,
    d_values: Reals,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        listed = d_logits[row][: counts[row]]
        backward(transposed, gradient, tape, row, scratch, listed, d_values[row])
