"""Starting the games of slots, from deals or from boards."""

from typing import NamedTuple

import numpy as np

from solitaire_env.cards import NO_CARD
from solitaire_env.engine import history, shuffle
from solitaire_env.engine.arrays import (
    DealRows,
    DealWords,
    Histories,
    History,
    Integers,
    Table,
    Tables,
)
from solitaire_env.engine.copies import renumber
from solitaire_env.engine.dealing import deal_out
from solitaire_env.engine.episode import arrive
from solitaire_env.engine.features import EVERY_PILE
from solitaire_env.engine.layouts import set_out
from solitaire_env.engine.moves import (
    settle,
)
from solitaire_env.engine.rewards import find_blockers, potential_with
from solitaire_env.engine.slots import NO_DEAL, Settings, Slot, Slots
from solitaire_env.runtime.jit import allocating_helper, as_int, helper, large_helper
from solitaire_env.runtime.randomness import draw_below

_MOST_DEAD_DEALS = 1000  # skipped in a row: under some rules no deal has a first move


class Starts(NamedTuple):
    """What resets draw from: the boards, else the deals, else the settings' run of deals."""

    boards: Tables
    deals: DealRows
    head_starts: Integers


@allocating_helper
def begin_next(
    slots: Slots, seen: Histories, settings: Settings, starts: Starts, rows: Integers
) -> None:
    """Start each of these slots from its own next start."""
    if len(starts.boards):
        for row in rows:
            board = starts.boards[_next_start(slots[row], settings)]
            begin_board(slots[row], seen[row], settings, board)
        return
    for _ in range(_MOST_DEAD_DEALS):
        deals = np.empty((len(rows), starts.deals.shape[1] if len(starts.deals) else 2), np.uint32)
        for index, row in enumerate(rows):
            _draw_deal(slots[row], settings, starts.deals, deals[index])
        begin_deals(slots, seen, settings, deals, starts.head_starts, rows)
        dead = np.empty(len(rows), np.int64)
        count = 0
        for row in rows:
            dead[count] = row
            count += settings.skip_dead_deals and not slots[row].can_move
        if not count:
            return
        rows = dead[:count]


@helper
def _next_start(slot: Slot, settings: Settings) -> int:
    if not settings.start_stride:
        return draw_below(slot, settings.start_count)
    index = as_int(slot.turn)
    slot.turn = (index + settings.start_stride) % settings.start_count
    return index


@helper
def _draw_deal(slot: Slot, settings: Settings, listed: DealRows, words: DealWords) -> None:
    index = _next_start(slot, settings)
    if len(listed):
        for word in range(len(words)):
            words[word] = listed[index, word]
    else:
        words[0] = (settings.first_deal + index) & shuffle.WORD
        words[1] = (settings.first_deal + index) >> 32


@allocating_helper
def begin_deals(
    slots: Slots,
    seen: Histories,
    settings: Settings,
    deals: DealRows,
    head_starts: Integers,
    rows: Integers,
) -> None:
    decks = shuffle.shuffled_decks(settings.rules, deals)
    for index, row in enumerate(rows):
        slot = slots[row]
        drawn = draw_below(slot, len(head_starts)) if len(head_starts) > 1 else 0
        deal_out(slot.position, settings.rules, decks[index], head_starts[drawn])
        slot.deal = _number_of(deals[index])
        _begin(slot, seen[row], settings)


@helper
def _number_of(words: DealWords) -> int:
    for word in range(2, len(words)):
        if words[word]:
            return NO_DEAL
    number = as_int(words[0]) | as_int(words[1]) << 32
    return max(number, NO_DEAL)  # a number of 2**63 or more has wrapped round


@large_helper
def begin_board(slot: Slot, seen: History, settings: Settings, cards: Table) -> None:
    set_out(slot.position, settings.rules, cards)
    settle(slot.position, settings.rules)
    renumber(slot.position, settings.rules, slot.position.in_play)
    slot.deal = NO_DEAL
    _begin(slot, seen, settings)


@large_helper
def _begin(slot: Slot, seen: History, settings: Settings) -> None:
    slot.steps = slot.seen_count = 0
    slot.last_card = NO_CARD
    slot.changed = EVERY_PILE
    slot.ended = False
    slot.blockers = find_blockers(slot.position, settings.rules)
    slot.potential = potential_with(slot.position, settings.rules, settings.reward, slot.blockers)
    history.forget_all(seen)
    arrive(slot, seen, settings)
