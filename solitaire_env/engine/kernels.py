"""What Python calls: starting, stepping and observing rows of slots.

Nothing here checks bounds; `Tables` does that first. `settings` is an array of one record.
"""

from typing import Any

from solitaire_env.engine import moves as rules
from solitaire_env.engine.episode import (
    NO_DEAL,
    allows,
    begin,
    begin_deal,
    begin_next_deal,
    find_moves,
    step,
)
from solitaire_env.engine.observe import write_mask, write_observation
from solitaire_env.engine.position import is_won
from solitaire_env.runtime import sharing
from solitaire_env.runtime.jit import kernel

# The rows of the arrays `flags` and `counts`, which have a column for each slot.
FLAGS = TERMINATED, TRUNCATED, SUCCESS, ILLEGAL = range(4)
COUNTS = SCORE, DEAL = range(2)

_ROWS_PER_CLAIM = 128


@kernel
def start_next_deals(slots: Any, seen: Any, settings: Any, listed: Any, rows: Any) -> None:
    for row in rows:
        begin_next_deal(slots[row], seen[row], settings[0], listed)


@kernel
def start_deals(slots: Any, seen: Any, settings: Any, words: Any, rows: Any) -> None:
    for index, row in enumerate(rows):
        begin_deal(slots[row], seen[row], settings[0], words[index])


@kernel
def start_board(slots: Any, seen: Any, settings: Any, grid: Any, row: int) -> None:
    rules.set_out(slots[row].position, grid)
    slots[row].deal = NO_DEAL
    begin(slots[row], seen[row], settings[0])


@kernel
def refresh_moves(slots: Any, seen: Any, settings: Any, row: int) -> None:
    find_moves(slots[row], seen[row], settings[0])


@kernel
def observe(
    slots: Any, settings: Any, rows: Any, observations: Any, masks: Any, flags: Any, counts: Any
) -> None:
    """Describe the slots in `rows`, one after another, as a reset does."""
    for index, row in enumerate(rows):
        slot = slots[row]
        write_observation(slot.position, settings[0].observation, observations[index])
        write_mask(slot.position, slot.moves, masks[index])
        flags[TERMINATED, index] = flags[TRUNCATED, index] = flags[ILLEGAL, index] = False
        flags[SUCCESS, index] = is_won(slot.position)
        counts[SCORE, index], counts[DEAL, index] = rules.score(slot.position), slot.deal


@kernel
def write_masks(slots: Any, masks: Any) -> None:
    for row in range(len(slots)):
        write_mask(slots[row].position, slots[row].moves, masks[row])


@kernel
def first_outside(actions: Any, count: int) -> int:
    """The first slot whose action is not in `range(count)`, or -1."""
    for row in range(len(actions)):
        if not 0 <= actions[row] < count:
            return row
    return -1


@kernel
def first_illegal(slots: Any, settings: Any, actions: Any) -> int:
    """The first slot that would play an illegal action, or -1."""
    for row in range(len(slots)):
        slot = slots[row]
        plays = slot.can_move and not (slot.ended and settings[0].restart_ended)
        if plays and not allows(slot, actions[row]):
            return row
    return -1


@kernel
def step_first(
    slots: Any, seen: Any, settings: Any, action: int, observation: Any, mask: Any
) -> tuple[float, bool, bool, bool, int, int]:
    """Step slot 0. Returns reward, terminated, is_success, illegal_action, score and deal."""
    slot = slots[0]
    reward, terminated, illegal = step(slot, seen[0], settings[0], action)
    write_observation(slot.position, settings[0].observation, observation)
    write_mask(slot.position, slot.moves, mask)
    return reward, terminated, is_won(slot.position), illegal, rules.score(slot.position), slot.deal


@kernel
def step_rows(
    slots: Any,
    seen: Any,
    settings: Any,
    listed: Any,
    actions: Any,
    observations: Any,
    masks: Any,
    rewards: Any,
    flags: Any,
    counts: Any,
    ledger: Any,
    thread: int,
) -> bool:
    """Step the rows that this thread can claim. True means that every row has been stepped."""
    options, finished = settings[0], 0
    while True:
        start, stop = sharing.claim(ledger, thread, len(slots), _ROWS_PER_CLAIM)
        if start == stop:
            return sharing.finish(ledger, thread, finished, len(slots))
        finished += stop - start
        for row in range(start, stop):
            slot = slots[row]
            if slot.ended and options.restart_ended:
                begin_next_deal(slot, seen[row], options, listed)
                reward, terminated, illegal = 0.0, False, False
            else:
                reward, terminated, illegal = step(slot, seen[row], options, actions[row])
            truncated = slot.steps >= options.step_limit
            slot.ended = terminated or truncated
            write_observation(slot.position, options.observation, observations[row])
            write_mask(slot.position, slot.moves, masks[row])
            rewards[row] = reward
            flags[TERMINATED, row], flags[TRUNCATED, row] = terminated, truncated
            flags[SUCCESS, row], flags[ILLEGAL, row] = is_won(slot.position), illegal
            counts[SCORE, row], counts[DEAL, row] = rules.score(slot.position), slot.deal
