"""An entry of the benchmark of methods: facts in a TOML file, and a folder of the same name."""

from pathlib import Path
from typing import Annotated, NamedTuple

from solitaire_agents.evaluation.entries import SharedFacts, read_facts, short_text
from solitaire_agents.evaluation.method_runs import PLAN_NAME, Report, read_report
from solitaire_agents.evaluation.results import NOT_STATED, game_of
from solitaire_env.errors import BadValueError


class MethodFacts(SharedFacts):
    """Every key is explained in the manual, under The benchmark of methods."""

    tuning: Annotated[str, short_text(200)] = NOT_STATED


class MethodEntry(NamedTuple):
    """One row of a track's table."""

    facts: MethodFacts
    report: Report


def folder_of(facts: Path) -> Path:
    return facts.with_suffix("")


def is_method_entry(path: Path) -> bool:
    return path.is_dir() or (folder_of(path) / PLAN_NAME).exists()


def read_method_entry(path: Path, replay: bool = True) -> MethodEntry:
    """The entry with these facts, if its runs are the whole benchmark's and its wins replay."""
    if path.is_dir():
        raise BadValueError(f"{path} is a folder: give the entry's facts, in {path}.toml beside it")
    folder = folder_of(path)
    facts = read_facts(path, MethodFacts)
    report = read_report(folder, replay)
    if report.plan.is_trial:
        raise BadValueError(
            f"{folder} is refused: it is a trial, with other games, seeds, steps or deals"
        )
    if not report.plan.final:
        raise BadValueError(
            f"{folder} is refused: it played validation deals, so it is not --final"
        )
    for run in report.runs:
        if run.trained_on:
            raise BadValueError(f"{folder} is refused: its weights were trained on its deals")
        if run.beam and game_of(run).has_unseen:
            raise BadValueError(f"{folder} is refused: a beam learns unseen cards")
    return MethodEntry(facts, report)
