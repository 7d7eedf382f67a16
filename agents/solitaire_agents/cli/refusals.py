"""Saying which rule a move breaks. Whether it does break one is for the kernels to say."""

import itertools

from solitaire_env.boards.board import Board
from solitaire_env.cards import CARD_NAMES, RANK, RANKS, SUIT
from solitaire_env.engine import needle
from solitaire_env.engine.position import FOUNDATION


def why_refused(board: Board, action: int) -> str:
    card, target = divmod(action, board.game.targets)
    name, is_needle = CARD_NAMES[card], board.game.has_reserve
    source = next((index for index, pile in enumerate(board.piles) if card in pile), None)
    if source is None:
        return f"{name} has left the table, and nothing comes back."
    if source == target:
        return f"{name} is there already."
    stack = board.piles[source][board.piles[source].index(card) :]
    if is_needle and len(stack) > 1:
        return f"Only a top card moves, and {CARD_NAMES[stack[1]]} lies on {name}."
    for lower, upper in itertools.pairwise(stack):
        if SUIT[upper] != SUIT[lower] or upper + 1 != lower:
            return (
                "Only a descending run of one suit moves together, "
                f"and {CARD_NAMES[upper]} lies on {CARD_NAMES[lower]}."
            )
    if target == FOUNDATION:
        needed = CARD_NAMES[SUIT[card] * RANKS + board.foundations[SUIT[card]]]
        return f"Foundations build up in suit from the Ace, and {needed} comes next."
    if is_needle and target == needle.RESERVE:
        return f"The reserve is full: it holds {needle.RESERVE_LIMIT} cards."
    top = board.piles[target][-1]
    rule = "one rank higher" if RANK[top] != RANK[card] + 1 else "of the other colour"
    return f"{name} must land on a card {rule}, and {CARD_NAMES[top]} is not."
