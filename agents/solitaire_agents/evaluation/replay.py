"""Playing moves again. A win counts only if they win under the plain rules, within the limit."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.games_in_play import Ending, Start, envs_in_turn
from solitaire_env import SolitaireEnv
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.games.labels import actions_of, labels_of

BATCH = 512

Numbers = NDArray[np.int64]
Translation = Callable[[NDArray[np.int8], Numbers], Numbers]  # of a number for each mask


class FalseGameError(BadValueError):
    def __init__(self, start: Start, reason: str) -> None:
        super().__init__(start, reason)

    def __str__(self) -> str:
        return f"the game of {name_of(self.args[0])} is false: {self.args[1]}"


class Replayed(NamedTuple):
    numbers: Numbers
    score: int
    ending: Ending  # "illegal_move" for a game that stops while it could go on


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
        if not info["action_mask"][action := env.move_to_action(move)]:
            raise BadValueError(f"in {name_of(start)}, move {number}, {move}, is illegal")
        info = env.step(action)[4]
        positions.append(env.position())
    return np.array(positions)


def check_wins(game: Game, wins: Sequence[tuple[Start, Sequence[str]]]) -> None:
    """Refuse the first of these (start, moves) that is no win."""
    for (start, _), replayed in zip(wins, replay_moves(game, wins), strict=True):
        if replayed.ending != "won":
            raise FalseGameError(start, "its moves leave cards on the table")


def replay_moves(
    game: Game, games: Sequence[tuple[Start, Sequence[str]]], **options: Any
) -> Iterator[Replayed]:
    def labels(start: Start, moves: Sequence[str]) -> list[int]:
        try:
            return game.labels_of(moves)
        except BadValueError as error:
            raise FalseGameError(start, str(error)) from None

    return replay(game, [one[0] for one in games], itertools.starmap(labels, games), **options)


def replay(
    game: Game,
    starts: Sequence[Start],
    games: Iterator[Sequence[int]],
    decode: Translation | None = None,
    encode: Translation | None = None,
    prune: bool = False,
) -> Iterator[Replayed]:
    """Play games side by side. Each is a list of labels, or of numbers to `decode` into actions.

    What comes back is their labels, or what `encode` makes of their actions.
    """
    for first in range(0, len(starts), BATCH):
        begun, given = starts[first : first + BATCH], list(itertools.islice(games, BATCH))
        lengths, slots = np.array([len(moves) for moves in given]), np.arange(len(given))
        if lengths.max() > game.move_limit:
            raise FalseGameError(
                begun[int(lengths.argmax())], f"it has more than {game.move_limit} moves"
            )
        going = np.arange(lengths.max() + 1) < lengths[:, None]
        plan = np.zeros(going.shape, np.int64)
        plan[going] = np.fromiter(itertools.chain.from_iterable(given), np.int64)
        envs = envs_in_turn(game, begun, len(begun), prune=prune)
        info, ends = envs.reset(seed=0)[1], np.zeros((3, len(begun)), np.int64)
        for turn, numbers in enumerate(plan.T.copy()):
            masks, last = info["action_mask"], np.flatnonzero(lengths == turn)
            ends[:, last] = info["score"][last], info["is_success"][last], masks[last].any(axis=1)
            actions = (
                decode(masks, numbers)
                if decode
                else actions_of(game, envs.positions, masks, numbers)
            )
            if (illegal := going[:, turn] & ((masks[slots, actions] == 0) | (actions < 0))).any():
                move = "" if decode else f", {game.move_names[numbers[illegal][0]]},"
                raise FalseGameError(
                    begun[int(illegal.argmax())], f"move {turn + 1}{move} is illegal"
                )
            plan[:, turn] = (
                encode(masks, actions)
                if encode
                else labels_of(game, envs.positions, actions.clip(0))
            )
            info = envs.step(actions.clip(0))[4]
        for row, length, (score, won, can_move) in zip(plan, lengths, ends.T.tolist(), strict=True):
            stopped: Ending = "move_limit" if length == game.move_limit else "illegal_move"
            yield Replayed(
                row[:length], score, "won" if won else stopped if can_move else "dead_end"
            )
