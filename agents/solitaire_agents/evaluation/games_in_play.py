"""A batch of games in play, in which each start is played exactly once."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Pruning
from solitaire_agents.steps import NO_ACTION, Start
from solitaire_env.batch import Batch, Outcome
from solitaire_env.games import Game
from solitaire_env.games.labels import labels_of
from solitaire_env.players import Repeats

Ending = Literal["won", "dead_end", "move_limit", "illegal_move"]
Rows = NDArray[np.int64]
Recorded = Mapping[Start, Sequence[int]]  # the actions that some games are known to begin with


class Played(NamedTuple):
    """A game that has ended."""

    start: Start
    labels: list[int]  # of its moves
    score: int
    ending: Ending


def batch_in_turn(game: Game, starts: Sequence[Start], count: int, **options: Any) -> Batch:
    """`count` started games, of which slot i plays every `count`-th start, from the i-th."""
    options["boards" if isinstance(starts[0], str) else "deals"] = starts
    batch = Batch(game, count, deal_order="sequential", step_limit=game.move_limit, **options)
    batch.start(batch.rows)
    return batch


class GamesInPlay:
    """`count` slots, each of which takes up its next start when its game ends.

    Attributes:
        observations: What each slot shows.
        legal: The moves that the env allows.
        masks: Those that the policy is offered, which under `Pruning.AUTO` are fewer.
        is_busy: Whether a slot has a start to play. The others idle until all have ended.
        can_move: Whether it also has a move. A start with none ends whatever is played.
        moves_made: How far each slot's game has got.
    """

    def __init__(
        self,
        game: Game,
        starts: Sequence[Start],
        count: int,
        observation: str,
        pruning: Pruning,
        recorded: Recorded,
    ) -> None:
        self._game = game
        self._starts = starts
        self._recorded = recorded
        self._slots = np.arange(count)
        self._start_of_slot = np.arange(count)
        self._labels = np.zeros((count, game.move_limit), np.int64)
        self._script = np.full((count, game.move_limit), NO_ACTION)
        self._repeats = Repeats(game, count) if pruning is Pruning.AUTO else None
        self._batch = batch_in_turn(
            game,
            starts,
            count,
            observation=observation,
            prune=pruning is Pruning.ALWAYS,
            illegal_action="terminate",
        )
        self.moves_made = np.zeros(count, np.int64)
        self._show(self._batch.observe())

    def starts_in(self, rows: Rows) -> list[Start]:
        indices = self._start_of_slot[rows] % len(self._starts)
        return [self._starts[index] for index in indices.tolist()]

    def just_begun(self) -> Rows:
        return np.flatnonzero(self.is_busy & (self.moves_made == 0))

    def recorded_actions(self) -> NDArray[np.int64]:
        """Each slot's next action if that is on record, and else `NO_ACTION`."""
        return self._script[self._slots, self.moves_made]

    def within_space(self, rows: Rows, actions: NDArray[np.int64]) -> NDArray[np.int64]:
        """These rows' actions, with an illegal one in place of any that is outside the space."""
        is_outside = (actions < 0) | (actions >= self._game.actions)
        if not is_outside.any():
            return actions
        playable = actions.copy()
        playable[is_outside] = self.legal[rows[is_outside]].argmin(axis=1)
        return playable

    def step(self, actions: NDArray[np.int64]) -> list[Played]:
        """Play an action in each slot, and return the games that ended. `NO_ACTION` loses."""
        actions = self.within_space(self._slots, actions)
        labels = labels_of(self._game, self._batch.positions, actions)
        self._labels[self._slots, self.moves_made] = labels
        outcome = self._batch.step(actions)
        self.moves_made += self.can_move
        [rows] = (self.is_busy & (outcome.terminated | outcome.truncated)).nonzero()
        ended = [self._played(row, outcome) for row in rows.tolist()]
        if ended:
            self._start_of_slot[rows] += len(self._slots)
            self.moves_made[rows] = 0
            self._batch.restart(rows[self._start_of_slot[rows] < len(self._starts)], outcome)
        self._show(outcome)
        return ended

    def _show(self, outcome: Outcome) -> None:
        self.observations = outcome.observations
        self.legal: NDArray[np.bool_] = outcome.masks.view(np.bool_)
        self.is_busy = self._start_of_slot < len(self._starts)
        self.can_move = self.is_busy & self._batch.slots["can_move"]
        self.masks = self.legal
        if self._repeats:
            [rows] = self.is_busy.nonzero()
            positions = self._batch.positions(rows)
            self.masks = self.legal.copy()
            self.masks[rows] = self._repeats.fresh_moves(rows, positions, self.legal[rows])
        if self._recorded:
            self._load_scripts(self.just_begun())

    def _load_scripts(self, rows: Rows) -> None:
        self._script[rows] = NO_ACTION
        for row, start in zip(rows.tolist(), self.starts_in(rows), strict=True):
            actions = self._recorded.get(start, ())[: self._game.move_limit]
            self._script[row, : len(actions)] = actions

    def _played(self, row: int, outcome: Outcome) -> Played:
        info = outcome.info()
        moves = self.moves_made[row]
        ending: Ending = "dead_end" if outcome.terminated[row] else "move_limit"
        if info["is_success"][row]:
            ending = "won"
        elif info["illegal_action"][row]:
            ending = "illegal_move"
            moves -= 1
        start = self._starts[self._start_of_slot[row]]
        labels = self._labels[row, :moves].tolist()
        return Played(start, labels, int(info["score"][row]), ending)
