"""Solve the test and validation deals, and rewrite seeds/. Usage: solve_sets.py [GAME ...]

The budget is in positions, so every machine writes the same files. A stopped run goes on.
"""

import json
import lzma
import sys
from collections import Counter
from pathlib import Path

from solitaire_agents.evaluation.intervals import wilson_interval
from solitaire_agents.evaluation.verdicts import Decision, describe_verdicts, solve_deals
from solitaire_agents.search.solver import Budget
from solitaire_env.deals.sets import DEAL_SETS, SOLVED_SETS, VERDICT_FORMAT
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game, find_game

ROOT = Path(__file__).parents[1]
# How many deals of each set, and the budget for each.
SCOPES = dict.fromkeys(GAMES, (1000, Budget(positions=200_000)))
SCOPES |= dict.fromkeys(("simple-simon", "needle"), (10_000, Budget(positions=3_000_000)))
SCOPES["klondike"] = 1000, Budget(positions=500_000)
TIER_LIMITS = {"easy": 500, "medium": 10_000}  # the most positions that the solver needed


def solved(game: Game, name: str) -> list[Decision]:
    saved = ROOT / "runs" / "solved" / f"{game.name}-{name}.json"
    if saved.exists():
        print(f"Using {saved}; delete it to solve these deals again.")
        return json.loads(saved.read_text())["games"]
    count, budget = SCOPES[game.name]
    return solve_deals(game, DEAL_SETS[name][:count], budget, saved)


def csv_row(decision: Decision) -> str:
    moves = tier = ""
    if decision["verdict"] == "winnable":
        fitting = (name for name, most in TIER_LIMITS.items() if decision["positions"] <= most)
        moves, tier = str(len(decision["moves"])), next(fitting, "hard")
    return f"{decision['deal']},{decision['verdict']},{moves},{tier},{decision['positions']}"


def write_verdicts(name: str, decisions: list[Decision]) -> None:
    lines = [VERDICT_FORMAT, "deal,verdict,moves,tier,positions", *map(csv_row, decisions), ""]
    write_atomically(ROOT / "seeds" / f"{name}.csv", "\n".join(lines))


def write_solutions(name: str, decisions: list[Decision]) -> None:
    wins = [f"{one['deal']} {' '.join(one['moves'])}" for one in decisions if one["moves"]]
    text = "\n".join(["# solitaire-env solutions, format 1", *wins, ""])
    write_atomically(ROOT / "seeds" / "solutions" / f"{name}.txt.xz", lzma.compress(text.encode()))


def write_game(game: Game) -> None:
    everything = []
    for name in SOLVED_SETS:
        everything += (decisions := solved(game, name))
        write_verdicts(f"{game.name}-{name}", decisions)
    write_solutions(game.name, everything)

    verdicts = Counter(decision["verdict"] for decision in everything)
    low = wilson_interval(verdicts["winnable"], len(everything))[0]
    high = wilson_interval(verdicts["winnable"] + verdicts["unknown"], len(everything))[1]
    print(f"{game.title}: {describe_verdicts(verdicts)}; winnability {low:.3%} to {high:.3%}")


if __name__ == "__main__":
    for game_name in sys.argv[1:] or GAMES:
        write_game(find_game(game_name))
