"""Finding an agent by its name."""

import importlib
import os
import re
import sys
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from solitaire_agents.networks.header import Trained, TrainedEnv
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.scorers import module_scorer
from solitaire_agents.networks.weights import SHIPPED, pretrained_path, read_weights
from solitaire_agents.policies.heuristic import HeuristicAgent
from solitaire_agents.policies.network_agent import NetworkAgent
from solitaire_agents.policies.policy import Agent, Greedy, Guide, Policy
from solitaire_agents.policies.sampling import Sampler
from solitaire_env.errors import BadTypeError, BadValueError, choice
from solitaire_env.games import Game, GameLike, find_game
from solitaire_env.spaces import OBSERVATIONS

_IMPORTABLE = re.compile(r"(\w[\w.]*):(\w[\w.]*)")


def load_agent(game: GameLike, agent: str | Path = "pretrained", *, network: Any = None) -> Policy:
    """Load an agent, to play in an env of the game with any options.

    Call it with each observation and mask in turn, singly or in batches. It remembers the positions
    of each row's game and keeps out of them, and it sees for itself when a new game begins.

    Args:
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        agent: `"pretrained"`, `"generalist"`, `"heuristic"`, `"random"`, a run's folder, a weights
            file, or `"module:name"`.
        network: For weights of your own network, what `train` was given, or its `"module:name"`.

    Returns:
        A policy, `policy(observations, masks) -> actions`. A trained one also has
            `logits_and_values(observations, masks)`, for the observation that `observation` names.
    """
    found = find_game(game)
    is_baseline = agent in ("random", "heuristic")
    if not is_baseline and (agent in SHIPPED or os.path.exists(agent)):  # noqa: PTH110
        return agent_of(found, read_weights(found, agent), agent, network)
    if not is_baseline and not _IMPORTABLE.fullmatch(str(agent)):
        raise BadValueError(
            f"unknown agent {str(agent)!r:.200}: give random, heuristic, pretrained, generalist, "
            "a run's folder, a weights file, or module:name"
        )
    if network is not None:
        raise BadValueError(f"a network goes with a run or a weights file, and {agent} is neither")
    if is_baseline:
        return Sampler() if agent == "random" else HeuristicAgent(found)
    policy = import_named(str(agent))
    if isinstance(policy, type):
        raise BadValueError(f"{agent} is a class: name an instance of it, or a function")
    if not (callable(policy) or _is_model(policy) or isinstance(policy, Guide)):
        raise BadValueError(f"{agent} cannot be called as policy(observations, masks)")
    return policy  # type: ignore[no-any-return]


def strongest_shipped(game: Game) -> str:
    return "pretrained" if pretrained_path(game) else "generalist" if game.is_open else "heuristic"


def agent_of(
    game: Game, trained: Trained, source: object, network: Any = None, threads: int | None = None
) -> NetworkAgent:
    """The agent of weights for this game. Those of a custom network need `network`."""
    kind = kind_of(trained.header.network, as_factory(network))
    agent = NetworkAgent(game, trained.header.env, str(source), kind.scorer(game, trained, threads))
    agent.checksum = sum(zlib.crc32(array.tobytes()) for array in trained.arrays.values())
    return agent


def agent_of_module(game: Game, env: TrainedEnv, module: Any) -> NetworkAgent:
    return NetworkAgent(game, env, type(module).__name__, module_scorer(game, module))


def as_factory(network: Any) -> Any:
    """What makes the user's network, which may be given as `"module:name"`; or None."""
    make = import_named(network) if isinstance(network, str) else network
    if make is not None and (not callable(make) or _is_module(make)):
        raise BadValueError(
            "the network must be a class or a function, to be called as "
            f"network(observation_space, action_space), not a {type(make).__name__} object"
        )
    return make


def as_policy(game: Game, agent: Any, network: Any = None) -> Policy:
    """A policy from a policy, a name, a `CardGraph` or a `MaskablePPO` model."""
    policy: Any = (
        load_agent(game, agent, network=network) if isinstance(agent, str | Path) else agent
    )
    if _is_model(policy):
        from solitaire_agents.policies.sb3_models import agent_of_model

        return Greedy(agent_of_model(game, policy))
    own = policy.rules if isinstance(policy, Agent) else getattr(policy, "game", None)
    if isinstance(own, str | Mapping | Game) and own != game.name:
        game.check_same(find_game(own), "this agent plays")
    if _is_module(policy) and isinstance(own, Game):
        from solitaire_agents.networks.stored_modules import options_of_module

        return Greedy(agent_of_module(game, options_of_module(policy), policy))
    if not callable(policy) and isinstance(policy, Guide):
        return Greedy(policy)
    if not callable(policy):
        raise BadTypeError(
            f"a policy must be callable as policy(observations, masks), not {policy!r}"
        )
    return policy  # type: ignore[no-any-return]


def observation_of(policy: Any, asked: str | None = None) -> str:
    """What the policy is to be given: what was asked for, else its own, else the env's default."""
    own = getattr(policy, "observation", None)
    kind = asked or own or "cards"
    choice("observation", kind, (*OBSERVATIONS, "text"))
    if kind == "text" and isinstance(policy, Agent | Sampler | Greedy):
        raise BadValueError("this agent reads arrays, not the 'text' observation")
    if isinstance(policy, Greedy) and own not in (None, kind):
        raise BadValueError(f"this agent reads the {own!r} observation, not {kind!r}")
    return kind


def import_named(named: str) -> Any:
    """What `module:name` names. A module that fails by itself shows its traceback."""
    if not (parts := _IMPORTABLE.fullmatch(named)):
        raise BadValueError(f"{named!r} is not of the form module:name")
    module, name = parts.groups()
    if "" not in sys.path:
        sys.path.insert(0, "")  # the current folder, which a console script leaves out
    try:
        found: Any = importlib.import_module(module)
    except (ModuleNotFoundError, SyntaxError) as error:
        raise BadValueError(f"cannot import {module}: {error}") from None
    for part in name.split("."):
        if not hasattr(found, part):
            raise BadValueError(f"the module {module} has no {name}")
        found = getattr(found, part)
    return found


def _is_model(policy: object) -> bool:
    return hasattr(policy, "predict") and hasattr(policy, "policy") and hasattr(policy, "get_env")


def _is_module(policy: object) -> bool:
    return not isinstance(policy, type) and hasattr(policy, "state_dict")
