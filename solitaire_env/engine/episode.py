"""One game in progress, with the env's options applied: dealing, pruning and rewards."""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import NO_CARD, holds
from solitaire_env.engine import history, shuffle
from solitaire_env.engine import moves as rules
from solitaire_env.engine.position import POSITION, is_won, pile_of
from solitaire_env.engine.randomness import draw_below
from solitaire_env.runtime.jit import allocating_helper, as_int, helper, large_helper

REWARDS = ("score", "win", "shaped")
SCORE, WIN, SHAPED = range(len(REWARDS))
ILLEGAL_ACTIONS = ("ignore", "terminate", "raise")
IGNORE, TERMINATE, RAISE = range(len(ILLEGAL_ACTIONS))

PROGRESS_REWARD, WIN_BONUS = 5.0, 2.5
NO_DEAL = -1

SETTINGS = np.dtype(
    [
        ("observation", np.int64),
        ("reward", np.int64),
        ("illegal_action", np.int64),
        ("step_limit", np.int64),
        ("first_deal", np.int64),  # of a run of consecutive deals; unused when they are listed
        ("deal_count", np.int64),
        ("deal_stride", np.int64),  # between a slot's deals in turn; 0 draws them at random
        ("skip_dead_deals", np.bool_),
        ("prune", np.bool_),
        ("restart_ended", np.bool_),  # next-step autoreset
    ],
    align=True,
)
Settings: TypeAlias = Any  # one SETTINGS record

SLOT = np.dtype(
    [
        ("position", POSITION),
        ("moves", np.int64, (rules.MOST_TARGETS,)),  # for each target, the cards that may go there
        ("worth", np.float64),
        ("deal", np.int64),
        ("stream", np.uint64),
        ("turn", np.int64),  # where the next deal in turn stands among the deals
        ("steps", np.int64),
        ("seen_count", np.int64),
        ("last_card", np.uint8),
        ("last_source", np.uint8),
        ("can_move", np.bool_),
        ("ended", np.bool_),
    ],
    align=True,
)
Slot: TypeAlias = Any  # one SLOT record


@helper
def allows(slot: Slot, action: int) -> bool:
    card, target = rules.card_and_target(slot.position, action)
    return holds(slot.moves[target], card)


@helper
def step(slot: Slot, seen: Any, settings: Settings, action: int) -> tuple[float, bool, bool]:
    """Play an action in range. Returns the reward, whether the game is over, and if illegal."""
    slot.steps += 1
    if not slot.can_move:
        return 0.0, True, False
    if not allows(slot, action):
        return 0.0, settings.illegal_action == TERMINATE, True
    card, target = rules.card_and_target(slot.position, action)
    slot.last_card, slot.last_source = card, pile_of(slot.position, card)
    rules.play(slot.position, card, target)
    before = slot.worth
    _arrive(slot, seen, settings)
    return slot.worth - before, not slot.can_move, False


@large_helper
def begin(slot: Slot, seen: Any, settings: Settings) -> None:
    """Start a game from the slot's position."""
    slot.steps = slot.seen_count = 0
    slot.last_card = NO_CARD
    slot.ended = False
    history.forget_all(seen)
    _arrive(slot, seen, settings)


@allocating_helper
def begin_next_deal(slot: Slot, seen: Any, settings: Settings, listed: Any) -> None:
    """Start the next deal: a row of `listed`, or one of the settings' run if there is none."""
    words = np.empty(2, np.uint32)
    while True:
        if settings.deal_stride:
            index = slot.turn
            slot.turn = (index + settings.deal_stride) % settings.deal_count
        else:
            index = draw_below(slot, settings.deal_count)
        number = settings.first_deal + index
        words[0], words[1] = number & shuffle.WORD, number >> 32
        begin_deal(slot, seen, settings, listed[index] if len(listed) else words)
        if slot.can_move or not settings.skip_dead_deals:
            return


@large_helper
def begin_deal(slot: Slot, seen: Any, settings: Settings, words: Any) -> None:
    shuffle.deal(slot.position, words)
    slot.deal = as_int(words[0]) | as_int(words[1]) << 32
    for word in range(2, len(words)):
        slot.deal = NO_DEAL if words[word] else slot.deal
    slot.deal = max(slot.deal, NO_DEAL)
    begin(slot, seen, settings)


@helper
def _arrive(slot: Slot, seen: Any, settings: Settings) -> None:
    """Bring the slot up to date with a new position."""
    slot.worth = worth(slot.position, settings.reward)
    if settings.prune:
        history.remember(seen, slot.position.key)
        slot.seen_count += 1
    find_moves(slot, seen, settings)


@helper
def find_moves(slot: Slot, seen: Any, settings: Settings) -> None:
    rules.find_legal_moves(slot.position, slot.moves)
    if settings.prune:
        history.prune(slot.position, seen, slot.moves)
    cards = 0
    for target in range(rules.MOST_TARGETS):
        cards |= slot.moves[target]
    slot.can_move = cards != 0


@helper
def worth(position: Any, reward: int) -> float:
    """What the position has earned. A move's reward is the change in this."""
    if reward == SCORE:
        return float(rules.score(position))
    if reward == WIN:
        return 1.0 if is_won(position) else 0.0
    return PROGRESS_REWARD * rules.progress(position) + (WIN_BONUS if is_won(position) else 0.0)
