"""Tree search of many positions at once, as a player and as a teacher."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_agents.policies.loading import as_policy, env_options
from solitaire_agents.policies.policy import Floats, Guide, consult
from solitaire_agents.search.compiled import tree
from solitaire_agents.search.guessing import guesses_of, reward_of, streams_of
from solitaire_env import Simulator
from solitaire_env.batch import new_feature_caches
from solitaire_env.cards import CARDS
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.errors import BadValueError, integer
from solitaire_env.games import Game, GameLike, find_game
from solitaire_env.games.record import rules_record
from solitaire_env.spaces import OBSERVATIONS, observation_space
from solitaire_env.starts import checked_seed

MOST_SIMULATIONS = 100_000
_MOST_NODES = 2**19  # at once, of about 1.5 KB each. More positions take turns.


def tree_search(
    agent: Any, game: GameLike, positions: ArrayLike, simulations: int = 64, seed: int = 0
) -> tuple[Floats, Floats]:
    """Search each position, and return `(policy, values)`: better ones than the agent's own.

    `policy` has the shape `(n, actions)`. Each row sums to 1 over the legal moves, or is 0 where
    the game is over. `values` has the shape `(n,)`, on the scale of the agent's.

    Args:
        agent: Anything with `logits_and_values`, a module such as `CardGraph`, or an agent's name.
            Its `observation` and `reward` say what it reads and what its values predict.
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        positions: As a `Simulator` gives them. Unseen cards are guessed, once, and never read.
        simulations: How many nodes to add to each tree. Each is one row of a call of the agent.
        seed: With what can be seen of a position, it decides the draws for that position.
    """
    found, simulator = find_game(game), Simulator(game)
    guide = as_policy(found, agent)
    if not isinstance(guide, Guide):
        raise BadValueError("tree_search needs a module, or an agent with logits_and_values")
    seen = simulator.observe(simulator.guess(positions, 0), "cards")
    legal = simulator.masks(simulator.guess(seen, 0))
    observation, count = env_options(guide, None, None)[0], checked_simulations(simulations)
    return search_trees(guide, found, observation, count, checked_seed(seed) or 0, seen, legal)


def checked_simulations(simulations: Any) -> int:
    if not 1 <= (number := integer("simulations", simulations)) <= MOST_SIMULATIONS:
        raise BadValueError(f"simulations must be from 1 to {MOST_SIMULATIONS:,}, not {number}")
    return number


def play_by_tree(*arguments: Any) -> NDArray[np.int64]:
    """With all but the last two arguments of `search_trees` bound, this is a policy."""
    actions: NDArray[np.int64] = search_trees(*arguments)[0].argmax(axis=1)
    return actions


def search_trees(
    guide: Guide,
    game: Game,
    observation: str,
    simulations: int,
    seed: int,
    seen: NDArray[np.int8],
    allowed: NDArray[np.bool_],
) -> tuple[Floats, Floats]:
    """`tree_search` of `"cards"` observations, among the first moves that are `allowed`."""
    policy, values = np.zeros(allowed.shape, np.float32), np.zeros(len(seen), np.float32)
    kind, cache = OBSERVATIONS.index(observation), new_feature_caches(game, observation, 1)[0]
    space, at_once = observation_space(game, observation), _MOST_NODES // (simulations + 1)
    for first in range(0, len(seen), at_once):
        part = slice(first, first + at_once)
        count = len(seen[part])
        trees, nodes = np.zeros(count, tree.TREE), np.zeros((count, simulations + 1), tree.NODE)
        trees["stream"] = streams = streams_of(seen[part], seed)
        reward = REWARDS.index(reward_of(guide))
        forest = tree.Forest(rules_record(game), reward, simulations, trees, nodes)
        tables = guesses_of(game, seen[part], streams, 1).reshape(count, CARDS, -1)
        tree.plant(forest, tables, np.array(allowed[part], np.int8))
        shown = np.empty((count, *space.shape), space.dtype)
        masks = np.empty((count, game.actions), np.int8)
        for simulation in range(simulations + 1):
            if simulation:
                tree.descend(forest)
            if rows := tree.show(forest, kind, cache, shown, masks):
                logits, guessed = consult(guide, shown[:rows], masks[:rows].view(np.bool_))
                if not np.isfinite(guessed).all():
                    raise BadValueError("logits_and_values gave a value that is not finite")
                tree.back_up(forest, logits, guessed)
        tree.report(forest, policy[part], values[part])
    idle = allowed & ~policy.any(axis=1, keepdims=True)  # every move leads back to the position
    return policy + idle / np.maximum(idle.sum(axis=1, keepdims=True), 1).astype(np.float32), values
