"""Setting results side by side, with the runs of one method taken together."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.evaluation.evaluator import evaluate
from solitaire_agents.evaluation.intervals import (
    Estimate,
    interval_over_runs,
    mcnemar_p,
    paired_interval,
)
from solitaire_agents.evaluation.method_comparison import (
    FIRST_COLUMNS,
    Bar,
    MethodComparison,
    compare_methods,
)
from solitaire_agents.evaluation.method_runs import Report
from solitaire_agents.evaluation.results import (
    NOT_STATED,
    Evaluation,
    asking_of,
    caveats_of,
    game_of,
    pruning_of,
    search_of,
    start_of,
)
from solitaire_agents.evaluation.tables import Table, estimates_table, numbered
from solitaire_agents.files import Output
from solitaire_agents.policies.policy import GREEDY, NO_SEARCH, Pruning
from solitaire_env.deals import TIERS
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.files import read_text

_PLAIN_SEARCHES = (GREEDY, NO_SEARCH, NOT_STATED)
_PRUNING_NOTES = {Pruning.ALWAYS: "", Pruning.NEVER: "no pruning", Pruning.AUTO: "auto pruning"}
_COLUMNS = ["Agent", "Search", "Prune", "Won", "Win rate", "95% interval", "Moves per win"]


def _holds_our_tables(path: Path) -> bool:
    text = read_text(path, 2**24)
    is_tables = all(line[:1] in ("|", "") for line in text.splitlines())
    headings = tuple(f"| {' | '.join(columns)} |" for columns in (_COLUMNS, FIRST_COLUMNS))
    return is_tables and text.startswith(headings)


MARKDOWN = Output("Markdown", _holds_our_tables)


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
        tables = [results_table(self.results)]
        methods = _by_method(self.results)
        paired = self.results
        if any(len(runs) > 1 for runs in methods.values()):
            tables += [estimates_table("Method", self.methods, ".2%")]
            tables += [estimates_table("A - B", self.differences, "+.2%")]
            if len(methods) > 1:  # a test of two single runs would take luck for a better method
                paired = [runs[0] for runs in methods.values() if len(runs) == 1]
        return [table for table in (*tables, _pairs_table(paired)) if table.rows]


def compare(
    results: Iterable[Evaluation | Report | str | Path], against: Iterable[str] = ()
) -> Comparison | MethodComparison:
    """Compare results, or else folders of `benchmark`, as `solitaire-env compare` does.

    Args:
        results: Results or their files; or reports of `benchmark`, or their folders.
            Results that were given one `name`, and have one search, pruning and way of asking,
            are runs of a method. Of two that played their shared deals move for move alike, only
            the larger counts.
        against: Agents, such as `"pretrained"`, that first play the same deals.

    Returns:
        The methods' win rates and their differences, with intervals.
    """
    if isinstance(results, str | Path | Evaluation | Report):
        raise BadTypeError("compare takes a list of results, or of their files")
    agents = [against] if isinstance(against, str) else list(against)
    given = [one if isinstance(one, Evaluation | Report) else Path(one) for one in results]
    folders = [
        one for one in given if isinstance(one, Report) or (isinstance(one, Path) and one.is_dir())
    ]
    files = [one for one in given if not isinstance(one, Report) and one not in folders]
    if folders and files:
        raise BadValueError("compare takes either results or folders of `benchmark`, not both")
    return compare_methods(folders, agents) if folders else _compare_results(files, agents)


def _compare_results(given: list[Evaluation | Path], against: list[str]) -> Comparison:
    read = _read_all(given)
    read += _played_against(read, against)
    methods = _by_method(read)
    estimates = [_estimate(name, runs) for name, runs in methods.items()]
    differences = [
        _estimate(f"{first} - {second}", methods[first], methods[second])
        for first, second in itertools.combinations(methods, 2)
    ]
    return Comparison(read, list(filter(None, estimates)), list(filter(None, differences)))


def panels_of(compared: Comparison | MethodComparison) -> dict[str, list[Bar]]:
    """What to draw, under each title."""
    if isinstance(compared, MethodComparison):
        return compared.panels()
    return {game_of(compared.results[0]).title: bars_of(compared)}


def bars_of(compared: Comparison) -> list[Bar]:
    """A bar for each method; or for each of its runs, if no deal was played by all of them."""
    estimates = {one.name: one for one in compared.methods}
    bars = []
    for name, runs in _by_method(compared.results).items():
        if name in estimates:
            bars.append((name, estimates[name].mean, estimates[name].ci95))
        else:
            bars += [(f"{name} ({at})", run.win_rate, run.ci95) for at, run in enumerate(runs, 1)]
    return bars


def _read_all(given: list[Evaluation | Path]) -> list[Evaluation]:
    results = [one if isinstance(one, Evaluation) else Evaluation.load(one) for one in given]
    if not results:
        raise BadValueError("there are no results to compare")
    for source, result in zip(given, results, strict=True):
        name = result.agent if isinstance(source, Evaluation) else source
        game_of(results[0]).check_same(game_of(result), f"{name} is of")
    return results


def _played_against(results: list[Evaluation], agents: list[str]) -> list[Evaluation]:
    """Each agent's results on the same starts, with each pruning that the others had."""
    records = [record for result in results for record in result.games]
    deals = [one["deal"] for one in records if "board" not in one]
    starts: dict[str, Any] = {"deals": deals}
    if not deals:
        starts = {"boards": [one["board"] for one in records]}
    return [
        evaluate(agent, game_of(results[0]), prune=pruning.argument, **starts)
        for agent in agents
        for pruning in dict.fromkeys(map(pruning_of, results))
    ]


