"""The one rule that finds the move in a language model's reply.

1. Reasoning is no answer.
2. The last marked answer is the move. It must name one.
3. With no mark, the reply must name only one move, or have one alone on its last line.
4. Anything else is refused.
"""

import re
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from solitaire_env.boards import Board
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.games.notation import WrittenMove, moves_in, read_move

HOW_TO_ANSWER = "End your reply with one move, between <answer> and </answer>."

_DEALING = re.compile(r"\bdeal\b", re.IGNORECASE)
_THINK = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
# Each finds where a mark starts, and holds its answer. One that is cut short holds none.
_LAST_MARKS = [
    re.compile(f"(?s:.*)(?P<mark>{mark})", re.IGNORECASE)
    for mark in (
        r"<answer>(?:(?P<answer>[^<]*+(?:<(?!/?answer>)[^<]*+)*+)</answer>|\s*+(?:\w{1,3}\b\S*+\s*+)?$)",
        r"\\boxed ?\{(?:(?P<answer>(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\})?",
        r"\b_{0,2}(?:answer|move)[*_\" ]{0,3}:[\s*_]*+(?P<answer>(?:(?!</answer>).)*+)",
    )
]


def action_in(view: Board, mask: NDArray[Any], reply: object) -> int:
    """The action that a reply chooses, legal or not. A refusal never quotes the reply."""
    text = _without_reasoning(text_of(reply))
    if marks := [found for mark in _LAST_MARKS if (found := mark.match(text))]:
        text = max(marks, key=lambda found: found.start("mark"))["answer"] or ""
    elif read_move(last_line := text.rstrip().rpartition("\n")[2]):
        text = last_line
    moves = set(moves_in(text))
    if view.game.has_talon and _DEALING.search(text) and not read_move(text):
        moves.add(None)  # among other words, it may be the move, or only English
    if not moves - {None}:
        raise BadValueError(f"Its answer holds no move. {HOW_TO_ANSWER}")
    choices = {_choice(view, mask, move) for move in moves}
    if len(choices) > 1:
        raise BadValueError(f"It names more than one move. {HOW_TO_ANSWER}")
    [choice] = choices
    if isinstance(choice, str):
        raise BadValueError(f"{choice}.")
    return choice


def _choice(view: Board, mask: NDArray[Any], move: WrittenMove | None) -> int | str:
    """The move's action, or else what is wrong with it."""
    try:
        return "unclear" if move is None else view.action_of(move, mask)
    except BadValueError as error:
        return str(error)


def text_of(reply: Any) -> str:
    """The text of a string, or of a chat library's message, list of parts or conversation."""
    if reply is None or isinstance(reply, str):
        return reply or ""
    if isinstance(reply, list | tuple):
        is_conversation = bool(reply) and _field(reply[-1], "role")
        return "\n".join(map(text_of, reply[-1:] if is_conversation else reply))
    if role := _field(reply, "role"):
        return text_of(_field(reply, "content")) if role == "assistant" else ""
    if kind := _field(reply, "type"):
        return text_of(_field(reply, "text")) if kind in ("text", "output_text") else ""
    raise BadTypeError(
        f"a reply must be a string, a chat message or a list of parts, not {type(reply).__name__}"
    )


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _without_reasoning(text: str) -> str:
    first, *rest = _THINK.split(text)
    kept, thinking = [first], False
    for closes, following in zip(rest[::2], rest[1::2], strict=True):
        if closes:
            kept = [*kept, following] if thinking else [following]
        thinking = not closes
    return "\n".join(kept)
