"""The one record that describes a way to play, whatever object the user gave for it."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Guide
from solitaire_env.deals.sets import DealRuns
from solitaire_env.errors import BadValueError, choice

GREEDY, NO_SEARCH = "greedy", "none"  # what tables show for a policy's search

Choose = Callable[..., Any]  # `(observations, masks) -> actions`, or on text `prompts -> replies`
# Tells a policy with a memory which rows start a new game, and gives each game a seed.
StartGames = Callable[[NDArray[np.int64], NDArray[np.uint64]], None]


class Pruning(enum.Enum):
    """What becomes of the moves that repeat a position. The values are what tables show."""

    ALWAYS = "yes"  # they are illegal
    NEVER = "no"
    AUTO = "auto"  # they stay legal, and are masked until the game has run out of other moves

    @classmethod
    def of(cls, prune: bool | None) -> "Pruning":
        """The meaning of the argument `prune`."""
        if prune is None:
            return cls.AUTO
        return cls.ALWAYS if choice("prune", prune, (False, True)) else cls.NEVER

    @property
    def argument(self) -> bool | None:
        """The `prune` that asks for it."""
        return None if self is Pruning.AUTO else self is Pruning.ALWAYS


@dataclass(frozen=True)
class Policy:
    """All that the rest of the code knows of a policy. `as_policy` makes one."""

    choose: Choose
    name: str
    observation: str  # what it is given
    pruning: Pruning = Pruning.AUTO  # what it plays with, unless told otherwise
    avoids_repeats: bool = False  # even under the plain mask, as our own agents do
    search: str | None = None  # what tables call its look-ahead
    start_games: StartGames | None = None  # if it has a memory, and so needs its rows to stay put
    guide: Guide | None = None  # if it shows its logits and values
    reads_move_list: bool = False  # which `choose` and `guide` make from the cards
    is_random: bool = False
    checksum: int = 0  # of its weights, where those are known
    trained_on: DealRuns = field(default_factory=list)

    @property
    def users_observation(self) -> str:
        """What the user's own object reads, and so what a result records."""
        return "moves" if self.reads_move_list else self.observation


def checked_answer(answer: Any, count: int) -> NDArray[np.int64]:
    """What a policy returned for `count` rows, as an array of actions."""
    try:
        actions = np.asarray(answer.cpu() if hasattr(answer, "cpu") else answer)
    except ValueError:  # its rows are of different lengths
        actions = np.asarray(None)
    if actions.shape != (count,) or actions.dtype.kind not in "iu":
        raise BadValueError(
            f"the policy must return one integer for each of its {count} rows, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    return actions.astype(np.int64)
