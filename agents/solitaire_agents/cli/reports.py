"""What the commands print."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from solitaire_env.engine.episode import NO_DEAL

if TYPE_CHECKING:
    from solitaire_agents.evaluation.comparison import Table
    from solitaire_agents.evaluation.results import Evaluation
    from solitaire_agents.evaluation.verdicts import Decision

ENDINGS = {
    "won": "won",
    "dead_end": "no move left",
    "move_limit": "move limit reached",
    "illegal_move": "illegal move",
}
_MOST_LISTED = 20


def print_evaluation(result: Evaluation) -> None:
    search = f"beam {result.beam}" if result.beam else "greedy"
    interval = "{:.2%} to {:.2%}".format(*result.ci95)
    losses = ", ".join(f"{count:,} {ENDINGS[ending]}" for ending, count in result.losses.items())
    lines = {
        "Agent": f"{result.agent} on {result.game}, {search}",
        "Options": f"observation={result.observation}, prune={result.prune}, seed={result.seed}",
        "Win rate": f"{_share(result.wins, len(result.games))}, 95% interval {interval}",
        **{f"  of {name}": _share(**tally) for name, tally in result.by_class.items()},
        "Mean score": f"{result.mean_score:.2f}",
        "Moves per win": f"{result.moves_per_win:.1f}" if result.moves_per_win else "-",
        "Losses": losses or "none",
    }
    for label, text in lines.items():
        print(f"{label:<15}{text}")


def _share(wins: int, deals: int) -> str:
    return f"{wins / deals:.2%} ({wins:,} of {deals:,})"


def print_decisions(decisions: list[Decision]) -> None:
    from solitaire_agents.evaluation.verdicts import describe_verdicts

    for decision in decisions if len(decisions) <= _MOST_LISTED else ():
        name = "The board" if decision["deal"] == NO_DEAL else f"Deal {decision['deal']}"
        length = f" in {len(decision['moves'])} moves" if decision["moves"] else ""
        print(f"{name} is {decision['verdict']}{length}.")
    if len(decisions) > 1:
        print(describe_verdicts(Counter(decision["verdict"] for decision in decisions)))
    elif decisions[0]["moves"]:
        print(" ".join(decisions[0]["moves"]))


def print_table(table: Table) -> None:
    """In plain columns, never cut to the width of the terminal."""
    widths = [max(map(len, cells)) for cells in zip(table.columns, *table.rows, strict=True)]
    for first, *rest in (table.columns, ["-" * width for width in widths], *table.rows):
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")
    print()
