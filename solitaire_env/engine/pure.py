"""What a `Simulator` calls: the rules as functions of positions.

`load` and `guess` take tables of cards, which may hold anything. They return the first row that
they refuse and why, or `ACCEPTED`.
"""

import functools
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import NO_CARD
from solitaire_env.engine import shuffle
from solitaire_env.engine.arrays import (
    DealRows,
    FeatureBytes,
    Flags,
    Integers,
    Masks,
    Observation,
    Observations,
    Reals,
    RulesArray,
    Table,
    Tables,
)
from solitaire_env.engine.card_sets import (
    as_set,
    card_rows,
    count_cards,
    first_card,
    holds,
    only,
    set_dtype,
    with_copies,
)
from solitaire_env.engine.copies import renumber
from solitaire_env.engine.dealing import deal_out
from solitaire_env.engine.features import EVERY_PILE
from solitaire_env.engine.flaws import NO_FLAW, TANGLED, misplaced_card, set_out_checked
from solitaire_env.engine.layouts import set_out
from solitaire_env.engine.move_list import Workspaces, write_move_list
from solitaire_env.engine.moves import card_and_target, find_legal_moves, play, settle
from solitaire_env.engine.observe import keep_allowed, write_cards, write_mask, write_observation
from solitaire_env.engine.position import (
    ABOVE,
    BELOW,
    DEPTH,
    FACE_DOWN,
    PILE,
    Position,
    card_below,
    is_won,
    position_type,
)
from solitaire_env.engine.rewards import find_blockers, potential
from solitaire_env.engine.rules import MOST_TARGETS, NO_PILE, Rules
from solitaire_env.runtime.jit import allocating_helper, as_int, helper, kernel, record
from solitaire_env.runtime.randomness import draw_below
from solitaire_env.runtime.stack import copy_into

ACCEPTED = -1, NO_FLAW

Positions: TypeAlias = Any  # an array of records, which `load` or `step` has made
Scratch: TypeAlias = Any  # an array of one record


@functools.cache
def _scratch_type(rows: int) -> np.dtype[Any]:
    moves = "moves", set_dtype(rows), (MOST_TARGETS,)
    return record([("position", position_type(rows)), moves, ("stream", np.uint64)])


def new_scratch(rows: int) -> Scratch:
    return np.zeros(1, _scratch_type(rows))


@kernel
def deal(rules: RulesArray, scratch: Scratch, words: DealRows, out: Observations) -> None:
    _deal_rows(rules[0], scratch[0].position, words, out)


@allocating_helper
def _deal_rows(rules: Rules, position: Position, words: DealRows, out: Observations) -> None:
    decks = shuffle.shuffled_decks(rules, words)
    for row in range(len(words)):
        deal_out(position, rules, decks[row], as_int(0))
        write_cards(position, rules, out[row])


@kernel
def load_boards(rules: RulesArray, scratch: Scratch, boards: Tables, out: Observations) -> None:
    """The positions of valid boards, once full suits have left and top cards have turned up."""
    for row in range(len(boards)):
        set_out(scratch[0].position, rules[0], boards[row])
        settle(scratch[0].position, rules[0])
        renumber(scratch[0].position, rules[0], scratch[0].position.in_play)
        write_cards(scratch[0].position, rules[0], out[row])


@kernel
def first_misplaced(rules: RulesArray, scratch: Scratch, board: Table) -> int:
    """A card of a board that lies where play could not have put it, or `NO_CARD`."""
    set_out(scratch[0].position, rules[0], board)
    for column in range(rules[0].columns):
        card = misplaced_card(scratch[0].position, rules[0], column)
        if card != NO_CARD:
            return card
    return NO_CARD


@kernel
def load(rules: RulesArray, tables: Tables, positions: Positions) -> tuple[int, int]:
    for row in range(len(tables)):
        flaw = set_out_checked(positions[row], rules[0], tables[row])
        if flaw:
            return row, flaw
    return ACCEPTED


@kernel
def are_equal(first: Observation, second: Observation) -> bool:
    """Of two flat arrays of one size. Unlike NumPy's comparison, it needs no memory."""
    differing = np.int8(0)
    for cell in range(len(first)):
        differing = np.int8(differing | (first[cell] ^ second[cell]))
    return bool(differing == 0)


@kernel
def identify(positions: Positions, keys: Integers, won: Flags) -> None:
    for row in range(len(positions)):
        keys[row] = positions[row].key
        won[row] = is_won(positions[row])


@kernel
def masks(rules: RulesArray, scratch: Scratch, positions: Positions, out: Masks) -> None:
    for row in range(len(positions)):
        find_legal_moves(positions[row], rules[0], scratch[0].moves)
        write_mask(rules[0], scratch[0].moves, out[row])


@kernel
def observe(
    rules: RulesArray, positions: Positions, kind: int, cache: FeatureBytes, out: Observations
) -> None:
    for row in range(len(positions)):
        write_observation(positions[row], rules[0], kind, cache, EVERY_PILE, out[row])


