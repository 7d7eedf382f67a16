"""A scratch record on the stack, since kernels cannot allocate. It uses Numba's code generator."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from solitaire_env.runtime.jit import compiled_as


def stack_allocator(dtype: np.dtype[Any]) -> Callable[[], Any]:
    """A function that gives an unset record, which lasts until its caller returns."""

    def instruction(_context: Any) -> Any:
        kind = numba.from_dtype(dtype)

        def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
            with builder.goto_entry_block():
                space = builder.alloca(context.get_data_type(kind))
            space.align = 64
            return space

        return kind(), generate

    return compiled_as(instruction)(lambda: np.zeros(1, dtype)[0])
