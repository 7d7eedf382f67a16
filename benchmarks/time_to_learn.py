"""What the default recipe wins for its time, on idle cores. Usage: time_to_learn.py [SEED]"""

import sys
import tempfile

from solitaire_agents import evaluate, train
from solitaire_agents.evaluation.tables import Table

MINUTES = {"simple-simon": 1.5, "needle": 1.5, "klondike": 3}


def row(game: str, seed: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        run = train(game, folder, minutes=MINUTES[game], seed=seed)
        result, steps = evaluate(run.agent(), game, deals="1-3000"), run.curve[-1].steps
    interval = "{:.1%} to {:.1%}".format(*result.ci95)
    return [game, f"{60 * MINUTES[game]:.0f} s", f"{steps:,}", f"{result.win_rate:.1%}", interval]


if __name__ == "__main__":
    rows = [row(game, int("".join(sys.argv[1:]) or 0)) for game in MINUTES]
    print(Table(["Game", "Time", "Steps", "Greedy wins", "95% interval"], rows).markdown())
