"""Games as data: the rules, their reader, and a TOML file for each shipped game."""

from solitaire_env.games.game import Game
from solitaire_env.games.reader import (
    GAMES,
    GameLike,
    find_game,
    shipped_name,
    stored_game,
    stored_keys,
)

__all__ = [
    "GAMES",
    "Game",
    "GameLike",
    "find_game",
    "shipped_name",
    "stored_game",
    "stored_keys",
]
