"""The fair search: play each likely move out in guesses of the unseen cards, and compare.

The policy plays on in a guess as it would in the game, seeing only what has turned up. So unlike a
solver of each guess, it has to pay to find a card out.
"""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.policy import Guide, consult, probabilities
from solitaire_env.batch import Batch
from solitaire_env.cards import CARDS
from solitaire_env.engine import pure
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.errors import BadValueError, integer
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record
from solitaire_env.runtime.randomness import GOLDEN, scramble, seed_words

MOST_GUESSES = 1000
_MOST_TRIED, _LEAST_CHANCE = 3, 0.02  # of the policy's moves
_HORIZON = 12  # moves, after which the guide's value stands for the rest
_DOUBT = 1.0  # by how many standard errors a move must beat the policy's first choice
_AT_ONCE = 4096  # games being played out


def checked_guesses(guesses: Any) -> int:
    if not 1 <= (number := integer("guesses", guesses)) <= MOST_GUESSES:
        raise BadValueError(f"guesses must be from 1 to {MOST_GUESSES:,}, not {number}")
    return number


def reward_of(guide: Guide) -> str:
    """What a guide's values predict. One that names none of ours values only what is to come."""
    named = getattr(guide, "reward", None)
    return named if named in REWARDS else "win"


def streams_of(seen: NDArray[np.int8], seed: int) -> NDArray[np.uint64]:
    """A random stream for each `"cards"` observation, from it and the seed alone."""
    streams: NDArray[np.uint64] = scramble(
        seed_words([zlib.crc32(row.tobytes()) for row in seen]) + seed_words([seed])
    )
    return streams


def guesses_of(game: Game, seen: NDArray[np.int8], count: int, seed: int) -> NDArray[np.int8]:
    """Tables of the shape `(rows, count, cards, fields)`, for valid `"cards"` observations."""
    tables = seen.repeat(count, axis=0).reshape(len(seen) * count, CARDS, -1)
    streams = scramble(streams_of(seen, seed)[:, None] + GOLDEN * np.arange(count, dtype=np.uint64))
    pure.guess(rules_record(game), pure.new_scratch(), tables, streams.ravel())
    return tables.reshape(len(seen), count, CARDS, -1)


def play_by_guesses(
    guide: Guide,
    game: Game,
    observation: str,
    guesses: int,
    seed: int,
    seen: NDArray[np.int8],
    masks: NDArray[np.bool_],
) -> NDArray[np.int64]:
    """An action for each `"cards"` observation."""
    count = guesses if game.has_unseen else 1  # with nothing to guess, all would be the same
    tables = guesses_of(game, seen, count, seed)
    roots = _batch(guide, game, observation, tables[:, 0])
    chances = probabilities(consult(guide, roots.observe(roots.rows).observations, masks)[0])
    moves = np.argsort(-chances, axis=1, kind="stable")[:, :_MOST_TRIED]
    tried = np.take_along_axis(chances, moves, axis=1) >= _LEAST_CHANCE
    tried &= tried[:, 1:2]  # no rival, no search
    returns = np.zeros((*moves.shape, count))
    (rows, ranks), step = tried.nonzero(), _AT_ONCE // count
    for first in range(0, len(rows), step):
        row, rank = rows[first : first + step], ranks[first : first + step]
        batch = _batch(guide, game, observation, np.concatenate(tables[row]))
        played = _play_out(guide, batch, moves[row, rank].repeat(count))
        returns[row, rank] = played.reshape(-1, count)
    gains = returns - returns[:, :1]
    sure = gains.mean(axis=2) - _DOUBT * gains.std(axis=2) / np.sqrt(max(count - 1, 1))
    actions: NDArray[np.int64] = moves[
        np.arange(len(moves)), np.where(tried, sure, 0).argmax(axis=1)
    ]
    return actions


def _batch(guide: Guide, game: Game, observation: str, tables: NDArray[np.int8]) -> Batch:
    batch = Batch(game, len(tables), observation=observation, reward=reward_of(guide), prune=True)
    batch.start_tables(tables)
    return batch


def _play_out(guide: Guide, batch: Batch, actions: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each slot's return from this first action on, with the guide's own moves after it."""
    returns, values = np.zeros(len(actions)), np.zeros(len(actions))
    for _ in range(_HORIZON):
        outcome = batch.step(actions)
        won, going = outcome.info()["is_success"], ~outcome.terminated
        # The guide may have been paid more for a win than the env pays.
        returns += np.where(won, np.maximum(outcome.rewards, values), outcome.rewards)
        values[:] = 0
        if not going.any():
            break
        logits, values[going] = consult(
            guide, outcome.observations[going], outcome.masks[going].view(np.bool_)
        )
        actions[going] = logits.argmax(axis=1)
    return returns + values
