"""Best-first search through every position that can be reached: the source of all proofs.

Positions are stored and compared whole, so no hash collision can hide one. The search leaves out
only what the manual shows to be safe: the order of the columns and of the cells, and the
alternatives to a foundation move that cannot hurt.
"""

from typing import Any, NamedTuple

import numpy as np

from solitaire_agents.search.compiled import heap, kernel
from solitaire_env.cards import CARDS, NO_CARD
from solitaire_env.engine import history
from solitaire_env.engine.card_sets import count_cards, first_card, only
from solitaire_env.engine.layouts import set_out
from solitaire_env.engine.moves import find_legal_moves, next_for_foundations, play
from solitaire_env.engine.position import (
    COLUMN_FLOOR,
    KEY_WORDS,
    POSITION,
    RESERVE_FLOOR,
    Position,
    card_below,
    clear,
    depth_of,
    is_won,
    key_after,
    pile_of,
    place,
    support,
    top_card,
)
from solitaire_env.engine.rewards import find_blockers
from solitaire_env.engine.rewards import progress as progress_of
from solitaire_env.engine.rules import MOST_MOVES, MOST_TARGETS, MOVE_LIMIT, NO_PILE, Rules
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
        ("leads", np.bool_),
        ("position", POSITION),
        ("child", POSITION),
        ("moves", np.int64, (MOST_TARGETS,)),
        ("above", np.uint8, (GONE + 1,)),
    ],
    align=True,
)
BYTES_PER_POSITION = NODE.itemsize + 8 + 16  # with its entries in the queue and in the index

_INDEX_BITS = 32
_PROGRESS_WEIGHT = 2600  # one card's progress is worth fifty moves
# What a search that leads counts against a position, in moves: each card in a cell, and each card
# that lies on one that the foundations need next.
_CELL_WEIGHT, _DIGGING_WEIGHT = 30, 10


class Search(NamedTuple):
    rules: Any  # these two are arrays of one record
    progress: Any
    nodes: Any
    queue: Any
    index: Any  # open-addressed, by key; a cell holds a node's number plus one


def new_search(rules: Any, table: Any, capacity: int, leads: bool = False) -> Search:
    """A search from a valid table of cards, whose memory is touched only as it fills.

    One that `leads` is relied on for wins too, so it takes more care over what to try first.
    """
    size = capacity + 1 + MOST_MOVES
    search = Search(
        rules, np.zeros(1, PROGRESS), np.zeros(size, NODE), np.zeros(size, np.int64), None
    )
    search = with_room(search, 1)
    search.progress["leads"] = leads
    _begin(search, table)
    return search


def with_room(search: Search, positions: int) -> Search:
    """The same search, with an index for this many positions."""
    search.progress["indexed"] = 0
    cells = 1 << (2 * (positions + MOST_MOVES)).bit_length()
    return search._replace(index=np.zeros(cells, np.int32))


def winning_line(search: Search, table: Any) -> list[int]:
    actions = np.empty(search.nodes["depth"][search.progress["stored"][0] - 1], np.int64)
    _replay(search, table, actions)
    return actions.tolist()  # type: ignore[no-any-return]


@kernel
def _begin(search: Search, table: Any) -> None:
    position, rules = search.progress[0].position, search.rules[0]
    set_out(position, rules, table)
    for card in range(CARDS):
        pile = pile_of(position, card)
        resting = support(rules, pile, card_below(position, card))
        search.nodes[0].supports[card] = GONE if pile == rules.gone else resting
    _store(search, position, as_int(0), as_int(0))


@kernel
def run(search: Search, limit: int, work: int) -> None:
    """Do about `work` steps, and stop early once more than `limit` positions are stored."""
    progress = search.progress[0]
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
def _expand(search: Search, parent: int) -> None:
    progress, rules = search.progress[0], search.rules[0]
    position, child, moves = progress.position, progress.child, progress.moves
    _unpack(search.nodes[parent].supports, position, rules, progress.above)
    find_legal_moves(position, rules, moves)
    history.drop_spare_empty_columns(position, rules, moves)
    if rules.foundation != NO_PILE:
        _prefer_safe_move(position, rules, moves)
    depth = min(search.nodes[parent].depth + 1, MOVE_LIMIT + 1)
    for target in range(rules.targets):
        cards, onto = moves[target], _support_in(position, rules, target)
        while cards and progress.status == SEARCHING:
            card = first_card(cards)
            cards &= cards - 1
            search.nodes[progress.stored] = search.nodes[parent]
            node = search.nodes[progress.stored]
            node.card, node.onto, node.supports[card] = card, onto, onto
            if onto != GONE:  # most moves lead to a known position, so look before playing
                key = key_after(position, rules, card, onto)
                if search.index[_cell_of(search, key)]:
                    continue
            progress.child = position
            play(child, rules, card, target)
            left = position.in_play ^ child.in_play
            while left:
                node.supports[first_card(left)] = GONE
                left &= left - 1
            _store(search, child, parent, depth)


