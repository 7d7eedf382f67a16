"""A second version of the rules: slow, obvious, and sharing no code with the package."""

import random
from dataclasses import dataclass, replace
from itertools import pairwise

RANKS = "A23456789TJQK"
DECK = [rank + suit for suit in "CSHD" for rank in RANKS]
ENV_IDS = {"simple-simon": "SimpleSimon-v0", "needle": "Needle-v0"}


class Rules(dict):
    """Every key of a rules file, also as attributes. It serves as a GAME."""

    def __init__(self, **keys):
        defaults = {"build": "any-suit", "move": "card", "empty": "any", "reserve": "none"}
        super().__init__(
            defaults | {"reserve_limit": 0, "foundation": "card", "aces": "dealt"} | keys
        )
        cards = sum(card[0] != "A" or self.aces == "dealt" for card in self.deck())
        self.setdefault("deal", [turn % self.columns + 1 for turn in range(cards)])

    def __getattr__(self, key):
        known = {"face_down": None, "thoughtful": False, "draw": 3, "ranks": 13, "suits": 4}
        known |= {"copies": 1, "deal_on_empty": False} | self
        return known[key] if key in known else object.__getattribute__(self, key)

    def pack(self):
        """A copy is told from its twins by a digit after its name, which nothing shows."""
        suits = {2: "CSHDCSHD", 4: "CCHHCCHH", 8: "CCCCCCCC"}.get(self.copies)
        return [f"{r}{s}{n}" for n, s in enumerate(suits) for r in RANKS] if suits else DECK

    def deck(self):
        ranks, suits = RANKS[13 - self.ranks :], "CHSD"[: self.suits]
        return [card for card in self.pack() if card[0] in ranks and card[1] in suits]

    def __hash__(self):
        return hash(repr(self))

    def depth(self):
        return max(self.deal.count(column + 1) for column in range(self.columns))

    def fullest(self):
        return max(self.reserve_limit, self.deal.count("R"))


_NEEDLE = {
    "columns": 9,
    "build": "alternate-colour",
    "reserve": "stack",
    "deal": ["R"] * 8
    + [c + 1 for w in (4, 4, 3, 3, 2, 2, 2, 2) for c in [*range(w), *range(9 - w, 9)]],
}
_CELLS = {"reserve": "cells", "reserve_limit": 4}
SHIPPED = {
    "simple-simon": Rules(
        columns=10,
        move="same-suit-run",
        foundation="suit",
        deal=[c + 1 for width in (9, 8, 7, 6, 5, 4, 3, 10) for c in range(width)],
    ),
    "needle": Rules(**_NEEDLE, reserve_limit=18),
    "haystack": Rules(**_NEEDLE, reserve_limit=8),
    "freecell": Rules(columns=8, build="alternate-colour", **_CELLS),
    "bakers-game": Rules(columns=8, build="same-suit", **_CELLS),
    "seahaven-towers": Rules(
        columns=10, build="same-suit", empty="king", deal=[*range(1, 11)] * 5 + ["R"] * 2, **_CELLS
    ),
    "beleaguered-castle": Rules(columns=8, aces="founded"),
    "streets-and-alleys": Rules(columns=8),
}


_TRIANGLE = [c for stop in range(1, 7) for c in range(7, stop, -1)]
_COVERED = {"columns": 7, "build": "alternate-colour", "empty": "king", "face_down": [*range(7)]}
_KLONDIKE = _COVERED | {
    "move": "run",
    "reserve": "stock",
    "deal": [*_TRIANGLE, *range(7, 0, -1), *"R" * 24],
}
WIDER = {  # the shipped games with face-down cards, or with small decks
    "klondike": Rules(**_KLONDIKE),
    "klondike-draw-1": Rules(**_KLONDIKE, draw=1),
    "yukon": Rules(
        **_COVERED,
        move="pile",
        deal=[c for first in range(2, 8) for c in range(first, 8)]
        + [*range(2, 8)] * 4
        + [*range(1, 8)],
    ),
    "simple-simon-mini": Rules(
        columns=5,
        move="same-suit-run",
        foundation="suit",
        ranks=6,
        suits=2,
        deal=[c + 1 for width in (5, 4, 2, 1) for c in range(width)],
    ),
    "needle-mini": Rules(
        columns=4,
        build="alternate-colour",
        reserve="stack",
        reserve_limit=4,
        ranks=4,
        deal=["R", "R", *[1, 2, 3, 4] * 3, 1, 2],
    ),
}

