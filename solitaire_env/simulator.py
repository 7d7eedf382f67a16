"""The rules as pure functions of batches, for tree search and for stored data."""

import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solitaire_env.batch import checked_actions, new_feature_caches, tables_of
from solitaire_env.boards import Board
from solitaire_env.deals.sets import checked_deal, deal_words
from solitaire_env.engine import pure
from solitaire_env.engine.flaws import FLAWS
from solitaire_env.engine.move_list import new_workspaces
from solitaire_env.engine.position import position_type
from solitaire_env.engine.rewards import REWARDS
from solitaire_env.errors import BadTypeError, BadValueError, choice
from solitaire_env.games import GameLike, find_game
from solitaire_env.games.record import rules_record
from solitaire_env.options import FixedOptions
from solitaire_env.runtime.randomness import GOLDEN, scramble, seed_words
from solitaire_env.spaces import OBSERVATIONS, observation_layout
from solitaire_env.starts import checked_boards, checked_seed
from solitaire_env.words.dialogue import describe, legal_moves

Positions = NDArray[np.int8]

_MOST_KEPT = 2**14  # positions, of about a kilobyte each at most


class Simulator(FixedOptions):
    """Plays batches of positions, with no pruning and no step limit. Threads may share one.

    A position is its `"cards"` observation with nothing unseen. So a batch is an int8 array of
    shape `(n, cells)`, where `cells` is 208, or more with face-down cards, a stock or copies.
    Inputs are never changed. An array that is no valid position, or an illegal action, raises
    `ValueError` naming the row. Positions hold every card: a fair player's come from `guess`.

    Args:
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        reward: What `step` pays: `"score"` for each card or suit that leaves, `"win"` for the win
            alone, or `"shaped"` for all progress.
    """

    def __init__(self, game: GameLike, reward: str = "score") -> None:
        self._game = find_game(game)
        self._reward = choice("reward", reward, REWARDS)
        self._cells = self._game.rows * len(self._game.card_fields)
        self._forget()
        self._fix_options(game=self._game.name, rules=self._game.rules, reward=reward)

    def deal(self, numbers: Iterable[int]) -> Positions:
        """The first position of each deal, as an int8 array of shape `(n, cells)`."""
        if (
            isinstance(numbers, str)
            or not isinstance(numbers, Iterable)
            or getattr(numbers, "ndim", 1) == 0
        ):
            raise BadTypeError(f"deal takes a list of numbers, such as [1], not {numbers!r:.40}")
        words = deal_words([checked_deal(number) for number in numbers])
        positions = np.empty((len(words), self._cells), np.int8)
        pure.deal(*self._arguments(), words, positions)
        return positions

    def read(self, boards: Iterable[str]) -> Positions:
        """The positions of boards given as text, as an int8 array of shape `(n, cells)`."""
        tables = tables_of(self._game, checked_boards(self._game, boards))
        positions = np.empty((len(tables), self._cells), np.int8)
        pure.load_boards(*self._arguments(), tables, positions)
        return positions

    def masks(self, positions: ArrayLike) -> NDArray[np.bool_]:
        """The legal actions, as a bool array of shape `(n, actions)`."""
        loaded = self._load(positions)
        masks = np.empty((len(loaded), self._game.actions), np.int8)
        pure.masks(*self._arguments(), loaded, masks)
        return masks.view(np.bool_)

    def step(
        self, positions: ArrayLike, actions: ArrayLike
    ) -> tuple[Positions, NDArray[np.float64], NDArray[np.bool_]]:
        """Play one legal action in each position.

        Args:
            positions: An array of shape `(n, cells)`.
            actions: Integers, of shape `(n,)`.

        Returns:
            `(positions, rewards, over)`. The next positions are int8 of shape `(n, cells)`, and the
                rewards float64 of shape `(n,)`. `over`, bool of shape `(n,)`, is true where the
                game is won or has no move.
        """
        loaded = self._load(positions)
        count = len(loaded)
        actions = checked_actions(self._game.actions, actions, count, "row")
        following = np.empty(count, loaded.dtype)
        out = np.empty((count, self._cells), np.int8), np.empty(count), np.empty(count, np.bool_)
        row = pure.step(*self._arguments(), loaded, actions, self._reward, following, *out)
        if row >= 0:
            move = Board.of(self._game, self._tables(positions)[row]).move_name(int(actions[row]))
            raise BadValueError(f"illegal action {actions[row]} ({move}) in row {row}")
        self._keep(out[0], following)
        return out

    def won(self, positions: ArrayLike) -> NDArray[np.bool_]:
        """Whether each position is won, as a bool array of shape `(n,)`."""
        return self._identify(positions)[1]

    def observe(self, positions: ArrayLike, kind: str) -> NDArray[Any]:
        """The observations of one kind, or `"text"`, as an env with no pruning gives them.

        Their shape is `(n, size)`, where `size` is the env's; for text it is `(n,)`.
        """
        if kind == "moves":
            return self.list_moves(positions)[0]
        if kind == "text":
            views = [Board.of(self._game, one) for one in self.observe(positions, "cards")]
            pairs = zip(views, self.masks(positions), strict=True)
            texts = [describe(view, legal_moves(view, mask)) for view, mask in pairs]
            return np.array(texts, object)
        loaded = self._load(positions)
        rows, fields = observation_layout(self._game, kind).shape
        out = np.empty((len(loaded), rows * fields), np.float32 if kind == "features" else np.int8)
        cache = new_feature_caches(self._game, kind, 1)[0]
        pure.observe(rules_record(self._game), loaded, OBSERVATIONS.index(kind), cache, out)
        return out

    def list_moves(
        self, positions: ArrayLike, masks: ArrayLike | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        """The `"moves"` observations, of the legal moves that `masks` allows.

        Returns:
            `(observations, moves)`. `moves` has the action in each row of each list, or -1.
        """
        loaded = self._load(positions)
        shape = len(loaded), self._game.actions
        allowed = np.ones(shape, np.bool_) if masks is None else np.asarray(masks) != 0
        if allowed.shape != shape:
            raise BadValueError(f"masks must have the shape {shape}, not {allowed.shape}")
        rows, fields = observation_layout(self._game, "moves").shape
        observations = np.empty((len(loaded), rows * fields), np.float32)
        moves = np.empty((len(loaded), rows), np.int32)
        allowed = np.ascontiguousarray(allowed).view(np.int8)
        work = new_workspaces(self._game.rows)
        pure.list_moves(*self._arguments(), loaded, allowed, work, moves, observations)
        return observations, moves

    def guess(self, observations: ArrayLike, seed: int | None = None) -> Positions:
        """A position for each `"cards"` observation, with its unseen cards shuffled into place.

        Every arrangement is as likely as any other, and each row is drawn by itself. The same
        `seed` gives the same guesses. In an open game the observations come back as they are.
        """
        tables = self._tables(observations).copy()
        seed = checked_seed(seed)
        first = seed_words([secrets.randbits(64) if seed is None else seed])
        streams = scramble(first + GOLDEN * np.arange(len(tables), dtype=np.uint64))
        self._refuse_flaw(*pure.guess(*self._arguments(), tables, streams))
        return tables.reshape(len(tables), self._cells)

    def keys(self, positions: ArrayLike) -> NDArray[np.int64]:
        """Hashes that ignore the order of the columns and of the cells: int64, of shape `(n,)`."""
        return self._identify(positions)[0]

    def boards(self, positions: ArrayLike) -> list[str]:
        """The positions as text."""
        self._identify(positions)
        return [str(Board.of(self._game, table)) for table in self._tables(positions)]

    def _identify(self, positions: ArrayLike) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        loaded = self._load(positions)
        keys = np.empty(len(loaded), np.int64)
        won = np.empty(len(loaded), np.bool_)
        pure.identify(loaded, keys, won)
        return keys, won

    def _load(self, positions: ArrayLike) -> pure.Positions:
        """The engine's records of these positions, once they are known to be valid.

        A search asks for the masks and observations of the batch that `step` just gave it. So the
        last batch is kept, and one that equals it in every number is not checked again.
        """
        tables = self._tables(positions)
        cells = tables.ravel()
        last_cells, loaded = self._last_batch
        if len(cells) != len(last_cells) or not pure.are_equal(cells, last_cells):
            loaded = np.empty(len(tables), position_type(self._game.rows))
            self._refuse_flaw(*pure.load(rules_record(self._game), tables, loaded))
            self._keep(cells, loaded)
        return loaded

    def _keep(self, tables: Positions, loaded: pure.Positions) -> None:
        if len(loaded) <= _MOST_KEPT:
            self._last_batch = tables.flatten(), loaded  # one assignment, as threads may share it

    def _forget(self) -> None:
        self._keep(np.empty(0, np.int8), np.empty(0, position_type(self._game.rows)))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last_batch": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def _arguments(self) -> tuple[Any, pure.Scratch]:
        return rules_record(self._game), pure.new_scratch(self._game.rows)

    def _refuse_flaw(self, row: int, flaw: int) -> None:
        if flaw:
            raise BadValueError(f"row {row} is no position of {self._game.title}: {FLAWS[flaw]}")

    def _tables(self, positions: ArrayLike) -> Positions:
        given = np.asarray(positions)
        if given.ndim != 2 or given.shape[1] != self._cells or given.dtype.kind not in "iuf":
            raise BadValueError(
                f"positions must be 'cards' observations: numbers of shape (n, {self._cells}), "
                f"not {given.dtype} of shape {given.shape}"
            )
        if given.dtype != np.int8:  # what int8 cannot hold must not wrap round to something valid
            given = np.where(np.isin(given, range(self._game.rows + 1)), given, -1)
        tables = np.require(given, np.int8, ("C", "A", "W"))
        return tables.reshape(len(tables), self._game.rows, len(self._game.card_fields))
