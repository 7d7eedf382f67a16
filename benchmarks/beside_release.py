"""This checkout's speed beside an earlier one's. Usage: beside_release.py COMMIT [GAME ...]

Each version runs in a process of its own, and they take turns, so that both meet the same machine.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from solitaire_agents.evaluation.tables import Table
from solitaire_env.games import GAMES
from trees import ROOT, checked_out, python

PAIRS, SHORT_PAIRS = 15, 61  # one env's replays are short, and so noisier
CASES = {
    "`gym.make`": "single_replay({!r}, 10_000)",
    "`make_vec`, 1,024": "vector_replay({!r}, 1024)",
    "As in training": "vector_replay({!r}, 1024, 50, **AS_IN_TRAINING)",
}
START = "import gymnasium as gym; e = gym.make('solitaire_env:Needle-v0'); e.reset(); e.step(0)"
SERVE = """from replays import *
for line in open(0):
    replay = eval(line) if line.strip() else replay
    print(replay(), flush=True)"""


def rate(server: subprocess.Popen[str], new_replay: str = "") -> float:
    print(new_replay, file=server.stdin)
    return float(server.stdout.readline())


def ratio(ours: subprocess.Popen[str], theirs: subprocess.Popen[str], replay: str) -> str:
    rate(ours, replay), rate(theirs, replay)
    pairs = SHORT_PAIRS if "single" in replay else PAIRS
    return f"{statistics.median(rate(ours) / rate(theirs) for _ in range(pairs)):.2f}x"


def start_up(tree: Path) -> float:
    began = time.perf_counter()
    python(tree, START).communicate()
    return time.perf_counter() - began


if __name__ == "__main__":
    with checked_out(sys.argv[1]) as earlier:
        names = sys.argv[2:] or {path.stem for path in earlier.glob("solitaire_env/games/*.toml")}
        with python(ROOT, SERVE) as ours, python(earlier, SERVE) as theirs:
            rows = [
                [
                    game.title,
                    *(ratio(ours, theirs, one.format(game.env_id)) for one in CASES.values()),
                ]
                for game in GAMES.values()
                if game.name in names
            ]
        print(Table([f"Times the steps/s of {sys.argv[1]}", *CASES], rows).markdown())
        pairs = [(start_up(ROOT), start_up(earlier)) for _ in range(5)]
        print(
            "Warm start-up takes {:.2f} s, against {:.2f} s.".format(
                *map(statistics.median, zip(*pairs, strict=True))
            )
        )
