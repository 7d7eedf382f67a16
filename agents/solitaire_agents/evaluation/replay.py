"""Playing moves again. A win counts only if they win under the plain rules, within the limit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.rollouts import Start, envs_in_turn
from solitaire_env import SolitaireEnv
from solitaire_env.errors import BadValueError
from solitaire_env.games import MOVE_LIMIT, Game

_BATCH = 256


def name_of(start: Start) -> str:
    return "a board" if isinstance(start, str) else f"deal {start}"


def reset_options(start: Start) -> dict[str, Start]:
    return {"board" if isinstance(start, str) else "deal": start}


def positions_along(game: Game, start: Start, moves: Sequence[str]) -> NDArray[np.int8]:
    """The start, and the position after each move, with every card."""
    env = SolitaireEnv(game)
    info = env.reset(options=reset_options(start))[1]
    positions = [env.position()]
    for number, move in enumerate(moves, 1):
        if not info["action_mask"][action := game.move_to_action(move)]:
            raise BadValueError(f"in {name_of(start)}, move {number}, {move}, is illegal")
        info = env.step(action)[4]
        positions.append(env.position())
    return np.array(positions)


def first_false_win(
    game: Game, wins: Sequence[tuple[Start, Sequence[str]]]
) -> tuple[str, str] | None:
    """The name of the first of these (start, moves) that is no win, and why."""
    for first in range(0, len(wins), _BATCH):
        starts, games = zip(*wins[first : first + _BATCH], strict=True)
        if false := _first_false(game, starts, games):
            return name_of(starts[false[0]]), false[1]
    return None


def _first_false(
    game: Game, starts: Sequence[Start], games: Sequence[Sequence[str]]
) -> tuple[int, str] | None:
    lengths, slots = np.array([len(moves) for moves in games]), np.arange(len(games))
    if lengths.max() > MOVE_LIMIT:
        return int(lengths.argmax()), f"it has more than {MOVE_LIMIT} moves"
    plan = np.zeros((lengths.max(), len(games)), np.int64)
    for slot, moves in enumerate(games):
        try:
            plan[: len(moves), slot] = list(map(game.move_to_action, moves))
        except BadValueError as error:
            return slot, str(error)

    envs = envs_in_turn(game, starts, len(starts))
    info = envs.reset(seed=0)[1]
    won = info["is_success"] & (lengths == 0)
    for turn, actions in enumerate(plan):
        if (illegal := (info["action_mask"][slots, actions] == 0) & (turn < lengths)).any():
            slot = int(illegal.argmax())
            return slot, f"move {turn + 1}, {games[slot][turn]}, is illegal"
        info = envs.step(actions)[4]
        won |= info["is_success"] & (turn + 1 == lengths)
    return None if won.all() else (int(won.argmin()), "its moves leave cards on the table")
