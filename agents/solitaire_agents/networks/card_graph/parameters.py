"""The card-graph network's weights before any training."""

import math

import torch
from torch import nn

from solitaire_agents.networks.card_graph.layout import MATRICES, Weights
from solitaire_agents.networks.card_graph.transfer import CONDITIONING

_GAINS = {"embedding": 1.4, "rounds": 0.5, "choice_out": 0.01, "value_out": 0.1, "no_card": 0.5}


def add_parameters(module: nn.Module, shapes: Weights) -> None:
    for name, shape in shapes._asdict().items():
        inputs = shape[-3] * shape[-2] if name in MATRICES else shape[-1]
        gain = _GAINS.get(name, 1.0 if name in MATRICES else 0.0)
        module.register_parameter(name, nn.Parameter(torch.randn(shape) * gain / math.sqrt(inputs)))


def rows_of_vectors(module: nn.Module) -> list[nn.Parameter]:
    """The weights of any card graphs in `module` that have two axes, and yet are no matrices."""
    names = {*Weights._fields, CONDITIONING} - {*MATRICES}
    graphs = (one for one in module.modules() if {*Weights._fields} <= one._parameters.keys())
    return [getattr(graph, name) for graph in graphs for name in names & graph._parameters.keys()]
