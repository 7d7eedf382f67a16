"""Beam search: keep the most promising positions of each depth, and never one seen before.

A guide scores the positions of a level, then `advance` makes the next level from them.
"""

import functools
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from solitaire_agents.search.compiled import heap, kernel
from solitaire_env.cards import TWO_DECKS
from solitaire_env.engine import history
from solitaire_env.engine.arrays import (
    History,
    Integers,
    RulesArray,
    Table,
)
from solitaire_env.engine.card_sets import (
    first_card,
    holds,
    set_dtype,
)
from solitaire_env.engine.layouts import set_out
from solitaire_env.engine.moves import card_and_target, cards_with_moves, find_legal_moves, play
from solitaire_env.engine.position import is_won, position_type
from solitaire_env.engine.rewards import potential
from solitaire_env.engine.rules import MOST_TARGETS, Rules, most_moves, rows_of
from solitaire_env.runtime.jit import as_int, helper, large_helper

SEARCHING, WON, FAILED = range(3)

# A child's merit is its parent's value, plus the reward that its parent has earned, plus this
# much of the log-probability of its move.
_POLICY_WEIGHT = 0.15
# In place of a reward that we cannot work out: the merit is the log-probability of the whole line.
UNKNOWN_REWARD = -1
_INDEX_BITS = 27
_MERIT_STEPS = 2.0**20
MOST_WIDTH = (1 << _INDEX_BITS) // most_moves(TWO_DECKS)


@functools.cache
def _node_type(rows: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("position", position_type(rows)),
            ("moves", set_dtype(rows), (MOST_TARGETS,)),
            ("actions", np.int16, (most_moves(rows),)),
            ("count", np.int64),
            ("log_probability", np.float64),
            ("logits", np.float32, (most_moves(rows),)),  # the guide writes these two
            ("value", np.float32),
        ],
        align=True,
    )


Node: TypeAlias = Any  # one such record
PROGRESS = np.dtype([(name, np.int64) for name in ("status", "depth", "size", "scored")])


class Beams(NamedTuple):
    """The game's rules, and arrays with a row for each search."""

    rules: Any
    progress: Any
    nodes: Any  # the levels of even and of odd depth
    parents: Any  # for each depth and node, where its parent stood in the level before
    actions: Any  # and the action that led from there
    seen: Any
    candidates: Any


def new_beams(rules: RulesArray, count: int, width: int) -> Beams:
    return Beams(
        rules=rules,
        progress=np.zeros(count, PROGRESS),
        nodes=np.zeros((count, 2, width), _node_type(rows_of(rules))),
        parents=np.zeros((count, int(rules["move_limit"][0]), width), np.int32),
        actions=np.zeros((count, int(rules["move_limit"][0]), width), np.int16),
        seen=np.zeros((count, _seen_size(rules, width)), np.int64),
        candidates=np.zeros((count, width * most_moves(rows_of(rules))), np.int64),
    )


def beam_bytes(rules: RulesArray, width: int) -> int:
    """The memory that one search takes."""
    rows = rows_of(rules)
    moves = int(rules["move_limit"][0])
    each = 2 * _node_type(rows).itemsize + 6 * moves + 8 * most_moves(rows)
    return width * each + 8 * _seen_size(rules, width)


