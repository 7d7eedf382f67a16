"""What an evaluation found, and its JSON file."""

import json
import lzma
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from typing_extensions import TypedDict

from solitaire_agents.evaluation.intervals import wilson_interval
from solitaire_agents.evaluation.packing import packed, unpacked
from solitaire_agents.evaluation.replay import first_false_win, name_of
from solitaire_agents.evaluation.rollouts import Played, Start
from solitaire_agents.files import check_replaceable, describe, is_compressed, read_compressed
from solitaire_agents.networks.weights import ObservationName
from solitaire_agents.search.transitions import transitions
from solitaire_env import Simulator
from solitaire_env.deals import NO_DEAL, TIERS, checked_deal, known_deals
from solitaire_env.errors import BadValueError
from solitaire_env.files import check_version, read_text, write_atomically
from solitaire_env.games import Game, stored_game

FORMAT_VERSION = 1
MOST_SEARCH_LETTERS = 100
# A result's `search`, for our own agents; and what tables show when it has none.
GREEDY, NO_SEARCH, NOT_STATED = "greedy", "none", "not stated"
ENDINGS = {
    "won": "won",
    "dead_end": "no move left",
    "move_limit": "move limit reached",
    "illegal_move": "illegal move",
}
_MOST_BYTES, _MOST_DECOMPRESSED_BYTES = 2**32, 2**28


class GameRecord(TypedDict):
    deal: int
    won: bool
    moves: list[str]
    packed: NotRequired[str]  # only in a file, where it stands for the moves
    board: NotRequired[str]
    name: NotRequired[str]  # of the board, such as its file's


class Tally(TypedDict):
    wins: int
    deals: int


class Evaluation(BaseModel):
    """What `evaluate` returns. Its attributes are the fields of a result file."""

    model_config = ConfigDict(strict=True, frozen=True)

    format_version: Literal[1] = 1
    game: str
    rules: Annotated[dict[str, Any] | None, Field(repr=False)] = None
    agent: str
    observation: ObservationName | Literal["text"]
    prune: bool
    beam: Annotated[int, Field(ge=1)] | None
    sample: bool = False
    # How the moves were chosen, where `beam` and `sample` do not say it and it is known.
    search: Annotated[str, Field(min_length=1, max_length=MOST_SEARCH_LETTERS)] | None = None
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
        """Write the file that `compare` and `review` read. A name that ends in `.xz` packs it."""
        check_replaceable(path := Path(path), "result")
        unset = {name for name in ("rules", "search") if not getattr(self, name)}
        stored = _packed(self) if is_compressed(path) else self
        data = (stored.model_dump_json(exclude=unset) + "\n").encode()
        write_atomically(path, lzma.compress(data) if is_compressed(path) else data)

    def arrays(self, observation: str = "features", reward: str = "score") -> dict[str, Any]:
        """`observations`, `masks`, `actions`, `rewards`, `deal` and `won`: a row for each move.

        The masks are pruned if the games were. `won` says how the move's game ended.
        """
        games = ((start_of(record), record["moves"]) for record in self.games)
        return transitions(game_of(self), games, observation, self.prune, reward)

    @classmethod
    def load(cls, path: str | Path) -> "Evaluation":
        """The result in a file, once every win in it has been replayed."""
        return read_result(Path(path), model=cls)


