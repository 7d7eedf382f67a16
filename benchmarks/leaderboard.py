"""Evaluate the shipped agents, and write docs/benchmark/leaderboard.md from the result files.

Usage: leaderboard.py [GAME ...]; given games, it only evaluates those. Results are kept in
runs/leaderboard/VERSION and used again, so a stopped script goes on. Delete a game's results when
its agent changes. From nothing it takes about an hour and a half on one core.
"""

import json
import statistics
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from solitaire_agents import Evaluation, evaluate, train
from solitaire_agents.evaluation.comparison import results_table
from solitaire_agents.evaluation.plots import save_figure
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.evaluation.verdicts import solve_deals
from solitaire_agents.networks.weights import read_any_weights, weights_path
from solitaire_agents.search.solver import Budget
from solitaire_agents.training.runs.run import Run
from solitaire_env import __version__
from solitaire_env.deals import known_deals
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game, find_game

ROOT = Path(__file__).parents[1]
WORK = ROOT / "runs" / "leaderboard" / __version__
OPEN = [game for game in GAMES.values() if game.is_open and game.has_full_deck]
OURS, OTHERS = OPEN[:2], OPEN[2:]
HELD_OUT = [find_game(path) for path in sorted((ROOT / "benchmarks" / "held_out").glob("*.toml"))]
FIRST, BEAM, CEILING_BUDGET = "1-1000", 32, Budget(positions=100_000)
# The agents that this script trains.
TRAINED: dict[str, dict[str, Any]] = {
    "sparse": {"config": "sparse", "steps": 1_000_000},
    "specialist": {"config": "every-step", "steps": 1_000_000},
    "adapted": {"config": "adapt", "steps": 200_000, "init": "generalist"},
}

PAGE = """# Leaderboard

This page is of the games with a full deck and every card face up. [Klondike and Yukon](unseen.md)
and [the mini games](ladder.md) have their own.

`python benchmarks/leaderboard.py` writes this page; all of it is from version {version}. Every
agent plays each deal once, and every win is replayed. *Greedy* is one network call a move, with no
look-ahead or restarts. *Sampled* draws each move. *Beam {beam}* is
[search](../guides/search.md#beam-search), which scores up to {beam} positions a move. To set your
own policy beside these, see [Evaluation](../guides/evaluation.md#comparing-results).

Our two games are played on all 10,000 `test` deals, or with a beam on the first 1,000. The last
columns are shares of the [deals known to be winnable, and of each tier](deals.md). The rows without
[pruning](../guides/environments.md#pruning) are the fair ones for a method with the plain mask, and
`sparse`, a million steps of that recipe, for one that learns from
[the game's own reward](../guides/own-reward.md#the-games-own-reward).

{ours}
## The challenge

Wins with pruning on the 1,000 [`challenge` deals](deals.md#the-challenge), which can all be won.

{challenge}
## The other games

Greedy, with pruning. `pretrained` plays all 10,000 `test` deals; the other columns are of the first
1,000. *Can be won* counts the solver's unknown deals as lost, and then as won.

{others}
## Games that the generalist never met

The same, on the first 1,000 `test` deals of the games in `benchmarks/held_out/`, which took no part
in its training or tuning. The *specialist* is a fresh network after a million steps of the recipe
`every-step`. *Adapted* is `--init generalist` after 200,000. The solver had {positions:,} positions
a deal.

{held_out}
![Greedy wins on validation by steps, from the generalist and afresh](../images/adapting.png)

## How the shipped agents were trained

All learned by PPO from the shaped reward, with the [shipped recipes](../reference/recipes.md). The
other games' agents started from the generalist, whose training is counted in theirs. Minutes are by
the wall clock, on one core that other work shared at times.

{training}"""


def result(game: Game, agent: str, deals: str = "test", **options: Any) -> Evaluation:
    options = {"prune": True} | options
    name = "-".join(map(str, [agent, deals, *sum(options.items(), ())]))
    if not (path := WORK / game.name / f"{name}.json").exists():
        source = trained(game, agent).folder if agent in TRAINED else agent
        evaluate(source, game, deals=deals, name=agent, progress=True, **options).save(path)
    return Evaluation.load(path)


def trained(game: Game, agent: str) -> Run:
    folder = WORK / game.name / agent
    return train(game, folder, settings={"threads": 1}, resume=folder.exists(), **TRAINED[agent])


