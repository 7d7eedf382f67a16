"""Deciding a position: ever wider beams look for a win, in turn with an exhaustive search."""

import functools
import itertools
import math
import threading
import time
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from solitaire_agents.networks.card_graph.compiled.forward import forward
from solitaire_agents.networks.card_graph.compiled.tape import Tape, new_tape
from solitaire_agents.networks.card_graph.layout import Weights
from solitaire_agents.policies.network_agents import CardGraphAgent
from solitaire_agents.policies.weights import PRETRAINED, read_weights
from solitaire_agents.search import beam, exhaustive
from solitaire_agents.search.beam import Beams, kernel
from solitaire_env.batch import Tables
from solitaire_env.boards.board import Board
from solitaire_env.boards.reader import read_board
from solitaire_env.deals.sets import checked_deal
from solitaire_env.engine.episode import REWARDS
from solitaire_env.engine.features import write_features
from solitaire_env.games.game import Game, find_game
from solitaire_env.spaces import observation_layout

DEFAULT_SECONDS, DEFAULT_MEGABYTES = 10.0, 1000

# Each beam is three times as wide as the last. After it, the exhaustive search goes on for about
# as long as it took: a position that the network scores costs as much as sixteen stored ones.
_GROWTH, _STORED_PER_SCORED, _LEAST_STORED = 3, 16, 1000
# Shares of the memory budget. The rest is left for Python and the compiled code.
_EXHAUSTIVE_SHARE, _BEAM_SHARE = 0.6, 0.15
# Between two looks at the clock: a few milliseconds' work.
_SCORES_PER_SLICE, _STEPS_PER_SLICE = 128, 1024

Verdict = Literal["winnable", "unwinnable", "unknown"]


@dataclass(frozen=True)
class Solution:
    """`moves` win when the verdict is `"winnable"`, and are empty otherwise."""

    verdict: Verdict
    moves: list[str]
    positions: int  # how many the searches looked at


@dataclass(frozen=True)
class Budget:
    """What one position may cost. With neither `seconds` nor `positions`, it is ten seconds."""

    seconds: float | None = None
    positions: int | None = None
    megabytes: int = DEFAULT_MEGABYTES

    def __post_init__(self) -> None:
        if self.seconds is not None and self.positions is not None:
            raise ValueError("give a budget in seconds or in positions, not both")
        if self.seconds is None and self.positions is None:
            object.__setattr__(self, "seconds", DEFAULT_SECONDS)
        for name, value in vars(self).items():
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"the budget in {name} must be a positive number, not {value}")


def solve(
    game: str,
    *,
    deal: int | None = None,
    board: str | None = None,
    seconds: float | None = None,
    positions: int | None = None,
    megabytes: int = DEFAULT_MEGABYTES,
) -> Solution:
    """Decide a deal, or a board given as text, within `seconds` (10) or `positions`."""
    found, budget = find_game(game), Budget(seconds, positions, megabytes)
    if deal is not None and board is None:
        return Solver(found).solve(checked_deal(deal), budget)
    if board is not None and deal is None:
        return Solver(found).solve(read_board(found, board), budget)
    raise ValueError("give solve either a deal or a board")


class Solver:
    """Solves one position at a time; a thread needs its own. Setting `stop` makes it give up."""

    def __init__(self, game: Game, stop: threading.Event | None = None) -> None:
        self._game, self._stop = game, stop or threading.Event()
        self._guide = _guide(game)
        self._tables = Tables(game, 1)
        self._roots = self._tables.slots["position"][:1].copy()
        self._tape = new_tape(self._guide.weights, game.code, 1, beam.MOST_MOVES)
        self._features = np.empty(observation_layout(game.name, "features").shape, np.float32)
        self._deadline = self._allowed = math.inf
        self._spent = 0
        self._load_kernels()

    def solve(self, start: int | Board, budget: Budget) -> Solution:
        self._deadline = time.monotonic() + (budget.seconds or math.inf)
        self._allowed, self._spent = budget.positions or math.inf, 0
        self._set_out(start)
        memory = budget.megabytes * 1e6
        capacity = int(min(memory * _EXHAUSTIVE_SHARE / exhaustive.BYTES_PER_POSITION, 2**30))
        search, limit, proving = None, 0, True
        for width in (_GROWTH**turn for turn in itertools.count()):
            beam_fits = width <= beam.MOST_WIDTH and beam.beam_bytes(width) <= memory * _BEAM_SHARE
            if not self._may_go_on() or not (beam_fits or proving):
                break
            before = self._spent
            if beam_fits and (line := self._beam(width)) is not None:
                return self._solution("winnable", line)
            if proving and self._may_go_on():
                more = _LEAST_STORED + _STORED_PER_SCORED * (self._spent - before)
                limit = min(limit + more, capacity) if beam_fits else capacity
                search = exhaustive.with_room(
                    search or exhaustive.new_search(self._roots, capacity), limit
                )
                status = self._exhaust(search, limit)
                if status == exhaustive.WON:
                    return self._solution("winnable", exhaustive.winning_line(search, self._roots))
                if status == exhaustive.EXHAUSTED:
                    return self._solution("unwinnable", [])
                proving = status == exhaustive.SEARCHING and limit < capacity
        return self._solution("unknown", [])

    def _set_out(self, start: int | Board) -> None:
        if isinstance(start, Board):
            self._tables.start_board(0, start)
        else:
            self._tables.start_deals(self._tables.rows, [start])
        self._roots[0] = self._tables.slots["position"][0]

    def _beam(self, width: int) -> list[int] | None:
        beams, reward = beam.new_beams(1, width), REWARDS.index(self._guide.reward)
        beam.begin(beams, 0, self._roots, 0)
        while beams.progress["status"][0] == beam.SEARCHING and self._may_go_on():
            work = int(min(_SCORES_PER_SLICE, self._allowed - self._spent))
            self._spent += _run_beam(
                self._guide.weights, self._tape, self._features, beams, reward, work
            )
        return beam.best_line(beams, 0) if beams.progress["status"][0] == beam.WON else None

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
        self._set_out(1)
        self._set_out(self._tables.board(0))
        self._allowed = 1
        self._beam(1)
        search = exhaustive.new_search(self._roots, 1)
        exhaustive.run(search, 1, _STEPS_PER_SLICE)
        exhaustive.winning_line(search, self._roots)


@functools.cache
def _guide(game: Game) -> CardGraphAgent:
    return CardGraphAgent(read_weights(game, PRETRAINED / f"{game.name}-solver.safetensors"))


@kernel
def _run_beam(
    weights: Weights, tape: Tape, features: Any, beams: Beams, reward: int, work: int
) -> int:
    """Score up to `work` positions, advancing as each level is done. Returns how many it scored."""
    progress = beams.progress[0]
    for done in range(work):
        if progress.status != beam.SEARCHING:
            return done
        node = beam.node_at(beams, 0, progress.scored)
        write_features(node.position, features)
        node.value = forward(weights, tape, 0, features, node.actions[: node.count], node.logits)
        progress.scored += 1
        if progress.scored == progress.size:
            beam.advance(beams, 0, reward)
    return work
