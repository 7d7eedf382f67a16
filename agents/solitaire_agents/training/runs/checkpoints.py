"""A model's weights and optimizer, in one safetensors file; and the weights that it starts from."""

from collections import defaultdict
from pathlib import Path

import torch

from solitaire_agents.networks.header import PREFIX, Header, Trained
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.loading import checked_weights, for_game, read_any_weights
from solitaire_agents.networks.stored_modules import array_of, arrays_of, set_arrays
from solitaire_agents.networks.weights import read_arrays, weights_path, write_arrays
from solitaire_agents.training.ppo.model import Ppo
from solitaire_agents.training.runs.run import Checkpoint
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

_OPTIMIZER = "optimizer/"


def save(path: Path, model: Ppo, header: Checkpoint) -> None:
    module, prefix = model.policy.graph, kind_of(header.network).prefix
    arrays = arrays_of(module, prefix)
    for name, parameter in module.named_parameters():
        for key, tensor in model.policy.optimizer.state.get(parameter, {}).items():
            arrays[f"{_OPTIMIZER}{prefix}{name}/{key}"] = array_of(tensor)
    write_arrays(path, header, arrays)


def restore(path: Path, model: Ppo, expected: Header) -> Checkpoint:
    header, arrays = read_arrays(path, Checkpoint)
    if (header.game, header.rules, header.network) != (
        expected.game,
        expected.rules,
        expected.network,
    ):
        raise BadValueError(f"{path} is of another game or network than the run's config.toml")
    module, prefix = model.policy.graph, kind_of(expected.network).prefix
    set_arrays(module, Trained(header, checked_weights(path, expected, arrays)).own_names(), path)
    state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for index, (name, _) in enumerate(module.named_parameters()):
        for key, array in arrays.items():
            if key.startswith(f"{_OPTIMIZER}{prefix}{name}/"):
                state[index][key.rpartition("/")[2]] = torch.tensor(array)
    optimizer = model.policy.optimizer
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(state)})
    model.num_timesteps = header.steps
    return header


def start_from(source: str, model: Ppo, game: Game | None, expected: Header) -> Header:
    """Give the model these weights, which may be of another game. Returns their header."""
    trained, module = read_any_weights(weights_path(game, source)), model.policy.graph
    trained = for_game(trained, game) if game else trained
    arrays = kind_of(trained.header.network).carried_over(
        trained, arrays_of(module, PREFIX), expected
    )
    set_arrays(module, Trained(expected, arrays).own_names(), source)
    return trained.header
