"""A model's weights and optimizer, in one safetensors file; and the weights that it starts from."""

from collections import defaultdict
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO

from solitaire_agents.networks.card_graph.transfer import deepened, refitted
from solitaire_agents.networks.stored_modules import arrays_of, set_arrays
from solitaire_agents.networks.weights import (
    Header,
    checked_weights,
    read_any_weights,
    read_arrays,
    weights_path,
    write_arrays,
)
from solitaire_agents.training.run import Checkpoint
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

_OPTIMIZER = "optimizer/"


def save(path: Path, model: MaskablePPO, header: Checkpoint) -> None:
    arrays = arrays_of(model.policy)
    for name, parameter in model.policy.named_parameters():
        for key, tensor in model.policy.optimizer.state.get(parameter, {}).items():
            arrays[f"{_OPTIMIZER}{name}/{key}"] = tensor.cpu().numpy()
    write_arrays(path, header, arrays)


def restore(path: Path, model: MaskablePPO, expected: Header) -> Checkpoint:
    header, arrays = read_arrays(path, Checkpoint)
    if (header.game, header.rules, header.network) != (
        expected.game,
        expected.rules,
        expected.network,
    ):
        raise BadValueError(f"{path} is of another game or network than the run's config.toml")
    set_arrays(model.policy, checked_weights(path, expected, arrays), path)
    state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for index, (name, _) in enumerate(model.policy.named_parameters()):
        for key, array in arrays.items():
            if key.startswith(f"{_OPTIMIZER}{name}/"):
                state[index][key.rpartition("/")[2]] = torch.tensor(array)
    optimizer = model.policy.optimizer
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(state)})
    model.num_timesteps = header.steps
    return header


def start_from(source: str, model: MaskablePPO, game: Game | None, expected: Header) -> Header:
    """Give the model these weights, which may be of another game. Returns their header."""
    trained, fresh = read_any_weights(weights_path(game, source)), arrays_of(model.policy)
    header, arrays = trained.for_game(game) if game else trained
    if header.network.kind in ("card-graph", "generalist"):
        arrays["graph.embedding"] = refitted(
            arrays["graph.embedding"], header.fields(), expected.fields()
        )
        if expected.network.kind == "card-graph":
            arrays = deepened(arrays, fresh)
        arrays = fresh | arrays  # a generalist's rules, or a subclass's own layers, start afresh
    set_arrays(model.policy, arrays, source)
    return header
