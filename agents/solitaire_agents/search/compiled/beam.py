"""Beam search: keep the most promising positions of each depth, and never one seen before.

A guide scores the positions of a level, then `advance` makes the next level from them.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from solitaire_agents.networks.card_graph.compiled.compiling import NETWORK
from solitaire_agents.search import heap
from solitaire_env.cards import first_card, holds
from solitaire_env.engine import history
from solitaire_env.engine import moves as rules
from solitaire_env.engine.episode import worth
from solitaire_env.engine.position import POSITION, Position, is_won
from solitaire_env.games.game import MOVE_LIMIT
from solitaire_env.runtime.jit import CORE, as_int, helper, kernel_decorator, large_helper

kernel = kernel_decorator(CORE, NETWORK, Path(__file__).parent)

# With one empty column offered, no position has more moves: 52 go there, 4 to each other column.
MOST_MOVES = 88
SEARCHING, WON, FAILED = range(3)

# A child's merit is its parent's value, plus the reward that its parent has earned, plus this
# much of the log-probability of its move.
_POLICY_WEIGHT = 0.15
_INDEX_BITS, _MERIT_STEPS = 26, 2.0**20
MOST_WIDTH = (1 << _INDEX_BITS) // MOST_MOVES

NODE = np.dtype(
    [
        ("position", POSITION),
        ("moves", np.int64, (rules.MOST_TARGETS,)),
        ("actions", np.int16, (MOST_MOVES,)),
        ("count", np.int64),
        ("logits", np.float32, (MOST_MOVES,)),  # the guide writes these two
        ("value", np.float32),
    ],
    align=True,
)
PROGRESS = np.dtype([(name, np.int64) for name in ("status", "depth", "size", "scored")])


class Beams(NamedTuple):
    """Arrays with a row for each search."""

    progress: Any
    nodes: Any  # the levels of even and of odd depth
    parents: Any  # for each depth and node, where its parent stood in the level before
    actions: Any  # and the action that led from there
    seen: Any
    candidates: Any


def new_beams(count: int, width: int) -> Beams:
    return Beams(
        progress=np.zeros(count, PROGRESS),
        nodes=np.zeros((count, 2, width), NODE),
        parents=np.zeros((count, MOVE_LIMIT, width), np.int32),
        actions=np.zeros((count, MOVE_LIMIT, width), np.int16),
        seen=np.zeros((count, _seen_size(width)), np.int64),
        candidates=np.zeros((count, width * MOST_MOVES), np.int64),
    )


def beam_bytes(width: int) -> int:
    """The memory that one search takes."""
    return width * (2 * NODE.itemsize + 6 * MOVE_LIMIT + 8 * MOST_MOVES) + 8 * _seen_size(width)


def _seen_size(width: int) -> int:
    return 1 << (3 * MOVE_LIMIT * width // 2).bit_length()


def best_line(beams: Beams, row: int) -> list[int]:
    """The actions that lead to the first node of the last level: the win, if there is one."""
    actions, node = [], 0
    for depth in reversed(range(beams.progress["depth"][row])):
        actions.append(int(beams.actions[row, depth, node]))
        node = beams.parents[row, depth, node]
    return actions[::-1]


@kernel
def begin(beams: Beams, row: int, roots: Any, root: int) -> None:
    """Start search `row` from the position `roots[root]`."""
    progress, seen, node = beams.progress[row], beams.seen[row], beams.nodes[row, 0, 0]
    progress.depth, progress.size, progress.scored = 0, 1, 0
    node.position = roots[root]
    history.forget_all(seen)
    history.remember(seen, node.position.key)
    _list_moves(node, seen)
    progress.status = WON if is_won(node.position) else SEARCHING if node.count else FAILED


@helper
def node_at(beams: Beams, row: int, index: int) -> Any:
    """A node of the latest level."""
    return beams.nodes[row, beams.progress[row].depth & 1, index]


@large_helper
def advance(beams: Beams, row: int, reward: int) -> None:
    """Replace a level with its best children. Its guide was trained on this `reward`."""
    progress, seen, candidates = beams.progress[row], beams.seen[row], beams.candidates[row]
    depth = progress.depth
    parents, children = beams.nodes[row, depth & 1], beams.nodes[row, (depth + 1) & 1]
    waiting = size = 0
    for index in range(progress.size):
        waiting = _offer_moves(parents[index], index, reward, candidates, waiting)
    progress.scored = 0

    while waiting and size < len(children) and progress.status == SEARCHING:
        index, move = divmod(heap.pop(candidates, waiting) & ((1 << _INDEX_BITS) - 1), MOST_MOVES)
        waiting -= 1
        child, action = children[size], as_int(parents[index].actions[move])
        child.position = parents[index].position
        card, target = rules.card_and_target(child.position, action)
        rules.play(child.position, card, target)
        if history.has_seen(seen, child.position.key):
            continue
        _list_moves(child, seen)
        if is_won(child.position):
            children[0].position = child.position
            progress.status, size = WON, 0
        elif not child.count:
            continue
        history.remember(seen, child.position.key)
        beams.parents[row, depth, size], beams.actions[row, depth, size] = index, action
        size += 1

    if size:
        progress.depth, progress.size = depth + 1, size
    if progress.status == SEARCHING and (not size or progress.depth == MOVE_LIMIT):
        progress.status = FAILED


@helper
def _offer_moves(node: Any, index: int, reward: int, candidates: Any, waiting: int) -> int:
    highest, total = -math.inf, 0.0
    for move in range(node.count):
        highest = max(highest, node.logits[move])
    for move in range(node.count):
        total += math.exp(node.logits[move] - highest)
    # Rounding to float32 hides the last bit, in which maths libraries differ.
    log_total = highest + float(np.float32(math.log(total)))
    promise = node.value + worth(node.position, reward)
    for move in range(node.count):
        merit = promise + _POLICY_WEIGHT * (node.logits[move] - log_total)
        cost = int(-merit * _MERIT_STEPS) if abs(merit) < 1e4 else 1 << 35
        heap.push(candidates, waiting + move, cost << _INDEX_BITS | (index * MOST_MOVES + move))
    return as_int(waiting + node.count)


@large_helper
def _list_moves(node: Any, seen: Any) -> None:
    """List a node's moves to unseen positions, in the order of their actions."""
    position: Position = node.position
    rules.find_legal_moves(position, node.moves)
    history.prune(position, seen, node.moves)
    targets, cards, count = rules.target_count(position), 0, 0
    for target in range(targets):
        cards |= node.moves[target]
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        for target in range(targets):
            if holds(node.moves[target], card):
                node.actions[count] = card * targets + target
                count += 1
    node.count = count
