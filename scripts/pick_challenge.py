"""Pick the `challenge` deals, and write them to seeds/. Usage: pick_challenge.py GAME CANDIDATES

They are the winnable deals on which the solver looks at the most positions. The shipped sets were
picked by the solver of 0.2.0, and never change: this is for a game that has none.
"""

import heapq
import sys

from solve_sets import write_solutions, write_verdicts

from solitaire_agents.evaluation.verdicts import solve_deals
from solitaire_agents.search.solver import Budget
from solitaire_env.deals.sets import CHALLENGE, DEAL_SETS, SEEDS
from solitaire_env.games import find_game

PICKED, BUDGET, AT_ONCE = 1000, Budget(positions=300_000), 20_000


def pick(name: str, count: int) -> None:
    game, candidates, hardest = find_game(name), DEAL_SETS[CHALLENGE][:count], []
    if (SEEDS / f"{name}-{CHALLENGE}.csv").exists():
        sys.exit(f"{game.title} has its challenge already")
    for start in range(0, len(candidates), AT_ONCE):
        decisions = solve_deals(game, candidates[start : start + AT_ONCE], BUDGET, None)
        hardest += [one for one in decisions if one["verdict"] == "winnable"]
        hardest = heapq.nlargest(PICKED, hardest, key=lambda one: (one["positions"], -one["deal"]))
    print(f"{game.title}: from {hardest[-1]['positions']:,} positions up")
    hardest.sort(key=lambda one: one["deal"])
    write_verdicts(f"{name}-{CHALLENGE}", hardest)
    write_solutions(f"{name}-{CHALLENGE}", hardest)


if __name__ == "__main__":
    pick(sys.argv[1], int(sys.argv[2]))
