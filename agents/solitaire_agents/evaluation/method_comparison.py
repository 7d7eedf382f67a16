"""Setting the folders of the benchmark of methods side by side."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from solitaire_agents.evaluation.evaluator import evaluate
from solitaire_agents.evaluation.intervals import Estimate, interval_over_runs
from solitaire_agents.evaluation.method_runs import Report, figures_of, read_report
from solitaire_agents.evaluation.tables import Table, estimates_table, numbered
from solitaire_env.errors import BadValueError
from solitaire_env.games import GAMES

FIRST_COLUMNS = ["Method", "Score", "95% interval"]

Bar = tuple[str, float, tuple[float, float]]


@dataclass(frozen=True)
class MethodComparison:
    """What `compare` returns for folders of `benchmark`. `str()` of it is what the command prints.

    Attributes:
        reports: The folders' reports, in the order given.
        methods: For each, its `name`, `runs`, `deals`, and its score as `mean` and `ci95`.
        differences: The same for each pair, named `"A - B"`.
    """

    reports: list[Report]
    methods: list[Estimate]
    differences: list[Estimate]

    def markdown(self) -> str:
        """The tables, as Markdown."""
        return "\n".join(table.markdown() for table in self._tables())

    def __str__(self) -> str:
        return "\n".join(map(str, self._tables()))

    def panels(self) -> dict[str, list[Bar]]:
        """For the score and for each game, each method's name, win rate and interval."""
        games: dict[str, str | None] = {"Score": None}
        games |= {GAMES[game].title: game for game in self.reports[0].plan.games}
        named = list(zip(self.methods, self.reports, strict=True))
        return {
            title: [_bar(method.name, report, game) for method, report in named]
            for title, game in games.items()
        }

    def _tables(self) -> list[Table]:
        games = self.reports[0].plan.games
        has_caveats = any(report.caveats for report in self.reports)
        columns = [*FIRST_COLUMNS, *(GAMES[game].title for game in games)]
        columns += ["Track", "Steps", "CPU s"]
        if has_caveats:
            columns.append("Caveat")
        rows = []
        for method, report in zip(self.methods, self.reports, strict=True):
            row = [method.name, *figures_of(report.wins())]
            row += [f"{report.wins(game).mean():.1%}" for game in games]
            row += [report.plan.track, f"{report.steps:,.0f}", f"{report.cpu_seconds:,.0f}"]
            if has_caveats:
                row.append("; ".join(report.caveats) or "-")
            rows.append(row)
        tables = Table(columns, rows), estimates_table("A - B", self.differences, "+.2%")
        return [table for table in tables if table.rows]


def _bar(name: str, report: Report, game: str | None) -> Bar:
    wins = report.wins(game)
    return name, float(wins.mean()), interval_over_runs(wins)


def compare_methods(given: Sequence[Report | Path], against: Sequence[str]) -> MethodComparison:
    reports = [one if isinstance(one, Report) else read_report(one) for one in given]
    for report in reports[1:]:
        _check_alike(reports[0], report)
    reports += [_report_of_agent(agent, reports[0]) for agent in against]
    named = list(zip(numbered([report.name for report in reports]), reports, strict=True))
    methods = [
        Estimate(name, len(report.runs), report.plan.deals, report.score, report.ci95)
        for name, report in named
    ]
    differences = [
        Estimate(
            name=f"{first_name} - {second_name}",
            runs=len(first.runs) + len(second.runs),
            deals=first.plan.deals,
            mean=first.score - second.score,
            ci95=interval_over_runs(first.wins(), second.wins()),
        )
        for (first_name, first), (second_name, second) in itertools.combinations(named, 2)
    ]
    return MethodComparison(reports, methods, differences)


def _check_alike(first: Report, other: Report) -> None:
    def played(report: Report) -> str:
        plan = report.plan
        return f"{plan.deals:,} {plan.deal_set} deals of {', '.join(sorted(plan.games))}"

    if played(first) != played(other):
        raise BadValueError(
            f"their scores cannot be compared: {first.name} played {played(first)}, "
            f"but {other.name} played {played(other)}"
        )


def _report_of_agent(agent: str, like: Report) -> Report:
    """A finished agent, which counts as one run that made no steps."""
    plan = like.plan.model_copy(update={"name": agent, "track": "open", "seeds": [0]})
    results = {game: [evaluate(agent, game, deals=plan.deal_numbers)] for game in plan.games}
    return Report(plan, results)
