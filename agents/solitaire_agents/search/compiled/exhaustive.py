"""Best-first search through every position that can be reached: the source of all proofs.

Positions are stored and compared whole, so no hash collision can hide one. The search leaves out
only what docs/solver.md shows to be safe: the order of the columns, and in Needle the
alternatives to a foundation move that cannot hurt.
"""

from typing import Any, NamedTuple

import numpy as np

from solitaire_agents.search import heap
from solitaire_agents.search.beam import kernel
from solitaire_env.cards import CARDS, NO_CARD, first_card, only
from solitaire_env.engine import history, needle
from solitaire_env.engine import moves as rules
from solitaire_env.engine.position import (
    COLUMN_FLOOR,
    FOUNDATION,
    KEY_WORDS,
    POSITION,
    RESERVE_FLOOR,
    Position,
    card_below,
    clear,
    is_won,
    pile_of,
    place,
    support,
    top_card,
)
from solitaire_env.games.game import MOVE_LIMIT
from solitaire_env.runtime.jit import as_int, helper, large_helper

SEARCHING, WON, EXHAUSTED, UNDECIDED = range(4)
GONE = RESERVE_FLOOR + 1  # the support of a card that has left the table

NODE = np.dtype(
    [
        ("supports", np.uint8, (CARDS,)),  # what each card rests on, which says it all
        ("parent", np.int32),
        ("depth", np.int16),
        ("card", np.uint8),  # the move that led here
        ("onto", np.uint8),
    ],
    align=True,
)
PROGRESS = np.dtype(
    [
        *((name, np.int64) for name in ("status", "stored", "indexed", "waiting", "too_long")),
        ("position", POSITION),
        ("child", POSITION),
        ("moves", np.int64, (rules.MOST_TARGETS,)),
        ("above", np.uint8, (GONE + 1,)),
    ],
    align=True,
)
BYTES_PER_POSITION = NODE.itemsize + 8 + 16  # with its entries in the queue and in the index

_MOST_CHILDREN = 128
_INDEX_BITS = 32
_PROGRESS_WEIGHT = 2600  # one card's progress is worth fifty moves


class Search(NamedTuple):
    progress: Any  # an array of one record
    nodes: Any
    queue: Any
    index: Any  # open-addressed, by key; a cell holds a node's number plus one


def new_search(roots: Any, capacity: int) -> Search:
    """A search from `roots[0]`, whose memory is touched only as it fills."""
    size = capacity + _MOST_CHILDREN
    search = Search(np.zeros(1, PROGRESS), np.zeros(size, NODE), np.zeros(size, np.int64), None)
    search.progress["position"] = search.progress["child"] = roots[0]
    return with_room(search, 1)


def with_room(search: Search, positions: int) -> Search:
    """The same search, with an index for this many positions."""
    search.progress["indexed"] = 0
    cells = 1 << (2 * (positions + _MOST_CHILDREN)).bit_length()
    return search._replace(index=np.zeros(cells, np.int32))


def winning_line(search: Search, roots: Any) -> list[int]:
    steps, node = [], search.progress["stored"][0] - 1
    while node:
        steps.append((search.nodes["card"][node], search.nodes["onto"][node]))
        node = search.nodes["parent"][node]
    position = roots[:1].copy()
    return [_replay(position, int(card), int(onto)) for card, onto in reversed(steps)]


@kernel
def run(search: Search, limit: int, work: int) -> None:
    """Do about `work` steps, and stop early once more than `limit` positions are stored."""
    progress = search.progress[0]
    if progress.stored == 0:
        _store(search, progress.position, 0, NO_CARD, NO_CARD)
    for _ in range(work):
        if progress.status != SEARCHING or progress.stored > limit:
            return
        if progress.indexed < progress.stored:
            _index_again(search)
        elif progress.waiting:
            node = -heap.pop(search.queue, progress.waiting) & ((1 << _INDEX_BITS) - 1)
            progress.waiting -= 1
            _expand(search, node)
        else:
            progress.status = UNDECIDED if progress.too_long else EXHAUSTED


