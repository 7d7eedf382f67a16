"""The fair search for games like Spider, where many moves go by before a card turns up.

Until one does, nothing is left to chance. So it looks through the ways to rearrange the table,
each of which ends with a move that turns a card up, deals, or takes a suit away. The best few of
those are then compared in guesses of the unseen cards, and the best is played to its end.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Guide
from solitaire_agents.search.guessing import FairSearch
from solitaire_agents.search.lines import Line, LineSearch, Start, progress_of
from solitaire_agents.steps import NO_ACTION
from solitaire_env.games import Game

_POSITIONS_PER_GUESS = 32  # that a search meets. They gain far more than guesses do
_LAST_RESORT = 2000  # further positions, while a line that goes on looks better than any that ended
_CANDIDATES = 16
_CANDIDATE_SURPRISE_COST = 0.015  # of worth, for each nat of the policy's surprise at it


class Planner(FairSearch):
    """Plans each game up to its next unseen card, and then follows that plan.

    Where no line ends, the game is all but lost. The guide then plays on alone, until a card turns
    up or leaves after all.
    """

    horizon = 1
    has_memory = True

    def __init__(self, guide: Guide, game: Game, size: Any, seed: int) -> None:
        super().__init__(guide, game, size, seed)
        self._plans: dict[int, dict[bytes, int]] = {}  # each row's action for what it will see
        self._stuck_at: dict[int, int] = {}  # the progress of each row in which no line ended

    def start_games(self, rows: NDArray[np.int64], seeds: NDArray[np.uint64]) -> None:
        for row in rows.tolist():
            self._plans.pop(row, None)
            self._stuck_at.pop(row, None)

    def __call__(self, seen: NDArray[np.int8], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        rows = range(len(seen))
        due = [row for row in rows if self._planned(row, seen[row], masks[row]) == NO_ACTION]
        if due:
            self._plan(due, seen, masks)
        return np.array([self._planned(row, seen[row], masks[row]) for row in rows], np.int64)

    def _planned(self, row: int, seen: NDArray[np.int8], mask: NDArray[np.bool_]) -> int:
        action = self._plans.get(row, {}).get(seen.tobytes(), NO_ACTION)
        return action if action != NO_ACTION and mask[action] else NO_ACTION

    def _plan(self, rows: list[int], seen: NDArray[np.int8], masks: NDArray[np.bool_]) -> None:
        positions = self._guessed(seen[rows], 1).reshape(len(rows), -1)
        logits, values = self._consult(positions, masks[rows])
        starts = map(Start, positions, logits, values.tolist())
        candidates = [self._candidates(row, start) for row, start in zip(rows, starts, strict=True)]
        for row, line in zip(rows, self._best_lines(candidates), strict=True):
            views = self._simulator.observe(np.array(line.positions), "cards")
            self._plans[row] = dict(zip(map(bytes, views), line.actions, strict=True))

    def _candidates(self, row: int, start: Start) -> list[Line]:
        """A win alone, or else the policy's likeliest line and the most promising others."""
        first_choice = Line((start.position,), (int(start.logits.argmax()),))
        progress = int(progress_of(self._game, start.position[None])[0])
        if self._stuck_at.get(row) == progress:
            return [first_choice]
        search = LineSearch(self._game, self._simulator, self._guide, start)
        positions = _POSITIONS_PER_GUESS * self._size
        search.grow(positions, positions + _LAST_RESORT)
        if search.win:
            return [search.win]
        if not search.ended:
            self._stuck_at[row] = progress
            return [first_choice]
        likeliest, *others = sorted(search.ended, key=lambda line: line.surprise)
        others.sort(key=lambda line: _CANDIDATE_SURPRISE_COST * line.surprise - line.worth)
        return [likeliest, *others][:_CANDIDATES]

    def _best_lines(self, candidates: list[list[Line]]) -> list[Line]:
        tried = np.arange(_CANDIDATES) < np.array([[len(lines)] for lines in candidates])
        lines = [line for some in candidates for line in some]
        before_last = np.array([line.positions[-1] for line in lines])
        seen = np.zeros((*tried.shape, before_last.shape[1]), np.int8)
        moves = np.zeros(tried.shape, np.int64)
        earned = np.zeros(tried.shape)
        seen[tried] = self._simulator.observe(before_last, "cards")
        moves[tried] = [line.actions[-1] for line in lines]
        earned[tried] = [line.earned for line in lines]
        best = self._best_candidate(seen, moves, tried, earned).tolist()
        return [some[index] for some, index in zip(candidates, best, strict=True)]
