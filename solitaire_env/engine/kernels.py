"""What a `Batch` calls: starting, stepping and observing rows of slots."""

from typing import Any, TypeAlias

from solitaire_env.engine import beginning, episode
from solitaire_env.engine.arrays import (
    DealRows,
    FeatureCaches,
    Histories,
    Integers,
    Mask,
    Masks,
    Observation,
    Observations,
    Reals,
    Table,
    Tables,
)
from solitaire_env.engine.beginning import Starts
from solitaire_env.engine.observe import write_cards, write_mask
from solitaire_env.engine.position import is_won
from solitaire_env.engine.rewards import score
from solitaire_env.engine.slots import Settings, SettingsArray, Slot, Slots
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

ROWS_PER_CLAIM = 256


@helper
def is_waiting(slot: Slot, settings: Settings) -> bool:
    """Whether its next step is a reset."""
    return bool(slot.ended and settings.restart_ended)


@helper
def advance(
    slots: Slots,
    seen: Histories,
    settings: Settings,
    starts: Starts,
    rows: range,
    actions: Integers,
    rewards: Reals,
    flags: FlagRows,
    counts: CountRows,
) -> None:
    """These slots' part in a batch's step, which may be a reset. It writes over `actions`."""
    waiting = rows.start  # the rows to restart take the place of the actions that have been played
    if settings.prune:
        for row in rows:  # by itself, while the histories are fetched
            if not is_waiting(slots[row], settings):
                outcome = episode.begin_step(slots[row], seen[row], settings, actions[row])
                rewards[row], flags[ILLEGAL, row] = outcome
    for row in rows:
        slot = slots[row]
        if is_waiting(slot, settings):
            actions[waiting] = row
            waiting += 1
            continue
        if settings.prune:
            is_illegal = flags[ILLEGAL, row]
        else:
            rewards[row], is_illegal = episode.begin_step(slot, seen[row], settings, actions[row])
        is_over = episode.finish_step(slot, seen[row], settings, is_illegal)
        is_truncated = slot.steps >= settings.step_limit
        slot.ended = is_over | is_truncated
        flags[TERMINATED, row] = is_over
        flags[TRUNCATED, row] = is_truncated
        write_info(slot, settings, is_illegal, flags, counts, row)

    ended = actions[rows.start : waiting]
    if len(ended):
        beginning.begin_next(slots, seen, settings, starts, ended)  # together, which is quicker
    for row in ended:
        write_info(slots[row], settings, False, flags, counts, row)


@helper
def write_info(
    slot: Slot, settings: Settings, is_illegal: bool, flags: FlagRows, counts: CountRows, row: int
) -> None:
    flags[ILLEGAL, row] = is_illegal
    flags[SUCCESS, row] = is_won(slot.position)
    counts[SCORE, row] = score(slot.position, settings.rules)
    counts[DEAL, row] = slot.deal


@kernel
def start_next(
    slots: Slots,
    seen: Histories,
    settings: SettingsArray,
    boards: Tables,
    deals: DealRows,
    head_starts: Integers,
    rows: Integers,
) -> None:
    starts = Starts(boards, deals, head_starts)  # passed apart, as Numba types a tuple slowly
    beginning.begin_next(slots, seen, settings[0], starts, rows)


@kernel
def start_deals(
    slots: Slots,
    seen: Histories,
    settings: SettingsArray,
    deals: DealRows,
    head_starts: Integers,
    rows: Integers,
) -> None:
    beginning.begin_deals(slots, seen, settings[0], deals, head_starts, rows)


@kernel
def start_board(
    slots: Slots, seen: Histories, settings: SettingsArray, cards: Table, row: int
) -> None:
    beginning.begin_board(slots[row], seen[row], settings[0], cards)


@kernel
def refresh_moves(slots: Slots, seen: Histories, settings: SettingsArray, row: int) -> None:
    episode.find_moves(slots[row], seen[row], settings[0])


@kernel
def observe(
    slots: Slots,
    _seen: Histories,
    caches: FeatureCaches,
    settings: SettingsArray,
    rows: Integers,
    observations: Observations,
    masks: Masks,
    flags: FlagRows,
    counts: CountRows,
) -> None:
    """Describe the slots in `rows` as a reset does, each in its own row of the outputs."""
    for row in rows:
        episode.show(slots[row], caches[row], settings[0], observations[row], masks[row])
        write_info(slots[row], settings[0], False, flags, counts, row)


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
        plays = slot.can_move and not is_waiting(slot, settings[0])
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
    """Step the rows that this thread can claim. True means that every row has been stepped.

    The rewards and the flags must start as zeros.
    """
    starts = Starts(boards, deals, head_starts)
    options = settings[0]
    finished = 0
    while True:
        start, stop = sharing.claim(counters, thread, len(slots), ROWS_PER_CLAIM)
        if start == stop:
            return sharing.finish(counters, thread, finished, len(slots))
        finished += stop - start
        advance(slots, seen, options, starts, range(start, stop), actions, rewards, flags, counts)
        for row in range(start, stop):  # by itself, so that the outputs go to memory as one stream
            episode.show(slots[row], caches[row], options, observations[row], masks[row])
