"""Cards as numbers, `13 * suit + rank`, and sets of cards as the bits of an integer."""

import numpy as np

RANK_NAMES = "A23456789TJQK"
SUIT_NAMES = "CSHD"
CARD_NAMES = tuple(rank + suit for suit in SUIT_NAMES for rank in RANK_NAMES)

RANKS = 13
SUITS = 4
CARDS = 52
ACE, KING = 0, 12
NO_CARD = 52
UNSEEN = 53  # stands for a face-down card that the player cannot see

# With copies, a game numbers a second deck of cards after those two. What each shows is its *face*,
# which is a number below `CARDS`, and which the game decides. The rank is always that of `RANK`.
SECOND_DECK = 54
TWO_DECKS = SECOND_DECK + CARDS

RANK = np.arange(TWO_DECKS + 1) % SECOND_DECK % RANKS
SUIT = np.arange(CARDS + 1) // RANKS
IS_RED = SUIT >= 2

EVERY_CARD = (1 << CARDS) - 1
ACES = sum(1 << RANKS * suit for suit in range(SUITS))
KINGS = ACES << KING
