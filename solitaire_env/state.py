"""Saved states: plain values that JSON can hold."""

from collections.abc import Mapping
from typing import Any

from solitaire_env.batch import Batch
from solitaire_env.boards import as_stored, read_board
from solitaire_env.deals import NO_DEAL
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.files import check_version
from solitaire_env.games import stored_game, stored_keys

FORMAT_VERSION = 1


def save_state(batch: Batch, row: int) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        **stored_keys(batch.game),
        "board": str(batch.board(row)),
        "deal": int(batch.slots["deal"][row]),
        "seen": batch.seen_keys(row),
    }


def load_state(batch: Batch, row: int, state: Mapping[str, Any]) -> None:
    """Put a saved state in a slot. A bad one raises and leaves the slot as it was."""
    if not isinstance(state, Mapping):
        raise BadTypeError(
            f"a state is the dict that get_state returns, not {type(state).__name__}"
        )
    check_version("the state", state.get("format_version"), FORMAT_VERSION)
    if missing := [name for name in ("game", "board", "deal", "seen") if name not in state]:
        raise BadValueError(f"the state lacks {', '.join(missing)}")
    batch.game.check_same(stored_game(state["game"], state.get("rules")), "the state is of")
    deal = state["deal"]
    seen = state["seen"]
    if not _is_int64(deal) or (deal < 1 and deal != NO_DEAL):
        raise BadValueError(f"the state's deal must be a deal number or {NO_DEAL}, not {deal!r}")
    if not isinstance(seen, list | tuple) or not all(map(_is_int64, seen)):
        raise BadValueError("the state's seen must be a list of 64-bit integers")
    batch.start_board(row, read_board(batch.game, as_stored(state["board"])), seen)
    batch.slots["deal"][row] = deal


def _is_int64(value: object) -> bool:
    return type(value) is int and -(2**63) <= value < 2**63
