"""An entry of the leaderboard: a few facts in a TOML file, and a result file of the same name."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
)

from solitaire_agents.evaluation.results import (
    MOST_SEARCH_LETTERS,
    NOT_STATED,
    Evaluation,
    game_of,
    read_result,
    search_of,
)
from solitaire_agents.files import describe
from solitaire_env.deals import DEAL_SETS, NO_DEAL, deal_numbers
from solitaire_env.errors import BadValueError
from solitaire_env.files import check_version, read_toml
from solitaire_env.games import GAMES, Game

FORMAT_VERSION = 1
RESULT_SUFFIXES = (".json.xz", ".json")
_DEAL_STEP = 1000  # a costly method may play only the first whole thousands of `test`
_ADDRESS = re.compile(r"https?://[\w.-]+(:\d+)?([/?#][^\s<>\"\\]*)?", re.ASCII | re.IGNORECASE)
_PATH = re.compile(r"[\w-]+(/[\w-][\w.-]*)+", re.ASCII)


def short_text(most: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=most)


class SharedFacts(BaseModel):
    """What every entry says of itself, whether it is of an agent or of a method."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    format_version: Literal[1] = 1
    name: Annotated[str, short_text(40)]
    method: Annotated[str, short_text(300)]
    link: Annotated[str, short_text(300)]

    @field_validator("*")
    @classmethod
    def _on_one_line(cls, value: Any) -> Any:
        return " ".join(value.split()) if isinstance(value, str) else value

    @field_validator("link")
    @classmethod
    def _check_link(cls, link: str) -> str:
        if not (_ADDRESS.fullmatch(link) or _PATH.fullmatch(link)):
            raise ValueError("give an address that starts with https://, or a path in the project")
        return link

    @property
    def has_address(self) -> bool:
        return bool(_ADDRESS.fullmatch(self.link))


class Facts(SharedFacts):
    """Every key is explained in the manual, under Joining the leaderboard."""

    search: Annotated[str, short_text(MOST_SEARCH_LETTERS)]
    training: Annotated[str, short_text(100)]
    deals: str = "test"
    cpu_seconds: Annotated[float, Field(gt=0)] | None = None

    @field_validator("deals")
    @classmethod
    def _check_deals(cls, deals: str) -> str:
        firsts = [f"1-{last}" for last in range(_DEAL_STEP, len(DEAL_SETS["test"]) + 1, _DEAL_STEP)]
        if deals not in ("test", "challenge", *firsts):
            raise ValueError(
                "give test, challenge, or the first whole thousands of test, such as 1-1000"
            )
        return "test" if deals == firsts[-1] else deals

    def deal_numbers(self, game: Game) -> Sequence[int]:
        first, _, last = self.deals.partition("-")
        return range(1, int(last) + 1) if last else deal_numbers(game, first)


SomeFacts = TypeVar("SomeFacts", bound=SharedFacts)


class Entry(NamedTuple):
    """One row of the leaderboard."""

    facts: Facts
    game: Game
    result: Evaluation


def read_facts(path: Path, kind: type[SomeFacts]) -> SomeFacts:
    if path.name.lower().endswith(RESULT_SUFFIXES):
        raise BadValueError(f"{path} is a result: give the entry's TOML file, which lies beside it")
    document = read_toml(path, cased=("name", "method", "search", "training", "tuning", "link"))
    check_version(path, document.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        raise BadValueError(f"{path}: {describe(error)}") from None


def read_entry(path: Path, replay: bool = True) -> Entry:
    """The entry with these facts, if its deals are those named and its wins replay."""
    facts = read_facts(path, Facts)
    stored = result_path(path)
    result = read_result(stored, replay)
    try:
        game = _listed_game(game_of(result))
        _check_played(facts, game, result)
        _check_search(facts, game, result)
    except BadValueError as error:
        raise BadValueError(f"{stored} is refused: {error}") from None
    return Entry(facts, game, result)


def result_path(facts: Path) -> Path:
    paths = [facts.with_suffix(suffix) for suffix in RESULT_SUFFIXES]
    found = [path for path in paths if path.exists()]
    if len(found) != 1:
        problem = "two results: keep only" if found else "no result: put beside it"
        raise BadValueError(f"{facts} has {problem} {paths[0].name} or {paths[1].name}")
    return found[0]


def thoughtful(game: Game) -> Game:
    """The game that a player who sees every card plays."""
    name = f"{game.name}-thoughtful"
    title = f"{game.title}, thoughtful"
    return dataclasses.replace(game, name=name, title=title, thoughtful=True)


def listed_games() -> list[Game]:
    return [*GAMES.values(), *(thoughtful(game) for game in GAMES.values() if game.has_unseen)]


def _listed_game(game: Game) -> Game:
    """It is known by its rules, whatever the file calls it."""
    for listed in listed_games():
        if listed == game:
            return listed
    raise BadValueError(f"its rules, which it calls {game.name!r:.40}, are no shipped game's")


def _check_played(facts: Facts, game: Game, result: Evaluation) -> None:
    wanted = set(facts.deal_numbers(game))
    played = {record["deal"] for record in result.games}
    if result.trained_on:
        raise BadValueError(f"its weights were trained on {result.trained_on:,} of its deals")
    if NO_DEAL in played:
        raise BadValueError(f"it is of boards, and the entry's deals are {facts.deals}")
    if others := played - wanted:
        sets = [name for name, deals in DEAL_SETS.items() if min(others) in deals]
        raise BadValueError(
            f"it is of the wrong set: {len(others):,} of its deals are not in {facts.deals}, such "
            f"as deal {min(others)}{''.join(f', from the range of {name}' for name in sets)}"
        )
    if missing := wanted - played:
        raise BadValueError(
            f"it lacks {len(missing):,} of the {len(wanted):,} deals of {facts.deals}, such as "
            f"deal {min(missing)}. Lost deals must be in it too"
        )


def _check_search(facts: Facts, game: Game, result: Evaluation) -> None:
    if result.beam and game.has_unseen:
        raise BadValueError("a beam takes moves back, so it has learned unseen cards")
    recorded = search_of(result)
    if recorded.casefold() not in (NOT_STATED, facts.search.casefold()):
        raise BadValueError(f"its search is {recorded!r}, but the entry says {facts.search!r}")
