"""Reading a board that another program dealt in other suits, such as one-suit Spider in spades."""

import itertools

from solitaire_env.boards.layout import Layout, Line
from solitaire_env.cards import CARD_NAMES, SUIT_NAMES
from solitaire_env.games import Game
from solitaire_env.games.game import SUITS_KEPT
from solitaire_env.text import read_card

Renaming = dict[str, str]  # the letter of each suit, and the one to read in its place

_WORDS = {"C": "clubs", "S": "spades", "H": "hearts", "D": "diamonds"}
_RED = "HD"


def renaming_for(game: Game, layout: Layout) -> Renaming:
    """The fewest changes that put the board in the game's suits, of those that no rule can tell."""
    used = _suits_used(game, layout)
    kept = set(SUITS_KEPT[: game.suits])
    if used <= kept:
        return {}
    orders = itertools.permutations(SUIT_NAMES)
    renamings = [dict(zip(SUIT_NAMES, order, strict=True)) for order in orders]
    fitting = [one for one in renamings if all(one[suit] in kept for suit in used)]
    if game.build == "alternate-colour":
        fitting = [one for one in fitting if _keeps_colours_apart(one, used)]
    return min(fitting, key=lambda one: sum(one[suit] != suit for suit in used), default={})


def describe_renaming(game: Game, layout: Layout, renaming: Renaming) -> str:
    changed = [suit for suit in sorted(_suits_used(game, layout)) if renaming[suit] != suit]
    changes = " and ".join(f"{_WORDS[suit]} as {_WORDS[renaming[suit]]}" for suit in changed)
    return f"{game.title} has other suits than this board, so it reads {changes}"


def renamed(layout: Layout, renaming: Renaming) -> Layout:
    def new_word(word: str) -> str:
        if suit := _suit_of_card(word):
            before, _, after = word.upper().rpartition(suit)
            return before + renaming[suit] + after
        if suit := _suit_of_foundation(word):
            return renaming[suit] + word[1:]
        return word

    def new_line(line: Line) -> Line:
        return Line(line.place, [new_word(word) for word in line.words])

    piles = {role: new_line(line) for role, line in layout.piles.items()}
    return Layout([new_line(line) for line in layout.columns], piles)


def _suits_used(game: Game, layout: Layout) -> set[str]:
    """With copies, a suit that has left counts too. A small deck lists its absent suits so."""
    lines = [*layout.columns, *layout.piles.values()]
    suits = {_suit_of_card(word) for line in lines for word in line.words}
    if game.copies > 1:
        whole = [word for word in layout.pile("foundations").words if word[-1] in "Kk"]
        suits |= {_suit_of_foundation(word) for word in whole}
    return suits - {""}


def _keeps_colours_apart(renaming: Renaming, used: set[str]) -> bool:
    changes_colour = {(suit in _RED) != (renaming[suit] in _RED) for suit in used}
    return len(changes_colour) == 1


def _suit_of_card(word: str) -> str:
    card = read_card(word.strip("<>"))
    return "" if card is None else CARD_NAMES[card][1]


def _suit_of_foundation(word: str) -> str:
    suit, dash, _ = word.upper().partition("-")
    return suit if dash and suit in _WORDS else ""
