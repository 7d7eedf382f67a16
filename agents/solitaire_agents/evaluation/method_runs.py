"""The folder that the benchmark of methods writes: a plan, and a result for each of its runs."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from solitaire_agents.evaluation.intervals import interval_over_runs
from solitaire_agents.evaluation.results import Evaluation, caveats_of, game_of, read_result
from solitaire_agents.evaluation.tables import Table
from solitaire_agents.files import describe, read_document
from solitaire_env.deals import DEAL_SETS
from solitaire_env.errors import BadValueError
from solitaire_env.files import check_version
from solitaire_env.games import GAMES as SHIPPED_GAMES
from solitaire_env.text import printable

FORMAT_VERSION = 1
PLAN_NAME = "benchmark.json"

GAMES = ("simple-simon", "needle", "seahaven-towers", "klondike")
SEEDS = (0, 1, 2)
STEPS = 1_000_000
DEALS = 2_000

Track = Literal["open", "plain"]
TRACKS: tuple[Track, ...] = get_args(Track)
PLAIN_OPTIONS = {"observation": ("cards", "grid"), "reward": ("score", "win")}


def most_steps(budget: int) -> int:
    return budget + budget // 20


class Plan(BaseModel):
    """What was asked for. The manual's page on files explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    format_version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=255)]
    learn: str
    track: Track
    final: bool
    games: Annotated[list[str], Field(min_length=1)]
    seeds: Annotated[
        list[Annotated[int, Field(ge=0, lt=2**63)]], Field(min_length=1, max_length=100)
    ]
    steps: Annotated[int, Field(ge=1, lt=2**48)]
    deals: Annotated[int, Field(ge=1, le=DEALS)]

    @field_validator("games", "seeds")
    @classmethod
    def _check_distinct(cls, listed: list[Any]) -> list[Any]:
        if len(set(listed)) < len(listed):
            raise ValueError("give each only once")
        return listed

    @field_validator("games")
    @classmethod
    def _check_shipped(cls, games: list[str]) -> list[str]:
        if not SHIPPED_GAMES.keys() >= set(games):
            raise ValueError("they must be shipped games")
        return games

    @property
    def deal_set(self) -> str:
        return "test" if self.final else "validation"

    @property
    def deal_numbers(self) -> range:
        return DEAL_SETS[self.deal_set][: self.deals]

    @property
    def is_trial(self) -> bool:
        asked = set(self.games), set(self.seeds), self.steps, self.deals
        return asked != (set(GAMES), set(SEEDS), STEPS, DEALS)

    @property
    def runs(self) -> list[tuple[str, int]]:
        """Every game comes before any second seed, so a method that fails on one fails early."""
        return [(game, seed) for seed in self.seeds for game in self.games]

    def result_paths(self, folder: Path) -> list[Path]:
        return [folder / f"{game}-{seed}.json.xz" for game, seed in self.runs]


