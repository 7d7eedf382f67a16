"""A user's model of Stable-Baselines3 as a policy, if it can be shown what it was trained on."""

import contextlib
import dataclasses
import functools
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common import vec_env

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Scores
from solitaire_agents.networks.header import TrainedEnv
from solitaire_agents.networks.stored_modules import array_of, arrays_of
from solitaire_agents.policies.agent import shows_positions
from solitaire_agents.policies.guide import Guide
from solitaire_agents.policies.network_agent import NetworkAgent, checksum_of
from solitaire_agents.policies.policy import GREEDY, Policy, Pruning
from solitaire_env import Simulator
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.games import Game, find_game
from solitaire_env.players import PositionReader
from solitaire_env.spaces import ENV_OBSERVATIONS, action_count, observation_space, options_of

# Those that leave observations alone, and the one that we apply.
_KNOWN_WRAPPERS = (
    vec_env.VecMonitor,
    vec_env.VecCheckNan,
    vec_env.VecVideoRecorder,
    vec_env.VecNormalize,
)
_WRAP_IT = (
    "wrap it in a function policy(observations, masks) that {does}, and returns "
    "model.predict(observations, action_masks=masks, deterministic=True)[0]"
)
_WRAP_LIKEWISE = _WRAP_IT.format(does="makes the same changes")


def policy_of_model(game: Game, model: Any) -> Policy:
    if not isinstance(model, MaskablePPO | PPO | A2C | DQN):
        raise BadTypeError(
            f"expected a MaskablePPO, PPO, A2C or DQN model, not {type(model).__name__}"
        )
    if getattr(model.action_space, "n", None) not in (game.actions, game.listed_moves):
        raise BadValueError(f"the model's actions, {model.action_space}, are not {game.title}'s")
    options: dict[str, Any] = {"prune": False} | _options(model)
    if "game" in options and find_game(options["game"]) != game:
        raise BadValueError(
            f"the model's env plays other rules than {game.title}'s: to try it on these all the "
            f"same, {_WRAP_IT.format(does='names its observation')}"
        )
    kind = options["observation"] = _observation(game, model, options.get("observation"))
    normalizer = None if model.env is None else vec_env.unwrap_vec_normalize(model.env)
    _check_inputs(game, model, kind, normalizer)
    if _has_other_rewards(model, normalizer):
        options["reward"] = "custom"  # its values are not on the scale of any of the env's
    if isinstance(model, MaskablePPO) and kind != "moves":
        scorer = functools.partial(_score, model.policy, normalizer)
        agent = NetworkAgent(game, TrainedEnv.model_validate(options), "MaskablePPO", scorer)
        agent.note_weights(arrays_of(model.policy), _trained_on(model))
        return dataclasses.replace(agent.as_policy(kind), avoids_repeats=False)

    player = _StockPlayer(model.policy, normalizer, wraps_around=kind == "moves")
    guide = Guide(player.logits_and_values, kind, options.get("reward"))
    return Policy(
        choose=player.choose,
        name=type(model).__name__,
        observation=kind,
        pruning=Pruning.ALWAYS if options["prune"] else Pruning.AUTO,
        search=GREEDY,
        guide=None if isinstance(model, DQN) else guide,
        checksum=checksum_of(arrays_of(model.policy)),
        trained_on=_trained_on(model) or [],
    )


class _StockPlayer:
    """Plays as the model's own `predict` does. Only a maskable policy is shown the masks."""

    def __init__(self, policy: Any, normalizer: Any, wraps_around: bool) -> None:
        self._policy = policy
        self._normalizer = normalizer
        self._is_maskable = isinstance(policy, MaskableActorCriticPolicy)
        self._wraps_around = wraps_around and not self._is_maskable

    def choose(self, observations: NDArray[Any], masks: NDArray[np.bool_]) -> Any:
        masking = {"action_masks": masks} if self._is_maskable else {}
        return self._policy.predict(self._inputs(observations), deterministic=True, **masking)[0]

    @torch.no_grad()
    def logits_and_values(self, observations: NDArray[Any], masks: NDArray[np.bool_]) -> Any:
        self._policy.set_training_mode(False)
        tensor, _ = self._policy.obs_to_tensor(self._inputs(observations))
        logits = array_of(self._policy.get_distribution(tensor).distribution.logits)
        if self._wraps_around:  # a row has the chances of all the actions that play it
            rows = np.arange(masks.shape[1]) % masks.sum(axis=1, keepdims=True).clip(1)
            of_rows = np.full(masks.shape, -np.inf, np.float32)
            np.logaddexp.at(of_rows, (np.arange(len(masks))[:, None], rows), logits)
            logits = of_rows
        return logits, self._policy.predict_values(tensor).ravel()

    def _inputs(self, observations: NDArray[Any]) -> Any:
        return self._normalizer.normalize_obs(observations) if self._normalizer else observations