def our_section(game: Game) -> str:
    results = [result(game, agent) for agent in ("random", "heuristic", "generalist", "sparse")]
    results += [
        result(game, "pretrained", prune=False),
        result(game, "pretrained", prune=False, sample=True),
        result(game, "pretrained", sample=True),
        result(game, "pretrained"),
        result(game, "pretrained", FIRST, beam=BEAM),
    ]
    table = results_table(results)
    rows = [[one.agent, *row[1:]] for one, row in zip(results, table.rows, strict=True)]
    return f"## {game.title}\n\n{Table(table.columns, rows).markdown()}"


def challenge_row(game: Game) -> list[str]:
    agents = ("heuristic", "generalist", "pretrained")
    results = [result(game, agent, "challenge") for agent in agents]
    results.append(result(game, "pretrained", "challenge", beam=BEAM))
    return [game.title, *(f"{one.win_rate:.1%}" for one in results)]


def ceiling(verdicts: list[str]) -> list[float]:
    winnable, unknown = verdicts.count("winnable"), verdicts.count("unknown")
    return [winnable / len(verdicts), (winnable + unknown) / len(verdicts)]


def row(label: str, shares: list[float]) -> list[str]:
    """The last two shares are the ends of the ceiling."""
    *rates, low, high = (f"{share:.1%}" for share in shares)
    return [label, *rates, low if low == high else f"{low} to {high}"]


def other_shares(game: Game) -> list[float]:
    results = [result(game, agent, FIRST) for agent in ("heuristic", "generalist")]
    verdicts = [known_deals(game)[one["deal"]].verdict for one in results[0].games]
    return [one.win_rate for one in (*results, result(game, "pretrained"))] + ceiling(verdicts)


def held_out_shares(game: Game) -> list[float]:
    agents = ("heuristic", "generalist", "specialist", "adapted")
    results = [result(game, agent, FIRST) for agent in agents]
    if not (path := WORK / game.name / "verdicts.json").exists():
        solve_deals(game, [one["deal"] for one in results[0].games], CEILING_BUDGET, path)
    verdicts = [one["verdict"] for one in json.loads(path.read_text())["games"]]
    return [one.win_rate for one in results] + ceiling(verdicts)


def held_out_table() -> Table:
    shares = {game.title: held_out_shares(game) for game in HELD_OUT}
    shares["Mean"] = [*map(statistics.mean, zip(*shares.values(), strict=True))]
    columns = ["Game", "heuristic", "generalist", "specialist", "adapted", "Can be won"]
    return Table(columns, [row(*named) for named in shares.items()])


def training_row(label: str, game: Game | None, agent: str) -> list[str]:
    header = read_any_weights(weights_path(game, agent)).header
    steps, seconds = header.total_training()
    shape = f"{header.network.rounds} x {header.network.width}"
    return [label, shape, f"{steps:,}", f"{seconds / 60:.0f}", header.hardware]


def draw_adapting(path: Path) -> None:
    figure = Figure(figsize=(11, 2.9), layout="constrained")
    for axes, game in zip(figure.subplots(1, len(HELD_OUT)), HELD_OUT, strict=True):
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


def page() -> str:
    agents = [training_row(game.title, game, "pretrained") for game in OPEN]
    agents.append(training_row("The generalist", None, "generalist"))
    columns = ["Game", "heuristic", "generalist", "pretrained"]
    others = [row(game.title, other_shares(game)) for game in OTHERS]
    tables = {
        "challenge": Table([*columns, f"pretrained, beam {BEAM}"], [*map(challenge_row, OURS)]),
        "others": Table([*columns, "Can be won"], others),
        "held_out": held_out_table(),
        "training": Table(["Agent", "Rounds x width", "Steps", "Minutes", "Hardware"], agents),
    }
    return PAGE.format(
        version=__version__,
        beam=BEAM,
        positions=CEILING_BUDGET.positions,
        ours="\n".join(map(our_section, OURS)),
        **{name: table.markdown() for name, table in tables.items()},
    )


if __name__ == "__main__":
    for wanted in filter(lambda game: game.name in sys.argv[1:], OURS + OTHERS + HELD_OUT):
        if wanted in OURS:
            print(our_section(wanted), challenge_row(wanted))
        else:
            print(
                row(wanted.title, (other_shares if wanted in OTHERS else held_out_shares)(wanted))
            )
    if not sys.argv[1:]:
        write_atomically(ROOT / "docs" / "benchmark" / "leaderboard.md", page())
        draw_adapting(ROOT / "docs" / "images" / "adapting.png")
