"""A policy on strings, such as a language model, as a policy on arrays."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from solitaire_env.boards import Board
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.words.dialogue import describe, legal_moves, read_reply
from solitaire_env.words.instructions import instructions

NO_ACTION = -1
_MOST_PROMPTS = 32  # in one call, since an error in the policy loses the replies of that call


@dataclass(frozen=True)
class TextPlayer:
    """It reads `"cards"` observations, and chooses `NO_ACTION` if no reply names a move."""

    policy: Callable[[list[str]], Any]
    game: Game
    prune: bool
    retries: int
    list_moves: bool
    observation = "cards"

    def answers(
        self, observations: NDArray[Any], masks: NDArray[Any]
    ) -> Iterator[tuple[list[int], list[int]]]:
        """Some rows and their actions, each time that a call of the policy has settled some."""
        views = [Board.of(self.game, one) for one in observations]
        rules = instructions(self.game, self.prune)
        listed = [*map(legal_moves, views, masks)] if self.list_moves else [None] * len(views)
        waiting = [(row, self.retries, "") for row in range(len(views))]
        while asked := waiting[:_MOST_PROMPTS]:
            prompts = [f"{rules}\n\n{describe(views[r], listed[r], why)}" for r, _, why in asked]
            waiting, settled = waiting[_MOST_PROMPTS:], {}
            for (row, retries, _), reply in zip(asked, self._replies(prompts), strict=True):
                action, reason = read_reply(views[row], masks[row], reply)
                if reason and retries:
                    waiting.append((row, retries - 1, reason))
                else:
                    settled[row] = NO_ACTION if action is None else action
            yield list(settled), list(settled.values())

    def _replies(self, prompts: list[str]) -> list[Any]:
        count, answer = len(prompts), self.policy(prompts)
        replies = (
            list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else None
        )
        if replies is None or len(replies) != count:
            given = type(answer).__name__ if replies is None else len(replies)
            raise BadValueError(f"the policy must return a list of {count} strings, not {given}")
        return replies
