"""Stable-Baselines3's stock policy, two towers of dense layers, as arrays."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Tower = Literal["policy", "value"]


def weight_shapes(inputs: int, actions: int, depth: int, width: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    hidden = [width] * depth
    for layers, last in (_layers("policy", depth), actions), (_layers("value", depth), 1):
        for layer, before, after in zip(layers, [inputs, *hidden], [*hidden, last], strict=True):
            shapes |= {f"{layer}.weight": (after, before), f"{layer}.bias": (after,)}
    return shapes


def run(
    arrays: Mapping[str, NDArray[Any]], tower: Tower, depth: int, values: NDArray[Any]
) -> NDArray[Any]:
    for index, layer in enumerate(_layers(tower, depth)):
        values = values @ arrays[f"{layer}.weight"].T + arrays[f"{layer}.bias"]
        values = np.tanh(values) if index < depth else values
    return values


def _layers(tower: Tower, depth: int) -> list[str]:
    hidden = [f"mlp_extractor.{tower}_net.{2 * index}" for index in range(depth)]
    return [*hidden, "action_net" if tower == "policy" else "value_net"]
