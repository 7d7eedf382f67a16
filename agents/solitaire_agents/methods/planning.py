"""Turning the arguments of `benchmark` into a plan, and seeing that a folder can hold it."""

import inspect
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from solitaire_agents.evaluation.method_runs import (
    DEALS,
    GAMES,
    PLAN_NAME,
    SEEDS,
    STEPS,
    TRACKS,
    Plan,
    read_plan,
)
from solitaire_agents.evaluation.results import read_result
from solitaire_agents.files import describe, holds_files
from solitaire_env.errors import BadValueError, choice, integer
from solitaire_env.games import GameLike, find_game, shipped_name
from solitaire_env.text import storable


def new_plan(
    learn: Callable[..., Any],
    name: str,
    track: str,
    final: bool,
    games: GameLike | Iterable[GameLike] | None,
    seeds: int | Iterable[int] | None,
    steps: int | None,
    deals: int | None,
) -> Plan:
    keys = {
        "name": storable(name) if isinstance(name, str) else name,
        "learn": getattr(_unwrapped(learn), "__qualname__", type(learn).__name__),
        "track": TRACKS[choice("track", track, TRACKS)],
        "final": bool(choice("final", final, (False, True))),
        "games": list(GAMES) if games is None else _game_names(games),
        "seeds": list(SEEDS) if seeds is None else _seed_list(seeds),
        "steps": STEPS if steps is None else integer("steps", steps),
        "deals": DEALS if deals is None else integer("deals, which says how many,", deals),
    }
    try:
        return Plan.model_validate(keys)
    except ValidationError as error:
        raise BadValueError(describe(error)) from None


def _game_names(games: Any) -> list[str]:
    is_one = isinstance(games, str | Path | dict) or not isinstance(games, Iterable)
    names = []
    for game in map(find_game, [games] if is_one else games):
        if not (name := shipped_name(game)):
            raise BadValueError(f"the benchmark plays shipped games, and {game.name} is not one")
        names.append(name)
    return names


def _seed_list(seeds: int | Iterable[int]) -> list[int]:
    """A number says how many."""
    if isinstance(seeds, Iterable):
        return [integer("a seed", seed) for seed in seeds]
    return list(range(min(integer("seeds", seeds), 10_000)))


def _unwrapped(learn: Any) -> Any:
    return getattr(learn, "func", learn)  # of a `functools.partial`


def checksum_of_code(learn: Callable[..., Any]) -> int | None:
    """Of the file that defines `learn`; or of its own text, as in a notebook."""
    function = _unwrapped(learn)
    for source in inspect.getmodule(function), function:
        try:
            return zlib.crc32(inspect.getsource(source).encode())  # type: ignore[arg-type]
        except (OSError, TypeError):
            continue
    return None


def check_folder(folder: Path, plan: Plan, code: int | None) -> None:
    """Refuse a folder that holds anything but finished runs of this same plan."""
    if not (folder / PLAN_NAME).exists():
        if holds_files(folder):
            raise BadValueError(f"{folder} is not empty, and holds no benchmark: choose another")
        return
    earlier = read_plan(folder)
    finished = [path for path in earlier.result_paths(folder) if path.exists()]
    if finished and earlier != plan:
        key = next(key for key, value in plan if getattr(earlier, key) != value)
        raise BadValueError(
            f"{folder} holds a benchmark with {key} = {getattr(earlier, key)!r:.80}, not "
            f"{getattr(plan, key)!r:.80}: choose another folder, or delete this one"
        )
    if len(finished) == len(plan.runs):
        trainings = (read_result(path, replay=False).training for path in finished)
        if all(training and training.code != code for training in trainings):
            raise BadValueError(
                f"{folder} holds the finished runs of another version of your code. To measure "
                "this one, choose another folder. To see that one's figures, compare the folder"
            )
