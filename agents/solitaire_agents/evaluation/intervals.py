"""Intervals and tests for win rates."""

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(wins: int, games: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share."""
    centre = wins + _Z**2 / 2
    margin = _Z * math.sqrt(wins * (games - wins) / games + _Z**2 / 4)
    low, high = ((centre + sign * margin) / (games + _Z**2) for sign in (-1, 1))
    return (low if wins else 0.0), (high if wins < games else 1.0)


def mcnemar_p(only_first: int, only_second: int) -> float:
    """The two-sided exact McNemar test, from the numbers of deals that only one side won."""
    split, fewer = only_first + only_second, min(only_first, only_second)
    log_term = math.lgamma(split + 1) - math.lgamma(fewer + 1) - math.lgamma(split - fewer + 1)
    term, tail = math.exp(log_term - split * math.log(2)), 0.0
    for count in range(fewer, -1, -1):
        tail += term
        term *= count / (split - count + 1)
    return min(2 * tail, 1.0)


def paired_interval(only_first: int, only_second: int, games: int) -> tuple[float, float]:
    """The 95% Agresti-Min interval of the first side's win rate less the second's."""
    difference, split, size = only_first - only_second, only_first + only_second + 1, games + 2
    margin = _Z * math.sqrt(split - difference**2 / size)
    return max((difference - margin) / size, -1.0), min((difference + margin) / size, 1.0)
