"""Checking that the words of a board make a position of its game."""

import re

from solitaire_env.boards.board import Board, Pile
from solitaire_env.boards.layout import Layout, Line
from solitaire_env.cards import CARD_NAMES, CARDS, KING, NO_CARD, RANK_NAMES, RANKS, SUIT_NAMES
from solitaire_env.engine import pure
from solitaire_env.engine.position import BELOW, PILE
from solitaire_env.errors import BadValueError
from solitaire_env.games import Game
from solitaire_env.games.record import rules_record
from solitaire_env.text import printable, read_card

_FOUNDATION = re.compile(r"([CSHD])-(10|[01A2-9TJQK])")

Places = dict[int, str]  # where each card that has been read is, for messages


def checked_board(game: Game, layout: Layout) -> Board:
    try:
        return _board(game, layout)
    except BadValueError:
        _refuse_rows(game, layout)
        raise


def _board(game: Game, layout: Layout) -> Board:
    places = _cards_out_of_play(game, layout.pile("foundations"))
    lines = _reserve_lines(game, layout)
    first, talon = (_take_cards(game, line, places) for line in lines)
    columns = [_take_cards(game, line, places) for line in layout.columns]
    if len(columns) != game.columns:
        extra = layout.columns[game.columns :]
        where = f"{extra[0].place}: " if extra else ""
        raise BadValueError(f"{where}{game.title} has {game.columns} columns, not {len(columns)}")
    missing = [game.card_names[card] for card in game.deck if card not in places]
    may_omit_suits = game.copies > 1 and not layout.pile("foundations").words
    if missing and not (may_omit_suits and _are_whole_suits(game, missing)):
        raise BadValueError(f"missing from the board: {' '.join(missing)}")
    reserve = talon[::-1] if game.has_talon else first + talon
    if len(reserve) > game.fullest_reserve:
        raise BadValueError(
            f"{lines[bool(talon)].place}: the reserve holds at most {game.fullest_reserve} cards, "
            f"so {game.card_names[reserve[game.fullest_reserve]]} does not fit"
        )
    face_down = set(talon)
    for line, column in zip(layout.columns, columns, strict=True):
        face_down |= set(column[: _count_face_down(game, line)])
    reserve = tuple(sorted(reserve)) if game.reserve == "cells" else reserve
    board = Board(game, (*columns, reserve)[: game.piles], frozenset(face_down))
    _check_building(board, layout)
    return board


def _are_whole_suits(game: Game, names: list[str]) -> bool:
    """With copies, a board need not list the suits that have left."""
    ranks = RANK_NAMES[RANKS - game.ranks :]
    return all(len({names.count(rank + suit) for rank in ranks}) == 1 for suit in SUIT_NAMES)


def _refuse_rows(game: Game, layout: Layout) -> None:
    """Web pages print a deal as it lies on the table, with a line for each depth."""
    lengths = [len(line.words) for line in layout.columns if line.words]
    dealt = [game.dealt_to.count(column) for column in range(game.columns)]
    by_rows = [sum(cards > depth for cards in dealt) for depth in range(game.dealt_depth)]
    # A talon or a stock may follow, from the middle of the last row on.
    upper_rows = by_rows[: max(len(by_rows) - 1, 2)]
    if lengths[: len(upper_rows)] == upper_rows != dealt[: len(upper_rows)]:
        raise BadValueError(
            f"this seems to be written by rows, as it lies on the table: write each of "
            f"{game.title}'s {game.columns} columns on a line of its own, from its buried card up"
        ) from None


def _reserve_lines(game: Game, layout: Layout) -> tuple[Line, Line]:
    """The reserve, or a stock's waste; and the talon.

    Cells may be listed as a reserve. A stack has an order, so it may not be listed as cells.
    """
    cells, reserve, waste, talon = map(layout.pile, ("cells", "reserve", "waste", "talon"))
    labels = "Talon" if game.has_talon else "Waste or Talon"
    for line, kinds, problem in (
        (cells, ("cells",), "is in a free cell, and the game has none"),
        (waste, ("stock",), "is in the waste, and the game has no stock"),
        (talon, ("stock", "talon"), "is in the talon, and the game has no stock or talon"),
        (reserve, ("none", "stack", "cells"), f"must be listed under {labels}"),
    ):
        if line.words and game.reserve not in kinds:
            raise BadValueError(f"{line.place}: {printable(line.words[0][:20])} {problem}")
    if reserve.words and game.reserve == "none":
        raise BadValueError(
            f"{reserve.place}: {game.title} has no reserve to hold "
            + printable(reserve.words[0][:20])
        )
    if cells.words and reserve.words:
        raise BadValueError(f"{reserve.place}: the cells are listed already, on {cells.place}")
    first = next((line for line in (cells, waste) if line.words), reserve)
    if any(map(_is_marked, first.words)):
        raise BadValueError(f"{first.place}: only a card in a column or the talon can be face down")
    return first, talon


