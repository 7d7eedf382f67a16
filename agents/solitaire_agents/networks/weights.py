"""Weights files: safetensors, with one JSON header that says what they are."""

import json
import zipfile
from pathlib import Path
from typing import TypeVar

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import ValidationError

from solitaire_agents.files import describe
from solitaire_agents.networks.header import PREFIX, Arrays, Header, Shapes
from solitaire_env.errors import BadValueError
from solitaire_env.files import check_version, using_file, write_atomically
from solitaire_env.games import Game, shipped_name
from solitaire_env.text import storable

FORMAT_VERSION = 1
PRETRAINED = Path(__file__).parents[1] / "pretrained"
SHIPPED = ("pretrained", "generalist")
BEST, LATEST = "best.safetensors", "latest.safetensors"
OPTIMIZER = "optimizer/"  # what a checkpoint puts before the names of its state

_HEADER_KEY = "solitaire_env"

H = TypeVar("H", bound=Header)


def write_arrays(path: Path, header: Header, arrays: Arrays) -> None:
    packed = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    metadata = {_HEADER_KEY: header.model_dump_json(exclude_none=True)}
    write_atomically(path, safetensors.numpy.save(packed, metadata))


def check_name(path: Path) -> None:
    """Safetensors and TensorBoard take no other path."""
    if storable(str(path)) != str(path):
        raise BadValueError(
            f"the name {storable(str(path))} is not UTF-8, as that of weights must be"
        )


def read_arrays(path: Path, kind: type[H]) -> tuple[H, Arrays]:
    check_name(path)
    try:
        with using_file(path), safetensors.safe_open(path, "numpy") as file:
            document = json.loads((file.metadata() or {}).get(_HEADER_KEY, "null"))
            names = file.keys() if isinstance(document, dict) else []
            arrays = {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, TypeError, ValueError, RecursionError) as error:
        if zipfile.is_zipfile(path):
            raise BadValueError(
                f"{path} is not a weights file, but a zip such as Stable-Baselines3 or torch "
                "saves, which can run code when opened. Load it in Python and call evaluate, "
                "or name the loaded model as module:name"
            ) from None
        raise BadValueError(f"{path} is truncated, or is not a weights file: {error}") from None
    if not isinstance(document, dict):
        raise BadValueError(f"{path} holds weights that solitaire-env did not write")
    check_version(path, document.get("format_version"), FORMAT_VERSION)
    try:
        header = kind.model_validate(document)
        if header.network.kind != "generalist":
            header.found_game()
    except ValidationError as error:
        raise BadValueError(f"{path} has a damaged header: {describe(error)}") from None
    except BadValueError as error:
        raise BadValueError(f"{path} has a damaged header: {error}") from None
    return header, arrays


def pretrained_path(game: Game, variant: str = "") -> Path | None:
    path = PRETRAINED / f"{shipped_name(game)}{variant}.safetensors"
    return path if path.exists() else None


def weights_path(game: Game | None, source: str | Path) -> Path:
    """The file of a shipped agent, a file itself, or a run's best weights, else its latest."""
    if source == "generalist":
        return PRETRAINED / "generalist.safetensors"
    if source == "pretrained":
        if path := game and pretrained_path(game):
            return path
        name = game.title if game else "a mix of games"
        advice = "train one" if game and not game.is_open else "use generalist"
        raise BadValueError(f"no pretrained agent is shipped for {name}: {advice}")
    path = Path(source)
    if path.is_dir():
        saved = [path / name for name in (BEST, LATEST) if (path / name).exists()]
        if not saved:
            raise BadValueError(
                f"{source} holds no {BEST}: it is not a run, or has not trained yet"
            )
        return saved[0]
    if not path.exists():
        raise BadValueError(f"there are no weights at {path}")
    return path


def checked_arrays(path: Path, arrays: Arrays, shapes: Shapes) -> Arrays:
    """The arrays of these shapes. With no shapes, all that belong to the network."""
    if not shapes:
        return {name: array for name, array in arrays.items() if name.startswith(PREFIX)}
    for name, shape in shapes.items():
        if name not in arrays or arrays[name].shape != shape or arrays[name].dtype != "float32":
            raise BadValueError(f"{path} is damaged: {name} should be float32 of shape {shape}")
        if not np.isfinite(arrays[name]).all():
            raise BadValueError(f"{path} is damaged: {name} holds values that are not finite")
    return {name: arrays[name] for name in shapes}


def holds_weights(path: Path) -> bool:
    """Whether a file has our weights, and is no checkpoint with an optimizer too."""
    _, arrays = read_arrays(path, Header)
    return not any(name.startswith(OPTIMIZER) for name in arrays)
