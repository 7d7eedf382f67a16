"""Asking a policy for its moves: on arrays, on arrays with a memory, or on text."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.games_in_play import GamesInPlay, Rows
from solitaire_agents.policies.policy import Choose, StartGames, checked_answer
from solitaire_agents.steps import NO_ACTION
from solitaire_env.boards import Board
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.runtime.randomness import scramble, seed_words
from solitaire_env.words.dialogue import describe, legal_moves, read_reply
from solitaire_env.words.instructions import instructions

MOST_PROMPTS = 32  # in one call, since an error in the policy loses the replies of that call

Actions = NDArray[np.int64]
Answers = Iterator[tuple[Rows, Actions]]  # some rows and their actions, after each call


class Asker:
    """Asks a policy on arrays that has no memory, and so can be shown any rows."""

    def __init__(self, choose: Choose) -> None:
        self._choose = choose

    def answers_in(self, games: GamesInPlay, rows: Rows) -> Answers:
        """The actions for these rows of the games in play."""
        if len(rows):
            for some, actions in self.answers(games.observations[rows], games.masks[rows]):
                yield rows[some], actions

    def answers(self, observations: NDArray[Any], masks: NDArray[np.bool_]) -> Answers:
        """The actions for a batch of positions."""
        yield np.arange(len(masks)), checked_answer(self._choose(observations, masks), len(masks))


class MemoryAsker(Asker):
    """Asks a policy with a memory. Each slot keeps its row, and an idle one repeats a position.

    It is also shown the positions whose moves are on record, so that it remembers the whole game.
    """

    def __init__(self, choose: Choose, start_games: StartGames, game: Game, seed: int) -> None:
        super().__init__(choose)
        self._start_games = start_games
        self._game = game
        self._seed = seed
        self._has_begun = False
        self._observations: Any = None
        self._masks: Any = None

    def answers_in(self, games: GamesInPlay, rows: Rows) -> Answers:
        new = games.just_begun() if self._has_begun else np.arange(len(games.masks))
        self._has_begun = True
        if len(new):
            self._start_games(new, self._seeds(games, new))
        live = games.can_move
        if not live.any():
            return
        if self._masks is None:
            first_live = np.full(len(live), live.argmax())
            self._observations = games.observations[first_live]
            self._masks = games.masks[first_live]
        self._observations[live] = games.observations[live]
        self._masks[live] = games.masks[live]
        [(_, actions)] = self.answers(self._observations.copy(), self._masks.copy())
        yield rows, actions[rows]

    def _seeds(self, games: GamesInPlay, rows: Rows) -> NDArray[np.uint64]:
        if self._game.has_unseen:  # the draws must not depend on those cards
            numbers = [zlib.crc32(shown.tobytes()) for shown in games.observations[rows]]
        else:
            starts = games.starts_in(rows)
            numbers = [zlib.crc32(one.encode()) if isinstance(one, str) else one for one in starts]
        seeds: NDArray[np.uint64] = scramble(seed_words(numbers) + seed_words([self._seed]))
        return seeds


class TextOptions(NamedTuple):
    """How a policy on text is asked for its moves."""

    retries: int = 0
    list_moves: bool = True


class _Question(NamedTuple):
    row: int
    retries_left: int
    reason: str = ""  # why the last reply was refused


class TextAsker(Asker):
    """Asks a policy on strings, from `"cards"` observations. No move at all is `NO_ACTION`."""

    def __init__(self, choose: Choose, game: Game, prune: bool, options: TextOptions) -> None:
        super().__init__(choose)
        self._game = game
        self._rules = instructions(game, prune)
        self._options = options

    def answers(self, observations: NDArray[Any], masks: NDArray[np.bool_]) -> Answers:
        views = [Board.of(self._game, one) for one in observations]
        waiting = [_Question(row, self._options.retries) for row in range(len(views))]
        while waiting:
            asked = waiting[:MOST_PROMPTS]
            del waiting[:MOST_PROMPTS]
            prompts = [self._prompt(views[one.row], masks[one.row], one.reason) for one in asked]
            settled = {}
            for (row, retries_left, _), reply in zip(asked, self._replies(prompts), strict=True):
                action, reason = read_reply(views[row], masks[row], reply)
                if reason and retries_left:
                    waiting.append(_Question(row, retries_left - 1, reason))
                else:
                    settled[row] = NO_ACTION if action is None else action
            yield np.array([*settled], np.int64), np.array([*settled.values()], np.int64)

    def _prompt(self, view: Board, mask: NDArray[np.bool_], reason: str) -> str:
        moves = legal_moves(view, mask) if self._options.list_moves else None
        return f"{self._rules}\n\n{describe(view, moves, reason)}"

    def _replies(self, prompts: list[str]) -> list[Any]:
        wanted = f"the policy must return a list of {len(prompts)} strings"
        count = len(prompts)
        answer = self._choose(prompts)
        if isinstance(answer, str) or not isinstance(answer, Iterable):
            raise BadValueError(f"{wanted}, not {type(answer).__name__}")
        replies = list(answer)
        if len(replies) != count:
            raise BadValueError(f"{wanted}, not {len(replies)}")
        return replies
