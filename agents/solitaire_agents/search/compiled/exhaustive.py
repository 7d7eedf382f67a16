"""Best-first search through every position that can be reached: the source of all proofs.

Positions are stored and compared whole, so no hash collision can hide one. The search leaves out
only what the manual shows to be safe: the moves that dominance.py names and, with no talon or
copies, the order of the columns and of the cells.
"""

import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from solitaire_agents.search.compiled import dominance, heap, kernel, listing, ordering
from solitaire_env.cards import CARDS, NO_CARD
from solitaire_env.engine.arrays import Integers, RulesArray, Table
from solitaire_env.engine.card_sets import (
    card_rows,
    first_card,
    holds,
    one_deck_only,
    only,
    set_dtype,
)
from solitaire_env.engine.handling import clear, flip, place
from solitaire_env.engine.layouts import set_out
from solitaire_env.engine.moves import play
from solitaire_env.engine.position import (
    COLUMN_FLOOR,
    RESERVE_FLOOR,
    Position,
    is_won,
    position_type,
    support,
    top_card,
)
from solitaire_env.engine.rules import MOST_TARGETS, NO_PILE, Rules, rows_of
from solitaire_env.engine.stock import cards_drawn, set_drawn
from solitaire_env.engine.view import BELOW_UNIT
from solitaire_env.runtime.jit import as_int, helper, large_helper

SEARCHING, WON, EXHAUSTED, UNDECIDED = range(4)
GONE = RESERVE_FLOOR + 1  # the support of a card that has left the table
# Added to the support of a face-down card, and of one that may as well lie on another parent.
_FACE_DOWN, _INTERCHANGEABLE = 64, 128
_LEAST_INTERCHANGEABLE = np.uint8(_INTERCHANGEABLE)
Supports: TypeAlias = Any  # uint8 [card], and then the card that the next move must land on
_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=256, dtype=np.uint32) | 1


@functools.cache
def _node_type(length: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("parent", np.int32),
            ("depth", np.int16),
            ("card", np.uint8),  # the move that led here
            ("onto", np.uint8),
            ("supports", np.uint8, (length,)),  # what each card rests on, or else a listing
        ],
        align=True,
    )


@functools.cache
def _progress_type(rows: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("status", np.int64),
            ("stored", np.int64),  # how many nodes there are
            ("waiting", np.int64),  # and how many of them are in the queue
            ("too_long", np.int64),  # whether it found a win past the move limit
            ("index_mask", np.int64),
            ("order", ordering.ORDER),
            ("position", position_type(rows)),
            ("child", position_type(rows)),
            ("moves", set_dtype(rows), (MOST_TARGETS,)),
            ("visits", np.int32, (2, ordering.VISIT_CELLS)),
            ("actions", np.int64, (CARDS + 1,)),
            ("above", np.uint8, (GONE + 1,)),
        ],
        align=True,
    )


def _nodes_of(rules: RulesArray) -> np.dtype[Any]:
    is_listed = rules["talon"][0] != NO_PILE or rows_of(rules) != CARDS
    return _node_type(1 + (listing.length(rows_of(rules)) if is_listed else CARDS))


def bytes_per_position(rules: RulesArray) -> int:
    return _nodes_of(rules).itemsize + 8 + 16  # with its entries in the queue and in the index


_INDEX_BITS = 32
_FIRST_CELLS = 1 << 13


class Search(NamedTuple):
    """The memory of one search, which kernels can stop and go on with."""

    rules: Any  # these two are arrays of one record
    progress: Any
    nodes: Any
    queue: Any
    index: Any  # open-addressed, in its first cells; each holds a node's number plus one


def new_search(rules: RulesArray, order: tuple[int, ...], capacity: int) -> Search:
    """Room for this many positions, whose memory is touched only as it fills."""
    size = capacity + 1 + rows_of(rules) * int(rules["targets"][0])
    progress = np.zeros(1, _progress_type(rows_of(rules)))
    cells = max(1 << (2 * size).bit_length(), _FIRST_CELLS)
    progress["order"] = order
    return Search(
        rules,
        progress,
        nodes=np.zeros(size, _nodes_of(rules)),
        queue=np.zeros(size, np.int64),
        index=np.zeros(cells, np.int32),
    )


def winning_line(search: Search, table: Table) -> list[int]:
    actions = np.empty(search.nodes["depth"][search.progress["stored"][0] - 1], np.int64)
    _replay(search, table, actions)
    return actions.tolist()  # type: ignore[no-any-return]


