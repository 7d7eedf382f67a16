"""Finding an agent by its name."""

import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from solitaire_agents.policies.baselines import HeuristicAgent, RandomAgent
from solitaire_agents.policies.network_agents import NetworkAgent, agent_of
from solitaire_agents.policies.weights import read_weights
from solitaire_env.engine.observe import OBSERVATIONS
from solitaire_env.games.game import Game, find_game
from solitaire_env.spaces import choice

Policy = Callable[[NDArray[Any], NDArray[Any]], Any]


def load_agent(game: str, agent: str | Path = "pretrained") -> Policy:
    """An agent as a policy, `policy(observations, masks) -> actions`.

    `agent` is `"pretrained"`, `"heuristic"`, `"random"`, a run's folder, a weights file, or
    `"module:name"`. Make the env with the policy's `observation` and `prune`, where it has them.
    """
    found = find_game(game)
    if agent == "random":
        return RandomAgent()
    if agent == "heuristic":
        return HeuristicAgent(found)
    if agent == "pretrained" or Path(agent).exists():
        return agent_of(read_weights(found, agent))
    if isinstance(agent, str) and (named := re.fullmatch(r"(\w[\w.]*):(\w[\w.]*)", agent)):
        return _import_policy(named[1], named[2])
    raise ValueError(
        f"unknown agent {str(agent)!r}: give random, heuristic, pretrained, a run's folder, "
        "a weights file, or module:name"
    )


def as_policy(game: Game, agent: Any) -> Policy:
    """A policy from a policy, a name, or a `MaskablePPO` model."""
    policy: Any = load_agent(game.name, agent) if isinstance(agent, str | Path) else agent
    if _is_model(policy):
        from solitaire_agents.policies.model_agent import ModelAgent

        return ModelAgent(game, policy)
    if not callable(policy):
        raise TypeError(f"a policy must be callable as policy(observations, masks), not {policy!r}")
    if isinstance(own := getattr(policy, "game", None), str) and find_game(own) != game:
        raise ValueError(f"this agent plays {own}, not {game.name}")
    return policy  # type: ignore[no-any-return]


def env_options(policy: Policy, observation: str | None, prune: bool | None) -> tuple[str, bool]:
    """`observation` and `prune` from the arguments, else from the policy, else the defaults."""
    own = getattr(policy, "observation", None)
    kind = observation or own or "cards"
    choice("observation", kind, OBSERVATIONS)
    if kind != own and isinstance(policy, NetworkAgent | HeuristicAgent):
        raise ValueError(f"this agent reads the {own!r} observation, not {kind!r}")
    if prune is None:
        prune = getattr(policy, "prune", None) or False
    return kind, bool(choice("prune", prune, (False, True)))


def _is_model(policy: object) -> bool:
    return hasattr(policy, "predict") and hasattr(policy, "policy") and hasattr(policy, "get_env")


def _import_policy(module: str, name: str) -> Policy:
    if "" not in sys.path:
        sys.path.insert(0, "")  # the current folder, which a console script leaves out
    try:
        found: Any = importlib.import_module(module)
    except (ImportError, SyntaxError) as error:
        raise ValueError(f"cannot import {module}: {error}") from None
    for part in name.split("."):
        if not hasattr(found, part):
            raise ValueError(f"the module {module} has no {name}")
        found = getattr(found, part)
    if isinstance(found, type):
        raise ValueError(f"{module}:{name} is a class: name an instance of it, or a function")
    if not callable(found) and not _is_model(found):
        raise ValueError(f"{module}:{name} cannot be called as policy(observations, masks)")
    return found  # type: ignore[no-any-return]
