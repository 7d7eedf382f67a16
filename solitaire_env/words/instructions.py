"""A game's rules in English, complete enough to tell every legal move from a board."""

from solitaire_env.boards.board import RESERVE_LABELS
from solitaire_env.cards import RANK_NAMES, RANKS
from solitaire_env.games import Game
from solitaire_env.games.game import SUITS_KEPT
from solitaire_env.words.refusals import SUITS_BUILT
from solitaire_env.words.replies import HOW_TO_ANSWER

_SUIT_WORDS = {"C": "clubs", "H": "hearts", "S": "spades", "D": "diamonds"}
_GROUPS = {
    "card": "Only the top card of a column can move, one card at a time.",
    "same-suit-run": "The top card of a column can move. So can a deeper face-up card, with all "
    "the cards on it, if together they are of one suit and go down by one rank at a time.",
    "run": "The top card of a column can move. So can a deeper face-up card, with all the cards on "
    "it, if each of those lies on a card that it could land on.",
    "pile": "Any face-up card of a column can move, with all the cards on it, in whatever order.",
}
_EMPTY = {
    "any": "An empty column takes any card that can move.",
    "king": "An empty column takes only a King that can move.",
    "none": "An empty column takes no card.",
}
_PRUNING = (
    "You may not make a move that leads back to a position seen earlier in the game, even with its "
    "columns in another order. Of several empty columns, you may use only the first."
)


def instructions(game: Game, prune: bool = False) -> str:
    """The aim, the board, the rules and how to answer."""
    sections = {
        "The cards": _cards(game),
        "The board": _board(game),
        "The moves": rules_of_play(game) + [_PRUNING] * prune,
        "Your answer": _answer(game),
    }
    paragraphs = (
        "\n".join([f"{heading}:", *(f"- {line}" for line in lines)])
        for heading, lines in sections.items()
    )
    return "\n\n".join(
        [f"You are playing the patience game {game.title}. {aim(game)}", *paragraphs]
    )


def aim(game: Game) -> str:
    if game.foundation == "card":
        return "You win when every card is on the foundations."
    return "You win when every suit has been built in a column, and so has left the table."


def _cards(game: Game) -> list[str]:
    suits = (f"{suit} ({_SUIT_WORDS[suit]})" for suit in SUITS_KEPT[: game.suits])
    lines = [
        "A card is written as its rank and then its suit, and T stands for 10.",
        f"The ranks, from lowest to highest, are {' '.join(RANK_NAMES[RANKS - game.ranks :])}.",
        f"The suits are {', '.join(suits)}. C and S are black, and H and D are red.",
    ]
    if game.copies > 1:
        lines.append(f"There are {game.copies} copies of each card.")
    return lines


def _board(game: Game) -> list[str]:
    foundations = (
        "The Foundations line gives, for each suit, the highest rank that is off the table, or 0."
    )
    if not game.has_full_deck:
        foundations += " Cards that this deck lacks count as off the table."
    lines = [
        foundations,
        f"Each line that starts with a colon is a column. There are {game.columns} columns, "
        "numbered from 1 in that order. The last card of a line is the column's top card.",
    ]
    if game.copies > 1:
        lines[0] = "The Foundations line has an entry such as C-K for each suit that has left."
    if game.has_talon:
        lines.append("The Talon line lists the cards that are still to be dealt, from the next.")
    elif game.reserve == "stock":
        lines.append("The Waste line and then the Talon line list the stock's cards in order.")
    elif game.reserve != "none":
        holds = "stack, with its top card last" if game.reserve == "stack" else "cells"
        lines.append(f"The {RESERVE_LABELS[game.reserve]} line lists the reserve's {holds}.")
    if game.face_down is not None or game.has_talon:
        shown = "<??>" if game.has_unseen else "in brackets, as <KC>"
        lines.append(f"A face-down card is written {shown}.")
    return lines


def rules_of_play(game: Game) -> list[str]:
    lines = [_GROUPS[game.move]]
    if game.face_down is not None:
        lines.append("A face-down card cannot move. It turns up when it becomes the top card.")
    lines += _reserve(game)
    lines += [
        "A card that can move may land on the top card of another column, if that top card is "
        f"exactly one rank higher and {SUITS_BUILT[game.build]}. A King lands on no card.",
        _EMPTY[game.empty],
    ]
    if game.foundation == "card":
        lines.append(
            "A single card that can move may go to its foundation if no lower card of its suit is "
            "left on the table. It never comes back."
        )
    else:
        lines.append(
            "You cannot move cards to the foundations. When a whole suit lies in order on top of a "
            f"column, from K down to {RANK_NAMES[RANKS - game.ranks]}, it leaves by itself."
        )
    return [*lines, "You lose when you have no move."]


def _reserve(game: Game) -> list[str]:
    if game.reserve == "none":
        return []
    if game.reserve == "stock":
        return _stock(game.draw or 1)
    if game.has_talon:
        return [
            "The move deal turns the talon's next card onto each column, from the first, until the "
            "talon or the columns run out. You may deal while the talon has a card"
            + (", even if a column is empty." if game.deal_on_empty else " and no column is empty.")
        ]
    gives = "The top card of the reserve" if game.reserve == "stack" else "Any card in the reserve"
    takes = (
        f"While the reserve holds fewer than {game.reserve_limit} cards, the top card of any "
        "column may move there, whatever its rank and suit."
    )
    return [
        f"{gives} can move, alone.",
        takes if game.reserve_limit else "The reserve takes no card.",
    ]


def _stock(draw: int) -> list[str]:
    if draw == 1:
        reach = "Any card of the stock can move, alone."
    else:
        nth = {2: "second", 3: "third", 4: "fourth"}[draw]
        reach = (
            f"These cards of the stock can move, alone: the last card of the waste; every {nth} "
            f"card of the talon; every {nth} card of the whole stock, counted from the start of "
            "the waste on through the talon; and the last card of the whole stock."
        )
    return [
        f"Drawing is free and is no move, and the stock takes no card. {reach}",
        "When a card leaves the stock, those before it become the waste, and those after it the "
        "talon.",
    ]


def _answer(game: Game) -> list[str]:
    others = {"R": "R for the reserve"} if game.reserve_limit else {}
    others |= {"F": "F for its foundation"} if game.foundation == "card" else {}
    targets = ", or ".join(["the number of a column", *others.values()])
    form = (
        f"Give one move: the card, a dash, and where it goes, which is {targets}. "
        "So QC-3 moves the Queen of clubs to column 3."
    )
    if game.move != "card":
        form += " To move several cards, name the deepest."
    lines = [form]
    if game.copies > 1:
        lines.append(
            "Before the card, put its column and a colon. So 5:QC-3 takes it from column 5."
        )
    if game.has_talon:
        lines.append("To deal, answer with the word deal alone.")
    return [*lines, f"You may think first. {HOW_TO_ANSWER}"]
