"""What a `Simulator` calls: the rules as functions of tables of cards, which may hold anything.

Those that take `tables` return the first row that they refuse and why, or `ACCEPTED`.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARDS, NO_CARD
from solitaire_env.engine import shuffle
from solitaire_env.engine.arrays import (
    DealRows,
    FeatureBytes,
    Flags,
    Integers,
    Masks,
    Observations,
    Reals,
    RulesArray,
    Table,
    Tables,
)
from solitaire_env.engine.card_sets import count_cards, first_card, holds
from solitaire_env.engine.features import EVERY_PILE
from solitaire_env.engine.layouts import NO_FLAW, TANGLED, find_flaw, set_out
from solitaire_env.engine.moves import card_and_target, find_legal_moves, play, settle
from solitaire_env.engine.observe import write_cards, write_mask, write_observation
from solitaire_env.engine.position import ABOVE, BELOW, DEPTH, FACE_DOWN, PILE, POSITION, is_won
from solitaire_env.engine.rewards import potential
from solitaire_env.engine.rules import MOST_TARGETS, Rules
from solitaire_env.runtime.jit import as_int, helper, kernel, record
from solitaire_env.runtime.randomness import draw_below

ACCEPTED = -1, NO_FLAW
ILLEGAL_ACTION = -1  # beside the FLAWS of a position

_SCRATCH = record(
    [("position", POSITION), ("moves", np.int64, (MOST_TARGETS,)), ("stream", np.uint64)]
)
Scratch: TypeAlias = Any  # an array of one such record


def new_scratch() -> Scratch:
    return np.zeros(1, _SCRATCH)


@helper
def _load(scratch: Scratch, rules: Rules, table: Table) -> int:
    set_out(scratch[0].position, rules, table)
    return find_flaw(scratch[0].position, rules, table)


@kernel
def deal(rules: RulesArray, scratch: Scratch, words: DealRows, out: Observations) -> None:
    for row in range(len(words)):
        shuffle.deal(scratch[0].position, rules[0], words[row], as_int(0))
        write_cards(scratch[0].position, rules[0], out[row])


@kernel
def load_boards(rules: RulesArray, scratch: Scratch, boards: Tables, out: Observations) -> None:
    """The positions of valid boards, once full suits have left and top cards have turned up."""
    for row in range(len(boards)):
        set_out(scratch[0].position, rules[0], boards[row])
        settle(scratch[0].position, rules[0])
        write_cards(scratch[0].position, rules[0], out[row])


@kernel
def identify(
    rules: RulesArray, scratch: Scratch, tables: Tables, keys: Integers, won: Flags
) -> tuple[int, int]:
    for row in range(len(tables)):
        flaw = _load(scratch, rules[0], tables[row])
        if flaw:
            return row, flaw
        keys[row], won[row] = scratch[0].position.key, is_won(scratch[0].position)
    return ACCEPTED


@kernel
def masks(rules: RulesArray, scratch: Scratch, tables: Tables, out: Masks) -> tuple[int, int]:
    for row in range(len(tables)):
        flaw = _load(scratch, rules[0], tables[row])
        if flaw:
            return row, flaw
        find_legal_moves(scratch[0].position, rules[0], scratch[0].moves)
        write_mask(rules[0], scratch[0].moves, out[row])
    return ACCEPTED


@kernel
def observe(
    rules: RulesArray,
    scratch: Scratch,
    tables: Tables,
    kind: int,
    cache: FeatureBytes,
    out: Observations,
) -> tuple[int, int]:
    for row in range(len(tables)):
        flaw = _load(scratch, rules[0], tables[row])
        if flaw:
            return row, flaw
        write_observation(scratch[0].position, rules[0], kind, cache, EVERY_PILE, out[row])
    return ACCEPTED


@kernel
def step(
    rules: RulesArray,
    scratch: Scratch,
    tables: Tables,
    actions: Integers,
    reward: int,
    out: Observations,
    rewards: Reals,
    terminated: Flags,
) -> tuple[int, int]:
    game, position, moves = rules[0], scratch[0].position, scratch[0].moves
    for row in range(len(tables)):
        flaw = _load(scratch, game, tables[row])
        if flaw:
            return row, flaw
        find_legal_moves(position, game, moves)
        card, target = card_and_target(game, actions[row])
        if not holds(moves[target], card):
            return row, ILLEGAL_ACTION
        before = potential(position, game, reward)
        play(position, game, card, target)
        rewards[row] = potential(position, game, reward) - before
        terminated[row] = find_legal_moves(position, game, moves) == 0
        write_cards(position, game, out[row])
    return ACCEPTED


@kernel
def guess(
    rules: RulesArray, scratch: Scratch, tables: Tables, streams: Integers
) -> tuple[int, int]:
    """Turn "cards" observations into positions, in place, each with a random stream of its own."""
    for row in range(len(tables)):
        scratch[0].stream = streams[row]
        if rules[0].hides and not _deal_unseen(rules[0], scratch, tables[row]):
            return row, TANGLED
        flaw = _load(scratch, rules[0], tables[row])
        if flaw:
            return row, flaw
    return ACCEPTED


@helper
def _deal_unseen(rules: Rules, scratch: Scratch, table: Table) -> bool:
    """Draw a card for each face-down place. Returns whether there were as many of each."""
    unseen = 0
    for card in range(CARDS):
        is_loose = table[card, BELOW] == table[card, ABOVE] == NO_CARD and not table[card, DEPTH]
        is_unseen = table[card, PILE] == rules.gone + 1 and table[card, FACE_DOWN] == 1
        unseen |= as_int(is_unseen and is_loose) << card
    for card in range(CARDS):
        above, pile = card, table[card, PILE]
        while (
            0 <= pile < rules.columns and table[above, BELOW] == NO_CARD and table[above, DEPTH] > 0
        ):
            if not unseen:
                return False
            left = unseen
            for _ in range(draw_below(scratch[0], count_cards(unseen))):
                left &= left - 1
            drawn = first_card(left)
            unseen ^= 1 << drawn
            table[drawn, PILE], table[drawn, DEPTH] = pile, table[above, DEPTH] - 1
            table[drawn, ABOVE], table[above, BELOW] = above, drawn
            above = drawn
    return not unseen
