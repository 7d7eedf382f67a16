"""A policy on strings, such as a language model, as a policy on arrays."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.boards import Board
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.words.dialogue import describe, legal_moves, read_reply
from solitaire_env.words.instructions import instructions

TextPolicy = Callable[[list[str]], Iterable[str]]


def play_by_text(
    policy: TextPolicy,
    game: Game,
    prune: bool,
    retries: int,
    list_moves: bool,
    observations: NDArray[Any],
    masks: NDArray[Any],
) -> NDArray[np.int64]:
    """An action for each `"cards"` observation. It is illegal if every reply was refused."""
    views, rules = [Board.of(game, one) for one in observations], instructions(game, prune)
    listed = [legal_moves(game, mask) if list_moves else None for mask in masks]
    actions, reasons = np.zeros(len(views), np.int64), dict.fromkeys(range(len(views)), "")
    for _ in range(1 + retries):
        prompts = [
            f"{rules}\n\n{describe(views[row], listed[row], why)}" for row, why in reasons.items()
        ]
        for row, reply in zip(list(reasons), _replies(policy, prompts), strict=True):
            actions[row], reasons[row] = read_reply(views[row], masks[row], reply)
        if not (reasons := {row: why for row, why in reasons.items() if why}):
            break
    return actions


def _replies(policy: TextPolicy, prompts: list[str]) -> list[str]:
    count, answer = len(prompts), policy(prompts)
    replies = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else None
    if replies is None or len(replies) != count:
        given = type(answer).__name__ if replies is None else len(replies)
        raise BadValueError(f"the policy must return a list of {count} strings, not {given}")
    return ["" if reply is None else reply for reply in replies]  # as chat servers give no text
