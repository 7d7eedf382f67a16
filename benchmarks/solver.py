"""Our solver beside Freecell Solver. Usage: solver.py [FIRST_DEAL [PART ...]]

Its parts are `beside`, which needs Debian's freecell-solver-bin, and `deciding`.
"""

import json
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from solitaire_env import Simulator

FIRST = int(sys.argv[1]) if len(sys.argv) > 1 else 1
FC_SOLVE = ["fc-solve", "--game", "simple_simon", "-l", "the-last-mohican", "-mi", "150000"]
ONE_THREAD = (
    "--threads",
    "1",
)  # as it has. Where two cores share one, two would double the CPU time.
DECIDED = {"klondike": 1000, "yukon": 1000, "spiderette": 100, "spider-1-suit": 100}
FC_RANGE = ["freecell-solver-range-parallel-solve", "1", "31999", "32000", "-l", "as"]


def their_simple_simon(first: int) -> int:
    """It takes one board to a process."""
    simulator = Simulator("simple-simon")
    boards = simulator.boards(simulator.deal(range(first, first + 1000)))
    outputs = (
        subprocess.run(FC_SOLVE, input=one, capture_output=True, text=True) for one in boards
    )
    return sum("This game is solveable" in done.stdout for done in outputs)


def their_freecell() -> int:
    out = subprocess.run(FC_RANGE, capture_output=True, text=True, check=True).stdout
    return 31999 - out.count("Unsolved") - out.count("Intractable")


def verdicts(game: str, deals: str, *flags: str) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "solved.json")
        command = [sys.executable, "-m", "solitaire_agents", "solve", game, "--deals", deals]
        subprocess.run([*command, *flags, "--json", out], check=True, capture_output=True)
        return Counter(one["verdict"] for one in json.loads(out.read_text())["games"])


def ours(*arguments: str) -> int:
    return verdicts(*arguments)["winnable"]


def measured(solve: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    wins = solve(*arguments)
    return wins, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def report(deals: str, theirs: tuple[int, float], mine: tuple[int, float]) -> None:
    times = f"{theirs[1]:.1f} s | {mine[1]:.1f} s | {theirs[1] / mine[1]:.2f}"
    print(f"| {deals} | {theirs[0]:,} | {mine[0]:,} | {times} |", flush=True)


def beside() -> None:
    print("| Deals | Its wins | Ours | Its CPU | Ours | Times its speed |")
    print("|---|---:|---:|---:|---:|---:|")
    for first in range(FIRST, FIRST + 5000, 1000):
        deals = f"{first}-{first + 999}"
        report(
            f"Simple Simon {deals}",
            measured(their_simple_simon, first),
            measured(ours, "simple-simon", deals, "--seconds", "0.1", *ONE_THREAD),
        )
    report(
        "FreeCell 1-31999",
        measured(their_freecell),
        measured(ours, "freecell", "1-31999", *ONE_THREAD),
    )


def deciding() -> None:
    print("\n| Game | Winnable | Unwinnable | Unknown | CPU |\n|---|---:|---:|---:|---:|")
    for game, deals in DECIDED.items():
        counts, seconds = measured(verdicts, game, f"{FIRST}-{FIRST + deals - 1}")
        cells = " | ".join(str(counts[one]) for one in ("winnable", "unwinnable", "unknown"))
        print(f"| {game} | {cells} | {seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    ours("simple-simon", "1")  # fills the compile cache
    for part in beside, deciding:
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part()
