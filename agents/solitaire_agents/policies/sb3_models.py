"""A user's `MaskablePPO` model as an agent, if it can be shown what it was trained on."""

import contextlib
import functools
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common import vec_env

from solitaire_agents.networks.card_graph.compiled.batch import Moves, Scores
from solitaire_agents.networks.header import TrainedEnv
from solitaire_agents.networks.stored_modules import array_of, arrays_of
from solitaire_agents.policies.agent import shows_positions
from solitaire_agents.policies.network_agent import NetworkAgent
from solitaire_env import Simulator
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.games import Game, find_game
from solitaire_env.players import PositionReader
from solitaire_env.spaces import OBSERVATIONS, observation_space, options_of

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


def agent_of_model(game: Game, model: MaskablePPO) -> NetworkAgent:
    if not isinstance(model, MaskablePPO):
        raise BadTypeError(f"expected a MaskablePPO model, not {type(model).__name__}")
    if getattr(model.action_space, "n", None) != game.actions:
        raise BadValueError(f"the model's actions, {model.action_space}, are not {game.title}'s")
    options: dict[str, Any] = {"prune": False} | _options(model)
    if "game" in options and find_game(options["game"]) != game:
        raise BadValueError(
            f"the model's env plays other rules than {game.title}'s: to try it on these all the "
            f"same, {_WRAP_IT.format(does='names its observation')}"
        )
    options["observation"] = _observation(game, model, options.get("observation"))
    normalizer = None if model.env is None else vec_env.unwrap_vec_normalize(model.env)
    _check_inputs(game, model, options["observation"], normalizer)
    if _has_other_rewards(model, normalizer):
        options["reward"] = "custom"  # its values are not on the scale of any of the env's
    scorer = functools.partial(_score, model.policy, normalizer)
    agent = NetworkAgent(game, TrainedEnv.model_validate(options), type(model).__name__, scorer)
    agent.note_weights(arrays_of(model.policy), _trained_on(model))
    return agent


def _score(policy: Any, normalizer: Any, observations: NDArray[Any], moves: Moves) -> Scores:
    inputs = normalizer.normalize_obs(observations) if normalizer else observations
    policy.set_training_mode(False)
    with torch.no_grad():
        tensor, _ = policy.obs_to_tensor(inputs)
        masked = policy.get_distribution(tensor, moves.masks(policy.action_space.n))
        values = policy.predict_values(tensor)
        return Scores.of(moves, array_of(masked.distribution.logits), array_of(values))


def _observation(game: Game, model: MaskablePPO, named: str | None) -> str:
    shape = model.observation_space.shape
    fitting = [kind for kind in OBSERVATIONS if observation_space(game, kind).shape == shape]
    if not fitting:
        raise BadValueError(
            f"the model's observations are none of {game.title}'s: {_WRAP_LIKEWISE}"
        )
    return named if named in fitting else fitting[0]


def _check_inputs(game: Game, model: MaskablePPO, kind: str, normalizer: Any) -> None:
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
            "with MaskablePPO.load(path, env=VecNormalize.load(statistics, env))"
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
    positions = PositionReader(game).positions(observations, kind)
    return shows_positions(Simulator(game), observations, kind, positions)


def _closed_workers() -> contextlib.suppress:
    """A `SubprocVecEnv` that has been closed answers no question."""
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
                [value] = model.env.get_attr(name, 0)
        if value in values:
            options[name] = values[values.index(value)]
    return options


def _trained_on(model: MaskablePPO) -> Any:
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


def _has_other_rewards(model: MaskablePPO, normalizer: Any) -> bool:
    is_rescaled = normalizer.norm_reward if normalizer else model._last_original_obs is not None
    return is_rescaled or _is_wrapped(model.env, gym.RewardWrapper, gym.wrappers.NormalizeReward)


def _is_wrapped(env: vec_env.VecEnv | None, *wrappers: Any) -> bool:
    with _closed_workers():
        return env is not None and any(env.env_is_wrapped(one, 0)[0] for one in wrappers)
    return False