def read_result(
    path: Path, replay: bool = True, model: type[Evaluation] = Evaluation
) -> Evaluation:
    """Without `replay` it is quick, but trusts which games were won and leaves moves packed."""
    if is_compressed(path):
        text: str | bytes = read_compressed(path, _MOST_DECOMPRESSED_BYTES)
    else:
        text = read_text(path, _MOST_BYTES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadValueError(f"{path} is truncated, or is not a result file: {error}") from None
    if not isinstance(document, dict) or not {"format_version", "agent", "wins"} <= document.keys():
        raise BadValueError(f"{path} is not a result file of `solitaire-env eval --json`")
    check_version(path, document["format_version"], FORMAT_VERSION)
    try:
        return _verified(model.model_validate(document), replay)
    except ValidationError as error:
        raise BadValueError(f"{path} is damaged: {describe(error)}") from None
    except BadValueError as error:
        raise BadValueError(f"{path} is refused: {error}") from None


def game_of(result: Evaluation) -> Game:
    return stored_game(result.game, result.rules)


def search_of(result: Evaluation) -> str:
    own = f"beam {result.beam}" if result.beam else "sampled" if result.sample else None
    return ", ".join(filter(None, [own, result.search])) or NOT_STATED


def names_of(result: Evaluation) -> dict[Start, str]:
    """What to call each game: by its deal, its board's name, or else its place in the result."""
    return {
        start_of(record): record.get("name", f"Board {number}")
        if "board" in record
        else f"Deal {record['deal']}"
        for number, record in enumerate(result.games, 1)
    }


def start_of(record: GameRecord) -> Start:
    return record.get("board", record["deal"])


def game_record(game: Game, played: Played, name: str | None = None) -> GameRecord:
    moves, won = [game.move_names[action] for action in played.actions], played.ending == "won"
    if isinstance(played.start, str):
        record = GameRecord(deal=NO_DEAL, won=won, moves=moves, board=played.start)
        return record if name is None else record | {"name": name}
    return GameRecord(deal=played.start, won=won, moves=moves)


def summary(game: Game, records: Sequence[GameRecord]) -> dict[str, Any]:
    """The fields that follow from the games."""
    lengths = [len(record["moves"]) for record in records if record["won"]]
    facts, deals, wins = known_deals(game), Counter[str | None](), Counter[str | None]()
    for record in records:
        if known := facts.get(record["deal"]):
            for name in (known.verdict, known.tier):
                deals[name] += 1
                wins[name] += record["won"]
    return {
        "wins": len(lengths),
        "win_rate": len(lengths) / len(records),
        "ci95": wilson_interval(len(lengths), len(records)),
        "moves_per_win": sum(lengths) / len(lengths) if lengths else None,
        "by_class": {
            name: Tally(wins=wins[name], deals=deals[name])
            for name in ("winnable", *TIERS)
            if deals[name]
        },
    }


def _packed(result: Evaluation) -> Evaluation:
    records = result.games
    texts = packed(game_of(result), [*map(start_of, records)], [one["moves"] for one in records])
    games = [one | {"moves": [], "packed": text} for one, text in zip(records, texts, strict=True)]
    return result.model_copy(update={"games": games})


def _unpack(game: Game, records: list[GameRecord]) -> None:
    """Give the records that were packed their moves."""
    waiting = [record for record in records if "packed" in record]
    games = unpacked(game, [*map(start_of, waiting)], [one.pop("packed") for one in waiting])
    for record, moves in zip(waiting, games, strict=True):
        record["moves"] = moves


def _verified(result: Evaluation, replay: bool) -> Evaluation:
    """What can be worked out from the games is, so that no figure rests on the file's word."""
    game, records = game_of(result), result.games
    if any("board" in record for record in records):
        if not all("board" in record and record["deal"] == NO_DEAL for record in records):
            raise BadValueError(f"it mixes deals with boards, whose deal must be {NO_DEAL}")
        simulator = Simulator(game)
        boards = simulator.boards(simulator.read(record["board"] for record in records))
        records = [record | {"board": board} for record, board in zip(records, boards, strict=True)]
    else:
        checked_deal(min(record["deal"] for record in records))
    start, times = Counter(map(start_of, records)).most_common(1)[0]
    if times > 1:
        raise BadValueError(f"{name_of(start)} is in it {times} times")
    if replay:
        _unpack(game, records)
    wins = [(start_of(record), record["moves"]) for record in records if record["won"]]
    if replay and (false := first_false_win(game, wins)):
        raise BadValueError(f"the win of {false[0]} is false: {false[1]}")
    if result.wins != len(wins) or not abs(result.win_rate - len(wins) / len(records)) < 1e-3:
        raise BadValueError(
            f"it claims {result.wins} wins and a win rate of {result.win_rate}, "
            f"but {len(wins)} of its {len(records)} games are won"
        )
    return result.model_copy(update=summary(game, records) | {"games": records})