_SUITED = {"move": "same-suit-run", "foundation": "suit"}
_SPIDER = _SUITED | {
    "columns": 10,
    "reserve": "talon",
    "face_down": [5, 4, 4] * 3 + [5],
    "deal": [*range(1, 11)] * 4 + [1, 4, 7, 10, *range(1, 11), *"R" * 50],
}
SPIDERS = {  # the shipped games with a talon or copies
    "spider": Rules(**_SPIDER, copies=2),
    "spider-2-suits": Rules(**_SPIDER, copies=4, suits=2),
    "spider-1-suit": Rules(**_SPIDER, copies=8, suits=1),
    "spiderette": Rules(
        **_SUITED,
        columns=7,
        reserve="talon",
        face_down=[*range(7)],
        deal=[c for first in (2, 3, 4, 5, 6, 7, 1) for c in range(first, 8)] + ["R"] * 24,
    ),
    "scorpion": Rules(
        columns=7,
        build="same-suit",
        move="pile",
        empty="king",
        foundation="suit",
        reserve="talon",
        deal_on_empty=True,
        face_down=[3, 3, 3, 3, 0, 0, 0],
        deal=[*range(1, 8)] * 7 + ["R"] * 3,
    ),
    "mrs-mop": Rules(**_SUITED, columns=13, copies=2),
}


def rules_of(game):
    return (SHIPPED | WIDER | SPIDERS).get(game, game)


def rank(card):
    return RANKS.index(card[0])


def is_red(card):
    return card[1] in "HD"


def fits(game, card, top):
    suits = {
        "any-suit": True,
        "same-suit": card[1] == top[1],
        "alternate-colour": is_red(card) != is_red(top),
    }
    return rank(top) == rank(card) + 1 and suits[rules_of(game).build]


def is_run(cards):
    return all(c[1] == cards[0][1] and rank(c) == rank(cards[0]) - i for i, c in enumerate(cards))


