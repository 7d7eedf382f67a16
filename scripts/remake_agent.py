"""Make a shipped agent again, by its stages in configs/agents/.

A stopped script goes on. The last line printed is the path of the new weights.
"""

import argparse
from pathlib import Path

from tight_deals import CANDIDATES, write_tight_deals

from solitaire_agents import train
from solitaire_agents.training.recipes.recipe import read_stages, shipped_agents
from solitaire_agents.training.runs.run import Run


def remake(name: str, out: Path, steps: int | None = None) -> Path:
    """With `steps`, each stage is only a trial of that length, in a folder of its own."""
    weights = None
    for stage in read_stages(name):
        run = Run(out / (f"trial-{steps}" if steps else "") / stage.name)
        settings = {"steps": steps, "ppo.n_steps": 4, "validation.deals": 2} if steps else {}
        if run.config.exists():
            train(stage.game, run.folder, resume=True)
        else:
            if stage.valued_below:
                settings["env.deals"] = deals = Path(f"{run.folder}-deals.txt")
                write_tight_deals(
                    stage.game, weights, stage.valued_below, deals, steps or CANDIDATES
                )
            train(stage.game, run.folder, config=stage.name, settings=settings, init=weights)
        weights = run.best
    return weights


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=shipped_agents())
    parser.add_argument("--out", type=Path, default=Path("runs/remade"))
    parser.add_argument("--steps", type=int, help="cut each stage to this many, as a trial")
    print(remake(**vars(parser.parse_args())))
