"""What an evaluation found, and its JSON file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from typing_extensions import TypedDict

from solitaire_agents.evaluation.games_in_play import Played
from solitaire_agents.evaluation.intervals import wilson_interval
from solitaire_agents.evaluation.packing import packed, unpacked
from solitaire_agents.evaluation.provenance import Provenance, Training
from solitaire_agents.evaluation.replay import FalseGameError, replay_moves
from solitaire_agents.files import (
    Output,
    check_replaceable,
    describe,
    is_compressed,
    read_document,
    write_document,
)
from solitaire_agents.networks.header import ObservationName
from solitaire_agents.policies.policy import Pruning
from solitaire_agents.steps import Start, name_of, transitions
from solitaire_env import Simulator
from solitaire_env.boards import as_stored
from solitaire_env.deals import NO_DEAL, TIERS, checked_deal, known_deals
from solitaire_env.errors import BadValueError
from solitaire_env.files import check_version
from solitaire_env.games import Game, stored_game

FORMAT_VERSION = 1
MOST_SEARCH_LETTERS = 100
NOT_STATED = "not stated"  # what tables show for a result with no `search`
ENDINGS = {
    "won": "won",
    "dead_end": "no move left",
    "move_limit": "move limit reached",
    "illegal_move": "illegal move",
}
# A file leaves these out when they are None.
_OPTIONAL = (
    *("rules", "avoid_repeats", "search", "retries", "list_moves"),
    *("unnamed", "same_policy", "trained_on", "provenance", "training"),
)


class GameRecord(TypedDict):
    """One game of a result."""

    deal: int
    won: bool
    moves: list[str]
    packed: NotRequired[str]  # only in a file, where it stands for the moves
    board: NotRequired[str]
    name: NotRequired[str]  # of the board, such as its file's


class Tally(TypedDict):
    """The wins in one class of deals."""

    wins: int
    deals: int


class Evaluation(BaseModel):
    """What `evaluate` returns. Its attributes are the fields of a result file.

    Attributes:
        wins: How many games were won.
        win_rate: Their share, from 0 to 1.
        ci95: The 95% Wilson interval of that share, as `(low, high)`.
        mean_score: The mean of the games' last `info["score"]`.
        moves_per_win: The mean length of the wins, or None if there are none.
        losses: How many games ended by `dead_end`, `move_limit` and `illegal_move`.
        by_class: `{"wins", "deals"}` for the `winnable` deals and each tier, where they are known.
        games: A dict for each game, with `deal`, `won`, and `moves` as a list of text. A board's
            also has `board`.
        game: The game's name.
        rules: Its rules, if it is not a shipped one.
        agent: The policy's name.
        unnamed: True if that name was not given by the user.
        observation: What the policy was given.
        prune: Whether repeats were illegal.
        avoid_repeats: True if they were legal, and masked until no other move was left.
        beam: The beam's width, or None.
        sample: Whether moves were drawn from the policy's probabilities.
        search: Any other look-ahead, if it is known.
        seed: The seed of the draws.
        retries: On text, how often a refused reply was asked for again.
        list_moves: On text, whether prompts listed the legal moves.
        trained_on: How many of these deals the weights were trained on, or None.
        same_policy: True if it went on from a journal without the check of the policy.
        provenance: The versions, rules, options and command that it was made with, or None.
            Results that differ only in this are equal.
        training: What it cost, if it is a run of `benchmark`.
    """

    model_config = ConfigDict(strict=True, frozen=True)

    format_version: Literal[1] = 1
    game: str
    rules: Annotated[dict[str, Any] | None, Field(repr=False)] = None
    agent: str
    observation: ObservationName | Literal["moves", "text"]
    prune: bool
    avoid_repeats: bool | None = None
    beam: Annotated[int, Field(ge=1)] | None
    sample: bool = False
    search: Annotated[str, Field(min_length=1, max_length=MOST_SEARCH_LETTERS)] | None = None
    retries: Annotated[int, Field(ge=0)] | None = None
    list_moves: bool | None = None
    seed: int
    unnamed: bool | None = None
    same_policy: bool | None = None
    trained_on: Annotated[int, Field(ge=0)] | None = None
    provenance: Annotated[Provenance | None, Field(repr=False)] = None
    training: Training | None = None
    wins: int
    win_rate: float
    ci95: Annotated[tuple[float, float], Field(strict=False)]
    mean_score: float | None = None
    moves_per_win: float | None = None
    losses: dict[str, int] = {}
    by_class: dict[str, Tally] = {}
    games: Annotated[list[GameRecord], Field(min_length=1, repr=False)]

    def __eq__(self, other: object) -> bool:
        untraced = {"provenance": None}
        return isinstance(other, Evaluation) and dict(self) | untraced == dict(other) | untraced

    def save(self, path: str | Path) -> None:
        """Write the file that `compare` and `review` read. A name that ends in `.xz` packs it."""
        path = Path(path)
        check_replaceable(path, RESULT)
        unset = {name for name in _OPTIONAL if getattr(self, name) is None}
        stored = _packed(self) if is_compressed(path) else self
        write_document(path, stored.model_dump(mode="json", exclude=unset))

    def arrays(self, observation: str = "features", reward: str = "score") -> dict[str, Any]:
        """`observations`, `masks`, `actions`, `rewards`, `deal` and `won`: a row for each move.

        The masks are pruned if the games were. `won` says how the move's game ended.
        """
        return transitions(game_of(self), moves_of(self.games), observation, self.prune, reward)

    @classmethod
    def load(cls, path: str | Path) -> "Evaluation":
        """The result in a file, once its games have been replayed."""
        return read_result(Path(path), model=cls)


def read_result(
    path: Path, replay: bool = True, model: type[Evaluation] = Evaluation
) -> Evaluation:
    """Without `replay` it is quick, but trusts which games were won and leaves moves packed."""
    document = read_document(path)
    if not {"format_version", "agent", "wins"} <= document.keys():
        raise BadValueError(f"{path} is not a result file of `solitaire-env eval --json`")
    check_version(path, document["format_version"], FORMAT_VERSION)
    try:
        return _verified(model.model_validate(document), replay)
    except ValidationError as error:
        raise BadValueError(f"{path} is damaged: {describe(error)}") from None
    except BadValueError as error:
        raise BadValueError(f"{path} is refused: {error}") from None


RESULT = Output("result", lambda path: read_result(path, replay=False))


def game_of(result: Evaluation) -> Game:
    return stored_game(result.game, result.rules)


def search_of(result: Evaluation) -> str:
    own = "sampled" if result.sample else None
    if result.beam:
        own = f"beam {result.beam}"
    return ", ".join(filter(None, [own, result.search])) or NOT_STATED


def pruning_of(result: Evaluation) -> Pruning:
    return Pruning.AUTO if result.avoid_repeats else Pruning.of(result.prune)


def caveats_of(result: Evaluation) -> list[str]:
    """What a reader must know, before taking the win rate for that of the policy on new deals."""
    caveats = []
    if result.trained_on:
        caveats.append(f"trained on {result.trained_on:,} of these {len(result.games):,} deals")
    if result.same_policy:
        caveats.append("resumed with --same-policy, and so unchecked")
    return caveats


def asking_of(result: Evaluation) -> str:
    """How a policy on text was asked, where that is recorded."""
    if result.retries is None:
        return ""
    return f"retries={result.retries}, list_moves={result.list_moves}"


def moves_of(records: Sequence[GameRecord]) -> list[tuple[Start, list[str]]]:
    return [(start_of(record), record["moves"]) for record in records]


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
    moves = [game.move_names[label] for label in played.labels]
    won = played.ending == "won"
    if isinstance(played.start, str):
        record = GameRecord(deal=NO_DEAL, won=won, moves=moves, board=played.start)
        return record if name is None else record | {"name": name}
    return GameRecord(deal=played.start, won=won, moves=moves)


def summary(game: Game, records: Sequence[GameRecord]) -> dict[str, Any]:
    """The fields that follow from the games."""
    lengths = [len(record["moves"]) for record in records if record["won"]]
    facts = known_deals(game)
    deals = Counter[str]()
    wins = Counter[str]()
    for record in records:
        if known := facts.get(record["deal"]):
            for name in known.parts:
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
    texts = packed(game_of(result), moves_of(records))
    games = [one | {"moves": [], "packed": text} for one, text in zip(records, texts, strict=True)]
    return result.model_copy(update={"games": games})


def _unpack(game: Game, records: list[GameRecord]) -> None:
    """Give the records that were packed their moves."""
    waiting = [record for record in records if "packed" in record]
    starts = [start_of(record) for record in waiting]
    games = unpacked(game, starts, [one.pop("packed") for one in waiting])
    for record, moves in zip(waiting, games, strict=True):
        record["moves"] = moves


def _verified(result: Evaluation, replay: bool) -> Evaluation:
    """What can be worked out from the games is, so that no figure rests on the file's word."""
    game = game_of(result)
    records = result.games
    if any("board" in record for record in records):
        if not all("board" in record and record["deal"] == NO_DEAL for record in records):
            raise BadValueError(f"it mixes deals with boards, whose deal must be {NO_DEAL}")
        simulator = Simulator(game)
        boards = simulator.boards(simulator.read(as_stored(record["board"]) for record in records))
        records = [record | {"board": board} for record, board in zip(records, boards, strict=True)]
    else:
        checked_deal(min(record["deal"] for record in records))
    start, times = Counter(map(start_of, records)).most_common(1)[0]
    if times > 1:
        raise BadValueError(f"{name_of(start)} is in it {times} times")
    if replay:
        _unpack(game, records)
        scores = _scores(game, records)
    wins = sum(record["won"] for record in records)
    if result.wins != wins or not abs(result.win_rate - wins / len(records)) < 1e-3:
        raise BadValueError(
            f"it claims {result.wins} wins and a win rate of {result.win_rate}, "
            f"but {wins} of its {len(records)} games are won"
        )
    result = result.model_copy(update=summary(game, records) | {"games": records})
    if replay:
        _check_claims(game, result, scores)
    return result