@dataclass(frozen=True)
class Position:
    game: str | Rules
    columns: tuple
    reserve: tuple = ()
    down: frozenset = frozenset()  # the face-down cards of the columns
    drawn: int = 0

    def cards(self):
        return [card for pile in (*self.columns, self.reserve) for card in pile]

    def gone(self, suit):
        return max(13 - sum(card[1] == suit for card in self.cards()), 0)

    def won(self):
        return not self.cards()

    @property
    def rules(self):
        return rules_of(self.game)

    def score(self):
        gone = len(self.rules.deck()) - len(self.cards())
        return gone // self.rules.ranks if self.rules.foundation == "suit" else gone

    def key(self):
        return tuple(sorted(self.shown_columns())), self.reserve, self.drawn

    def shown_columns(self):
        return tuple(
            tuple(c if c in self.down else c[:2].lower() for c in one) for one in self.columns
        )

    def given(self):
        """The reserve's cards that can move. A stock is drawn through, twice over."""
        if self.rules.reserve == "talon":
            return []
        if self.rules.reserve != "stock":
            return list(self.reserve if self.rules.reserve == "cells" else self.reserve[-1:])
        drawn, size, tops = self.drawn, len(self.reserve), set()
        for _ in range(2 * size + 2):
            tops.update(self.reserve[:drawn][-1:])
            drawn = 0 if drawn == size else min(drawn + self.rules.draw, size)
        return list(tops)

    def moves_together(self, cards):
        if cards[0] in self.down or self.rules.move == "pile":
            return cards[0] not in self.down
        if self.rules.move == "run":
            return all(fits(self.game, upper, lower) for lower, upper in pairwise(cards))
        return len(cards) == 1 or (self.rules.move == "same-suit-run" and is_run(cards))

    def moves(self):
        rules, moves = self.rules, []
        given = self.given()
        tops = [column[-1] for column in self.columns if column]
        runs = [c[i] for c in self.columns for i in range(len(c)) if self.moves_together(c[i:])]
        for card in runs + given:
            starts_column = rules.empty == "any" or (rules.empty == "king" and card[0] == "K")
            for number, column in enumerate(self.columns, 1):
                if card in column:
                    continue
                if fits(self.game, card, column[-1]) if column else starts_column:
                    moves.append(f"{self.name(card)}-{number}")
        if len(self.reserve) < rules.reserve_limit:
            moves += [f"{card}-R" for card in tops]
        if rules.foundation == "card":
            moves += [f"{card}-F" for card in tops + given if rank(card) == self.gone(card[1])]
        if rules.reserve == "talon" and self.reserve and (rules.deal_on_empty or all(self.columns)):
            moves.append("deal")
        return sorted(moves)

    def name(self, card):
        if self.rules.copies == 1:
            return card
        return next(f"{n}:{card[:2]}" for n, column in enumerate(self.columns, 1) if card in column)

    def pruned_moves(self, seen):
        empty = [str(number) for number, column in enumerate(self.columns, 1) if not column]
        return [
            m
            for m in self.moves()
            if m.split("-")[-1] not in empty[1:] and self.play(m).key() not in seen
        ]

    def play(self, move):
        piles = [list(pile) for pile in (*self.columns, self.reserve)]
        if move == "deal":
            for column, card in zip(piles[:-1], self.reserve, strict=False):
                column.append(card)
            return self.settled(piles[:-1], self.reserve[len(self.columns) :])
        card, target = move.split("-")
        if ":" in card:
            number, face = card.split(":")
            card = [one for one in piles[int(number) - 1] if one[:2] == face][-1]
        source = next(pile for pile in piles if card in pile)
        start = source.index(card)
        taken = slice(start, start + 1 if source is piles[-1] else None)
        moved = source[taken]
        del source[taken]
        if target != "F":
            piles[-1 if target == "R" else int(target) - 1] += moved
        from_stock = source is piles[-1] and self.rules.reserve == "stock"
        return replace(self, drawn=start if from_stock else self.drawn).settled(
            piles[:-1], piles[-1]
        )

    def settled(self, columns, reserve):
        """A position of this game, with full suits removed, tops turned up and cells in order."""
        for pile in columns:
            while self.rules.foundation == "suit" and self.is_full_suit(pile[-self.rules.ranks :]):
                del pile[-self.rules.ranks :]
        down = self.down - {card for pile in columns for card in pile[-1:]}
        reserve = sorted(reserve, key=DECK.index) if self.rules.reserve == "cells" else reserve
        return replace(self, columns=tuple(map(tuple, columns)), reserve=tuple(reserve), down=down)

    def is_full_suit(self, cards):
        return len(cards) == self.rules.ranks and is_run(cards) and not self.down & set(cards)

    def text(self, as_seen=False):
        def name(card):
            is_unseen = as_seen and not self.rules.thoughtful
            is_down = card in self.down or card in self.reserve
            return card[:2] if not is_down else "<??>" if is_unseen else f"<{card[:2]}>"

        lines = ["Foundations: " + " ".join(f"{s}-{('0' + RANKS)[self.gone(s)]}" for s in "HCDS")]
        if self.rules.copies > 1:
            deck, words = self.rules.deck(), ["Foundations:"]
            for suit in "HCDS":
                had, left = (sum(c[:2] == f"K{suit}" for c in one) for one in (deck, self.cards()))
                words += [f"{suit}-K"] * (had - left) or [f"{suit}-0"] * bool(had)
            lines = [" ".join(words)]
        if self.rules.reserve == "talon":
            lines.append(" ".join(["Talon:", *map(name, self.reserve)]))
        elif self.rules.reserve == "stock":
            lines.append(" ".join(["Waste:", *self.reserve[: self.drawn]]))
            lines.append(" ".join(["Talon:", *self.reserve[self.drawn :]]))
        elif self.rules.reserve != "none":
            label = "Reserve:" if self.rules.reserve == "stack" else "Freecells:"
            lines.append(" ".join([label, *self.reserve]))
        return (
            "\n".join(lines + [" ".join([":", *map(name, column)]) for column in self.columns])
            + "\n"
        )


