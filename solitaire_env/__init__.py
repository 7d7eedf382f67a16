"""Gymnasium environments for Simple Simon, Needle, Klondike and more. Importing registers them."""

import gymnasium as _gym

from solitaire_env import games as _games
from solitaire_env.deals import deal_numbers
from solitaire_env.env import SolitaireEnv
from solitaire_env.simulator import Simulator
from solitaire_env.spaces import ObservationLayout, observation_layout
from solitaire_env.text_env import SolitaireTextEnv
from solitaire_env.vector import SolitaireVectorEnv
from solitaire_env.wrappers import MaskInObservation, VectorMaskInObservation

__version__ = "0.4.0"

__all__ = [
    "MaskInObservation",
    "ObservationLayout",
    "Simulator",
    "SolitaireEnv",
    "SolitaireTextEnv",
    "SolitaireVectorEnv",
    "VectorMaskInObservation",
    "__version__",
    "deal_numbers",
    "observation_layout",
]

_IDS = {game.env_id: game.name for game in _games.GAMES.values()} | {"Solitaire-v0": "simple-simon"}

for _id, _name in _IDS.items():
    _gym.register(
        _id,
        entry_point="solitaire_env:SolitaireEnv",
        vector_entry_point="solitaire_env:SolitaireVectorEnv",
        max_episode_steps=_games.MOVE_LIMIT,
        kwargs={"game": _name},
    )
_gym.register(
    "SolitaireText-v0",
    entry_point="solitaire_env:SolitaireTextEnv",
    max_episode_steps=_games.MOVE_LIMIT,
    kwargs={"game": "simple-simon"},
)