@kernel
def begin(search: Search, table: Table) -> None:
    """Start afresh from a valid table of cards."""
    progress = search.progress[0]
    rules = search.rules[0]
    progress.status = SEARCHING
    progress.stored = 0
    progress.waiting = 0
    progress.too_long = 0
    for cell in range(ordering.VISIT_CELLS):
        progress.visits[0, cell] = progress.visits[1, cell] = 0
    _index_again(search, as_int(_FIRST_CELLS))
    set_out(progress.position, rules, table)
    parent = depth = as_int(0)
    no_blockers = as_int(0), as_int(0)
    _store(search, progress.position, as_int(NO_CARD), parent, depth, no_blockers)


@kernel
def run(search: Search, limit: int) -> tuple[int, int]:
    """Go on until more than `limit` positions are stored. Returns the status, and how many are."""
    progress = search.progress[0]
    most_moves = card_rows(search.rules[0]) * search.rules[0].targets
    while progress.status == SEARCHING and progress.stored <= limit:
        if 2 * (progress.stored + most_moves) > progress.index_mask:
            _index_again(search, min(4 * (progress.index_mask + 1), len(search.index)))
        if progress.waiting:
            node = ~heap.pop(search.queue, progress.waiting) & ((1 << _INDEX_BITS) - 1)
            progress.waiting -= 1
            _expand(search, node)
        else:
            progress.status = UNDECIDED if progress.too_long else EXHAUSTED
    return progress.status, progress.stored


@helper
def _expand(search: Search, parent: int) -> None:
    progress = search.progress[0]
    rules = search.rules[0]
    supports = search.nodes[parent].supports
    position = progress.position
    child = progress.child
    moves = progress.moves
    if _is_listing(supports):
        listing.unpack(supports, position, rules)
    else:
        _unpack(position, rules, supports, progress.above)
    if dominance.is_deadlocked(position, rules):
        return
    dominance.find_useful_moves(position, rules, as_int(supports[-1]), moves)
    blockers = _all_blockers(position, rules)
    for target in range(rules.targets):
        cards = moves[target]
        onto = _support_in(position, rules, target)
        while cards and progress.status == SEARCHING:
            card = first_card(cards)
            node = search.nodes[progress.stored]
            cards &= cards - 1
            node.card = card
            node.onto = onto
            progress.child = position
            made = _play_on(child, rules, card, target, progress.actions)
            awaited = dominance.card_to_land_on_after(position, rules, card, target)
            depth = min(search.nodes[parent].depth + made, rules.move_limit + 1)
            if card == card_rows(rules):  # a deal, which changes every column
                own = _all_blockers(child, rules)
            else:
                own = ordering.blockers_with(child, rules, target, blockers)
            _store(search, child, awaited if made == 1 else NO_CARD, parent, depth, own)


@helper
def _is_listing(supports: Supports) -> bool:
    return len(supports) > CARDS + 1


@large_helper
def _all_blockers(position: Position, rules: Rules) -> ordering.Blockers:
    blockers = as_int(0), as_int(0)
    for pile in range(rules.gone):
        blockers = ordering.blockers_with(position, rules, pile, blockers)
    return blockers


@helper
def _support_in(position: Position, rules: Rules, target: int) -> int:
    """What tells a target from the others, however the stored position orders its columns."""
    if dominance.keeps_order(rules):
        return target
    return GONE if target == rules.gone else support(rules, target, top_card(position, target))


@large_helper
def _play_on(position: Position, rules: Rules, card: int, target: int, actions: Integers) -> int:
    """Make a move, and those that it forces. Returns how many in all."""
    made = 0
    forced = dominance.card_to_found_after(position, rules, card, target)
    while card != NO_CARD or not made:  # with one deck, a deal is the move of no card
        play(position, rules, card, target)
        dominance.merge_passes(position, rules)
        actions[made] = card * rules.targets + target
        made += 1
        if forced == NO_CARD:
            forced = dominance.safe_card(position, rules)
        card = forced
        target = rules.foundation
        forced = NO_CARD
    return made


