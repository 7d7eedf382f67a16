"""What a player of the text game is shown, and what its reply means."""

from typing import Any

from numpy.typing import NDArray

from solitaire_env.boards import Board
from solitaire_env.errors import BadValueError
from solitaire_env.words.refusals import why_refused
from solitaire_env.words.replies import action_in


def legal_moves(view: Board, mask: NDArray[Any]) -> list[str]:
    return [view.move_name(action) for action in mask.nonzero()[0].tolist()]


def describe(view: Board, moves: list[str] | None, reason: str = "") -> str:
    """The observation: why the last reply was refused, the board, and any list of moves."""
    refusal = f"Your last reply was refused. {reason}\n" if reason else ""
    listed = "" if moves is None else f"Legal moves: {', '.join(moves) or 'none'}\n"
    return f"{refusal}{view}{listed}"


def read_reply(
    view: Board, mask: NDArray[Any], reply: object, strict: bool = False
) -> tuple[int | None, str]:
    """The action that a reply chooses, if any, and the reason for refusing it, if there is one."""
    try:
        action = action_in(view, mask, reply, strict)
    except BadValueError as error:
        return None, str(error)
    if mask[action]:
        return action, ""
    return action, f"{view.move_name(action)} is not allowed. {why_refused(view, action)}"
