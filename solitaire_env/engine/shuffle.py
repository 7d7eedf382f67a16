"""PySolFC's numbered shuffles.

A deal number may be of any size, so it is passed as its 32-bit words, low word first.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARD_NAMES, CARDS, RANK_NAMES, SECOND_DECK
from solitaire_env.engine.arrays import DealRows, DealWords, Deck, Decks
from solitaire_env.engine.card_sets import card_rows
from solitaire_env.engine.rules import Rules
from solitaire_env.runtime.jit import allocating_helper, as_int, helper, large_helper

_FIRST_TWISTER_DEAL = 32000
_DECK_BY_RANK = np.array([CARD_NAMES.index(rank + suit) for rank in RANK_NAMES for suit in "CDHS"])

WORD = 0xFFFFFFFF
_STATE_WORDS, _SHIFT = 624, 397
_FIRST_FACTOR, _SECOND_FACTOR = 1664525, 1566083941
_AT_ONCE = 4  # twisters that are seeded side by side
TwisterState: TypeAlias = Any  # uint32 [word]


def _twister_start() -> TwisterState:
    """MT19937's state before `init_by_array` mixes the seed in."""
    state = [19650218]
    for index in range(1, _STATE_WORDS):
        state.append((1812433253 * (state[-1] ^ (state[-1] >> 30)) + index) & WORD)
    return np.array(state, np.uint32)


_TWISTER_START = _twister_start()


@allocating_helper
def shuffled_decks(rules: Rules, deals: DealRows) -> Decks:
    """The deck of each of these deals."""
    decks = np.empty((len(deals), card_rows(rules) // CARDS * CARDS), np.uint8)
    states = np.empty((_AT_ONCE, _STATE_WORDS), np.uint32)
    first = 0
    while first < len(deals):
        length = _seed_length(deals[first])
        stop = first + 1
        while stop < min(first + _AT_ONCE, len(deals)) and _seed_length(deals[stop]) == length:
            stop += 1
        if length:
            _seed_twisters(states, deals[first:stop], length)
        for row in range(first, stop):
            if length:
                _shuffle_twister(decks[row], states[row - first])
            else:
                _shuffle_congruential(decks[row], as_int(deals[row, 0]))
        first = stop
    return decks


@helper
def _seed_length(words: DealWords) -> int:
    """How many of its words seed a deal's twister. That is none for the first deals."""
    length = len(words)
    while length > 1 and words[length - 1] == 0:
        length -= 1
    return 0 if length == 1 and words[0] < _FIRST_TWISTER_DEAL else length


@helper
def _card_in_order(index: int) -> int:
    return index if index < CARDS else index - CARDS + SECOND_DECK


@large_helper
def _shuffle_congruential(deck: Deck, state: int) -> None:
    for index in range(len(deck)):
        deck[index] = _DECK_BY_RANK[index] if len(deck) == CARDS else _card_in_order(index)
    for index in range(len(deck) - 1, 0, -1):
        state = (214013 * state + 2531011) % 2**31
        other = (state >> 16) % (index + 1)
        deck[index], deck[other] = deck[other], deck[index]


@large_helper
def _shuffle_twister(deck: Deck, state: TwisterState) -> None:
    for index in range(len(deck)):
        deck[index] = _card_in_order(index)
    for draw in range(len(deck) - 1):
        high = _output(state, 2 * draw) >> 5
        low = _output(state, 2 * draw + 1) >> 6
        index = len(deck) - 1 - draw
        other = int((high * 2**26 + low) / 2.0**53 * (index + 1))
        deck[index], deck[other] = deck[other], deck[index]


@large_helper
def _seed_twisters(states: TwisterState, deals: DealRows, length: int) -> None:
    """MT19937's `init_by_array`, for up to four deals.

    Each word of a state waits for the one before it, so four take little longer than one does.
    """
    for state in range(_AT_ONCE if len(deals) > 1 else 1):
        for index in range(_STATE_WORDS):
            states[state, index] = _TWISTER_START[index]
    last = len(deals) - 1
    seeds = deals[0], deals[min(1, last)], deals[min(2, last)], deals[last]
    a = b = c = d = as_int(_TWISTER_START[0])
    index = 1
    word = 0
    for _ in range(max(_STATE_WORDS, length)):
        at = np.uint32(word)
        a = _stir(states[0], index, a, _FIRST_FACTOR, as_int(seeds[0][at]) + word)
        if last:
            b = _stir(states[1], index, b, _FIRST_FACTOR, as_int(seeds[1][at]) + word)
            c = _stir(states[2], index, c, _FIRST_FACTOR, as_int(seeds[2][at]) + word)
            d = _stir(states[3], index, d, _FIRST_FACTOR, as_int(seeds[3][at]) + word)
        index = index + 1 if index + 1 < _STATE_WORDS else 1
        word = word + 1 if word + 1 < length else 0
    for _ in range(_STATE_WORDS - 1):
        a = _stir(states[0], index, a, _SECOND_FACTOR, -index)
        if last:
            b = _stir(states[1], index, b, _SECOND_FACTOR, -index)
            c = _stir(states[2], index, c, _SECOND_FACTOR, -index)
            d = _stir(states[3], index, d, _SECOND_FACTOR, -index)
        index = index + 1 if index + 1 < _STATE_WORDS else 1
    for state in range(len(deals)):
        states[state, 0] = 0x80000000


@helper
def _stir(state: TwisterState, index: int, last: int, factor: int, added: int) -> int:
    """Mix the last word into the one at `index`, and return that."""
    at = np.uint32(index)  # unsigned, so it needs no check of its sign
    word = ((as_int(state[at]) ^ ((last ^ (last >> 30)) * factor)) + added) & WORD
    state[at] = word
    return word


@helper
def _output(state: TwisterState, index: int) -> int:
    """One of the first 227 outputs, which depend on the seeded state alone."""
    pair = (as_int(state[index]) & 0x80000000) | (as_int(state[index + 1]) & 0x7FFFFFFF)
    word = as_int(state[index + _SHIFT]) ^ (pair >> 1) ^ (0x9908B0DF * (pair & 1))
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)
