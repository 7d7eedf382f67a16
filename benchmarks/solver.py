"""Our solver beside Freecell Solver. Usage: solver.py [FIRST_DEAL]

It needs Debian's freecell-solver-bin. Simple Simon is played on 1,000 deals from the first.
"""

import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from solitaire_env import Simulator

FIRST = int(sys.argv[1]) if len(sys.argv) > 1 else 1
FC_SOLVE = ["fc-solve", "--game", "simple_simon", "-l", "the-last-mohican", "-mi", "150000"]
FC_RANGE = ["freecell-solver-range-parallel-solve", "1", "31999", "32000", "-l", "as"]


def their_simple_simon() -> int:
    """It takes one board to a process."""
    simulator = Simulator("simple-simon")
    boards = simulator.boards(simulator.deal(range(FIRST, FIRST + 1000)))
    outputs = (
        subprocess.run(FC_SOLVE, input=one, capture_output=True, text=True) for one in boards
    )
    return sum("This game is solveable" in done.stdout for done in outputs)


def their_freecell() -> int:
    out = subprocess.run(FC_RANGE, capture_output=True, text=True, check=True).stdout
    return 31999 - out.count("Unsolved") - out.count("Intractable")


def ours(game: str, deals: str, *flags: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "solved.json")
        command = [sys.executable, "-m", "solitaire_agents", "solve", game, "--deals", deals]
        subprocess.run([*command, *flags, "--json", out], check=True, capture_output=True)
        return sum(one["verdict"] == "winnable" for one in json.loads(out.read_text())["games"])


def report(name: str, solve: Callable[[], int]) -> None:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    wins = solve()
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"| {name} | {wins:,} | {seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    ours("simple-simon", "1")  # fills the compile cache
    print("| Deals and solver | Wins | CPU time, with start-up |\n|---|---:|---:|")
    report("Simple Simon: Freecell Solver", their_simple_simon)
    deals = f"{FIRST}-{FIRST + 999}"
    report(
        "Simple Simon: `solve --seconds 0.1`",
        lambda: ours("simple-simon", deals, "--seconds", "0.1"),
    )
    report("FreeCell: Freecell Solver", their_freecell)
    report("FreeCell: `solve`", lambda: ours("freecell", "1-31999"))
