"""The Gymnasium environment for language models."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from solitaire_env.boards import Board
from solitaire_env.env import SolitaireEnv
from solitaire_env.errors import BadValueError, choice
from solitaire_env.games import GameLike, find_game
from solitaire_env.options import FixedOptions
from solitaire_env.text_spaces import Boards, Replies
from solitaire_env.words.dialogue import describe, legal_moves, read_reply
from solitaire_env.words.instructions import instructions

_SHARED_OPTIONS = (
    *("game", "rules", "reward", "prune", "illegal_action"),
    *("deals", "deal_order", "head_start", "boards", "render_mode"),
)


class SolitaireTextEnv(FixedOptions, gym.Env[str, str]):
    """A game whose observations and actions are strings. `SolitaireText-v0` makes one.

    Args:
        game: A shipped game's name, the path of a rules file, or a dict of rules.
        list_moves: Whether an observation ends with the legal moves.
        options: Those of `SolitaireEnv`, but for `observation`.

    Attributes:
        instructions: The aim, the rules and how to answer, in English.
    """

    metadata = SolitaireEnv.metadata

    def __init__(self, game: GameLike, *, list_moves: bool = True, **options: Any) -> None:
        choice("observation", options.pop("observation", "text"), ("text",))
        self._list_moves = choice("list_moves", list_moves, (False, True))
        self._raises = options.get("illegal_action") == "raise"
        self._game = find_game(game)
        self._env = env = SolitaireEnv(self._game, **options)
        self.metadata = env.metadata
        self.instructions = instructions(self._game, env.prune)
        self.observation_space = Boards()
        self.action_space = Replies()
        self._view: Board | None = None
        shared = {name: getattr(env, name) for name in _SHARED_OPTIONS}
        self._fix_options(**shared, list_moves=bool(list_moves))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start the next deal, or the one chosen by `options["deal"]` or `options["board"]`."""
        if seed is None:
            self._env.np_random = self.np_random
        shown = self._shown(*self._env.reset(seed=seed, options=options))
        self._np_random = self._env.np_random
        self._np_random_seed = self._env.np_random_seed
        return shown

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play the move that the reply `action` chooses."""
        if self._view is None:
            raise ResetNeeded("there is no game yet: call reset first")
        mask = self._mask
        number, reason = read_reply(self._view, mask, action)
        if self._is_over:
            reason = "The game is over."
        elif reason and self._raises:
            raise BadValueError(f"the reply is refused. {reason}")
        cards, reward, terminated, truncated, info = self._env.step(
            int(mask.argmin()) if number is None else number
        )
        text, info = self._shown(cards, info, reason)
        return text, reward, terminated, truncated, info

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()

    def action_masks(self) -> NDArray[Any]:
        """Which actions may be played now, as `SolitaireEnv` numbers them."""
        return self._env.action_masks()

    def move_to_action(self, text: str) -> int:
        """The index in `info["action_mask"]` of a move such as `9S-3`."""
        return self._env.move_to_action(text)

    def action_to_move(self, action: Any) -> str:
        """The text of the move at this index of `info["action_mask"]`."""
        return self._env.action_to_move(action)

    def board(self) -> str:
        """The position as text, with every card. A player must not read it."""
        return self._env.board()

    def get_state(self) -> dict[str, Any]:
        """The position, the deal and the pruning history, as a value that JSON can hold."""
        return self._env.get_state()

    def set_state(self, state: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """Go to a state from `get_state`, and return its observation and info."""
        return self._shown(*self._env.set_state(state))

    def _shown(
        self, cards: NDArray[Any], info: dict[str, Any], reason: str = ""
    ) -> tuple[str, dict[str, Any]]:
        self._view = Board.of(self._game, cards)
        self._mask: NDArray[Any] = info["action_mask"].copy()
        moves = legal_moves(self._view, self._mask)
        self._is_over = not moves
        text = describe(self._view, moves if self._list_moves else None, reason)
        return text, info | {"legal_moves": moves, "reason": reason}
