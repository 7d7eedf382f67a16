"""List the deals that teach a strong agent most. Usage: tight_deals.py GAME AGENT BELOW OUT

Most of its losses are in the deals whose start it values low, but not so low that they are plainly
lost. Some of the others are listed too, so that it does not forget them. Values grow with the
recipe's `env.win_bonus`, and BELOW with them.
"""

import sys
from pathlib import Path

import numpy as np

from solitaire_agents import load_agent
from solitaire_env import Simulator, deal_numbers
from solitaire_env.files import write_atomically

CANDIDATES, ONE_IN, LOWEST = 800_000, 25, 1.5


def write_tight_deals(
    game: str, source: str | Path, below: float, out: Path, count: int = CANDIDATES
) -> None:
    agent, simulator, kept = load_agent(game, source), Simulator(game), []
    for deals in np.array_split(deal_numbers(game, "train")[:count], 1 + count // 4000):
        positions = simulator.deal(deals.tolist())
        masks = simulator.masks(positions)
        movable = masks.any(axis=1)
        deals = deals[movable]
        shown = simulator.observe(positions[movable], "features"), masks[movable]
        values = agent.logits_and_values(*shown)[1]
        listed = (values > LOWEST) & ((values < below) | (deals % ONE_IN == 0))
        kept += deals[listed].tolist()
    # An agent that has hardly begun values no deal, and has them all to learn from.
    kept = kept or deal_numbers(game, "train")[:count]
    write_atomically(out, "".join(f"{deal}\n" for deal in kept))


if __name__ == "__main__":
    write_tight_deals(sys.argv[1], sys.argv[2], float(sys.argv[3]), Path(sys.argv[4]))
