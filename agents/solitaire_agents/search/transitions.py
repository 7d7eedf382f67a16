"""Games that were played or solved, as arrays to learn from."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env import SolitaireEnv
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game


def transitions(
    game: Game,
    games: Iterable[tuple[int | str, Sequence[str]]],
    observation: str,
    prune: bool,
    reward: str,
) -> dict[str, NDArray[Any]]:
    """A row for each move of each `(deal or board, moves)`."""
    env = SolitaireEnv(game, observation=observation, prune=prune, reward=reward)
    rows = []
    for start, moves in games:
        shown, info = env.reset(options={"board" if isinstance(start, str) else "deal": start})
        own = []
        for action in map(game.move_to_action, moves):
            if not (mask := info["action_mask"])[action]:
                raise BadValueError(f"the move {game.move_names[action]} is not allowed")
            following, earned, _, _, info = env.step(action)
            own.append((shown, mask, action, earned, info["deal"]))
            shown = following
        rows += [(*row, info["is_success"]) for row in own]
    forms: dict[str, tuple[Any, Any]] = {
        "observations": (env.observation_space.dtype, env.observation_space.shape),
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
