"""Finding a game by its name, and reading rules from a file or a dict."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.cards import CARDS, RANKS, SUITS
from solitaire_env.engine.rules import MOST_COLUMNS, MOVES
from solitaire_env.errors import BadTypeError, BadValueError, choice
from solitaire_env.files import check_version, read_toml
from solitaire_env.games.game import Game
from solitaire_env.games.record import BUILDS, EMPTY_COLUMN_TAKES
from solitaire_env.text import clean, storable

GameLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Game

FORMAT_VERSION = 1
CHOICES = {  # the default is first
    "build": tuple(BUILDS),
    "move": MOVES,
    "empty": tuple(EMPTY_COLUMN_TAKES),
    "reserve": ("none", "stack", "cells", "stock", "talon"),
    "foundation": ("card", "suit"),
    "aces": ("dealt", "founded"),
}
FEWEST_COLUMNS = 4
MOST_IN_RESERVE = 20
_MOST_DEALT = {"stock": 40, "talon": 64}
_MOST_SUITS = {1: 4, 2: 4, 4: 2, 8: 1}  # for each number of copies
USUAL_DRAW, MOST_DRAW = 3, 4

_KEYS = (
    *("format_version", "name", "title", "base", "columns", *CHOICES, "reserve_limit", "deal"),
    *("face_down", "thoughtful", "draw", "ranks", "suits", "copies", "deal_on_empty"),
)
_LONGEST_NAME = 100
_SHIPPED = {
    name: tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text("utf-8"))
    for name in (
        "simple-simon",
        "needle",
        "haystack",
        "freecell",
        "bakers-game",
        "seahaven-towers",
        "beleaguered-castle",
        "streets-and-alleys",
        "klondike",
        "klondike-draw-1",
        "yukon",
        "simple-simon-mini",
        "needle-mini",
        "spider",
        "spider-2-suits",
        "spider-1-suit",
        "spiderette",
        "scorpion",
        "mrs-mop",
    )
}


def find_game(game: GameLike) -> Game:
    """The game for a shipped name or env id, the path of a rules file, or a dict of its keys."""
    if isinstance(game, Game):
        return game
    if isinstance(game, Mapping):
        return _game_of(game, "custom")
    if not isinstance(game, str | os.PathLike):
        raise BadTypeError(f"a game is a name, a rules file or a dict of rules, not {game!r:.60}")
    for shipped in GAMES.values():
        if isinstance(game, str) and game.lower() in (shipped.name, shipped.env_id.lower()):
            return shipped
    if not os.path.exists(game):  # noqa: PTH110 - Path.exists raises for a name that is too long
        raise BadValueError(
            f"unknown game {str(game)!r:.200}: give a rules file, or one of {', '.join(GAMES)}"
        )
    keys = read_toml(Path(game), cased=("name", "title"))
    try:
        return _game_of(keys, storable(Path(game).stem)[:_LONGEST_NAME])
    except BadValueError as error:
        raise BadValueError(f"{game}: {error}") from None


def shipped_name(game: Game) -> str | None:
    """The name of the shipped game that has these rules, if one does."""
    return next((name for name, shipped in GAMES.items() if shipped == game), None)


def stored_keys(game: Game) -> dict[str, Any]:
    """How every file of ours names its game. It holds the rules, unless the name says them."""
    return {"game": game.name} | ({} if GAMES.get(game.name) == game else {"rules": game.rules})


def stored_game(name: object, rules: object) -> Game:
    """The game that `stored_keys` named. A stored name is never taken for a path."""
    if isinstance(rules, Mapping):
        return find_game(rules)
    if rules is not None or not isinstance(name, str) or name not in GAMES:
        raise BadValueError(
            f"the game {name!r:.60} is not a shipped one, and its rules are missing"
        )
    return GAMES[name]


def _game_of(given: Mapping[str, Any], default_name: str) -> Game:
    """The game that these keys describe, once each is checked and the defaults are filled in."""
    keys = _all_keys(given)
    columns = _number("columns", keys["columns"], FEWEST_COLUMNS, MOST_COLUMNS)
    chosen = {key: _word(key, keys.get(key, values[0]), values) for key, values in CHOICES.items()}
    ranks = _number("ranks", keys.get("ranks", RANKS), 2, RANKS)
    suits = _number("suits", keys.get("suits", SUITS), 1, SUITS)
    if chosen["aces"] == "founded" and chosen["foundation"] != "card":
        raise BadValueError("aces = 'founded' needs foundation = 'card'")
    if ranks < RANKS:  # the deck has no Aces to found
        chosen["aces"] = "dealt"
    copies = _copies(keys.get("copies", 1), suits, chosen)
    cards = copies * suits * (ranks - 1 if chosen["aces"] == "founded" else ranks)
    limit, draw = _reserve(given, keys, chosen["reserve"])
    with _naming("deal", given):
        is_cut = "deal" not in given and (ranks * suits < CARDS or "copies" in given)
        piles = _deal(keys.get("deal"), columns, chosen["reserve"], cards, is_cut)
    with _naming("face_down", given):
        face_down = _face_down(keys.get("face_down"), columns, piles)
    thoughtful = _flag("thoughtful", keys.get("thoughtful", False))
    deal_on_empty = _flag("deal_on_empty", keys.get("deal_on_empty", False))
    has_talon = chosen["reserve"] == "talon"
    if given.get("deal_on_empty") and not has_talon:
        raise BadValueError("deal_on_empty = true needs reserve = 'talon'")
    name = _text("name", given.get("name", default_name))
    return Game(
        name,
        _text("title", given.get("title", name)),
        columns,
        reserve_limit=limit,
        deal=" ".join(piles),
        face_down=face_down,
        thoughtful=thoughtful and (any(face_down or ()) or (has_talon and "R" in piles)),
        draw=draw,
        ranks=ranks,
        suits=suits,
        copies=copies,
        deal_on_empty=deal_on_empty and has_talon,
        **chosen,
    )


def _all_keys(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that are given, over those of their base."""
    check_version("the game", given.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    if unknown := [key for key in given if key not in _KEYS]:
        raise BadValueError(f"unknown key {unknown[0]!s:.60}: the keys are {', '.join(_KEYS)}")
    keys = _with_base(given)
    if "columns" not in keys:
        raise BadValueError("columns is missing: give it, or a shipped game as the base")
    return keys


@contextmanager
def _naming(key: str, given: Mapping[str, Any]) -> Iterator[None]:
    """Start a refusal with its key, and say so if that came from the base."""
    try:
        yield
    except BadValueError as error:
        whose = key if key in given else f"the {key} of the base, {given['base']},"
        raise BadValueError(f"{whose} {error}") from None


def _reserve(
    given: Mapping[str, Any], keys: Mapping[str, Any], reserve: str
) -> tuple[int, int | None]:
    """`reserve_limit` and `draw`. One that only the base has is dropped where it does not apply."""
    limit = _number("reserve_limit", keys.get("reserve_limit", 0), 0, MOST_IN_RESERVE)
    if reserve in ("none", "stock", "talon"):
        if given.get("reserve_limit"):
            raise BadValueError(f"reserve_limit = {limit} needs reserve = 'stack' or 'cells'")
        limit = 0
    if reserve == "stock":
        return limit, _number("draw", keys.get("draw", USUAL_DRAW), 1, MOST_DRAW)
    if given.get("draw") is not None:
        raise BadValueError(f"draw = {given['draw']!r:.20} needs reserve = 'stock'")
    return limit, None


def _copies(given: Any, suits: int, chosen: Mapping[str, str]) -> int:
    if (copies := _number("copies", given, 1, max(_MOST_SUITS))) not in _MOST_SUITS:
        raise BadValueError(f"copies must be 1, 2, 4 or 8, not {copies}")
    needs = {
        f"suits of at most {_MOST_SUITS[copies]}, not {suits}": suits <= _MOST_SUITS[copies],
        "foundation = 'suit'": chosen["foundation"] == "suit",
        "reserve = 'talon' or 'none'": chosen["reserve"] in ("talon", "none"),
        "a move other than 'pile'": chosen["move"] != "pile",
    }
    if copies > 1 and (unmet := [need for need, is_met in needs.items() if not is_met]):
        raise BadValueError(f"copies = {copies} needs {unmet[0]}")
    return copies


def _flag(key: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise BadValueError(f"{key} must be true or false, not {value!r:.60}")
    return bool(value)


def _with_base(keys: Mapping[str, Any]) -> dict[str, Any]:
    if "base" not in keys:
        return dict(keys)
    return _with_base(_SHIPPED[_word("base", keys["base"], tuple(_SHIPPED))]) | dict(keys)


def _number(key: str, value: Any, least: int, most: int) -> int:
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or not least <= value <= most:
        raise BadValueError(
            f"{key} must be a whole number from {least} to {most}, not {value!r:.60}"
        )
    return int(value)


def _word(key: str, value: object, values: tuple[str, ...]) -> str:
    if isinstance(value, str):
        plain = re.sub(r"[ _]", "-", clean(value).strip().lower()).replace("color", "colour")
        value = plain if plain in values else value
    return values[choice(key, value, values)]


def _text(key: str, value: object) -> str:
    text = " ".join(value.split()) if isinstance(value, str) else ""
    if not clean(text).isprintable() or not 0 < len(text) <= _LONGEST_NAME:
        raise BadValueError(
            f"{key} must be text of 1 to {_LONGEST_NAME} printable characters, not {value!r:.60}"
        )
    return text


def _deal(given: object, columns: int, reserve: str, cards: int, is_cut: bool) -> list[str]:
    """The name of the pile that each card goes to."""
    names = [str(column + 1) for column in range(columns)]
    if given is None:
        return (names * cards)[:cards]
    if not isinstance(given, str | list | tuple):
        raise BadValueError(f"must be text such as 'R R 1 2 3', not {given!r:.60}")
    text = given if isinstance(given, str) else " ".join(map(str, given))
    piles = re.findall(r"[^\s,;]+", clean(text).upper())
    if is_cut:  # the base's deal is for a larger deck
        piles = piles[:cards]
    if wrong := [pile for pile in piles if pile not in (*names, "R")]:
        raise BadValueError(f"names the pile {wrong[0]!r:.20}, but columns = {columns}")
    if "R" in piles and reserve == "none":
        raise BadValueError("sends cards to R, but reserve = 'none'")
    if piles.count("R") > (most := _MOST_DEALT.get(reserve, MOST_IN_RESERVE)):
        raise BadValueError(f"sends {piles.count('R')} cards to R, and the most is {most}")
    if len(piles) != cards:
        raise BadValueError(
            f"places {len(piles)} cards, but with this deck and these aces there are {cards}"
        )
    return piles


def _face_down(given: object, columns: int, piles: list[str]) -> tuple[int, ...] | None:
    if given is None or (isinstance(given, str) and given.lower() == "none"):  # TOML has no null
        return None
    counts = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(counts, list | tuple) or len(counts) != columns:
        raise BadValueError(f"must list a count for each of {columns} columns, not {given!r:.60}")
    dealt = (piles.count(str(column + 1)) for column in range(columns))
    return tuple(
        _number(f"of column {column}, which is dealt {cards} cards,", count, 0, max(cards - 1, 0))
        for column, (count, cards) in enumerate(zip(counts, dealt, strict=True), 1)
    )


GAMES = {name: _game_of(keys, name) for name, keys in _SHIPPED.items()}
