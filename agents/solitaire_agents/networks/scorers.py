"""Running a network on arrays. Only a module's scorer needs torch."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Pass, Scores, aligned_copy
from solitaire_agents.networks.card_graph.layout import Weights
from solitaire_agents.networks.header import Trained
from solitaire_env.games import Game
from solitaire_env.runtime.threads import usable_cores

Scorer = Callable[[NDArray[Any], Moves], Scores]


def module_scorer(game: Game, module: Any, trained: Trained | None = None) -> Scorer:
    """It runs the module as it is at each call, after giving it the `trained` weights."""
    if trained:
        from solitaire_agents.networks.stored_modules import set_arrays

        set_arrays(module, trained.own_names(), "this agent")
    return functools.partial(_score_by_module, module, game.actions)


class Compiled:
    """Scores positions with the compiled card-graph network, which needs no torch."""

    def __init__(self, game: Game, weights: Weights, threads: int | None) -> None:
        self._game = game
        self._weights = aligned_copy(weights)
        self._threads = threads

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._game, self._weights, self._threads)

    def __call__(self, observations: NDArray[Any], moves: Moves) -> Scores:
        threads = self._threads or usable_cores()
        return Pass(self._game, self._weights, observations, moves, threads).scores


def score_by_towers(towers: list[list[Any]], observations: NDArray[Any], moves: Moves) -> Scores:
    """The towers of the logits and of the values are lists of dense layers, `(weight, bias)`."""
    outputs = []
    for *hidden, (last_weight, last_bias) in towers:
        values = observations
        for weight, bias in hidden:
            values = np.tanh(values @ weight.T + bias)
        outputs.append(values @ last_weight.T + last_bias)
    return Scores.of(moves, *outputs)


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
