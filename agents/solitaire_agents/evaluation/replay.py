"""Playing moves again. A win counts only if they win under the plain rules, within the limit."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.games_in_play import Ending, batch_in_turn
from solitaire_agents.steps import Start, name_of
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.games.labels import actions_of, labels_of

BATCH = 512

Numbers = NDArray[np.int64]
Translation = Callable[[NDArray[np.int8], Numbers], Numbers]  # of a number for each mask


class FalseGameError(BadValueError):
    """A recorded game whose moves do not do what it claims."""

    def __init__(self, start: Start, reason: str) -> None:
        super().__init__(start, reason)

    def __str__(self) -> str:
        return f"the game of {name_of(self.args[0])} is false: {self.args[1]}"


class Replayed(NamedTuple):
    """A game's moves as numbers, and how it ended when they were played again."""

    numbers: Numbers
    score: int
    ending: Ending  # "illegal_move" for a game that stops while it could go on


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
        given = list(itertools.islice(games, BATCH))
        yield from _replay_batch(game, starts[first : first + BATCH], given, decode, encode, prune)


def _replay_batch(
    game: Game,
    starts: Sequence[Start],
    games: list[Sequence[int]],
    decode: Translation | None,
    encode: Translation | None,
    prune: bool,
) -> Iterator[Replayed]:
    lengths = np.array([len(moves) for moves in games])
    if lengths.max() > game.move_limit:
        raise FalseGameError(
            starts[int(lengths.argmax())], f"it has more than {game.move_limit} moves"
        )
    table = _padded(games, lengths)
    batch = batch_in_turn(game, starts, len(starts), prune=prune)
    info = batch.observe().info()
    ends: dict[int, tuple[int, Ending]] = {}

    for turn, numbers in enumerate(table.T.copy()):
        masks = info["action_mask"]
        for slot in np.flatnonzero(lengths == turn).tolist():
            ends[slot] = int(info["score"][slot]), _ending(game, info, slot, turn)
        if decode:
            actions = decode(masks, numbers)
        else:
            actions = actions_of(game, batch.positions, masks, numbers)
        is_illegal = (turn < lengths) & ~_are_allowed(actions, masks)
        if is_illegal.any():
            slot = int(is_illegal.argmax())
            move = "" if decode else f", {game.move_names[numbers[slot]]},"
            raise FalseGameError(starts[slot], f"move {turn + 1}{move} is illegal")
        if encode:
            table[:, turn] = encode(masks, actions)
        else:
            table[:, turn] = labels_of(game, batch.positions, actions.clip(0))
        info = batch.step(actions.clip(0)).info()

    for slot, length in enumerate(lengths):
        yield Replayed(table[slot, :length], *ends[slot])


def _padded(games: list[Sequence[int]], lengths: Numbers) -> Numbers:
    """A row for each game, with at least one zero after its moves."""
    is_move = np.arange(lengths.max() + 1) < lengths[:, None]
    table = np.zeros(is_move.shape, np.int64)
    table[is_move] = np.fromiter(itertools.chain.from_iterable(games), np.int64)
    return table


def _are_allowed(actions: Numbers, masks: NDArray[np.int8]) -> NDArray[np.bool_]:
    in_mask: NDArray[np.bool_] = masks[np.arange(len(masks)), actions] != 0
    return in_mask & (actions >= 0)


def _ending(game: Game, info: dict[str, Any], slot: int, moves_made: int) -> Ending:
    if info["is_success"][slot]:
        return "won"
    if not info["action_mask"][slot].any():
        return "dead_end"
    return "move_limit" if moves_made == game.move_limit else "illegal_move"
