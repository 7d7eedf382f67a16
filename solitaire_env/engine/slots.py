"""The records of a game in progress, which is a *slot*, and of the env's options."""

import functools
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.engine.card_sets import (
    set_dtype,
)
from solitaire_env.engine.position import position_type
from solitaire_env.engine.rules import MOST_TARGETS, rules_type
from solitaire_env.runtime.jit import record

ILLEGAL_ACTIONS = ("ignore", "terminate", "raise")
IGNORE, TERMINATE, RAISE = range(len(ILLEGAL_ACTIONS))
NO_DEAL = -1


@functools.cache
def settings_type(rows: int) -> np.dtype[Any]:
    return record(
        [
            ("observation", np.int64),
            ("reward", np.int64),
            ("illegal_action", np.int64),
            ("step_limit", np.int64),
            ("first_deal", np.int64),  # of a run of deals; unused when the starts are listed
            ("start_count", np.int64),
            ("start_stride", np.int64),  # between a slot's starts in turn; 0 draws them at random
            ("skip_dead_deals", np.bool_),
            ("prune", np.bool_),
            ("tracks_blockers", np.bool_),  # which the shaped reward and the move list need
            ("restart_ended", np.bool_),  # next-step autoreset
            ("rules", rules_type(rows)),
        ]
    )


Settings: TypeAlias = Any  # one such record
SettingsArray: TypeAlias = Any  # an array of one, which Python passes faster


@functools.cache
def slot_type(rows: int) -> np.dtype[Any]:
    return record(
        [
            ("position", position_type(rows)),
            ("moves", set_dtype(rows), (MOST_TARGETS,)),  # the cards that may go to each target
            ("potential", np.float64),
            ("blockers", np.int64),  # up to date if the settings track them
            ("deal", np.int64),
            ("stream", np.uint64),
            ("turn", np.int64),  # where the next start in turn stands among the starts
            ("steps", np.int64),
            ("seen_count", np.int64),
            ("changed", np.int32),  # the set of piles whose cached features are out of date
            ("last_card", np.uint8),
            ("last_source", np.uint8),
            ("can_move", np.bool_),
            ("ended", np.bool_),
        ]
    )


Slot: TypeAlias = Any  # one such record
Slots: TypeAlias = Any  # an array of them
