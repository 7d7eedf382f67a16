"""What a `ListedBatch` calls: the kernels of `kernels.py`, with moves chosen from a list.

`listed` holds the action in each row of each slot's list, as it was last shown.
"""

from solitaire_env.engine import episode, kernels
from solitaire_env.engine.arrays import (
    DealRows,
    Histories,
    Integers,
    Mask,
    Masks,
    Observation,
    Observations,
    Reals,
    Tables,
)
from solitaire_env.engine.beginning import Starts
from solitaire_env.engine.kernels import CountRows, FlagRows
from solitaire_env.engine.move_list import (
    NO_MOVE,
    Workspace,
    Workspaces,
    listed_action,
    write_move_list,
)
from solitaire_env.engine.position import is_won
from solitaire_env.engine.rewards import score
from solitaire_env.engine.slots import Settings, SettingsArray, Slot, Slots
from solitaire_env.runtime import sharing
from solitaire_env.runtime.jit import helper, kernel
from solitaire_env.runtime.sharing import Counters


@helper
def show(
    slot: Slot, settings: Settings, work: Workspace, listed: Integers, out: Observation, mask: Mask
) -> None:
    write_move_list(slot.position, settings.rules, slot.moves, slot.blockers, work, listed, out)
    for row in range(len(listed)):
        mask[row] = listed[row] != NO_MOVE


@kernel
def observe(
    slots: Slots,
    _seen: Histories,
    settings: SettingsArray,
    work: Workspaces,
    listed: Integers,
    rows: Integers,
    observations: Observations,
    masks: Masks,
    flags: FlagRows,
    counts: CountRows,
) -> None:
    for row in rows:
        show(slots[row], settings[0], work[0], listed[row], observations[row], masks[row])
        kernels.write_info(slots[row], settings[0], False, flags, counts, row)


@kernel
def step_first(
    slots: Slots,
    seen: Histories,
    settings: SettingsArray,
    work: Workspaces,
    listed: Integers,
    choice: int,
    observation: Observation,
    mask: Mask,
) -> tuple[float, bool, bool, bool, int, int]:
    slot = slots[0]
    options = settings[0]
    action = listed_action(listed[0], choice)
    reward, terminated, illegal = episode.step(slot, seen[0], options, action)
    show(slot, options, work[0], listed[0], observation, mask)
    position = slot.position
    return reward, terminated, is_won(position), illegal, score(position, options.rules), slot.deal


@kernel
def step_rows(
    slots: Slots,
    seen: Histories,
    settings: SettingsArray,
    work: Workspaces,
    listed: Integers,
    boards: Tables,
    deals: DealRows,
    head_starts: Integers,
    choices: Integers,
    observations: Observations,
    masks: Masks,
    rewards: Reals,
    flags: FlagRows,
    counts: CountRows,
    counters: Counters,
    thread: int,
) -> bool:
    """It turns `choices` into actions, in place."""
    starts = Starts(boards, deals, head_starts)
    options = settings[0]
    finished = 0
    while True:
        start, stop = sharing.claim(counters, thread, len(slots), kernels.ROWS_PER_CLAIM)
        if start == stop:
            return sharing.finish(counters, thread, finished, len(slots))
        finished += stop - start
        rows = range(start, stop)
        for row in rows:
            choices[row] = listed_action(listed[row], choices[row])
        kernels.advance(slots, seen, options, starts, rows, choices, rewards, flags, counts)
        for row in rows:
            show(slots[row], options, work[thread], listed[row], observations[row], masks[row])