@helper
def _expand(search: Search, node: int) -> None:
    progress = search.progress[0]
    position, moves = progress.position, progress.moves
    _unpack(search.nodes[node].supports, position, progress.above)
    rules.find_legal_moves(position, moves)
    history.drop_spare_empty_columns(position, moves)
    if rules.is_needle(position):
        _prefer_safe_move(position, moves)
    for target in range(rules.MOST_TARGETS):
        cards = moves[target]
        while cards and progress.status == SEARCHING:
            card = first_card(cards)
            cards &= cards - 1
            onto = (
                GONE
                if target == FOUNDATION
                else support(position, target, top_card(position, target))
            )
            progress.child = position
            rules.play(progress.child, card, target)
            _store(search, progress.child, node, card, onto)


@helper
def _prefer_safe_move(position: Position, moves: Any) -> None:
    """If a card can go to its foundation and nothing will ever need to lie on it, do only that."""
    cards = moves[FOUNDATION]
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        builders, needed = needle.LANDS_ON[card], False
        while builders:
            builder = first_card(builders)
            builders &= builders - 1
            needed |= pile_of(position, builder) != FOUNDATION
        if not needed:
            for target in range(rules.MOST_TARGETS):
                moves[target] = only(card) if target == FOUNDATION else 0
            return


@large_helper
def _store(search: Search, position: Position, parent: int, card: int, onto: int) -> None:
    """Queue a position unless it is known."""
    progress, index = search.progress[0], search.index
    node = search.nodes[progress.stored]
    for other in range(CARDS):
        pile = pile_of(position, other)
        resting = support(position, pile, card_below(position, other))
        node.supports[other] = GONE if pile == FOUNDATION else resting
    cell = position.key & (len(index) - 1)
    while index[cell]:
        if _same(node.supports, search.nodes[index[cell] - 1].supports):
            return
        cell = (cell + 1) & (len(index) - 1)
    depth = min(search.nodes[parent].depth + 1, MOVE_LIMIT + 1) if progress.stored else 0
    if is_won(position):
        if depth > MOVE_LIMIT:
            progress.too_long = True
            return
        progress.status = WON
    node.parent, node.depth, node.card, node.onto = parent, depth, card, onto
    # The queue gives the most progress first, and of equals the newest.
    merit = int(_PROGRESS_WEIGHT * (rules.progress(position) + 1)) - depth
    heap.push(search.queue, progress.waiting, -(merit << _INDEX_BITS | progress.stored))
    progress.waiting += 1
    index[cell] = progress.indexed = progress.stored = progress.stored + 1


@helper
def _same(left: Any, right: Any) -> bool:
    differing = 0
    for card in range(CARDS):
        differing |= left[card] ^ right[card]
    return differing == 0


@helper
def _index_again(search: Search) -> None:
    """Enter the next stored position in a new, larger index."""
    progress, index, key = search.progress[0], search.index, 0
    supports = search.nodes[progress.indexed].supports
    for card in range(CARDS):
        key ^= 0 if supports[card] == GONE else KEY_WORDS[card, supports[card]]
    cell = key & (len(index) - 1)
    while index[cell]:
        cell = (cell + 1) & (len(index) - 1)
    index[cell] = progress.indexed = progress.indexed + 1


@large_helper
def _unpack(supports: Any, position: Position, above: Any) -> None:
    for card in range(CARDS):
        above[card] = NO_CARD
    for card in range(CARDS):
        above[supports[card]] = card
    clear(position)
    columns = 0
    for bottom in range(CARDS):
        if supports[bottom] == COLUMN_FLOOR or supports[bottom] == RESERVE_FLOOR:
            card, pile = bottom, columns if supports[bottom] == COLUMN_FLOOR else needle.RESERVE
            columns += supports[bottom] == COLUMN_FLOOR
            while card != NO_CARD:
                place(position, card, pile)
                card = as_int(above[card])


@kernel
def _replay(positions: Any, card: int, onto: int) -> int:
    """Move `card` onto the support `onto` in the real order of the columns; return the action."""
    position, target = positions[0], FOUNDATION
    for pile in range(FOUNDATION - 1, -1, -1):
        if support(position, pile, top_card(position, pile)) == onto:
            target = pile
    rules.play(position, card, target)
    return card * rules.target_count(position) + target
