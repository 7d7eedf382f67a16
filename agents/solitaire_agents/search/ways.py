"""The policy for a way of choosing moves, by the arguments that `evaluate` has for them."""

from typing import Any

from solitaire_agents.policies.policy import Guide
from solitaire_agents.policies.sampling import Sampler
from solitaire_agents.search.beam import BeamSearch
from solitaire_agents.search.guessing import FairSearch
from solitaire_agents.search.planning import Planner
from solitaire_agents.search.tree import TreeSearch
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game

_SEARCHES = {"beam": BeamSearch, "guesses": FairSearch, "simulations": TreeSearch}


def choosing(agent: Any, game: Game, reads: str, seed: int, **ways: int | None) -> Any:
    """The agent itself, unless one of `ways` is given: `sample`, or the size of a search."""
    asked = [name for name, value in ways.items() if value is not None]
    if len(asked) > 1:
        raise BadValueError(f"give {asked[0]} or {asked[1]}, not both")
    if not asked or (asked == ["sample"] and isinstance(agent, Sampler)):
        return agent
    if getattr(agent, "observation", None) not in (None, reads):
        raise BadValueError(
            f"this agent reads the {agent.observation!r} observation, not {reads!r}"
        )
    if asked == ["guesses"] and game.is_like_spider:
        return Planner(agent, game, reads, ways["guesses"], seed)
    if asked != ["sample"]:
        return _SEARCHES[asked[0]](agent, game, reads, ways[asked[0]], seed)
    if not isinstance(agent, Guide) or reads == "text":
        raise BadValueError(
            "sampling needs a trained agent, or a policy with the method logits_and_values"
        )
    return Sampler(agent)
