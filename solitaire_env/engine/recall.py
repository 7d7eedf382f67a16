"""Pruning as a player can do it, from the positions that it is shown one after another.

No position returns once a card has left, turned up or been taken from a stock. So only a move that
does none of these carries a row's memory on, and any other change wipes it, as a new game does.
"""

import functools
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.engine import history
from solitaire_env.engine.arrays import Flags, Integers, Mask, Masks, MoveSets, RulesArray, Tables
from solitaire_env.engine.card_sets import (
    count_cards,
    every_card,
    first_card,
    holds,
    set_dtype,
)
from solitaire_env.engine.keys import key_after
from solitaire_env.engine.layouts import set_out
from solitaire_env.engine.moves import card_and_target, cards_with_moves, find_legal_moves, play
from solitaire_env.engine.observe import keep_allowed, write_mask
from solitaire_env.engine.position import Position, position_type, support, top_card
from solitaire_env.engine.rules import MOST_TARGETS, Rules
from solitaire_env.runtime.jit import as_int, helper, kernel, record

NO_SLOT = UNKNOWN = -1
# A *sight* of a game is the sets of its cards that are shown and gone, and a hash of each pile.
SHOWN, GONE, FIRST_PILE = range(3)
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
def narrow(
    rules: RulesArray,
    memories: Memories,
    scratch: Memories,
    slots: Integers,
    tables: Tables,
    masks: Masks,
) -> None:
    """Prune the mask of each valid position, in place, until that would leave its game no move."""
    game = rules[0]
    position = scratch[0].position
    for row in range(len(tables)):
        memory = memories[slots[row]]
        set_out(position, game, tables[row])
        if not _leads_to(memory, game, memory.offered, position):
            history.forget_all(memory.seen)
            memory.count = 0
        memory.position = position
        _note_offered(memory, game, masks[row])
        if memory.count < _MOST_SEEN:
            memory.count += not history.has_seen(memory.seen, position.key)
            history.remember(memory.seen, position.key)
            history.prune(position, game, memory.seen, memory.fresh)
            if cards_with_moves(game, memory.fresh):
                write_mask(game, memory.fresh, masks[row])
            else:
                memory.count = _MOST_SEEN


@helper
def _note_offered(memory: Memory, rules: Rules, mask: Mask) -> None:
    """Keep the legal moves that the mask allows."""
    find_legal_moves(memory.position, rules, memory.offered)
    keep_allowed(rules, mask, memory.offered)
    for target in range(rules.targets):
        memory.fresh[target] = memory.offered[target]


@kernel
def look_ahead(
    rules: RulesArray,
    memories: Memories,
    scratch: Memories,
    slots: Integers,
    actions: Integers,
    keys: Integers,
    is_final: Flags,
) -> None:
    """Write the key that each action leads to, and whether a card leaves or turns up by it."""
    game = rules[0]
    for row in range(len(slots)):
        memory = memories[slots[row]]
        scratch[0].position = memory.position
        position = scratch[0].position
        card, target = card_and_target(game, actions[row])
        if holds(memory.offered[target], card):
            play(position, game, card, target)
        keys[row] = position.key
        is_final[row] = not _has_same_cards(memory.position, position)


@kernel
def find_forerunners(
    rules: RulesArray,
    memories: Memories,
    scratch: Memories,
    slots: Integers,
    tables: Tables,
    candidates: Integers,
) -> None:
    """Give each row with no slot the first candidate that has a fresh move to its position.

    There is a candidate for each row alone, and those after them are for any row.
    """
    game = rules[0]
    position = scratch[0].position
    for row in range(len(tables)):
        if slots[row] != NO_SLOT:
            continue
        set_out(position, game, tables[row])
        for index in range(len(tables) - 1, len(candidates)):
            slot = candidates[row if index < len(tables) else index]
            if slot != NO_SLOT and _leads_to(memories[slot], game, memories[slot].fresh, position):
                slots[row] = slot
                break


@helper
def _leads_to(memory: Memory, rules: Rules, moves: MoveSets, position: Position) -> bool:
    """Whether `position` is the last one, or one of these moves on from it with the same cards."""
    last = memory.position
    if not _has_same_cards(last, position):
        return False
    for pile in range(rules.landings):
        cards = moves[pile] & every_card(rules)
        resting = support(rules, pile, top_card(last, pile))
        while cards:
            if key_after(last, rules, first_card(cards), resting) == position.key:
                return True
            cards &= cards - 1
    return as_int(last.key) == as_int(position.key)


@helper
def _has_same_cards(first: Position, second: Position) -> bool:
    return bool(first.in_play == second.in_play and first.face_down == second.face_down)


@kernel
def find_gone(
    rules: RulesArray, earlier: Integers, latest: int, sights: Integers, counts: Integers
) -> None:
    """Fill in which `counts[row]` cards have left each game of one deck, or else `UNKNOWN`.

    `earlier` is a ring of whole sights. Row 0 tries it from `latest` back.
    """
    founded = rules[0].founded
    for row in range(len(sights)):
        sight = sights[row]
        if counts[row] == count_cards(founded):
            sight[GONE] = founded
            continue
        sight[GONE] = UNKNOWN
        for back in range(len(earlier)):
            before = earlier[(latest + row - back) % len(earlier)]
            gone = before[GONE] | before[SHOWN] & ~sight[SHOWN]
            fits = count_cards(gone) == counts[row] and not gone & sight[SHOWN]
            if fits and _is_one_move_apart(before, sight):
                sight[GONE] = gone
                break


@helper
def _is_one_move_apart(before: Integers, after: Integers) -> bool:
    changed_piles = 0
    for pile in range(FIRST_PILE, len(before)):
        changed_piles += before[pile] != after[pile]
    return changed_piles <= 2 and count_cards(after[SHOWN] & ~before[SHOWN]) <= 1
