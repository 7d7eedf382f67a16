"""The ways to rearrange a table until a card turns up or leaves, found best first.

A line is tried the sooner, the more the guide values where it stands and the less its moves
surprise the policy. A beam would fill up with the same few harmless moves in every order, and miss
the one unlikely move that opens a game.
"""

import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Floats, Guide, probabilities
from solitaire_env import Simulator
from solitaire_env.batch import Batch
from solitaire_env.engine.position import FACE_DOWN, PILE
from solitaire_env.games import Game
from solitaire_env.simulator import Positions

_STEP_COST = 0.005  # what training charges for a move, and takes off by its discount
_SURPRISE_COST = 0.5  # of value, for each nat of the policy's surprise at a line
_LEAST_CHANCE = 1e-5  # of a move that is worth trying
_MOVES_AT_ONCE = 48


class Start(NamedTuple):
    """A game's present position, in one guess, and what the guide makes of it."""

    position: NDArray[np.int8]
    logits: Floats
    value: float


class Line(NamedTuple):
    """Moves from a start. Its guess makes no difference to them."""

    positions: tuple[NDArray[np.int8], ...]  # before each action, and after the last unless it ends
    actions: tuple[int, ...] = ()
    earned: float = 0.0  # up to the last position
    surprise: float = 0.0
    worth: float = 0.0  # what it has earned, and the value of its last position


class _Move(NamedTuple):
    """A way to go on with a line. The least goes first."""

    cost: float
    number: int  # which breaks ties
    line: Line
    action: int
    surprise: float  # of the line with this move


class LineSearch:
    """A search from one position. `ended` holds the lines that have reached their end."""

    def __init__(self, game: Game, simulator: Simulator, guide: Guide, start: Start) -> None:
        self.ended: list[Line] = []
        self.win: Line | None = None
        self._game = game
        self._simulator = simulator
        self._guide = guide
        self._batch = Batch(game, _MOVES_AT_ONCE, observation=guide.observation, prune=True)
        self._numbers = itertools.count()
        self._untried: list[_Move] = []
        self._least_ended_cost = math.inf
        self._met = set(simulator.keys(start.position[None]).tolist())
        self._progress_at_start = progress_of(game, start.position[None])
        self._offer_moves([Line((start.position,), worth=start.value)], start.logits[None])

    def grow(self, least: int, most: int) -> None:
        """Meet the `least` positions, and up to the `most` while no ended line is the best."""
        while self._untried and not self.win and len(self._met) < most:
            if len(self._met) >= least and self._least_ended_cost <= self._untried[0].cost:
                return
            count = min(_MOVES_AT_ONCE, len(self._untried))
            going = self._play([heapq.heappop(self._untried) for _ in range(count)])
            if going:
                self._offer_moves(*self._appraised(going))

    def _play(self, moves: list[_Move]) -> list[Line]:
        """Note the lines that these moves end, and return those that lead somewhere new."""
        before = np.array([move.line.positions[-1] for move in moves])
        after, rewards, _ = self._simulator.step(before, [move.action for move in moves])
        ends = progress_of(self._game, after) != self._progress_at_start
        wins = self._simulator.won(after)
        keys = self._simulator.keys(after).tolist()
        going = []
        for index, move in enumerate(moves):
            actions = (*move.line.actions, move.action)
            line = move.line._replace(actions=actions, surprise=move.surprise)
            if wins[index]:
                self.win = line
            elif ends[index]:
                self.ended.append(line)
                self._least_ended_cost = min(self._least_ended_cost, move.cost)
            elif keys[index] not in self._met:
                self._met.add(keys[index])
                positions = (*line.positions, after[index])
                earned = line.earned + float(rewards[index]) - _STEP_COST
                going.append(line._replace(positions=positions, earned=earned))
        return going

    def _appraised(self, lines: list[Line]) -> tuple[list[Line], Floats]:
        """The lines with their worth, and the logits of the moves that pruning leaves them."""
        positions = np.array([line.positions[-1] for line in lines])
        shape = (_MOVES_AT_ONCE, self._game.rows, len(self._game.card_fields))
        self._batch.start_tables(np.resize(positions, shape))
        shown = self._batch.observe()
        logits, values = self._guide.appraise(
            shown.observations[: len(lines)], shown.masks[: len(lines)].view(np.bool_)
        )
        valued = [
            line._replace(worth=line.earned + value)
            for line, value in zip(lines, values.tolist(), strict=True)
        ]
        return valued, logits

    def _offer_moves(self, lines: list[Line], logits: Floats) -> None:
        chances = probabilities(logits)
        rows, actions = np.nonzero(chances >= _LEAST_CHANCE)
        surprises = -np.log(chances[rows, actions])
        for row, action, more in zip(
            rows.tolist(), actions.tolist(), surprises.tolist(), strict=True
        ):
            line = lines[row]
            surprise = line.surprise + more
            cost = _SURPRISE_COST * surprise - line.worth
            heapq.heappush(self._untried, _Move(cost, next(self._numbers), line, action, surprise))


def progress_of(game: Game, positions: Positions) -> NDArray[np.int64]:
    """A number that changes when a card turns up or leaves."""
    tables = positions.reshape(len(positions), game.rows, len(game.card_fields))
    in_play = (tables[..., PILE] < game.piles).sum(axis=1)
    counts: NDArray[np.int64] = in_play + tables[..., FACE_DOWN:].sum(axis=(1, 2))
    return counts
