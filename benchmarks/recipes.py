"""Train and evaluate the recipes, and write docs/benchmark/recipes.md.

Usage: recipes.py [GAME/RUN ...]; given runs, it only trains those. Runs and results are kept
in runs/recipes and used again, so a stopped script goes on. From nothing it takes three hours.
"""

import re
import statistics
import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_agents import Evaluation, evaluate, train
from solitaire_agents.evaluation.comparison import results_table
from solitaire_agents.evaluation.plots import save_figure
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.networks.header import Header
from solitaire_agents.networks.loading import read_weights
from solitaire_agents.networks.weights import PRETRAINED
from solitaire_agents.training.runs.run import Run, read_curve
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game

ROOT = Path(__file__).parents[1]
WORK = ROOT / "runs" / "recipes"
OURS = [GAMES["simple-simon"], GAMES["needle"]]
RESULT_COLUMNS = ["Agent", "Win rate", "95% interval", "Of winnable", "Of hard"]
BUDGET_COLUMNS = ["Trained with PPO", "Network", "Steps", "Minutes", "Hardware"]

# Each run's label, recipe and settings.
RANKED = {
    "mlp": ("stock MLP PPO", "mlp", {}),
    **{
        f"20min-{seed}": (f"20-minute recipe, seed {seed}", "20min", {"seed": seed})
        for seed in range(3)
    },
}
SHORT = {"steps": 300_000, "threads": 1, "validation": {"times": 1, "deals": 2000}}
VARIANTS = {
    "short": ("As it is: 4 rounds, width 32", "every-step", SHORT),
    "short-unpruned": ("No pruning", "every-step", SHORT | {"env.prune": False}),
    "short-score": ("Score reward, not shaped", "every-step", SHORT | {"env.reward": "score"}),
    "short-mlp": ("Stock MLP", "mlp", SHORT),
    "short-1-round": ("1 round", "every-step", SHORT | {"network.rounds": 1}),
    "short-8-rounds": ("8 rounds", "every-step", SHORT | {"network.rounds": 8}),
    "short-wide": ("Width 64", "every-step", SHORT | {"network.width": 64}),
    "short-2-epochs": ("Two epochs a rollout, not one", "every-step", SHORT | {"ppo.n_epochs": 2}),
    "short-adam": (
        "Adam, not SOAP",
        "every-step",
        SHORT | {"ppo.optimizer": "adam", "ppo.learning_rate": 1.5e-3},
    ),
}

PAGE = """# Recipes compared

`python benchmarks/recipes.py` trains these and writes this page. Each run's best weights play the
10,000 `test` deals greedily, with pruning, as on the [leaderboard](leaderboard.md). Minutes are by
the wall clock, so the steps that fit in them depend on the hardware. The default recipe of `train`
is measured under [Speed](speed.md#training).
"""


def trained(game: Game, name: str) -> Run:
    (_, config, settings), folder = (RANKED | VARIANTS)[name], WORK / game.name / name
    return train(game, folder, config=config, settings=settings, resume=True)


def result(game: Game, label: str, run: Run) -> Evaluation:
    path = WORK / game.name / f"{label}.json"
    if not path.exists():
        evaluate(run.agent(), game, deals="test", name=label, progress=True).save(path)
    return Evaluation.load(path)


def budget(label: str, header: Header) -> list[str]:
    network = f"{header.network.kind}, {header.network.rounds} x {header.network.width}"
    steps, seconds, _ = header.total_training()
    hardware = re.sub(r"\(R\)| Processor @ [\d.]+GHz", "", header.hardware)
    return [label, network, f"{steps:,}", f"{seconds / 60:.1f}", hardware]


def narrow(table: Table) -> Table:
    kept = [table.columns.index(name) for name in RESULT_COLUMNS]
    return Table(RESULT_COLUMNS, [[row[column] for column in kept] for row in table.rows])


def game_section(game: Game) -> str:
    runs = {label: trained(game, name) for name, (label, *_) in RANKED.items()}
    results = [result(game, label, run) for label, run in runs.items()]
    mean = statistics.mean(one.win_rate for one in results if one.agent.startswith("20-minute"))
    budgets = [budget(label, read_weights(game, run.latest).header) for label, run in runs.items()]
    return (
        f"## {game.title}\n\n{narrow(results_table(results)).markdown()}\n"
        f"The 20-minute recipe's mean over its seeds is {mean:.2%}.\n\n"
        f"{Table(BUDGET_COLUMNS, budgets).markdown()}"
    )


def what_matters() -> str:
    rows = [
        [
            label,
            *(f"{trained(g, name).curve[-1].validation_win_rate:.1%}" for g in OURS),
        ]
        for name, (label, *_) in VARIANTS.items()
    ]
    return (
        f"## What matters\n\nOne change at a time to `every-step`, each trained for "
        f"{SHORT['steps']:,} steps with one seed,\n"
        "and played greedily on the 2,000 `validation` deals. Larger networks and a second epoch\n"
        "take more time for those steps.\n\n"
        f"{Table(['Recipe', *(game.title for game in OURS)], rows).markdown()}"
    )


def joined_curves(files: list[Path]) -> list[tuple[int, float]]:
    """Steps and win rates over runs of which each started from the end of the one before."""
    points: list[tuple[int, float]] = []
    for file in files:
        earlier = points[-1][0] if points else 0
        points += [(earlier + at.steps, at.validation_win_rate) for at in read_curve(file)]
    return points


def draw_curves(path: Path) -> None:
    figure = Figure(figsize=(4.6, 3.2), layout="constrained")
    axes = figure.subplots()
    for game in OURS:
        points = joined_curves(sorted(PRETRAINED.glob(f"{game.name}-[0-9].csv")))
        axes.plot(*zip(*points, strict=True), ".-", label=game.title)
    axes.set(xlabel="steps of training", ylabel="greedy wins on validation")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params("y", steps=[1, 2, 5, 10])  # ticks on whole percents
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    save_figure(path, figure)


if __name__ == "__main__":
    for wanted in map(Path, sys.argv[1:]):
        trained(GAMES[wanted.parent.name], wanted.name)
    if not sys.argv[1:]:
        picture = "![Greedy wins on validation, by steps](../images/curves.png)"
        curves = f"## How the shipped agents learned\n\n{picture}\n"
        sections = [PAGE, *map(game_section, OURS), curves, what_matters()]
        draw_curves(ROOT / "docs" / "images" / "curves.png")
        write_atomically(ROOT / "docs" / "benchmark" / "recipes.md", "\n".join(sections))
