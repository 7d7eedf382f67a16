"""A batch of games, which checks what goes into the kernels. Both envs are thin adapters of it."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solitaire_env.boards import Board
from solitaire_env.cards import NO_CARD
from solitaire_env.deals import DEAL_SETS, Deals, chosen_deals
from solitaire_env.deals.sets import deal_words, runs_of
from solitaire_env.engine import history, kernels
from solitaire_env.engine.beginning import Starts
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.engine.slots import ILLEGAL_ACTIONS, settings_type, slot_type
from solitaire_env.errors import BadTypeError, BadValueError, choice, integer
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record
from solitaire_env.runtime.jit import compiled_for
from solitaire_env.runtime.memory import Recycler
from solitaire_env.runtime.randomness import seed_words
from solitaire_env.runtime.sharing import new_counters
from solitaire_env.runtime.threads import run_together
from solitaire_env.spaces import ENV_OBSERVATIONS, action_count, observation_space
from solitaire_env.starts import Start, checked_boards, checked_head_starts

Rows = NDArray[np.int64]

_BOOL = np.dtype(np.bool_)
_INT8 = np.dtype(np.int8)
_INT64 = np.dtype(np.int64)
_FIRST_HISTORY_SIZE = 128
_NO_LIMIT = 2**63 - 1


class Outcome(NamedTuple):
    """What a reset or a step gives, slot by slot."""

    observations: NDArray[Any]
    masks: NDArray[np.int8]
    rewards: NDArray[np.float64]
    flags: NDArray[np.bool_]
    counts: NDArray[np.int64]
    moves: NDArray[np.int32] | None = None  # under the move list, the action in each row

    @property
    def terminated(self) -> NDArray[np.bool_]:
        return self.flags[kernels.TERMINATED]  # type: ignore[no-any-return]

    @property
    def truncated(self) -> NDArray[np.bool_]:
        return self.flags[kernels.TRUNCATED]  # type: ignore[no-any-return]

    def info(self) -> dict[str, Any]:
        info = {
            "action_mask": self.masks,
            "is_success": self.flags[kernels.SUCCESS],
            "illegal_action": self.flags[kernels.ILLEGAL],
            "score": self.counts[kernels.SCORE],
            "deal": self.counts[kernels.DEAL],
        }
        return info if self.moves is None else info | {"moves": self.moves}


class Batch:
    """`count` games with the same options. A slot must be started before it is stepped."""

    _kernels: ModuleType = kernels

    def __init__(
        self,
        game: Game,
        count: int,
        *,
        observation: str = "cards",
        reward: str = "score",
        prune: bool = False,
        illegal_action: str = "ignore",
        deals: Deals = "train",
        deal_order: str = "random",
        head_start: int | Iterable[int] = 0,
        boards: Iterable[str] | None = None,
        step_limit: int | None = None,
        restart_ended: bool = False,
        threads: int = 1,
    ) -> None:
        self.game = game
        self.options: dict[str, Any] = {
            "illegal_action": illegal_action,
            "deal_order": deal_order,
        }
        self.rows: Rows = np.arange(count)
        self.prune = bool(choice("prune", prune, (False, True)))
        numbers = chosen_deals(game, deals)
        listed = {} if numbers == DEAL_SETS["train"] else {"deals": runs_of(numbers)}
        self.space = observation_space(game, observation, prune=self.prune, reward=reward, **listed)
        self.actions = action_count(game, observation)
        self.raises = illegal_action == "raise"
        self.threads = min(threads, count)
        self.lock = threading.RLock()  # the envs hold it, so that threads take turns

        self.settings = np.zeros(1, settings_type(game.rows))
        self.settings["rules"] = rules_record(game)
        self.settings["observation"] = ENV_OBSERVATIONS.index(observation)
        self.settings["reward"] = choice("reward", reward, REWARDS)
        self.settings["illegal_action"] = choice("illegal_action", illegal_action, ILLEGAL_ACTIONS)
        self.settings["step_limit"] = min(step_limit or _NO_LIMIT, _NO_LIMIT)
        self.settings["prune"] = self.prune
        self.settings["tracks_blockers"] = reward == "shaped" or observation == "moves"
        self.settings["restart_ended"] = restart_ended
        choice("deal_order", deal_order, ("random", "sequential"))
        self.settings["start_stride"] = count if deal_order == "sequential" else 0
        self._starts = self._list_starts(numbers, head_start, boards)
        # As the envs show them. An iterator is spent by now, and could not be pickled.
        given = {"deals": deals, "head_start": head_start, "boards": boards}
        self.options |= {
            name: None if isinstance(one, Iterator) else one for name, one in given.items()
        }

        self.slots = np.zeros(count, slot_type(game.rows))
        self.slots["turn"] = self.rows % self.settings["start_count"]
        history_words = history.FILTER_WORDS + _FIRST_HISTORY_SIZE if self.prune else 0
        self.seen = np.zeros((count, history_words), np.int64)
        self.listed = np.zeros((count, 0), np.int32)  # which only a `ListedBatch` needs
        self.feature_caches = new_feature_caches(game, observation, count)
        self._steps_with_room = 0
        self._step_rows: Callable[..., bool] | None = None
        self._observations = Recycler()
        self._masks = Recycler()
        self._observations_form = (count, *self.space.shape), self.space.dtype
        self._masks_form = (count, self.actions), _INT8

    def _list_starts(
        self, numbers: Sequence[int], head_start: Any, boards: Iterable[str] | None
    ) -> Starts:
        head_starts = np.array(checked_head_starts(self.game, head_start), np.int64)
        from_train = numbers == DEAL_SETS["train"]
        if boards is not None:
            if not from_train or head_starts.any():
                raise BadValueError("boards take the place of deals: give no deals or head_start")
            tables = tables_of(self.game, checked_boards(self.game, boards))
            if not len(tables):
                raise BadValueError("there are no boards to play: the list is empty")
            self.settings["start_count"] = len(tables)
            return Starts(tables, deal_words([]), head_starts)
        is_run = isinstance(numbers, range) and numbers.step == 1 and numbers.stop <= 2**63
        self.settings["first_deal"] = numbers[0] if is_run else 0
        self.settings["start_count"] = len(numbers)
        self.settings["skip_dead_deals"] = from_train
        return Starts(tables_of(self.game, []), deal_words([] if is_run else numbers), head_starts)

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"lock": None, "_step_rows": None}
        state.pop("step_first", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        def own(array: NDArray[Any]) -> NDArray[Any]:  # Ray's pickles deliver read-only arrays
            return np.require(array, requirements=("C", "A", "W"))

        vars(self).update(
            state, lock=threading.RLock(), _starts=Starts(*map(own, state["_starts"]))
        )
        for name, value in state.items():
            if isinstance(value, np.ndarray):
                setattr(self, name, own(value))

    def seed(self, seeds: Mapping[int, int]) -> None:
        """Restart these slots' random streams, and their turns through the deals."""
        rows = np.array(list(seeds), np.int64)
        self.slots["stream"][rows] = seed_words(list(seeds.values()))
        self.slots["turn"][rows] = rows % self.settings["start_count"]

    def start(self, rows: Rows, starts: Sequence[Start] | None = None) -> None:
        """Start these slots from their own next starts, or from `starts`, which has one a slot."""
        if starts is None:
            kernels.start_next(self.slots, self.seen, self.settings, *self._starts, rows)
            return
        chosen: list[Any] = [starts[row] for row in rows]
        if isinstance(chosen[0], Board):
            for row, board in zip(rows.tolist(), chosen, strict=True):
                self.start_board(row, board)
        else:
            deals = deal_words(chosen)
            head_starts = self._starts.head_starts
            kernels.start_deals(self.slots, self.seen, self.settings, deals, head_starts, rows)

    def start_board(self, row: int, board: Board, seen: Sequence[int] = ()) -> None:
        """Start from a valid board, as if the positions with the keys `seen` had come before."""
        kernels.start_board(self.slots, self.seen, self.settings, board.table(), row)
        if self.prune and seen:
            self._grow_history(len(seen) + 1)
            history.remember_all(np.array([seen], np.int64), self.seen[row : row + 1])
            self.slots["seen_count"][row] = np.count_nonzero(self._keys[row])
            self._steps_with_room = 0
            kernels.refresh_moves(self.slots, self.seen, self.settings, row)

    def start_tables(self, tables: NDArray[np.int8]) -> None:
        """Start each slot from the table of a valid position."""
        for row, table in enumerate(np.ascontiguousarray(tables)):
            kernels.start_board(self.slots, self.seen, self.settings, table, row)

    def observe(self) -> Outcome:
        """What every slot shows, as after a reset."""
        out = _outcome(np.empty(*self._observations_form), np.empty(*self._masks_form))
        return self._observe_into(out, self.rows)

    def restart(self, rows: Rows, out: Outcome) -> None:
        """Start these slots again, and show that in `out`. It still says how their games ended."""
        self.start(rows)
        self._observe_into(out, rows)

    def _observe_into(self, out: Outcome, rows: Rows) -> Outcome:
        arrays = out.observations, out.masks, out.flags, out.counts
        self._kernels.observe(*self._state(), rows, *arrays)
        return out

    def action_masks(self) -> NDArray[np.bool_]:
        masks = np.empty(*self._masks_form)
        kernels.write_masks(self.slots, self.settings, masks)
        return masks.view(np.bool_)

    def step(self, actions: Any) -> Outcome:
        """Play one action in each slot. A bad batch raises before any slot moves."""
        actions = checked_actions(self.actions, actions, len(self.rows), "slot")
        if self.raises:
            self.refuse_illegal(actions)
        if self.prune:
            self.make_room()
        out = _outcome(
            self._observations.take(*self._observations_form), self._masks.take(*self._masks_form)
        )
        return self._step_into(out, (*self._starts, actions, *out[:-1], new_counters(self.threads)))

    def _step_into(self, out: Outcome, arguments: tuple[Any, ...]) -> Outcome:
        arguments = self._state() + arguments
        self._step_rows = self._step_rows or compiled_for(self._kernels.step_rows, *arguments, 0)
        run_together(self._step_rows, arguments, self.threads)
        return out

    @functools.cached_property
    def step_first(self) -> Callable[..., tuple[float, bool, bool, bool, int, int]]:
        """The quickest way to step slot 0. It takes an int in range, an observation and a mask."""
        observation = np.empty(self.space.shape, self.space.dtype)
        mask = np.empty(self.actions, _INT8)
        step = compiled_for(self._kernels.step_first, *self._state(), 0, observation, mask)
        return functools.partial(step, *self._state())

    def _state(self) -> tuple[NDArray[Any], ...]:
        """What the kernels that step and observe take first."""
        return self.slots, self.seen, self.feature_caches, self.settings

    def refuse_illegal(self, actions: NDArray[np.int64]) -> None:
        row = kernels.first_illegal(self.slots, self.settings, actions)
        if row >= 0:
            move = self.view(row).move_name(int(actions[row]))
            where = f" in slot {row}" if len(self.rows) > 1 else ""
            raise BadValueError(f"illegal action {actions[row]} ({move}){where}")

    def fix_history(self) -> None:
        """Give each history room for the longest game, and never grow it again."""
        if self.prune:
            cells = 1 << (self.game.move_limit + 1).bit_length()
            self.seen = np.zeros((len(self.rows), history.FILTER_WORDS + cells), np.int64)
            self._steps_with_room = _NO_LIMIT

    def make_room(self) -> None:
        """See that every history can take one more position."""
        if self._steps_with_room <= 0:
            longest = int(self.slots["seen_count"].max())
            self._grow_history(longest + _FIRST_HISTORY_SIZE // 8)
            self._steps_with_room = self._keys.shape[1] // 2 - longest
        self._steps_with_room -= 1

    def positions(self, rows: Rows | None = None) -> NDArray[np.int8]:
        return self._tables(self.rows if rows is None else rows, as_seen=False)

    def views(self) -> NDArray[np.int8]:
        """The `"cards"` observations."""
        return self._tables(self.rows, as_seen=True)

    def board(self, row: int) -> Board:
        """The truth, with every card."""
        return Board.of(self.game, self._tables(self.rows[row : row + 1], as_seen=False))

    def view(self, row: int) -> Board:
        """The board as the player sees it."""
        return Board.of(self.game, self._tables(self.rows[row : row + 1], as_seen=True))

    def _tables(self, rows: Rows, as_seen: bool) -> NDArray[np.int8]:
        tables = np.empty((len(rows), self.game.rows * len(self.game.card_fields)), _INT8)
        kernels.write_tables(self.slots, self.settings, rows, as_seen, tables)
        return tables

    def last_move(self, row: int) -> tuple[int, int] | None:
        """The card that moved last, and the pile that it came from."""
        card, source = (int(self.slots[name][row]) for name in ("last_card", "last_source"))
        return None if card == NO_CARD else (card, source)

    def seen_keys(self, row: int) -> list[int]:
        keys = self._keys[row]
        return sorted(keys[keys != history.FREE].tolist())

    @property
    def _keys(self) -> NDArray[np.int64]:
        return self.seen[:, history.FILTER_WORDS :]

    def _grow_history(self, positions: int) -> None:
        """Keep the sets at most half full with this many positions in them."""
        if 2 * positions > self._keys.shape[1]:
            grown = np.zeros(
                (len(self.rows), history.FILTER_WORDS + (1 << (2 * positions).bit_length())),
                np.int64,
            )
            history.remember_all(np.ascontiguousarray(self._keys), grown)
            self.seen = grown
            vars(self).pop("step_first", None)  # which holds the old array


def checked_action(size: int, action: Any) -> int:
    """`action` as an int, if it is an integer within a space of this size."""
    number = integer("an action", action)
    if not 0 <= number < size:
        raise BadValueError(f"action {number} is outside the space, 0 to {size - 1}")
    return number


def checked_actions(size: int, actions: Any, count: int, unit: str) -> NDArray[np.int64]:
    """An action within the space for each of `count` slots or rows."""
    given = np.asarray(actions)
    if given.dtype.kind not in "iu" and given.size:
        raise BadTypeError(f"actions must be integers, not {given.dtype}")
    if given.shape != (count,):
        raise BadValueError(f"actions must have the shape {(count,)}, not {given.shape}")
    checked = given.astype(_INT64)
    row = kernels.first_outside(checked, size)
    if row >= 0:
        raise BadValueError(
            f"action {given[row]} in {unit} {row} is outside the space, 0 to {size - 1}"
        )
    return checked


def new_feature_caches(game: Game, observation: str, count: int) -> NDArray[np.int8]:
    """Where the engine keeps its workings for the `"features"` observation."""
    return np.zeros(
        (count, game.rows, len(game.features) if observation == "features" else 0), _INT8
    )


def tables_of(game: Game, boards: Sequence[Board]) -> NDArray[np.int8]:
    tables = np.array([board.table() for board in boards], _INT8)
    return tables.reshape(len(boards), game.rows, len(game.card_fields))


def _outcome(observations: NDArray[Any], masks: NDArray[np.int8]) -> Outcome:
    count = len(masks)
    flags = np.zeros((len(kernels.FLAGS), count), _BOOL)
    counts = np.empty((len(kernels.COUNTS), count), _INT64)
    return Outcome(observations, masks, np.zeros(count), flags, counts)