@dataclass(frozen=True)
class Report:
    """What `benchmark` returns. `str()` of it is what the command prints.

    Attributes:
        plan: What was asked for: `name`, `track`, `final`, `games`, `seeds`, `steps` and `deals`.
        results: For each game's name, an `Evaluation` for each seed. Its `training` is its cost.
    """

    plan: Plan
    results: dict[str, list[Evaluation]] = field(repr=False)

    @property
    def name(self) -> str:
        """What tables call the method."""
        return self.plan.name

    @property
    def score(self) -> float:
        """The mean win rate of all its runs, from 0 to 1."""
        return float(self.wins().mean())

    @property
    def ci95(self) -> tuple[float, float]:
        """The score's 95% interval over seeds and deals."""
        return interval_over_runs(self.wins())

    @property
    def steps(self) -> float:
        """How many a run made, on average."""
        return statistics.mean(run.training.steps if run.training else 0 for run in self.runs)

    @property
    def cpu_seconds(self) -> float:
        """What a run's learning took, on average."""
        return statistics.mean(run.training.cpu_seconds if run.training else 0 for run in self.runs)

    @property
    def runs(self) -> list[Evaluation]:
        """All the results, game by game."""
        return [run for runs in self.results.values() for run in runs]

    @property
    def caveats(self) -> list[str]:
        """What a reader must know, before taking the score for that of one method."""
        caveats = [caveat for run in self.runs for caveat in caveats_of(run)]
        versions = len({run.training.code for run in self.runs if run.training})
        if versions > 1:
            caveats.append(f"its runs were made by {versions} versions of its code")
        return list(dict.fromkeys(caveats))

    def wins(self, game: str | None = None) -> NDArray[np.float64]:
        """A row for each seed and a column for each deal: in one game, or the mean of all."""
        games = [self.results[game]] if game else self.results.values()
        wins = [[[one["won"] for one in run.games] for run in runs] for runs in games]
        means: NDArray[np.float64] = np.mean(wins, axis=0)
        return means

    def __str__(self) -> str:
        plan = self.plan
        rows = []
        for game, runs in self.results.items():
            each = ", ".join(f"{run.win_rate:.1%}" for run in runs)
            rows.append([SHIPPED_GAMES[game].title, *figures_of(self.wins(game)), each])
        rows.append(["Score", *figures_of(self.wins()), ""])
        kind = "a trial on" if plan.is_trial else "on"
        lines = [
            printable(f"{plan.name}, {kind} the {plan.track} track"),
            str(Table(["Game", "Win rate", "95% interval", "By seed"], rows)),
            f"A run took {self.steps:,.0f} steps and {self.cpu_seconds:,.0f} CPU seconds, and "
            f"played {plan.deals:,} {plan.deal_set} deals.",
        ]
        lines += [f"Caveat: {caveat}." for caveat in self.caveats]
        return "\n".join(lines)


def figures_of(wins: NDArray[np.float64]) -> list[str]:
    return [f"{wins.mean():.1%}", "{:.1%} to {:.1%}".format(*interval_over_runs(wins))]


def read_plan(folder: Path) -> Plan:
    path = folder / PLAN_NAME
    if not path.is_file():
        raise BadValueError(f"{folder} is not a folder of `benchmark`: it has no {PLAN_NAME}")
    document = read_document(path)
    check_version(path, document.get("format_version"), FORMAT_VERSION)
    try:
        return Plan.model_validate(document)
    except ValidationError as error:
        raise BadValueError(f"{path} is damaged: {describe(error)}") from None


def read_report(folder: Path, replay: bool = True) -> Report:
    """The runs in a folder, if all have finished as the plan says, and their wins replay."""
    plan = read_plan(folder)
    paths = plan.result_paths(folder)
    if missing := [path for path in paths if not path.exists()]:
        raise BadValueError(
            f"{folder} lacks {len(missing)} of its {len(paths)} runs, such as {missing[0].name}: "
            "run its benchmark again, which goes on from there"
        )
    results: dict[str, list[Evaluation]] = {game: [] for game in plan.games}
    for (game, seed), path in zip(plan.runs, paths, strict=True):
        result = read_result(path, replay)
        try:
            _check_run(plan, game, seed, result)
        except BadValueError as error:
            raise BadValueError(f"{path} is refused: {error}") from None
        results[game].append(result)
    return Report(plan, results)


def _check_run(plan: Plan, game: str, seed: int, result: Evaluation) -> None:
    SHIPPED_GAMES[game].check_same(game_of(result), "it is of")
    if (result.agent, result.seed) != (plan.name, seed):
        raise BadValueError(f"it is of {result.agent!r:.60} with the seed {result.seed}")
    if [record["deal"] for record in result.games] != list(plan.deal_numbers):
        raise BadValueError(f"its deals are not the first {plan.deals:,} of {plan.deal_set}")
    if result.training is None:
        raise BadValueError("it does not say what its training cost")
    if result.training.steps > most_steps(plan.steps):
        raise BadValueError(f"its {result.training.steps:,} steps are over the budget")
    if plan.track == "plain":
        _check_plain([{"observation": result.observation}, *map(dict, result.training.options)])


def _check_plain(options: Sequence[dict[str, Any]]) -> None:
    for name, allowed in PLAIN_OPTIONS.items():
        for value in (one[name] for one in options if name in one):
            if value not in allowed:
                raise BadValueError(f"the plain track does not allow its {name}={value!r:.40}")
