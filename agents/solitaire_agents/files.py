"""Looking after the files that commands write, and saying what is wrong with those they read."""

import errno
import hashlib
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from pydantic import ValidationError

from solitaire_env.errors import BadValueError
from solitaire_env.files import decoded, read_text, using_file, write_atomically

_MOST_BYTES = 2**32
_MOST_DECOMPRESSED_BYTES = 2**28
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)
_TYPE = re.compile(r"constrained-\w+|str|int|float|bool|[\w-]+\[.*\]")
_WORDING = {
    ", or Input should be": ", or",
    "Input should be": "it must be",
    "less than or equal to": "at most",
    "greater than or equal to": "at least",
    "a valid integer": "a whole number",
    "a valid string": "text",
    "a valid ": "a ",
}


class Output(NamedTuple):
    """A kind of file that we write, and how to tell one by reading it."""

    name: str
    is_one: Callable[[Path], object]  # which may also raise `BadValueError` for one that is not

    @classmethod
    def of_keys(cls, name: str, *keys: str) -> "Output":
        """A JSON document of ours that has these keys, and no others but a game's and a board."""
        wanted = {"format_version", "game", "games", *keys}
        optional = {"rules", "board"}
        return cls(name, lambda path: read_document(path).keys() - optional == wanted)

    @classmethod
    def sealed(cls, name: str) -> "Output":
        """What `write_sealed` wrote, and nobody has edited since."""

        def is_one(path: Path) -> bool:
            with path.open("rb") as file:
                size = file.seek(max(path.stat().st_size - len(_seal(name, b"")), 0))
                seal = file.read()
            return _SEAL in seal and seal == _seal(name, path.read_bytes()[:size])

        return cls(name, is_one)


_SEAL = b"\n<!-- solitaire-env "
PAGE, GIF, PLOT = map(Output.sealed, ("web page", "GIF", "plot"))


def write_sealed(path: Path, kind: Output, data: bytes) -> None:
    """Viewers of pages and pictures all pass over a comment after the end."""
    write_atomically(path, data + _seal(kind.name, data))


def _seal(name: str, data: bytes) -> bytes:
    return _SEAL + f"{name} {hashlib.sha256(data).hexdigest()[:16]} -->\n".encode()


def check_writable(path: Path) -> None:
    """Fail now, not after the work, if `path` could not be written."""
    with using_file(path):
        is_special = path.exists() and not path.is_file()
        folder = next(parent for parent in path.resolve().parents if parent.exists())
    if is_special:
        raise BadValueError(f"cannot write {path}: it is not a regular file")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadValueError(f"cannot write {path}: {folder} is not a writable folder")


def holds_files(folder: Path) -> bool:
    """Whether a folder has anything in it but hidden files, such as our locks and drafts."""
    return folder.is_dir() and any(not file.name.startswith(".") for file in folder.iterdir())


def check_outputs(
    outputs: Mapping[Output, Path | None], inputs: Iterable[str | Path | None]
) -> None:
    """See that the output of each kind can be written, and would replace nothing that matters."""
    taken = {Path(os.path.realpath(given)) for given in inputs if given and os.path.exists(given)}  # noqa: PTH110
    for kind, path in outputs.items():
        if path is not None:
            check_writable(path)
            if is_compressed(path):
                _lzma(path)
            if path.resolve() in taken:
                raise BadValueError(
                    f"{path} is a file that this command uses, and would be overwritten"
                )
            check_replaceable(path, kind)
            taken.add(path.resolve())


def check_replaceable(path: Path, kind: Output) -> None:
    """Refuse to write over anything but an earlier file of this kind."""
    with using_file(path), suppress(BadValueError):
        if not path.is_file() or not path.stat().st_size or kind.is_one(path):
            return
    raise BadValueError(
        f"{path} is not a {kind.name} file as we write them, and would be overwritten: "
        "choose another name, or delete it first"
    )


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".xz"


def read_packed(path: Path) -> str:
    """The text of a file, or of an xz file. No more than the limit is ever decompressed."""
    if not is_compressed(path):
        return read_text(path, _MOST_BYTES)
    lzma = _lzma(path)
    try:
        with using_file(path), lzma.open(path) as file:
            data: bytes = file.read(_MOST_DECOMPRESSED_BYTES + 1)
    except (lzma.LZMAError, EOFError) as error:
        raise BadValueError(f"{path} is truncated, or is not an xz file: {error}") from None
    if len(data) > _MOST_DECOMPRESSED_BYTES:
        limit = _MOST_DECOMPRESSED_BYTES // 1024
        raise BadValueError(f"{path} is too large: it may hold {limit:,} KB")
    return decoded(path, data)


def write_packed(path: Path, text: str) -> None:
    write_atomically(path, _lzma(path).compress(text.encode()) if is_compressed(path) else text)


def read_document(path: Path) -> dict[str, Any]:
    text = read_packed(path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadValueError(f"{path} is truncated, or is not a result file: {error}") from None
    return document if isinstance(document, dict) else {}


def write_document(path: Path, document: Mapping[str, Any]) -> None:
    write_packed(path, json.dumps(document, separators=(",", ":"), ensure_ascii=False) + "\n")


def _lzma(path: Path) -> ModuleType:
    try:
        import lzma
    except ImportError:
        raise BadValueError(
            f"{path} is an xz file, and this Python was built without lzma"
        ) from None
    return lzma


@contextmanager
def locked(lock: Path, refusal: str) -> Iterator[None]:
    """Keep other processes out. The system frees the lock if we are killed."""
    import filelock

    with using_file(lock.parent):
        lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(lock, fallback_to_soft=False).acquire(timeout=0)
        except filelock.Timeout:
            raise BadValueError(refusal) from None
        except (NotImplementedError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise
            raise BadValueError(
                f"the file system of {lock.parent} cannot lock files, so two processes could write "
                "there at once: choose a folder on a local disk"
            ) from None
    with held:
        yield


def describe(error: ValidationError) -> str:
    """The first few problems, on one line, each with its key."""
    by_key: dict[str, list[Any]] = {}
    for problem in error.errors():
        by_key.setdefault(_key_of(problem), []).append(problem)
    first_few = itertools.islice(by_key.items(), 3)
    return "; ".join(itertools.starmap(_describe_key, first_few))


def _key_of(problem: Any) -> str:
    """Where a key may have one of several types, pydantic adds the type that it was trying."""
    parts = [str(part) for part in problem["loc"]]
    is_named_by_user = problem["type"] == "extra_forbidden"
    return ".".join(part for part in parts if is_named_by_user or not _TYPE.fullmatch(part))


def _describe_key(key: str, problems: list[Any]) -> str:
    if problems[0]["type"] == "extra_forbidden":
        return f"unknown key {key}"
    if problems[0]["type"] == "missing":
        return f"{key} is missing"
    demands = (problem["msg"].removeprefix("Value error, ") for problem in problems)
    message = ", or ".join(dict.fromkeys(demands))
    for theirs, ours in _WORDING.items():
        message = message.replace(theirs, ours)
    return f"{key} = {problems[0]['input']!r:.40}: {message}" if key else message
