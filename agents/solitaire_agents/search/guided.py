"""What the searches share. Each is a policy on `"cards"` observations, which wraps a guide."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Guide
from solitaire_env.engine import pure
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.errors import BadValueError, integer
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record
from solitaire_env.runtime.randomness import GOLDEN, scramble, seed_words


class Search:
    """`size` is its width, or its number of guesses or simulations. `reads` is for the guide."""

    observation = "cards"
    search: str | None = None
    title: str  # for messages, as is
    size_name: str
    most: int
    needs_reward = True

    def __init__(self, guide: Any, game: Game, reads: str, size: Any, seed: int) -> None:
        if not isinstance(guide, Guide) or reads == "text":
            raise BadValueError(
                f"{self.title} needs a trained agent, or a policy with the method logits_and_values"
            )
        if hasattr(guide, "reset"):
            raise BadValueError(
                f"{self.title} cannot use a policy with `reset`: its memory would run on through "
                "moves that are only imagined, and from game to game"
            )
        # A guide that names no reward is taken to value only what is to come, as under "win".
        self.reward = getattr(guide, "reward", None) or "win"
        if self.needs_reward and self.reward not in REWARDS:
            raise BadValueError(
                f"{self.title} adds the env's rewards to the agent's values, and this agent "
                "learned from a reward of your own: play it greedily, or with a beam"
            )
        self._guide, self._game, self._reads, self._seed = guide, game, reads, seed
        self._size = integer(self.size_name, size)
        if not 1 <= self._size <= self.most:
            raise BadValueError(f"{self.size_name} must be from 1 to {self.most:,}, not {size}")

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
