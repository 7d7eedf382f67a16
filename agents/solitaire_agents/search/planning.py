"""The fair search for games like Spider, where many moves go by before a card turns up.

Until one does, nothing is left to chance. So a beam looks through the ways to rearrange the table,
each of which ends with a move that turns a card up, deals, or takes a suit away. The best few of
those are then compared in guesses of the unseen cards, and the best is played to its end.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Floats, Guide, probabilities
from solitaire_agents.search.guessing import FairSearch
from solitaire_agents.steps import NO_ACTION
from solitaire_env.engine.position import FACE_DOWN, PILE
from solitaire_env.games import Game

_GUESSES_PER_LINE = 4  # the beam is this much narrower than there are guesses
_MOST_TRIED, _LEAST_CHANCE = 4, 0.005  # of the policy's moves in one position
_LONGEST_LINE, _CANDIDATES = 30, 8
_STEP_COST = 0.005  # what training charges for a move, and takes off by its discount
_SURPRISE_COST = 0.03  # what a line loses for each nat of the policy's surprise at it
_SLACK = 0.15  # a line is dropped once it seems this much worse than one that has ended
_PLANNED_AT_ONCE = 64


class _Line(NamedTuple):
    """Moves from a game's present position, in one guess. It makes no difference which."""

    positions: tuple[NDArray[np.int8], ...]  # before each action, and any after the last
    actions: tuple[int, ...] = ()
    earned: float = 0.0  # up to the last position
    surprise: float = 0.0
    promise: float = 0.0  # its likely return, less what its surprise costs
    is_greedy: bool = True

    @property
    def rank(self) -> tuple[bool, float]:
        """The policy's own line always goes first."""
        return not self.is_greedy, -self.promise

    def with_move(self, action: int, surprise: float, is_first_choice: bool) -> "_Line":
        return self._replace(
            actions=(*self.actions, action),
            surprise=self.surprise + surprise,
            promise=self.promise - _SURPRISE_COST * surprise,
            is_greedy=self.is_greedy and bool(is_first_choice),
        )

    def with_position(self, position: NDArray[np.int8], reward: float) -> "_Line":
        earned = self.earned + reward - _STEP_COST
        return self._replace(positions=(*self.positions, position), earned=earned)


_Level = list[tuple[int, _Line]]  # the lines of one depth, each with the row of its game


