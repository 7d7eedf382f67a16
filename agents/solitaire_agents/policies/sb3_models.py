"""A user's `MaskablePPO` model as an agent."""

import contextlib
import functools
import warnings
from typing import Any

import gymnasium as gym
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common import vec_env

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Scores
from solitaire_agents.networks.header import TrainedEnv
from solitaire_agents.networks.stored_modules import array_of
from solitaire_agents.policies.network_agent import NetworkAgent
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.games import Game, find_game
from solitaire_env.spaces import OBSERVATIONS, observation_space, options_of

# Those that leave observations alone, and the one that we apply.
_KNOWN_WRAPPERS = (
    vec_env.VecMonitor,
    vec_env.VecCheckNan,
    vec_env.VecVideoRecorder,
    vec_env.VecNormalize,
)
_ADVICE = "wrap the model in a function policy(observations, masks) that does the same"


def agent_of_model(game: Game, model: MaskablePPO) -> NetworkAgent:
    if not isinstance(model, MaskablePPO):
        raise BadTypeError(f"expected a MaskablePPO model, not {type(model).__name__}")
    if getattr(model.action_space, "n", None) != game.actions:
        raise BadValueError(f"the model's actions, {model.action_space}, are not {game.title}'s")
    options = _options(model)
    if "game" in options and find_game(options["game"]) != game:
        _warn(f"the model's env plays other rules than {game.title}'s")
    fitting = [
        kind
        for kind in OBSERVATIONS
        if observation_space(game, kind).shape == model.observation_space.shape
    ]
    if not fitting:
        raise BadValueError(
            f"the model's observations are none of {game.title}'s: wrap the model in a "
            "function policy(observations, masks)"
        )
    options = {"prune": False} | options
    if options.get("observation") not in fitting:
        options["observation"] = fitting[0]
    normalizer = None if model.env is None else vec_env.unwrap_vec_normalize(model.env)
    if normalizer is None and model._last_original_obs is not None:
        _warn(
            "the model trained under VecNormalize, which it does not store: load it with that env"
        )
    if wrappers := _unapplied_wrappers(model.env):
        _warn(f"the model is scored without its env's wrappers, {', '.join(wrappers)}: {_ADVICE}")
    if getattr(
        normalizer, "norm_reward", model._last_original_obs is not None
    ) or _has_other_rewards(model.env):
        options["reward"] = "custom"  # its values are not on the scale of any of the env's
    scorer = functools.partial(_score, model.policy, normalizer)
    return NetworkAgent(game, TrainedEnv.model_validate(options), type(model).__name__, scorer)


def _score(policy: Any, normalizer: Any, observations: NDArray[Any], moves: Moves) -> Scores:
    seen = normalizer.normalize_obs(observations) if normalizer else observations
    policy.set_training_mode(False)
    with torch.no_grad():
        tensor = policy.obs_to_tensor(seen)[0]
        logits = policy.get_distribution(
            tensor, moves.masks(policy.action_space.n)
        ).distribution.logits
        return Scores.of(moves, array_of(logits), array_of(policy.predict_values(tensor)))


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)  # at the call of `evaluate`


def _closed_workers() -> contextlib.suppress:
    return contextlib.suppress(OSError, EOFError)


def _options(model: MaskablePPO) -> dict[str, Any]:
    """From the model's attributes, else from its env, else from its saved space."""
    options = options_of(model.observation_space)
    if model.env is not None:
        options |= options_of(model.env.observation_space)
    for name, values in {"prune": (False, True), "reward": ("score", "win", "shaped")}.items():
        value = getattr(model, name, None)
        with _closed_workers():
            if value is None and model.env is not None and model.env.has_attr(name):
                value = model.env.get_attr(name, 0)[0]
        options |= {name: values[values.index(value)]} if value in values else {}
    return options


def _unapplied_wrappers(env: vec_env.VecEnv | None) -> list[str]:
    """The names of the wrappers that may have changed what the model saw."""
    names = []
    while isinstance(env, vec_env.VecEnvWrapper):
        names += [] if isinstance(env, _KNOWN_WRAPPERS) else [type(env).__name__]
        env = env.venv
    with _closed_workers():
        if env and (
            env.env_is_wrapped(gym.ObservationWrapper, 0)[0]
            or not options_of(env.observation_space)
        ):
            names.append(env.env_method("__str__", indices=0)[0])
    return names


def _has_other_rewards(env: vec_env.VecEnv | None) -> bool:
    wrappers = gym.RewardWrapper, gym.wrappers.NormalizeReward
    with _closed_workers():
        return env is not None and any(env.env_is_wrapped(one, 0)[0] for one in wrappers)
    return False
