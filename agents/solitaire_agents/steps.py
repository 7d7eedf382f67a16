"""Walking through one game move by move, and turning games into arrays to learn from.

`evaluation.replay` is the batched way to play moves again, for checking many games at once.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_env import Simulator, SolitaireEnv
from solitaire_env.boards import Board
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.spaces import action_count, observation_space
from solitaire_env.words.dialogue import describe, legal_moves

Start = int | str  # a deal's number, or a board
NO_ACTION = -1


class Step(NamedTuple):
    """A position of a game, and the move that was made there."""

    position: NDArray[np.int8]  # with every card
    observation: NDArray[Any]
    info: dict[str, Any]  # the env's, on reaching the position
    action: int = NO_ACTION  # the game's last position has none
    reward: float = 0.0

    @property
    def mask(self) -> NDArray[np.bool_]:
        return np.array(self.info["action_mask"], np.bool_)


def name_of(start: Start) -> str:
    return "a board" if isinstance(start, str) else f"deal {start}"


def steps_along(
    game: Game, start: Start, moves: Iterable[str | int], **env_options: Any
) -> Iterator[Step]:
    """A step for each move, given as text or as an action, and one for the final position.

    Every legal move is followed, even one that `prune=True` masks.
    """
    env = SolitaireEnv(game, **env_options)
    observation, info = env.reset(options={"board" if isinstance(start, str) else "deal": start})
    for number, move in enumerate(moves, 1):
        step = Step(env.position(), observation, info)
        action = env.move_to_action(move) if isinstance(move, str) else move
        reward = 0.0
        if info["action_mask"][action]:
            observation, reward, _, _, info = env.step(action)
        else:
            action, board = _unpruned_move(game, step.position, move)
            if board is None:
                raise BadValueError(f"in {name_of(start)}, move {number}, {move}, is illegal")
            observation, info = env.set_state(env.get_state() | {"board": board})
        yield step._replace(action=action, reward=reward)
    yield Step(env.position(), observation, info)


def _unpruned_move(
    game: Game, position: NDArray[np.int8], move: str | int
) -> tuple[int, str | None]:
    """A move's action under the plain rules, and the board that it leads to if it is legal."""
    simulator = Simulator(game)
    [legal] = simulator.masks([position])
    if isinstance(move, str):
        move = Board.of(game, position).action_of(game.read_move(move), legal)
    if not legal[move]:
        return move, None
    following, _, _ = simulator.step([position], [move])
    return move, simulator.boards(following)[0]


def transitions(
    game: Game,
    games: Iterable[tuple[Start, Sequence[str]]],
    observation: str,
    prune: bool,
    reward: str,
) -> dict[str, NDArray[Any]]:
    """Arrays with a row for each move of each `(start, moves)`."""
    kind = "cards" if observation == "text" else observation
    space = observation_space(game, kind)
    actions = action_count(game, kind)
    steps: list[Step] = []
    won: list[bool] = []
    for start, moves in games:
        *made, end = steps_along(game, start, moves, observation=kind, prune=prune, reward=reward)
        for step, move in zip(made, moves, strict=True):
            if not step.info["action_mask"][step.action]:
                raise BadValueError(f"the move {move} is not allowed")
        steps += made
        won += [end.info["is_success"]] * len(made)

    if observation == "text":
        observations = np.array([_as_text(game, step) for step in steps], object)
    else:
        observations = np.array([step.observation for step in steps], space.dtype)
        observations = observations.reshape(-1, *space.shape)
    return {
        "observations": observations,
        "masks": np.array([step.mask for step in steps], np.bool_).reshape(-1, actions),
        "actions": np.array([step.action for step in steps], np.int64),
        "rewards": np.array([step.reward for step in steps], np.float32),
        "deal": np.array([step.info["deal"] for step in steps], np.int64),
        "won": np.array(won, np.bool_),
    }


def _as_text(game: Game, step: Step) -> str:
    view = Board.of(game, step.observation)
    return describe(view, legal_moves(view, step.mask))
