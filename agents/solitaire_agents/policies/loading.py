"""Finding an agent by its name."""

import os
from pathlib import Path
from typing import Any

from solitaire_agents.networks.header import Trained
from solitaire_agents.networks.kinds import kind_of
from solitaire_agents.networks.loading import read_weights
from solitaire_agents.networks.weights import SHIPPED, pretrained_path
from solitaire_agents.policies.heuristic import HeuristicAgent
from solitaire_agents.policies.importing import IMPORTABLE, as_factory, import_named
from solitaire_agents.policies.network_agent import NetworkAgent
from solitaire_agents.policies.policy import Choose
from solitaire_agents.policies.sampling import Sampler
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game, GameLike, find_game

_BASELINES = ("random", "heuristic")


def load_agent(game: GameLike, agent: str | Path = "pretrained", *, network: Any = None) -> Choose:
    """Load an agent, to play in an env of the game with any options.

    Call it with each observation and mask in turn, singly or in batches. It finds which of its
    recent games a position follows from, and keeps out of that game's earlier positions.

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
    if agent not in _BASELINES:
        if agent in SHIPPED or os.path.exists(agent):  # noqa: PTH110
            return agent_of(found, read_weights(found, agent), str(agent), network)
        if not IMPORTABLE.fullmatch(str(agent)):
            raise BadValueError(
                f"unknown agent {str(agent)!r:.200}: give random, heuristic, pretrained, "
                "generalist, a run's folder, a weights file, or module:name"
            )
    if network is not None:
        raise BadValueError(f"a network goes with a run or a weights file, and {agent} is neither")
    if agent == "random":
        return Sampler()
    if agent == "heuristic":
        return HeuristicAgent(found)
    imported: Choose = import_named(str(agent))
    if isinstance(imported, type):
        raise BadValueError(f"{agent} is a class: name an instance of it, or a function")
    return imported


def strongest_shipped(game: Game) -> str:
    if pretrained_path(game):
        return "pretrained"
    return "generalist" if game.is_open else "heuristic"


def agent_of(
    game: Game, trained: Trained, name: str, network: Any = None, threads: int | None = None
) -> NetworkAgent:
    """The agent of weights for this game. Those of a custom network need `network`."""
    kind = kind_of(trained.header.network, as_factory(network))
    agent = NetworkAgent(game, trained.header.env, name, kind.scorer(game, trained, threads))
    agent.note_weights(trained.arrays, trained.header.trained_on)
    return agent
