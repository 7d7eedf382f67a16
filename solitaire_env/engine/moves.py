"""The rules of whichever game a position belongs to."""

from typing import Any

from solitaire_env.cards import CARDS, NO_CARD
from solitaire_env.engine import needle, simple_simon
from solitaire_env.engine.position import LONGEST_PILE, PILES, Position, clear, place
from solitaire_env.runtime.jit import as_int, helper, large_helper

SIMPLE_SIMON, NEEDLE = 0, 1
MOST_TARGETS = needle.TARGETS


@helper
def is_needle(position: Position) -> bool:
    return as_int(position.game) == NEEDLE


@helper
def target_count(position: Position) -> int:
    return needle.TARGETS if is_needle(position) else simple_simon.TARGETS


@helper
def card_and_target(position: Position, action: int) -> tuple[int, int]:
    card = action // needle.TARGETS if is_needle(position) else action // simple_simon.TARGETS
    return card, action - card * target_count(position)


@helper
def movable_cards(position: Position) -> int:
    if is_needle(position):
        return needle.movable_cards(position)
    return simple_simon.movable_cards(position)


@helper
def cards_landing_on(position: Position, top: int) -> int:
    return as_int(needle.LANDS_ON[top] if is_needle(position) else simple_simon.LANDS_ON[top])


@helper
def find_legal_moves(position: Position, moves: Any) -> None:
    """Set `moves[target]` to the set of cards that may move there."""
    movable = movable_cards(position)
    if is_needle(position):
        for target in range(needle.TARGETS):
            moves[target] = movable & needle.accepted_cards(position, target)
    else:
        for target in range(simple_simon.TARGETS):
            moves[target] = movable & simple_simon.accepted_cards(position, target)
        moves[simple_simon.TARGETS] = 0


@large_helper
def play(position: Position, card: int, target: int) -> None:
    """Make a legal move."""
    if is_needle(position):
        needle.play(position, card, target)
    else:
        simple_simon.play(position, card, target)


@helper
def score(position: Position) -> int:
    return needle.score(position) if is_needle(position) else simple_simon.score(position)


@helper
def progress(position: Position) -> float:
    return needle.progress(position) if is_needle(position) else simple_simon.progress(position)


@large_helper
def deal_out(position: Position, deck: Any) -> None:
    """Lay out a shuffled deck, from its last card to its first."""
    clear(position)
    for turn in range(CARDS):
        pile = needle.DEALT_TO[turn] if is_needle(position) else simple_simon.DEALT_TO[turn]
        place(position, as_int(deck[CARDS - 1 - turn]), pile)


@large_helper
def set_out(position: Position, grid: Any) -> None:
    """Lay out a valid board, given as piles by depth."""
    clear(position)
    for pile in range(PILES):
        for depth in range(LONGEST_PILE):
            if grid[pile, depth] != NO_CARD:
                place(position, as_int(grid[pile, depth]), pile)
    if not is_needle(position):
        simple_simon.remove_full_suits(position)
