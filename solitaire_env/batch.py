"""A row of games, and the only door to the kernels. Every env is a thin adapter over this."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_env.boards.board import Board
from solitaire_env.cards import NO_CARD
from solitaire_env.deals.sets import checked_deals, deal_words
from solitaire_env.engine import history, kernels
from solitaire_env.engine.episode import ILLEGAL_ACTIONS, REWARDS, SETTINGS, SLOT
from solitaire_env.engine.observe import OBSERVATIONS
from solitaire_env.engine.randomness import seed_words
from solitaire_env.games.game import Game
from solitaire_env.runtime.memory import Recycler
from solitaire_env.runtime.sharing import new_ledger
from solitaire_env.runtime.threads import run_together
from solitaire_env.spaces import choice, observation_space

Rows = NDArray[np.int64]

_BOOL, _INT8, _INT64 = np.dtype(np.bool_), np.dtype(np.int8), np.dtype(np.int64)
_FIRST_HISTORY_SIZE = 128


class Outcome(NamedTuple):
    """What a reset or a step gives, slot by slot. Nothing writes to these arrays later."""

    observations: NDArray[Any]
    masks: NDArray[np.int8]
    rewards: NDArray[np.float64]
    flags: NDArray[np.bool_]
    counts: NDArray[np.int64]

    @property
    def terminated(self) -> NDArray[np.bool_]:
        return self.flags[kernels.TERMINATED]  # type: ignore[no-any-return]

    @property
    def truncated(self) -> NDArray[np.bool_]:
        return self.flags[kernels.TRUNCATED]  # type: ignore[no-any-return]

    def info(self) -> dict[str, Any]:
        return {
            "action_mask": self.masks,
            "is_success": self.flags[kernels.SUCCESS],
            "illegal_action": self.flags[kernels.ILLEGAL],
            "score": self.counts[kernels.SCORE],
            "deal": self.counts[kernels.DEAL],
        }


class Tables:
    """`count` games with the same options. A slot must be started before it is stepped."""

    def __init__(
        self,
        game: Game,
        count: int,
        *,
        observation: str = "cards",
        reward: str = "score",
        prune: bool = False,
        illegal_action: str = "ignore",
        deals: str | Iterable[int] = "train",
        deal_order: str = "random",
        step_limit: int | None = None,
        restart_ended: bool = False,
        threads: int = 1,
    ) -> None:
        self.game = game
        self.rows: Rows = np.arange(count)
        self.space = observation_space(game, observation)
        self.prune = bool(choice("prune", prune, (False, True)))
        self.raises = illegal_action == "raise"
        self.threads = min(threads, count)

        self.settings = np.zeros(1, SETTINGS)
        self.settings["observation"] = OBSERVATIONS.index(observation)
        self.settings["reward"] = choice("reward", reward, REWARDS)
        self.settings["illegal_action"] = choice("illegal_action", illegal_action, ILLEGAL_ACTIONS)
        self.settings["step_limit"] = step_limit or 2**63 - 1
        self.settings["prune"] = self.prune
        self.settings["restart_ended"] = restart_ended
        in_turn = choice("deal_order", deal_order, ("random", "sequential"))
        numbers = checked_deals(game, deals)
        is_run = isinstance(numbers, range) and numbers.step == 1 and numbers.stop <= 2**63
        self.settings["first_deal"] = numbers[0] if is_run else 0
        self.settings["deal_count"] = len(numbers)
        self.settings["deal_stride"] = count * in_turn
        self.settings["skip_dead_deals"] = isinstance(deals, str) and deals == "train"
        self._listed = deal_words([] if is_run else numbers)

        self.slots = np.zeros(count, SLOT)
        self.slots["position"]["game"] = game.code
        self.slots["position"]["columns"] = game.columns
        self.slots["turn"] = self.rows % len(numbers)
        self.seen = np.zeros((count, _FIRST_HISTORY_SIZE if self.prune else 0), np.int64)
        self._steps_with_room = 0
        self._observations, self._masks = Recycler(), Recycler()
        self._observations_form = (count, *self.space.shape), self.space.dtype
        self._masks_form = (count, game.actions), _INT8

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Out-of-band pickling, as Ray uses, delivers read-only arrays.
        self.__dict__.update(state)
        for name in ("slots", "seen", "settings", "rows", "_listed"):
            setattr(self, name, np.require(state[name], requirements=("C", "A", "W")))

    def seed(self, seeds: Mapping[int, int]) -> None:
        """Restart these slots' random streams, and their turns through the deals."""
        rows = np.array(list(seeds), np.int64)
        self.slots["stream"][rows] = seed_words(list(seeds.values()))
        self.slots["turn"][rows] = rows % self.settings["deal_count"]

    def start_next(self, rows: Rows) -> None:
        kernels.start_next_deals(self.slots, self.seen, self.settings, self._listed, rows)

    def start_deals(self, rows: Rows, deals: Sequence[int]) -> None:
        kernels.start_deals(self.slots, self.seen, self.settings, deal_words(deals), rows)

    def start_board(self, row: int, board: Board, seen: Sequence[int] = ()) -> None:
        """Start from a valid board, as if the positions with the keys `seen` had come before."""
        kernels.start_board(self.slots, self.seen, self.settings, board.grid(), row)
        if self.prune and seen:
            self._grow_history(len(seen) + 1)
            history.copy_histories(np.array([seen], np.int64), self.seen[row : row + 1])
            self.slots["seen_count"][row] = np.count_nonzero(self.seen[row])
            self._steps_with_room = 0
            kernels.refresh_moves(self.slots, self.seen, self.settings, row)

    def observe(self, rows: Rows) -> Outcome:
        count = len(rows)
        out = _outcome(
            np.empty((count, *self.space.shape), self.space.dtype),
            np.empty((count, self.game.actions), _INT8),
        )
        kernels.observe(
            self.slots, self.settings, rows, out.observations, out.masks, out.flags, out.counts
        )
        return out

    def action_masks(self) -> NDArray[np.bool_]:
        masks = np.empty(*self._masks_form)
        kernels.write_masks(self.slots, masks)
        return masks.view(np.bool_)

    def step(self, actions: Any) -> Outcome:
        """Play one action in each slot. A bad batch raises before any slot moves."""
        actions = self._checked_actions(actions)
        if self.raises:
            self.refuse_illegal(actions)
        if self.prune:
            self.make_room()
        out = _outcome(
            self._observations.take(*self._observations_form), self._masks.take(*self._masks_form)
        )
        arguments = (self.slots, self.seen, self.settings, self._listed, actions, *out)
        run_together(kernels.step_rows, (*arguments, new_ledger(self.threads)), self.threads)
        return out

    def refuse_illegal(self, actions: NDArray[np.int64]) -> None:
        row = kernels.first_illegal(self.slots, self.settings, actions)
        if row >= 0:
            move = self.game.action_to_move(actions[row])
            where = f" in slot {row}" if len(self.rows) > 1 else ""
            raise ValueError(f"illegal action {actions[row]} ({move}){where}")

    def make_room(self) -> None:
        """See that every history can take one more position."""
        if self._steps_with_room <= 0:
            longest = int(self.slots["seen_count"].max())
            self._grow_history(longest + _FIRST_HISTORY_SIZE // 8)
            self._steps_with_room = self.seen.shape[1] // 2 - longest
        self._steps_with_room -= 1

    def board(self, row: int) -> Board:
        return Board.of(self.game, self.slots["position"][row])

    def last_move(self, row: int) -> tuple[int, int] | None:
        """The card that moved last, and the pile that it came from."""
        card, source = (int(self.slots[name][row]) for name in ("last_card", "last_source"))
        return None if card == NO_CARD else (card, source)

    def seen_keys(self, row: int) -> list[int]:
        keys = self.seen[row]
        return sorted(keys[keys != history.FREE].tolist())

    def _grow_history(self, positions: int) -> None:
        """Keep the sets at most half full with this many positions in them."""
        if 2 * positions > self.seen.shape[1]:
            grown = np.zeros((len(self.rows), 1 << (2 * positions).bit_length()), np.int64)
            history.copy_histories(self.seen, grown)
            self.seen = grown

    def _checked_actions(self, actions: Any) -> NDArray[np.int64]:
        given = np.asarray(actions)
        if given.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers, not {given.dtype}")
        if given.shape != self.rows.shape:
            raise ValueError(f"actions must have the shape {self.rows.shape}, not {given.shape}")
        checked = given.astype(_INT64)
        row = kernels.first_outside(checked, self.game.actions)
        if row >= 0:
            raise ValueError(
                f"action {given[row]} in slot {row} is outside the space, "
                f"0 to {self.game.actions - 1}"
            )
        return checked


def _outcome(observations: NDArray[Any], masks: NDArray[np.int8]) -> Outcome:
    count = len(masks)
    flags = np.empty((len(kernels.FLAGS), count), _BOOL)
    counts = np.empty((len(kernels.COUNTS), count), _INT64)
    return Outcome(observations, masks, np.zeros(count), flags, counts)
