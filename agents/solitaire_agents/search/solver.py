"""Deciding a position, with every card seen. Searches take turns, until one has the answer.

An exhaustive search finds wins and proofs. Ever wider beams look for wins. Under a draw of two or
more, a second exhaustive search tries to prove that even a draw of one would lose.
"""

import contextlib
import dataclasses
import functools
import itertools
import math
import numbers
import threading
import time
from collections.abc import Iterator
from dataclasses import InitVar, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks.card_graph.compiled.batch import aligned_copy
from solitaire_agents.networks.card_graph.compiled.tape import new_tape
from solitaire_agents.networks.card_graph.layout import Weights, wiring_of
from solitaire_agents.networks.loading import read_weights
from solitaire_agents.networks.weights import pretrained_path
from solitaire_agents.policies.loading import strongest_shipped
from solitaire_agents.search.compiled import beam, exhaustive, guides, ordering
from solitaire_agents.steps import steps_along, transitions
from solitaire_env import Simulator
from solitaire_env.batch import new_feature_caches
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.engine.rules import most_moves
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game, GameLike, find_game
from solitaire_env.games.labels import labels_of
from solitaire_env.games.record import rules_record

DEFAULT_SECONDS, DEFAULT_MEGABYTES = 10.0, 1000

# Work is counted in stored positions. A network scores one in the time of so many, for each round.
_STORED_PER_ROUND = 12
# A small network starts this much work ahead of the exhaustive search; a large one, behind.
_QUICK_HEAD_START, _SLOW_HEAD_START = 5000, 4000
_GROWTH = 3  # of each beam's width
# After so many of a beam's moves, a short search of so many positions tries to finish the game.
_FINISH_EVERY, _FINISH_POSITIONS = 28, 3000
# Shares of the memory budget. The rest is left for Python and the compiled code.
_EXHAUSTIVE_SHARE, _BEAM_SHARE = 0.6, 0.15
_SLICE = 4096  # the work between two looks at the clock: a few milliseconds
_QUICK = "-solver"  # how the name of a small network, made to guide the solver, ends

Verdict = Literal["winnable", "unwinnable", "unknown"]


@dataclass(frozen=True)
class Solution:
    """What `solve` returns.

    Attributes:
        verdict: `"winnable"`, `"unwinnable"` or `"unknown"`.
        moves: A win, as a list of text, if the verdict is `"winnable"`; and else empty.
        positions: How many the searches looked at.
    """

    verdict: Verdict
    moves: list[str]
    positions: int
    # The game and its start. It is no field, so solutions compare and unpack as their three values.
    origin: InitVar[tuple[Game, int | str] | None] = None

    def __post_init__(self, origin: tuple[Game, int | str] | None) -> None:
        object.__setattr__(self, "origin", origin)

    def arrays(self, observation: str = "features", reward: str = "score") -> dict[str, Any]:
        """The moves as `Evaluation.arrays` gives them, under the plain mask."""
        if not (origin := self.origin):  # type: ignore[attr-defined]
            raise BadValueError("only a solution that `solve` returned knows its game")
        return transitions(origin[0], [(origin[1], self.moves)], observation, False, reward)


@dataclass(frozen=True)
class Budget:
    """What one position may cost. With neither `seconds` nor `positions`, it is ten seconds."""

    seconds: float | None = None
    positions: int | None = None
    megabytes: int = DEFAULT_MEGABYTES

    def __post_init__(self) -> None:
        if self.seconds is not None and self.positions is not None:
            raise BadValueError("give a budget in seconds or in positions, not both")
        if self.seconds is None and self.positions is None:
            object.__setattr__(self, "seconds", DEFAULT_SECONDS)
        for name, value in vars(self).items():
            is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
            if value is not None and not (is_number and 0 < value < 1e30):
                raise BadValueError(
                    f"the budget in {name} must be a positive number, not {value!r:.40}"
                )
        if self.positions is not None and self.positions % 1:
            raise BadValueError(
                f"the budget in positions must be a whole number, not {self.positions}"
            )


