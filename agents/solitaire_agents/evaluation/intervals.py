"""Intervals and tests for win rates."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A method's win rate, or one method's less another's, on the deals that all runs played."""

    name: str
    runs: int
    deals: int
    mean: float
    ci95: tuple[float, float]


def wilson_interval(wins: float, games: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share."""
    centre = wins + _Z**2 / 2
    margin = _Z * math.sqrt(wins * (games - wins) / games + _Z**2 / 4)
    low, high = ((centre + sign * margin) / (games + _Z**2) for sign in (-1, 1))
    return (low if wins else 0.0), (high if wins < games else 1.0)


def mcnemar_p(only_first: int, only_second: int) -> float:
    """The two-sided exact McNemar test, from the numbers of deals that only one side won."""
    split = only_first + only_second
    fewer = min(only_first, only_second)
    log_term = math.lgamma(split + 1) - math.lgamma(fewer + 1) - math.lgamma(split - fewer + 1)
    term = math.exp(log_term - split * math.log(2))
    tail = 0.0
    for count in range(fewer, -1, -1):
        tail += term
        term *= count / (split - count + 1)
    return min(2 * tail, 1.0)


def paired_interval(only_first: int, only_second: int, games: int) -> tuple[float, float]:
    """The 95% Agresti-Min interval of the first side's win rate less the second's."""
    difference = only_first - only_second
    split = only_first + only_second + 1
    size = games + 2
    margin = _Z * math.sqrt(split - difference**2 / size)
    return max((difference - margin) / size, -1.0), min((difference + margin) / size, 1.0)


def interval_over_runs(
    first: NDArray[np.float64], second: NDArray[np.float64] | None = None
) -> tuple[float, float]:
    """The 95% interval of a method's mean win rate, or of that less a second method's.

    Each array has a row of wins for each run, and a column for each deal. Runs and deals are both
    taken as random draws, in a two-way analysis of variance. Each part of the variance gets its
    own t quantile (Banerjee's rule): pooled degrees of freedom cover too little with few runs.
    A method with one run counts as a fixed agent.
    """
    deals = first.shape[1]
    methods = [first] if second is None else [first, -second]
    by_deal = np.sum([wins.mean(axis=0) for wins in methods], axis=0)
    of_deals = float(by_deal.var(ddof=1)) / deals if deals > 1 else 1.0
    of_runs = []  # variances, with their degrees of freedom
    for wins in methods:
        if (runs := len(wins)) > 1:
            rest = wins - wins.mean(axis=0) - wins.mean(axis=1, keepdims=True) + wins.mean()
            noise = float((rest**2).sum()) / ((runs - 1) * max(deals - 1, 1) * runs * deals)
            of_runs.append((max(float(wins.mean(axis=1).var(ddof=1)) / runs, noise), runs - 1))
            of_deals -= noise  # which both estimates hold
    # No less than if one deal had gone the other way, so that a clean sweep is not a certainty.
    parts = [(max(of_deals, deals**-2), max(deals - 1, 1)), *of_runs]
    margin = math.sqrt(sum(part * student_quantile(freedom) ** 2 for part, freedom in parts))
    mean = float(by_deal.mean())
    return max(mean - margin, 0.0 if second is None else -1.0), min(mean + margin, 1.0)


def student_quantile(freedom: float) -> float:
    """The 97.5% point of Student's t, by the substitution t = sqrt(freedom) tan(angle)."""
    angles = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(freedom)), 20_001)
    mass = (np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)).cumsum()
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, angles[1:]))
