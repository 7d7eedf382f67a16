"""A binary min-heap of int64 entries, in an array."""

from solitaire_env.engine.arrays import Integers
from solitaire_env.runtime.jit import as_int, helper


@helper
def push(heap: Integers, size: int, entry: int) -> None:
    """Add an entry to a heap of `size` entries."""
    while size > 0 and heap[(size - 1) >> 1] > entry:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = entry


@helper
def pop(heap: Integers, size: int) -> int:
    """Take the least entry from a heap of `size` entries."""
    least = as_int(heap[0])
    size -= 1
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += heap[child + 1] < heap[child]
        if heap[child] >= heap[size]:
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = heap[size]
    return least
