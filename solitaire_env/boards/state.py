"""Saved states: plain values that JSON can hold."""

from collections.abc import Mapping
from typing import Any

from solitaire_env.batch import Tables
from solitaire_env.boards.reader import read_board
from solitaire_env.engine.episode import NO_DEAL

FORMAT_VERSION = 1


def save_state(tables: Tables, row: int) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "game": tables.game.name,
        "board": str(tables.board(row)),
        "deal": int(tables.slots["deal"][row]),
        "seen": tables.seen_keys(row),
    }


def load_state(tables: Tables, row: int, state: Mapping[str, Any]) -> None:
    """Put a saved state in a slot. A bad one raises and leaves the slot as it was."""
    if not isinstance(state, Mapping):
        raise TypeError(f"a state is the dict that get_state returns, not {type(state).__name__}")
    if (version := state.get("format_version")) != FORMAT_VERSION:
        raise ValueError(
            f"the state has format_version {version!r}; this release reads {FORMAT_VERSION}"
        )
    if missing := [name for name in ("game", "board", "deal", "seen") if name not in state]:
        raise ValueError(f"the state lacks {', '.join(missing)}")
    if state["game"] != tables.game.name:
        raise ValueError(f"the state is of {state['game']!r}, not of {tables.game.name!r}")
    deal, seen = state["deal"], state["seen"]
    if not _is_int64(deal) or (deal < 1 and deal != NO_DEAL):
        raise ValueError(f"the state's deal must be a deal number or {NO_DEAL}, not {deal!r}")
    if not isinstance(seen, list | tuple) or not all(map(_is_int64, seen)):
        raise ValueError("the state's seen must be a list of 64-bit integers")
    tables.start_board(row, read_board(tables.game, state["board"]), seen)
    tables.slots["deal"][row] = deal


def _is_int64(value: object) -> bool:
    return type(value) is int and -(2**63) <= value < 2**63
