"""Deciding a position: ever wider beams look for a win, in turn with an exhaustive search.

The solver sees every card. The agents of games that are not open do not, so they would guide it
badly, and there the exhaustive search works alone.
"""

import functools
import itertools
import math
import numbers
import threading
import time
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks.card_graph.compiled.batch import aligned_copy
from solitaire_agents.networks.card_graph.compiled.tape import new_tape
from solitaire_agents.networks.card_graph.layout import Weights, wiring_of
from solitaire_agents.networks.weights import pretrained_path, read_weights
from solitaire_agents.policies.loading import strongest_shipped
from solitaire_agents.search.compiled import beam, exhaustive, guides
from solitaire_agents.search.transitions import transitions
from solitaire_env import Simulator
from solitaire_env.batch import new_feature_caches
from solitaire_env.cards import CARDS
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.engine.rules import MOST_MOVES, MOVE_LIMIT
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game, GameLike, find_game
from solitaire_env.games.record import rules_record

DEFAULT_SECONDS, DEFAULT_MEGABYTES = 10.0, 1000

# Each beam is three times as wide as the last. After it, the exhaustive search goes on for about
# as long as it took: a position that a quick guide scores costs as much as sixteen stored ones.
_GROWTH, _STORED_PER_SCORED, _LEAST_STORED = 3, 16, 1000
# Other guides are slower, so with them the exhaustive search goes first, for this many positions.
_SLOWER, _OPENING = 3, 6000
_UNGUIDED_GROWTH = 8  # of the room in the index, each time that it is full
# After so many of a beam's moves, a short search of so many positions tries to finish the game.
_FINISH_EVERY, _FINISH_POSITIONS = 28, 3000
# Shares of the memory budget. The rest is left for Python and the compiled code.
_EXHAUSTIVE_SHARE, _BEAM_SHARE = 0.6, 0.15
# Between two looks at the clock: a few milliseconds' work.
_SCORES_PER_SLICE, _STEPS_PER_SLICE = 128, 1024
_QUICK = "-solver"  # how the name of a small network, made to guide the solver, ends

Verdict = Literal["winnable", "unwinnable", "unknown"]


