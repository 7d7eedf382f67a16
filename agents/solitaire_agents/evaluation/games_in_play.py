"""A batch of games in play, in which each start is played exactly once."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Pruning
from solitaire_agents.steps import NO_ACTION, Start
from solitaire_env import SolitaireVectorEnv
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


def envs_in_turn(
    game: Game, starts: Sequence[Start], count: int, **options: Any
) -> SolitaireVectorEnv:
    """`count` envs, of which slot i plays every `count`-th start, from the i-th."""
    listed: dict[str, Any] = {"boards" if isinstance(starts[0], str) else "deals": starts}
    return SolitaireVectorEnv(game, count, deal_order="sequential", **listed, **options)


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
        self._envs = envs_in_turn(
            game,
            starts,
            count,
            observation=observation,
            prune=pruning is Pruning.ALWAYS,
            illegal_action="terminate",
            autoreset_mode="SameStep",
        )
        self.moves_made = np.zeros(count, np.int64)
        self._show(*self._envs.reset(seed=0))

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
        playable = actions.copy()
        playable[is_outside] = self.legal[rows[is_outside]].argmin(axis=1)
        return playable

    def step(self, actions: NDArray[np.int64]) -> list[Played]:
        """Play an action in each slot, and return the games that ended. `NO_ACTION` loses."""
        actions = self.within_space(self._slots, actions)
        labels = labels_of(self._game, self._envs.positions, actions)
        self._labels[self._slots, self.moves_made] = labels
        observations, _, terminated, truncated, info = self._envs.step(actions)
        self.moves_made += self.can_move
        has_ended = terminated | truncated
        rows = np.flatnonzero(self.is_busy & has_ended).tolist()
        ended = [self._played(row, info["final_info"], terminated[row]) for row in rows]
        self._start_of_slot[has_ended] += len(self._slots)
        self.moves_made[has_ended] = 0
        self._show(observations, info)
        return ended

    def _show(self, observations: NDArray[Any], info: dict[str, Any]) -> None:
        self.observations = observations
        self.legal: NDArray[np.bool_] = info["action_mask"].view(np.bool_)
        self.masks = self.legal
        if self._repeats:
            self.masks = self._repeats.fresh_moves(self._slots, self._envs.positions(), self.legal)
        self.is_busy = self._start_of_slot < len(self._starts)
        self.can_move = self.is_busy & self.legal.any(axis=1)
        if self._recorded:
            self._load_scripts(self.just_begun())

    def _load_scripts(self, rows: Rows) -> None:
        self._script[rows] = NO_ACTION
        for row, start in zip(rows.tolist(), self.starts_in(rows), strict=True):
            actions = self._recorded.get(start, ())[: self._game.move_limit]
            self._script[row, : len(actions)] = actions

    def _played(self, row: int, final_info: dict[str, Any], is_terminated: bool) -> Played:
        moves = self.moves_made[row]
        ending: Ending = "dead_end" if is_terminated else "move_limit"
        if final_info["is_success"][row]:
            ending = "won"
        elif final_info["illegal_action"][row]:
            ending = "illegal_move"
            moves -= 1
        start = self._starts[self._start_of_slot[row]]
        labels = self._labels[row, :moves].tolist()
        return Played(start, labels, int(final_info["score"][row]), ending)