@kernel
def list_moves(
    rules: RulesArray,
    scratch: Scratch,
    positions: Positions,
    allowed: Masks,
    work: Workspaces,
    actions: Integers,
    out: Observations,
) -> None:
    moves = scratch[0].moves
    for row in range(len(positions)):
        find_legal_moves(positions[row], rules[0], moves)
        keep_allowed(rules[0], allowed[row], moves)
        blockers = find_blockers(positions[row], rules[0])
        write_move_list(positions[row], rules[0], moves, blockers, work[0], actions[row], out[row])


@kernel
def step(
    rules: RulesArray,
    scratch: Scratch,
    positions: Positions,
    actions: Integers,
    reward: int,
    following: Positions,
    out: Observations,
    rewards: Reals,
    terminated: Flags,
) -> int:
    """Returns the first row whose action is illegal, or -1."""
    game = rules[0]
    moves = scratch[0].moves
    for row in range(len(positions)):
        position = following[row]
        copy_into(position, positions[row])
        find_legal_moves(position, game, moves)
        card, target = card_and_target(game, actions[row])
        if not holds(moves[target], card):
            return row
        before = potential(position, game, reward)
        play(position, game, card, target)
        rewards[row] = potential(position, game, reward) - before
        terminated[row] = find_legal_moves(position, game, moves) == 0
        write_cards(position, game, out[row])
    return -1


@kernel
def guess(
    rules: RulesArray, scratch: Scratch, tables: Tables, streams: Integers
) -> tuple[int, int]:
    """Turn "cards" observations into positions, in place, each with a random stream of its own."""
    for row in range(len(tables)):
        scratch[0].stream = streams[row]
        if rules[0].hides and not _deal_unseen(rules[0], scratch, tables[row]):
            return row, TANGLED
        flaw = set_out_checked(scratch[0].position, rules[0], tables[row])
        if flaw:
            return row, flaw
    return ACCEPTED


@helper
def _deal_unseen(rules: Rules, scratch: Scratch, table: Table) -> bool:
    """Draw a card for each face-down place. Returns whether there were as many of each."""
    unseen = as_set(0)
    for card in range(card_rows(rules)):
        is_loose = table[card, BELOW] == table[card, ABOVE] == NO_CARD and not table[card, DEPTH]
        is_unseen = table[card, PILE] == rules.gone + 1 and table[card, FACE_DOWN] == 1
        unseen |= only(rules, card) if is_unseen and is_loose else 0
    for turn in range(card_rows(rules)):
        above = _card_in_turn(rules, table, turn)
        pile = NO_PILE if above == NO_CARD else table[above, PILE]
        is_in_column = 0 <= pile < rules.columns
        while is_in_column and table[above, BELOW] == NO_CARD and table[above, DEPTH] > 0:
            if not unseen:
                return False
            drawn = _draw(scratch, unseen)
            unseen ^= only(rules, drawn)
            table[drawn, DEPTH] = table[above, DEPTH] - 1
            table[drawn, PILE] = pile
            table[drawn, ABOVE] = above
            table[above, BELOW] = drawn
            above = drawn
    above = as_int(NO_CARD)
    while unseen and rules.talon != NO_PILE:
        drawn = _draw(scratch, unseen)
        unseen ^= only(rules, drawn)
        table[drawn, PILE] = rules.talon
        table[drawn, DEPTH] = count_cards(unseen)
        table[drawn, ABOVE] = above
        if above != NO_CARD:
            table[above, BELOW] = drawn
        above = drawn
    _renumber_table(rules, scratch, table)
    return not unseen


def _lowest_seen_in(rules: Rules, table: Table, column: int) -> int:
    if column >= rules.columns:
        return NO_CARD
    for card in range(card_rows(rules)):
        if table[card, PILE] == column and table[card, BELOW] == NO_CARD:
            return card
    return NO_CARD


@with_copies(_lowest_seen_in)
def _card_in_turn(rules: Rules, table: Table, turn: int) -> int:
    """The next card to fill in under. The order holds until a card turns up, and so does a guess.

    Copies change their numbers before then, so they go by columns.
    """
    return turn


@helper
def _draw(scratch: Scratch, cards: int) -> int:
    for _ in range(draw_below(scratch[0], count_cards(cards))):
        cards &= cards - 1
    return first_card(cards)


def _order_copies(rules: Rules, scratch: Scratch, table: Table) -> None:
    position = scratch[0].position
    set_out(position, rules, table)
    renumber(position, rules, position.face_down)
    for card in range(card_rows(rules)):
        below = card_below(position, card)
        if holds(position.face_down, card) or holds(position.face_down, below):
            for field in range(FACE_DOWN):
                table[card, field] = position.cards[card, field]


@with_copies(_order_copies)
def _renumber_table(rules: Rules, scratch: Scratch, table: Table) -> None:
    """Put the copies that were drawn in order."""
