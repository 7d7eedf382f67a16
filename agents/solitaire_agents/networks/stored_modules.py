"""Between torch modules and weights files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import nn

from solitaire_agents.networks.card_graph.shortcut import is_stock
from solitaire_agents.networks.weights import PREFIX, Arrays, Header, read_weights, write_arrays
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game, stored_keys

M = TypeVar("M", bound=nn.Module)


def arrays_of(module: nn.Module) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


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


def load_card_graph(make: Callable[[Game, int, int], M], game: Game, source: str | Path) -> M:
    trained = read_weights(game, source)
    network, arrays = trained.header.network, trained.own_names()
    if network.kind == "mlp" or getattr(arrays.get("rounds"), "ndim", None) != 4:
        raise BadValueError(f"{source} holds no card-graph network")
    rounds, *_, width = arrays["rounds"].shape
    return set_arrays(make(game, rounds, width), arrays, source)


def save_card_graph(module: Any, stock: type, path: Path) -> None:
    rounds, *_, width = module.rounds.shape
    kind = "card-graph" if type(module) is stock else "custom"
    header = stored_keys(module.game) | {
        "env": {},
        "network": {"kind": kind, "rounds": rounds, "width": width},
        "edited": True if kind == "card-graph" and not is_stock(module, stock) else None,
        "steps": 0,
        "seconds": 0.0,
        "hardware": "unknown",
    }
    arrays = {
        PREFIX + name: array.astype("float32") if array.dtype.kind == "f" else array
        for name, array in arrays_of(module).items()
    }
    write_arrays(path, Header.model_validate(header), arrays)
