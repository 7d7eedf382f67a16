"""A model's weights and optimizer, in one safetensors file."""

from collections import defaultdict
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO

from solitaire_agents.policies.weights import (
    Arrays,
    Header,
    checked_weights,
    read_arrays,
    write_arrays,
)
from solitaire_agents.training.run import Checkpoint

_OPTIMIZER = "optimizer/"


def weights_of(model: MaskablePPO) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in model.policy.state_dict().items()}


def set_weights(model: MaskablePPO, weights: Arrays) -> None:
    model.policy.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def save(path: Path, model: MaskablePPO, header: Checkpoint) -> None:
    arrays = weights_of(model)
    for name, parameter in model.policy.named_parameters():
        for key, tensor in model.policy.optimizer.state.get(parameter, {}).items():
            arrays[f"{_OPTIMIZER}{name}/{key}"] = tensor.cpu().numpy()
    write_arrays(path, header, arrays)


def restore(path: Path, model: MaskablePPO, expected: Header) -> Checkpoint:
    header, arrays = read_arrays(path, Checkpoint)
    if (header.game, header.network) != (expected.game, expected.network):
        raise ValueError(f"{path} is of another game or network than the run's config.toml")
    set_weights(model, checked_weights(path, expected, arrays))
    state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for index, (name, _) in enumerate(model.policy.named_parameters()):
        for key, array in arrays.items():
            if key.startswith(f"{_OPTIMIZER}{name}/"):
                state[index][key.rpartition("/")[2]] = torch.tensor(array)
    optimizer = model.policy.optimizer
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(state)})
    model.num_timesteps = header.steps
    return header
