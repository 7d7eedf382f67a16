"""Which weights are a run's best: its last, unless earlier ones are clearly better.

A few hundred deals cannot rank weights that are a point apart, and the highest of ten such scores
is mostly luck. So the weights that validated best, the *champion*, count only if they beat the
last by a paired test on the same deals.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.intervals import mcnemar_p
from solitaire_agents.networks.header import Trained

Wins = NDArray[np.bool_]  # for each game that is validated, whether each of its deals was won

_SIGNIFICANCE = 0.01  # strict, since the champion is the luckiest of several


class Champion(NamedTuple):
    """The best weights so far, as validation judged them."""

    weights: Trained
    wins: Wins
    is_clearly_better: bool = False  # than the weights that were validated last


def challenged(champion: Champion | None, weights: Trained, wins: Wins) -> Champion:
    """The champion, once these later weights have been validated."""
    if champion is None:
        return Champion(weights, wins)
    shared = min(champion.wins.shape[1], wins.shape[1])
    earlier = champion.wins[:, :shared]
    later = wins[:, :shared]
    only_earlier = int((earlier & ~later).sum())
    only_later = int((later & ~earlier).sum())
    if only_later >= only_earlier:
        return Champion(weights, wins)
    return champion._replace(is_clearly_better=mcnemar_p(only_earlier, only_later) < _SIGNIFICANCE)
