"""Checking what `reset` is given, before anything changes."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from solitaire_env.batch import Rows, Tables
from solitaire_env.boards.board import Board
from solitaire_env.boards.reader import read_board
from solitaire_env.deals.sets import checked_deal
from solitaire_env.games.game import Game

Starts = list[int] | list[Board] | None  # a deal or a board for each slot, or the next deals

# Minari hands its own option on to the env.
_OPTIONS = ("deal", "board", "reset_mask", "minari_autoseed")


def checked_seed(seed: Any) -> int | None:
    if seed is None:
        return None
    if isinstance(seed, bool) or not hasattr(seed, "__index__"):
        raise TypeError(f"a seed must be an integer, not {seed!r}")
    if seed < 0:
        raise ValueError(f"a seed cannot be negative, and this one is {seed}")
    return operator.index(seed)


def read_starts(game: Game, options: Mapping[str, Any] | None, count: int) -> Starts:
    options = options or {}
    for name in options:
        if name not in _OPTIONS:
            raise ValueError(f"unknown reset option {name!r}: use 'deal' or 'board'")
    deal, board = options.get("deal"), options.get("board")
    if deal is not None and board is not None:
        raise ValueError("give reset a deal or a board, not both")
    if deal is not None:
        return [checked_deal(number) for number in one_per_slot("deal", deal, count)]
    if board is not None:
        return [read_board(game, text) for text in one_per_slot("board", board, count)]
    return None


def one_per_slot(name: str, value: Any, count: int) -> list[Any]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return [value] * count
    values = list(value)
    if len(values) != count:
        raise ValueError(f"expected one {name} for each of {count} slots, not {len(values)}")
    return values


def start(tables: Tables, rows: Rows, starts: Starts) -> None:
    if starts is None:
        tables.start_next(rows)
        return
    chosen: list[Any] = [starts[row] for row in rows]
    if isinstance(chosen[0], Board):
        for row, board in zip(rows.tolist(), chosen, strict=True):
            tables.start_board(row, board)
    else:
        tables.start_deals(rows, chosen)
