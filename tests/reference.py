"""A second version of the rules: slow, obvious, and sharing no code with the package."""

import random
from dataclasses import dataclass, replace
from itertools import pairwise

RANKS = "A23456789TJQK"
DECK = [rank + suit for suit in "CSHD" for rank in RANKS]
ENV_IDS = {"simple-simon": "SimpleSimon-v0", "needle": "Needle-v0"}


def rank(card):
    return RANKS.index(card[0])


def is_red(card):
    return card[1] in "HD"


def fits(game, card, top):
    return rank(top) == rank(card) + 1 and (game == "simple-simon" or is_red(card) != is_red(top))


def is_run(cards):
    return all(c[1] == cards[0][1] and rank(c) == rank(cards[0]) - i for i, c in enumerate(cards))


@dataclass(frozen=True)
class Position:
    game: str
    columns: tuple
    reserve: tuple = ()

    def cards(self):
        return [card for pile in (*self.columns, self.reserve) for card in pile]

    def gone(self, suit):
        return 13 - sum(card[1] == suit for card in self.cards())

    def won(self):
        return not self.cards()

    def score(self):
        return (52 - len(self.cards())) // (13 if self.game == "simple-simon" else 1)

    def key(self):
        return tuple(sorted(self.columns)), self.reserve

    def moves(self):
        if self.game == "simple-simon":
            movable = [c[i] for c in self.columns for i in range(len(c)) if is_run(c[i:])]
        else:
            movable = [pile[-1] for pile in (*self.columns, self.reserve) if pile]
        moves = []
        for card in movable:
            for number, column in enumerate(self.columns, 1):
                if not column or fits(self.game, card, column[-1]):
                    moves.append(f"{card}-{number}")
            if self.game == "needle":
                if card not in self.reserve and len(self.reserve) < 18:
                    moves.append(f"{card}-R")
                if rank(card) == self.gone(card[1]):
                    moves.append(f"{card}-F")
        return sorted(moves)

    def pruned_moves(self, seen):
        empty = [str(number) for number, column in enumerate(self.columns, 1) if not column]
        return [
            m for m in self.moves() if m[3:] not in empty[1:] and self.play(m).key() not in seen
        ]

    def play(self, move):
        card, target = move.split("-")
        piles = [list(pile) for pile in (*self.columns, self.reserve)]
        source = next(pile for pile in piles if card in pile)
        moved = source[source.index(card) :]
        del source[source.index(card) :]
        if target != "F":
            piles[-1 if target == "R" else int(target) - 1] += moved
        for pile in piles:
            if self.game == "simple-simon" and len(pile) >= 13 and is_run(pile[-13:]):
                del pile[-13:]
        return replace(self, columns=tuple(map(tuple, piles[:-1])), reserve=tuple(piles[-1]))

    def text(self):
        lines = ["Foundations: " + " ".join(f"{s}-{('0' + RANKS)[self.gone(s)]}" for s in "HCDS")]
        if self.game == "needle":
            lines.append(" ".join(["Reserve:", *self.reserve]))
        return "\n".join(lines + [" ".join([":", *column]) for column in self.columns]) + "\n"


def deal(game, number):
    small, generator, x = number < 32000, random.Random(number), number
    deck = [r + s for r in RANKS for s in "CDHS"] if small else list(DECK)
    for i in range(51, 0, -1):
        x = (214013 * x + 2531011) % 2**31
        j = (x >> 16) % (i + 1) if small else int(generator.random() * (i + 1))
        deck[i], deck[j] = deck[j], deck[i]
    if game == "simple-simon":
        columns, reserve = [[] for _ in range(10)], []
        order = [c for width in (9, 8, 7, 6, 5, 4, 3, 10) for c in range(width)]
    else:
        columns, reserve = [[] for _ in range(9)], [deck.pop() for _ in range(8)]
        order = [c for w in (4, 4, 3, 3, 2, 2, 2, 2) for c in [*range(w), *range(9 - w, 9)]]
    for column in order:
        columns[column].append(deck.pop())
    return Position(game, tuple(map(tuple, columns)), tuple(reserve))


def position(game, *columns, reserve=""):
    """A position from piles such as "KS QS". The cards that are not named have left."""
    piles = [tuple(column.split()) for column in columns]
    piles += [()] * ((10 if game == "simple-simon" else 9) - len(piles))
    return Position(game, tuple(piles), tuple(reserve.split()))


def suit_run(suit, high="K", low="A"):
    return " ".join(r + suit for r in RANKS[RANKS.index(low) : RANKS.index(high) + 1][::-1])


def replays(start, moves):
    for move in moves:
        if move not in start.moves():
            return False
        start = start.play(move)
    return start.won() and len(moves) <= 500


def disorder(here):
    """Only decides what the brute-force search tries first."""
    breaks = sum(not is_run(pair) for column in here.columns for pair in pairwise(column))
    return 2 * len(here.cards()) + breaks + sum(map(bool, here.columns))


def brute_force(start, limit):
    """Whether a win can be reached, and how many positions were seen. None past the limit."""
    seen, stack = {start.key()}, [start]
    while stack and len(seen) <= limit:
        here = stack.pop()
        if here.won():
            return True, len(seen)
        for child in sorted(map(here.play, here.moves()), key=disorder, reverse=True):
            if child.key() not in seen:
                seen.add(child.key())
                stack.append(child)
    return (None if stack else False), len(seen)
