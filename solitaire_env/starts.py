"""Checking where games are to start from, before anything changes."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Any

from solitaire_env.boards import Board, read_board
from solitaire_env.deals import checked_deal
from solitaire_env.errors import BadTypeError, BadValueError, integer
from solitaire_env.games import Game

Start = int | Board

# Minari hands its own option on to the env.
_OPTIONS = ("deal", "board", "reset_mask", "minari_autoseed")


def checked_seed(seed: Any) -> int | None:
    if seed is None:
        return None
    if (number := integer("a seed", seed)) < 0:
        raise BadValueError(f"a seed cannot be negative, and this one is {number}")
    return number


def checked_head_starts(game: Game, head_start: Any) -> list[int]:
    several = isinstance(head_start, Iterable) and getattr(head_start, "ndim", None) != 0
    numbers = [integer("head_start", one) for one in (head_start if several else [head_start])]
    if not numbers or not 0 <= min(numbers) <= max(numbers) < game.score_to_make:
        raise BadValueError(
            f"head_start must be from 0 to {game.score_to_make - 1} in {game.title}, "
            f"or a list of such numbers, not {head_start!r:.60}"
        )
    return numbers


def checked_boards(game: Game, texts: Iterable[str]) -> list[Board]:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise BadTypeError(f"boards must be a list of boards as text, not {texts!r:.40}")
    boards = []
    for row, text in enumerate(texts):
        try:
            boards.append(read_board(game, text))
        except BadValueError as error:
            raise BadValueError(f"the board in row {row}: {error}") from None
    return boards


def read_starts(game: Game, options: Mapping[str, Any] | None, count: int) -> list[Start] | None:
    """A deal or a board for each slot, if the options of `reset` choose them."""
    options = options or {}
    for name in options:
        if name not in _OPTIONS:
            raise BadValueError(f"unknown reset option {name!r}: use 'deal' or 'board'")
    deal = options.get("deal")
    board = options.get("board")
    if deal is not None and board is not None:
        raise BadValueError("give reset a deal or a board, not both")
    if deal is not None:
        return [checked_deal(number) for number in one_per_slot("deal", deal, count)]
    if board is not None:
        texts = one_per_slot("board", board, count)
        once = cache(partial(read_board, game))
        return [once(text) if isinstance(text, str) else read_board(game, text) for text in texts]
    return None


def one_per_slot(name: str, value: Any, count: int) -> list[Any]:
    if hasattr(value, "tolist"):  # an array or a tensor
        value = value.tolist()
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return [value] * count
    values = list(value)
    if len(values) != count:
        raise BadValueError(f"expected one {name} for each of {count} slots, not {len(values)}")
    return values
