"""Asking for memory before it is needed. In a large batch, a wait costs more than a move."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from solitaire_env.runtime.jit import compiled_as, helper

_CACHE_LINE = 64


def _instruction(_context: Any, array: Any, _index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        for_writing, into_every_cache, of_data = map(cgutils.int32_t, (1, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, for_writing, into_every_cache, of_data])
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


@compiled_as(_instruction)
def prefetch(array: Any, index: int) -> None:
    """Start to fetch a cell of a contiguous array. It is only a hint, so any index is safe."""


def _line_length(_context: Any, array: Any) -> Any:
    return types.int64(array), lambda *_: cgutils.intp_t(_CACHE_LINE * 8 // array.dtype.bitwidth)


@compiled_as(_line_length)
def _cells_per_line(array: Any) -> int:
    """It compiles to a constant."""
    return _CACHE_LINE // int(array.itemsize)


@helper
def prefetch_cells(array: Any, start: int, stop: int) -> None:
    while start < stop:
        prefetch(array, start)
        start += _cells_per_line(array)
