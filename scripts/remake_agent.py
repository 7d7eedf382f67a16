"""Make a shipped agent again from the recipes in configs/, stage by stage.

A stopped script goes on. The last line printed is the path of the new weights.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from tight_deals import CANDIDATES, write_tight_deals

from solitaire_agents import train
from solitaire_agents.training.runs.run import Run


class Stage(NamedTuple):
    config: str
    settings: dict[str, Any] | None = None
    game: str | None = None  # if it is not the agent's own
    tight: bool = False  # whether it plays the deals that the stage before values low


GENERALIST = Stage("generalist", game="mix")
KLONDIKE = [
    Stage("klondike-pretrained", game="klondike"),
    Stage("klondike-deeper", game="klondike"),
    Stage(
        "klondike-deeper",
        {
            "steps": 52_850_000,
            "seed": 2,
            "ppo.learning_rate": 1.2e-3,
            "ppo.ent_coef": 0.012,
            "validation.times": 5,
        },
        game="klondike",
    ),
]
GENTLE = {"deepen": 0, "ppo.learning_rate": 1e-3}  # for agents that lose few deals
CALM = {"env.openings": 0.7, "ppo.ent_coef": 0.02}  # more whole games, and less exploring


def specialist(steps: int, deeper: int = 0) -> list[Stage]:
    second = [Stage("specialist-deeper", {"steps": deeper})] * bool(deeper)
    return [GENERALIST, Stage("specialist", {"steps": steps}), *second]


def openings(steps: int, settings: dict[str, Any] | None = None, polish: int = 0) -> list[Stage]:
    second = [Stage("specialist-polish", {"steps": polish})] * bool(polish)
    return [Stage("specialist-openings", {"steps": steps} | (settings or {})), *second]


def exploring(steps: int, settings: dict[str, Any] | None = None, tight: bool = True) -> Stage:
    return Stage("specialist-exploring", {"steps": steps} | (settings or {}), tight=tight)


def family(first: int, *later: int) -> list[Stage]:
    runs = [
        {"steps": steps, "seed": seed, "ppo.learning_rate": 1.2e-3}
        for seed, steps in enumerate(later, 1)
    ]
    return KLONDIKE + [Stage("klondike-family", run) for run in [{"steps": first}, *runs]]


AGENTS = {
    "simple-simon": [
        Stage("simple-simon-start"),
        Stage("simple-simon-pretrained"),
        Stage("simple-simon-tight", tight=True),
        Stage("simple-simon-tight", {"seed": 3}, tight=True),
        Stage("simple-simon-taught", tight=True),
    ],
    "needle": [
        Stage("needle-pretrained"),
        Stage("needle-tight", tight=True),
        Stage("needle-tight", {"seed": 3, "deepen": 0}, tight=True),
    ],
    "generalist": [GENERALIST],
    "haystack": [
        *specialist(2_600_000, deeper=3_000_000),
        *openings(3_400_000, GENTLE | {"env.retry": 0.6}),
        exploring(9_000_000, {"deepen": 2, "env.opening_moves": 64}),
        exploring(
            4_000_000, CALM | {"seed": 7, "env.opening_moves": 64, "ppo.learning_rate": 7e-4}
        ),
    ],
    "freecell": [
        *specialist(5_000_000, deeper=2_000_000),
        *openings(3_600_000, GENTLE | {"env.retry": 0.8}),
        exploring(8_000_000, CALM | {"deepen": 2, "env.opening_moves": 56, "env.retry": 0.7}),
    ],
    "bakers-game": [
        *specialist(2_400_000, deeper=3_000_000),
        *openings(3_850_000, {"deepen": 1}),
        exploring(19_000_000, {"deepen": 3, "ppo.learning_rate": 1.3e-3, "validation.times": 4}),
    ],
    "seahaven-towers": [
        *specialist(1_200_000),
        *openings(3_600_000, polish=4_800_000),
        exploring(5_000_000, tight=False),
    ],
    "beleaguered-castle": specialist(1_200_000) + openings(3_600_000, polish=2_800_000),
    "streets-and-alleys": [
        *specialist(3_000_000),
        *openings(2_700_000, polish=4_800_000),
        exploring(7_000_000, CALM | {"deepen": 2, "env.opening_moves": 56}),
        exploring(
            9_000_000, CALM | {"seed": 7, "env.opening_moves": 56, "ppo.learning_rate": 8e-4}
        ),
    ],
    "klondike": KLONDIKE,
    "klondike-draw-1": family(3_000_000, 22_000_000),
    "yukon": family(8_000_000, 8_000_000, 5_000_000),
    "simple-simon-mini": [Stage("mini")],
    "needle-mini": [Stage("mini")],
    "simple-simon-solver": [Stage("solver", game="simple-simon")],
    "needle-solver": [Stage("solver", game="needle")],
}


def remake(name: str, out: Path, steps: int | None = None) -> Path:
    """With `steps`, each stage is only a trial of that length."""
    weights = None
    for number, stage in enumerate(AGENTS[name], 1):
        game, settings = stage.game or name, dict(stage.settings or {})
        run = Run(out / f"{game}-{number}-{stage.config}")
        if steps:
            settings |= {"steps": steps, "ppo.n_steps": 4, "validation.deals": 2}
        if stage.tight and not run.config.exists():
            settings["env.deals"] = deals = f"{run.folder}-deals.txt"
            write_tight_deals(game, weights, Path(deals), steps or CANDIDATES)
        if run.config.exists():
            train(game, run.folder, resume=True)
        else:
            train(game, run.folder, config=stage.config, settings=settings, init=weights)
        weights = run.best
    return weights


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=AGENTS)
    parser.add_argument("--out", type=Path, default=Path("runs/remade"))
    parser.add_argument("--steps", type=int, help="cut each stage to this many, as a trial")
    print(remake(**vars(parser.parse_args())))