def solve(
    game: GameLike,
    *,
    deal: int | None = None,
    board: str | None = None,
    seconds: float | None = None,
    positions: int | None = None,
    megabytes: int = DEFAULT_MEGABYTES,
) -> Solution:
    """Decide a deal, or a board given as text, within `seconds` (10) or `positions`.

    The solver sees every card, so where some are unseen, no fair player reaches its wins.

    Args:
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        deal: A deal's number.
        board: Or a board, as text.
        seconds: The time that it may take.
        positions: Or how many it may look at, which gives the same answer on every machine.
        megabytes: The memory that it may take.

    Returns:
        The `verdict`, `"winnable"`, `"unwinnable"` or `"unknown"`, and any winning `moves`.
    """
    found = find_game(game)
    budget = Budget(seconds, positions, megabytes)
    if (deal is None) == (board is None):
        raise BadValueError("give solve either a deal or a board")
    simulator = Simulator(found)
    [position] = simulator.read([board]) if deal is None else simulator.deal([deal])  # type: ignore[list-item]
    solution = Solver(found).solve(position, budget)
    return dataclasses.replace(solution, origin=(found, board if deal is None else deal))  # type: ignore[arg-type]


Steps = Iterator[tuple[int, int]]  # a search yields each slice's positions, and the work they were


@dataclass
class _Runner:
    """One of the searches that take turns."""

    steps: Steps
    work: float = 0  # what it is taken to have done
    weight: int = 1  # its own work counts this many times, so it gets so much less of the time


class _Decided(Exception):
    """The verdict, the actions of a win, and the positions of the last slice."""


