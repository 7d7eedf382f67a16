"""A scratch record on the stack, since kernels cannot allocate. It uses Numba's code generator."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from solitaire_env.runtime.jit import compiled_as


def _allocation(_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(context.get_data_type(record))
        space.align = 64
        return space

    return record(record), generate


@compiled_as(_allocation)
def scratch_like(record: Any) -> Any:
    """An unset record of the same type, which lasts until its caller returns."""
    return np.zeros(1, record.dtype)[0]


def _copying(_context: Any, target: Any, _source: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        cgutils.raw_memcpy(builder, *args, context.get_constant(types.intp, target.size), 1)
        return context.get_dummy_value()

    return types.none(target, target), generate


@compiled_as(_copying)
def copy_into(target: Any, source: Any) -> None:
    for name in source.dtype.names:
        target[name] = source[name]
