"""Large arrays that are cheap to ask for at every step."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_CACHE_LINE = 64
_MOST_BLOCKS = 3


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.zeros(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, block, -block.ctypes.data % _CACHE_LINE)


class Recycler:
    """Hands out arrays, using memory again once nothing refers to it any more.

    The system clears fresh memory page by page, which for a large batch takes longer than the step
    itself. An array, and every view or tensor of it, holds a reference to its block, so a block
    with no other holder can be written again without anybody seeing it change.
    """

    def __init__(self) -> None:
        self._blocks: list[tuple[NDArray[np.uint8], int]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, ()

    def take(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """An array that starts on a cache line. It may hold old values."""
        size = math.prod(shape) * dtype.itemsize + _CACHE_LINE
        for entry in self._blocks:
            if _holders(entry) == _UNSHARED and len(entry[0]) >= size:
                return np.ndarray(shape, dtype, *entry)
        block = np.zeros(size, np.uint8)
        entry = block, -block.ctypes.data % _CACHE_LINE
        self._blocks = [entry, *self._blocks[: _MOST_BLOCKS - 1]]
        return np.ndarray(shape, dtype, *entry)


def _holders(entry: tuple[NDArray[np.uint8], int]) -> int:
    return sys.getrefcount(entry[0])


_UNSHARED = _holders((np.zeros(1, np.uint8), 0))
