"""A game: its rules, all that follows from them, and its moves as text."""

import re
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from typing import Any

from solitaire_env.cards import CARD_NAMES, CARDS, RANKS, SUIT_NAMES, SUITS
from solitaire_env.engine import covered_features, features
from solitaire_env.engine.position import CARD_FIELDS
from solitaire_env.errors import BadTypeError, BadValueError, integer
from solitaire_env.games.notation import WrittenMove, read_move

SUITS_KEPT = "CHSD"  # a deck with fewer suits has the first of these


def deck_of(ranks: int, suits: int) -> tuple[int, ...]:
    return tuple(
        card
        for card in range(CARDS)
        if card % RANKS >= RANKS - ranks and SUIT_NAMES[card // RANKS] in SUITS_KEPT[:suits]
    )


@dataclass(frozen=True)
class Game:
    """Valid rules, by the keys of a rules file. Games with the same rules are equal."""

    name: str = field(compare=False)
    title: str = field(compare=False)
    columns: int
    build: str
    move: str
    empty: str
    reserve: str
    reserve_limit: int
    foundation: str
    aces: str
    deal: str
    face_down: tuple[int, ...] | None = None
    thoughtful: bool = False
    draw: int | None = None
    ranks: int = RANKS
    suits: int = SUITS

    @property
    def rules(self) -> dict[str, Any]:
        """The keys, as `find_game` takes them. Those after `deal` are left out at defaults."""
        values = {key: getattr(self, key.name) for key in fields(self)}
        return {
            key.name: list(value) if isinstance(value, tuple) else value
            for key, value in values.items()
            if key.default is MISSING or value != key.default
        }

    @cached_property
    def deck(self) -> tuple[int, ...]:
        return deck_of(self.ranks, self.suits)

    @property
    def has_full_deck(self) -> bool:
        return len(self.deck) == CARDS

    @property
    def has_face_down(self) -> bool:
        """Whether cards can be face down, in a column or in a stock."""
        return self.face_down is not None or self.reserve == "stock"

    @property
    def has_unseen(self) -> bool:
        return any(self.face_down or ()) and not self.thoughtful

    @property
    def is_open(self) -> bool:
        """Whether it has no face-down cards, no stock and no moves of piles."""
        return not self.has_face_down and self.move != "pile"

    @property
    def card_fields(self) -> tuple[str, ...]:
        """The fields of the `"cards"` observation."""
        return CARD_FIELDS + ("face_down",) * self.has_face_down

    @property
    def slug(self) -> str:
        """The name, made safe for a path."""
        return re.sub(r"[^\w-]+", "-", self.name).strip("-").ljust(2, "_")

    @property
    def env_id(self) -> str:
        """The id under which a shipped game is registered."""
        words = self.title.replace("'", "").split()
        return "".join(word[0].upper() + word[1:] for word in words) + "-v0"

    @property
    def piles(self) -> int:
        """The columns and any reserve. It is also the pile number of a card that has left."""
        return self.columns + (self.reserve != "none")

    @cached_property
    def target_names(self) -> tuple[str, ...]:
        columns = [str(column + 1) for column in range(self.columns)]
        return (*columns, *"R" * (self.reserve != "none"), *"F" * (self.foundation == "card"))

    @property
    def targets(self) -> int:
        return len(self.target_names)

    @property
    def actions(self) -> int:
        return CARDS * self.targets

    @cached_property
    def dealt_to(self) -> tuple[int, ...]:
        return tuple(map(self.target_names.index, self.deal.split()))

    @cached_property
    def dealt_depth(self) -> int:
        """The length of the longest dealt column."""
        return max(map(self.dealt_to.count, range(self.columns)))

    @cached_property
    def fullest_reserve(self) -> int:
        return max(self.reserve_limit, self.dealt_to.count(self.columns))

    @property
    def longest_column(self) -> int:
        """A King may be dealt last, and have all lower ranks built on it. Piles have no bound."""
        return CARDS if self.move == "pile" else self.dealt_depth + RANKS - 1

    @property
    def grid_depth(self) -> int:
        return max(self.longest_column, self.fullest_reserve)

    @property
    def score_to_make(self) -> int:
        """How much the score rises from a deal to a win."""
        return self.suits if self.foundation == "suit" else len(self.dealt_to)

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The fields of the `"features"` observation."""
        reserve = features.RESERVE_FIELDS * (self.reserve != "none")
        foundation = features.FOUNDATION_FIELDS * (self.foundation == "card")
        face_down = covered_features.FACE_DOWN_FIELDS * (self.face_down is not None)
        stock = covered_features.STOCK_FIELDS * (self.reserve == "stock")
        return features.COMMON_FIELDS + reserve + foundation + face_down + stock

    @cached_property
    def move_names(self) -> tuple[str, ...]:
        """The text of each action."""
        return tuple(f"{card}-{target}" for card in CARD_NAMES for target in self.target_names)

    @cached_property
    def _action_of(self) -> dict[str, int]:
        return {move: action for action, move in enumerate(self.move_names)}

    def __reduce__(self) -> tuple[Any, ...]:
        return Game, tuple(getattr(self, key.name) for key in fields(self))

    def check_same(self, other: "Game", lead: str) -> None:
        """Refuse something that belongs to the `other` game. `lead` starts the message."""
        if other == self:
            return
        if other.name != self.name:
            raise BadValueError(f"{lead} {other.name}, not {self.name}")
        keys = (key.name for key in fields(self) if key.compare)
        key = next(key for key in keys if getattr(self, key) != getattr(other, key))
        raise BadValueError(
            f"{lead} {other.name} with {key} = {getattr(other, key)!r:.40}, "
            f"not {getattr(self, key)!r:.40}"
        )

    def checked_action(self, action: Any) -> int:
        """`action` as an int, if it is an integer within the action space."""
        number = integer("an action", action)
        if not 0 <= number < self.actions:
            raise BadValueError(f"action {number} is outside the space, 0 to {self.actions - 1}")
        return number

    def action_to_move(self, action: Any) -> str:
        return self.move_names[self.checked_action(action)]

    def move_to_action(self, move: str) -> int:
        """The action of a move that names its target. A move onto a card needs a board."""
        if isinstance(move, str) and move in self._action_of:
            return self._action_of[move]
        card, target, _ = self.read_move(move)
        if target is None:
            raise BadValueError(f"{move!r:.60} lands on a card, which needs a position to find")
        return self.action_of(card, target)

    def actions_of(self, moves: Sequence[str]) -> list[int]:
        try:
            return [*map(self._action_of.__getitem__, moves)]
        except KeyError:  # some are not as we write them
            return [*map(self.move_to_action, moves)]

    def read_move(self, move: str) -> WrittenMove:
        if not isinstance(move, str):
            raise BadTypeError(f"a move must be text such as '9S-3', not {move!r:.60}")
        if (written := read_move(move)) is None:
            raise BadValueError(
                f"{move!r:.60} is not a move: it must start with a card, as in 9S-3, "
                f"and the targets are {', '.join(self.target_names)}"
            )
        return written

    def action_of(self, card: int, target: str) -> int:
        if target not in self.target_names:
            raise BadValueError(
                f"{CARD_NAMES[card]}-{target} is not a move of this game: "
                f"its targets are {', '.join(self.target_names)}"
            )
        return card * self.targets + self.target_names.index(target)
