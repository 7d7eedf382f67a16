"""Checking wins: one counts only if its moves win under the plain rules, within the limit."""

from collections.abc import Sequence

import numpy as np

from solitaire_env.batch import Tables
from solitaire_env.games.game import MOVE_LIMIT, Game

_BATCH = 256


def first_false_win(
    game: Game, wins: Sequence[tuple[int, Sequence[str]]]
) -> tuple[int, str] | None:
    """The first of these (deal, moves) that is no win, and why."""
    for first in range(0, len(wins), _BATCH):
        deals, games = zip(*wins[first : first + _BATCH], strict=True)
        lengths = np.array([len(moves) for moves in games])
        if lengths.max() > MOVE_LIMIT:
            return deals[lengths.argmax()], f"it has more than {MOVE_LIMIT} moves"
        plan = np.zeros((lengths.max(), len(games)), np.int64)
        for slot, moves in enumerate(games):
            try:
                plan[: len(moves), slot] = list(map(game.move_to_action, moves))
            except ValueError as error:
                return deals[slot], str(error)

        tables, won = Tables(game, len(games)), np.zeros(len(games), np.bool_)
        tables.start_deals(tables.rows, deals)
        for turn, actions in enumerate(plan):
            stuck = ~tables.slots["can_move"]
            info = tables.step(actions).info()
            if (illegal := (stuck | info["illegal_action"]) & (turn < lengths)).any():
                slot = int(illegal.argmax())
                return deals[slot], f"move {turn + 1}, {games[slot][turn]}, is illegal"
            won |= info["is_success"] & (turn + 1 == lengths)
        if not won.all():
            return deals[won.argmin()], "its moves leave cards on the table"
    return None
