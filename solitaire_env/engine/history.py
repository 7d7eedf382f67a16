"""The positions seen in one game, as a row of words: a filter, and then a set of keys.

The set is open-addressed, and its size is a power of two. Most moves lead somewhere new, which one
word of the small filter can tell without a look at the set, and so without a wait for memory.
"""

from solitaire_env.cards import NO_CARD
from solitaire_env.engine.arrays import Histories, History, Integers, MoveSets
from solitaire_env.engine.card_sets import (
    count_cards,
    every_card,
    first_card,
    only,
)
from solitaire_env.engine.keys import key_after
from solitaire_env.engine.position import Position, support, top_card
from solitaire_env.engine.rules import Rules
from solitaire_env.runtime.jit import as_int, helper, kernel, large_helper
from solitaire_env.runtime.prefetch import prefetch, prefetch_cells

FREE = 0
FILTER_WORDS = 16


@helper
def size_for(positions: int) -> int:
    """The words of the smallest history that this many positions leave at most half full."""
    cells = 2
    while cells < 2 * positions:
        cells *= 2
    return FILTER_WORDS + cells


@helper
def _entry(key: int) -> int:
    return key | 1  # never FREE, though the won position's key is 0


@helper
def _filter_bits(key: int) -> tuple[int, int]:
    """A word of the filter, and up to three bits in it."""
    bits = 1 << (key >> 58 & 63) | 1 << (key >> 52 & 63) | 1 << (key >> 46 & 63)
    return key >> 42 & (FILTER_WORDS - 1), bits


@helper
def _first_cell(seen: History, key: int) -> int:
    return (key >> 1) & (len(seen) - FILTER_WORDS - 1)


@helper
def expect(seen: History, key: int) -> None:
    """Start to fetch what a look for this key will read."""
    prefetch(seen, FILTER_WORDS + _first_cell(seen, key))


@helper
def expect_any(seen: History) -> None:
    """Start to fetch what every look will read."""
    prefetch_cells(seen, 0, FILTER_WORDS + 1)


@helper
def _find(seen: History, key: int) -> int:
    """The cell that holds `key`, or else the free cell where it belongs."""
    last = len(seen) - FILTER_WORDS - 1
    cell = _first_cell(seen, key)
    while seen[FILTER_WORDS + cell] != FREE and seen[FILTER_WORDS + cell] != _entry(key):
        cell = (cell + 1) & last
    return FILTER_WORDS + cell


@helper
def has_seen(seen: History, key: int) -> bool:
    word, bits = _filter_bits(key)
    return as_int(seen[word]) & bits == bits and as_int(seen[_find(seen, key)]) != FREE


@helper
def remember(seen: History, key: int) -> None:
    word, bits = _filter_bits(key)
    seen[word] |= bits
    seen[_find(seen, key)] = _entry(key)


@helper
def forget_all(seen: History) -> None:
    for cell in range(len(seen)):
        seen[cell] = FREE


@kernel
def remember_all(keys: Integers, histories: Histories) -> None:
    """Add each row of `keys`, but for its FREE cells, to the same row of `histories`."""
    for row in range(len(keys)):
        for key in keys[row]:
            if key != FREE:
                remember(histories[row], key)


@helper
def drop_spare_empty_columns(position: Position, rules: Rules, moves: MoveSets) -> None:
    """Keep only the leftmost empty column as a target."""
    if count_cards(position.tops & ~position.reserved) >= rules.columns - 1:
        return  # one column at most is empty
    found = False
    for column in range(rules.columns):
        is_empty = top_card(position, column) == NO_CARD
        moves[column] = 0 if is_empty & found else moves[column]
        found |= is_empty


@large_helper
def prune(position: Position, rules: Rules, seen: History, moves: MoveSets) -> None:
    """Drop the moves to spare empty columns, and those that lead back to a seen position.

    No card comes back from a foundation or into a talon, so those moves always lead somewhere new.
    So does one that turns a card up or takes one from a stock: `key_after` then gives a key of no
    position.
    """
    drop_spare_empty_columns(position, rules, moves)
    piles = 0
    for pile in range(rules.landings):
        piles |= as_int(moves[pile] != 0) << pile
    while piles:
        pile = first_card(piles)
        piles &= piles - 1
        cards = moves[pile] & every_card(rules)
        resting = support(rules, pile, top_card(position, pile))
        while cards:
            card = first_card(cards)
            cards &= cards - 1
            if has_seen(seen, key_after(position, rules, card, resting)):
                moves[pile] ^= only(position, card)
