"""What a player of the text game is shown, and what its reply means."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.boards import Board
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.games import Game
from solitaire_env.games.notation import last_move
from solitaire_env.words.refusals import why_refused


def legal_moves(game: Game, mask: NDArray[Any]) -> list[str]:
    return [game.move_names[action] for action in np.flatnonzero(mask).tolist()]


def describe(view: Board, moves: list[str] | None, reason: str = "") -> str:
    """The observation: why the last reply was refused, the board, and any list of moves."""
    refusal = f"Your last reply was refused. {reason}\n" if reason else ""
    listed = "" if moves is None else f"Legal moves: {', '.join(moves) or 'none'}\n"
    return f"{refusal}{view}{listed}"


def read_reply(view: Board, mask: NDArray[Any], reply: object) -> tuple[int, str]:
    """The action of the reply's last move and `""`; or an illegal action, and the reason.

    A reason never quotes the reply, so nothing of that is passed on.
    """
    if not isinstance(reply, str):
        raise BadTypeError(f"a reply must be a string, not {type(reply).__name__}")
    illegal = int(mask.argmin())
    if (move := last_move(reply)) is None:
        return illegal, "It holds no move. Write a card, a dash, and where the card goes."
    try:
        action = view.action_of(move)
    except BadValueError as error:
        return illegal, f"{error}."
    if mask[action]:
        return action, ""
    return action, f"{view.game.move_names[action]} is not allowed. {why_refused(view, action)}"
