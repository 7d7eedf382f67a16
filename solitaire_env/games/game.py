"""The two games: their names and sizes, and their moves as text."""

import functools
import operator
from dataclasses import dataclass
from typing import Any

from solitaire_env.cards import CARD_NAMES, CARDS
from solitaire_env.engine import moves as rules
from solitaire_env.engine import needle, simple_simon
from solitaire_env.text import clean, read_card

MOVE_LIMIT = 500


@dataclass(frozen=True)
class Game:
    name: str
    title: str
    env_id: str
    code: int
    columns: int
    targets: int

    @property
    def actions(self) -> int:
        return CARDS * self.targets

    @property
    def has_reserve(self) -> bool:
        return self.code == rules.NEEDLE

    @property
    def target_names(self) -> tuple[str, ...]:
        return (*(str(column + 1) for column in range(self.columns)), "R", "F")[: self.targets]

    @functools.cached_property
    def move_names(self) -> tuple[str, ...]:
        """The text of each action."""
        return tuple(f"{card}-{target}" for card in CARD_NAMES for target in self.target_names)

    @functools.cached_property
    def _action_of(self) -> dict[str, int]:
        return {move: action for action, move in enumerate(self.move_names)}

    def checked_action(self, action: Any) -> int:
        """`action` as an int, if it is an integer within the action space."""
        if isinstance(action, bool) or not hasattr(action, "__index__"):
            raise TypeError(f"an action must be an integer, not {action!r}")
        number = operator.index(action)
        if not 0 <= number < self.actions:
            raise ValueError(f"action {number} is outside the space, 0 to {self.actions - 1}")
        return number

    def action_to_move(self, action: Any) -> str:
        return self.move_names[self.checked_action(action)]

    def move_to_action(self, move: str) -> int:
        if not isinstance(move, str):
            raise TypeError(f"a move must be text such as '9S-3', not {move!r}")
        if move in self._action_of:
            return self._action_of[move]
        card_name, _, target_name = (part.strip() for part in clean(move).partition("-"))
        card, names = read_card(card_name), self.target_names
        if card is None:
            raise ValueError(f"{move!r} is not a move: it must start with a card, as in 9S-3")
        if target_name.upper() not in names:
            raise ValueError(
                f"{move!r} is not a move of {self.title}: its targets are {', '.join(names)}"
            )
        return card * self.targets + names.index(target_name.upper())


SIMPLE_SIMON = Game(
    name="simple-simon",
    title="Simple Simon",
    env_id="SimpleSimon-v0",
    code=rules.SIMPLE_SIMON,
    columns=simple_simon.COLUMNS,
    targets=simple_simon.TARGETS,
)
NEEDLE = Game(
    name="needle",
    title="Needle",
    env_id="Needle-v0",
    code=rules.NEEDLE,
    columns=needle.COLUMNS,
    targets=needle.TARGETS,
)
GAMES = {game.name: game for game in (SIMPLE_SIMON, NEEDLE)}


def find_game(name: str) -> Game:
    """The game with this name, or this env id."""
    for game in GAMES.values():
        if name in (game.name, game.env_id):
            return game
    raise ValueError(f"unknown game {name!r}: choose {' or '.join(GAMES)}")
