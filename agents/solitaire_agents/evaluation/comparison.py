"""Setting results side by side, with the runs of one method taken together."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.evaluator import evaluate
from solitaire_agents.evaluation.intervals import interval_over_runs, mcnemar_p, paired_interval
from solitaire_agents.evaluation.results import (
    NOT_STATED,
    Evaluation,
    asking_of,
    game_of,
    pruning_of,
    search_of,
    start_of,
)
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.files import Output
from solitaire_agents.policies.policy import GREEDY, NO_SEARCH
from solitaire_env.deals import TIERS
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.files import read_text

PRUNING = {True: "yes", False: "no", None: "auto"}
_COLUMNS = ["Agent", "Search", "Prune", "Won", "Win rate", "95% interval", "Moves per win"]


def _holds_our_tables(path: Path) -> bool:
    text = read_text(path, 2**24)
    is_tables = all(line[:1] in ("|", "") for line in text.splitlines())
    return is_tables and text.startswith(f"| {' | '.join(_COLUMNS)} |")


MARKDOWN = Output("Markdown", _holds_our_tables)


class Estimate(NamedTuple):
    """A method's win rate, or one method's less another's, on the deals that all runs played."""

    name: str
    runs: int
    deals: int
    mean: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns. `str()` of it is what the command prints.

    Attributes:
        results: The results, in the order given.
        methods: For each method, its `name`, `runs`, `deals`, `mean` and `ci95`.
        differences: The same for each pair of methods that share deals, named `"A - B"`.
    """

    results: list[Evaluation]
    methods: list[Estimate]
    differences: list[Estimate]

    def markdown(self) -> str:
        """The tables, as Markdown."""
        return "\n".join(table.markdown() for table in self._tables())

    def __str__(self) -> str:
        return "\n".join(map(str, self._tables()))

    def _tables(self) -> list[Table]:
        tables, methods = [results_table(self.results)], _by_method(self.results)
        paired = self.results
        if any(len(runs) > 1 for runs in methods.values()):
            tables += [_estimates_table("Method", self.methods, ".2%")]
            tables += [_estimates_table("A - B", self.differences, "+.2%")]
            if len(methods) > 1:  # a test of two single runs would take luck for a better method
                paired = [runs[0] for runs in methods.values() if len(runs) == 1]
        return [table for table in (*tables, _pairs_table(paired)) if table.rows]


def compare(results: Iterable[Evaluation | str | Path], against: Iterable[str] = ()) -> Comparison:
    """Compare results, or their files, as `solitaire-env compare` does.

    Args:
        results: Those with one agent name, search, pruning and way of asking are runs of a method.
            Two that played their shared deals move for move alike are one run.
        against: Agents, such as `"pretrained"`, that first play the same deals.

    Returns:
        The methods' win rates and their differences, with intervals.
    """
    if isinstance(results, str | Path | Evaluation):
        raise BadTypeError("compare takes a list of results, or of their files")
    given = list(results)
    read = [one if isinstance(one, Evaluation) else Evaluation.load(one) for one in given]
    if not read:
        raise BadValueError("there are no results to compare")
    for source, result in zip(given, read, strict=True):
        name = result.agent if isinstance(source, Evaluation) else source
        game_of(read[0]).check_same(game_of(result), f"{name} is of")
    games = [record for result in read for record in result.games]
    deals = [one["deal"] for one in games if "board" not in one]
    starts: dict[str, Any] = (
        {"deals": deals} if deals else {"boards": [one["board"] for one in games]}
    )
    prunings = dict.fromkeys(map(pruning_of, read))
    for agent, prune in itertools.product(
        [against] if isinstance(against, str) else against, prunings
    ):
        read.append(evaluate(agent, game_of(read[0]), prune=prune, **starts))
    methods = _by_method(read)
    pairs = ((f"{a} - {b}", methods[a], methods[b]) for a, b in itertools.combinations(methods, 2))
    estimates = [_estimate(name, runs) for name, runs in methods.items()]
    differences = list(itertools.starmap(_estimate, pairs))
    return Comparison(read, list(filter(None, estimates)), list(filter(None, differences)))


def _method_names(results: Sequence[Evaluation]) -> list[str]:
    names = [
        one.agent + f", {search_of(one)}" * (search_of(one) not in (GREEDY, NO_SEARCH, NOT_STATED))
        for one in results
    ]
    # What else sets two results of one name apart is added to the name.
    notes = {True: "", False: "no pruning", None: "auto pruning"}
    for traits in [notes[pruning_of(one)] for one in results], [*map(asking_of, results)]:
        kinds = Counter(name for name, _ in {*zip(names, traits, strict=True)})
        names = [
            f"{name}, {trait}" if trait and kinds[name] > 1 else name
            for name, trait in zip(names, traits, strict=True)
        ]
    return names


def _by_method(results: Sequence[Evaluation]) -> dict[str, list[Evaluation]]:
    methods: dict[str, list[Evaluation]] = {}
    for name, result in zip(_method_names(results), results, strict=True):
        runs = methods.setdefault(name, [])
        if not any(_is_same_run(result, run) for run in runs):
            runs.append(result)
    return methods


def _is_same_run(first: Evaluation, second: Evaluation) -> bool:
    """A file may leave out the moves of its lost games, so only moves that both hold can differ."""
    games = {start_of(one): one for one in first.games}
    pairs = [(games[start_of(one)], one) for one in second.games if start_of(one) in games]
    return bool(pairs) and all(
        a["won"] == b["won"] and (a["moves"] == b["moves"] or not (a["moves"] and b["moves"]))
        for a, b in pairs
    )


def labels_of(results: Sequence[Evaluation]) -> list[str]:
    """A name for each result, numbered where two would be the same."""
    names = _method_names(results)
    return [
        f"{name} ({names[: index + 1].count(name)})" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]


def _shared_wins(results: Sequence[Evaluation]) -> NDArray[np.float64]:
    """A row for each result, and a column for each deal that all of them played."""
    outcomes = [{start_of(game): game["won"] for game in result.games} for result in results]
    shared = [start for start in outcomes[0] if all(start in other for other in outcomes)]
    return np.array([[won[start] for start in shared] for won in outcomes], np.float64)


def _split(wins: NDArray[np.float64]) -> tuple[int, int]:
    """How many deals only the first of two rows won, and how many only the second."""
    return int((wins[0] > wins[1]).sum()), int((wins[0] < wins[1]).sum())


def _estimate(
    name: str, first: list[Evaluation], second: Sequence[Evaluation] = ()
) -> Estimate | None:
    wins = _shared_wins([*first, *second])
    (runs, deals), ours, theirs = wins.shape, wins[: len(first)], wins[len(first) :]
    if not deals:
        return None
    if not second:
        interval = interval_over_runs(ours) if runs > 1 else first[0].ci95
        return Estimate(name, runs, deals, float(ours.mean()), interval)
    interval = (
        interval_over_runs(ours, theirs) if runs > 2 else paired_interval(*_split(wins), deals)
    )
    return Estimate(name, runs, deals, float(ours.mean() - theirs.mean()), interval)


def results_table(results: Sequence[Evaluation]) -> Table:
    classes = [
        name for name in ("winnable", *TIERS) if any(name in one.by_class for one in results)
    ]
    rows, has_text = [], any(map(asking_of, results))
    for label, result in zip(labels_of(results), results, strict=True):
        tallies = (result.by_class.get(name) for name in classes)
        rows.append(
            [
                label,
                search_of(result),
                PRUNING[pruning_of(result)],
                f"{result.wins}/{len(result.games)}",
                f"{result.win_rate:.2%}",
                "{:.2%} to {:.2%}".format(*result.ci95),
                f"{result.moves_per_win:.0f}" if result.moves_per_win else "-",
                *(f"{tally['wins'] / tally['deals']:.2%}" if tally else "-" for tally in tallies),
                *[asking_of(result) or "-"] * has_text,
            ]
        )
    sight = " (thoughtful)" * game_of(results[0]).has_unseen
    shares = (f"Of {name}{sight * (name == 'winnable')}" for name in classes)
    return Table([*_COLUMNS, *shares, *["Asked with"] * has_text], rows)


def _estimates_table(heading: str, estimates: Sequence[Estimate], form: str) -> Table:
    rows = [
        [name, str(runs), str(deals), f"{mean:{form}}", f"{low:{form}} to {high:{form}}"]
        for name, runs, deals, mean, (low, high) in estimates
    ]
    return Table(
        [heading, "Runs", "Shared deals", "Mean", "95% interval over runs and deals"], rows
    )


def _pairs_table(results: Sequence[Evaluation]) -> Table:
    """Each pair of results, on the deals that both played."""
    rows = []
    for (a, first), (b, second) in itertools.combinations(
        zip(labels_of(results), results, strict=True), 2
    ):
        wins = _shared_wins([first, second])
        (only_a, only_b), shared, figures = _split(wins), wins.shape[1], ["-"] * 3
        if shared:
            p = mcnemar_p(only_a, only_b)
            figures = [
                f"{(only_a - only_b) / shared:+.2%}",
                "{:+.2%} to {:+.2%}".format(*paired_interval(only_a, only_b, shared)),
                f"{p:.3g}" if p > 1e-300 else "under 1e-300",
            ]
        rows.append([a, b, str(shared), str(only_a), str(only_b), *figures])
    columns = ["A", "B", "Shared deals", "Only A won", "Only B won", "A - B", "95% interval"]
    return Table([*columns, "McNemar p"], rows)
