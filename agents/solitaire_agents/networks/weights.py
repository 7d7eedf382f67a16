"""Weights files: safetensors, with one JSON header that says what they are."""

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from solitaire_agents.files import check_version, describe, write_atomically
from solitaire_agents.networks.card_graph.layout import weight_shapes
from solitaire_agents.training.recipe import EnvSection, GameName, NetworkSection
from solitaire_env.games.game import Game, find_game
from solitaire_env.spaces import observation_space

FORMAT_VERSION = 1
PRETRAINED = Path(__file__).parents[1] / "pretrained"
BEST, LATEST = "best.safetensors", "latest.safetensors"

_HEADER_KEY = "solitaire_env"

Arrays = dict[str, NDArray[Any]]


class Header(BaseModel):
    format_version: Literal[1] = 1
    game: GameName
    env: EnvSection
    network: NetworkSection
    steps: int
    seconds: float
    hardware: str
    # What the weights that the run started from had already been through.
    earlier_steps: int = 0
    earlier_seconds: float = 0.0

    def total_training(self) -> tuple[int, float]:
        """The steps and seconds of this run and of all that it started from."""
        return self.earlier_steps + self.steps, round(self.earlier_seconds + self.seconds, 3)


H = TypeVar("H", bound=Header)


class Trained(NamedTuple):
    header: Header
    arrays: Arrays


def write_arrays(path: Path, header: Header, arrays: Arrays) -> None:
    packed = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    write_atomically(path, safetensors.numpy.save(packed, {_HEADER_KEY: header.model_dump_json()}))


def read_arrays(path: Path, kind: type[H]) -> tuple[H, Arrays]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            document = json.loads((file.metadata() or {}).get(_HEADER_KEY, "null"))
            names = file.keys() if isinstance(document, dict) else []
            arrays = {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated, or is not a weights file: {error}") from None
    if not isinstance(document, dict):
        raise ValueError(f"{path} holds weights that solitaire-env did not write")
    check_version(path, document.get("format_version"), FORMAT_VERSION)
    try:
        return kind.model_validate(document), arrays
    except ValidationError as error:
        raise ValueError(f"{path} has a damaged header: {describe(error)}") from None


def read_weights(game: Game, source: str | Path) -> Trained:
    """The weights in `"pretrained"`, in a file, or in a run: its best, else its latest."""
    path = PRETRAINED / f"{game.name}.safetensors" if source == "pretrained" else Path(source)
    if path.is_dir():
        saved = [path / name for name in (BEST, LATEST) if (path / name).exists()]
        if not saved:
            raise ValueError(f"{source} holds no {BEST}: it is not a run, or has not trained yet")
        path = saved[0]
    elif not path.exists():
        raise ValueError(f"there are no weights at {path}")
    header, arrays = read_arrays(path, Header)
    if header.game != game.name:
        raise ValueError(f"{path} was trained on {header.game}, not on {game.name}")
    return Trained(header, checked_weights(path, header, arrays))


def checked_weights(path: Path, header: Header, arrays: Arrays) -> Arrays:
    """The network's own arrays, if they are what the header describes."""
    shapes = _shapes(header)
    for name, shape in shapes.items():
        array = arrays.get(name)
        if array is None or array.shape != shape or array.dtype != np.float32:
            raise ValueError(f"{path} is damaged: {name} should be float32 of shape {shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"{path} is damaged: {name} holds values that are not finite")
    return {name: arrays[name] for name in shapes}


def mlp_layers(tower: Literal["policy", "value"], depth: int) -> list[str]:
    """What Stable-Baselines3 calls the layers of its stock policy."""
    hidden = [f"mlp_extractor.{tower}_net.{2 * index}" for index in range(depth)]
    return [*hidden, "action_net" if tower == "policy" else "value_net"]


def _shapes(header: Header) -> dict[str, tuple[int, ...]]:
    game, network = find_game(header.game), header.network
    if network.kind == "card-graph":
        named = weight_shapes(game, network.rounds, network.width)._asdict()
        return {f"graph.{name}": shape for name, shape in named.items()}
    shapes: dict[str, tuple[int, ...]] = {}
    sizes = [
        *observation_space(game, header.env.observation).shape,
        *[network.width] * network.rounds,
    ]
    for layers, last in (
        (mlp_layers("policy", network.rounds), game.actions),
        (mlp_layers("value", network.rounds), 1),
    ):
        for layer, inputs, outputs in zip(layers, sizes, [*sizes[1:], last], strict=True):
            shapes |= {f"{layer}.weight": (outputs, inputs), f"{layer}.bias": (outputs,)}
    return shapes
