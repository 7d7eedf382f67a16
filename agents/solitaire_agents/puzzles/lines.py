"""A puzzle as a line of a file: its keys, its prompt, reading it, and what an answer earns."""

import functools
import hashlib
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NotRequired

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from solitaire_agents.files import Output, describe, read_packed, write_packed
from solitaire_env import Simulator
from solitaire_env.boards import Board
from solitaire_env.deals.sets import SEEDS
from solitaire_env.errors import BadTypeError, BadValueError, UserError
from solitaire_env.files import check_version
from solitaire_env.games import Game, GameLike, find_game, shipped_name, stored_game
from solitaire_env.words import dialogue
from solitaire_env.words.instructions import instructions

FORMAT_VERSION = 1
SHIPPED = SEEDS / "puzzles"
_TEST = "test"
_QUESTION = "This position can still be won. Choose a move after which it still can."


class Message(TypedDict):
    """One message of a chat."""

    role: str
    content: str


class Puzzle(TypedDict):
    """One line of a puzzle file."""

    format_version: NotRequired[int]
    game: str
    rules: NotRequired[dict[str, Any] | None]  # of a game that is not shipped
    deal: int
    board: str
    winning: list[str]
    losing: list[str]
    line: list[str]
    prompt: NotRequired[list[Message]]


_PUZZLE = TypeAdapter(Puzzle)
PUZZLES = Output("puzzles", lambda path: [_parsed(line) for _, line in _lines(path)])


def shipped_path(game: Game) -> Path:
    return SHIPPED / f"{shipped_name(game)}-{_TEST}.jsonl.xz"


def load_puzzles(game: GameLike, which: str | Path = _TEST) -> list[Puzzle]:
    """A game's shipped `"test"` puzzles, or those in a file from `solitaire-env puzzles`.

    Args:
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        which: `"test"`, or a path.

    Returns:
        A dict for each line: `prompt`, `game`, `deal`, `board`, `winning`, `losing` and `line`.
    """
    found = find_game(game)
    if not isinstance(which, str | Path):
        raise BadTypeError(f"the puzzles must be 'test' or a path, not {which!r:.60}")
    path = shipped_path(found) if which == _TEST else Path(which)
    if which == _TEST and not path.exists():
        names = sorted(one.name.partition(f"-{_TEST}")[0] for one in SHIPPED.iterdir())
        raise BadValueError(
            f"test puzzles are shipped for {', '.join(names)}, and not for {found.name}: "
            "make some with `solitaire-env puzzles`"
        )
    puzzles = []
    for number, line in _lines(path):
        try:
            puzzles.append(with_prompt(_checked(found, _parsed(line))))
        except UserError as error:
            raise BadValueError(f"{which}, line {number}: {error}") from None
    if not puzzles:
        raise BadValueError(f"{which} holds no puzzles")
    return puzzles


def _lines(path: Path) -> list[tuple[int, str]]:
    lines = io.StringIO(read_packed(path), newline=None)
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]


def _parsed(line: str) -> Puzzle:
    try:
        document = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise BadValueError(f"it is not a whole line of JSON: {error}") from None
    if not isinstance(document, dict):
        raise BadValueError("it is not a JSON object")
    check_version("it", document.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    try:
        return document | _PUZZLE.validate_python(document)  # type: ignore[return-value]
    except ValidationError as error:
        raise BadValueError(describe(error)) from None


def _checked(game: Game, puzzle: Puzzle) -> Puzzle:
    game.check_same(game_of(puzzle), "it is a puzzle of")
    legal = dialogue.legal_moves(*_view(game, puzzle["board"]))
    if sorted(puzzle["winning"] + puzzle["losing"]) != sorted(legal):
        raise BadValueError(
            f"winning and losing must share out the legal moves, {', '.join(legal)}"
        )
    if not set(puzzle["line"][:1]) & set(puzzle["winning"]):
        raise BadValueError("its line does not start with a winning move")
    return puzzle


def game_of(puzzle: Mapping[str, Any]) -> Game:
    """A table of several games' puzzles gives each the keys of all, with None in those it lacks."""
    rules = {key: value for key, value in (puzzle.get("rules") or {}).items() if value is not None}
    return stored_game(puzzle["game"], rules or None)


def with_prompt(puzzle: Puzzle) -> Puzzle:
    """The rules come first, for servers' prefix caches. A hash puts the moves in no order."""
    game = game_of(puzzle)
    board = puzzle["board"]
    moves = sorted(
        puzzle["winning"] + puzzle["losing"],
        key=lambda move: hashlib.sha256(f"{board}{move}".encode()).digest(),
    )
    shown = dialogue.describe(_view(game, board)[0], moves)
    prompt = [Message(role="user", content=f"{instructions(game)}\n\n{_QUESTION}\n{shown}")]
    return {"prompt": prompt, **puzzle}


def write_puzzles(path: Path, puzzles: Iterable[Puzzle]) -> None:
    write_packed(path, "".join(json.dumps(one, separators=(",", ":")) + "\n" for one in puzzles))


@functools.lru_cache(maxsize=256)
def _view(game: Game, board: str) -> tuple[Board, NDArray[np.bool_]]:
    simulator = Simulator(game)
    positions = simulator.read([board])
    return Board.of(game, positions[0]), simulator.masks(positions)[0]


def chosen_move(puzzle: Mapping[str, Any], reply: object) -> str | None:
    """The legal move that a reply marks, or has alone on its last line, if there is one."""
    view, mask = _view(game_of(puzzle), puzzle["board"])
    action, reason = dialogue.read_reply(view, mask, reply, strict=True)
    return None if reason or action is None else view.move_name(action)


def puzzle_reward(completions: Sequence[Any], **columns: Any) -> list[float]:
    """1.0 for each completion that plays a winning move, and 0.0 for any other.

    The move must be marked as the answer, or stand alone on the last line.

    Args:
        completions: Strings, or lists of chat messages.
        columns: The puzzles' keys, each as a list with an item for each completion. It reads
            `game`, `board`, `winning` and any `rules`.
    """
    count = len(completions)
    columns = {"rules": [None] * count} | columns
    for key in (keys := ("game", "rules", "board", "winning")):
        if isinstance(column := columns.get(key, ""), str) or len(column) != count:
            raise BadValueError(
                f"puzzle_reward needs {key}=, as a list of {count}: one a completion"
            )
    puzzles = ({key: columns[key][row] for key in keys} for row in range(count))
    return [
        float(chosen_move(puzzle, completion) in [*puzzle["winning"]])
        for puzzle, completion in zip(puzzles, completions, strict=True)
    ]
