"""The arguments and flags that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

SHIPPED = ("random", "heuristic", "pretrained", "generalist")
AGENTS = f"{', '.join(SHIPPED)}, a run's folder, a weights file, or module:name"
DEALS = "A set or a part of one (test, test:hard), a range (1-200), a comma list, or a file."

Game = Annotated[str, Argument(metavar="GAME", help="A name that `games` lists, or a rules file.")]
Agent = Annotated[str | None, Option(help=f"{AGENTS}.")]
Network = Annotated[str | None, Option(metavar="MODULE:NAME", help="A network of your own.")]
Beam = Annotated[int | None, Option(metavar="WIDTH", help="Search, guided by a trained agent.")]
Guesses = Annotated[
    int | None, Option(metavar="N", help="Look ahead in N guesses of the unseen cards.")
]
Simulations = Annotated[
    int | None, Option(metavar="N", help="Play by a tree search of N nodes a move.")
]
Sample = Annotated[bool, Option("--sample", help="Draw each move from the agent's probabilities.")]
Seed = Annotated[int, Option(min=0, help="Seeds the random agent, --sample and the searches.")]
Observation = Annotated[
    str | None,
    Option(metavar="KIND", help="cards, grid, features, moves or text. [default: the agent's]"),
]
Prune = Annotated[
    bool | None,
    Option(
        "--prune/--no-prune",
        help="Mask moves that repeat a position. [default: while another is left]",
    ),
]
Json = Annotated[Path | None, Option("--json", metavar="FILE", help="Write every game here.")]
Board = Annotated[
    Path | None, Option(metavar="FILE", help="A position, as text; - is standard input.")
]
Threads = Annotated[int | None, Option(min=1, help="How many deals at once. [default: all cores]")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="A Ray cluster to use, or 'local'.")]


def module_files(*names: str | None) -> list[Path]:
    """Where each `module:name` would be, if it is in the current folder."""
    modules = (name.partition(":")[0] for name in names if name and ":" in name)
    return [Path(module.replace(".", "/") + ".py") for module in modules]
