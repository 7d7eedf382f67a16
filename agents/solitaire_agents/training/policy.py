"""The card-graph network as a policy for sb3-contrib's `MaskablePPO`."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor

from solitaire_agents.networks.card_graph.compiled.batch import UNLISTED, Moves, list_moves
from solitaire_agents.networks.card_graph.module import CardGraph
from solitaire_env.games.game import GAMES, Game
from solitaire_env.spaces import observation_space as space_of


class CardGraphPolicy(MaskableActorCriticPolicy):
    """A policy for either game, made with `observation="features"`.

    Its `policy_kwargs` are `rounds`, `width` (a multiple of 32), `threads` (for the CPU), and
    SB3's `optimizer_class` and `optimizer_kwargs`. The softmax runs over the allowed moves alone.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        rounds: int = 2,
        width: int = 32,
        threads: int = 1,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        self._game = _game_of(observation_space, action_space)
        self._shape = {"rounds": rounds, "width": width, "threads": threads}
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    def _build(self, lr_schedule: Schedule) -> None:
        self.graph = CardGraph(self._game, **self._shape)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        inherited = super()._get_constructor_parameters()
        kept = ("observation_space", "action_space", "lr_schedule", "optimizer_class")
        return {name: inherited[name] for name in (*kept, "optimizer_kwargs")} | self._shape

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        actions, log_probs, values = self._score(obs, action_masks)
        if deterministic:
            chosen = log_probs.argmax(dim=1, keepdim=True)
        else:
            running = _probabilities(log_probs.detach()).cumsum(dim=1)
            draw = torch.rand_like(values) * running[:, -1:]
            chosen = (running < draw).sum(dim=1, keepdim=True)
        return actions.gather(1, chosen)[:, 0], values, log_probs.gather(1, chosen)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        listed, log_probs, values = self._score(obs, action_masks)
        taken = log_probs.masked_fill(listed != actions.reshape(-1, 1), UNLISTED).max(dim=1).values
        return values, taken, -(_probabilities(log_probs) * log_probs).sum(dim=1)

    def get_distribution(self, obs: PyTorchObs, action_masks: Any = None) -> MaskableDistribution:
        actions, log_probs, _ = self._score(obs, action_masks)
        logits = log_probs.new_full((len(actions), self._game.actions), UNLISTED)
        logits = logits.scatter_reduce(1, actions, log_probs, "amax")
        return self.action_dist.proba_distribution(action_logits=logits)

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        no_moves = Moves(np.zeros((len(obs), 1), np.int16), np.zeros(len(obs), np.int64))
        return self.graph(obs, no_moves)[1][:, None]  # type: ignore[no-any-return]

    def _score(self, obs: Any, masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's allowed actions, their log-probabilities, and its value."""
        shape = (len(obs), self._game.actions)
        if isinstance(masks, Tensor):
            masks = masks.cpu().numpy()
        moves = list_moves(np.ones(shape, np.bool_) if masks is None else np.reshape(masks, shape))
        # A position with no move is lost whatever is played; action 0 stands in for them all.
        np.maximum(moves.counts, 1, out=moves.counts)
        logits, values = self.graph(obs, moves)
        actions = torch.as_tensor(moves.actions, device=logits.device).long()
        return actions, logits.log_softmax(dim=1), values[:, None]


def _probabilities(log_probs: Tensor) -> Tensor:
    return log_probs.softmax(dim=1)  # `exp` is many times slower on the padding, which underflows


def _game_of(observations: spaces.Space[Any], actions: spaces.Space[Any]) -> Game:
    for game in GAMES.values():
        fits = observations.shape == space_of(game, "features").shape
        if fits and actions == spaces.Discrete(game.actions):
            return game
    raise ValueError(
        "CardGraphPolicy needs SimpleSimon-v0 or Needle-v0 made with observation='features', "
        f"but the env's observations have the shape {observations.shape}"
    )
