"""What the default recipe wins for its time. Usage: time_to_learn.py COMMIT

It sets 90 seconds of this checkout, with and without `ppo.sample_share`, beside three minutes of an
earlier commit. It takes 25 minutes, and needs an idle machine.
"""

import statistics
import sys
from pathlib import Path
from typing import Any

from solitaire_agents.evaluation.tables import Table
from trees import ROOT, checked_out, python

GAMES = "simple-simon", "needle"
RUN = """import tempfile
from solitaire_agents import evaluate, train
with tempfile.TemporaryDirectory() as folder:
    run = train({game!r}, folder, minutes={minutes}, seed={seed}, settings={settings!r})
    print(evaluate(run.agent(), {game!r}, deals="1-4000").win_rate, run.curve[-1].steps)"""


def cell(tree: Path, seeds: int, **run: Any) -> str:
    printed = (python(tree, RUN.format(seed=seed, **run)).communicate()[0] for seed in range(seeds))
    rates, steps = zip(*(map(float, line.split()) for line in printed), strict=True)
    each = f" ({', '.join(f'{100 * rate:.1f}' for rate in rates)})" * (seeds > 1)
    return f"{statistics.mean(rates):.1%}{each}, {statistics.mean(steps) / 1e6:.2f}M steps"


if __name__ == "__main__":
    with checked_out(sys.argv[1]) as earlier:
        cases = {
            "90 s": (ROOT, 3, 1.5, {}),
            "90 s, learning from every step": (
                ROOT,
                3,
                1.5,
                {"ppo.sample_share": 1.0, "ppo.batch_size": 512},
            ),
            f"3 minutes of {sys.argv[1]}": (earlier, 1, 3, {}),
        }
        rows = []
        for name, (tree, seeds, minutes, settings) in cases.items():
            cells = (
                cell(tree, seeds, game=game, minutes=minutes, settings=settings) for game in GAMES
            )
            rows.append([name, *cells])
            print(*rows[-1], sep=" | ", file=sys.stderr)
    print(Table(["Greedy wins", "Simple Simon", "Needle"], rows).markdown(escaped=False))