class Planner(FairSearch):
    """Plans each game up to its next unseen card, and then follows that plan."""

    horizon = 1
    has_memory = True

    def __init__(self, guide: Guide, game: Game, size: Any, seed: int) -> None:
        super().__init__(guide, game, size, seed)
        self._width = math.ceil(self._size / _GUESSES_PER_LINE)
        self._plans: dict[int, dict[bytes, int]] = {}  # each row's action for what it will see
        self._trails: dict[int, list[NDArray[np.int8]]] = {}  # and the positions on its way

    def start_games(self, rows: NDArray[np.int64], seeds: NDArray[np.uint64]) -> None:
        for row in rows.tolist():
            self._plans.pop(row, None)
            self._trails.pop(row, None)

    def __call__(self, seen: NDArray[np.int8], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        def planned(row: int) -> int:
            return self._plans.get(row, {}).get(seen[row].tobytes(), NO_ACTION)

        rows = range(len(seen))
        due = [row for row in rows if planned(row) == NO_ACTION or not masks[row, planned(row)]]
        for first in range(0, len(due), _PLANNED_AT_ONCE):
            self._plan(due[first : first + _PLANNED_AT_ONCE], seen, masks)
        return np.array([planned(row) for row in rows], np.int64)

    def _plan(self, rows: list[int], seen: NDArray[np.int8], masks: NDArray[np.bool_]) -> None:
        trails = [self._trail_to(row, seen[row]) for row in rows]
        lines = self._best_lines(self._candidates(trails, masks[rows]))
        for row, trail, line in zip(rows, trails, lines, strict=True):
            views = self._simulator.observe(np.array(line.positions), "cards")
            self._plans[row] = dict(zip(map(bytes, views), line.actions, strict=False))
            self._trails[row] = [*trail, *line.positions[1:]]

    def _trail_to(self, row: int, seen: NDArray[np.int8]) -> list[NDArray[np.int8]]:
        """The positions since a card last turned up, in one guess. None may be played again."""
        trail = self._trails.get(row)
        if trail and (self._simulator.observe(trail[-1][None], "cards") == seen).all():
            return trail
        return [self._guessed(seen[None], 1).ravel()]

    def _best_lines(self, candidates: list[list[_Line]]) -> list[_Line]:
        tried = np.arange(_CANDIDATES) < np.array([[len(lines)] for lines in candidates])
        lines = [line for some in candidates for line in some]
        before_last = np.array([line.positions[len(line.actions) - 1] for line in lines])
        seen = np.zeros((*tried.shape, before_last.shape[1]), np.int8)
        moves = np.zeros(tried.shape, np.int64)
        earned = np.zeros(tried.shape)
        seen[tried] = self._simulator.observe(before_last, "cards")
        moves[tried] = [line.actions[-1] for line in lines]
        earned[tried] = [line.earned for line in lines]
        best = self._best_candidate(seen, moves, tried, earned).tolist()
        return [some[index] for some, index in zip(candidates, best, strict=True)]

    def _candidates(
        self, trails: list[list[NDArray[np.int8]]], masks: NDArray[np.bool_]
    ) -> list[list[_Line]]:
        """From the end of each trail, the most promising lines that end; or else the longest."""
        beams = [[_Line((trail[-1],))] for trail in trails]
        met = [set(self._simulator.keys(np.array(trail)).tolist()) for trail in trails]
        ended: list[list[_Line]] = [[] for _ in trails]
        longest = [beam[0] for beam in beams]
        for depth in range(_LONGEST_LINE):
            level = [(row, line) for row, beam in enumerate(beams) for line in beam]
            if not level:
                break
            level, logits = self._valued(level, masks if depth == 0 else None)
            kept = self._best_of(level, ended)
            beams = [[] for _ in trails]
            for row, line, key in self._extended([level[index] for index in kept], logits[kept]):
                if key is None:
                    ended[row].append(line)
                elif key not in met[row] or depth == 0:  # there, the masks have the last word
                    met[row].add(key)
                    beams[row].append(line)
            for row, beam in enumerate(beams):
                beam.sort(key=lambda line: line.rank)
                del beam[2 * self._width :]
                if beam:
                    longest[row] = beam[0]
        return [_leading(lines) or [last] for lines, last in zip(ended, longest, strict=True)]

    def _valued(self, level: _Level, masks: NDArray[np.bool_] | None) -> tuple[_Level, Floats]:
        """The lines with the guide's value of where they stand, and its logits there."""
        tables = _last_positions(level).reshape(len(level), self._game.rows, -1)
        batch = self._batch(tables, self._guide.observation)
        shown = batch.observe()
        if masks is None:
            masks = shown.masks.view(np.bool_)
        logits, values = self._guide.appraise(shown.observations, masks)
        valued = [
            (row, line._replace(promise=line.earned + value - _SURPRISE_COST * line.surprise))
            for (row, line), value in zip(level, values.tolist(), strict=True)
        ]
        return valued, logits

    def _best_of(self, level: _Level, ended: list[list[_Line]]) -> list[int]:
        """The indices of the lines that are worth extending: at most the beam's width a row."""
        best_ended = [max((line.promise for line in lines), default=-np.inf) for lines in ended]
        room = [self._width] * len(ended)
        kept = []
        for index in sorted(range(len(level)), key=lambda index: level[index][1].rank):
            row, line = level[index]
            if room[row] and (line.is_greedy or line.promise > best_ended[row] - _SLACK):
                room[row] -= 1
                kept.append(index)
        return kept

    def _extended(self, level: _Level, logits: Floats) -> Iterator[tuple[int, _Line, int | None]]:
        """Each line with each of its likely moves, and the key of that, or None if it ends."""
        if not level:
            return
        parents, ranks, actions, surprises = _likely_moves(logits)
        before = _last_positions(level)[parents]
        after, rewards, _ = self._simulator.step(before, actions)
        ends = self._hidden(before) != self._hidden(after)
        wins = self._simulator.won(after)
        keys = self._simulator.keys(after).tolist()
        for child, parent in enumerate(parents.tolist()):
            row, line = level[parent]
            line = line.with_move(int(actions[child]), float(surprises[child]), ranks[child] == 0)
            if wins[child]:
                line = line._replace(promise=np.inf)
            if ends[child]:
                yield row, line, None
            else:
                yield row, line.with_position(after[child], float(rewards[child])), keys[child]

    def _hidden(self, positions: NDArray[np.int8]) -> NDArray[np.int64]:
        """A number that changes when a card turns up or leaves."""
        tables = positions.reshape(len(positions), self._game.rows, len(self._game.card_fields))
        in_play = (tables[..., PILE] < self._game.piles).sum(axis=1)
        counts: NDArray[np.int64] = in_play + tables[..., FACE_DOWN:].sum(axis=(1, 2))
        return counts


def _last_positions(level: _Level) -> NDArray[np.int8]:
    return np.array([line.positions[-1] for _, line in level])


def _likely_moves(logits: Floats) -> tuple[NDArray[Any], ...]:
    """For each move that is worth trying: its row, its rank there, its action and its surprise."""
    chances = probabilities(logits)
    actions = np.argsort(-chances, axis=1, kind="stable")[:, :_MOST_TRIED]
    chances = np.take_along_axis(chances, actions, axis=1)
    rows, ranks = np.nonzero(chances >= _LEAST_CHANCE * chances[:, :1].clip(1e-9))
    return rows, ranks, actions[rows, ranks], -np.log(chances[rows, ranks])


def _leading(lines: list[_Line]) -> list[_Line]:
    """A win alone, or else the policy's own line and the most promising others."""
    wins = [line for line in lines if line.promise == np.inf]
    return wins[:1] or sorted(lines, key=lambda line: line.rank)[:_CANDIDATES]
