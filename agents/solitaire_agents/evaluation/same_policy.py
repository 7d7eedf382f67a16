"""Telling whether a policy is the one that made the moves on record. A name cannot tell that."""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.asking import MOST_PROMPTS
from solitaire_agents.evaluation.games_in_play import GamesInPlay, Rows
from solitaire_agents.evaluation.rollouts import Rollouts
from solitaire_agents.steps import NO_ACTION, Start

_POSITIONS = 300
_OVERSAMPLING = 8  # many positions leave no choice, and which do is not on record


class _Choice(NamedTuple):
    """A position with more than one move, and what was played there."""

    start: Start
    observation: NDArray[Any]
    mask: NDArray[np.bool_]
    legal: NDArray[np.bool_]
    action: int


def chooses_alike(rollouts: Rollouts, slots: int) -> bool:
    """Whether the policy makes a sample of the moves in `rollouts.recorded`.

    A policy with a memory gets `slots` rows, since it may size its memory by its first call.
    """
    starts = [start for start, actions in rollouts.recorded.items() if actions]
    random.Random(0).shuffle(starts)
    if not starts:
        return True
    if rollouts.policy.start_games:
        return _replays_alike(rollouts, starts, slots)
    differing = _games_that_differ(rollouts, _sample(rollouts, starts))
    if not differing or rollouts.policy.observation == "text":
        return not differing
    # It may have a memory that it does not declare, as a function around one of our agents has.
    return _replays_alike(rollouts, differing, None)


def _replays_alike(rollouts: Rollouts, starts: Sequence[Start], slots: int | None) -> bool:
    """Show it the first few games, each from its start."""
    totals = itertools.accumulate(len(rollouts.recorded[start]) for start in starts)
    few = starts[: 1 + sum(total < _POSITIONS for total in totals)]
    games = rollouts.begin(few, slots or rollouts.slots_for(few))
    asker = rollouts.asker()
    for rows, actions in _turns(games):
        for asked, chosen in asker.answers_in(games, rows):
            differs = _differ(games.legal[asked], chosen, actions[asked])
            if (differs & (games.masks[asked].sum(axis=1) > 1)).any():
                return False
    return True


def _sample(rollouts: Rollouts, starts: Sequence[Start]) -> list[_Choice]:
    count = MOST_PROMPTS if rollouts.policy.observation == "text" else _POSITIONS
    starts = starts[: rollouts.slots_for(starts)]
    moves = [(start, made) for start in starts for made in range(len(rollouts.recorded[start]))]
    rng = random.Random(0)
    wanted = set(rng.sample(moves, min(_OVERSAMPLING * count, len(moves))))
    games = rollouts.begin(starts, len(starts))
    choices = []
    for rows, actions in _turns(games):
        rows = rows[games.masks[rows].sum(axis=1) > 1]
        for row, start in zip(rows.tolist(), games.starts_in(rows), strict=True):
            if (start, games.moves_made[row]) in wanted:
                shown = (one[row].copy() for one in (games.observations, games.masks, games.legal))
                choices.append(_Choice(start, *shown, actions[row]))  # type: ignore[call-arg]
    return rng.sample(choices, min(count, len(choices)))


def _games_that_differ(rollouts: Rollouts, choices: list[_Choice]) -> list[Start]:
    """Show it these positions at once, and return the games in which it chooses otherwise."""
    if not choices:
        return []
    starts, *fields = zip(*choices, strict=True)
    observations, masks, legal, actions = map(np.array, fields)
    differing: list[Start] = []
    for rows, chosen in rollouts.asker().answers(observations, masks):
        differing += [starts[row] for row in rows[_differ(legal[rows], chosen, actions[rows])]]
    return list(dict.fromkeys(differing))


def _turns(games: GamesInPlay) -> Iterator[tuple[Rows, NDArray[np.int64]]]:
    """Play the moves on record. Before each turn, yield the rows that have one, and the actions."""
    while games.is_busy.any():
        actions = games.recorded_actions()
        yield np.flatnonzero(games.can_move & (actions != NO_ACTION)), actions
        games.step(actions)


def _differ(legal: NDArray[np.bool_], first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """For each row, whether two actions differ. All illegal ones are the same, as all lose."""

    def played(actions: NDArray[Any]) -> NDArray[Any]:
        clipped = actions.clip(0, legal.shape[1] - 1)
        is_legal = (actions == clipped) & legal[np.arange(len(legal)), clipped]
        return np.where(is_legal, actions, NO_ACTION)

    differs: NDArray[Any] = played(first) != played(second)
    return differs
