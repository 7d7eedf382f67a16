"""Between torch modules and weights files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from pydantic import ValidationError
from torch import nn

from solitaire_agents.files import Output, check_replaceable, describe
from solitaire_agents.networks.card_graph.fast_path import is_stock
from solitaire_agents.networks.header import PREFIX, Arrays, Header, TrainedEnv
from solitaire_agents.networks.weights import holds_weights, read_weights, write_arrays
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game, stored_keys

M = TypeVar("M", bound=nn.Module)

_NO_TRAINING: dict[str, Any] = {"env": {}, "steps": 0, "seconds": 0.0, "hardware": "unknown"}


def array_of(tensor: torch.Tensor) -> NDArray[Any]:
    """NumPy has no bfloat16, so that becomes float32, which loses nothing."""
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


def arrays_of(module: nn.Module, prefix: str = "") -> Arrays:
    return {prefix + name: array_of(tensor) for name, tensor in module.state_dict().items()}


def run_module(
    module: nn.Module, observations: torch.Tensor, masks: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """A module's logits and values in float32, whatever precision it works in."""
    logits, values = module(as_input(module, observations), masks)
    return logits.float(), values.float()


def as_input(module: nn.Module, observations: torch.Tensor) -> torch.Tensor:
    """In the dtype of the module's weights, if they share one."""
    dtypes = {weight.dtype for weight in module.parameters() if weight.is_floating_point()}
    return observations.to(dtypes.pop() if len(dtypes) == 1 else torch.float32)


def set_arrays(module: M, arrays: Mapping[str, Any], source: object) -> M:
    wanted = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    given = {name: array.shape for name, array in arrays.items()}
    for name in wanted | given:
        if wanted.get(name) != given.get(name):
            raise BadValueError(
                f"the weights of {source} do not fit the network: {name.removeprefix(PREFIX)} is "
                f"{given.get(name, 'missing')} there, and {wanted.get(name, 'missing')} here"
            )
    module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return module


def options_of_module(module: nn.Module) -> TrainedEnv:
    """The env options that a module's attributes name."""
    names = ("prune", "reward", "observation")
    given = {name: getattr(module, name) for name in names if hasattr(module, name)}
    try:
        return TrainedEnv.model_validate(
            {name: value for name, value in given.items() if not isinstance(value, nn.Module)},
            strict=False,
        )
    except ValidationError as error:
        raise BadValueError(f"the network's {describe(error)}") from None


def load_card_graph(make: Callable[[Game, int, int], M], game: Game, source: str | Path) -> M:
    trained = read_weights(game, source)
    arrays = trained.own_names()
    if getattr(arrays.get("rounds"), "ndim", None) != 4:
        raise BadValueError(f"{source} holds no card-graph network")
    rounds, *_, width = arrays["rounds"].shape
    module, env = set_arrays(make(game, rounds, width), arrays, source), trained.header.env
    vars(module).update(prune=env.prune, reward=env.reward, _loaded=trained.header.model_dump())
    return module


def loaded_header(module: nn.Module) -> dict[str, Any]:
    """What the file that a module was loaded from said of its training."""
    header: dict[str, Any] = getattr(module, "_loaded", _NO_TRAINING)
    return header


def save_card_graph(module: Any, stock: type, path: Path) -> None:
    rounds, *_, width = module.rounds.shape
    kind = "card-graph" if type(module) is stock else "custom"
    loaded = loaded_header(module)
    header = loaded | {
        "rules": None,
        **stored_keys(module.game),
        "env": loaded["env"] | options_of_module(module).model_dump(),
        "network": {"kind": kind, "rounds": rounds, "width": width},
        "edited": True if kind == "card-graph" and not is_stock(module, stock) else None,
    }
    arrays = {
        PREFIX + name: array.astype("float32") if array.dtype.kind == "f" else array
        for name, array in arrays_of(module).items()
    }
    check_replaceable(path, Output("weights", holds_weights))
    write_arrays(path, Header.model_validate(header), arrays)
