"""The spaces of the text env.

Gymnasium's `AsyncVectorEnv` reads its shared memory once, and deep-copies what it got after each
step. That suits arrays, but freezes text. So it is given a live view, whose copy is the strings.
"""

import ctypes
import multiprocessing
import string
from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector import utils

from solitaire_env.words.replies import text_of

_CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n"
_LONGEST = 8192


class _PlainText(Text):
    def __init__(self) -> None:
        super().__init__(_LONGEST, min_length=0, charset=_CHARACTERS)


class Replies(_PlainText):
    """It samples plain text, and holds every reply: of any length, and of any characters."""

    def contains(self, x: Any) -> bool:
        try:
            return x is not None and isinstance(text_of(x), str)
        except TypeError:
            return False


class Boards(_PlainText):
    """Observations, which also pass through shared memory."""


class _SharedBoards(Sequence[str]):
    def __init__(self, memory: list[Any]) -> None:
        self._memory = memory

    def __len__(self) -> int:
        return len(self._memory)

    def __getitem__(self, index: Any) -> Any:
        return self.__deepcopy__({})[index]

    def __deepcopy__(self, _memo: Any) -> tuple[str, ...]:
        return tuple(text.value.decode() for text in self._memory)


@utils.create_shared_memory.register(Boards)
def _create(_space: Boards, n: int = 1, ctx: Any = multiprocessing) -> list[Any]:
    return [ctx.Array(ctypes.c_char, _LONGEST + 1) for _ in range(n)]


@utils.read_from_shared_memory.register(Boards)
def _read(_space: Boards, memory: list[Any], n: int = 1) -> _SharedBoards:
    return _SharedBoards(memory)


@utils.write_to_shared_memory.register(Boards)
def _write(_space: Boards, index: int, text: str, memory: list[Any]) -> None:
    memory[index].value = text.encode()
