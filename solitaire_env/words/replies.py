"""The one rule that finds the move in a language model's reply.

1. Reasoning is no answer.
2. The last `<answer>` tag or `\\boxed{}` holds the move.
3. With neither, the last line that starts with `Answer:`, `Final answer:` or `Move:` does.
4. With no mark, a last line that is a move and nothing else is the move.
5. Or else the reply must name only one move, and be finished. A reward takes no such reply.
"""

import re
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from solitaire_env.boards import Board
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.games.notation import WrittenMove, ends_with_move, moves_in, read_move

HOW_TO_ANSWER = "End your reply with one move, between <answer> and </answer>."

_DEALING = re.compile(r"\bdeal\b", re.IGNORECASE)
_THINK = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
_FENCE = re.compile(r"\s*+(?:```|~~~)[a-z]*+\s*+")
_CLOSERS = " \t\r\n*_`$\"')]}\u2019\u201d"  # these may follow the end of a sentence


def _last(mark: str) -> re.Pattern[str]:
    """A pattern that finds a text's last such mark. One that is cut short has no `answer`."""
    return re.compile(f"(?s:.*)(?P<mark>{mark})", re.IGNORECASE | re.VERBOSE)


_LAST_TAG = _last(
    r"""<answer> (?:
        (?P<answer> [^<]*+ (?: <(?!/?answer>) [^<]*+ )*+ ) </answer>
        | \s*+ (?: \w{1,3}\b \S*+ \s*+ )? $     # the reply stops within the tag
    )"""
)
_LAST_BOX = _last(
    r"""\\boxed[ ]?\{ (?:
        (?P<answer> (?: [^{}] | \{ (?: [^{}] | \{[^{}]*+\} )*+ \} )*+ ) \}
    )?"""
)
_LAST_LABEL = _last(
    r"""(?<![^\n\r]) [ \t>\#*_`+-]*+ (?: [0-9]{1,3}[.)] [ *_`]*+ )?  # a line's start, in Markdown
    (?: final[ ]answer | answer | move ) [*_` ]{0,3} : [\s*_]*+
    (?P<fence> (?: ```|~~~ ) (?: (?!deal)[a-z]*+ \r?\n )? )?
    (?P<answer>
        (?(fence) (?s:.*?) (?= ```|~~~|\Z ) | .*+ )     # all in the fence, or the rest of a line
    )"""
)


def action_in(view: Board, mask: NDArray[Any], reply: object, strict: bool = False) -> int:
    """The action that a reply chooses, legal or not. A refusal never quotes the reply.

    With `strict`, the move must be marked, or stand alone on the last line.
    """
    text = _without_reasoning(text_of(reply))
    answer = _marked_answer(text)
    if answer is None and read_move(_last_line(text)):
        answer = _last_line(text)
    if answer is not None:
        return _only_action(view, mask, answer)
    action = _only_action(view, mask, text)
    if strict:
        raise BadValueError(f"Its move is not marked as the answer. {HOW_TO_ANSWER}")
    if not _is_finished(text):
        raise BadValueError(f"It stops before it gives an answer. {HOW_TO_ANSWER}")
    return action


def _marked_answer(text: str) -> str | None:
    """What the mark that ranks highest holds, if the text has a mark."""
    matches = _LAST_TAG.match(text), _LAST_BOX.match(text)
    marks = [match for match in matches if match]
    if marks:
        return max(marks, key=lambda found: found.start("mark"))["answer"] or ""
    label = _LAST_LABEL.match(text)
    return label["answer"] if label else None


def _last_line(text: str) -> str:
    lines = (line for line in reversed(text.split("\n")) if line.strip())
    return next((line for line in lines if not _FENCE.fullmatch(line)), "")


def _is_finished(text: str) -> bool:
    """Whether a reply ends with a move, or as a sentence ends. Trailing dots end no sentence."""
    text = text.rstrip(_CLOSERS)
    if text.endswith((".", "!", "?", "\u3002")):
        return not text.endswith("..")
    return ends_with_move(text)


def _only_action(view: Board, mask: NDArray[Any], text: str) -> int:
    """The action of the one move that a text names, however often."""
    moves = set(moves_in(text))
    if view.game.has_talon and not read_move(text) and _DEALING.search(text):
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
    """A closing tag with no opening one makes all before it reasoning."""
    first, *rest = _THINK.split(text)
    kept = [first]
    is_thinking = False
    for closes, following in zip(rest[::2], rest[1::2], strict=True):
        if closes and is_thinking:
            kept.append(following)
        elif closes:
            kept = [following]
        is_thinking = not closes
    return "\n".join(kept)
