"""Loading and saving a `CardGraph` module."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from torch import nn

from solitaire_agents.files import Output, check_replaceable
from solitaire_agents.networks.card_graph.fast_path import is_stock
from solitaire_agents.networks.card_graph.stored import read_graph
from solitaire_agents.networks.header import PREFIX, Header
from solitaire_agents.networks.stored_modules import (
    arrays_of,
    loaded_header,
    options_of_module,
    set_arrays,
)
from solitaire_agents.networks.weights import holds_weights, write_arrays
from solitaire_env.games import Game, stored_keys

Graph = TypeVar("Graph", bound=nn.Module)


def load_card_graph(
    make: Callable[[Game, int, int], Graph], game: Game, source: str | Path
) -> Graph:
    trained = read_graph(game, source)
    arrays = trained.own_names()
    rounds, *_, width = arrays["rounds"].shape
    module = set_arrays(make(game, rounds, width), arrays, source)
    env = trained.header.env
    vars(module).update(prune=env.prune, reward=env.reward, _loaded=trained.header.model_dump())
    return module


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
