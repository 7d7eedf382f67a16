"""Play the games that the generalist never met, and write docs/benchmark/held-out.md.

Results are kept in runs/held-out and used again. From nothing it takes about 40 minutes.
"""

import json
import statistics
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_agents import Evaluation, evaluate, train
from solitaire_agents.evaluation.plots import save_figure
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.evaluation.verdicts import ceiling, describe_ceiling, solve_deals
from solitaire_agents.search.solver import Budget
from solitaire_agents.training.runs.run import Run
from solitaire_env.files import write_atomically
from solitaire_env.games import Game, find_game

ROOT = Path(__file__).parents[1]
WORK = ROOT / "runs" / "held-out"
HELD_OUT = [find_game(path) for path in sorted((ROOT / "benchmarks" / "held_out").glob("*.toml"))]
AGENTS = ("heuristic", "generalist", "specialist", "adapted")
CEILING_BUDGET = Budget(positions=100_000)
TRAINED: dict[str, dict[str, Any]] = {
    "specialist": {"config": "every-step", "steps": 1_000_000},
    "adapted": {"config": "adapt", "steps": 200_000, "init": "generalist"},
}

PAGE = """# Games that the generalist never met

The five games in `benchmarks/held_out/` took no part in the training or tuning of
[the generalist](../guides/generalist.md). `python benchmarks/held_out.py` writes this page. Each
agent plays the first 1,000 `test` deals greedily, with pruning.

- The *specialist* is a fresh network, after a million steps of the recipe `every-step`.
- *Adapted* is the generalist, after 200,000 steps in the new game (`--init generalist`).
- *Can be won* counts the solver's unknown deals first as lost, and then as won. The solver had
  {positions:,} positions a deal.

{table}
![Greedy wins on validation by steps, from the generalist and afresh](../images/adapting.png)
"""


def result(game: Game, agent: str) -> Evaluation:
    if not (path := WORK / game.name / f"{agent}.json").exists():
        source = trained(game, agent).folder if agent in TRAINED else agent
        evaluate(source, game, deals="1-1000", name=agent, prune=True, progress=True).save(path)
    return Evaluation.load(path)


def trained(game: Game, agent: str) -> Run:
    folder = WORK / game.name / agent
    return train(game, folder, settings={"threads": 1}, resume=folder.exists(), **TRAINED[agent])


def row(label: str, shares: list[float]) -> list[str]:
    """The last two shares are the ends of the ceiling."""
    return [label, *(f"{share:.1%}" for share in shares[:-2]), describe_ceiling(shares[-2:])]


def held_out_shares(game: Game) -> list[float]:
    results = [result(game, agent) for agent in AGENTS]
    if not (path := WORK / game.name / "verdicts.json").exists():
        solve_deals(game, [one["deal"] for one in results[0].games], CEILING_BUDGET, path)
    verdicts = [one["verdict"] for one in json.loads(path.read_text())["games"]]
    return [one.win_rate for one in results] + [*ceiling(verdicts)]


def held_out_table() -> Table:
    shares = {game.title: held_out_shares(game) for game in HELD_OUT}
    shares["Mean"] = [*map(statistics.mean, zip(*shares.values(), strict=True))]
    columns = ["Game", *AGENTS, "Can be won"]
    return Table(columns, [row(*named) for named in shares.items()])


def draw_adapting(path: Path) -> None:
    figure = Figure(figsize=(4.4, 8.7), layout="constrained")
    for place, game in enumerate(HELD_OUT, 1):
        axes = figure.add_subplot(3, 2, place)
        for agent, label in ("adapted", "--init generalist"), ("specialist", "fresh"):
            curve = trained(game, agent).curve
            rates = [point.validation_win_rate for point in curve]
            axes.plot([point.steps for point in curve], rates, ".-", label=label)
        axes.set(title=game.title, xlabel="steps", xlim=(0, None), ylim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.locator_params("y", nbins=4, steps=[1, 2, 5, 10])  # ticks on whole percents
        axes.grid(alpha=0.3)
    axes.legend(loc="lower right", fontsize="small")
    save_figure(path, figure)


if __name__ == "__main__":
    page = PAGE.format(positions=CEILING_BUDGET.positions, table=held_out_table().markdown())
    write_atomically(ROOT / "docs" / "benchmark" / "held-out.md", page)
    draw_adapting(ROOT / "docs" / "images" / "adapting.png")
