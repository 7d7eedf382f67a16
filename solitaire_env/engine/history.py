"""The positions seen in one game: an open-addressed set of keys, whose size is a power of two."""

from typing import Any

from solitaire_env.cards import NO_CARD, first_card, only
from solitaire_env.engine.moves import target_count
from solitaire_env.engine.position import Position, key_after, top_card
from solitaire_env.runtime.jit import as_int, helper, kernel, large_helper

FREE = 0


@helper
def _entry(key: int) -> int:
    return key | 1  # never FREE, though the won position's key is 0


@helper
def _find(seen: Any, key: int) -> int:
    """The cell that holds `key`, or else the free cell where it belongs."""
    last = len(seen) - 1
    cell = (key >> 1) & last
    while seen[cell] != FREE and seen[cell] != _entry(key):
        cell = (cell + 1) & last
    return cell


@helper
def has_seen(seen: Any, key: int) -> bool:
    return as_int(seen[_find(seen, key)]) != FREE


@helper
def remember(seen: Any, key: int) -> None:
    seen[_find(seen, key)] = _entry(key)


@helper
def forget_all(seen: Any) -> None:
    for cell in range(len(seen)):
        seen[cell] = FREE


@kernel
def copy_histories(sources: Any, targets: Any) -> None:
    """Add the keys in each row of `sources` to the set in the same row of `targets`."""
    for row in range(len(sources)):
        for key in sources[row]:
            if key != FREE:
                remember(targets[row], key)


@helper
def drop_spare_empty_columns(position: Position, moves: Any) -> None:
    """Keep only the leftmost empty column as a target."""
    found = False
    for column in range(as_int(position.columns)):
        is_empty = top_card(position, column) == NO_CARD
        moves[column] = 0 if is_empty & found else moves[column]
        found |= is_empty


@large_helper
def prune(position: Position, seen: Any, moves: Any) -> None:
    """Drop the moves to spare empty columns, and those that lead back to a seen position."""
    drop_spare_empty_columns(position, moves)
    for target in range(target_count(position)):
        cards = moves[target]
        while cards:
            card = first_card(cards)
            cards &= cards - 1
            if has_seen(seen, key_after(position, card, target)):
                moves[target] ^= only(card)