def _cards_out_of_play(game: Game, line: Line) -> Places:
    places = dict.fromkeys(set(range(game.rows)) - set(game.deck), "out of this game's small deck")
    suits = set()
    for word in line.words:
        if not (match := _FOUNDATION.fullmatch(word.upper())):
            raise BadValueError(
                f"{line.place}: {word!r:.20} is not a foundation such as H-0 or S-K"
            )
        suit = SUIT_NAMES.index(match[1])
        count = int(match[2]) if match[2].isdigit() else RANK_NAMES.index(match[2]) + 1
        if suit in suits and game.copies == 1:
            raise BadValueError(f"{line.place}: {word} is a second foundation of its suit")
        if game.foundation == "suit" and RANKS - game.ranks < count < RANKS:
            raise BadValueError(f"{line.place}: {word}: only whole suits leave, so use 0 or K")
        suits.add(suit)
        first = suit * RANKS
        if game.copies > 1:  # the last copies are the first to leave
            kings = [king for king in game.copies_of[first + KING] if king not in places]
            is_in_deck = any(game.faces[card] == first + KING for card in game.deck)
            if kings:
                first = kings[-1] - KING
            elif count == RANKS and is_in_deck:
                raise BadValueError(
                    f"{line.place}: {word}: there are only {game.copies} such suits"
                )
            else:
                count = 0
        for rank in range(count):
            places.setdefault(first + rank, f"on a foundation ({line.place})")
    if game.aces == "founded":
        for ace in range(0, CARDS, RANKS):
            places.setdefault(ace, "on a foundation, where the Aces start")
    return places


def _is_marked(word: str) -> bool:
    return word.startswith("<") and word.endswith(">")


def _take_cards(game: Game, line: Line, places: Places) -> Pile:
    """The cards of a pile, each of which is added to `places`."""
    cards = []
    for word in line.words:
        name = word[1:-1] if _is_marked(word) else word
        if name in ("??", "##"):
            raise BadValueError(
                f"{line.place}: {word} is an unseen card, and a board must name every card"
            )
        if (face := read_card(name)) is None:
            raise BadValueError(f"{line.place}: unknown card {word[:20]!r}")
        copies = game.copies_of[face]
        card = next((one for one in copies if one not in places), None)
        if card is None:
            where = " and ".join(dict.fromkeys(places[one] for one in copies)) or "out of this deck"
            if game.copies > 1 and any(one in game.deck for one in copies):
                where += f", and the deck has {game.copies} copies of it"
            raise BadValueError(f"{line.place}: {CARD_NAMES[face]} is already {where}")
        places[card] = f"on {line.place}"
        cards.append(card)
    return tuple(cards)


def _count_face_down(game: Game, line: Line) -> int:
    """A top card is never counted, since it turns up by itself."""
    marks = list(map(_is_marked, line.words))
    most = max(game.face_down or [0])
    if any(marks) and not most:
        word = line.words[marks.index(True)]
        raise BadValueError(f"{line.place}: {word} is face down, and {game.title} deals none so")
    count = sum(marks[:-1])
    if any(marks[sum(marks) :]):
        word = line.words[marks.index(True, sum(marks))]
        raise BadValueError(f"{line.place}: {word} is face down, and lies on a face-up card")
    if count > most:
        raise BadValueError(f"{line.place}: at most {most} cards of a column can be face down")
    return count


def _check_building(board: Board, layout: Layout) -> None:
    """Put the engine's verdict on the columns into words."""
    game = board.game
    table = board.table()
    card = pure.first_misplaced(rules_record(game), pure.new_scratch(game.rows), table)
    if card == NO_CARD:
        return
    place = layout.columns[table[card, PILE]].place
    below = table[card, BELOW]
    exception = ", but for one from each deal of the talon" if game.has_talon else ""
    raise BadValueError(
        f"{place}: {game.card_names[card]} cannot lie on {game.card_names[below]}: "
        f"past a column's first {max(game.dealt_depth, 1)} cards, "
        f"each must sit legally on the one below{exception}"
    )
