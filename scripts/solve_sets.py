"""Solve the test and validation deals that seeds/ has no verdict for.

Usage: solve_sets.py [GAME ...]

A game's first run also gives its wins their tiers. Those never change, so a later run only turns
unknown deals into known ones. A stopped run goes on.
"""

import lzma
import sys
from collections import Counter
from pathlib import Path

from solitaire_agents.evaluation.intervals import wilson_interval
from solitaire_agents.evaluation.verdicts import Decision, ceiling, describe_verdicts, solve_deals
from solitaire_agents.search.solver import Budget
from solitaire_env.deals.sets import DEAL_SETS, SEEDS, SOLVED_SETS, VERDICT_FORMAT, known_deals
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game, find_game

WORK = Path(__file__).parents[1] / "runs" / "solved"
DEALS, FIRST_BUDGET, LATER_BUDGET = 1000, Budget(positions=200_000), Budget(positions=3_000_000)
TIER_LIMITS = {"easy": 500, "medium": 10_000}  # the most positions that the solver needed


def csv_row(decision: Decision, has_tier: bool) -> str:
    fitting = (name for name, most in TIER_LIMITS.items() if decision["positions"] <= most)
    moves = len(decision["moves"]) or ""
    tier = next(fitting, "hard") if moves and has_tier else ""
    return f"{decision['deal']},{decision['verdict']},{moves},{tier},{decision['positions']}"


def write_verdicts(name: str, decisions: list[Decision], has_tiers: bool = True) -> None:
    rows = {one["deal"]: csv_row(one, has_tiers) for one in decisions}
    write_rows(SEEDS / f"{name}.csv", [VERDICT_FORMAT, "deal,verdict,moves,tier,positions"], rows)


def write_solutions(name: str, decisions: list[Decision]) -> None:
    rows = {
        one["deal"]: f"{one['deal']} {' '.join(one['moves'])}" for one in decisions if one["moves"]
    }
    write_rows(
        SEEDS / "solutions" / f"{name}.txt.xz", ["# solitaire-env solutions, format 1"], rows
    )


def write_rows(path: Path, heading: list[str], rows: dict[int, str]) -> None:
    """Add these rows to the file, each in place of any that its deal had."""
    is_packed, old = path.suffix == ".xz", path.read_bytes() if path.exists() else b""
    lines = (
        (lzma.decompress(old) if is_packed and old else old).decode().splitlines()[len(heading) :]
    )
    rows = {int(line.split(" " if is_packed else ",")[0]): line for line in lines} | rows
    text = "\n".join([*heading, *(rows[deal] for deal in sorted(rows)), ""])
    write_atomically(path, lzma.compress(text.encode()) if is_packed else text)


def solve_game(game: Game) -> None:
    for name in SOLVED_SETS:
        known = {deal: one for deal, one in known_deals(game).items() if deal in DEAL_SETS[name]}
        unknown = [deal for deal, one in known.items() if one.verdict == "unknown"]
        deals, budget = (
            (unknown, LATER_BUDGET) if known else (DEAL_SETS[name][:DEALS], FIRST_BUDGET)
        )
        if (out := WORK / f"{game.name}-{name}.json").exists():  # done by a run that then stopped
            continue
        if decisions := solve_deals(game, deals, budget, out):
            write_solutions(game.name, decisions)
            write_verdicts(f"{game.name}-{name}", decisions, has_tiers=not known)
    known_deals.cache_clear()
    solved = (one for deal, one in known_deals(game).items() if deal <= DEAL_SETS["validation"][-1])
    verdicts = [one.verdict for one in solved]
    low, high = (
        wilson_interval(share * len(verdicts), len(verdicts)) for share in ceiling(verdicts)
    )
    print(f"{game.title}: {describe_verdicts(Counter(verdicts))}; {low[0]:.2%} to {high[1]:.2%}")


if __name__ == "__main__":
    for game_name in sys.argv[1:] or [name for name, game in GAMES.items() if known_deals(game)]:
        solve_game(find_game(game_name))