def _base_names(results: Sequence[Evaluation]) -> list[str]:
    """Each result's name and search, and whatever else sets it apart from others of that name."""
    names = [
        one.agent if search_of(one) in _PLAIN_SEARCHES else f"{one.agent}, {search_of(one)}"
        for one in results
    ]
    prunings = [_PRUNING_NOTES[pruning_of(one)] for one in results]
    askings = [asking_of(one) for one in results]
    for traits in prunings, askings:
        kinds = Counter(name for name, _ in set(zip(names, traits, strict=True)))
        names = [
            f"{name}, {trait}" if trait and kinds[name] > 1 else name
            for name, trait in zip(names, traits, strict=True)
        ]
    return names


def _by_method(results: Sequence[Evaluation]) -> dict[str, list[Evaluation]]:
    """The runs of each method. Results share a method only if the user named them alike."""
    names = _base_names(results)
    captions = captions_of(results)
    distinct = _distinct_runs(results, names)
    methods: dict[str, list[Evaluation]] = {}
    for index in distinct:
        has_namesake = any(names[other] == names[index] for other in distinct if other != index)
        stands_alone = results[index].unnamed and has_namesake
        method = captions[index] if stands_alone else names[index]
        methods.setdefault(method, []).append(results[index])
    return methods


def _distinct_runs(results: Sequence[Evaluation], names: list[str]) -> list[int]:
    """The indices of the results that count. Of two that are one run, that is the larger."""

    def rank(index: int) -> tuple[Any, ...]:
        games = results[index].games
        return -len(games), bool(results[index].unnamed), min(str(start_of(one)) for one in games)

    kept: list[int] = []
    for index in sorted(range(len(results)), key=rank):
        namesakes = (results[other] for other in kept if names[other] == names[index])
        if not any(_is_same_run(results[index], other) for other in namesakes):
            kept.append(index)
    return sorted(kept)


def _is_same_run(first: Evaluation, second: Evaluation) -> bool:
    """A file may leave out the moves of its lost games, so only moves that both hold can differ."""
    games = {start_of(one): one for one in first.games}
    pairs = [(games[start_of(one)], one) for one in second.games if start_of(one) in games]
    return bool(pairs) and all(
        a["won"] == b["won"] and (a["moves"] == b["moves"] or not (a["moves"] and b["moves"]))
        for a, b in pairs
    )


def captions_of(results: Sequence[Evaluation]) -> list[str]:
    """A name for each result, numbered where two would be the same."""
    return numbered(_base_names(results))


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
    runs, deals = wins.shape
    if not deals:
        return None
    ours = wins[: len(first)]
    if not second:
        interval = interval_over_runs(ours) if runs > 1 else first[0].ci95
        return Estimate(name, runs, deals, float(ours.mean()), interval)
    theirs = wins[len(first) :]
    if runs > 2:
        interval = interval_over_runs(ours, theirs)
    else:
        interval = paired_interval(*_split(wins), deals)
    return Estimate(name, runs, deals, float(ours.mean() - theirs.mean()), interval)


def results_table(results: Sequence[Evaluation]) -> Table:
    """A row for each result. A column that no result has anything for is left out."""
    rows = [
        [
            caption,
            search_of(result),
            pruning_of(result).value,
            f"{result.wins}/{len(result.games)}",
            f"{result.win_rate:.2%}",
            "{:.2%} to {:.2%}".format(*result.ci95),
            f"{result.moves_per_win:.0f}" if result.moves_per_win else "-",
        ]
        for caption, result in zip(captions_of(results), results, strict=True)
    ]
    winnable = "Of winnable (thoughtful)" if game_of(results[0]).has_unseen else "Of winnable"
    optional = {
        winnable: [_share_of("winnable", one) for one in results],
        **{f"Of {tier}": [_share_of(tier, one) for one in results] for tier in TIERS},
        "Asked with": [asking_of(one) for one in results],
        "Caveat": ["; ".join(caveats_of(one)) for one in results],
    }
    shown = {heading: cells for heading, cells in optional.items() if any(cells)}
    for index, row in enumerate(rows):
        row += [cells[index] or "-" for cells in shown.values()]
    return Table([*_COLUMNS, *shown], rows)


def _share_of(part: str, result: Evaluation) -> str:
    tally = result.by_class.get(part)
    return f"{tally['wins'] / tally['deals']:.2%}" if tally else ""


def _pairs_table(results: Sequence[Evaluation]) -> Table:
    """Each pair of results, on the deals that both played."""
    captioned = zip(captions_of(results), results, strict=True)
    rows = [
        [first_caption, second_caption, *_pair_figures(first, second)]
        for (first_caption, first), (second_caption, second) in itertools.combinations(captioned, 2)
    ]
    columns = ["A", "B", "Shared deals", "Only A won", "Only B won", "A - B", "95% interval"]
    return Table([*columns, "McNemar p"], rows)


def _pair_figures(first: Evaluation, second: Evaluation) -> list[str]:
    wins = _shared_wins([first, second])
    shared = wins.shape[1]
    only_first, only_second = _split(wins)
    counts = [str(shared), str(only_first), str(only_second)]
    if not shared:
        return [*counts, "-", "-", "-"]
    p = mcnemar_p(only_first, only_second)
    return [
        *counts,
        f"{(only_first - only_second) / shared:+.2%}",
        "{:+.2%} to {:+.2%}".format(*paired_interval(only_first, only_second, shared)),
        f"{p:.3g}" if p > 1e-300 else "under 1e-300",
    ]
