"""Between torch modules and weights files."""

from collections.abc import Mapping
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from pydantic import ValidationError
from torch import nn

from solitaire_agents.files import describe
from solitaire_agents.networks.header import PREFIX, Arrays, TrainedEnv
from solitaire_env.errors import BadValueError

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


def loaded_header(module: nn.Module) -> dict[str, Any]:
    """What the file that a module was loaded from said of its training."""
    header: dict[str, Any] = getattr(module, "_loaded", _NO_TRAINING)
    return header