@helper
def _store(
    search: Search,
    position: Position,
    awaited: int,
    parent: int,
    depth: int,
    blockers: ordering.Blockers,
) -> None:
    """Queue a position, in the first spare node, unless it is known."""
    progress = search.progress[0]
    rules = search.rules[0]
    index = search.index
    node = search.nodes[progress.stored]
    if _is_listing(node.supports):
        listing.pack(position, rules, node.supports)
    else:
        _pack(position, rules, node.supports)
    node.supports[-1] = awaited
    cell = _hash_of(node.supports) & progress.index_mask
    while index[cell]:
        if _same(node.supports, search.nodes[index[cell] - 1].supports):
            return
        cell = (cell + 1) & progress.index_mask
    if is_won(position):
        if depth > rules.move_limit:
            progress.too_long = True
            return
        progress.status = WON
    node.parent = parent
    node.depth = depth
    # The queue gives the cheapest first, and of equals the newest.
    cost = ordering.cost_of(position, rules, progress.order, progress.visits, depth, blockers)
    heap.push(search.queue, progress.waiting, (cost + 1 << _INDEX_BITS) + ~progress.stored)
    progress.waiting += 1
    progress.stored += 1
    index[cell] = progress.stored


@helper
def _hash_of(supports: Supports) -> int:
    total = np.uint32(0)
    for card in range(len(supports)):
        word = np.uint32(min(supports[card], _LEAST_INTERCHANGEABLE) * _MULTIPLIERS[card])
        total = np.uint32(total + (word ^ word >> np.uint32(15)))
    return as_int(total)


@helper
def _same(left: Supports, right: Supports) -> bool:
    differing: Any = np.uint8(0)
    for card in range(len(left)):
        one = min(left[card], _LEAST_INTERCHANGEABLE)
        other = min(right[card], _LEAST_INTERCHANGEABLE)
        differing = np.uint8(differing | one ^ other)
    return as_int(differing) == 0


@large_helper
def _index_again(search: Search, cells: int) -> None:
    """Enter the stored positions in an index of this size."""
    progress = search.progress[0]
    index = search.index
    progress.index_mask = cells - 1
    for cell in range(cells):
        index[cell] = 0
    for node in range(progress.stored):
        cell = _hash_of(search.nodes[node].supports) & progress.index_mask
        while index[cell]:
            cell = (cell + 1) & progress.index_mask
        index[cell] = node + 1


@one_deck_only()
def _pack(position: Position, rules: Rules, supports: Supports) -> None:
    """It has no branch, so that it compiles to a few vector operations."""
    loose = dominance.interchangeable_cards(position, rules)
    face_down = position.face_down
    in_play = position.in_play
    reserved = position.reserved
    rows = position.cards.view(np.uint32)
    for card in range(CARDS):
        below = as_int(rows[card, 0]) // BELOW_UNIT % 256
        floor = RESERVE_FLOOR if holds(reserved, card) else COLUMN_FLOOR
        floor = floor if holds(in_play, card) else GONE
        resting = below if below != NO_CARD else floor
        supports[card] = (
            resting + _FACE_DOWN * holds(face_down, card) + _INTERCHANGEABLE * holds(loose, card)
        )


@one_deck_only(inline=False)
def _unpack(position: Position, rules: Rules, supports: Supports, above: Supports) -> None:
    for card in range(CARDS):
        above[card] = NO_CARD
    for card in range(CARDS):
        above[supports[card] % _FACE_DOWN] = card
    clear(position, rules)
    columns = 0
    for bottom in range(CARDS):
        floor = supports[bottom] % _FACE_DOWN
        if floor == COLUMN_FLOOR or floor == RESERVE_FLOOR:  # noqa: SIM109 (quicker when compiled)
            card = bottom
            pile = columns if floor == COLUMN_FLOOR else rules.reserve
            columns += floor == COLUMN_FLOOR
            while card != NO_CARD:
                place(position, rules, card, pile)
                flip(position, only(position, card) if supports[card] & _FACE_DOWN else 0)
                card = as_int(above[card])
    if rules.stock != NO_PILE:
        set_drawn(position, rules, cards_drawn(position))


@kernel
def _replay(search: Search, table: Table, actions: Integers) -> None:
    """Play the line to the last node in the real order of the columns, and write its actions."""
    progress = search.progress[0]
    rules = search.rules[0]
    position = progress.position
    node = progress.stored - 1
    turn = len(actions)
    while node:  # the nodes wait at the end of `actions`, where no action gets before them
        turn -= 1
        actions[turn] = node
        node = as_int(search.nodes[node].parent)
    set_out(position, rules, table)
    made = 0
    for waiting in range(turn, len(actions)):
        move = search.nodes[actions[waiting]]
        target = as_int(0)
        while _support_in(position, rules, target) != move.onto:
            target += 1
        for index in range(_play_on(position, rules, as_int(move.card), target, progress.actions)):
            actions[made] = progress.actions[index]
            made += 1
