"""Networks as policies for sb3-contrib's `MaskablePPO`. Saved models hold this module's path."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn

from solitaire_agents import migrations
from solitaire_agents.networks.card_graph import fast_path
from solitaire_agents.networks.card_graph.compiled.batch import list_moves
from solitaire_agents.networks.card_graph.layout import FIRST_INPUT, MASKED
from solitaire_agents.networks.card_graph.module import CardGraph
from solitaire_agents.networks.card_graph.parameters import rows_of_vectors
from solitaire_agents.networks.random_state import RandomState
from solitaire_agents.networks.stored_modules import run_module
from solitaire_agents.training.ppo import buffer, optimizer
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game, GameLike, find_game
from solitaire_env.spaces import observation_space as space_of
from solitaire_env.spaces import options_of

migrations.lend_old_paths(buffer, optimizer)  # a saved model loads this module first


class ModulePolicy(MaskableActorCriticPolicy):
    """A policy around a module whose `forward(observations, masks)` gives `(logits, values)`."""

    # Where moves and the module's own draws come from. None means the global generators.
    generator: torch.Generator | None = None
    module_state: RandomState | None = None

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        make_module: Callable[[], nn.Module],
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )
        self.graph = make_module()
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)
        if isinstance(self.optimizer, optimizer.Soap):
            self.optimizer.leave_unrotated(rows_of_vectors(self.graph))

    def _build(self, lr_schedule: Schedule) -> None:
        """The stock layers are not wanted."""

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        actions, log_probs, values = self._score(obs, action_masks)
        if deterministic:
            chosen = log_probs.argmax(dim=1, keepdim=True)
        else:
            running = _probabilities(log_probs.detach()).cumsum(dim=1)
            uniform = torch.rand(values.shape, generator=self.generator).to(running)
            chosen = (running < (1 - uniform) * running[:, -1:]).sum(dim=1, keepdim=True)
        return actions.gather(1, chosen)[:, 0], values, log_probs.gather(1, chosen)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        return _evaluated(actions, *self._score(obs, action_masks))

    def evaluate_targets(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor, targets: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """As `evaluate_actions`, and then the cross-entropy to each row of `targets`."""
        listed, log_probs, values = self._score(obs, action_masks)
        is_move = log_probs > MASKED / 2  # and not padding, which repeats some action
        wanted = targets.to(log_probs).gather(1, listed) * is_move
        return *_evaluated(actions, listed, log_probs, values), -(wanted * log_probs).sum(dim=1)

    def get_distribution(self, obs: PyTorchObs, action_masks: Any = None) -> MaskableDistribution:
        masks = self._masks(obs, action_masks)
        logits = self._run(obs, masks)[0].masked_fill(~masks.to(self.device), MASKED)
        return self.action_dist.proba_distribution(action_logits=logits)

    def predict_values(self, obs: PyTorchObs, action_masks: Any = None) -> Tensor:
        """Our trainer gives the masks. Stable-Baselines3 has none, and `CardGraph` needs none."""
        masks = self._masks(obs, action_masks)
        if action_masks is None:
            masks[:, 1:] = False
        return self._run(obs, masks)[1][:, None]

    def _masks(self, obs: Any, given: Any) -> Tensor:
        shape = (obs.shape[0], int(self.action_space.n))  # type: ignore[attr-defined]
        if given is None:
            return torch.ones(shape, dtype=torch.bool)
        return (
            (given if torch.is_tensor(given) else torch.from_numpy(np.array(given)))
            .bool()
            .reshape(shape)
        )

    def own_generators(self) -> contextlib.AbstractContextManager[None]:
        """Within this, what the module draws leaves the global generators as they were."""
        return self.module_state.in_use() if self.module_state else contextlib.nullcontext()

    def _run(self, obs: Any, masks: Tensor) -> tuple[Tensor, Tensor]:
        with self.own_generators():
            return run_module(self.graph, obs, masks.to(obs.device))

    def _score(self, obs: Any, given_masks: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's allowed actions, their log-probabilities, and its value.

        Few actions are allowed, so a softmax over those alone is many times quicker.
        """
        masks = self._masks(obs, given_masks)
        if torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
            actions = torch.arange(masks.shape[1]).expand_as(masks)
            allowed = masks
        else:
            moves = list_moves(masks.cpu().numpy())
            actions = torch.from_numpy(moves.actions).long()
            allowed = torch.from_numpy(moves.listed)
            if fast_path.applies(self.graph, CardGraph, obs) and not fast_path.is_hooked(
                self.graph
            ):
                listed, values = fast_path.run_listed(self.graph, obs, moves)
                return actions, listed.log_softmax(dim=1), values[:, None]
        logits, values = self._run(obs, masks)
        actions = actions.to(logits.device)
        listed = logits.gather(1, actions).masked_fill(~allowed.to(logits.device), MASKED)
        return actions, listed.log_softmax(dim=1), values[:, None]


class CardGraphPolicy(ModulePolicy):
    """`CardGraph` as a policy for `MaskablePPO`, on any game made with `observation="features"`.

    Its `policy_kwargs` are `rounds`, `width` (a multiple of 32), `threads` (for the CPU), and
    SB3's `optimizer_class` and `optimizer_kwargs`. It learns the game from the env's observation
    space; if a wrapper has replaced that, pass `game` too.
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
        game: GameLike | None = None,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        found = _game_of(game, observation_space, action_space)
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            make_module=lambda: CardGraph(found, rounds, width),
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )
        self.graph.threads = threads  # type: ignore[assignment]
        self._own = {"rounds": rounds, "width": width, "threads": threads, "game": found.rules}

    def _get_constructor_parameters(self) -> dict[str, Any]:
        inherited = super()._get_constructor_parameters()
        kept = ("observation_space", "action_space", "lr_schedule", "optimizer_class")
        return {name: inherited[name] for name in (*kept, "optimizer_kwargs")} | self._own

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        indices = obs[:1].reshape(self.graph.game.rows, -1)  # type: ignore[union-attr,arg-type]
        indices = indices[:, :FIRST_INPUT]
        if not (obs.is_meta or torch.jit.is_tracing()) and indices.frac().any():  # type: ignore[attr-defined,no-untyped-call]
            raise BadValueError(
                "the observations have been rescaled, and CardGraphPolicy reads their first fields "
                "as indices: use VecNormalize with norm_obs=False, and no wrapper that rescales"
            )
        return super().forward(obs, deterministic, action_masks)


def _evaluated(
    actions: Tensor, listed: Tensor, log_probs: Tensor, values: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    taken = log_probs.masked_fill(listed != actions.reshape(-1, 1), MASKED).max(dim=1).values
    return values, taken, -(_probabilities(log_probs) * log_probs).sum(dim=1)


def _probabilities(log_probs: Tensor) -> Tensor:
    return log_probs.softmax(dim=1)  # `exp` is many times slower on the padding, which underflows


def _game_of(given: GameLike | None, observations: spaces.Space[Any], actions: Any) -> Game:
    named = (
        given
        or options_of(observations).get("game")
        or migrations.GAME_BY_ACTIONS.get(getattr(actions, "n", 0))
    )
    if named is None:
        raise BadValueError(
            "the env's observation space names no game: pass policy_kwargs={'game': ...}"
        )
    game = find_game(named)
    if (observations.shape, actions) != (
        space_of(game, "features").shape,
        spaces.Discrete(game.actions),
    ):
        raise BadValueError(
            f"CardGraphPolicy needs {game.title} made with observation='features', "
            f"but the env's observations have the shape {observations.shape}"
        )
    return game
