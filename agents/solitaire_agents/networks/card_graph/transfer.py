"""Giving a trained card-graph network more rounds."""

import numpy as np

from solitaire_agents.policies.weights import Arrays

_QUIET = 0.01  # not zero, where a ReLU passes no gradient


def deepened(trained: Arrays, fresh: Arrays) -> Arrays:
    """`trained`, then the further rounds of `fresh`, which begin by changing next to nothing."""
    known, weights = len(trained["graph.rounds"]), dict(trained)
    for name in ("graph.rounds", "graph.round_bias"):
        weights[name] = np.concatenate([trained[name], _QUIET * fresh[name][known:]])
    stand_ins = trained["graph.no_card"]  # the last is for the moves
    weights["graph.no_card"] = np.insert(stand_ins, known, fresh["graph.no_card"][known:-1], axis=0)
    return weights
