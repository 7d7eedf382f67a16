"""A network of the user's own, and the check of its shape."""

from collections.abc import Callable
from typing import Any

import torch
from gymnasium import spaces
from torch import nn

from solitaire_agents.networks.stored_modules import as_input
from solitaire_env import SolitaireVectorEnv
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

MakeNetwork = Callable[[spaces.Space[Any], spaces.Space[Any]], nn.Module]

_ROWS = 3


def checked_network(make: MakeNetwork, game: Game, observation: str) -> nn.Module:
    """The module that `make` gives, once it has answered a few positions in the right form."""
    envs = SolitaireVectorEnv(game, _ROWS, observation=observation)
    module: object = make(envs.single_observation_space, envs.single_action_space)
    if not isinstance(module, nn.Module):
        raise BadValueError(f"the network must be a torch.nn.Module, not {type(module).__name__}")
    observations, _ = envs.reset(seed=0)
    inputs = as_input(module, torch.from_numpy(observations)), torch.from_numpy(envs.action_masks())
    wanted = f"(logits, values) of the shapes {(_ROWS, game.actions)} and {(_ROWS,)}"
    try:
        with torch.no_grad():
            outputs = module.cpu().eval()(*inputs)
    except RuntimeError as error:  # how torch reports shapes that do not fit
        if not any(word in str(error) for word in ("shape", "size")):
            raise
        shape = tuple(inputs[0].shape)
        raise BadValueError(
            f"the network cannot take observations of shape {shape}: {error}"
        ) from error
    parts = outputs if isinstance(outputs, tuple | list) else [outputs]
    found = [tuple(part.shape) if torch.is_tensor(part) else type(part).__name__ for part in parts]
    if found != [(_ROWS, game.actions), (_ROWS,)]:
        raise BadValueError(
            f"for {_ROWS} positions the network must return {wanted}, "
            f"not {' and '.join(map(str, found))}"
        )
    return module
