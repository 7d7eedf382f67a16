"""What each observation looks like."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from solitaire_env.cards import CARDS, NO_CARD
from solitaire_env.engine import features
from solitaire_env.engine.observe import OBSERVATIONS
from solitaire_env.engine.position import CARD_FIELDS, FOUNDATION, LONGEST_PILE, PILES
from solitaire_env.games.game import Game, find_game


class ObservationLayout(NamedTuple):
    """`observation.reshape(shape)` is a table whose columns are `fields`."""

    shape: tuple[int, int]
    fields: tuple[str, ...]


def observation_layout(game: str, observation: str = "cards") -> ObservationLayout:
    """The table behind a flat observation: a row per card, or for `"grid"` a row per pile."""
    has_reserve = find_game(game).has_reserve
    fields: tuple[str, ...]
    match OBSERVATIONS[choice("observation", observation, OBSERVATIONS)]:
        case "cards":
            rows, fields = CARDS, CARD_FIELDS
        case "grid":
            rows, fields = PILES, tuple(f"depth_{depth}" for depth in range(LONGEST_PILE))
        case _:
            rows, fields = CARDS, features.NEEDLE_FIELDS if has_reserve else features.COMMON_FIELDS
    return ObservationLayout((rows, len(fields)), fields)


def observation_space(game: Game, observation: str) -> Box:
    (rows, _), fields = observation_layout(game.name, observation)
    indices = {"pile": FOUNDATION, "depth": LONGEST_PILE - 1, "below": NO_CARD, "above": NO_CARD}
    dtype: Any = np.float32 if observation == "features" else np.int8
    other = (
        (features.LOWEST_FEATURE, features.HIGHEST_FEATURE)
        if observation == "features"
        else (0, NO_CARD)
    )
    bounds = np.array([(0, indices[name]) if name in indices else other for name in fields], dtype)
    return Box(np.tile(bounds[:, 0], rows), np.tile(bounds[:, 1], rows), dtype=dtype)


def choice(option: str, value: object, values: tuple[Any, ...]) -> int:
    """Where an option's value stands among those it may have."""
    if value not in values:
        raise ValueError(f"{option} must be one of {', '.join(map(repr, values))}, not {value!r}")
    return values.index(value)
