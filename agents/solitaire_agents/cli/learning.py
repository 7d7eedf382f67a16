"""The commands that make agents, and data to learn from."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from solitaire_agents.cli import flags, reports
from solitaire_agents.files import check_outputs
from solitaire_env.games import find_game
from solitaire_env.runtime.threads import usable_cores
from solitaire_env.text import printable


def train(
    game: Annotated[
        str, Argument(metavar="GAME", help="A name that `games` lists, a rules file, or mix.")
    ],
    config: Annotated[
        str | None,
        Option(metavar="FILE", help="A recipe, or a shipped one's name. [default: 3min]"),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a key of the recipe. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder. [default: runs/GAME]")
    ] = None,
    steps: Annotated[int | None, Option(help="Train until this many steps in all.")] = None,
    minutes: Annotated[float | None, Option(help="Train until this many minutes in all.")] = None,
    seed: Annotated[int | None, Option(help="Replaces the recipe's seed.")] = None,
    init: Annotated[
        str | None,
        Option(metavar="AGENT", help="Start from pretrained, generalist, a run or a weights file."),
    ] = None,
    network: flags.Network = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on from the last checkpoint, if there is one.")
    ] = False,
    workers: Annotated[
        int | None, Option(metavar="N", help="How many processes. [default: on Linux, up to 4]")
    ] = None,
) -> None:
    """Train an agent with PPO."""
    from solitaire_agents.networks.header import MIX
    from solitaire_agents.training import launch
    from solitaire_agents.training.recipes.recipe import read_setting

    out = out or Path("runs", MIX if game == MIX else find_game(game).slug)
    changes = dict(map(read_setting, settings or []))
    try:
        run = launch.train(
            game,
            out,
            config=config,
            settings=changes,
            steps=steps,
            minutes=minutes,
            seed=seed,
            init=init,
            resume=resume,
            network=network,
            workers=workers,
        )
    except (KeyboardInterrupt, SystemExit):
        again = shlex.join([*sys.argv[1:], *([] if resume else ["--resume"])])
        print(f"Stopped. Go on with: solitaire-env {again}", file=sys.stderr)
        raise
    if os.environ.get("RANK", "0") != "0" and "TORCHELASTIC_RUN_ID" in os.environ:
        return  # the first worker has the run's folder, and reports
    print(reports.training(run))
    own = ["--network", network] if network else []
    command = shlex.join(["eval", "GAME" if game == MIX else game, "--agent", str(out), *own])
    print(f"Evaluate them with: solitaire-env {command}")


def dataset(
    game: flags.Game,
    agent: Annotated[str, Option(help=f"solver, {flags.AGENTS}.")] = "solver",
    episodes: Annotated[int, Option(min=1, help="How many games.")] = 1000,
    dataset_id: Annotated[
        str | None, Option("--id", help="Minari's name for it. [default: solitaire/GAME/games-v0]")
    ] = None,
    observation: Annotated[str, Option(metavar="KIND", help="What is stored.")] = "cards",
    reward: Annotated[str, Option(help="score, win or shaped.")] = "score",
    seed: Annotated[
        int,
        Option(
            min=0,
            max=2**62,
            help="Episode i has the seed SEED + i. The solver skips deals that it loses.",
        ),
    ] = 0,
    network: flags.Network = None,
) -> None:
    """Write games on train deals as a Minari dataset."""
    from solitaire_agents.integrations.minari_datasets import write_dataset

    found = find_game(game)
    name = dataset_id or f"solitaire/{found.slug}/games-v0"
    folder = write_dataset(found, agent, episodes, name, observation, reward, seed, network)
    print(f"Wrote {episodes:,} episodes to {folder}. Open them with minari.load_dataset({name!r}).")


def puzzles(
    game: flags.Game,
    count: Annotated[int, Option(min=1, max=1_000_000, metavar="N", help="How many puzzles.")],
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="Write a line for each here.")],
    deals: Annotated[str, Option(help=flags.DEALS)] = "train",
    seed: Annotated[int, Option(min=0, help="The same seed gives the same file.")] = 0,
    threads: flags.Threads = None,
) -> None:
    """Find positions in which every move is proved to keep the win, or to lose it.

    A stopped run goes on when repeated.
    """
    from solitaire_agents.evaluation.journal import journal_path, open_journal
    from solitaire_agents.puzzles.lines import PUZZLES, with_prompt, write_puzzles
    from solitaire_agents.puzzles.making import make_puzzles

    found = find_game(game)
    check_outputs({PUZZLES: out}, [game, deals])
    with open_journal(journal_path(out)) as journal:
        made = make_puzzles(found, count, deals, seed, threads or usable_cores(), journal)
        write_puzzles(out, map(with_prompt, made))
    print(printable(f"Wrote {count:,} puzzles of {found.title} to {out}"))
