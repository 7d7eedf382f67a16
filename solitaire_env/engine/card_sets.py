"""Sets of cards, as the bits of an integer: one word for one deck, and two with copies.

Numba compiles a function afresh for each kind of record, so one source serves both.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from solitaire_env.cards import CARDS, EVERY_CARD, SECOND_DECK, TWO_DECKS
from solitaire_env.runtime.jit import compiled_as
from solitaire_env.runtime.wide import BITS, WIDE, WIDE_DTYPE

F = TypeVar("F", bound=Callable[..., Any])

_BOTH_DECKS = EVERY_CARD | EVERY_CARD << SECOND_DECK
_WORD = ir.IntType(64)


def set_dtype(rows: int) -> np.dtype[Any]:
    """For a game whose table has this many rows of cards."""
    return np.dtype(np.int64) if rows == CARDS else WIDE_DTYPE


def sets_by_card(belongs: Callable[[Any, Any], Any]) -> NDArray[np.int64]:
    """For each card of one deck, the set of the others for which `belongs(card, other)`."""
    cards = np.arange(CARDS, dtype=np.int64)
    sets: NDArray[np.int64] = (belongs(cards[:, None], cards) << cards).sum(axis=1)
    return sets


def _has_copies(record: Any) -> bool:
    """Of a position, a slot or rules, or of Numba's type for one."""
    if isinstance(record, types.Record):
        kinds = (field.type for field in record.fields.values())
        return any(kind == WIDE or _has_copies(kind) for kind in kinds)
    return not isinstance(record, types.Type) and bool(record.dtype.hasobject)


def with_copies(other: Callable[..., Any], inline: bool = True) -> Callable[[F], F]:
    """Make a helper, which is `other` where its first argument is of a game with copies.

    Without `inline` it is a large helper.
    """

    def decorate(function: F) -> F:
        def chosen(*arguments: Any) -> Any:
            return (other if _has_copies(arguments[0]) else function)(*arguments)

        options = {"_nrt": False, "error_model": "numpy"}
        if inline:
            options["forceinline"] = True
        overload(chosen, jit_options=options, strict=False)(
            lambda *arguments: other if _has_copies(arguments[0]) else function
        )
        return cast(F, chosen)

    return decorate


def one_deck_only(result: Any = None, inline: bool = True) -> Callable[[F], F]:
    """Make a helper for a rule that no game with copies has. There it only returns `result`."""
    return with_copies(lambda *_: result, inline)


def _rows(_context: Any, record: Any) -> Any:
    return types.int64(record), lambda *_: _WORD(TWO_DECKS if _has_copies(record) else CARDS)


@compiled_as(_rows)
def card_rows(record: Any) -> int:
    """How many numbers the cards of a position, or of rules, have. It compiles to a constant."""
    return TWO_DECKS if _has_copies(record) else CARDS


def _every_card(_context: Any, record: Any) -> Any:
    kind, cards = (
        (WIDE, BITS(_BOTH_DECKS)) if _has_copies(record) else (types.int64, _WORD(EVERY_CARD))
    )
    return kind(record), lambda *_: cards


@compiled_as(_every_card)
def every_card(record: Any) -> int:
    """The set of every number that a card may have. It too is a constant."""
    return _BOTH_DECKS if _has_copies(record) else EVERY_CARD


def _bit(context: Any, record: Any, _card: Any) -> Any:
    signature, every = _every_card(context, record)

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = every().type
        return builder.and_(builder.shl(bits(1), builder.zext(args[1], bits)), every())

    return signature.return_type(record, types.int64), generate


@compiled_as(_bit)
def only(record: Any, card: int) -> int:
    """The set of one card, as wide as those of `record`; empty for `NO_CARD`."""
    return 1 << int(card) & every_card(record)


def _joining(context: Any, record: Any, _first: Any, _second: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if not _has_copies(record):
            return args[1]
        first, second = (builder.zext(word, BITS) for word in args[1:])
        return builder.or_(first, builder.shl(second, BITS(SECOND_DECK)))

    return _every_card(context, record)[0].return_type(record, types.int64, types.int64), generate


@compiled_as(_joining)
def of_decks(record: Any, first: int, second: int) -> int:
    """A set as wide as those of `record`, from a word for each deck."""
    return int(first) | int(second) << SECOND_DECK


def _on_sets(result: Any, generate: Callable[..., Any]) -> Callable[..., Any]:
    def instruction(_context: Any, cards: Any) -> Any:
        kind = WIDE if cards == WIDE else types.int64
        return (result or kind)(kind), lambda _, builder, _signature, args: generate(builder, *args)

    return instruction


@compiled_as(_on_sets(None, lambda _, cards: cards))
def as_set(cards: Any) -> int:
    """What `as_int` is to a number."""
    return int(cards)


def _bit_test(_context: Any, cards: Any, _card: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        word, card = args
        if word.type == BITS:  # a shift of one word, unlike one of two, can be a vector operation
            halves = (builder.trunc(one, _WORD) for one in (builder.lshr(word, BITS(64)), word))
            word = builder.select(builder.icmp_unsigned(">", card, _WORD(63)), *halves)
            card = builder.and_(card, _WORD(63))
        shifted = builder.ashr(word, card)
        return builder.trunc(shifted, ir.IntType(1))

    return types.boolean(WIDE if cards == WIDE else types.int64, types.int64), generate


@compiled_as(_bit_test)
def holds(cards: int, card: int) -> bool:
    return int(cards) >> int(card) & 1 == 1


@compiled_as(
    _on_sets(types.int64, lambda b, cards: b.trunc(b.cttz(cards, ir.IntType(1)(1)), _WORD))
)
def first_card(cards: int) -> int:
    """The lowest card of a set that is not empty. `cards &= cards - 1` drops it."""
    return int(cards & -cards).bit_length() - 1


@compiled_as(
    _on_sets(types.int64, lambda builder, cards: builder.trunc(builder.ctpop(cards), _WORD))
)
def count_cards(cards: int) -> int:
    return int(cards).bit_count()


def _fold(builder: Any, cards: Any) -> Any:
    high = builder.lshr(cards, BITS(61)) if cards.type == BITS else _WORD(0)
    return builder.trunc(builder.xor(cards, high), _WORD)


@compiled_as(_on_sets(types.int64, _fold))
def folded(cards: int) -> int:
    """One word to hash a set by."""
    return (cards ^ cards >> 61) % 2**63
