"""The ways to choose a move from a policy's logits and values: sampling, and the searches."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Policy, Pruning
from solitaire_agents.policies.sampling import Sampler
from solitaire_agents.search.beam import BeamSearch
from solitaire_agents.search.guessing import FairSearch
from solitaire_agents.search.guided import Search, guide_of
from solitaire_agents.search.planning import Planner
from solitaire_agents.search.tree import TreeSearch
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game


class Way(NamedTuple):
    """The arguments that `evaluate` has for these. With none, the policy plays as it is."""

    beam: int | None = None
    sample: bool = False
    guesses: int | None = None
    simulations: int | None = None

    def applied_to(self, policy: Policy, game: Game, seed: int) -> Policy:
        given = self._asdict() | {"sample": self.sample or None}
        asked = [name for name, value in given.items() if value is not None]
        if len(asked) > 1:
            raise BadValueError(f"give {asked[0]} or {asked[1]}, not both")
        if not asked:
            return policy
        if self.sample:
            return _sampled(policy)
        kinds: dict[str, type[Search]] = {
            "beam": BeamSearch,
            "guesses": Planner if game.is_like_spider else FairSearch,
            "simulations": TreeSearch,
        }
        kind = kinds[asked[0]]
        search = kind(kind.guide_in(policy), game, given[asked[0]], seed)
        return dataclasses.replace(
            policy,
            choose=search,
            observation="cards",
            avoids_repeats=False,
            search=search.caption,
            start_games=search.start_games if search.has_memory else None,
        )

    def pruning_for(self, policy: Policy, prune: bool | None) -> Pruning:
        """What was asked for, or else the policy's own."""
        if self.beam is None:
            return policy.pruning if prune is None else Pruning.of(prune)
        if Pruning.of(prune) is Pruning.NEVER:
            raise BadValueError(
                "a beam never returns to a position, so it cannot run without pruning"
            )
        return Pruning.ALWAYS


def _sampled(policy: Policy) -> Policy:
    if policy.is_random:
        return policy
    sampler = Sampler(guide_of(policy, "sampling"))

    def start_games(rows: NDArray[np.int64], seeds: NDArray[np.uint64]) -> None:
        sampler.start_games(rows, seeds)
        if policy.start_games:
            policy.start_games(rows, seeds)

    return dataclasses.replace(
        policy, choose=sampler, avoids_repeats=False, search=None, start_games=start_games
    )
