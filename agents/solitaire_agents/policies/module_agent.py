"""A torch module, with `forward(observations, masks) -> (logits, values)`, as an agent."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Scores
from solitaire_agents.networks.weights import TrainedEnv
from solitaire_agents.policies.network_agents import NetworkAgent, listed_scores
from solitaire_env.games import Game


class ModuleAgent(NetworkAgent):
    def __init__(self, game: Game, env: TrainedEnv, module: nn.Module) -> None:
        super().__init__(game, env)
        self.module = module

    @torch.no_grad()
    def _score(self, observations: NDArray[Any], moves: Moves) -> Scores:
        masks = moves.spread(np.ones(moves.actions.shape, np.bool_), self._game.actions, False)
        device = next((parameter.device for parameter in self.module.parameters()), None)
        was_training = self.module.training
        logits, values = self.module.eval()(
            torch.tensor(observations, dtype=torch.float32, device=device),
            torch.tensor(masks, device=device),
        )
        self.module.train(was_training)
        return listed_scores(logits.cpu().numpy(), values.cpu().numpy(), moves)
