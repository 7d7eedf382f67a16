"""All that a run needs to go on, in one safetensors file; and the weights that it starts from."""

from collections import defaultdict
from pathlib import Path

import torch

from solitaire_agents.networks.header import PREFIX, Arrays, Header, Trained
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.loading import checked_weights, for_game, read_any_weights
from solitaire_agents.networks.stored_modules import array_of, arrays_of, set_arrays
from solitaire_agents.networks.weights import OPTIMIZER, read_arrays, weights_path, write_arrays
from solitaire_agents.training.model import Ppo
from solitaire_agents.training.runs.best import Champion
from solitaire_agents.training.runs.run import Checkpoint, Point
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

_CHAMPION, _CHAMPIONS_WINS = "champion/", "champion wins"


def save(
    path: Path, model: Ppo, header: Header, curve: list[Point], champion: Champion | None
) -> None:
    module = model.policy.graph
    prefix = kind_of(header.network).prefix
    arrays = arrays_of(module, prefix)
    for name, parameter in module.named_parameters():
        for key, tensor in model.policy.optimizer.state.get(parameter, {}).items():
            arrays[f"{OPTIMIZER}{prefix}{name}/{key}"] = array_of(tensor)
    checkpoint = Checkpoint(**dict(header), curve=curve)
    if champion:
        arrays |= {_CHAMPION + name: array for name, array in champion.weights.arrays.items()}
        arrays[_CHAMPIONS_WINS] = champion.wins
        checkpoint.champion = champion.weights.header
        checkpoint.is_champion_better = champion.is_clearly_better
    write_arrays(path, checkpoint, arrays)


def restore(path: Path, model: Ppo, expected: Header) -> tuple[Checkpoint, Champion | None]:
    """Give the model its weights, optimizer and step count, and return the rest."""
    header, arrays = read_arrays(path, Checkpoint)
    if any(getattr(header, key) != getattr(expected, key) for key in ("game", "rules", "network")):
        raise BadValueError(f"{path} is of another game or network than the run's config.toml")
    weights = Trained(header, checked_weights(path, expected, arrays))
    set_arrays(model.policy.graph, weights.own_names(), path)
    _restore_optimizer(model, _under(OPTIMIZER + kind_of(expected.network).prefix, arrays))
    model.num_timesteps = header.steps
    if header.champion is None or _CHAMPIONS_WINS not in arrays:
        return header, None
    best = Trained(header.champion, checked_weights(path, expected, _under(_CHAMPION, arrays)))
    return header, Champion(best, arrays[_CHAMPIONS_WINS], header.is_champion_better)


def _restore_optimizer(model: Ppo, arrays: Arrays) -> None:
    state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    for index, (name, _) in enumerate(model.policy.graph.named_parameters()):
        for key, array in _under(f"{name}/", arrays).items():
            state[index][key] = torch.tensor(array)
    optimizer = model.policy.optimizer
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(state)})


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {
        name.removeprefix(prefix): one for name, one in arrays.items() if name.startswith(prefix)
    }


def start_from(source: str, model: Ppo, game: Game | None, expected: Header) -> Header:
    """Give the model these weights, which may be of another game. Returns their header."""
    trained = read_any_weights(weights_path(game, source))
    if game:
        trained = for_game(trained, game)
    module = model.policy.graph
    kind = kind_of(trained.header.network)
    arrays = kind.carried_over(trained, arrays_of(module, PREFIX), expected)
    set_arrays(module, Trained(expected, arrays).own_names(), source)
    return trained.header
