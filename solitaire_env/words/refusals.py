"""Saying which rule a move breaks. Whether it does break one is for the engine to say."""

import itertools

from solitaire_env.boards import Board
from solitaire_env.cards import RANK, RANKS, SUIT
from solitaire_env.games import Game
from solitaire_env.games.record import BUILDS, EMPTY_COLUMN_TAKES

SUITS_BUILT = {
    "any-suit": "of any suit",
    "same-suit": "of the same suit",
    "alternate-colour": "of the other colour",
}
_RUNS = {"any-suit": "", "same-suit": " of one suit", "alternate-colour": " in alternate colours"}
_PRUNED = "That leads back to an earlier position."
_SPARE_COLUMN = "Of the empty columns, only the first may be used."


def why_refused(board: Board, action: int) -> str:
    """Why the mask leaves out this action. `board` may be a view."""
    game = board.game
    card, target = divmod(action, game.targets)
    if card == game.rows:
        return (
            "The talon deals only while no column is empty."
            if board.reserve
            else "The talon is spent."
        )
    name = game.card_names[card]
    is_column = target < game.columns
    source, pile = next((stack for stack in board.stacks if card in stack[1]), (None, ()))
    if card in board.face_down and (source != game.columns or game.has_talon):
        return f"{name} is face down."
    if card not in game.deck:
        return f"{name} is not in this game's deck."
    if source is None:
        return f"{name} has left the table, and nothing comes back."
    if source == target:
        return f"{name} is there already."
    in_stock = source == game.columns and game.reserve == "stock"
    if in_stock and card not in board.reachable:
        return f"No number of draws brings {name} to the top of the waste."
    stack = (card,) if in_stock else pile[pile.index(card) :]
    if len(stack) > 1 and (game.move == "card" or source == game.columns or not is_column):
        where = " out of the reserve" if is_column else " there"
        if game.move == "card":
            where = ""
        return f"Only a top card moves{where}, and {game.card_names[stack[1]]} lies on {name}."
    if game.move != "pile" and (broken := _broken_run(game, stack)):
        return broken
    if game.target_names[target] == "F":
        needed = game.card_names[SUIT[card] * RANKS + board.foundations[SUIT[card]]]
        return f"Foundations build up in suit, and {needed} comes next."
    if not is_column:
        if not game.reserve_limit:
            return f"The {'stock' if game.reserve == 'stock' else 'reserve'} only gives cards."
        if len(board.reserve) < game.reserve_limit:
            return _PRUNED
        return (
            f"The reserve is full: it takes a card while it holds fewer than {game.reserve_limit}."
        )
    if not board.piles[target]:
        if EMPTY_COLUMN_TAKES[game.empty] >> game.faces[card] & 1:
            return _PRUNED if all(board.piles[:target]) else _SPARE_COLUMN
        return f"An empty column takes {'only a King' if game.empty == 'king' else 'no card'}."
    top = board.piles[target][-1]
    if RANK[top] == RANK[card] + 1 and BUILDS[game.build](game.faces[card], game.faces[top]):
        return _PRUNED
    rule = "one rank higher" if RANK[top] != RANK[card] + 1 else SUITS_BUILT[game.build]
    return f"{name} must land on a card {rule}, and {game.card_names[top]} is not."


def _broken_run(game: Game, stack: tuple[int, ...]) -> str | None:
    build = "same-suit" if game.move == "same-suit-run" else game.build
    for lower, upper in itertools.pairwise(stack):
        if RANK[upper] + 1 != RANK[lower] or not BUILDS[build](
            game.faces[upper], game.faces[lower]
        ):
            return (
                f"Only a descending run{_RUNS[build]} moves together, "
                f"and {game.card_names[upper]} lies on {game.card_names[lower]}."
            )
    return None
