"""All that opens what earlier releases stored. `tests/release` has a file for each entry."""

import re
import sys
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_TAUGHT_SIMULATIONS = 1000
EARLIER_DEFAULTS = "steady"  # the shipped recipe that has those of 0.4.0

# Before 0.2.0 a space did not carry its game, so a saved model names none: its actions tell.
GAME_BY_ACTIONS = {520: "simple-simon", 572: "needle"}

# A run writes out every key of its recipe, and no person writes these along with a game.
_WRITTEN_BY_RUNS = {"game", "device", "checkpoint_seconds", "env", "network", "ppo", "validation"}


def current_recipe(document: dict[str, Any]) -> dict[str, Any]:
    """A run's own recipe, as it was meant."""
    if not document.keys() >= _WRITTEN_BY_RUNS or not isinstance(document["ppo"], dict):
        return document
    # Before 0.3.0 every step was learned from, and before 0.4.0 the teacher had a higher limit.
    ppo = {"sample_share": 1.0} | document["ppo"]
    document = document | {"base": EARLIER_DEFAULTS, "ppo": ppo}
    if isinstance(teacher := document.get("teacher"), dict) and "workers" not in document:
        simulations = teacher.get("simulations")
        if isinstance(simulations, int) and simulations > MOST_TAUGHT_SIMULATIONS:
            document["teacher"] = teacher | {"simulations": MOST_TAUGHT_SIMULATIONS}
    return document


def cpu_time(earlier_seconds: float, seconds: float, hardware: str) -> tuple[float, float]:
    """Up to 0.4.0, weights gave the time by the clock, and the last run's workers or threads."""
    cores = re.search(r", ([0-9]{1,4}) (worker|thread)s$", hardware)
    return earlier_seconds, seconds * (int(cores[1]) if cores else 1)


def wins_spread_evenly(rate: float, games: int, deals: int) -> NDArray[np.bool_]:
    """Up to 0.4.0, a run kept only the rate of each validation, and not which deals it won.

    Pairing these with other wins is no better than chance, so a test of the two errs on the side of
    finding no difference.
    """
    won = np.diff(np.floor(rate * np.arange(deals + 1) + 0.5)) > 0
    return np.tile(won, (games, 1))


def lend_old_paths(buffer: ModuleType, optimizer: ModuleType) -> None:
    """A model that a callback saved under 0.2.0 names these modules by the paths they had then."""
    sys.modules["solitaire_agents.training.buffer"] = buffer
    sys.modules["solitaire_agents.training.optimizer"] = optimizer
