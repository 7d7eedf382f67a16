"""What the default recipe wins for its time, on idle cores."""

import argparse
import tempfile

from solitaire_agents import evaluate, train
from solitaire_agents.evaluation.tables import Table

MINUTES = {"simple-simon": 1.5, "needle": 1.5, "klondike": 3, "spider-1-suit": 3}


def row(game: str, seed: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        run = train(game, folder, minutes=MINUTES[game], seed=seed)
        result, steps = evaluate(run.agent(), game, deals="1-3000"), run.curve[-1].steps
    interval = "{:.1%} to {:.1%}".format(*result.ci95)
    return [game, f"{60 * MINUTES[game]:.0f} s", f"{steps:,}", f"{result.win_rate:.1%}", interval]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", nargs="?", type=int, default=0)
    parser.add_argument("--games", nargs="+", choices=MINUTES, default=MINUTES)
    flags = parser.parse_args()
    rows = [row(game, flags.seed) for game in flags.games]
    print(Table(["Game", "Time", "Steps", "Greedy wins", "95% interval"], rows).markdown())