def _scores(game: Game, records: Sequence[GameRecord]) -> list[int]:
    """Each game's final score, once its moves have proved legal, and winning if it says so."""
    scores = []
    for record, replayed in zip(records, replay_moves(game, moves_of(records)), strict=True):
        if record["won"] and replayed.ending != "won":
            raise FalseGameError(start_of(record), "its moves leave cards on the table")
        scores.append(replayed.score)
    return scores


def _check_claims(game: Game, result: Evaluation, scores: list[int]) -> None:
    """Check `losses` and `mean_score`, as far as the file has the moves of its lost games."""
    lost = [record for record in result.games if not record["won"]]
    endings = Counter[str]()
    untold = 0
    pruned = result.prune and bool(result.losses)
    for record, one in zip(lost, replay_moves(game, moves_of(lost), prune=pruned), strict=True):
        # A file may leave out a lost game's moves, and a beam's last line could end anywhere.
        is_untold = one.ending == "illegal_move" and (result.beam or not record["moves"])
        endings[one.ending] += not is_untold
        untold += bool(is_untold) and not record["moves"]
    claimed = Counter(result.losses)
    if claimed and (claimed.total() != len(lost) or endings - claimed or claimed.keys() - ENDINGS):
        raise BadValueError(f"it claims the losses {result.losses}, which its moves do not give")
    untold -= claimed["illegal_move"] - endings["illegal_move"]
    least = sum(scores)
    most = sum(scores) + max(untold, 0) * game.score_to_make
    count = len(scores)
    mean = result.mean_score
    if mean is not None and not least / count - 0.01 < mean < most / count + 0.01:
        raise BadValueError(
            f"it claims a mean_score of {mean}, but its moves give {least / count:.2f}"
        )