class Solver:
    """Solves one position at a time; a thread needs its own. Setting `stop` makes it give up."""

    def __init__(self, game: Game, stop: threading.Event | None = None) -> None:
        self._game = game
        self._stop = stop or threading.Event()
        self._guide = _guide(game)
        self._has_quick_guide = pretrained_path(game, _QUICK) is not None
        self._room = functools.lru_cache(maxsize=3)(_room)  # kept from one position to the next
        self._finisher = _room(game, ordering.orders_for(game)[0], _FINISH_POSITIONS)
        self._left = math.inf  # of the positions in the budget
        if self._guide:
            self._tape = new_tape(self._guide[0], wiring_of(game), 1, most_moves(game.rows))
            self._cache = new_feature_caches(game, "features", 1)[0]
            self._features = np.empty(self._cache.size, np.float32)
        # Compile now, so that no position pays for it from its budget.
        table = Simulator(game).deal([1]).reshape(game.rows, -1)
        search = self._finisher
        exhaustive.begin(search, table)
        exhaustive.winning_line(search, table)
        exhaustive.run(search, 1)
        with contextlib.suppress(_Decided):
            next(self._beams(table, 1e6), None)

    def solve(self, position: NDArray[np.int8], budget: Budget) -> Solution:
        """Decide a position that a `Simulator` gave. The search with the least work goes next."""
        deadline = time.monotonic() + (budget.seconds or math.inf)
        runners = self._runners(position.reshape(self._game.rows, -1), budget.megabytes * 1e6)
        spent = 0
        try:
            while runners and not self._stop.is_set() and time.monotonic() < deadline:
                self._left = (budget.positions or math.inf) - spent
                if self._left <= 0:
                    break
                runners.sort(key=lambda runner: runner.work)
                runner = runners.pop(0)
                if step := next(runner.steps, None):
                    positions, work = step
                    spent += positions
                    runner.work += runner.weight * work
                    runners.append(runner)
        except _Decided as decided:
            verdict, actions, positions = decided.args
            return Solution(verdict, _names(self._game, position, actions), spent + positions)
        return Solution("unknown", [], spent)

    def _runners(self, table: NDArray[np.int8], memory: float) -> list[_Runner]:
        """The exhaustive searches, and whichever other search helps in this game."""
        game = self._game
        orders = ordering.orders_for(game)
        share = _EXHAUSTIVE_SHARE / len(orders)
        runners = [_Runner(self._exhaust(game, order, table, memory * share)) for order in orders]
        spare_memory = memory * _BEAM_SHARE
        if game.has_talon and not game.deal_on_empty:
            hurried = self._exhaust(game, ordering.HURRYING_TO_DEAL, table, spare_memory)
            runners.append(_Runner(hurried, work=4 * _SLICE, weight=8))
        elif (game.draw or 1) > 1:
            draw_one = dataclasses.replace(game, draw=1)
            easier = self._exhaust(draw_one, orders[0], table, spare_memory)
            runners.append(_Runner(easier, work=4 * _SLICE, weight=4))
        elif self._guide:
            head_start = -_QUICK_HEAD_START if self._has_quick_guide else _SLOW_HEAD_START
            runners.append(_Runner(self._beams(table, spare_memory), work=head_start))
        return runners

    def is_soon_lost(self, position: NDArray[np.int8], positions: int) -> bool:
        """Whether a search of so few positions proves that there is no win."""
        exhaustive.begin(self._finisher, position.reshape(self._game.rows, -1))
        status, _ = exhaustive.run(self._finisher, min(positions, _FINISH_POSITIONS))
        return status == exhaustive.EXHAUSTED

    def _exhaust(
        self, game: Game, order: tuple[int, ...], table: NDArray[np.int8], memory: float
    ) -> Steps:
        """A win counts only in the solver's own game. In an easier one it just ends the search."""
        capacity = int(min(memory / exhaustive.bytes_per_position(rules_record(game)), 2**29))
        search = self._room(game, order, capacity)
        status = exhaustive.SEARCHING
        stored = 0
        exhaustive.begin(search, table)
        while status == exhaustive.SEARCHING and stored < capacity:
            before = stored
            limit = min(stored + int(min(_SLICE, self._left)), capacity)
            status, stored = exhaustive.run(search, limit)
            if status == exhaustive.EXHAUSTED:
                raise _Decided("unwinnable", [], stored - before)
            if status == exhaustive.WON and game is self._game:
                raise _Decided("winnable", exhaustive.winning_line(search, table), stored - before)
            yield stored - before, stored - before

    def _beams(self, table: NDArray[np.int8], memory: float) -> Steps:
        if not self._guide:
            return
        weights, reward = self._guide
        cost = _STORED_PER_ROUND * len(weights.rounds)
        rules = rules_record(self._game)
        for width in (_GROWTH**turn for turn in itertools.count()):
            if width > beam.MOST_WIDTH or beam.beam_bytes(rules, width) > memory:
                return
            beams = beam.new_beams(rules, 1, width)
            beam.begin(beams, 0, table)
            progress = beams.progress[0]
            due = _FINISH_EVERY
            while progress["status"] == beam.SEARCHING:
                if progress["depth"] >= due:
                    due += _FINISH_EVERY
                    yield self._finish(beams)
                work = int(min(_SLICE // cost + 1, _FINISH_EVERY * width, self._left))
                scored = guides.run_beam(
                    weights, self._tape, self._cache, self._features, beams, reward, work
                )
                if progress["status"] == beam.WON:
                    raise _Decided("winnable", beam.best_line(beams, 0), scored)
                yield scored, scored * cost

    def _finish(self, beams: beam.Beams) -> tuple[int, int]:
        """A short search from the beam's best position, which often ends a game without a guide."""
        table = beam.best_table(beams, 0)
        search = self._finisher
        exhaustive.begin(search, table)
        status, stored = exhaustive.run(search, int(min(_FINISH_POSITIONS, self._left)))
        if status == exhaustive.WON:
            line = beam.best_line(beams, 0) + exhaustive.winning_line(search, table)
            if len(line) <= self._game.move_limit:
                raise _Decided("winnable", line, stored)
        return stored, stored


def _names(game: Game, position: NDArray[np.int8], actions: list[int]) -> list[str]:
    def before_each() -> NDArray[np.int8]:
        [board] = Simulator(game).boards([position])
        return np.array([step.position for step in steps_along(game, board, actions)])

    labels = labels_of(game, before_each, np.array(actions, np.int64))
    return [game.move_names[label] for label in labels.tolist()]


def _room(game: Game, order: tuple[int, ...], capacity: int) -> exhaustive.Search:
    return exhaustive.new_search(rules_record(game), order, capacity)


@functools.lru_cache(maxsize=16)
def _guide(game: Game) -> tuple[Weights, int] | None:
    """The weights that guide the beams, and the reward that their values are of.

    Where cards are face down, the agents are blind to them, and so would guide badly.
    """
    if not game.is_open:
        return None
    trained = read_weights(game, pretrained_path(game, _QUICK) or strongest_shipped(game))
    return aligned_copy(Weights(**trained.own_names())), REWARDS.index(trained.header.env.reward)
