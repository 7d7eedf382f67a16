"""What an evaluation found, and its JSON file."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from typing_extensions import TypedDict

from solitaire_agents.evaluation.intervals import wilson_interval
from solitaire_agents.evaluation.replay import first_false_win
from solitaire_agents.files import check_version, describe, write_atomically
from solitaire_agents.training.recipe import GameName, ObservationName
from solitaire_env.deals.sets import TIERS, known_deals
from solitaire_env.games.game import Game, find_game
from solitaire_env.text import read_text

FORMAT_VERSION = 1
_MOST_BYTES = 2**32


class GameRecord(TypedDict):
    deal: Annotated[int, Field(ge=1)]
    won: bool
    moves: list[str]


class Tally(TypedDict):
    wins: int
    deals: int


class Evaluation(BaseModel):
    """The fields of a result file, which are described in docs/evaluation.md."""

    model_config = ConfigDict(strict=True, frozen=True)

    format_version: Literal[1] = 1
    game: GameName
    agent: str
    observation: ObservationName
    prune: bool
    beam: Annotated[int, Field(ge=1)] | None
    seed: int
    wins: int
    win_rate: float
    ci95: Annotated[tuple[float, float], Field(strict=False)]
    mean_score: float | None = None
    moves_per_win: float | None = None
    losses: dict[str, int] = {}
    by_class: dict[str, Tally] = {}
    games: Annotated[list[GameRecord], Field(min_length=1, repr=False)]

    def save(self, path: str | Path) -> None:
        """Write the file that `solitaire-env compare` reads."""
        write_atomically(Path(path), self.model_dump_json() + "\n")


def tally_by_class(game: Game, games: Iterable[GameRecord]) -> dict[str, Tally]:
    """The wins among the deals known to be winnable, and in each tier of those."""
    facts, deals, wins = known_deals(game), Counter[str | None](), Counter[str | None]()
    for record in games:
        if known := facts.get(record["deal"]):
            for name in (known.verdict, known.tier):
                deals[name] += 1
                wins[name] += record["won"]
    names = [name for name in ("winnable", *TIERS) if deals[name]]
    return {name: Tally(wins=wins[name], deals=deals[name]) for name in names}


def read_result(path: Path) -> Evaluation:
    """The result in a file, once every win in it has been replayed."""
    text = read_text(path, _MOST_BYTES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated, or is not a result file: {error}") from None
    if not isinstance(document, dict) or not {"format_version", "agent"} <= document.keys():
        raise ValueError(f"{path} is not a result file of `solitaire-env eval --json`")
    check_version(path, document["format_version"], FORMAT_VERSION)
    try:
        result = Evaluation.model_validate(document)
        game = find_game(result.game)
        _check_claims(game, result)
    except ValidationError as error:
        raise ValueError(f"{path} is damaged: {describe(error)}") from None
    except ValueError as error:
        raise ValueError(f"{path} is refused: {error}") from None
    # What can be worked out from the games is, so that no figure rests on the file's word.
    derived = {
        "win_rate": result.wins / len(result.games),
        "ci95": wilson_interval(result.wins, len(result.games)),
        "moves_per_win": moves_per_win(result.games),
        "by_class": tally_by_class(game, result.games),
    }
    return result.model_copy(update=derived)


def moves_per_win(games: Sequence[GameRecord]) -> float | None:
    lengths = [len(record["moves"]) for record in games if record["won"]]
    return sum(lengths) / len(lengths) if lengths else None


def _check_claims(game: Game, result: Evaluation) -> None:
    deal, times = Counter(record["deal"] for record in result.games).most_common(1)[0]
    if times > 1:
        raise ValueError(f"deal {deal} is in it {times} times")
    wins = [(record["deal"], record["moves"]) for record in result.games if record["won"]]
    if false := first_false_win(game, wins):
        raise ValueError(f"the win of deal {false[0]} is false: {false[1]}")
    if result.wins != len(wins) or not abs(result.win_rate - len(wins) / len(result.games)) < 1e-3:
        raise ValueError(
            f"it claims {result.wins} wins and a win rate of {result.win_rate}, "
            f"but {len(wins)} of its {len(result.games)} games are won"
        )
