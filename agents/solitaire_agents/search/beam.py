"""Beam search, as a policy that plans each game at its start."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Guide
from solitaire_agents.search.compiled import beam, guides
from solitaire_agents.search.guided import Search
from solitaire_env.batch import Batch, new_feature_caches
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record
from solitaire_env.spaces import OBSERVATIONS, observation_space

_POSITIONS_PER_CALL = 1024


class BeamSearch(Search):
    """Its plan is the guide's greedy game if that wins, and else the beam's deepest line."""

    title = "a beam"
    size_name = "the beam's width"
    largest_size = beam.MOST_WIDTH
    needs_reward = False
    has_memory = True

    def __init__(self, guide: Guide, game: Game, size: Any, seed: int) -> None:
        super().__init__(guide, game, size, seed)
        if self._game.has_unseen:
            raise BadValueError(
                f"a beam takes moves back, so in {self._game.title} it would learn unseen cards: "
                "the fair search is --guesses N, or guesses= in Python"
            )
        self._plans: dict[int, Iterator[int]] = {}

    def start_games(self, rows: NDArray[np.int64], seeds: NDArray[np.uint64]) -> None:
        for row in rows.tolist():
            self._plans.pop(row, None)

    def __call__(self, positions: NDArray[np.int8], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        if new := [row for row in range(len(masks)) if row not in self._plans]:
            tables = positions[new].reshape(len(new), self._game.rows, -1)
            lines, won = self._greedy_lines(tables)
            for index, line in self._beam_lines(tables, np.flatnonzero(~won).tolist()):
                lines[index] = line
            self._plans |= dict(zip(new, map(iter, lines), strict=True))
        # Past a line that did not win, any move will do.
        spare = masks.argmax(axis=1).tolist()
        return np.array([next(self._plans[row], action) for row, action in enumerate(spare)])

    def _greedy_lines(self, tables: NDArray[np.int8]) -> tuple[list[list[int]], NDArray[np.bool_]]:
        batch = Batch(self._game, len(tables), observation=self._guide.observation, prune=True)
        batch.start_tables(tables)
        outcome = batch.observe()
        turns = list[NDArray[np.int64]]()
        while len(turns) < self._game.move_limit and outcome.masks.any():
            masks = outcome.masks.view(np.bool_)
            live = masks.any(axis=1)
            actions = np.full(len(tables), -1)
            actions[live] = self._guide.best(outcome.observations[live], masks[live])
            turns.append(actions)
            outcome = batch.step(actions.clip(0))
        lines = [line[line >= 0].tolist() for line in np.transpose(turns)]
        return lines, outcome.info()["is_success"]

    def _beam_lines(
        self, tables: NDArray[np.int8], rows: list[int]
    ) -> Iterator[tuple[int, list[int]]]:
        """For each of `rows`, a winning line, or else the most promising of the longest."""
        game = self._game
        width = self._size
        count = min(len(rows), max(_POSITIONS_PER_CALL // width, 1))
        beams = beam.new_beams(rules_record(game), count, width)
        space = observation_space(game, self._guide.observation)
        kind = OBSERVATIONS.index(self._guide.observation)
        observations = np.empty((count * width, *space.shape), space.dtype)
        masks = np.empty((count * width, game.actions), np.int8)
        cache = new_feature_caches(game, self._guide.observation, 1)[0]
        reward = REWARDS.index(self._reward) if self._reward in REWARDS else beam.UNKNOWN_REWARD
        waiting = iter(rows)
        searching = dict[int, int]()
        free = list(range(count))
        beams.progress["status"] = beam.FAILED
        while True:
            for search, row in zip(free, waiting, strict=False):
                beam.begin(beams, search, tables[row])
                searching[search] = row
            if not searching:
                return
            if shown := guides.show_levels(beams, kind, cache, observations, masks):
                scores = self._guide.appraise(observations[:shown], masks[:shown].view(np.bool_))
                guides.advance_all(beams, reward, *scores)
            statuses = beams.progress["status"].tolist()
            free = [search for search in searching if statuses[search] != beam.SEARCHING]
            yield from ((searching.pop(search), beam.best_line(beams, search)) for search in free)
