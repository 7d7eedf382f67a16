"""Our solver beside Freecell Solver, on Simple Simon deals 1 to 1,000. Needs `fc-solve`."""

import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym

DEALS = 1000
FC_SOLVE = ["fc-solve", "--game", "simple_simon", "-l", "the-last-mohican", "-mi", "150000"]


def freecell_solver() -> int:
    """It takes one board to a process."""
    env, wins = gym.make("solitaire_env:SimpleSimon-v0").unwrapped, 0
    for deal in range(1, DEALS + 1):
        env.reset(options={"deal": deal})
        done = subprocess.run(FC_SOLVE, input=env.board(), capture_output=True, text=True)
        wins += "This game is solveable" in done.stdout
    return wins


def ours(deals: int = DEALS) -> int:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "solved.json")
        flags = ["--deals", f"1-{deals}", "--seconds", "0.1", "--json", out]
        command = [sys.executable, "-m", "solitaire_agents", "solve", "simple-simon", *flags]
        subprocess.run(command, check=True, capture_output=True)
        return sum(game["verdict"] == "winnable" for game in json.loads(out.read_text())["games"])


def report(name: str, solve: Callable[[], int]) -> None:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    wins = solve()
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"| {name} | {wins} | {seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    ours(1)  # fills the compile cache
    print("| Solver | Wins | CPU time, with start-up |\n|---|---:|---:|")
    report("Freecell Solver", freecell_solver)
    report("`solitaire-env solve --seconds 0.1`", ours)
