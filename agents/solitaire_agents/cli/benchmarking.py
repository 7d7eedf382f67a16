"""The command that measures a way of learning."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def benchmark(
    learn: Annotated[str, Argument(metavar="MODULE:NAME", help="Your function learn(task, seed).")],
    out: Annotated[Path, Option(metavar="FOLDER", help="Write a result for each run here.")],
    track: Annotated[str, Option(help="open, or plain: the cards and the score alone.")] = "open",
    name: Annotated[str | None, Option(help="What tables call it. [default: the folder's]")] = None,
    final: Annotated[
        bool, Option("--final", help="Play test deals, once the method is settled.")
    ] = False,
    games: Annotated[
        str | None, Option(metavar="GAME,...", help="For a trial: which games.")
    ] = None,
    seeds: Annotated[int | None, Option(metavar="N", help="For a trial: how many seeds.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="For a trial: a run's budget.")] = None,
    deals: Annotated[int | None, Option(metavar="N", help="For a trial: how many deals.")] = None,
) -> None:
    """Let a method learn four games in a million steps each, and report what it wins.

    A stopped benchmark goes on when repeated.
    """
    from solitaire_agents.methods import running
    from solitaire_agents.policies.importing import import_named

    report = running.benchmark(
        import_named(learn),
        out,
        track=track,
        name=name,
        final=final,
        games=None if games is None else games.replace(",", " ").split(),
        seeds=seeds,
        steps=steps,
        deals=deals,
    )
    print(report)