def _seen_size(rules: RulesArray, width: int) -> int:
    return history.FILTER_WORDS + (1 << (3 * int(rules["move_limit"][0]) * width // 2).bit_length())


def best_line(beams: Beams, row: int) -> list[int]:
    """The actions that lead to the first node of the last level: the win, if there is one."""
    actions = []
    node = 0
    for depth in reversed(range(beams.progress["depth"][row])):
        actions.append(int(beams.actions[row, depth, node]))
        node = beams.parents[row, depth, node]
    return actions[::-1]


def best_table(beams: Beams, row: int) -> Table:
    """The table of cards that `best_line` leads to."""
    return beams.nodes["position"]["cards"][row, beams.progress["depth"][row] & 1, 0, :-1]


@kernel
def begin(beams: Beams, row: int, table: Table) -> None:
    """Start search `row` from a valid table of cards."""
    progress = beams.progress[row]
    seen = beams.seen[row]
    node = beams.nodes[row, 0, 0]
    progress.depth = 0
    progress.size = 1
    progress.scored = 0
    set_out(node.position, beams.rules[0], table)
    node.log_probability = 0
    history.forget_all(seen)
    history.remember(seen, node.position.key)
    _list_moves(node, beams.rules[0], seen)
    if is_won(node.position):
        progress.status = WON
    else:
        progress.status = SEARCHING if node.count else FAILED


@helper
def node_at(beams: Beams, row: int, index: int) -> Node:
    """A node of the latest level."""
    return beams.nodes[row, beams.progress[row].depth & 1, index]


@large_helper
def advance(beams: Beams, row: int, reward: int) -> None:
    """Replace a level with its best children. Its guide was trained on this `reward`."""
    progress = beams.progress[row]
    seen = beams.seen[row]
    candidates = beams.candidates[row]
    depth = progress.depth
    rules = beams.rules[0]
    parents = beams.nodes[row, depth & 1]
    children = beams.nodes[row, (depth + 1) & 1]
    waiting = size = 0
    for index in range(progress.size):
        waiting = _offer_moves(parents[index], rules, index, reward, candidates, waiting)
    progress.scored = 0

    while waiting and size < len(children) and progress.status == SEARCHING:
        candidate = heap.pop(candidates, waiting) & ((1 << _INDEX_BITS) - 1)
        index, move = divmod(candidate, len(parents[0].actions))
        waiting -= 1
        child = children[size]
        action = as_int(parents[index].actions[move])
        child.position = parents[index].position
        child.log_probability = parents[index].log_probability + parents[index].logits[move]
        card, target = card_and_target(rules, action)
        play(child.position, rules, card, target)
        if history.has_seen(seen, child.position.key):
            continue
        _list_moves(child, rules, seen)
        if is_won(child.position):
            children[0].position = child.position
            progress.status = WON
            size = 0
        elif not child.count:
            continue
        history.remember(seen, child.position.key)
        beams.parents[row, depth, size] = index
        beams.actions[row, depth, size] = action
        size += 1

    if size:
        progress.depth = depth + 1
        progress.size = size
    if progress.status == SEARCHING and (not size or progress.depth == rules.move_limit):
        progress.status = FAILED


@helper
def _offer_moves(
    node: Node, rules: Rules, index: int, reward: int, candidates: Integers, waiting: int
) -> int:
    """Queue a node's moves by merit, and turn its logits into log-probabilities."""
    highest = -math.inf
    total = 0.0
    for move in range(node.count):
        highest = max(highest, node.logits[move])
    for move in range(node.count):
        total += math.exp(node.logits[move] - highest)
    # Rounding to float32 hides the last bit, in which maths libraries differ.
    log_total = highest + float(np.float32(math.log(total)))
    promise = node.log_probability
    weight = 1.0
    if reward != UNKNOWN_REWARD:
        promise = node.value + potential(node.position, rules, reward)
        weight = _POLICY_WEIGHT
    for move in range(node.count):
        merit = promise + weight * (node.logits[move] - log_total)
        node.logits[move] -= log_total
        cost = int(-merit * _MERIT_STEPS) if abs(merit) < 1e4 else 1 << 35
        candidate = index * len(node.actions) + move
        heap.push(candidates, waiting + move, (cost << _INDEX_BITS) | candidate)
    return as_int(waiting + node.count)


@large_helper
def _list_moves(node: Node, rules: Rules, seen: History) -> None:
    """List a node's moves to unseen positions, in the order of their actions."""
    find_legal_moves(node.position, rules, node.moves)
    history.prune(node.position, rules, seen, node.moves)
    targets = rules.targets
    cards = cards_with_moves(rules, node.moves)
    count = 0
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        for target in range(targets):
            if holds(node.moves[target], card):
                node.actions[count] = card * targets + target
                count += 1
    node.count = count
