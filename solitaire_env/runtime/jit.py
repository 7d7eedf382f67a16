"""How this project compiles its code, and where the result is cached.

A *kernel* is called from Python and releases the GIL. A *helper* is called from compiled code
only. Neither counts references to arrays, which would cost more than a move does, so neither can
allocate; an *allocating helper* can.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic as _intrinsic

F = TypeVar("F", bound=Callable[..., Any])

CORE = Path(__file__).parents[1] / "engine"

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
allocating_helper = _compiler(_nrt=True, no_cpython_wrapper=True)


def kernel_decorator(*sources: Path) -> Decorator:
    """A decorator for kernels that are built from the Python files in the `sources` folders.

    Numba's own cache misses a change to a callee or a constant in another file, so each version
    of the sources gets a cache folder of its own.
    """
    folder = _cache_folder(sources)
    compile_ = _compiler(_nrt=False, nogil=True, cache=folder is not None)

    def decorate(function: F) -> F:
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
        try:
            return compile_(function)
        finally:
            numba.config.CACHE_DIR = previous

    return decorate


def _cache_folder(sources: tuple[Path, ...]) -> str | None:
    """The folder for these sources, or None when nothing can be written there."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sources:
        for path in sorted(source.glob("*.py")):
            digest.update(path.read_bytes())
    try:
        root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(root, "solitaire-env", digest.hexdigest()[:16])
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return None
    return str(folder)


kernel = kernel_decorator(CORE)
