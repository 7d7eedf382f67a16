"""The commands and their flags."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitaire_agents.cli import reports
from solitaire_agents.files import check_writable
from solitaire_env.boards.reader import read_board_file
from solitaire_env.extras import require
from solitaire_env.games.game import find_game

_AGENTS = "random, heuristic, pretrained, a run's folder, a weights file, or module:name"
_DEALS = "A set or a part of one (test, test:hard), a range (1-200), a comma list, or a file."

Game = Annotated[str, Argument(metavar="GAME", help="simple-simon or needle.")]
Agent = Annotated[str, Option(help=f"{_AGENTS}.")]
Seed = Annotated[int, Option(min=0, help="Seeds the random agent.")]
Observation = Annotated[
    str | None, Option(metavar="KIND", help="cards, grid or features. [default: the agent's]")
]
Prune = Annotated[
    bool | None, Option("--prune/--no-prune", help="Mask repeats. [default: the agent's]")
]
Json = Annotated[Path | None, Option("--json", metavar="FILE", help="Write every game here.")]
Board = Annotated[Path | None, Option(metavar="FILE", help="A position, as text.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="A Ray cluster to use, or 'local'.")]


def train(
    game: Game,
    config: Annotated[
        str | None,
        Option(metavar="FILE", help="A recipe, or a shipped one's name. [default: 3min]"),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder. [default: runs/GAME]")
    ] = None,
    steps: Annotated[int | None, Option(help="Train until this many steps in all.")] = None,
    minutes: Annotated[float | None, Option(help="Train until this many minutes in all.")] = None,
    seed: Annotated[int | None, Option(help="Replaces the recipe's seed.")] = None,
    init: Annotated[
        str | None, Option(metavar="AGENT", help="Start from pretrained, a run or a weights file.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
) -> None:
    """Train an agent with PPO."""
    from solitaire_agents.training.launch import train as run_training

    found = find_game(game)
    out = out or Path("runs", found.name)
    try:
        curve = run_training(
            found,
            out,
            config=config,
            steps=steps,
            minutes=minutes,
            seed=seed,
            init=init,
            resume=resume,
        )
    except KeyboardInterrupt:
        print(
            f"Stopped. Go on with: solitaire-env train {game} --out {out} --resume", file=sys.stderr
        )
        raise
    best = max(point.validation_win_rate for point in curve)
    print(f"Trained for {curve[-1].steps:,} steps. The best weights won {best:.1%} in validation.")
    print(f"Evaluate them with: solitaire-env eval {game} --agent {out}")


def evaluate(
    game: Game,
    agent: Agent,
    deals: Annotated[str, Option(help=_DEALS)] = "validation",
    beam: Annotated[
        int | None, Option(metavar="WIDTH", help="Search, guided by a trained agent.")
    ] = None,
    seed: Seed = 0,
    observation: Observation = None,
    prune: Prune = None,
    json: Json = None,
    ray: Ray = None,
) -> None:
    """Let an agent play each deal once, and report how it did."""
    from solitaire_agents.evaluation import evaluator as evaluation

    if json:
        check_writable(json)
    result = evaluation.evaluate(
        agent,
        game,
        deals=deals,
        observation=observation,
        prune=prune,
        beam=beam,
        seed=seed,
        progress=True,
        ray=ray,
    )
    if json:
        result.save(json)
    reports.print_evaluation(result)


def compare(
    results: Annotated[list[Path], Argument(metavar="RESULT.json...", help="From eval --json.")],
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write the tables here.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the win rates here.")] = None,
) -> None:
    """Replay the wins in result files, and compare them deal by deal."""
    from solitaire_agents.evaluation import comparison
    from solitaire_agents.evaluation.results import read_result
    from solitaire_agents.files import write_atomically

    if plot:
        require("plot", "matplotlib")
    for path in filter(None, (markdown, plot)):
        check_writable(path)
        if path.resolve() in map(Path.resolve, results):
            raise ValueError(f"{path} is one of the result files, and would be overwritten")
    read = [read_result(path) for path in results]
    for path, result in zip(results, read, strict=True):
        if result.game != read[0].game:
            raise ValueError(f"{path} is of {result.game}, but {results[0]} is of {read[0].game}")
    tables = [comparison.results_table(read), comparison.pairs_table(read)][: len(read)]
    for table in tables:
        reports.print_table(table)
    if markdown:
        write_atomically(markdown, "\n".join(table.markdown() for table in tables))
    if plot:
        from solitaire_agents.evaluation.plots import plot_win_rates

        plot_win_rates(plot, read)


def solve(
    game: Game,
    deals: Annotated[str | None, Option(help=_DEALS)] = None,
    board: Board = None,
    seconds: Annotated[
        float | None, Option(metavar="PER_DEAL", help="The time budget. [default: 10]")
    ] = None,
    positions: Annotated[
        int | None, Option(metavar="PER_DEAL", help="A budget that is the same on every machine.")
    ] = None,
    megabytes: Annotated[int, Option(metavar="PER_DEAL", help="The memory budget.")] = 1000,
    threads: Annotated[
        int | None, Option(min=1, help="How many deals at once. [default: all cores]")
    ] = None,
    json: Json = None,
    ray: Ray = None,
) -> None:
    """Find a win, or prove that there is none. With --json, a stopped run goes on when repeated."""
    from solitaire_agents.evaluation import verdicts as solving
    from solitaire_agents.search.solver import Budget
    from solitaire_env.deals.lists import read_deals

    found, budget = find_game(game), Budget(seconds, positions, megabytes)
    if json:
        check_writable(json)
    if deals is not None and board is None:
        decisions = solving.solve_deals(found, read_deals(found, deals), budget, json, threads, ray)
    elif board is not None and deals is None and ray is None:
        decisions = solving.solve_board(read_board_file(found, board), budget, json)
    else:
        raise ValueError("give either --deals or --board; --ray goes with --deals")
    reports.print_decisions(decisions)


def watch(
    game: Game,
    agent: Agent,
    deal: Annotated[int, Option(min=1, metavar="N", help="The deal's number.")],
    gif: Annotated[Path | None, Option(metavar="FILE", help="Write a GIF instead.")] = None,
    delay: Annotated[float, Option(min=0, max=60, help="Seconds between moves.")] = 0.4,
    seed: Seed = 0,
    observation: Observation = None,
    prune: Prune = None,
) -> None:
    """Show an agent playing a deal."""
    from solitaire_agents.cli import watching

    if gif:
        check_writable(gif)
    turns, ending = watching.record(find_game(game), agent, deal, observation, prune, seed)
    if gif:
        watching.write_gif(gif, turns, delay)
    else:
        watching.show(turns, delay)
    print(f"Deal {deal}: {reports.ENDINGS[ending]} after {len(turns) - 1} moves.")


def play(
    game: Game,
    deal: Annotated[int | None, Option(min=1, metavar="N", help="[default: a random one]")] = None,
    board: Board = None,
) -> None:
    """Play in the terminal."""
    from solitaire_agents.cli.terminal_game import TerminalGame

    found = find_game(game)
    if deal is not None and board is not None:
        raise ValueError("give --deal or --board, not both")
    TerminalGame(found, read_board_file(found, board) if board else deal).run()


def dataset(
    game: Game,
    agent: Annotated[str, Option(help=f"solver, {_AGENTS}.")] = "solver",
    episodes: Annotated[int, Option(min=1, help="How many games.")] = 1000,
    dataset_id: Annotated[
        str | None, Option("--id", help="Minari's name for it. [default: solitaire/GAME/games-v0]")
    ] = None,
    observation: Annotated[str, Option(metavar="KIND", help="What is stored.")] = "cards",
    reward: Annotated[str, Option(help="score, win or shaped.")] = "score",
    seed: Annotated[int, Option(min=0, max=2**62, help="Episode i has the seed SEED + i.")] = 0,
) -> None:
    """Write games on train deals as a Minari dataset."""
    from solitaire_agents.integrations.minari_datasets import write_dataset

    found = find_game(game)
    name = dataset_id or f"solitaire/{found.name}/games-v0"
    folder = write_dataset(found, agent, episodes, name, observation, reward, seed)
    print(f"Wrote {episodes:,} episodes to {folder}. Open them with minari.load_dataset({name!r}).")
