"""Gymnasium environments for Simple Simon, Needle, Klondike and more. Importing registers them."""

from solitaire_env.deals import deal_numbers
from solitaire_env.env import SolitaireEnv
from solitaire_env.registration import register as _register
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

_register()
