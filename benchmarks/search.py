"""What `tree_search` costs, and what it gains the shipped agents."""

import statistics
import timeit

from solitaire_agents import evaluate, load_agent, tree_search
from solitaire_agents.evaluation.tables import Table
from solitaire_env import Simulator, deal_numbers

SIMULATIONS, POSITIONS, DEALS, PAIRS = 64, 128, 250, 3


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


if __name__ == "__main__":
    columns = ["Game", "Speed", "Lost greedily", "Lost with search"]
    print(Table(columns, [*map(row, ("seahaven-towers", "bakers-game"))]).markdown())
