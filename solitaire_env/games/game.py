"""A game: its rules, all that follows from them, and its moves as text."""

import math
import re
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solitaire_env.cards import (
    CARD_NAMES,
    CARDS,
    NO_CARD,
    RANKS,
    SECOND_DECK,
    SUIT_NAMES,
    SUITS,
    TWO_DECKS,
    UNSEEN,
)
from solitaire_env.engine import feature_fields
from solitaire_env.engine.position import CARD_FIELDS, PILE
from solitaire_env.engine.rules import MOVE_LIMIT
from solitaire_env.errors import BadTypeError, BadValueError
from solitaire_env.games.notation import WRITTEN_DEAL, WrittenMove, read_move

SUITS_KEPT = "CHSD"  # a deck with fewer suits has the first of these
_SUITS_WITH_COPIES = {1: "CSHD", 2: "CSHDCSHD", 4: "CCHHCCHH", 8: "CCCCCCCC"}
DEAL = "deal"  # the move


def faces_of(copies: int) -> tuple[int, ...]:
    """What each number of a card shows. `NO_CARD` and `UNSEEN` stand for themselves."""
    suits = [SUIT_NAMES.index(suit) for suit in _SUITS_WITH_COPIES[copies]]
    faces = [RANKS * suit + rank for suit in suits for rank in range(RANKS)]
    return (*faces[:CARDS], NO_CARD, UNSEEN, *faces[CARDS:])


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
    copies: int = 1
    deal_on_empty: bool = False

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
    def rows(self) -> int:
        """How many numbers its cards have, and so the rows of a table of them."""
        return CARDS if self.copies == 1 else TWO_DECKS

    @cached_property
    def faces(self) -> tuple[int, ...]:
        return faces_of(self.copies)

    @cached_property
    def card_names(self) -> tuple[str, ...]:
        return tuple((*CARD_NAMES, "--", "??")[face] for face in self.faces)

    @cached_property
    def aces_at(self) -> tuple[int, ...]:
        """The number of each suit's Ace. With copies there are eight suits."""
        decks = range(0, self.rows, SECOND_DECK)
        return tuple(first + RANKS * suit for first in decks for suit in range(SUITS))

    @cached_property
    def suit_cards(self) -> tuple[frozenset[int], ...]:
        return tuple(frozenset(range(ace, ace + RANKS)) for ace in self.aces_at)

    @cached_property
    def deck(self) -> tuple[int, ...]:
        return tuple(
            ace + rank
            for ace in self.aces_at
            if self.card_names[ace][1] in SUITS_KEPT[: self.suits]
            for rank in range(RANKS - self.ranks, RANKS)
        )

    @cached_property
    def copies_of(self) -> tuple[tuple[int, ...], ...]:
        """For each face, the numbers of the cards that show it."""
        numbered = [*enumerate(self.faces)]
        return tuple(tuple(at for at, one in numbered if one == face) for face in range(CARDS))

    @property
    def has_full_deck(self) -> bool:
        return len(self.deck) == RANKS * len(self.aces_at)

    @cached_property
    def move_limit(self) -> int:
        return 2 * MOVE_LIMIT if len(self.deck) > CARDS else MOVE_LIMIT

    @cached_property
    def has_talon(self) -> bool:
        return self.reserve == "talon"

    @cached_property
    def deals(self) -> int:
        """How many times a talon can deal."""
        return math.ceil(self.fullest_reserve / self.columns) if self.has_talon else 0

    @property
    def has_face_down(self) -> bool:
        """Whether cards can be face down, in a column, a stock or a talon."""
        return self.face_down is not None or self.reserve in ("stock", "talon")

    @cached_property
    def has_unseen(self) -> bool:
        return (any(self.face_down or ()) or self.deals > 0) and not self.thoughtful

    @property
    def is_like_spider(self) -> bool:
        """Whether whole suits leave, and it has a talon or copies."""
        return self.foundation == "suit" and (self.has_talon or self.copies > 1)

    @property
    def is_open(self) -> bool:
        """Whether it has no face-down cards, stock, talon, copies or moves of piles."""
        return not self.has_face_down and self.move != "pile" and self.copies == 1

    @property
    def card_fields(self) -> tuple[str, ...]:
        """The fields of the `"cards"` observation."""
        return (*CARD_FIELDS, "face_down") if self.has_face_down else CARD_FIELDS

    @property
    def slug(self) -> str:
        """The name, made safe for a path."""
        return re.sub(r"[^\w-]+", "-", self.name).strip("-").ljust(2, "_")

    @property
    def env_id(self) -> str:
        """The id under which a shipped game is registered."""
        words = re.sub(r"['.]", "", self.title).split()
        return "".join(word[0].upper() + word[1:] for word in words) + "-v0"

    @property
    def moves_env_id(self) -> str:
        """The id under which it is registered with the move list."""
        return self.env_id.removesuffix("-v0") + "Moves-v0"

    @cached_property
    def piles(self) -> int:
        """The columns and any reserve. It is also the pile number of a card that has left."""
        return self.columns + (self.reserve != "none")

    @cached_property
    def target_names(self) -> tuple[str, ...]:
        names = [str(column + 1) for column in range(self.columns)]
        if self.reserve not in ("none", "talon"):
            names.append("R")
        if self.foundation == "card":
            names.append("F")
        return tuple(names)

    @cached_property
    def targets(self) -> int:
        return len(self.target_names)

    @cached_property
    def actions(self) -> int:
        return self.rows * self.targets + self.has_talon

    @property
    def listed_moves(self) -> int:
        """How many rows the `"moves"` observation has."""
        return 64 if len(self.deck) > CARDS else 32

    @cached_property
    def dealt_to(self) -> tuple[int, ...]:
        return tuple(self.columns if pile == "R" else int(pile) - 1 for pile in self.deal.split())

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
        built = self.dealt_depth + RANKS - 1
        dealt_on = min(built + RANKS * self.deals, max(built, len(self.deck)))
        return CARDS if self.move == "pile" else dealt_on

    @property
    def grid_depth(self) -> int:
        return max(self.longest_column, self.fullest_reserve)

    @property
    def grid_rows(self) -> int:
        """With a talon or copies, the piles do not tell what has left, so a last row does."""
        return self.piles + (self.has_talon or self.copies > 1)

    @property
    def score_to_make(self) -> int:
        """How much the score rises from a deal to a win."""
        return self.suits * self.copies if self.foundation == "suit" else len(self.dealt_to)

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The fields of the `"features"` observation."""
        has_group = {
            feature_fields.COMMON: True,
            feature_fields.WITH_RESERVE: self.reserve != "none",
            feature_fields.WITH_FOUNDATIONS: self.foundation == "card",
            feature_fields.WITH_FACE_DOWN: self.face_down is not None or self.has_talon,
            feature_fields.WITH_STOCK: self.reserve == "stock",
            feature_fields.LIKE_SPIDER: self.is_like_spider,
        }
        groups = [group for group in feature_fields.GROUPS if has_group[group]]
        return tuple(name for group in groups for name in group.names)

    @cached_property
    def move_names(self) -> tuple[str, ...]:
        """The text of each *label*. With one deck, a move's label is its action.

        With copies, it is the move of a face, first from no stated column and then from each.
        """
        moves = [f"{card}-{target}" for card in CARD_NAMES for target in self.target_names]
        names = list(moves)
        if self.copies > 1:
            names += [f"{column + 1}:{move}" for column in range(self.columns) for move in moves]
        if self.has_talon:
            names.append(DEAL)
        return tuple(names)

    @cached_property
    def _label_of(self) -> dict[str, int]:
        return {move: action for action, move in enumerate(self.move_names)}

    def __reduce__(self) -> tuple[Any, ...]:
        return Game, tuple(getattr(self, key.name) for key in fields(self))

    def unseen_in(self, observations: NDArray[np.int8]) -> NDArray[np.bool_]:
        """Which cards each of these `"cards"` observations hides."""
        tables = observations.reshape(len(observations), self.rows, len(self.card_fields))
        return tables[..., PILE] > self.piles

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

    def label_of(self, move: str) -> int:
        """The label of a move that names its target. A move onto a card needs a board."""
        if isinstance(move, str) and move in self._label_of:
            return self._label_of[move]
        if (written := self.read_move(move)) == WRITTEN_DEAL:
            return len(self.move_names) - 1
        if written.target is None:
            raise BadValueError(f"{move!r:.60} lands on a card, which needs a position to find")
        source = (written.source or 0) if self.copies > 1 else 0
        return source * CARDS * self.targets + self.action_of(written.card, written.target)

    def labels_of(self, moves: Sequence[str]) -> list[int]:
        try:
            return [self._label_of[move] for move in moves]
        except KeyError:  # some are not as we write them
            return [self.label_of(move) for move in moves]

    def read_move(self, move: str) -> WrittenMove:
        if not isinstance(move, str):
            raise BadTypeError(f"a move must be text such as '9S-3', not {move!r:.60}")
        if (written := read_move(move)) is None:
            raise BadValueError(
                f"{move!r:.60} is not a move: it must start with a card, as in 9S-3, "
                f"and the targets are {', '.join(self.target_names)}"
            )
        self.check_move(written)
        return written

    def check_move(self, move: WrittenMove) -> None:
        if move == WRITTEN_DEAL and not self.has_talon:
            raise BadValueError(f"{self.title} has no talon to deal from")
        if self.copies > 1 and move.source is not None and not 1 <= move.source <= self.columns:
            raise BadValueError(f"there is no column {move.source}: they are 1 to {self.columns}")

    def action_of(self, card: int, target: str) -> int:
        if target not in self.target_names:
            raise BadValueError(
                f"{self.card_names[card]}-{target} is not a move of this game: "
                f"its targets are {', '.join(self.target_names)}"
            )
        return card * self.targets + self.target_names.index(target)
