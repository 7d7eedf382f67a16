"""Running a network on arrays. Only a module's scorer needs torch."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks import mlp
from solitaire_agents.networks.card_graph.compiled.batch import Moves, Pass, Scores, aligned_copy
from solitaire_agents.networks.card_graph.layout import Weights
from solitaire_agents.networks.weights import Arrays, Trained
from solitaire_env.errors import BadValueError, require
from solitaire_env.games import Game
from solitaire_env.runtime.threads import usable_cores

Scorer = Callable[[NDArray[Any], Moves], Scores]


def scorer_of(
    game: Game, trained: Trained, source: object, custom: Any = None, threads: int | None = None
) -> tuple[str, Scorer]:
    """What results call an agent with these weights, and the quickest way to run them."""
    header, network = trained.header, trained.header.network
    if custom is None and network.is_custom:
        raise BadValueError(
            f"{source} holds the weights of a network of your own, and no file makes us import "
            "code: pass --network module:name, or network= in Python"
        )
    if custom is not None or header.edited:
        require("train", "torch")
        from solitaire_agents.networks.building import build_module
        from solitaire_agents.networks.stored_modules import set_arrays

        module = build_module(network, [game], header.env.observation, custom=custom)
        return "ModuleAgent", module_scorer(game, set_arrays(module, trained.own_names(), source))
    if network.is_graph:
        return "CardGraphAgent", _Compiled(game, Weights(**trained.own_names()), threads)
    # In float64, the rounding that varies with the size of a batch does not change a choice.
    arrays = {name: array.astype(np.float64) for name, array in trained.arrays.items()}
    return "MlpAgent", functools.partial(_score_by_mlp, arrays, network.rounds)


def module_scorer(game: Game, module: Any) -> Scorer:
    return functools.partial(_score_by_module, module, game.actions)


class _Compiled:
    def __init__(self, game: Game, weights: Weights, threads: int | None) -> None:
        self._game, self._weights, self._threads = game, aligned_copy(weights), threads

    def __reduce__(self) -> tuple[Any, ...]:
        return _Compiled, (self._game, self._weights, self._threads)

    def __call__(self, observations: NDArray[Any], moves: Moves) -> Scores:
        threads = self._threads or usable_cores()
        return Pass(self._game, self._weights, observations, moves, threads).scores


def _score_by_mlp(arrays: Arrays, depth: int, observations: NDArray[Any], moves: Moves) -> Scores:
    logits = mlp.run(arrays, "policy", depth, observations)
    return Scores.of(moves, logits, mlp.run(arrays, "value", depth, observations))


def _score_by_module(module: Any, actions: int, observations: NDArray[Any], moves: Moves) -> Scores:
    import torch

    from solitaire_agents.networks.stored_modules import array_of, run_module

    device = next((parameter.device for parameter in module.parameters()), None)
    inputs = (torch.tensor(array, device=device) for array in (observations, moves.masks(actions)))
    was_training = module.training
    try:
        with torch.no_grad():
            return Scores.of(moves, *map(array_of, run_module(module.eval(), *inputs)))
    finally:
        module.train(was_training)
