"""What a `Simulator` calls: the rules as functions of tables of cards, which may hold anything.

Those that take `tables` return the first row that they refuse and why, or `ACCEPTED`.
"""

from typing import Any

import numpy as np

from solitaire_env.engine import shuffle
from solitaire_env.engine.card_sets import holds
from solitaire_env.engine.features import EVERY_PILE
from solitaire_env.engine.layouts import NO_FLAW, find_flaw, set_out
from solitaire_env.engine.moves import card_and_target, find_legal_moves, play, remove_full_suits
from solitaire_env.engine.observe import write_cards, write_mask, write_observation
from solitaire_env.engine.position import POSITION, is_won
from solitaire_env.engine.rewards import worth
from solitaire_env.engine.rules import MOST_TARGETS, Rules
from solitaire_env.runtime.jit import as_int, helper, kernel, record

ACCEPTED = -1, NO_FLAW
ILLEGAL_ACTION = -1  # beside the FLAWS of a position

_SCRATCH = record([("position", POSITION), ("moves", np.int64, (MOST_TARGETS,))])


def new_scratch() -> Any:
    return np.zeros(1, _SCRATCH)


@helper
def _load(scratch: Any, rules: Rules, table: Any) -> int:
    set_out(scratch[0].position, rules, table)
    return find_flaw(scratch[0].position, rules, table)


@kernel
def deal(rules: Any, scratch: Any, words: Any, out: Any) -> None:
    for row in range(len(words)):
        shuffle.deal(scratch[0].position, rules[0], words[row], as_int(0))
        write_cards(scratch[0].position, out[row])


@kernel
def settle(rules: Any, scratch: Any, boards: Any, out: Any) -> None:
    """The positions of valid boards, once any full suit has left."""
    for row in range(len(boards)):
        set_out(scratch[0].position, rules[0], boards[row])
        remove_full_suits(scratch[0].position, rules[0])
        write_cards(scratch[0].position, out[row])


@kernel
def identify(rules: Any, scratch: Any, tables: Any, keys: Any, won: Any) -> tuple[int, int]:
    for row in range(len(tables)):
        flaw = _load(scratch, rules[0], tables[row])
        if flaw:
            return row, flaw
        keys[row], won[row] = scratch[0].position.key, is_won(scratch[0].position)
    return ACCEPTED


@kernel
def masks(rules: Any, scratch: Any, tables: Any, out: Any) -> tuple[int, int]:
    for row in range(len(tables)):
        flaw = _load(scratch, rules[0], tables[row])
        if flaw:
            return row, flaw
        find_legal_moves(scratch[0].position, rules[0], scratch[0].moves)
        write_mask(rules[0], scratch[0].moves, out[row])
    return ACCEPTED


@kernel
def observe(
    rules: Any, scratch: Any, tables: Any, kind: int, notes: Any, out: Any
) -> tuple[int, int]:
    for row in range(len(tables)):
        flaw = _load(scratch, rules[0], tables[row])
        if flaw:
            return row, flaw
        write_observation(scratch[0].position, rules[0], kind, notes, EVERY_PILE, out[row])
    return ACCEPTED


@kernel
def step(
    rules: Any,
    scratch: Any,
    tables: Any,
    actions: Any,
    reward: int,
    out: Any,
    rewards: Any,
    terminated: Any,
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
        before = worth(position, game, reward)
        play(position, game, card, target)
        rewards[row] = worth(position, game, reward) - before
        terminated[row] = find_legal_moves(position, game, moves) == 0
        write_cards(position, out[row])
    return ACCEPTED
