"""How fast the default recipe steps on two cores, and what an exchange of gradients costs."""

import multiprocessing
import statistics
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

from solitaire_agents import CardGraph, train
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.training.recipes.recipe import Recipe
from solitaire_agents.training.workers.processes import local_team

GAME, MINUTES, ROUNDS, EXCHANGES = "simple-simon", 0.2, 3, 2000
ALONE = {"workers": 1, "threads": 1}
WAYS = {
    "Two separate runs, of one thread each": [ALONE, ALONE],
    "Two workers": [{"workers": 2}],
    "One process with two threads": [{"workers": 1, "threads": 2}],
}


def steps_a_second(settings: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        run = train(
            GAME,
            folder,
            minutes=MINUTES,
            settings={"validation": {"times": 1, "deals": 2}} | settings,
        )
        return run.curve[-1].steps / run.curve[-1].seconds


def exchange_seconds(folder: str, rank: int) -> float:
    """Gradients go to the leader and new weights come back, as in each update."""
    torch.set_num_threads(1)
    network, team = Recipe().network, local_team(folder, rank, 2)
    tensors = [*CardGraph(GAME, network.rounds, network.width).parameters()]
    team.connect()
    both = timeit.timeit(lambda: (team.average(tensors), team.broadcast(tensors)), number=EXCHANGES)
    return both / EXCHANGES


if __name__ == "__main__":
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        rounds = [
            [sum(pool.map(steps_a_second, way)) for way in WAYS.values()] for _ in range(ROUNDS)
        ]
        with tempfile.TemporaryDirectory() as store:
            seconds = max(pool.map(exchange_seconds, [store] * 2, range(2)))
    medians = [statistics.median(rates) for rates in zip(*rounds, strict=True)]
    rows = [
        [
            name,
            f"{rate:,.0f}",
            f"{rate / medians[0]:.0%}",
        ]
        for name, rate in zip(WAYS, medians, strict=True)
    ]
    print(Table(["Simple Simon", "Steps/s", "Of the first"], rows).markdown())
    print(f"An exchange between two workers takes {1000 * seconds:.2f} ms.")
