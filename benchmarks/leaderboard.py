"""Train and evaluate everything on the leaderboard, and write docs/leaderboard.md.

Usage: leaderboard.py [GAME/RUN ...]; given runs, it only trains those. Runs and results are kept
in runs/leaderboard and used again, so a stopped script goes on. From nothing it takes three hours.
"""

import statistics
import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_agents import Evaluation, evaluate
from solitaire_agents.evaluation.comparison import Table, results_table
from solitaire_agents.evaluation.plots import save_figure
from solitaire_agents.evaluation.results import read_result
from solitaire_agents.files import write_atomically
from solitaire_agents.networks.weights import PRETRAINED, Header, read_weights
from solitaire_agents.training.launch import train
from solitaire_agents.training.recipe import read_recipe
from solitaire_agents.training.run import Run, read_curve
from solitaire_env.games import GAMES, Game

ROOT = Path(__file__).parents[1]
WORK = ROOT / "runs" / "leaderboard"
SEEDS, BEAM = (0, 1, 2), 32
BUDGET_COLUMNS = ["Trained with PPO", "Network", "Steps", "Minutes", "Hardware"]

RANKED = {
    "mlp": ("stock MLP PPO", read_recipe("mlp")),
    "3min": ("3-minute recipe", read_recipe("3min")),
    **{
        f"20min-{seed}": (f"20-minute recipe, seed {seed}", read_recipe("20min").changed(seed=seed))
        for seed in SEEDS
    },
}
DRAWN = ("mlp", "3min", "20min-0")
_SHORT = read_recipe("3min").changed(
    steps=300_000, threads=1, validation={"times": 1, "deals": 2000}
)
VARIANTS = {
    "short": ("The default: 4 rounds, width 32", _SHORT),
    "short-unpruned": ("No pruning", _SHORT.changed(env={"prune": False})),
    "short-score": ("Score reward, not shaped", _SHORT.changed(env={"reward": "score"})),
    "short-mlp": (
        "Stock MLP",
        _SHORT.changed(**RANKED["mlp"][1].model_dump(include={"network", "ppo"})),
    ),
    "short-1-round": ("1 round", _SHORT.changed(network={"rounds": 1})),
    "short-8-rounds": ("8 rounds", _SHORT.changed(network={"rounds": 8})),
    "short-wide": ("Width 64", _SHORT.changed(network={"width": 64})),
    "short-2-epochs": ("Two epochs a rollout, not one", _SHORT.changed(ppo={"n_epochs": 2})),
    "short-adam": (
        "Adam, not SOAP",
        _SHORT.changed(ppo={"optimizer": "adam", "learning_rate": 1.5e-3}),
    ),
}

PAGE = f"""# Leaderboard

`python benchmarks/leaderboard.py` writes this page. Every agent plays each of the 10,000 `test`
deals once, and every win is replayed. *Greedy* is one network call a move, with no look-ahead and
no restarts. *Beam {BEAM}* is [search](evaluation.md#beam-search), which scores up to {BEAM}
positions a move. The last columns are shares of the [deals known to be winnable](solver.md), and
of each [tier](../seeds/README.md). To set your own policy beside these, see
[Evaluation](evaluation.md#comparing-results).

Minutes are by the wall clock, so the steps that fit in them depend on the hardware. Simple Simon's
pretrained agent had [two runs](training.md#recipes): 15 million steps with five rounds on an AMD
EPYC, and the rest with eight. The first of those, and Needle's, shared a core with other work.
"""


def trained(game: Game, name: str) -> Run:
    run = Run(WORK / game.name / name)
    if not run.config.exists():
        run.folder.mkdir(parents=True, exist_ok=True)
        run.write_recipe((RANKED | VARIANTS)[name][1].changed(game=game.name))
    if not run.best.exists() or len(read_curve(run.curve)) < run.read_recipe().validation.times:
        train(game, run.folder, resume=True)
    return run


def result(game: Game, label: str, agent: str | Path, **options: object) -> Evaluation:
    path = WORK / game.name / f"{label} {options.get('beam', 'greedy')}.json"
    if not path.exists():
        evaluate(agent, game.name, deals="test", name=label, progress=True, **options).save(path)
    return read_result(path)


def budget(label: str, header: Header) -> list[str]:
    network = f"{header.network.kind}, {header.network.rounds} x {header.network.width}"
    steps, seconds = header.total_training()
    return [label, network, f"{steps:,}", f"{seconds / 60:.1f}", header.hardware]


def game_section(game: Game) -> str:
    runs = {label: trained(game, name) for name, (label, _) in RANKED.items()}
    results = [
        result(game, "random", "random", prune=True),
        result(game, "heuristic", "heuristic"),
        *(result(game, label, run.folder) for label, run in runs.items()),
        result(game, "pretrained", "pretrained"),
        result(game, "pretrained", "pretrained", beam=BEAM),
    ]
    mean = statistics.mean(one.win_rate for one in results if one.agent.startswith("20-minute"))
    budgets = [budget(label, read_weights(game, run.latest).header) for label, run in runs.items()]
    budgets.append(budget("pretrained", read_weights(game, "pretrained").header))
    return (
        f"## {game.title}\n\n{results_table(results).markdown()}\n"
        f"The 20-minute recipe's mean over its seeds is {mean:.2%}.\n\n"
        f"{Table(BUDGET_COLUMNS, budgets).markdown()}"
    )


def what_matters() -> str:
    rows = [
        [
            label,
            *(
                f"{read_curve(trained(g, name).curve)[-1].validation_win_rate:.1%}"
                for g in GAMES.values()
            ),
        ]
        for name, (label, _) in VARIANTS.items()
    ]
    return (
        f"## What matters\n\nOne change at a time to the default recipe, each trained for "
        f"{_SHORT.steps:,} steps with one seed,\n"
        "and played greedily on the 2,000 `validation` deals. Larger networks and a second epoch\n"
        "take more time for those steps.\n\n"
        f"{Table(['Recipe', *(game.title for game in GAMES.values())], rows).markdown()}"
    )


def joined_curves(files: list[Path]) -> list[tuple[int, float]]:
    """Steps and win rates over runs of which each started from the end of the one before."""
    points: list[tuple[int, float]] = []
    for file in files:
        earlier = points[-1][0] if points else 0
        points += [(earlier + at.steps, at.validation_win_rate) for at in read_curve(file)]
    return points


def draw_curves(path: Path) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, game in zip(figure.subplots(1, 2, sharey=True), GAMES.values(), strict=True):
        curves = {RANKED[name][0]: [trained(game, name).curve] for name in DRAWN}
        curves["pretrained"] = sorted(PRETRAINED.glob(f"{game.name}-[0-9].csv"))
        for label, files in curves.items():
            axes.plot(*zip(*joined_curves(files), strict=True), ".-", label=label)
        axes.set(title=game.title, xscale="log", xlabel="steps")
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    axes.legend(loc="center right", fontsize="small")
    save_figure(path, figure)


if __name__ == "__main__":
    for wanted in map(Path, sys.argv[1:]):
        trained(GAMES[wanted.parent.name], wanted.name)
    if not sys.argv[1:]:
        curves = "## Learning curves\n\n![Greedy wins on validation, by steps](images/curves.png)\n"
        sections = [PAGE, *map(game_section, GAMES.values()), curves, what_matters()]
        draw_curves(ROOT / "docs" / "images" / "curves.png")
        write_atomically(ROOT / "docs" / "leaderboard.md", "\n".join(sections))
