"""Pruning as a player can do it, from the positions that it is shown one after another.

No position returns once a card has left, turned up or been taken from a stock. So only a move that
does none of these carries a row's memory on, and any other change wipes it, as a new game does.
"""

import functools
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.engine import history
from solitaire_env.engine.arrays import Integers, Masks, RulesArray, Tables
from solitaire_env.engine.card_sets import (
    every_card,
    first_card,
    set_dtype,
)
from solitaire_env.engine.keys import key_after
from solitaire_env.engine.layouts import find_flaw, set_out
from solitaire_env.engine.moves import cards_with_moves, find_legal_moves
from solitaire_env.engine.observe import write_mask
from solitaire_env.engine.position import Position, position_type, support, top_card
from solitaire_env.engine.rules import MOST_TARGETS, Rules
from solitaire_env.runtime.jit import as_int, helper, kernel, record

_MOST_SEEN = 512


@functools.cache
def memory_type(rows: int) -> np.dtype[Any]:
    return record(
        [
            ("position", position_type(rows)),  # the last that was shown
            ("offered", set_dtype(rows), (MOST_TARGETS,)),  # and its moves
            ("fresh", set_dtype(rows), (MOST_TARGETS,)),
            ("count", np.int64),  # of the positions seen; `_MOST_SEEN` once no fresh move was left
            ("seen", np.int64, (history.FILTER_WORDS + 2 * _MOST_SEEN,)),
        ]
    )


Memory: TypeAlias = Any  # one such record
Memories: TypeAlias = Any


@kernel
def find_sources(
    rules: RulesArray, before: Memories, scratch: Memories, tables: Tables, sources: Integers
) -> None:
    """For each table, the first row of `before` that leads to it, from its own row on; or 0."""
    position = scratch[0].position
    for row in range(len(tables)):
        set_out(position, rules[0], tables[row])
        for other in range(row, row + len(before)):
            if _leads_to(before[other % len(before)], rules[0], position):
                sources[row] = other % len(before)
                break


@kernel
def narrow(
    rules: RulesArray, memories: Memories, scratch: Memories, tables: Tables, masks: Masks
) -> None:
    """Prune each row's mask, in place, until that would leave it no move."""
    game, position = rules[0], scratch[0].position
    for row in range(len(tables)):
        memory = memories[row]
        set_out(position, game, tables[row])
        if find_flaw(position, game, tables[row]):
            continue
        if not _leads_to(memory, game, position):
            history.forget_all(memory.seen)
            memory.count = 0
        memory.position = position
        find_legal_moves(position, game, memory.offered)
        for target in range(game.targets):
            cards = memory.offered[target]
            while cards:
                card, rest = first_card(cards), cards & (cards - 1)
                memory.offered[target] ^= (
                    0 if masks[row, card * game.targets + target] else cards ^ rest
                )
                cards = rest
            memory.fresh[target] = memory.offered[target]
        if memory.count < _MOST_SEEN:
            memory.count += not history.has_seen(memory.seen, position.key)
            history.remember(memory.seen, position.key)
            history.prune(position, game, memory.seen, memory.fresh)
            if cards_with_moves(game, memory.fresh):
                write_mask(game, memory.fresh, masks[row])
            else:
                memory.count = _MOST_SEEN


@helper
def _leads_to(memory: Memory, rules: Rules, position: Position) -> bool:
    """Whether `position` is the last one, or one offered move on from it with the same cards."""
    last = memory.position
    if last.in_play != position.in_play or last.face_down != position.face_down:
        return False
    for pile in range(rules.landings):
        cards = memory.offered[pile] & every_card(rules)
        resting = support(rules, pile, top_card(last, pile))
        while cards:
            if key_after(last, rules, first_card(cards), resting) == position.key:
                return True
            cards &= cards - 1
    return as_int(last.key) == as_int(position.key)
