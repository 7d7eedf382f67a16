"""Tables that set results side by side."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from solitaire_agents.evaluation.intervals import mcnemar_p, paired_interval
from solitaire_agents.evaluation.results import Evaluation
from solitaire_env.deals.sets import TIERS


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        rule = ["---", *["---:"] * (len(self.columns) - 1)]
        cells = [[cell.replace("|", "\\|") for cell in row] for row in self.rows]
        return "".join(f"| {' | '.join(row)} |\n" for row in (self.columns, rule, *cells))


def labels_of(results: Sequence[Evaluation]) -> list[str]:
    """A name for each result, numbered where two would be the same."""
    names = [one.agent + (f", beam {one.beam}" if one.beam else "") for one in results]
    return [
        f"{name} ({names[: index + 1].count(name)})" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]


def results_table(results: Sequence[Evaluation]) -> Table:
    classes = [
        name for name in ("winnable", *TIERS) if any(name in one.by_class for one in results)
    ]
    rows = []
    for label, result in zip(labels_of(results), results, strict=True):
        tallies = (result.by_class.get(name) for name in classes)
        rows.append(
            [
                label,
                f"beam {result.beam}" if result.beam else "greedy",
                "yes" if result.prune else "no",
                f"{result.wins}/{len(result.games)}",
                f"{result.win_rate:.2%}",
                "{:.2%} to {:.2%}".format(*result.ci95),
                f"{result.moves_per_win:.0f}" if result.moves_per_win else "-",
                *(f"{tally['wins'] / tally['deals']:.2%}" if tally else "-" for tally in tallies),
            ]
        )
    columns = ["Agent", "Search", "Prune", "Won", "Win rate", "95% interval", "Moves per win"]
    return Table([*columns, *(f"Of {name}" for name in classes)], rows)


def pairs_table(results: Sequence[Evaluation]) -> Table:
    """Each pair of results, on the deals that both played."""
    outcomes = [{game["deal"]: game["won"] for game in result.games} for result in results]
    rows = []
    for (a, first), (b, second) in itertools.combinations(
        zip(labels_of(results), outcomes, strict=True), 2
    ):
        shared = first.keys() & second.keys()
        only_a = sum(first[deal] > second[deal] for deal in shared)
        only_b = sum(first[deal] < second[deal] for deal in shared)
        figures = ["-"] * 3
        if shared:
            p = mcnemar_p(only_a, only_b)
            figures = [
                f"{(only_a - only_b) / len(shared):+.2%}",
                "{:+.2%} to {:+.2%}".format(*paired_interval(only_a, only_b, len(shared))),
                f"{p:.3g}" if p > 1e-300 else "<1e-300",
            ]
        rows.append([a, b, str(len(shared)), str(only_a), str(only_b), *figures])
    columns = ["A", "B", "Shared deals", "Only A won", "Only B won", "A - B", "95% interval"]
    return Table([*columns, "McNemar p"], rows)
