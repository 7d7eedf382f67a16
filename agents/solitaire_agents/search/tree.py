"""Tree search of many positions at once, as a player and as a teacher."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_agents.policies.describing import as_policy
from solitaire_agents.policies.guide import Floats, Guide
from solitaire_agents.search.compiled import tree
from solitaire_agents.search.guided import Search
from solitaire_env import Simulator
from solitaire_env.batch import new_feature_caches
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.games import Game, GameLike, find_game
from solitaire_env.games.record import rules_record
from solitaire_env.spaces import OBSERVATIONS, observation_space
from solitaire_env.starts import checked_seed

_MOST_NODES = 2**19  # at once, of about 1.5 KB each. More positions take turns.


def tree_search(
    agent: Any, game: GameLike, positions: ArrayLike, simulations: int = 64, seed: int = 0
) -> tuple[Floats, Floats]:
    """Search each position, for a better policy and value than the agent's own.

    Args:
        agent: Anything with `logits_and_values`, a module such as `CardGraph`, or an agent's name.
            Its `observation` and `reward` say what it reads and what its values predict.
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        positions: As a `Simulator` gives them. Unseen cards are guessed, once, and never read.
        simulations: How many nodes to add to each tree. Each is one row of a call of the agent.
        seed: With what can be seen of a position, it decides the draws for that position.

    Returns:
        `(policy, values)`. `policy` has the shape `(n, actions)`. Each row sums to 1 over the legal
            moves, or is 0 where the game is over. `values`, `(n,)`, is on the agent's scale.
    """
    found = find_game(game)
    guide = TreeSearch.guide_in(as_policy(found, agent))
    search = TreeSearch(guide, found, simulations, checked_seed(seed) or 0)
    simulator = Simulator(found)
    guessed = simulator.guess(positions, 0)
    return search.run(simulator.observe(guessed, "cards"), simulator.masks(guessed))


class TreeSearch(Search):
    """Plays the best move of a tree search from each position."""

    title = "a tree search"
    size_name = "simulations"
    largest_size = 100_000

    def __init__(self, guide: Guide, game: Game, size: Any, seed: int) -> None:
        super().__init__(guide, game, size, seed)
        self.caption = f"tree {self._size}"

    def __call__(self, seen: NDArray[np.int8], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        return self.run(seen, masks)[0].argmax(axis=1)  # type: ignore[no-any-return]

    def run(
        self,
        seen: NDArray[np.int8],
        allowed: NDArray[np.bool_],
        stop: Callable[[], bool] = lambda: False,
    ) -> tuple[Floats, Floats]:
        """`tree_search` among the first moves that are `allowed`. It is cut short once `stop()`."""
        policy = np.zeros(allowed.shape, np.float32)
        values = np.zeros(len(seen), np.float32)
        at_once = _MOST_NODES // (self._size + 1)
        for first in range(0, len(seen), at_once):
            if not stop():
                part = slice(first, first + at_once)
                tree.report(
                    self._grown(seen[part], allowed[part], stop), policy[part], values[part]
                )
        # Where every move leads back to the position, they share the policy evenly.
        idle = allowed & ~policy.any(axis=1, keepdims=True)
        idle_counts = idle.sum(axis=1, keepdims=True).clip(1).astype(np.float32)
        return policy + idle / idle_counts, values

    def _grown(
        self, seen: NDArray[np.int8], allowed: NDArray[np.bool_], stop: Callable[[], bool]
    ) -> tree.Forest:
        game = self._game
        observation = self._guide.observation
        streams = self._streams(seen)
        reward = REWARDS.index(self._reward)
        forest = tree.new_forest(rules_record(game), reward, self._size, streams)
        tables = self._guesses(seen, streams, 1).reshape(len(seen), game.rows, -1)
        tree.plant(forest, tables, np.array(allowed, np.int8))

        kind = OBSERVATIONS.index(observation)
        space = observation_space(game, observation)
        cache = new_feature_caches(game, observation, 1)
        shown = np.empty((len(seen), *space.shape), space.dtype)
        masks = np.empty((len(seen), game.actions), np.int8)
        for simulation in range(self._size + 1):
            if simulation:
                tree.descend(forest)
            if rows := tree.show(forest, kind, cache[0], shown, masks):
                scores = self._guide.appraise(shown[:rows], masks[:rows].view(np.bool_))
                tree.back_up(forest, *scores)
            if stop():
                break
        return forest
