"""SOAP: Adam in the eigenbasis of each matrix's gradient.

The method is from the paper "SOAP: Improving and Stabilizing Shampoo using Adam". The card-graph
network's matrices are small and its inputs correlated, so rotating costs little and saves steps.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SCALE_DECAY, _COVARIANCE_DECAY = 0.9, 0.99, 0.99
_STEPS_PER_BASIS = 20
_EPSILON = 1e-8


class Soap(torch.optim.Optimizer):
    """Rotates parameters shaped `[..., link, in, out]`. The others get plain Adam."""

    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    direction = _direction(self.state[parameter], parameter.grad)
                    parameter.sub_(direction.view_as(parameter), alpha=group["lr"])


def _direction(state: dict[str, Any], gradient: Tensor) -> Tensor:
    rotated = gradient.ndim >= 3
    if rotated:
        gradient = gradient.flatten(-3, -2)
    if not state:
        state["step"] = torch.zeros(())
        state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
    step = int(state["step"].add_(1))
    mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    if rotated:
        _track(state, "rows", gradient, step, -2)
        _track(state, "columns", gradient.mT, step, -1)
        left, right = state["rows_basis"], state["columns_basis"]
        gradient, mean = left.mT @ torch.stack([gradient, mean]) @ right
    square = state["square"].lerp_(gradient.square(), 1 - _SCALE_DECAY)
    direction: Tensor = mean / square.sqrt().add_(_EPSILON)
    direction *= (1 - _SCALE_DECAY**step) ** 0.5 / (1 - _MOMENTUM**step)
    return left @ direction @ right.mT if rotated else direction


def _track(state: dict[str, Any], side: str, gradient: Tensor, step: int, axis: int) -> None:
    """Follow one side's covariance, and now and then move its basis towards the eigenvectors."""
    if step == 1:
        state[side] = gradient @ gradient.mT
        basis = torch.linalg.eigh(state[side].double()).eigenvectors.flip(-1)
        state[f"{side}_basis"] = basis.to(gradient.dtype).contiguous()
        return
    covariance = state[side].lerp_(gradient @ gradient.mT, 1 - _COVARIANCE_DECAY)
    if step % _STEPS_PER_BASIS == 0 or step < _STEPS_PER_BASIS:
        basis = state[f"{side}_basis"]
        stretched = covariance @ basis
        order = (basis * stretched).sum(dim=-2).argsort(descending=True, stable=True)
        state["square"] = state["square"].take_along_dim(order.unsqueeze(-3 - axis), axis)
        stretched = stretched.take_along_dim(order.unsqueeze(-2), -1)
        state[f"{side}_basis"] = torch.linalg.qr(stretched).Q.contiguous()
