"""A Numba type for 128 bits, made with its interface for new types and two of its internals.

It has only what sets of cards need. In a record it is a field of the dtype `WIDE_DTYPE`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model
from numba.np import numpy_support

WIDE_DTYPE = np.dtype(object if numba.config.DISABLE_JIT else "V16")
BITS = ir.IntType(128)
_WORD = ir.IntType(64)
_NARROW = (types.Integer, types.Boolean)


class Wide(types.Type):  # type: ignore[misc]
    bitwidth = BITS.width

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, _NARROW) else None

    def unify(self, _context: Any, other: Any) -> Any:
        return self if isinstance(other, _NARROW) else None


WIDE = Wide("wide")
_support: Any = numpy_support
_support.FROM_DTYPE[np.dtype("V16")] = WIDE
# Numba turns each record's type back into a dtype, and has no table for that direction.
_as_dtype = numpy_support.as_dtype
_support.as_dtype = lambda kind: WIDE_DTYPE if kind == WIDE else _as_dtype(kind)


def stored(number: int) -> Any:
    """A Python integer, as a field of `WIDE_DTYPE` takes it."""
    words = np.array([number % 2**64, number >> 64], np.uint64)
    return number if WIDE_DTYPE.hasobject else words.view(WIDE_DTYPE)[0]


@register_model(Wide)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    """In memory it is two words, so that it need not be aligned to 16 bytes."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, BITS)

    def get_data_type(self) -> Any:
        return ir.ArrayType(_WORD, 2)

    def as_data(self, builder: Any, value: Any) -> Any:
        words = ir.Constant(self.get_data_type(), None)
        for index, word in enumerate((value, builder.lshr(value, BITS(64)))):
            words = builder.insert_value(words, builder.trunc(word, _WORD), index)
        return words

    def from_data(self, builder: Any, words: Any) -> Any:
        low, high = (builder.zext(builder.extract_value(words, at), BITS) for at in range(2))
        return builder.or_(low, builder.shl(high, BITS(64)))


@lower_cast(types.Integer, Wide)  # type: ignore[untyped-decorator]
@lower_cast(types.Boolean, Wide)  # type: ignore[untyped-decorator]
def _widen(_context: Any, builder: Any, source: Any, _target: Any, value: Any) -> Any:
    return (builder.sext if getattr(source, "signed", False) else builder.zext)(value, BITS)


def _define(function: Any, arguments: int, result: Any, generate: Callable[..., Any]) -> None:
    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, given: Any, _keywords: Any) -> Any:
            fits = WIDE in given and all(isinstance(one, (Wide, *_NARROW)) for one in given)
            return result(*[WIDE] * arguments) if fits else None

    infer_global(function)(Typing)
    lower_builtin(function, *[Wide] * arguments)(
        lambda _context, builder, _signature, values: generate(builder, *values)
    )


for _name in "and_", "or_", "xor", "add", "sub":
    for _function in getattr(operator, _name), getattr(operator, f"i{_name.strip('_')}"):
        _define(_function, 2, WIDE, getattr(ir.IRBuilder, _name))
_define(operator.invert, 1, WIDE, ir.IRBuilder.not_)
_define(operator.eq, 2, types.boolean, lambda builder, *both: builder.icmp_signed("==", *both))
_define(operator.ne, 2, types.boolean, lambda builder, *both: builder.icmp_signed("!=", *both))
_define(operator.not_, 1, types.boolean, lambda builder, x: builder.icmp_signed("==", x, BITS(0)))
_define(bool, 1, types.boolean, lambda builder, x: builder.icmp_signed("!=", x, BITS(0)))