def _score(policy: Any, normalizer: Any, observations: NDArray[Any], moves: Moves) -> Scores:
    inputs = normalizer.normalize_obs(observations) if normalizer else observations
    policy.set_training_mode(False)
    with torch.no_grad():
        tensor, _ = policy.obs_to_tensor(inputs)
        masked = policy.get_distribution(tensor, moves.masks(policy.action_space.n))
        values = policy.predict_values(tensor)
        return Scores.of(moves, array_of(masked.distribution.logits), array_of(values))


def _observation(game: Game, model: Any, named: str | None) -> str:
    shape = model.observation_space.shape
    kinds = [kind for kind in ENV_OBSERVATIONS if action_count(game, kind) == model.action_space.n]
    fitting = [kind for kind in kinds if observation_space(game, kind).shape == shape]
    if not fitting:
        raise BadValueError(
            f"the model's observations are none of {game.title}'s: {_WRAP_LIKEWISE}"
        )
    return named if named in fitting else fitting[0]


def _check_inputs(game: Game, model: Any, kind: str, normalizer: Any) -> None:
    """Refuse a model that learned from other inputs than we can give it.

    A trained model holds its last batch, which shows what its wrappers did. Without that batch,
    any wrapper that might have changed the observations is taken to have done so.
    """
    last_batch = model._last_obs
    was_normalized = model._last_original_obs is not None
    is_rescaling = normalizer is not None and normalizer.norm_obs
    if is_rescaling and was_normalized:
        last_batch = model._last_original_obs
    is_true = last_batch is not None and _is_true_batch(game, last_batch, kind)

    reads_indices = hasattr(model.policy, "graph")  # as ours does, which refuses rescaled ones
    lacks_normalizer = was_normalized and normalizer is None and not (is_true or reads_indices)
    has_new_normalizer = is_rescaling and model.num_timesteps and normalizer.obs_rms.count < 1
    if lacks_normalizer or has_new_normalizer:
        raise BadValueError(
            "the model trained under VecNormalize, whose statistics it does not store: load it "
            f"with {type(model).__name__}.load(path, env=VecNormalize.load(statistics, env))"
        )
    wrappers = _unknown_wrappers(model.env)
    has_other_space = model.observation_space != observation_space(game, kind)
    is_suspect = last_batch is not None or wrappers or has_other_space
    if (is_suspect and not is_true) or _is_wrapped(model.env, gym.ActionWrapper):
        named = f" ({', '.join(wrappers)})" if wrappers else ""
        raise BadValueError(
            f"the model's env changes what it sees or does{named}: {_WRAP_LIKEWISE}"
        )


def _is_true_batch(game: Game, batch: Any, kind: str) -> bool:
    observations = np.asarray(batch)
    if kind == "moves":
        return _are_move_lists(observations.reshape(len(observations), game.listed_moves, -1))
    positions = PositionReader(game).positions(observations, kind)
    return shows_positions(Simulator(game), observations, kind, positions)


def _are_move_lists(tables: NDArray[Any]) -> bool:
    """A list does not give its position. But its first field is 1, or else its whole row is 0."""
    is_move = tables[..., 0] == 1
    return bool(is_move.any()) and not tables[~is_move].any()


def _closed_workers() -> contextlib.suppress:
    """A `SubprocVecEnv` that has been closed answers no question."""
    return contextlib.suppress(OSError, EOFError)


def _options(model: Any) -> dict[str, Any]:
    """From the model's attributes, else from its env, else from its saved space."""
    options = options_of(model.observation_space)
    if model.env is not None:
        options |= options_of(model.env.observation_space)
    for name, values in {"prune": (False, True), "reward": ("score", "win", "shaped")}.items():
        value = getattr(model, name, None)
        with _closed_workers():
            if value is None and model.env is not None and model.env.has_attr(name):
                [value] = model.env.get_attr(name, 0)
        if value in values:
            options[name] = values[values.index(value)]
    return options


def _trained_on(model: Any) -> Any:
    return options_of(model.observation_space).get("deals")


def _unknown_wrappers(env: vec_env.VecEnv | None) -> list[str]:
    """The names of the wrappers that may have changed what the model saw or did."""
    names = []
    while isinstance(env, vec_env.VecEnvWrapper):
        if not isinstance(env, _KNOWN_WRAPPERS):
            names.append(type(env).__name__)
        env = env.venv
    if env is None:
        return names
    is_wrapped = _is_wrapped(env, gym.ObservationWrapper, gym.ActionWrapper)
    if is_wrapped or not options_of(env.observation_space):
        with _closed_workers():
            names += env.env_method("__str__", indices=0)
    return names


def _has_other_rewards(model: Any, normalizer: Any) -> bool:
    is_rescaled = normalizer.norm_reward if normalizer else model._last_original_obs is not None
    return is_rescaled or _is_wrapped(model.env, gym.RewardWrapper, gym.wrappers.NormalizeReward)


def _is_wrapped(env: vec_env.VecEnv | None, *wrappers: Any) -> bool:
    with _closed_workers():
        return env is not None and any(env.env_is_wrapped(one, 0)[0] for one in wrappers)
    return False
