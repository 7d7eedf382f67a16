"""How this project compiles its code.

A *kernel* is called from Python and releases the GIL. A *helper* is called from compiled code
only. Neither counts references to arrays, which would cost more than a move does, so neither can
allocate; an *allocating helper* can. Under `NUMBA_DISABLE_JIT=1` the engine runs as plain Python.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic as _intrinsic

from solitaire_env.runtime.cache import cache_folder, use_cache

F = TypeVar("F", bound=Callable[..., Any])

# All that the engine's kernels are built from. The import rules keep it so.
ENGINE_SOURCES = tuple(
    Path(__file__).parents[1] / part for part in ("cards.py", "engine", "runtime")
)

# Numba compiles a function again for each integer type that it meets, and its arithmetic on
# unsigned types wraps, so narrow fields are widened as they are read.
as_int = cast(Callable[[Any], int], np.int64)

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic


class Decorator(Protocol):
    def __call__(self, function: F, /) -> F: ...


def _compiler(**options: bool) -> Decorator:
    return cast(Decorator, numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options))


helper = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True)
large_helper = _compiler(_nrt=False, no_cpython_wrapper=True)
# A large helper is still inlined into a helper. This one never is, so it crowds no common path.
rare_helper = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=False)
allocating_helper = _compiler(_nrt=True, no_cpython_wrapper=True)


def kernel_decorator(*sources: Path) -> Decorator:
    """A decorator for kernels that are built from these files and folders, and the engine."""
    folder = cache_folder((*ENGINE_SOURCES, *sources))

    def decorate(function: F) -> F:
        if numba.config.DISABLE_JIT:
            return np.errstate(over="ignore")(function)  # random streams wrap around
        return cast(F, use_cache(_compiler(_nrt=False, nogil=True)(function), folder))

    return decorate


kernel = kernel_decorator()


_compiled: dict[Any, Any] = {}


def compiled_for(function: F, *arguments: Any) -> F:
    """A kernel's code for ints and contiguous arrays like these, which it takes on trust.

    Looking at their types takes longer than a move.
    """
    if numba.config.DISABLE_JIT:
        return function
    key = function, *((np.asarray(one).dtype, np.ndim(one)) for one in arguments)
    if key not in _compiled:
        _compiled[key] = cast(Any, function).compile(tuple(map(numba.typeof, arguments)))
    return cast(F, _compiled[key])


def compiled_as(instruction: Callable[..., Any]) -> Decorator:
    """Compiled code gets this intrinsic in place of the function, which says what it does."""
    return cast(
        Decorator, lambda plain: plain if numba.config.DISABLE_JIT else intrinsic(instruction)
    )


def record(fields: list[Any]) -> np.dtype[Any]:
    """A structured dtype whose fields are attributes in compiled code, and when that is off."""
    if numba.config.DISABLE_JIT:
        return np.dtype((np.record, fields))
    return np.dtype(fields, align=True)