@dataclass(frozen=True)
class Solution:
    """`moves` win when the verdict is `"winnable"`, and are empty otherwise."""

    verdict: Verdict
    moves: list[str]
    positions: int  # how many the searches looked at

    def arrays(self, observation: str = "features", reward: str = "score") -> dict[str, Any]:
        """The moves as `Evaluation.arrays` gives them, under the plain mask."""
        if not (origin := vars(self).get("_origin")):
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

    `game` is a shipped game's name, the path of a rules file, or a dict of rules. The solver sees
    every card, so where some are unseen its verdict is a ceiling that no fair player reaches.
    """
    found, budget = find_game(game), Budget(seconds, positions, megabytes)
    if (deal is None) == (board is None):
        raise BadValueError("give solve either a deal or a board")
    simulator = Simulator(found)
    [position] = simulator.read([board]) if deal is None else simulator.deal([deal])  # type: ignore[list-item]
    solution = Solver(found).solve(position, budget)
    # No field, so that solutions compare, print and unpack as their three values.
    vars(solution)["_origin"] = found, board if deal is None else deal
    return solution


class Solver:
    """Solves one position at a time; a thread needs its own. Setting `stop` makes it give up."""

    def __init__(self, game: Game, stop: threading.Event | None = None) -> None:
        self._game, self._stop = game, stop or threading.Event()
        self._rules = rules_record(game)
        self._has_quick_guide = pretrained_path(game, _QUICK) is not None
        self._stored_per_scored = _STORED_PER_SCORED * (1 if self._has_quick_guide else _SLOWER)
        if game.is_open:
            self._weights, self._reward = _guide(game)
            self._tape = new_tape(self._weights, wiring_of(game), 1, MOST_MOVES)
        self._cache = new_feature_caches(game, "features", 1)[0]
        self._features = np.empty(self._cache.size, np.float32)
        self._root = Simulator(game).deal([1]).reshape(CARDS, -1)
        self._deadline = self._allowed = math.inf
        self._spent = self._scored = 0  # positions: all, and those of the latest beam
        self._load_kernels()

    def solve(self, position: NDArray[np.int8], budget: Budget) -> Solution:
        """Decide a position that a `Simulator` gave."""
        self._deadline = time.monotonic() + (budget.seconds or math.inf)
        self._allowed, self._spent = budget.positions or math.inf, 0
        self._root = position.reshape(CARDS, -1)
        memory = budget.megabytes * 1e6
        capacity = int(min(memory * _EXHAUSTIVE_SHARE / exhaustive.BYTES_PER_POSITION, 2**30))
        if not self._game.is_open:
            return self._solve_unguided(capacity)
        search, limit, proving = None, 0, True
        widths = (_GROWTH**turn for turn in itertools.count())
        for width in widths if self._has_quick_guide else itertools.chain([0], widths):
            beam_fits = width <= beam.MOST_WIDTH and beam.beam_bytes(width) <= memory * _BEAM_SHARE
            if not self._may_go_on() or not (beam_fits or proving):
                break
            self._scored = 0
            if width and beam_fits and (line := self._beam(width)) is not None:
                return self._solution("winnable", line)
            if proving and self._may_go_on():
                more = _LEAST_STORED + self._stored_per_scored * self._scored
                limit = (
                    min(limit + (more if width else _OPENING), capacity) if beam_fits else capacity
                )
                search = search or exhaustive.new_search(
                    self._rules, self._root, capacity, not self._has_quick_guide
                )
                search = exhaustive.with_room(search, limit)
                status = self._exhaust(search, limit)
                if status in (exhaustive.WON, exhaustive.EXHAUSTED):
                    return self._verdict_of(search)
                proving = status == exhaustive.SEARCHING and limit < capacity
        return self._solution("unknown", [])

    def _solve_unguided(self, capacity: int) -> Solution:
        search, limit = exhaustive.new_search(self._rules, self._root, capacity, True), 0
        status = exhaustive.SEARCHING
        while status == exhaustive.SEARCHING and limit < capacity and self._may_go_on():
            limit = min(_UNGUIDED_GROWTH * limit or _OPENING, capacity)
            search = exhaustive.with_room(search, limit)
            status = self._exhaust(search, limit)
        return self._verdict_of(search)

    def _verdict_of(self, search: exhaustive.Search) -> Solution:
        status = search.progress["status"][0]
        if status == exhaustive.WON:
            return self._solution("winnable", exhaustive.winning_line(search, self._root))
        return self._solution("unwinnable" if status == exhaustive.EXHAUSTED else "unknown", [])

    def _beam(self, width: int) -> list[int] | None:
        beams = beam.new_beams(self._rules, 1, width)
        beam.begin(beams, 0, self._root)
        progress, due = beams.progress[0], _FINISH_EVERY
        while progress["status"] == beam.SEARCHING and self._may_go_on():
            # Only against the clock: a count of positions defines the tiers, so it must not change.
            if self._deadline < math.inf and progress["depth"] >= due:
                due += _FINISH_EVERY
                if line := self._finish(beams):
                    return line
            work = int(min(_SCORES_PER_SLICE, _FINISH_EVERY * width, self._allowed - self._spent))
            scored = guides.run_beam(
                self._weights, self._tape, self._cache, self._features, beams, self._reward, work
            )
            self._spent, self._scored = self._spent + scored, self._scored + scored
        return beam.best_line(beams, 0) if progress["status"] == beam.WON else None

    def _finish(self, beams: beam.Beams) -> list[int] | None:
        """A short search from the beam's best position, which often ends a game without a guide."""
        table = beam.best_table(beams, 0)
        search = exhaustive.new_search(
            self._rules, table, _FINISH_POSITIONS, not self._has_quick_guide
        )
        search = exhaustive.with_room(search, _FINISH_POSITIONS)
        if self._exhaust(search, _FINISH_POSITIONS) != exhaustive.WON:
            return None
        line = beam.best_line(beams, 0) + exhaustive.winning_line(search, table)
        return line if len(line) <= MOVE_LIMIT else None

    def _exhaust(self, search: exhaustive.Search, limit: int) -> int:
        progress = search.progress[0]
        while progress["status"] == exhaustive.SEARCHING and self._may_go_on():
            before = int(progress["stored"])
            if before > limit:
                break
            exhaustive.run(
                search, int(min(limit, before + self._allowed - self._spent)), _STEPS_PER_SLICE
            )
            self._spent += int(progress["stored"]) - before
        return int(progress["status"])

    def _may_go_on(self) -> bool:
        in_budget = self._spent < self._allowed and time.monotonic() < self._deadline
        return in_budget and not self._stop.is_set()

    def _solution(self, verdict: Verdict, actions: list[int]) -> Solution:
        return Solution(verdict, [self._game.move_names[action] for action in actions], self._spent)

    def _load_kernels(self) -> None:
        """Compile now, so that no position pays for it from its budget."""
        self._allowed = 1
        if self._game.is_open:
            self._beam(1)
        search = exhaustive.new_search(self._rules, self._root, 1)
        exhaustive.winning_line(search, self._root)
        exhaustive.run(search, 1, _STEPS_PER_SLICE)


@functools.lru_cache(maxsize=16)
def _guide(game: Game) -> tuple[Weights, int]:
    """The weights that guide the beams, and the reward that their values are of."""
    trained = read_weights(game, pretrained_path(game, _QUICK) or strongest_shipped(game))
    return aligned_copy(Weights(**trained.own_names())), REWARDS.index(trained.header.env.reward)
