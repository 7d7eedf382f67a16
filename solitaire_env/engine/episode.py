"""One game in progress, with the env's options applied: its start, pruning and rewards."""

import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from solitaire_env.cards import CARDS, NO_CARD
from solitaire_env.engine import history, shuffle
from solitaire_env.engine.arrays import (
    DealRows,
    DealWords,
    FeatureBytes,
    History,
    Integers,
    Mask,
    Observation,
    Table,
    Tables,
)
from solitaire_env.engine.card_sets import (
    card_rows,
    holds,
    set_dtype,
)
from solitaire_env.engine.copies import renumber
from solitaire_env.engine.features import EVERY_PILE
from solitaire_env.engine.layouts import set_out
from solitaire_env.engine.moves import (
    card_and_target,
    cards_with_moves,
    find_legal_moves,
    play,
    settle,
)
from solitaire_env.engine.observe import write_mask, write_observation
from solitaire_env.engine.position import pile_of, position_type
from solitaire_env.engine.rewards import SHAPED, blockers_after, find_blockers, potential_with
from solitaire_env.engine.rules import MOST_TARGETS, rules_type
from solitaire_env.runtime.jit import allocating_helper, as_int, helper, large_helper, record
from solitaire_env.runtime.randomness import draw_below

ILLEGAL_ACTIONS = ("ignore", "terminate", "raise")
IGNORE, TERMINATE, RAISE = range(len(ILLEGAL_ACTIONS))
NO_DEAL = -1

_MOST_DEAD_DEALS = 1000  # skipped in a row: under some rules no deal has a first move


@functools.cache
def settings_type(rows: int) -> np.dtype[Any]:
    return record(
        [
            ("observation", np.int64),
            ("reward", np.int64),
            ("illegal_action", np.int64),
            ("step_limit", np.int64),
            ("first_deal", np.int64),  # of a run of deals; unused when the starts are listed
            ("start_count", np.int64),
            ("start_stride", np.int64),  # between a slot's starts in turn; 0 draws them at random
            ("skip_dead_deals", np.bool_),
            ("prune", np.bool_),
            ("restart_ended", np.bool_),  # next-step autoreset
            ("rules", rules_type(rows)),
        ]
    )


Settings: TypeAlias = Any  # one such record
SettingsArray: TypeAlias = Any  # an array of one, which Python passes faster


@functools.cache
def slot_type(rows: int) -> np.dtype[Any]:
    return record(
        [
            ("position", position_type(rows)),
            ("moves", set_dtype(rows), (MOST_TARGETS,)),  # the cards that may go to each target
            ("potential", np.float64),
            ("blockers", np.int64),  # kept up to date for the shaped reward
            ("deal", np.int64),
            ("stream", np.uint64),
            ("turn", np.int64),  # where the next start in turn stands among the starts
            ("steps", np.int64),
            ("seen_count", np.int64),
            ("changed", np.int32),  # the set of piles whose cached features are out of date
            ("last_card", np.uint8),
            ("last_source", np.uint8),
            ("can_move", np.bool_),
            ("ended", np.bool_),
        ]
    )


Slot: TypeAlias = Any  # one such record
Slots: TypeAlias = Any  # an array of them


class Starts(NamedTuple):
    """What resets draw from: the boards, else the deals, else the settings' run of deals."""

    boards: Tables
    deals: DealRows
    head_starts: Integers


@helper
def allows(slot: Slot, settings: Settings, action: int) -> bool:
    card, target = card_and_target(settings.rules, action)
    return holds(slot.moves[target], card)


@helper
def step(slot: Slot, seen: History, settings: Settings, action: int) -> tuple[float, bool, bool]:
    """Play an action in range. Returns the reward, whether the game is over, and if illegal."""
    position = slot.position
    rules = settings.rules
    slot.steps += 1
    if not slot.can_move:
        return 0.0, True, False
    card, target = card_and_target(rules, action)
    if not holds(slot.moves[target], card):
        return 0.0, settings.illegal_action == TERMINATE, True
    source = pile_of(position, card)
    in_play = position.in_play
    before = slot.potential
    slot.last_source = source
    slot.last_card = play(position, rules, card, target)
    has_left = as_int(position.in_play != in_play)
    slot.changed |= (1 << source) | (1 << target) | (has_left << rules.gone)
    if card_rows(position) != CARDS:  # copies in other piles may have new numbers
        slot.changed = EVERY_PILE
    elif card == CARDS:  # a deal
        slot.changed = EVERY_PILE
        slot.blockers = find_blockers(position, rules)
    elif settings.reward == SHAPED:
        slot.blockers = blockers_after(position, rules, slot.blockers, card, target)
    _arrive(slot, seen, settings)
    return slot.potential - before, not slot.can_move, False


@helper
def show(
    slot: Slot, cache: FeatureBytes, settings: Settings, observation: Observation, mask: Mask
) -> None:
    rules = settings.rules
    changed = as_int(slot.changed)
    write_observation(slot.position, rules, settings.observation, cache, changed, observation)
    slot.changed = 0
    write_mask(rules, slot.moves, mask)


@allocating_helper
def begin_next(slot: Slot, seen: History, settings: Settings, starts: Starts) -> None:
    words = np.empty(2, np.uint32)
    for _ in range(_MOST_DEAD_DEALS):
        if settings.start_stride:
            index = slot.turn
            slot.turn = (index + settings.start_stride) % settings.start_count
        else:
            index = draw_below(slot, settings.start_count)
        if len(starts.boards):
            begin_board(slot, seen, settings, starts.boards[index])
        else:
            number = settings.first_deal + index
            words[0] = number & shuffle.WORD
            words[1] = number >> 32
            chosen = starts.deals[index] if len(starts.deals) else words
            begin_deal(slot, seen, settings, chosen, starts.head_starts)
        if slot.can_move or not settings.skip_dead_deals:
            return


@large_helper
def begin_deal(
    slot: Slot, seen: History, settings: Settings, words: DealWords, head_starts: Integers
) -> None:
    head_start = head_starts[draw_below(slot, len(head_starts)) if len(head_starts) > 1 else 0]
    shuffle.deal(slot.position, settings.rules, words, head_start)
    slot.deal = as_int(words[0]) | as_int(words[1]) << 32
    for word in range(2, len(words)):
        if words[word]:
            slot.deal = NO_DEAL
    slot.deal = max(slot.deal, NO_DEAL)  # a number of 2**63 or more has wrapped round
    _begin(slot, seen, settings)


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
    history.forget_all(seen)
    _arrive(slot, seen, settings)


@helper
def _arrive(slot: Slot, seen: History, settings: Settings) -> None:
    """Bring the slot up to date with a new position."""
    slot.potential = potential_with(slot.position, settings.rules, settings.reward, slot.blockers)
    if settings.prune:
        history.remember(seen, slot.position.key)
        slot.seen_count += 1
    find_moves(slot, seen, settings)


@helper
def find_moves(slot: Slot, seen: History, settings: Settings) -> None:
    cards = find_legal_moves(slot.position, settings.rules, slot.moves)
    if settings.prune:
        history.prune(slot.position, settings.rules, seen, slot.moves)
        cards = cards_with_moves(settings.rules, slot.moves)
    slot.can_move = cards != 0
