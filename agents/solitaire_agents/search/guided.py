"""What the searches share. Each is a policy on `"cards"` observations, which wraps a guide."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Guide
from solitaire_agents.policies.policy import Policy
from solitaire_env.engine import pure
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.errors import BadValueError, integer
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record
from solitaire_env.runtime.randomness import GOLDEN, scramble, seed_words


def guide_of(policy: Policy, purpose: str) -> Guide:
    """The policy's guide, which must read the observation that the policy was to be given."""
    if policy.guide is None:
        raise BadValueError(
            f"{purpose} needs a trained agent, or a policy with the method logits_and_values"
        )
    if policy.guide.observation != policy.observation:
        raise BadValueError(
            f"this agent reads the {policy.guide.observation!r} observation, "
            f"not {policy.observation!r}"
        )
    return policy.guide


class Search:
    """A way to choose moves by looking ahead, of a `size`: its width, guesses or simulations."""

    title: str  # for messages
    size_name: str
    largest_size: int
    caption: str | None = None  # for tables
    needs_reward = True
    has_memory = False

    def __init__(self, guide: Guide, game: Game, size: Any, seed: int) -> None:
        # A guide that names no reward is taken to value only what is to come, as under "win".
        self._reward = guide.reward or "win"
        if self.needs_reward and self._reward not in REWARDS:
            raise BadValueError(
                f"{self.title} adds the env's rewards to the agent's values, and this agent "
                "learned from a reward of your own: play it greedily, or with a beam"
            )
        self._guide = guide
        self._game = game
        self._seed = seed
        self._size = integer(self.size_name, size)
        if not 1 <= self._size <= self.largest_size:
            raise BadValueError(
                f"{self.size_name} must be from 1 to {self.largest_size:,}, not {size}"
            )

    @classmethod
    def guide_in(cls, policy: Policy) -> Guide:
        guide = guide_of(policy, cls.title)
        if policy.start_games:
            raise BadValueError(
                f"{cls.title} cannot use a policy with `reset`: its memory would run on through "
                "moves that are only imagined, and from game to game"
            )
        return guide

    def __call__(self, seen: NDArray[np.int8], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        """An action for each of these `"cards"` observations."""
        raise NotImplementedError

    def start_games(self, rows: NDArray[np.int64], seeds: NDArray[np.uint64]) -> None:
        """A search with a memory forgets these rows' games."""

    def _streams(self, seen: NDArray[np.int8]) -> NDArray[np.uint64]:
        """A random stream for each row of what has been seen, from it and the seed alone."""
        words = seed_words([zlib.crc32(row.tobytes()) for row in seen]) + seed_words([self._seed])
        return scramble(words)  # type: ignore[no-any-return]

    def _guesses(
        self, seen: NDArray[np.int8], streams: NDArray[np.uint64], count: int, first: int = 0
    ) -> NDArray[np.int8]:
        """Tables of the shape `(rows, count, cards, fields)`, for valid `"cards"` observations."""
        tables = seen.repeat(count, axis=0).reshape(len(seen) * count, self._game.rows, -1)
        streams = scramble(
            streams[:, None] + GOLDEN * np.arange(first, first + count, dtype=np.uint64)
        )
        pure.guess(
            rules_record(self._game), pure.new_scratch(self._game.rows), tables, streams.ravel()
        )
        return tables.reshape(len(seen), count, self._game.rows, -1)
