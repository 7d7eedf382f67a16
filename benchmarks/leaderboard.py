"""Evaluate the shipped agents, and write docs/benchmark/leaderboard.md from the result files.

Usage: leaderboard.py [GAME ...]; given games, it only evaluates those. Results are kept in
runs/leaderboard and used again, so a stopped script goes on. Delete them when an agent changes.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from solitaire_agents import Evaluation, evaluate, train
from solitaire_agents.evaluation.comparison import results_table
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.evaluation.verdicts import solve_deals
from solitaire_agents.networks.weights import read_any_weights, weights_path
from solitaire_agents.search.solver import Budget
from solitaire_env.deals import known_deals
from solitaire_env.files import write_atomically
from solitaire_env.games import GAMES, Game, find_game

ROOT = Path(__file__).parents[1]
WORK = ROOT / "runs" / "leaderboard"
OURS, OTHERS = list(GAMES.values())[:2], list(GAMES.values())[2:]
HELD_OUT = [find_game(path) for path in sorted((ROOT / "benchmarks" / "held_out").glob("*.toml"))]
FIRST, BEAM, CEILING_BUDGET = range(1, 1001), 32, Budget(positions=300_000)

PAGE = f"""# Leaderboard

`python benchmarks/leaderboard.py` writes this page. Every agent plays each deal once, and every win
is replayed. *Greedy* is one network call a move, with no look-ahead or restarts. *Sampled* draws
each move. *Beam {BEAM}* is [search](../guides/search.md#beam-search), which scores up to {BEAM}
positions a move. To set your own policy beside these, see
[Evaluation](../guides/evaluation.md#comparing-results).

Our two games are played on all 10,000 `test` deals. The last columns are shares of the
[deals known to be winnable, and of each tier](deals.md). The rows without
[pruning](../guides/environments.md#pruning) are the fair ones for a method with the plain mask,
and `sparse` for one that learns from [the game's own reward](../guides/own-reward.md).
"""


def result(game: Game, agent: str, deals: Any = "test", **options: Any) -> Evaluation:
    options = {"prune": True} | options
    path = WORK / game.name / f"{'-'.join(map(str, [agent, *sum(options.items(), ())]))}.json"
    if not path.exists():
        source = trained(game, agent) if agent in ("sparse", "specialist") else agent
        evaluate(source, game, deals=deals, name=agent, progress=True, **options).save(path)
    return Evaluation.load(path)


def trained(game: Game, agent: str) -> Path:
    """A million steps of the recipe `sparse`, or of the default one."""
    folder, config = WORK / game.name / agent, "sparse" if agent == "sparse" else "3min"
    if not (folder / "best.safetensors").exists():
        train(
            game,
            folder,
            config=config,
            steps=10**6,
            settings={"threads": 1},
            resume=folder.exists(),
        )
    return folder


def our_section(game: Game) -> str:
    results = [result(game, agent) for agent in ("random", "heuristic", "generalist")]
    results += [result(game, "sparse")] if game.foundation == "suit" else []
    results += [
        result(game, "pretrained", prune=False),
        result(game, "pretrained", prune=False, sample=True),
        result(game, "pretrained", sample=True),
        result(game, "pretrained"),
        result(game, "pretrained", beam=BEAM),
    ]
    table = results_table(results)
    rows = [[one.agent, *row[1:]] for one, row in zip(results, table.rows, strict=True)]
    return f"## {game.title}\n\n{Table(table.columns, rows).markdown()}"


def rate(game: Game, agent: str, deals: Any = FIRST, **options: Any) -> str:
    return f"{result(game, agent, deals, **options).win_rate:.1%}"


def ceiling(verdicts: list[str]) -> str:
    counts = Counter(verdicts)
    low, high = counts["winnable"], counts["winnable"] + counts["unknown"]
    return " to ".join(f"{count / len(verdicts):.1%}" for count in sorted({low, high}))


def other_row(game: Game) -> list[str]:
    rates = [rate(game, "heuristic"), rate(game, "generalist"), rate(game, "pretrained", "test")]
    winnable = ceiling([known_deals(game)[deal].verdict for deal in FIRST])
    return [game.title, *rates, winnable]


def held_out_row(game: Game) -> list[str]:
    path = WORK / game.name / "verdicts.json"
    if not path.exists():
        solve_deals(game, FIRST, CEILING_BUDGET, path)
    verdicts = [one["verdict"] for one in json.loads(path.read_text())["games"]]
    return [
        game.title,
        *(rate(game, agent) for agent in ("heuristic", "generalist")),
        ceiling(verdicts),
    ]


def training_row(label: str, game: Game | None, agent: str) -> list[str]:
    header = read_any_weights(weights_path(game, agent)).header
    steps, seconds = header.total_training()
    shape = f"{header.network.rounds} x {header.network.width}"
    return [label, shape, f"{steps:,}", f"{seconds / 60:.0f}", header.hardware]


def page() -> str:
    others = Table(
        ["Game", "heuristic", "generalist", "pretrained", "Can be won"], [*map(other_row, OTHERS)]
    )
    held_out = Table(
        ["Game", "heuristic", "generalist", "Can be won"], [*map(held_out_row, HELD_OUT)]
    )
    agents = [training_row(game.title, game, "pretrained") for game in GAMES.values()]
    agents.append(training_row("The generalist", None, "generalist"))
    training = Table(["Agent", "Rounds x width", "Steps", "Minutes", "Hardware"], agents)
    return f"""{PAGE}
{"".join(our_section(game) + chr(10) for game in OURS)}## The other games

Greedy, with pruning. `pretrained` plays all 10,000 `test` deals; the other columns are of the first
1,000. *Can be won* counts the solver's unknown deals as lost, and then as won.

{others.markdown()}
## Games that the generalist never met

The same, on the first 1,000 `test` deals of the games in `benchmarks/held_out/`, which took no part
in its training or tuning. The solver had {CEILING_BUDGET.positions:,} positions a deal.

{held_out.markdown()}
## How the shipped agents were trained

All learned by PPO alone, from the shaped reward, with the
[shipped recipes](../reference/recipes.md).
The other games' agents started from the generalist, whose training is counted in theirs. Minutes
are by the wall clock, on a core that other work shared at times.

{training.markdown()}"""


if __name__ == "__main__":
    for wanted in OURS + OTHERS + HELD_OUT:
        if wanted.name in sys.argv[1:]:
            print(
                (
                    our_section
                    if wanted in OURS
                    else other_row
                    if wanted in OTHERS
                    else held_out_row
                )(wanted)
            )
    if not sys.argv[1:]:
        write_atomically(ROOT / "docs" / "benchmark" / "leaderboard.md", page())
