"""PySolFC's numbered shuffles.

A deal number may be of any size, so it is passed as its 32-bit words, low word first.
"""

from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARD_NAMES, CARDS, RANK_NAMES, SECOND_DECK
from solitaire_env.engine.arrays import DealWords, Integers
from solitaire_env.engine.card_sets import (
    card_rows,
)
from solitaire_env.engine.layouts import deal_out
from solitaire_env.engine.position import Position
from solitaire_env.engine.rules import Rules
from solitaire_env.runtime.jit import allocating_helper, as_int, helper, large_helper

_FIRST_TWISTER_DEAL = 32000
_DECK_BY_RANK = np.array([CARD_NAMES.index(rank + suit) for rank in RANK_NAMES for suit in "CDHS"])

WORD = 0xFFFFFFFF
_STATE_WORDS, _SHIFT = 624, 397
TwisterState: TypeAlias = Any  # uint32 [word]


def _twister_start() -> TwisterState:
    """MT19937's state before `init_by_array` mixes the seed in."""
    state = [19650218]
    for index in range(1, _STATE_WORDS):
        state.append((1812433253 * (state[-1] ^ (state[-1] >> 30)) + index) & WORD)
    return np.array(state, np.uint32)


_TWISTER_START = _twister_start()


@allocating_helper
def deal(position: Position, rules: Rules, words: DealWords, head_start: int) -> None:
    """Lay out the deal with this number."""
    length = len(words)
    while length > 1 and words[length - 1] == 0:
        length -= 1
    deck = np.empty(card_rows(rules) // CARDS * CARDS, np.int64)
    is_congruential = length == 1 and words[0] < _FIRST_TWISTER_DEAL
    for index in range(len(deck)):
        in_order = index // CARDS * SECOND_DECK + index % CARDS
        deck[index] = _DECK_BY_RANK[index] if is_congruential and len(deck) == CARDS else in_order
    if is_congruential:
        _shuffle_congruential(deck, as_int(words[0]))
    else:
        state = np.empty(_STATE_WORDS, np.uint32)
        _seed_twister(state, words, length)
        _shuffle_twister(deck, state)
    deal_out(position, rules, deck, head_start)


@large_helper
def _shuffle_congruential(deck: Integers, state: int) -> None:
    for index in range(len(deck) - 1, 0, -1):
        state = (214013 * state + 2531011) % 2**31
        other = (state >> 16) % (index + 1)
        deck[index], deck[other] = deck[other], deck[index]


@large_helper
def _shuffle_twister(deck: Integers, state: TwisterState) -> None:
    for draw in range(len(deck) - 1):
        high = _output(state, 2 * draw) >> 5
        low = _output(state, 2 * draw + 1) >> 6
        index = len(deck) - 1 - draw
        other = int((high * 2**26 + low) / 2.0**53 * (index + 1))
        deck[index], deck[other] = deck[other], deck[index]


@large_helper
def _seed_twister(state: TwisterState, words: DealWords, length: int) -> None:
    """MT19937's `init_by_array`."""
    for index in range(_STATE_WORDS):
        state[index] = _TWISTER_START[index]
    last = as_int(state[0])
    index = 1
    word = 0
    for _ in range(max(_STATE_WORDS, length)):
        mixed = as_int(state[index]) ^ ((last ^ (last >> 30)) * 1664525)
        state[index] = last = (mixed + (as_int(words[word]) + word)) & WORD
        index = index + 1 if index + 1 < _STATE_WORDS else 1
        word = word + 1 if word + 1 < length else 0
    for _ in range(_STATE_WORDS - 1):
        mixed = as_int(state[index]) ^ ((last ^ (last >> 30)) * 1566083941)
        state[index] = last = (mixed - index) & WORD
        index = index + 1 if index + 1 < _STATE_WORDS else 1
    state[0] = 0x80000000


@helper
def _output(state: TwisterState, index: int) -> int:
    """One of the first 227 outputs, which depend on the seeded state alone."""
    pair = (as_int(state[index]) & 0x80000000) | (as_int(state[index + 1]) & 0x7FFFFFFF)
    word = as_int(state[index + _SHIFT]) ^ (pair >> 1) ^ (0x9908B0DF * (pair & 1))
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)