@helper
def _support_in(position: Position, rules: Rules, target: int) -> int:
    return GONE if target == rules.gone else support(rules, target, top_card(position, target))


@helper
def _prefer_safe_move(position: Position, rules: Rules, moves: Any) -> None:
    """If a card can go to its foundation and nothing will ever need to lie on it, do only that."""
    cards = moves[rules.foundation]
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        if not rules.lands_on[card] & position.in_play:
            for target in range(rules.targets):
                moves[target] = only(card) if target == rules.foundation else 0
            return


@large_helper
def _store(search: Search, position: Position, parent: int, depth: int) -> None:
    """Queue a position, whose supports are in the first spare node, unless it is known."""
    progress, rules, index = search.progress[0], search.rules[0], search.index
    node, cell = search.nodes[progress.stored], _cell_of(search, position.key)
    if index[cell]:
        return
    if is_won(position):
        if depth > MOVE_LIMIT:
            progress.too_long = True
            return
        progress.status = WON
    node.parent, node.depth = parent, depth
    # The queue gives the most progress first, and of equals the newest.
    merit = (
        int(_PROGRESS_WEIGHT * (progress_of(position, rules, find_blockers(position, rules)) + 1))
        - depth
    )
    merit -= _crowding(position, rules) if progress.leads else 0
    heap.push(search.queue, progress.waiting, -(merit << _INDEX_BITS | progress.stored))
    progress.waiting += 1
    index[cell] = progress.indexed = progress.stored = progress.stored + 1


@helper
def _cell_of(search: Search, key: int) -> int:
    """The cell of the index that holds the first spare node's position, or else its free cell."""
    index, supports = search.index, search.nodes[search.progress[0].stored].supports
    cell = key & (len(index) - 1)
    while index[cell] and not _same(supports, search.nodes[index[cell] - 1].supports):
        cell = (cell + 1) & (len(index) - 1)
    return as_int(cell)


@helper
def _crowding(position: Position, rules: Rules) -> int:
    cards, buried = 0 if rules.foundation == NO_PILE else next_for_foundations(position), 0
    cards &= ~position.tops
    while cards:
        card = first_card(cards)
        cards &= cards - 1
        buried += as_int(position.height[pile_of(position, card)]) - depth_of(position, card) - 1
    in_cells = 0 if rules.cells == NO_PILE else count_cards(position.reserved)
    return _CELL_WEIGHT * in_cells + _DIGGING_WEIGHT * buried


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
def _unpack(supports: Any, position: Position, rules: Rules, above: Any) -> None:
    for card in range(CARDS):
        above[card] = NO_CARD
    for card in range(CARDS):
        above[supports[card]] = card
    clear(position, rules)
    columns = 0
    for bottom in range(CARDS):
        if supports[bottom] == COLUMN_FLOOR or supports[bottom] == RESERVE_FLOOR:
            card, pile = bottom, columns if supports[bottom] == COLUMN_FLOOR else rules.reserve
            columns += supports[bottom] == COLUMN_FLOOR
            while card != NO_CARD:
                place(position, rules, card, pile)
                card = as_int(above[card])


@kernel
def _replay(search: Search, table: Any, actions: Any) -> None:
    """Play the line to the last node in the real order of the columns, and write its actions."""
    position, rules, node = (
        search.progress[0].position,
        search.rules[0],
        search.progress[0].stored - 1,
    )
    for turn in range(len(actions) - 1, -1, -1):
        actions[turn], node = node, as_int(search.nodes[node].parent)
    set_out(position, rules, table)
    for turn in range(len(actions)):
        move, target = search.nodes[actions[turn]], as_int(0)
        while _support_in(position, rules, target) != move.onto:
            target += 1
        play(position, rules, as_int(move.card), target)
        actions[turn] = as_int(move.card) * rules.targets + target
