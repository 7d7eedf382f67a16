"""Games that were played or solved, as arrays to learn from."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env import SolitaireEnv
from solitaire_env.boards import Board
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.words.dialogue import describe, legal_moves


def transitions(
    game: Game,
    games: Iterable[tuple[int | str, Sequence[str]]],
    observation: str,
    prune: bool,
    reward: str,
) -> dict[str, NDArray[Any]]:
    """A row for each move of each `(deal or board, moves)`."""
    is_text = observation == "text"
    env = SolitaireEnv(
        game, observation="cards" if is_text else observation, prune=prune, reward=reward
    )
    rows, space = [], env.observation_space
    for start, moves in games:
        shown, info = env.reset(options={"board" if isinstance(start, str) else "deal": start})
        own = []
        for move in moves:
            if not (mask := info["action_mask"])[action := env.move_to_action(move)]:
                raise BadValueError(f"the move {move} is not allowed")
            following, earned, _, _, info = env.step(action)
            if is_text:
                shown = describe(view := Board.of(game, shown), legal_moves(view, mask))  # type: ignore[assignment]
            own.append((shown, mask, action, earned, info["deal"]))
            shown = following
        rows += [(*row, info["is_success"]) for row in own]
    forms: dict[str, tuple[Any, Any]] = {
        "observations": (object, ()) if is_text else (space.dtype, space.shape),
        "masks": (np.bool_, (game.actions,)),
        "actions": (np.int64, ()),
        "rewards": (np.float32, ()),
        "deal": (np.int64, ()),
        "won": (np.bool_, ()),
    }
    return {
        name: np.array([row[column] for row in rows], dtype).reshape(-1, *shape)
        for column, (name, (dtype, shape)) in enumerate(forms.items())
    }
