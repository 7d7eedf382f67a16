"""What a `Batch` calls: starting, stepping and observing rows of slots."""

from typing import Any, TypeAlias

from solitaire_env.engine import episode
from solitaire_env.engine.arrays import (
    DealRows,
    FeatureCaches,
    Histories,
    History,
    Integers,
    Mask,
    Masks,
    Observation,
    Observations,
    Reals,
    Table,
    Tables,
)
from solitaire_env.engine.episode import Settings, SettingsArray, Slot, Slots, Starts
from solitaire_env.engine.observe import write_cards, write_mask
from solitaire_env.engine.position import is_won
from solitaire_env.engine.rewards import score
from solitaire_env.engine.view import view_of
from solitaire_env.runtime import sharing
from solitaire_env.runtime.jit import helper, kernel
from solitaire_env.runtime.sharing import Counters
from solitaire_env.runtime.stack import scratch_like

# The rows of the arrays `flags` and `counts`, which have a column for each slot.
FLAGS = TERMINATED, TRUNCATED, SUCCESS, ILLEGAL = range(4)
COUNTS = SCORE, DEAL = range(2)
FlagRows: TypeAlias = Any
CountRows: TypeAlias = Any

ROWS_PER_CLAIM = 128


@helper
def advance(
    slot: Slot,
    seen: History,
    settings: Settings,
    starts: Starts,
    action: int,
    flags: FlagRows,
    column: int,
) -> float:
    """One slot's part in a batch's step, which may be a reset. Returns the reward."""
    if slot.ended and settings.restart_ended:
        episode.begin_next(slot, seen, settings, starts)
        reward = 0.0
        terminated = illegal = False
    else:
        reward, terminated, illegal = episode.step(slot, seen, settings, action)
    truncated = slot.steps >= settings.step_limit
    slot.ended = terminated or truncated
    flags[TERMINATED, column] = terminated
    flags[TRUNCATED, column] = truncated
    flags[SUCCESS, column] = is_won(slot.position)
    flags[ILLEGAL, column] = illegal
    return reward


@helper
def write_first_flags(slot: Slot, flags: FlagRows, column: int) -> None:
    flags[TERMINATED, column] = flags[TRUNCATED, column] = flags[ILLEGAL, column] = False
    flags[SUCCESS, column] = is_won(slot.position)


@helper
def write_counts(slot: Slot, settings: Settings, counts: CountRows, column: int) -> None:
    counts[SCORE, column] = score(slot.position, settings.rules)
    counts[DEAL, column] = slot.deal


@kernel
def start_next(
    slots: Slots, seen: Histories, settings: SettingsArray, starts: Starts, rows: Integers
) -> None:
    for row in rows:
        episode.begin_next(slots[row], seen[row], settings[0], starts)


@kernel
def start_deals(
    slots: Slots, seen: Histories, settings: SettingsArray, starts: Starts, rows: Integers
) -> None:
    for index, row in enumerate(rows):
        words = starts.deals[index]
        episode.begin_deal(slots[row], seen[row], settings[0], words, starts.head_starts)


@kernel
def start_board(
    slots: Slots, seen: Histories, settings: SettingsArray, cards: Table, row: int
) -> None:
    episode.begin_board(slots[row], seen[row], settings[0], cards)


@kernel
def refresh_moves(slots: Slots, seen: Histories, settings: SettingsArray, row: int) -> None:
    episode.find_moves(slots[row], seen[row], settings[0])


@kernel
def observe(
    slots: Slots,
    caches: FeatureCaches,
    settings: SettingsArray,
    rows: Integers,
    observations: Observations,
    masks: Masks,
    flags: FlagRows,
    counts: CountRows,
) -> None:
    """Describe the slots in `rows`, one after another, as a reset does."""
    for index, row in enumerate(rows):
        slot = slots[row]
        episode.show(slot, caches[row], settings[0], observations[index], masks[index])
        write_first_flags(slot, flags, index)
        write_counts(slot, settings[0], counts, index)


@kernel
def write_masks(slots: Slots, settings: SettingsArray, masks: Masks) -> None:
    for row in range(len(slots)):
        write_mask(settings[0].rules, slots[row].moves, masks[row])


@kernel
def write_tables(
    slots: Slots, settings: SettingsArray, rows: Integers, as_seen: bool, tables: Observations
) -> None:
    """The true positions of the slots in `rows`, or what the player sees of them."""
    rules = settings[0].rules
    scratch = scratch_like(slots[0].position)
    for index, row in enumerate(rows):
        position = slots[row].position
        shown = view_of(position, rules, scratch) if as_seen else position
        write_cards(shown, rules, tables[index])


@kernel
def first_outside(actions: Integers, count: int) -> int:
    """The first slot whose action is not in `range(count)`, or -1."""
    for row in range(len(actions)):
        if not 0 <= actions[row] < count:
            return row
    return -1


@kernel
def first_illegal(slots: Slots, settings: SettingsArray, actions: Integers) -> int:
    """The first slot that would play an illegal action, or -1."""
    for row in range(len(slots)):
        slot = slots[row]
        plays = slot.can_move and not (slot.ended and settings[0].restart_ended)
        if plays and not episode.allows(slot, settings[0], actions[row]):
            return row
    return -1


@kernel
def step_first(
    slots: Slots,
    seen: Histories,
    caches: FeatureCaches,
    settings: SettingsArray,
    action: int,
    observation: Observation,
    mask: Mask,
) -> tuple[float, bool, bool, bool, int, int]:
    """Step slot 0. Returns reward, terminated, is_success, illegal_action, score and deal."""
    slot = slots[0]
    options = settings[0]
    reward, terminated, illegal = episode.step(slot, seen[0], options, action)
    episode.show(slot, caches[0], options, observation, mask)
    position = slot.position
    return reward, terminated, is_won(position), illegal, score(position, options.rules), slot.deal


@kernel
def step_rows(
    slots: Slots,
    seen: Histories,
    caches: FeatureCaches,
    settings: SettingsArray,
    boards: Tables,
    deals: DealRows,
    head_starts: Integers,
    actions: Integers,
    observations: Observations,
    masks: Masks,
    rewards: Reals,
    flags: FlagRows,
    counts: CountRows,
    counters: Counters,
    thread: int,
) -> bool:
    """Step the rows that this thread can claim. True means that every row has been stepped."""
    starts = Starts(boards, deals, head_starts)  # passed apart, as Numba types a tuple slowly
    options = settings[0]
    finished = 0
    while True:
        start, stop = sharing.claim(counters, thread, len(slots), ROWS_PER_CLAIM)
        if start == stop:
            return sharing.finish(counters, thread, finished, len(slots))
        finished += stop - start
        for row in range(start, stop):
            rewards[row] = advance(slots[row], seen[row], options, starts, actions[row], flags, row)
            write_counts(slots[row], options, counts, row)
        for row in range(start, stop):  # by itself, so that the outputs go to memory as one stream
            episode.show(slots[row], caches[row], options, observations[row], masks[row])
