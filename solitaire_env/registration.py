"""The ids that `gym.make` knows.

Gymnasium takes one step limit for each id, but two of ours serve games with different limits. Their
spec therefore answers with the limit of the env that this thread has just made, which is the moment
at which `gym.make` asks. `make_vec` asks earlier and passes the answer on, so that is marked.
"""

import threading
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from solitaire_env.engine.rules import MOVE_LIMIT
from solitaire_env.games import GAMES


class GamesOwnLimit(int):
    """A step limit that nobody chose."""


GAMES_OWN_LIMIT = GamesOwnLimit(MOVE_LIMIT)


class _JustMade(threading.local):
    limit = MOVE_LIMIT


just_made = _JustMade()


class _AnyGameSpec(EnvSpec):
    @property
    def max_episode_steps(self) -> int | None:
        limit: int | None = vars(self)["max_episode_steps"]
        return GamesOwnLimit(just_made.limit) if isinstance(limit, GamesOwnLimit) else limit

    @max_episode_steps.setter
    def max_episode_steps(self, limit: int | None) -> None:
        vars(self)["max_episode_steps"] = limit


def register() -> None:
    arrays: dict[str, Any] = {
        "entry_point": "solitaire_env:SolitaireEnv",
        "vector_entry_point": "solitaire_env:SolitaireVectorEnv",
    }
    for game in GAMES.values():
        gym.register(
            game.env_id, **arrays, max_episode_steps=game.move_limit, kwargs={"game": game.name}
        )
    for game in GAMES.values():
        options = {"game": game.name, "observation": "moves", "prune": True, "reward": "shaped"}
        gym.register(
            game.moves_env_id,
            **arrays,
            max_episode_steps=game.move_limit,
            kwargs=options,
            order_enforce=False,  # the env does that itself, and each wrapper slows a step
            disable_env_checker=True,
        )
    text = {"entry_point": "solitaire_env:SolitaireTextEnv"}
    for name, points in {"Solitaire-v0": arrays, "SolitaireText-v0": text}.items():
        limit = GAMES_OWN_LIMIT
        default = {"game": "simple-simon"}
        gym.registry[name] = _AnyGameSpec(name, **points, max_episode_steps=limit, kwargs=default)
