"""The fair search for games like Spider, where many moves go by before a card turns up.

Until one does, nothing is left to chance. So a beam looks through the ways to rearrange the table,
each of which ends with a move that turns a card up, deals, or takes a suit away. The best few of
those then race in guesses of the unseen cards, and the winner is played to its end.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Guide, probabilities
from solitaire_agents.search.guessing import FairSearch
from solitaire_env.engine.position import FACE_DOWN, PILE
from solitaire_env.games import Game

_GUESSES_PER_LINE = 4  # the beam is this much narrower than there are guesses
_MOST_TRIED, _LEAST_CHANCE = 4, 0.005  # of the policy's moves in one position
_LONGEST_LINE, _RIVALS = 30, 8
_STEP_COST = 0.005  # what training charges for a move, and takes off by its discount
_HEED = 0.03  # what a line loses for each nat of the policy's surprise at it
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


class Planner(FairSearch):
    horizon = 1
    has_memory = True

    def __init__(self, guide: Guide, game: Game, size: Any, seed: int) -> None:
        super().__init__(guide, game, size, seed)
        self._width = -(-self._size // _GUESSES_PER_LINE)
        self._plans: dict[int, dict[bytes, int]] = {}  # each row's action for what it will see
        self._trails: dict[int, list[NDArray[np.int8]]] = {}  # and the positions on its way

    def start_games(self, rows: NDArray[np.int64], seeds: NDArray[np.uint64]) -> None:
        for row in rows.tolist():
            self._plans.pop(row, None)
            self._trails.pop(row, None)

    def __call__(self, seen: NDArray[np.int8], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        def planned(row: int) -> int:
            return self._plans.get(row, {}).get(seen[row].tobytes(), -1)

        rows = range(len(seen))
        due = [row for row in rows if (action := planned(row)) < 0 or not masks[row, action]]
        for first in range(0, len(due), _PLANNED_AT_ONCE):
            some = due[first : first + _PLANNED_AT_ONCE]
            trails = [self._trail_to(row, seen[row]) for row in some]
            lines = self._best_lines(self._rivals(trails, masks[some]))
            for row, trail, line in zip(some, trails, lines, strict=True):
                sights = self._simulator.observe(np.array(line.positions), "cards")
                self._plans[row] = dict(zip(map(bytes, sights), line.actions, strict=False))
                self._trails[row] = [*trail, *line.positions[1:]]
        return np.array([*map(planned, rows)], np.int64)

    def _trail_to(self, row: int, seen: NDArray[np.int8]) -> list[NDArray[np.int8]]:
        """The positions since a card last turned up, in one guess. None may be played again."""
        trail = self._trails.get(row)
        if trail and (self._simulator.observe(trail[-1][None], "cards") == seen).all():
            return trail
        return [self._guessed(seen[None], 1).ravel()]

    def _best_lines(self, rivals: list[list[_Line]]) -> list[_Line]:
        tried = np.arange(_RIVALS) < np.array([[len(lines)] for lines in rivals])
        lines = [line for some in rivals for line in some]
        before_last = np.array([line.positions[len(line.actions) - 1] for line in lines])
        seen = np.zeros((*tried.shape, before_last.shape[1]), np.int8)
        moves, earned = np.zeros(tried.shape, np.int64), np.zeros(tried.shape)
        seen[tried] = self._simulator.observe(before_last, "cards")
        moves[tried] = [line.actions[-1] for line in lines]
        earned[tried] = [line.earned for line in lines]
        best = self._race(seen, moves, tried, earned).tolist()
        return [some[index] for some, index in zip(rivals, best, strict=True)]

    def _rivals(
        self, trails: list[list[NDArray[np.int8]]], masks: NDArray[np.bool_]
    ) -> list[list[_Line]]:
        """From the end of each trail, the most promising lines that end; or else the longest."""
        beams = [[_Line((trail[-1],))] for trail in trails]
        met = [{*self._simulator.keys(np.array(trail)).tolist()} for trail in trails]
        ended, longest = [list[_Line]() for _ in trails], [beam[0] for beam in beams]
        for depth in range(_LONGEST_LINE):
            if not (level := [(row, line) for row, beam in enumerate(beams) for line in beam]):
                break
            beams = [[] for _ in trails]
            for row, line, key in self._extend(level, None if depth else masks, ended):
                if key is None:
                    ended[row].append(line)
                elif key not in met[row] or not depth:  # where the masks have the last word
                    met[row].add(key)
                    beams[row].append(line)
            for row, beam in enumerate(beams):
                beam[:] = sorted(beam, key=lambda line: line.rank)[: 2 * self._width]
                longest[row] = beam[0] if beam else longest[row]
        return [_leading(lines) or [last] for lines, last in zip(ended, longest, strict=True)]

    def _extend(
        self,
        level: list[tuple[int, _Line]],
        masks: NDArray[np.bool_] | None,
        ended: list[list[_Line]],
    ) -> list[tuple[int, _Line, int | None]]:
        """The best lines of each row, each with a move more and its new key, or None if it ends."""
        positions = np.array([line.positions[-1] for _, line in level])
        batch = self._batch(
            positions.reshape(len(level), self._game.rows, -1), self._guide.observation
        )
        shown = batch.observe(batch.rows)
        masks = shown.masks.view(np.bool_) if masks is None else masks
        logits, values = self._guide.appraise(shown.observations, masks)
        valued = [
            line._replace(promise=line.earned + value - _HEED * line.surprise)
            for (_, line), value in zip(level, values.tolist(), strict=True)
        ]
        floors = [
            max((line.promise for line in lines), default=-np.inf) - _SLACK for lines in ended
        ]
        room, kept = [self._width] * len(ended), []
        for index in sorted(range(len(level)), key=lambda index: valued[index].rank):
            row, line = level[index][0], valued[index]
            if room[row] and (line.is_greedy or line.promise > floors[row]):
                room[row] -= 1
                kept.append(index)

        chances = probabilities(logits[kept])
        moves = np.argsort(-chances, axis=1, kind="stable")[:, :_MOST_TRIED]
        chances = np.take_along_axis(chances, moves, axis=1)
        lines, ranks = (chances >= _LEAST_CHANCE * chances[:, :1].clip(1e-9)).nonzero()
        before, actions = positions[kept][lines], moves[lines, ranks]
        after, rewards, _ = self._simulator.step(before, actions)
        ends, wins = self._hidden(before) != self._hidden(after), self._simulator.won(after)
        keys, surprises = self._simulator.keys(after).tolist(), -np.log(chances[lines, ranks])
        extended: list[tuple[int, _Line, int | None]] = []
        for child, index in enumerate(np.array(kept, np.int64)[lines].tolist()):
            line, surprise = valued[index], float(surprises[child])
            line = line._replace(
                actions=(*line.actions, int(actions[child])),
                surprise=line.surprise + surprise,
                promise=np.inf if wins[child] else line.promise - _HEED * surprise,
                is_greedy=line.is_greedy and not ranks[child],
            )
            if not ends[child]:
                earned = line.earned + float(rewards[child]) - _STEP_COST
                line = line._replace(positions=(*line.positions, after[child]), earned=earned)
            extended.append((level[index][0], line, None if ends[child] else keys[child]))
        return extended

    def _hidden(self, positions: NDArray[np.int8]) -> NDArray[np.int64]:
        """A number that changes when a card turns up or leaves."""
        tables = positions.reshape(len(positions), self._game.rows, len(self._game.card_fields))
        in_play = (tables[..., PILE] < self._game.piles).sum(axis=1)
        counts: NDArray[np.int64] = in_play + tables[..., FACE_DOWN:].sum(axis=(1, 2))
        return counts


def _leading(lines: list[_Line]) -> list[_Line]:
    """A win alone, or else the policy's own line and the most promising others."""
    wins = [line for line in lines if line.promise == np.inf]
    return wins[:1] or sorted(lines, key=lambda line: line.rank)[:_RIVALS]
