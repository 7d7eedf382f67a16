"""The compile cache, which takes the place of Numba's own through its private interface.

Numba's cache misses a change in another file, shares an index between processes without a lock,
and runs whatever bytes it finds. Here each version of the sources has a folder, and each compiled
signature a file of its own with a checksum. Whatever goes wrong, the cost is one more compile.
"""

import contextlib
import hashlib
import os
import pickle
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from solitaire_env.files import write_atomically

_CHECKSUM_BYTES = 32


def cache_folder(sources: Iterable[Path]) -> Path:
    tools = (
        numba.__version__,
        np.__version__,
        sys.implementation.cache_tag,
        getattr(sys, "abiflags", ""),
    )
    digest = hashlib.sha256(repr((tools, numba.config.BOUNDSCHECK)).encode())
    for source in sources:
        for path in sorted(source.glob("*.py")) if source.is_dir() else [source]:
            digest.update(path.read_bytes())
    root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    # Unlike Path.expanduser, this does not raise for a user with no home.
    return Path(os.path.expanduser(root), "solitaire-env", digest.hexdigest()[:16])  # noqa: PTH111


def use_cache(dispatcher: Any, folder: Path) -> Any:
    if folder.parts[0] != "~":
        function = dispatcher.py_func
        dispatcher._cache = _Cache(folder, f"{function.__module__}.{function.__qualname__}")
    return dispatcher


class _Cache(NullCache):  # type: ignore[misc]
    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._name = name

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum = stored[:_CHECKSUM_BYTES]
        data = stored[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(data).digest():
            return None
        # All that loaded code needs. Numba's own cache also imports its whole compiler here.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        data = dumps(compiled._reduce())
        with contextlib.suppress(OSError):
            path = self._path(signature, compiled.codegen)
            write_atomically(path, hashlib.sha256(data).digest() + data)

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode())
        return self._folder / f"{self._name}-{variant.hexdigest()[:16]}"
