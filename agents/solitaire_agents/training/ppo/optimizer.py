"""SOAP: Adam in the eigenbasis of each matrix's gradient.

The method is from the paper "SOAP: Improving and Stabilizing Shampoo using Adam". The card-graph
network's matrices are small and its inputs correlated, so rotating costs little and saves steps.

It departs from the paper twice. The first gradient both starts the covariances, at full weight,
and makes a step. And a parameter with fewer than three axes, such as an `nn.Linear`'s matrix, is
not rotated, so for the stock MLP this is plain Adam.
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
                    _step(parameter, parameter.grad, self.state[parameter], group["lr"])


def _step(parameter: Tensor, gradient: Tensor, state: dict[str, Any], rate: float) -> None:
    """A matrix's `mean` and `square` are kept in the bases of its rows and columns."""
    rotated = gradient.ndim >= 3
    if rotated:
        gradient = gradient.flatten(-3, -2)
        gradient = gradient.reshape(-1, *gradient.shape[-2:])
    if not state:
        state["step"] = torch.zeros(())
        state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
    step = int(state["step"].add_(1))
    if rotated:
        _follow(state, "rows", gradient, step, axis=1)
        _follow(state, "columns", gradient.mT, step, axis=2)
        left, right = state["rows_basis"], state["columns_basis"]
        gradient = left.mT.bmm(gradient).bmm(right)
    mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    square = state["square"].lerp_(gradient * gradient, 1 - _SCALE_DECAY)
    direction = mean / square.sqrt().add_(_EPSILON)
    if rotated:
        direction = left.bmm(direction).bmm(right.mT)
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
        stretched, mean = covariance @ basis, basis @ state["mean"].transpose(1, axis)
        order = (basis * stretched).sum(dim=1).argsort(descending=True, stable=True)
        basis = torch.linalg.qr(
            stretched.gather(2, order[:, None].expand_as(stretched)).float()
        ).Q.to(basis)
        state[f"{side}_basis"] = basis.contiguous()
        state["mean"] = (basis.mT @ mean).transpose(1, axis).contiguous()
        state["square"] = state["square"].take_along_dim(order.unsqueeze(3 - axis), axis)
