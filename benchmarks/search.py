"""What `tree_search` costs, what it gains the shipped agents, and how well it teaches.

Usage: search.py [play | teach]
"""

import copy
import runpy
import statistics
import sys
import tempfile
import timeit
from pathlib import Path

import torch

from solitaire_agents import CardGraph, evaluate, load_agent, train, tree_search
from solitaire_agents.evaluation.tables import Table
from solitaire_env import Simulator, deal_numbers

SIMULATIONS, POSITIONS, DEALS, PAIRS = 64, 128, 250, 3
TAUGHT = {"needle-mini": 20, "needle": 60}  # seconds for each method


class Recording:
    """An agent that keeps what it is asked."""

    def __init__(self, agent):
        self.agent, self.observation, self.reward = agent, agent.observation, agent.reward
        self.calls = []

    def logits_and_values(self, observations, masks):
        self.calls.append((observations.copy(), masks.copy()))
        return self.agent.logits_and_values(observations, masks)


def speed(game: str) -> float:
    """The search's speed, as a share of that of the network alone on the same positions."""
    agent, roots = load_agent(game), Simulator(game).deal(range(10001, 10001 + POSITIONS))
    tree_search(recording := Recording(agent), game, roots, SIMULATIONS)
    return statistics.median(
        timeit.timeit(lambda: [agent.logits_and_values(*one) for one in recording.calls], number=1)
        / timeit.timeit(lambda: tree_search(agent, game, roots, SIMULATIONS), number=1)
        for _ in range(PAIRS)
    )


def row(game: str) -> list[str]:
    deals = deal_numbers(game, "test:winnable")[:DEALS]
    greedy, searched = (
        DEALS - evaluate("pretrained", game, deals=deals, simulations=count).wins
        for count in (None, SIMULATIONS)
    )
    return [game, f"{speed(game):.0%}", str(greedy), f"{searched} ({searched / greedy:.2f}x)"]


def play() -> Table:
    columns = ["Game", "Speed", "Lost greedily", "Lost with search"]
    return Table(columns, [*map(row, ("seahaven-towers", "bakers-game"))])


def taught_row(game: str, seconds: int) -> list[str]:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "search_teacher.py"))
    example["teach"](CardGraph(game), game, range(1))  # loads the kernels
    torch.manual_seed(0)
    fresh, settings = CardGraph(game, rounds=2), {"threads": 1, "network.rounds": 2}
    taught = example["teach"](copy.deepcopy(fresh), game, example["for_seconds"](seconds))
    with tempfile.TemporaryDirectory() as folder:
        by_ppo = train(game, folder, minutes=seconds / 60, settings=settings).agent()
    results = (evaluate(agent, game, deals="1-500") for agent in (fresh, taught, by_ppo))
    return [game, f"{seconds} s", *(f"{one.win_rate:.1%}" for one in results)]


def teach() -> Table:
    torch.set_num_threads(1)
    columns = ["Game", "Time", "Untrained", "Taught by the search", "Trained by PPO"]
    return Table(columns, [taught_row(*one) for one in TAUGHT.items()])


if __name__ == "__main__":
    for part in play, teach:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(part().markdown(), flush=True)
