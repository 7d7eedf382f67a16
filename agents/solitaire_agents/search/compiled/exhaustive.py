"""Best-first search through every position that can be reached: the source of all proofs.

Positions are stored and compared whole, so no hash collision can hide one. The search leaves out
only what the manual shows to be safe: the order of the columns and of the cells, and the moves
that dominance.py names.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from solitaire_agents.search.compiled import dominance, heap, kernel, ordering
from solitaire_env.cards import CARDS, NO_CARD
from solitaire_env.engine.arrays import Integers, RulesArray, Table
from solitaire_env.engine.card_sets import first_card, holds, only
from solitaire_env.engine.layouts import set_out
from solitaire_env.engine.moves import play
from solitaire_env.engine.position import (
    COLUMN_FLOOR,
    FACE_DOWN_WORDS,
    KEY_WORDS,
    POSITION,
    RESERVE_FLOOR,
    Position,
    card_below,
    clear,
    flip,
    is_won,
    key_after,
    pile_of,
    place,
    support,
    top_card,
)
from solitaire_env.engine.rules import MOST_MOVES, MOST_TARGETS, MOVE_LIMIT, NO_PILE, Rules
from solitaire_env.engine.stock import cards_drawn, set_drawn
from solitaire_env.runtime.jit import as_int, helper, large_helper

SEARCHING, WON, EXHAUSTED, UNDECIDED = range(4)
GONE = RESERVE_FLOOR + 1  # the support of a card that has left the table
# Added to the support of a face-down card, and of one that may as well lie on another parent.
_FACE_DOWN, _INTERCHANGEABLE = 64, 128
_LEAST_INTERCHANGEABLE = np.uint8(_INTERCHANGEABLE)
Supports: TypeAlias = Any  # uint8 [card]

_SUPPORT_WORDS = np.zeros((CARDS, 2 * _INTERCHANGEABLE), np.int64)
_SUPPORT_WORDS[:, :GONE] = KEY_WORDS
_SUPPORT_WORDS[:, _FACE_DOWN : _FACE_DOWN + GONE] = KEY_WORDS ^ FACE_DOWN_WORDS[:, None]
_SUPPORT_WORDS[:, _INTERCHANGEABLE:] = KEY_WORDS.diagonal()[:, None]  # no card lies on itself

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
        ("seeks_wins", np.bool_),
        ("position", POSITION),
        ("child", POSITION),
        ("moves", np.int64, (MOST_TARGETS,)),
        ("visits", np.int32, (2, ordering.VISIT_CELLS)),
        ("actions", np.int64, (CARDS + 1,)),
        ("above", np.uint8, (GONE + 1,)),
    ],
    align=True,
)
BYTES_PER_POSITION = NODE.itemsize + 8 + 16  # with its entries in the queue and in the index

_INDEX_BITS = 32


class Search(NamedTuple):
    rules: Any  # these two are arrays of one record
    progress: Any
    nodes: Any
    queue: Any
    index: Any  # open-addressed, by key; a cell holds a node's number plus one


def new_search(rules: RulesArray, table: Table, capacity: int, seeks_wins: bool = False) -> Search:
    """A search from a valid table of cards, whose memory is touched only as it fills.

    One that `seeks_wins`, and not only a proof, takes more care over what to try first.
    """
    size = capacity + 1 + MOST_MOVES
    search = Search(
        rules, np.zeros(1, PROGRESS), np.zeros(size, NODE), np.zeros(size, np.int64), None
    )
    search = with_room(search, 1)
    search.progress["seeks_wins"] = seeks_wins
    _begin(search, table)
    return search


def with_room(search: Search, positions: int) -> Search:
    """The same search, with an index for this many positions."""
    search.progress["indexed"] = 0
    cells = 1 << (2 * (positions + MOST_MOVES)).bit_length()
    return search._replace(index=np.zeros(cells, np.int32))


def winning_line(search: Search, table: Table) -> list[int]:
    actions = np.empty(search.nodes["depth"][search.progress["stored"][0] - 1], np.int64)
    _replay(search, table, actions)
    return actions.tolist()  # type: ignore[no-any-return]


@kernel
def _begin(search: Search, table: Table) -> None:
    position, rules = search.progress[0].position, search.rules[0]
    set_out(position, rules, table)
    _pack(position, rules, search.nodes[0].supports)
    _store(search, position, _key_of(search.nodes[0].supports), as_int(0), as_int(0))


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
    dominance.find_useful_moves(position, rules, moves)
    for target in range(rules.targets):
        cards, onto = moves[target], _support_in(position, rules, target)
        while cards and progress.status == SEARCHING:
            card = first_card(cards)
            cards &= cards - 1
            search.nodes[progress.stored] = search.nodes[parent]
            node = search.nodes[progress.stored]
            node.card, node.onto, node.supports[card] = card, onto, onto
            if (
                onto != GONE and rules.is_open
            ):  # most moves lead to a known position, so look before playing
                key = key_after(position, rules, card, onto)
                if search.index[_cell_of(search, key)]:
                    continue
            progress.child = position
            made = _play_on(child, rules, card, target, progress.actions)
            if rules.is_open:
                left = position.in_play ^ child.in_play
                while left:
                    node.supports[first_card(left)] = GONE
                    left &= left - 1
                key = child.key
            else:
                _pack(child, rules, node.supports)
                key = _key_of(node.supports)
            depth = min(search.nodes[parent].depth + made, MOVE_LIMIT + 1)
            _store(search, child, key, parent, depth)


@helper
def _support_in(position: Position, rules: Rules, target: int) -> int:
    return GONE if target == rules.gone else support(rules, target, top_card(position, target))


@large_helper
def _play_on(position: Position, rules: Rules, card: int, target: int, actions: Integers) -> int:
    """Make a move and, unless the game is open, those that it forces. Returns how many in all."""
    made, forced = 0, dominance.card_to_found_after(position, rules, card, target)
    while card != NO_CARD:
        play(position, rules, card, target)
        dominance.merge_passes(position, rules)
        actions[made], made = card * rules.targets + target, made + 1
        if forced == NO_CARD and not rules.is_open:
            forced = dominance.safe_card(position, rules)
        card, target, forced = forced, rules.foundation, NO_CARD
    return made


@large_helper
def _store(search: Search, position: Position, key: int, parent: int, depth: int) -> None:
    """Queue a position, whose supports are in the first spare node, unless it is known."""
    progress, rules, index = search.progress[0], search.rules[0], search.index
    node, cell = search.nodes[progress.stored], _cell_of(search, key)
    if index[cell]:
        return
    if is_won(position):
        if depth > MOVE_LIMIT:
            progress.too_long = True
            return
        progress.status = WON
    node.parent, node.depth = parent, depth
    # The queue gives the most merit first, and of equals the newest.
    if rules.is_open:
        merit = ordering.open_merit(position, rules, progress.seeks_wins) - depth
    else:
        merit = ordering.unguided_merit(position, rules, progress.visits) - depth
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
def _key_of(supports: Supports) -> int:
    """In an open game, this is the position's own key."""
    key = 0
    for card in range(CARDS):
        key ^= _SUPPORT_WORDS[card, supports[card]]
    return as_int(key)


