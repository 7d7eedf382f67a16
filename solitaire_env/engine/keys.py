"""A position's key: a hash that ignores the order of columns and cells, and of copies."""

import numpy as np

from solitaire_env.cards import CARDS, NO_CARD, TWO_DECKS
from solitaire_env.engine.card_sets import first_card, holds, with_copies
from solitaire_env.engine.position import (
    RESERVE_FLOOR,
    Position,
    card_above,
    card_below,
    depth_of,
    pile_of,
    support,
    top_card,
)
from solitaire_env.engine.rules import MOST_PILES, Rules
from solitaire_env.runtime.jit import as_int, helper
from solitaire_env.runtime.randomness import GOLDEN, scramble

# A key is the XOR of one word per card in play and its support, and of one more per face-down card.
# Saved states hold keys, so none of these words may ever change.
_PAIRS = np.arange(1, CARDS * (RESERVE_FLOOR + 1) + 1, dtype=np.uint64)
KEY_WORDS = scramble(_PAIRS * GOLDEN).view(np.int64).reshape(CARDS, -1)
FACE_DOWN_WORDS = scramble((_PAIRS[-1] + _PAIRS[:CARDS]) * GOLDEN).view(np.int64)
# With copies, equal words would cancel. There a pile's key is the sum of a word for each face and
# its depth, and of one for each place that is face down. The key is the sum of those, mixed.
_WORDS = scramble(np.arange(1, (CARDS + MOST_PILES) * TWO_DECKS + 1, dtype=np.uint64) * GOLDEN)
_FACE_WORDS, _PLACE_WORDS = np.split(_WORDS.view(np.int64).reshape(-1, TWO_DECKS), [CARDS])


@helper
def _mixed(word: int) -> int:
    word = (word ^ ((word >> 32) & 0xFFFFFFFF)) * 0x2545F4914F6CDD1D
    return (word ^ ((word >> 29) & 0x7FFFFFFFF)) * 0x5851F42D4C957F2D


@helper
def _words_from(position: Position, rules: Rules, card: int, depth: int) -> int:
    """With copies: the words of a card and of all that lies on it, if it lay at this depth."""
    total = as_int(0)
    while card != NO_CARD:
        total += _FACE_WORDS[rules.faces[card], depth]
        card = card_above(position, card)
        depth += 1
    return total


@helper
def _gain(pile_key: int, words: int) -> int:
    return _mixed(pile_key + words) - _mixed(pile_key)


@helper
def _add_words(position: Position, pile: int, words: int) -> None:
    position.key += _gain(position.pile_keys[pile], words)
    position.pile_keys[pile] += words


def _lift_faces(position: Position, rules: Rules, card: int) -> None:
    words = _words_from(position, rules, card, depth_of(position, card))
    _add_words(position, pile_of(position, card), -words)


def _land_faces(position: Position, rules: Rules, card: int, pile: int) -> None:
    _add_words(position, pile, _words_from(position, rules, card, as_int(position.height[pile])))


def _flip_place(position: Position, card: int) -> None:
    pile = pile_of(position, card)
    word = _PLACE_WORDS[pile, depth_of(position, card)]
    _add_words(position, pile, word if holds(position.face_down, card) else -word)


def _faces_after(position: Position, rules: Rules, card: int, resting: int) -> int:
    lifted = _words_from(position, rules, card, depth_of(position, card))
    base = 0 if resting == NO_CARD else position.pile_keys[pile_of(position, resting)]
    depth = 0 if resting == NO_CARD else depth_of(position, resting) + 1
    left = _gain(position.pile_keys[pile_of(position, card)], -lifted)
    return as_int(position.key + left + _gain(base, _words_from(position, rules, card, depth)))


def _clear_pile_keys(position: Position) -> None:
    for pile in range(MOST_PILES):
        position.pile_keys[pile] = 0
    position.key = 0


@with_copies(_clear_pile_keys)
def clear_key(position: Position) -> None:
    position.key = 0


def _find_key_of_faces(position: Position, rules: Rules) -> None:
    clear_key(position)
    face_down = position.face_down
    for pile in range(rules.gone):
        card = top_card(position, pile)
        words = as_int(0)
        while card != NO_CARD:
            depth = depth_of(position, card)
            words += _FACE_WORDS[rules.faces[card], depth]
            words += _PLACE_WORDS[pile, depth] & -as_int(holds(face_down, card))
            card = card_below(position, card)
        _add_words(position, pile, words)


@with_copies(_find_key_of_faces)
def find_key(position: Position, rules: Rules) -> None:
    """Work out the key from nothing. The functions below keep it up to date."""
    key = 0
    cards = position.in_play
    while cards:
        key ^= _word_of(position, rules, first_card(cards))
        cards &= cards - 1
    cards = position.face_down
    while cards:
        key ^= FACE_DOWN_WORDS[first_card(cards)]
        cards &= cards - 1
    position.key = key


@with_copies(_lift_faces)
def lift_key(position: Position, rules: Rules, card: int) -> None:
    position.key = key_without(position, rules, card)


@with_copies(_land_faces)
def land_key(position: Position, rules: Rules, card: int, pile: int) -> None:
    position.key ^= KEY_WORDS[card, support(rules, pile, top_card(position, pile))]


@with_copies(_flip_place)
def flip_key(position: Position, card: int) -> None:
    position.key ^= FACE_DOWN_WORDS[card]


@helper
def _word_of(position: Position, rules: Rules, card: int) -> int:
    resting = support(rules, pile_of(position, card), card_below(position, card))
    return as_int(KEY_WORDS[card, resting])


@helper
def key_without(position: Position, rules: Rules, card: int) -> int:
    """The key once `card` is lifted."""
    return as_int(position.key ^ _word_of(position, rules, card))


@with_copies(_faces_after)
def key_after(position: Position, rules: Rules, card: int, resting: int) -> int:
    """The key once `card` is moved onto the support `resting`, if no card leaves the table."""
    return as_int(key_without(position, rules, card) ^ KEY_WORDS[card, resting])
