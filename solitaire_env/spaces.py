"""What each observation looks like."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from solitaire_env.cards import NO_CARD, UNSEEN
from solitaire_env.engine import move_fields
from solitaire_env.engine.feature_fields import LINK_NAMES
from solitaire_env.engine.observe import OBSERVATIONS
from solitaire_env.errors import choice
from solitaire_env.games import Game, GameLike, find_game

__all__ = [
    "ENV_OBSERVATIONS",
    "OBSERVATIONS",
    "ObservationLayout",
    "observation_layout",
    "observation_space",
    "options_of",
]

ENV_OBSERVATIONS = (*OBSERVATIONS, "moves")  # the others show the cards, and share their actions

_LOWEST_FEATURE = -2.0
_HIGHEST_FEATURE = 5.0
_OPTIONS = "solitaire_options"  # stored models hold this attribute


class ObservationLayout(NamedTuple):
    """`observation.reshape(shape)` is a table whose columns are `fields`."""

    shape: tuple[int, int]
    fields: tuple[str, ...]


def observation_layout(game: GameLike, observation: str = "cards") -> ObservationLayout:
    """The table behind a flat observation: a row for each card, pile or move."""
    found = find_game(game)
    fields: tuple[str, ...]
    match ENV_OBSERVATIONS[choice("observation", observation, ENV_OBSERVATIONS)]:
        case "cards":
            rows = found.rows
            fields = found.card_fields
        case "grid":
            rows = found.grid_rows
            fields = tuple(f"depth_{at}" for at in range(found.grid_depth))
            if found.has_face_down:
                fields += ("face_down",)
        case "moves":
            rows = found.listed_moves
            fields = tuple(move_fields.ROW.names)
        case _:
            rows = found.rows
            fields = found.features
    return ObservationLayout((rows, len(fields)), fields)


def observation_space(game: Game, observation: str, **options: Any) -> Box:
    """A plain Box, which also carries the game and the env's `options` to whatever stores it."""
    (rows, _), fields = observation_layout(game, observation)
    indices = {"pile": game.piles + game.has_unseen, "depth": game.grid_depth - 1}
    indices |= dict.fromkeys(("below", "above", *LINK_NAMES), max(NO_CARD, game.rows - 1))
    indices["face_down"] = game.grid_depth if observation == "grid" else 1
    dtype: Any = np.int8
    other: tuple[float, float] = (0, UNSEEN if game.has_unseen else NO_CARD)
    if observation == "features":  # the largest is a count of a pile's cards, divided by four
        highest = max(_HIGHEST_FEATURE, game.grid_depth / 4, len(game.deck) / 16)
        dtype = np.float32
        other = (_LOWEST_FEATURE, highest)
    elif observation == "moves":
        indices = {}
        dtype = np.float32
        other = (-move_fields.LIMIT, move_fields.LIMIT)
    bounds = np.array([(0, indices[name]) if name in indices else other for name in fields], dtype)
    space = Box(np.tile(bounds[:, 0], rows), np.tile(bounds[:, 1], rows), dtype=dtype)
    setattr(space, _OPTIONS, {"game": game.rules, "observation": observation, **options})
    return space


def action_count(game: Game, observation: str) -> int:
    """The size of the action space that goes with this observation."""
    return game.listed_moves if observation == "moves" else game.actions


def options_of(space: object) -> dict[str, Any]:
    """`game`, `observation`, `prune`, `reward` and any `deals`, if the space is an env's own."""
    return dict(getattr(space, _OPTIONS, {}))
