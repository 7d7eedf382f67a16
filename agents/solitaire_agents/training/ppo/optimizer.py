"""SOAP: Adam in the eigenbasis of each matrix's gradient.

The method is from the paper "SOAP: Improving and Stabilizing Shampoo using Adam". The card-graph
network's matrices are small and its inputs correlated, so rotating costs little and saves steps.

It departs from the paper once: the first gradient both starts the covariances, at full weight, and
makes a step.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_SCALE_DECAY = 0.99
_COVARIANCE_DECAY = 0.99
_STEPS_PER_BASIS = 20
_EPSILON = 1e-8
_SIDES = ("rows", "columns")
_LONGEST_SIDE = 512  # of a plain matrix. As in the paper, a longer side is not rotated.


class Soap(torch.optim.Optimizer):
    """Rotates matrices, and parameters shaped `[..., link, in, out]`. Vectors get plain Adam."""

    _unrotated: frozenset[Tensor] = frozenset()

    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        super().__init__(params, {"lr": lr})

    def leave_unrotated(self, parameters: Iterable[Tensor]) -> None:
        self._unrotated = frozenset(parameters)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    state = self.state[parameter]
                    sides = (
                        [side for side in _SIDES if side in state]
                        if state
                        else self._sides(parameter)
                    )
                    _step(parameter, parameter.grad, state, group["lr"], sides)

    def _sides(self, parameter: Tensor) -> list[str]:
        if parameter.ndim > 2:
            return list(_SIDES)
        if parameter.ndim < 2 or parameter in self._unrotated:
            return []
        return [
            side
            for side, size in zip(_SIDES, parameter.shape, strict=True)
            if size <= _LONGEST_SIDE
        ]


def _step(
    parameter: Tensor, gradient: Tensor, state: dict[str, Any], rate: float, sides: list[str]
) -> None:
    """A matrix's `mean` and `square` are kept in the bases of its rows and columns."""
    if sides:
        gradient = gradient.flatten(-3, -2) if gradient.ndim > 2 else gradient
        gradient = gradient.reshape(-1, *gradient.shape[-2:])
    if not state:
        state["step"] = torch.zeros(())
        state["mean"] = torch.zeros_like(gradient)
        state["square"] = torch.zeros_like(gradient)
    step = int(state["step"].add_(1))
    for side in sides:
        _follow(
            state, side, gradient if side == "rows" else gradient.mT, step, 1 + _SIDES.index(side)
        )
    left, right = (state.get(f"{side}_basis") for side in _SIDES)
    gradient = gradient if left is None else left.mT.bmm(gradient)
    gradient = gradient if right is None else gradient.bmm(right)
    mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    square = state["square"].lerp_(gradient * gradient, 1 - _SCALE_DECAY)
    direction = mean / square.sqrt().add_(_EPSILON)
    direction = direction if left is None else left.bmm(direction)
    direction = direction if right is None else direction.bmm(right.mT)
    unbiased = (1 - _SCALE_DECAY**step) ** 0.5 / (1 - _MOMENTUM**step)
    parameter.sub_(direction.view_as(parameter), alpha=rate * unbiased)


def _follow(state: dict[str, Any], side: str, gradient: Tensor, step: int, axis: int) -> None:
    """Follow one side's covariance, and now and then move its basis towards the eigenvectors."""
    if step == 1:
        state[side] = gradient @ gradient.mT
        basis = torch.linalg.eigh(state[side].double()).eigenvectors.flip(-1)
        state[f"{side}_basis"] = basis.to(gradient.dtype).contiguous()
        return
    decay = _COVARIANCE_DECAY
    covariance = state[side].baddbmm_(gradient, gradient.mT, beta=decay, alpha=1 - decay)
    if step % _STEPS_PER_BASIS == 0 or step < _STEPS_PER_BASIS:
        basis = state[f"{side}_basis"]
        stretched = covariance @ basis
        mean = basis @ state["mean"].transpose(1, axis)
        order = (basis * stretched).sum(dim=1).argsort(descending=True, stable=True)
        basis = torch.linalg.qr(
            stretched.gather(2, order[:, None].expand_as(stretched)).float()
        ).Q.to(basis)
        state[f"{side}_basis"] = basis.contiguous()
        state["mean"] = (basis.mT @ mean).transpose(1, axis).contiguous()
        state["square"] = state["square"].take_along_dim(order.unsqueeze(3 - axis), axis)
