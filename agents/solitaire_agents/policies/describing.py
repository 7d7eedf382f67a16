"""The one place that looks at the object which a user gave as a policy."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from solitaire_agents.networks.scorers import module_scorer
from solitaire_agents.policies.agent import Agent
from solitaire_agents.policies.guide import Guide
from solitaire_agents.policies.importing import is_torch_module
from solitaire_agents.policies.loading import load_agent
from solitaire_agents.policies.move_lists import played_from_cards
from solitaire_agents.policies.network_agent import NetworkAgent
from solitaire_agents.policies.policy import GREEDY, Policy, Pruning
from solitaire_agents.policies.sampling import Sampler
from solitaire_env.errors import BadTypeError, BadValueError, choice
from solitaire_env.games import Game, find_game
from solitaire_env.spaces import ENV_OBSERVATIONS

Defaults = Callable[[str], Any]


def as_policy(
    game: Game,
    given: Any,
    network: Any = None,
    observation: str | None = None,
    default_of: Defaults = lambda _: None,
) -> Policy:
    """Describe a function, an agent or its name, a `CardGraph` or a model of Stable-Baselines3.

    It is to be given `observation`, or else its own, or else the env's default. `default_of` is
    asked for the `observation` and the `prune` of a function that has no such attribute.
    """
    if isinstance(given, Policy):
        return given
    if observation:
        choice("observation", observation, (*ENV_OBSERVATIONS, "text"))
    if isinstance(given, str | Path):
        loaded = load_agent(game, given, network=network)
        return _described(game, loaded, str(given), observation, default_of)
    name = getattr(given, "__name__", type(given).__name__)
    return _described(game, given, name, observation, default_of)


def _described(
    game: Game, given: Any, name: str, observation: str | None, default_of: Defaults
) -> Policy:
    if isinstance(given, Agent):
        game.check_same(find_game(given.rules), "this agent plays")
        if observation == "moves":
            raise BadValueError("this agent reads the cards, which the 'moves' observation lacks")
        policy = given.as_policy(_array_kind(observation or given.observation))
    elif isinstance(given, Sampler):
        policy = given.as_policy(_array_kind(observation or "cards"))
    elif _is_model(given):
        from solitaire_agents.policies.sb3_models import policy_of_model

        policy = policy_of_model(game, given)
        _check_reads(policy.observation, observation)
    elif is_torch_module(given) and isinstance(getattr(given, "game", None), Game):
        game.check_same(given.game, "this agent plays")
        policy = _of_network(_agent_of_graph(game, given), observation)
    else:
        policy = _of_users_own(game, given, name, observation, default_of)
    if policy.observation == "moves":
        policy = played_from_cards(game, policy)
    return dataclasses.replace(policy, name=name)


def _is_model(given: object) -> bool:
    """Whether it is one of Stable-Baselines3's, found out without importing that."""
    return all(hasattr(given, name) for name in ("predict", "policy", "get_env"))


def _agent_of_graph(game: Game, module: Any) -> NetworkAgent:
    from solitaire_agents.networks.stored_modules import arrays_of, loaded_header, options_of_module

    scorer = module_scorer(game, module)
    agent = NetworkAgent(game, options_of_module(module), type(module).__name__, scorer)
    agent.note_weights(arrays_of(module), loaded_header(module).get("trained_on"))
    return agent


def _of_network(agent: NetworkAgent, observation: str | None) -> Policy:
    """A bare network reads one observation, and avoids repeats only if it is told to."""
    _check_reads(agent.observation, observation)
    return dataclasses.replace(agent.as_policy(agent.observation), avoids_repeats=False)


def _of_users_own(
    game: Game, given: Any, name: str, observation: str | None, default_of: Defaults
) -> Policy:
    """Read the attributes that the manual lists under "Your own policy"."""
    own_game = getattr(given, "game", None)
    if isinstance(own_game, str | Mapping | Game) and own_game != game.name:
        game.check_same(find_game(own_game), "this agent plays")
    own_observation = getattr(given, "observation", None)
    kind = observation or own_observation or default_of("observation") or "cards"
    choice("observation", kind, (*ENV_OBSERVATIONS, "text"))

    guide = None
    if hasattr(given, "logits_and_values") and (kind != "text" or not callable(given)):
        reads = own_observation or kind
        guide = Guide(given.logits_and_values, reads, getattr(given, "reward", None))
    search = getattr(given, "search", None)
    choose = given
    if not callable(given):
        if guide is None:
            raise BadTypeError(f"{name} cannot be called as policy(observations, masks)")
        _check_reads(guide.observation, kind)
        choose = guide.best
        search = GREEDY
    prune = getattr(given, "prune", None)
    if prune is None:
        prune = default_of("prune")
    has_memory = hasattr(given, "reset") and kind != "text"
    return Policy(
        choose=choose,
        name=name,
        observation=kind,
        pruning=Pruning.ALWAYS if prune else Pruning.AUTO,
        search=search if isinstance(search, str) else None,
        start_games=(lambda rows, _seeds: given.reset(rows)) if has_memory else None,
        guide=guide,
    )


def _array_kind(observation: str) -> str:
    if observation == "text":
        raise BadValueError("this agent reads arrays, not the 'text' observation")
    return observation


def _check_reads(own: str, asked: str | None) -> None:
    if asked and _array_kind(asked) != own:
        raise BadValueError(f"this agent reads the {own!r} observation, not {asked!r}")
