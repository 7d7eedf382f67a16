"""Beam searches of many positions at once, guided by any policy that has `logits_and_values`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Guide, consult
from solitaire_agents.search.compiled import beam, guides
from solitaire_env.batch import new_feature_caches
from solitaire_env.cards import CARDS
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.errors import BadValueError, integer
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record
from solitaire_env.spaces import OBSERVATIONS, observation_space

_POSITIONS_PER_CALL = 1024


class Line(NamedTuple):
    """A winning line, or else the most promising of the longest."""

    row: int
    actions: list[int]
    score: int
    won: bool


def checked_width(width: Any) -> int:
    if not 1 <= (number := integer("the beam's width", width)) <= beam.MOST_WIDTH:
        raise BadValueError(f"the beam's width must be from 1 to {beam.MOST_WIDTH:,}, not {number}")
    return number


def search_positions(
    guide: Guide, game: Game, observation: str, positions: NDArray[np.int8], width: int
) -> Iterator[Line]:
    """Yield each position's line as it is found."""
    count = min(len(positions), max(_POSITIONS_PER_CALL // width, 1))
    beams, space = (
        beam.new_beams(rules_record(game), count, width),
        observation_space(game, observation),
    )
    observations = np.empty((count * width, *space.shape), space.dtype)
    masks = np.empty((count * width, game.actions), np.int8)
    kind, cache = OBSERVATIONS.index(observation), new_feature_caches(game, observation, 1)[0]
    # A guide that names no reward is taken to value only what is to come, as under "win".
    named = getattr(guide, "reward", "win")
    reward = REWARDS.index(named) if named in REWARDS else beam.UNKNOWN_REWARD
    waiting, searching = iter(range(len(positions))), dict[int, int]()
    free: Iterable[int] = range(count)
    beams.progress["status"] = beam.FAILED

    while True:
        for search, row in zip(free, waiting, strict=False):
            beam.begin(beams, search, positions[row].reshape(CARDS, -1))
            searching[search] = row
        if not searching:
            return
        if shown := guides.show_levels(beams, kind, cache, observations, masks):
            scores = consult(guide, observations[:shown], masks[:shown].view(np.bool_))
            guides.advance_all(beams, reward, *scores)
        statuses = beams.progress["status"].tolist()
        free = [search for search in searching if statuses[search] != beam.SEARCHING]
        for search in free:
            found = beam.best_line(beams, search), beam.best_score(beams, search)
            yield Line(searching.pop(search), *found, statuses[search] == beam.WON)
