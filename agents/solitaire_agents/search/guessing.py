"""The fair search: play each likely move out in guesses of the unseen cards, and compare.

The policy plays on in a guess as it would in the game, seeing only what has turned up. So unlike a
solver of each guess, it has to pay to find a card out.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_agents.policies.guide import Floats, Guide, probabilities
from solitaire_agents.search.compiled.wins import worth_of_win
from solitaire_agents.search.guided import Search
from solitaire_env import Simulator
from solitaire_env.batch import Batch, Outcome, Rows
from solitaire_env.games import Game

_MOST_TRIED, _LEAST_CHANCE = 4, 0.005  # of the policy's moves
_STANDARD_ERRORS = 1.0  # by how many a move must beat the policy's first choice
_GUESSES_PER_ROUND = 8  # after each round, the moves that are clearly no better drop out
_AT_ONCE = 2048  # games being played out
_MOST_REMEMBERED = 2**19  # positions, of about 200 bytes each, in each of two generations


class FairSearch(Search):
    """Its guesses stay the same until a card turns up.

    So most positions that it plays through were met before, in another guess or at the move before,
    and the guide is not asked again.
    """

    title = "the fair search"
    size_name = "guesses"
    largest_size = 1000
    horizon = 14  # moves, after which the guide's value stands for the rest
    margin = 0.01  # the share of its return that a candidate must gain, lest errors cause dithering

    def __init__(self, guide: Guide, game: Game, size: Any, seed: int) -> None:
        super().__init__(guide, game, size, seed)
        self.caption = "1 guess" if self._size == 1 else f"{self._size} guesses"
        self._simulator = Simulator(self._game, self._reward)
        self._count = self._size if self._game.has_unseen else 1  # else all are the same
        self._newer: dict[int, tuple[int, float]] = {}  # a position's best action, and its value
        self._older: dict[int, tuple[int, float]] = {}

    def __call__(self, seen: NDArray[np.int8], masks: NDArray[np.bool_]) -> NDArray[np.int64]:
        logits, _ = self._consult(self._guessed(seen, 1).reshape(seen.shape), masks)
        chances = probabilities(logits)
        moves = np.argsort(-chances, axis=1, kind="stable")[:, :_MOST_TRIED]
        tried = np.take_along_axis(chances, moves, axis=1) >= _LEAST_CHANCE
        starts = np.broadcast_to(seen[:, None], (*moves.shape, seen.shape[1]))
        best = self._best_candidate(starts, moves, tried, np.zeros(moves.shape))
        actions: NDArray[np.int64] = moves[np.arange(len(moves)), best]
        return actions

    def _guessed(self, seen: NDArray[np.int8], count: int, first: int = 0) -> NDArray[np.int8]:
        unseen = self._game.unseen_in(seen)
        return self._guesses(seen, self._streams(unseen.view(np.int8)), count, first)

    def _best_candidate(
        self,
        seen: NDArray[np.int8],
        moves: NDArray[np.int64],
        tried: NDArray[np.bool_],
        earned: NDArray[np.float64],
    ) -> NDArray[np.int64]:
        """The best of each row's candidates, of which the first wins any doubt.

        A candidate is a move from what is `seen`, and what it has `earned` on the way there.
        """
        returns = np.zeros((*moves.shape, 0))
        for first in range(0, self._count, _GUESSES_PER_ROUND):
            tried[:, 0] = tried[:, 1:].any(axis=1)  # no candidate, no search
            latest = self._returns(seen, moves, tried, first) + earned[..., None]
            returns = np.concatenate([returns, latest], axis=2)
            gains = returns - returns[:, :1] - self.margin * np.abs(returns[:, :1])
            doubt = _STANDARD_ERRORS * gains.std(axis=2) / np.sqrt(max(gains.shape[2] - 1, 1))
            tried &= gains.mean(axis=2) + doubt > 0
        best: NDArray[np.int64] = np.where(tried, gains.mean(axis=2) - doubt, 0).argmax(axis=1)
        return best

    def _returns(
        self, seen: NDArray[np.int8], moves: NDArray[np.int64], tried: NDArray[np.bool_], first: int
    ) -> NDArray[np.float64]:
        """What each move that is tried returns in each guess of the round from `first` on."""
        count = min(_GUESSES_PER_ROUND, self._count - first)
        returns = np.zeros((*moves.shape, count))
        rows, ranks = tried.nonzero()
        step = _AT_ONCE // count
        for start in range(0, len(rows), step):
            row = rows[start : start + step]
            rank = ranks[start : start + step]
            tables = np.concatenate(self._guessed(seen[row, rank], count, first))
            played = self._play_out(tables, moves[row, rank].repeat(count))
            returns[row, rank] = played.reshape(-1, count)
        return returns

    def _consult(
        self, positions: NDArray[np.int8], masks: NDArray[np.bool_]
    ) -> tuple[Floats, Floats]:
        return self._guide.appraise(
            self._simulator.observe(positions, self._guide.observation), masks
        )

    def _play_out(
        self, tables: NDArray[np.int8], actions: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Each table's return from this first action on, with the guide's own moves after it."""
        batch = Batch(self._game, len(tables), observation="cards", reward=self._reward, prune=True)
        batch.start_tables(tables)
        returns = np.zeros(len(actions))
        values = np.zeros(len(actions))
        for _ in range(self.horizon):
            outcome = batch.step(actions)
            won = outcome.info()["is_success"]
            going = np.flatnonzero(~outcome.terminated)
            returns += np.where(won, worth_of_win(outcome.rewards, values), outcome.rewards)
            values[:] = 0
            if not len(going):
                break
            actions[going], values[going] = zip(*self._opinions(batch, outcome, going), strict=True)
        return returns + values

    def _opinions(self, batch: Batch, outcome: Outcome, rows: Rows) -> list[tuple[int, float]]:
        """The guide's action and value in these slots. It is asked only of what is new to it."""
        if len(self._newer) > _MOST_REMEMBERED:
            self._older = self._newer
            self._newer = {}
        masks = outcome.masks.view(np.bool_)
        known = self._newer
        shown = np.hstack([outcome.observations.view(np.uint8), np.packbits(masks, axis=1)])[rows]
        keys = [hash(row) for row in shown.view(f"V{shown.shape[1]}").ravel().tolist()]
        known.update({key: self._older[key] for key in keys if key in self._older})
        new = {key: row for key, row in zip(keys, rows.tolist(), strict=True) if key not in known}
        if new:
            asked = list(new.values())
            logits, values = self._consult(batch.positions()[asked], masks[asked])
            opinions = zip(logits.argmax(axis=1).tolist(), values.tolist(), strict=True)
            known.update(zip(new, opinions, strict=True))
        return [known[key] for key in keys]
