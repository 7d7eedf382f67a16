"""What the default recipe wins for its time. Usage: time_to_learn.py COMMIT

It takes 20 minutes, and needs two idle cores.
"""

import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from solitaire_agents.evaluation.tables import Table
from trees import ROOT, checked_out, python

GAMES, SEEDS = ("simple-simon", "needle"), range(3)
RUN = """import tempfile
from solitaire_agents import evaluate, train
with tempfile.TemporaryDirectory() as folder:
    run = train({game!r}, folder, **{options!r})
    print(evaluate(run.agent(), {game!r}, deals="1-3000").win_rate, run.curve[-1].steps)"""


def start(tree: Path, game: str, **options: Any) -> subprocess.Popen[str]:
    return python(tree, RUN.format(game=game, options=options))


def outcome(process: subprocess.Popen[str]) -> list[float]:
    return [float(word) for word in process.communicate()[0].split()]


def cell(*outcomes: list[float]) -> str:
    rates, steps = zip(*outcomes, strict=True)
    each = f" ({', '.join(f'{100 * rate:.1f}' for rate in rates)})" * (len(rates) > 1)
    return f"{statistics.mean(rates):.1%}{each}, {statistics.mean(steps) / 1e6:.2f}M steps"


def sampling(game: str) -> list[str]:
    """The two recipes run side by side, on a core each, so that both meet the same machine."""
    pairs = []
    for seed in SEEDS:
        options = {"minutes": 1.5, "seed": seed, "settings": {"threads": 1}}
        both = [start(ROOT, game, config=one, **options) for one in ("3min", "every-step")]
        pairs.append([*map(outcome, both)])
    return [cell(*outcomes) for outcomes in zip(*pairs, strict=True)]


def beside(earlier: Path, game: str) -> list[str]:
    runs = (ROOT, 1.5), (earlier, 3)
    return [cell(outcome(start(tree, game, minutes=minutes))) for tree, minutes in runs]


if __name__ == "__main__":
    with checked_out(sys.argv[1]) as earlier:
        columns = [sampling(game) + beside(earlier, game) for game in GAMES]
    labels = ["90 s on one thread", "The same, learning from every step", "90 s on two threads"]
    labels.append(f"3 minutes of {sys.argv[1]} on two threads")
    rows = [list(row) for row in zip(labels, *columns, strict=True)]
    print(Table(["Greedy wins", "Simple Simon", "Needle"], rows).markdown(as_text=False))
