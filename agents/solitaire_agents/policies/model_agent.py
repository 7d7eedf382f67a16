"""A user's `MaskablePPO` model as an agent."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import unwrap_vec_normalize

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Scores
from solitaire_agents.policies.network_agents import NetworkAgent, listed_scores
from solitaire_env.engine.observe import OBSERVATIONS
from solitaire_env.games.game import Game
from solitaire_env.spaces import observation_space


class ModelAgent(NetworkAgent):
    def __init__(self, game: Game, model: MaskablePPO) -> None:
        if not isinstance(model, MaskablePPO):
            raise TypeError(f"expected a MaskablePPO model, not {type(model).__name__}")
        if getattr(model.action_space, "n", None) != game.actions:
            raise ValueError(f"the model's actions, {model.action_space}, are not {game.title}'s")
        kinds = {observation_space(game, kind).shape: kind for kind in OBSERVATIONS}
        if model.observation_space.shape not in kinds:
            raise ValueError(
                f"the model's observations are none of {game.title}'s: wrap the model in a "
                "function policy(observations, masks)"
            )
        observation = kinds[model.observation_space.shape]
        prune, reward = _option(model, "prune", False), _option(model, "reward", "shaped")
        super().__init__(game, observation, prune, reward)
        self._policy = model.policy
        self._normalizer = None if model.env is None else unwrap_vec_normalize(model.env)

    @torch.no_grad()
    def _score(self, observations: NDArray[Any], moves: Moves) -> Scores:
        masks = np.zeros((len(observations), self._game.actions), np.bool_)
        rows, listed = np.nonzero(np.arange(moves.actions.shape[1]) < moves.counts[:, None])
        masks[rows, moves.actions[rows, listed]] = True
        seen = self._normalizer.normalize_obs(observations) if self._normalizer else observations
        self._policy.set_training_mode(False)
        tensor = self._policy.obs_to_tensor(seen)[0]
        distribution: Any = self._policy.get_distribution(tensor, masks)
        values = self._policy.predict_values(tensor)
        return listed_scores(
            distribution.distribution.logits.cpu().numpy(), values.cpu().numpy(), moves
        )


def _option(model: MaskablePPO, name: str, default: Any) -> Any:
    """The model's own attribute, else its env's, else the default."""
    value = getattr(model, name, None)
    if value is None and model.env is not None and model.env.has_attr(name):
        value = model.env.get_attr(name, 0)[0]
    return value if isinstance(value, type(default)) else default
