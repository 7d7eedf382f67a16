"""Weights files: safetensors, with one JSON header that says what they are."""

import json
import zipfile
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from solitaire_agents.files import describe
from solitaire_agents.networks import mlp
from solitaire_agents.networks.card_graph import transfer
from solitaire_agents.networks.card_graph.layout import weight_shapes
from solitaire_env.errors import BadValueError
from solitaire_env.files import check_version, using_file, write_atomically
from solitaire_env.games import Game, shipped_name, stored_game, stored_keys
from solitaire_env.spaces import observation_space
from solitaire_env.text import storable

FORMAT_VERSION = 1
PRETRAINED = Path(__file__).parents[1] / "pretrained"
SHIPPED = ("pretrained", "generalist")
BEST, LATEST = "best.safetensors", "latest.safetensors"
MIX = "mix"  # in place of a game's name
PREFIX = "graph."

_HEADER_KEY = "solitaire_env"

Arrays = dict[str, NDArray[Any]]
ObservationName = Literal["cards", "grid", "features"]
RewardName = Literal["score", "win", "shaped", "custom"]


class Network(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    kind: Literal["card-graph", "mlp", "generalist", "custom"] = "card-graph"
    rounds: Annotated[int, Field(ge=1, le=64)] = 4
    width: Annotated[int, Field(ge=32, le=4096, multiple_of=32)] = 32

    @property
    def is_graph(self) -> bool:
        """Whether it is the card-graph network, for one game or for many."""
        return self.kind in ("card-graph", "generalist")

    @property
    def is_general(self) -> bool:
        return self.kind == "generalist"

    @property
    def is_custom(self) -> bool:
        """Whether it is the user's own, whose code no file holds."""
        return self.kind == "custom"

    @property
    def prefix(self) -> str:
        """What a file puts before the module's own names."""
        return "" if self.kind == "mlp" else PREFIX


class TrainedEnv(BaseModel):
    """The options that an agent needs. A run stores the rest of its recipe's `[env]` here too."""

    model_config = ConfigDict(extra="allow", frozen=True, strict=True)

    observation: ObservationName = "features"
    reward: RewardName = "shaped"
    prune: bool = True


class Header(BaseModel):
    format_version: Literal[1] = 1
    game: str
    rules: dict[str, Any] | None = None
    env: TrainedEnv
    network: Network
    edited: bool | None = None  # trained with a `CardGraph` whose code had been changed
    steps: int
    seconds: float
    hardware: str
    # What the weights that the run started from had already been through.
    earlier_steps: int = 0
    earlier_seconds: float = 0.0

    def total_training(self) -> tuple[int, float]:
        """The steps and seconds of this run and of all that it started from."""
        return self.earlier_steps + self.steps, round(self.earlier_seconds + self.seconds, 3)

    def found_game(self) -> Game:
        return stored_game(self.game, self.rules)

    def fields(self) -> tuple[str, ...]:
        """The features that the embedding reads."""
        return transfer.EVERY_FIELD if self.network.is_general else self.found_game().features


H = TypeVar("H", bound=Header)


class Trained(NamedTuple):
    header: Header
    arrays: Arrays

    def own_names(self) -> Arrays:
        """The arrays, as their torch module names them."""
        return {name.removeprefix(PREFIX): array for name, array in self.arrays.items()}

    def for_game(self, game: Game) -> "Trained":
        """A generalist as the card-graph network of one game. Other weights stay as they are."""
        if not self.header.network.is_general:
            return self
        own = self.own_names()
        arrays = transfer.specialised(
            own, transfer.rule_inputs(game) @ own[transfer.CONDITIONING], game
        )
        network = self.header.network.model_copy(update={"kind": "card-graph"})
        header = self.header.model_copy(update=stored_keys(game) | {"network": network})
        return Trained(header, {PREFIX + name: array for name, array in arrays.items()})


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
        header.fields()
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


def read_any_weights(path: Path) -> Trained:
    header, arrays = read_arrays(path, Header)
    return Trained(header, checked_weights(path, header, arrays))


def read_weights(game: Game, source: str | Path) -> Trained:
    """Weights that play this game."""
    path = weights_path(game, source)
    trained = read_any_weights(path).for_game(game)
    game.check_same(trained.header.found_game(), f"{path} was trained on")
    return trained


def checked_weights(path: Path, header: Header, arrays: Arrays) -> Arrays:
    """The network's own arrays, if they are what the header describes."""
    own = {name: array for name, array in arrays.items() if name.startswith(PREFIX)}
    if not header.network.is_custom and not header.edited:  # else only the module can tell
        for name, shape in (shapes := _shapes(header)).items():
            if name not in arrays or arrays[name].shape != shape or arrays[name].dtype != "float32":
                raise BadValueError(f"{path} is damaged: {name} should be float32 of shape {shape}")
            if not np.isfinite(arrays[name]).all():
                raise BadValueError(f"{path} is damaged: {name} holds values that are not finite")
        own = {name: arrays[name] for name in shapes}
    return own


def _shapes(header: Header) -> dict[str, tuple[int, ...]]:
    network = header.network
    if not network.is_graph:
        game = header.found_game()
        [inputs] = observation_space(game, header.env.observation).shape
        return mlp.weight_shapes(inputs, game.actions, network.rounds, network.width)
    shapes = weight_shapes(len(header.fields()), network.rounds, network.width)
    named = shapes._asdict()
    if network.is_general:
        named[transfer.CONDITIONING] = transfer.conditioning_shape(shapes)
    return {PREFIX + name: shape for name, shape in named.items()}
