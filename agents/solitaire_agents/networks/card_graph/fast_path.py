"""Running the compiled copy in place of a `CardGraph`, where that is known to change nothing.

The copy is several times faster on the CPU. It is not used for a subclass, for a module that was
changed after it was made, after an edit of module.py, or when torch needs to see the operations.
"""

from typing import Any

import torch
from torch import Tensor

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Pass, list_moves
from solitaire_agents.networks.card_graph.edits import is_edited
from solitaire_agents.networks.card_graph.layout import MASKED, Weights
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.runtime.memory import Recycler


def check_inputs(game: Game, observations: Tensor, masks: Tensor) -> None:
    wanted = (game.rows * len(game.features),), (game.actions,)
    if not is_tracing() and (observations.shape[1:], masks.shape[1:]) != wanted:
        raise BadValueError(
            f"the network needs batches of {game.title}'s 'features' observation and of its masks, "
            f"with rows of the shapes {wanted}, not {tuple(observations.shape), tuple(masks.shape)}"
        )


def is_tracing() -> bool:
    return bool(torch.jit.is_tracing())  # type: ignore[attr-defined,no-untyped-call]


def applies(module: Any, stock: type, observations: Tensor) -> bool:
    """Whether the compiled copy may take the place of this call. `stock` is `CardGraph`."""
    needs_operations = (
        is_tracing()
        or torch.compiler.is_compiling()
        or torch._C._are_functorch_transforms_active()
        or torch.is_autocast_enabled("cpu")
        or observations.requires_grad
    )
    if needs_operations or not is_stock(module, stock) or not module.compiled:
        return False
    return bool(
        observations.is_cpu and module.rounds.is_cpu and module.rounds.dtype == torch.float32
    )


def is_hooked(module: Any) -> bool:
    """Whether the module must be called, and not only its weights read."""
    hooks = module._forward_hooks, module._forward_pre_hooks
    return any((*hooks, module._backward_hooks, module._backward_pre_hooks))


def is_stock(module: Any, stock: type) -> bool:
    """Whether the compiled copy computes what this module does."""
    is_subclass = type(module) is not stock
    if is_subclass or tuple(module._parameters) != Weights._fields or module._modules:
        return False
    is_overridden = any(callable(vars(stock).get(name)) for name in vars(module))
    return not is_overridden and not is_edited(stock)


def run(module: Any, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """What the module's `forward` gives."""
    moves = list_moves(masks.numpy())
    listed, values = run_listed(module, observations, moves)
    rows, cells = moves.listed.nonzero()
    allowed = torch.from_numpy(rows), torch.from_numpy(moves.actions[rows, cells]).long()
    logits = listed.new_full(masks.shape, MASKED).index_put_(allowed, listed[rows, cells])
    return logits, values


def run_listed(module: Any, observations: Tensor, moves: Moves) -> tuple[Tensor, Tensor]:
    """The same, with logits in the shape of `moves.actions`."""
    memory = vars(module).setdefault("_memory", Recycler()) if torch.is_grad_enabled() else None
    weights = (getattr(module, name) for name in Weights._fields)
    return _Compiled.apply(module, observations, moves, memory, *weights)  # type: ignore[no-any-return,no-untyped-call]


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        module: Any,
        observations: Tensor,
        moves: Moves,
        memory: Recycler | None,
        *weights: Tensor,
    ) -> tuple[Tensor, Tensor]:
        arrays = Weights(*(weight.detach().contiguous().numpy() for weight in weights))
        observations = observations.float()
        ctx.run = Pass(module.game, arrays, observations.numpy(), moves, module.threads, memory)
        if memory is not None:
            ctx.module = module
            ctx.observations = observations
            ctx.moves = moves
            ctx.save_for_backward(*weights)
        return torch.from_numpy(ctx.run.scores.logits), torch.from_numpy(ctx.run.scores.values)

    @staticmethod
    def backward(ctx: Any, d_logits: Tensor, d_values: Tensor) -> tuple[Tensor | None, ...]:
        weights = ctx.saved_tensors  # raises torch's error if one has been changed in place
        if torch.is_grad_enabled():
            return None, None, None, None, *_differentiable(ctx, weights, d_logits, d_values)
        gradient = ctx.run.gradient(d_logits.contiguous().numpy(), d_values.contiguous().numpy())
        return None, None, None, None, *map(torch.from_numpy, gradient)


def _differentiable(
    ctx: Any, weights: tuple[Tensor, ...], d_logits: Tensor, d_values: Tensor
) -> list[Tensor | None]:
    """The gradient by torch's own operations, of which a second derivative can be taken."""
    moves: Moves = ctx.moves
    # Observations that need a gradient rule the compiled copy out.
    observations = ctx.observations.clone().requires_grad_()
    masks = torch.from_numpy(moves.masks(ctx.module.game.actions))
    logits, values = torch.func.functional_call(
        ctx.module, dict(zip(Weights._fields, weights, strict=True)), (observations, masks)
    )
    listed = logits.gather(1, torch.from_numpy(moves.actions).long())
    gradients = iter(
        torch.autograd.grad(
            (listed * torch.from_numpy(moves.listed), values),
            [weight for weight in weights if weight.requires_grad],
            (d_logits, d_values),
            create_graph=True,
        )
    )
    return [next(gradients) if weight.requires_grad else None for weight in weights]
