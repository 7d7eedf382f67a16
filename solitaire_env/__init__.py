"""Gymnasium environments for Simple Simon and Needle. Importing this package registers them."""

import gymnasium as _gym

from solitaire_env.deals.sets import deal_numbers
from solitaire_env.env import SolitaireEnv
from solitaire_env.games import game as _games
from solitaire_env.spaces import ObservationLayout, observation_layout
from solitaire_env.vector import SolitaireVectorEnv
from solitaire_env.wrappers import MaskInObservation, VectorMaskInObservation

__version__ = "0.1.0"

__all__ = [
    "MaskInObservation",
    "ObservationLayout",
    "SolitaireEnv",
    "SolitaireVectorEnv",
    "VectorMaskInObservation",
    "__version__",
    "deal_numbers",
    "observation_layout",
]

for _game in _games.GAMES.values():
    _gym.register(
        _game.env_id,
        entry_point="solitaire_env:SolitaireEnv",
        vector_entry_point="solitaire_env:SolitaireVectorEnv",
        max_episode_steps=_games.MOVE_LIMIT,
        kwargs={"game": _game.name},
    )
