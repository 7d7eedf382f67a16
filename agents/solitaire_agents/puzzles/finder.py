"""Finding a puzzle in a deal.

Along a win, nearly every move keeps it. Puzzles lie at the edge: so play at random, and bisect for
the last position that a short search cannot prove lost. Only if short searches prove half of its
moves lost does the solver get the others.
"""

import random

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.puzzles.lines import FORMAT_VERSION, Puzzle
from solitaire_agents.search.solver import Budget, Solver
from solitaire_env import Simulator, SolitaireEnv
from solitaire_env.boards import Board
from solitaire_env.games import Game, stored_keys

Position = NDArray[np.int8]
_FEWEST_CHOICES = 3  # of different positions to move to
_WALKS, _LONGEST_WALK = 8, 150  # in one deal
_SHORT_SEARCH = 400
_BUDGET = Budget(positions=8000)


class Finder:
    """Finds one puzzle at a time; a thread needs its own. Its budgets are in positions."""

    def __init__(self, game: Game, solver: Solver) -> None:
        self._game = game
        self._solver = solver
        self._env = SolitaireEnv(game, prune=True)
        self._simulator = Simulator(game)

    def find(self, deal: int, seed: int) -> Puzzle | None:
        rng = random.Random(f"{seed} {deal}")
        for _ in range(_WALKS):
            edge = self._last_hopeful(self._walk(deal, rng))
            if edge is not None and (puzzle := self._puzzle_at(deal, edge)):
                return puzzle
        return None

    def _walk(self, deal: int, rng: random.Random) -> list[Position]:
        env = self._env
        walk = [env.reset(options={"deal": deal})[0]]
        while len(walk) < _LONGEST_WALK and env.action_masks().any():
            actions = np.flatnonzero(env.action_masks())
            walk.append(env.step(actions[int(rng.random() * len(actions))])[0])
        return walk

    def _last_hopeful(self, walk: list[Position]) -> Position | None:
        low = -1
        high = len(walk)
        while high - low > 1:
            middle = (low + high) // 2
            is_lost = self._solver.is_soon_lost(walk[middle], _SHORT_SEARCH)
            low, high = (low, middle) if is_lost else (middle, high)
        return walk[low] if 0 <= low < len(walk) - 1 else None

    def _puzzle_at(self, deal: int, position: Position) -> Puzzle | None:
        actions = np.flatnonzero(self._simulator.masks(position[None]))
        children = self._simulator.step(np.tile(position, (len(actions), 1)), actions)[0]
        if len(set(self._simulator.keys(children).tolist())) < _FEWEST_CHOICES:
            return None
        hopeful = {}
        for action, child in zip(actions.tolist(), children, strict=True):
            if not self._solver.is_soon_lost(child, _SHORT_SEARCH):
                hopeful[action] = child
            if 2 * len(hopeful) > len(actions):
                return None

        board = Board.of(self._game, position)
        lines = []
        for action, child in hopeful.items():
            solution = self._solver.solve(child, _BUDGET)
            if solution.verdict == "unknown" or len(solution.moves) >= self._game.move_limit:
                return None
            if solution.verdict == "winnable":
                lines.append([board.move_name(action), *solution.moves])
        if not (winning := [line[0] for line in lines]):
            return None
        puzzle: Puzzle = Puzzle(
            format_version=FORMAT_VERSION,
            **stored_keys(self._game),  # type: ignore[typeddict-item]
            deal=deal,
            board=str(board),
            winning=winning,
            losing=[move for move in map(board.move_name, actions.tolist()) if move not in winning],
            line=min(lines, key=len),
        )
        return puzzle
