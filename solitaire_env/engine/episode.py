"""Stepping a slot, with the env's options applied: its pruning and rewards."""

from solitaire_env.cards import CARDS
from solitaire_env.engine import history
from solitaire_env.engine.arrays import (
    FeatureBytes,
    History,
    Mask,
    Observation,
)
from solitaire_env.engine.card_sets import (
    card_rows,
    holds,
    with_copies,
)
from solitaire_env.engine.features import EVERY_PILE, TURNED_UP
from solitaire_env.engine.moves import (
    card_and_target,
    cards_with_moves,
    find_legal_moves,
    play,
)
from solitaire_env.engine.observe import FEATURES, write_mask, write_observation
from solitaire_env.engine.position import cards_in, pile_of, piles_that_differ
from solitaire_env.engine.rewards import blockers_after, find_blockers, potential_with
from solitaire_env.engine.slots import TERMINATE, Settings, Slot
from solitaire_env.runtime.jit import as_int, helper
from solitaire_env.runtime.stack import copy_into, scratch_like


@helper
def allows(slot: Slot, settings: Settings, action: int) -> bool:
    card, target = card_and_target(settings.rules, action)
    return holds(slot.moves[target], card)


@helper
def step(slot: Slot, seen: History, settings: Settings, action: int) -> tuple[float, bool, bool]:
    """Play an action in range. Returns the reward, whether the game is over, and if illegal."""
    reward, is_illegal = begin_step(slot, seen, settings, action)
    return reward, finish_step(slot, seen, settings, is_illegal), is_illegal


@helper
def begin_step(slot: Slot, seen: History, settings: Settings, action: int) -> tuple[float, bool]:
    """Move the cards. A batch does that in all its slots, while their histories are fetched."""
    position = slot.position
    slot.steps += 1
    if not slot.can_move:
        return 0.0, False
    card, target = card_and_target(settings.rules, action)
    if not holds(slot.moves[target], card):
        return 0.0, True
    last_key = position.key
    _play(slot, settings, card, target)
    if settings.prune:
        history.expect_any(seen)
        history.expect(seen, position.key)
        history.expect(seen, last_key)  # to which some move is likely to lead back
    before = slot.potential
    slot.potential = potential_with(position, settings.rules, settings.reward, slot.blockers)
    return slot.potential - before, False


@helper
def finish_step(slot: Slot, seen: History, settings: Settings, is_illegal: bool) -> bool:
    """Find the next moves. Returns whether the game is over."""
    if is_illegal:
        return as_int(settings.illegal_action) == TERMINATE
    if slot.can_move:
        arrive(slot, seen, settings)
    return not slot.can_move


def _play_with_copies(slot: Slot, settings: Settings, card: int, target: int) -> None:
    """Copies in other piles may get new numbers too."""
    position = slot.position
    before = scratch_like(position)
    copy_into(before, position)
    slot.last_source = source = pile_of(position, card)
    slot.last_card = play(position, settings.rules, card, target)
    slot.changed |= 1 << source | piles_that_differ(position, before)
    if position.face_down != before.face_down:
        slot.changed |= TURNED_UP
    if position.in_play != before.in_play or card == card_rows(position):
        slot.changed = EVERY_PILE


@with_copies(_play_with_copies)
def _play(slot: Slot, settings: Settings, card: int, target: int) -> None:
    """Make a legal move, and note what it has put out of date."""
    position = slot.position
    rules = settings.rules
    in_play = position.in_play
    face_down = position.face_down
    beneath = cards_in(position, target) if settings.tracks_blockers else 0
    slot.last_source = source = pile_of(position, card)
    slot.last_card = play(position, rules, card, target)
    if settings.observation == FEATURES:
        has_left = as_int(position.in_play != in_play)
        has_turned = (position.face_down ^ face_down) & ~position.reserved != 0
        slot.changed |= 1 << source | 1 << target | has_left << rules.gone | has_turned * TURNED_UP
    if card == CARDS:  # a deal
        slot.changed = EVERY_PILE
        slot.blockers = find_blockers(position, rules)
    elif settings.tracks_blockers:
        slot.blockers = blockers_after(position, rules, slot.blockers, card, beneath)


@helper
def show(
    slot: Slot, cache: FeatureBytes, settings: Settings, observation: Observation, mask: Mask
) -> None:
    rules = settings.rules
    changed = as_int(slot.changed)
    write_observation(slot.position, rules, settings.observation, cache, changed, observation)
    slot.changed = 0
    write_mask(rules, slot.moves, mask)


@helper
def arrive(slot: Slot, seen: History, settings: Settings) -> None:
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