def deal(game, number, head_start=0):
    small, generator, x, rules = number < 32000, random.Random(number), number, rules_of(game)
    deck = (
        [r + s for r in RANKS for s in "CDHS"] if small and rules.copies == 1 else [*rules.pack()]
    )
    for i in range(len(deck) - 1, 0, -1):
        x = (214013 * x + 2531011) % 2**31
        j = (x >> 16) % (i + 1) if small else int(generator.random() * (i + 1))
        deck[i], deck[j] = deck[j], deck[i]
    deck = [card for card in deck if card[0] != "A" or rules.aces == "dealt"]
    deck = [card for card in deck if card in rules.deck()]
    lowest = sorted(sorted(deck, key=rules.pack().index), key=rank)
    ahead = (
        rules.deck()[: rules.ranks * head_start]
        if rules.foundation == "suit"
        else lowest[:head_start]
    )
    columns, reserve = [[] for _ in range(rules.columns)], []
    down, counts = set(), dict(enumerate(rules.face_down or (), 1))
    for turn, (pile, card) in enumerate(zip(rules.deal, reversed(deck), strict=True)):
        if card not in ahead:
            down |= {card} if rules.deal[:turn].count(pile) < counts.get(pile, 0) else set()
            (reserve if pile == "R" else columns[pile - 1]).append(card)
    return Position(game, (), down=frozenset(down)).settled(columns, reserve)


def position(game, *columns, reserve="", drawn=0):
    """A position from piles such as "<KS> QS". The cards that are not named have left."""
    down = frozenset(card[1:3] for card in " ".join(columns).split() if card[0] == "<")
    piles = [tuple(card.strip("<>") for card in column.split()) for column in columns]
    piles += [()] * (rules_of(game).columns - len(piles))
    return Position(game, tuple(piles), tuple(reserve.split()), down, drawn)


def suit_run(suit, high="K", low="A"):
    return " ".join(r + suit for r in RANKS[RANKS.index(low) : RANKS.index(high) + 1][::-1])


def replays(start, moves):
    for move in moves:
        if move not in start.moves():
            return False
        start = start.play(move)
    return start.won() and len(moves) <= (1000 if len(start.rules.deck()) > 52 else 500)


def disorder(here):
    """Only decides what the brute-force search tries first."""
    breaks = sum(not is_run(pair) for column in here.columns for pair in pairwise(column))
    return 2 * len(here.cards()) + breaks + sum(map(bool, here.columns))


def brute_force(start, limit):
    """Whether a win can be reached, and how many positions were seen. None past the limit."""

    def key(here):  # a deal tells the columns apart
        return here.key(), here.rules.reserve == "talon" and here.reserve and here.shown_columns()

    seen, stack = {key(start)}, [start]
    while stack and len(seen) <= limit:
        here = stack.pop()
        if here.won():
            return True, len(seen)
        for child in sorted(map(here.play, here.moves()), key=disorder, reverse=True):
            if key(child) not in seen:
                seen.add(key(child))
                stack.append(child)
    return (None if stack else False), len(seen)
