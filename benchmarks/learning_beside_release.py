"""What the default recipe wins, beside what release 0.4.0 wins in two minutes. It needs Linux.

Each run has one idle core, and two runs train at once. This checkout plays all their weights.
"""

import argparse
import os
import queue
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from solitaire_agents import evaluate
from solitaire_agents.evaluation.tables import Table
from solitaire_env.games import GAMES
from trees import ROOT, checked_out, python

RELEASE = "c3bad41"
RELEASES_SECONDS = 120
OUR_SECONDS = {"simple-simon": 60, "needle": 90, "klondike": 120, "seahaven-towers": 120}
SEEDS = range(3)
DEALS = "1-5000"
COLUMNS = ["Game", "0.4.0 in 120 s", "Now", "In"]
TRAIN = """from solitaire_agents import train
train({game!r}, {folder!r}, minutes={seconds} / 60, seed={seed})"""


class Job(NamedTuple):
    tree: Path
    game: str
    seconds: int
    seed: int


def win_rate(job: Job, idle_cores: queue.Queue[int]) -> float:
    core = idle_cores.get()
    try:
        os.sched_setaffinity(0, [core])  # of this thread, and of the process that it starts
        with tempfile.TemporaryDirectory() as folder:
            process = python(job.tree, TRAIN.format(folder=folder, **job._asdict()))
            process.communicate()
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, process.args)
            return evaluate(folder, job.game, deals=DEALS, prune=True).win_rate
    finally:
        idle_cores.put(core)


def cell(rates: list[float]) -> str:
    each = ", ".join(f"{100 * rate:.1f}" for rate in rates)
    return f"{statistics.mean(rates):.1%} ({each})"


def compared(games: list[str], release: Path) -> Table:
    idle_cores = queue.Queue[int]()
    for core in sorted(os.sched_getaffinity(0))[:2]:
        idle_cores.put(core)
    jobs = [
        Job(tree, game, seconds, seed)
        for game in games
        for seed in SEEDS
        for tree, seconds in ((release, RELEASES_SECONDS), (ROOT, OUR_SECONDS[game]))
    ]
    with ThreadPoolExecutor(idle_cores.qsize()) as pool:
        rates = dict(zip(jobs, pool.map(lambda job: win_rate(job, idle_cores), jobs), strict=True))
    rows = []
    for game in games:
        theirs = [rates[Job(release, game, RELEASES_SECONDS, seed)] for seed in SEEDS]
        ours = [rates[Job(ROOT, game, OUR_SECONDS[game], seed)] for seed in SEEDS]
        rows.append([GAMES[game].title, cell(theirs), cell(ours), f"{OUR_SECONDS[game]} s"])
    return Table(COLUMNS, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=OUR_SECONDS, default=list(OUR_SECONDS))
    games = parser.parse_args().games
    with checked_out(RELEASE) as release:
        print(compared(games, release).markdown())
