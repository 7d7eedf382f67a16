"""Carrying card-graph weights over: to more rounds, to another game, and from a generalist.

A generalist is a card-graph network for every field that any game has, and a matrix that turns a
game's rules into changes of some of its weights. So for each game it is an ordinary network.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.networks.card_graph.layout import FIRST_INPUT, Weights, input_fields, round_up
from solitaire_env.engine.feature_fields import COMMON, WITH_FOUNDATIONS, WITH_RESERVE
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

# All the fields that the open games have.
EVERY_FIELD = (*COMMON.names, *WITH_RESERVE.names, *WITH_FOUNDATIONS.names)
CONDITIONING = "told"  # the stored name of the matrix that turns rules into changes
# The weights that the rules change.
CONDITIONED = (
    "embedding",
    "embedding_bias",
    "round_bias",
    "position_bias",
    "value_bias",
    "move_kind",
)

_QUIET = 0.01  # not zero, where a ReLU passes no gradient
_RULE_INPUTS, _RULE_SCALE = 16, 0.25  # several inputs move each weight at once


def check_general(game: Game) -> None:
    """Refuse the rules that a generalist has no input for."""
    if not game.is_open:
        unknown = {
            "copies": game.copies > 1,
            "face_down": game.face_down,
            "reserve": game.has_face_down,
        }
        key = next((key for key, is_used in unknown.items() if is_used), "move")
        raise BadValueError(
            f"the generalist cannot play {game.title}, as it does not know the rule "
            f"{key} = {game.rules[key]!r}: use the heuristic, or train an agent on this game alone"
        )


def rule_inputs(game: Game) -> NDArray[np.float32]:
    """What a generalist is conditioned on. Stored weights depend on the order."""
    check_general(game)
    has_reserve = game.reserve != "none"
    inputs = [
        *(game.build == build for build in ("any-suit", "same-suit", "alternate-colour")),
        *(game.move == move for move in ("same-suit-run", "run")),
        *(game.empty == empty for empty in ("king", "none")),
        *(game.reserve == reserve for reserve in ("stack", "cells")),
        game.foundation == "suit",
        (game.columns - 8) / 3,
        has_reserve and not game.reserve_limit,
        min(game.reserve_limit, 4) / 4,
        game.reserve_limit / 10,
        game.fullest_reserve / 10,
        game.reserve_limit / max(game.fullest_reserve, 1),
    ]
    return _RULE_SCALE * np.array(inputs, np.float32)


def conditioning_shape(shapes: Weights) -> tuple[int, int]:
    return _RULE_INPUTS, sum(math.prod(getattr(shapes, name)) for name in CONDITIONED)


def specialised(weights: Mapping[str, Any], changes: Any, game: Game) -> dict[str, Any]:
    """A generalist's arrays or tensors for one game, given `rule_inputs` times its matrix."""
    result = {name: weights[name] for name in Weights._fields}
    start = 0
    for name in CONDITIONED:
        stop = start + math.prod(result[name].shape)
        result[name] = result[name] + changes[start:stop].reshape(result[name].shape)
        start = stop
    rows = [EVERY_FIELD.index(name) - FIRST_INPUT for name in game.features[FIRST_INPUT:]]
    padding = [0] * (round_up(len(rows)) - len(rows))  # whose inputs are always zero
    return result | {"embedding": result["embedding"][:, rows + padding]}


def refitted(embedding: NDArray[Any], old: tuple[str, ...], new: tuple[str, ...]) -> NDArray[Any]:
    """An embedding for the `new` fields, which ignores those that it has not met."""
    result = np.zeros((1, round_up(len(input_fields(new))), embedding.shape[2]), np.float32)
    for row, name in enumerate(input_fields(new)):
        if name in old:
            result[0, row] = embedding[0, old.index(name) - FIRST_INPUT]
    return result


def deepened(trained: Mapping[str, Any], fresh: Mapping[str, Any]) -> dict[str, Any]:
    """`trained`, then the further rounds of `fresh`, which begin by changing next to nothing."""
    known = len(trained["graph.rounds"])
    weights = dict(trained)
    if len(fresh.get("graph.rounds", ())) <= known:
        return weights
    for name in ("graph.rounds", "graph.round_bias"):
        weights[name] = np.concatenate([trained[name], _QUIET * fresh[name][known:]])
    stand_ins = trained["graph.no_card"]  # the last is for the moves
    weights["graph.no_card"] = np.insert(stand_ins, known, fresh["graph.no_card"][known:-1], axis=0)
    return weights
