"""What a player can work out from its observations: the position, and which moves repeat one."""

from solitaire_env.players.memory import RecentGames, Repeats
from solitaire_env.players.reading import PositionReader

__all__ = ["PositionReader", "RecentGames", "Repeats"]
