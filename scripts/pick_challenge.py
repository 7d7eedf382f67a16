"""Pick the `challenge` deals, and write them to seeds/. Usage: pick_challenge.py [GAME ...]

They are the winnable deals on which the solver looks at the most positions. Its budget is in
positions too, so every machine picks the same ones.
"""

import heapq
import sys

from solve_sets import write_solutions, write_verdicts

from solitaire_agents.evaluation.verdicts import solve_deals
from solitaire_agents.search.solver import Budget
from solitaire_env.deals.sets import CHALLENGE, DEAL_SETS
from solitaire_env.games import find_game

PICKED, BUDGET, AT_ONCE = 1000, Budget(positions=300_000), 20_000
CANDIDATES = {"simple-simon": 100_000, "needle": 200_000}  # hard deals are rarer in Needle


def pick(name: str) -> None:
    game, candidates, hardest = find_game(name), DEAL_SETS[CHALLENGE][: CANDIDATES[name]], []
    for start in range(0, len(candidates), AT_ONCE):
        decisions = solve_deals(game, candidates[start : start + AT_ONCE], BUDGET, None)
        hardest += [one for one in decisions if one["verdict"] == "winnable"]
        hardest = heapq.nlargest(PICKED, hardest, key=lambda one: (one["positions"], -one["deal"]))
    print(f"{game.title}: from {hardest[-1]['positions']:,} positions up")
    hardest.sort(key=lambda one: one["deal"])
    write_verdicts(f"{name}-{CHALLENGE}", hardest)
    write_solutions(f"{name}-{CHALLENGE}", hardest)


if __name__ == "__main__":
    for game_name in sys.argv[1:] or CANDIDATES:
        pick(game_name)
