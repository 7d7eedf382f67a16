"""SplitMix64: a random stream whose whole state is one word, so it can live in an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.runtime.jit import as_int, helper

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def scramble(word: Any) -> Any:
    """Map uint64 words, one to one, to words that look random."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


_scramble = helper(scramble)


def seed_words(seeds: Sequence[int]) -> NDArray[np.uint64]:
    """The state that starts the stream of each seed, which may be of any size."""
    words = np.zeros(len(seeds), np.uint64)
    for shift in range(0, max(seeds, default=0).bit_length() or 1, 64):
        parts = np.array([(seed >> shift) % 2**64 for seed in seeds], np.uint64)
        reached = [not shift or seed >> shift > 0 for seed in seeds]
        words = np.where(reached, scramble(words + GOLDEN + parts), words)
    return words


@helper
def draw_below(owner: Any, bound: int) -> int:
    """A uniform draw from `range(bound)`, which advances `owner.stream`."""
    while True:
        owner.stream += GOLDEN
        draw = as_int(_scramble(owner.stream) >> np.uint64(1))
        if draw - draw % bound <= (2**63 - 1) - (bound - 1):
            return draw % bound