@helper
def _same(left: Supports, right: Supports) -> bool:
    differing: Any = 0
    for card in range(CARDS):
        differing |= min(left[card], _LEAST_INTERCHANGEABLE) ^ min(
            right[card], _LEAST_INTERCHANGEABLE
        )
    return as_int(differing) == 0


@helper
def _index_again(search: Search) -> None:
    """Enter the next stored position in a new, larger index."""
    progress, index = search.progress[0], search.index
    cell = _key_of(search.nodes[progress.indexed].supports) & (len(index) - 1)
    while index[cell]:
        cell = (cell + 1) & (len(index) - 1)
    index[cell] = progress.indexed = progress.indexed + 1


@large_helper
def _pack(position: Position, rules: Rules, supports: Supports) -> None:
    loose = dominance.interchangeable_cards(position, rules)
    for card in range(CARDS):
        pile = pile_of(position, card)
        resting = GONE if pile == rules.gone else support(rules, pile, card_below(position, card))
        resting += _FACE_DOWN * holds(position.face_down, card)
        supports[card] = resting + _INTERCHANGEABLE * holds(loose, card)


@large_helper
def _unpack(supports: Supports, position: Position, rules: Rules, above: Supports) -> None:
    for card in range(CARDS):
        above[card] = NO_CARD
    for card in range(CARDS):
        above[supports[card] % _FACE_DOWN] = card
    clear(position, rules)
    columns = 0
    for bottom in range(CARDS):
        floor = supports[bottom] % _FACE_DOWN
        if floor == COLUMN_FLOOR or floor == RESERVE_FLOOR:  # noqa: SIM109 (quicker when compiled)
            card, pile = bottom, columns if floor == COLUMN_FLOOR else rules.reserve
            columns += floor == COLUMN_FLOOR
            while card != NO_CARD:
                place(position, rules, card, pile)
                flip(position, only(card) if supports[card] & _FACE_DOWN else 0)
                card = as_int(above[card])
    if rules.stock != NO_PILE:
        set_drawn(position, rules, cards_drawn(position))


@kernel
def _replay(search: Search, table: Table, actions: Integers) -> None:
    """Play the line to the last node in the real order of the columns, and write its actions."""
    progress, rules = search.progress[0], search.rules[0]
    position, node, turn = progress.position, progress.stored - 1, len(actions)
    while node:  # the nodes wait at the end of `actions`, where no action gets before them
        turn -= 1
        actions[turn], node = node, as_int(search.nodes[node].parent)
    set_out(position, rules, table)
    made = 0
    for waiting in range(turn, len(actions)):
        move, target = search.nodes[actions[waiting]], as_int(0)
        while _support_in(position, rules, target) != move.onto:
            target += 1
        for index in range(_play_on(position, rules, as_int(move.card), target, progress.actions)):
            actions[made], made = progress.actions[index], made + 1
