"""Looking after the files that commands write, and saying what is wrong with those they read."""

import errno
import lzma
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from solitaire_env.errors import BadValueError
from solitaire_env.files import using_file

# How each kind of file that we write starts, and the names of those that may start with anything.
_KINDS = {
    "checkpoint": rb'.{0,8}\{".*?"solitaire_env":"\{.*?\\"curve\\":',
    "weights": rb'.{1,8}\{".*?"data_offsets"',
    "result": rb'.{0,3}\s*\{(?=.*?"agent"\s*:).*?"(?:ci95|prune)"\s*:',
    "review": rb'.{0,3}\s*\{(?=.*?"agent"\s*:).*?"(?:positions|fatal_move)"\s*:',
    "verdicts": rb'.{0,3}\s*\{.*?"(?:megabytes|verdict)"\s*:',
    "web page": rb"(?i).{0,3}\s*<(?:!doctype html|html)",
    "GIF": rb"GIF8",
    "plot": rb"\x89PNG",
    "Markdown": rb"\| Agent \|",
}
_SUFFIXES = {
    "Markdown": (".md", ".markdown"),
    "plot": (
        ".png",
        ".svg",
        ".svgz",
        ".pdf",
        ".eps",
        ".ps",
        ".jpg",
        ".jpeg",
        ".tif",
        ".tiff",
        ".webp",
    ),
}
_MOST_XZ_MEMORY = 2**27  # enough for `xz -9`
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)


def check_writable(path: Path) -> None:
    """Fail now, not after the work, if `path` could not be written."""
    with using_file(path):
        is_special = path.exists() and not path.is_file()
        folder = next(parent for parent in path.resolve().parents if parent.exists())
    if is_special:
        raise BadValueError(f"cannot write {path}: it is not a regular file")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BadValueError(f"cannot write {path}: {folder} is not a writable folder")


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[str | Path | None]) -> None:
    """See that the output of each kind can be written, and would replace nothing that matters."""
    taken = {Path(os.path.realpath(given)) for given in inputs if given and os.path.exists(given)}  # noqa: PTH110
    for kind, path in outputs.items():
        if path is not None:
            check_writable(path)
            if path.resolve() in taken:
                raise BadValueError(
                    f"{path} is a file that this command uses, and would be overwritten"
                )
            check_replaceable(path, kind)
            taken.add(path.resolve())


def check_replaceable(path: Path, kind: str) -> None:
    """Refuse to write a file of this kind over one of another."""
    with using_file(path):
        if not path.is_file() or not path.stat().st_size:
            return
        with path.open("rb") as file:
            start = file.read(2**16)
    with suppress(lzma.LZMAError):
        start = lzma.LZMADecompressor(lzma.FORMAT_XZ, _MOST_XZ_MEMORY).decompress(start, 2**16)
    start = start.replace(b"\0", b"")  # as UTF-16 has between its letters
    found = next((name for name, mark in _KINDS.items() if re.match(mark, start, re.DOTALL)), None)
    if found is None:
        found = next(
            (name for name, ends in _SUFFIXES.items() if path.suffix.lower() in ends), None
        )
    if found != kind:
        what = f"a {found} file" if found else "a file of another kind"
        raise BadValueError(
            f"{path} is {what}, and would be overwritten by a {kind} file: "
            "choose another name, or delete it first"
        )


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".xz"


def read_compressed(path: Path, most_bytes: int) -> bytes:
    """What an xz file holds. No more than the limit is ever decompressed."""
    try:
        with using_file(path), lzma.open(path) as file:
            data = file.read(most_bytes + 1)
    except (lzma.LZMAError, EOFError) as error:
        raise BadValueError(f"{path} is truncated, or is not an xz file: {error}") from None
    if len(data) > most_bytes:
        raise BadValueError(f"{path} is too large: it may hold {most_bytes // 1024:,} KB")
    return data


@contextmanager
def locked(lock: Path, refusal: str) -> Iterator[None]:
    """Keep other processes out. The system frees the lock if we are killed."""
    import filelock

    with using_file(lock.parent):
        lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(lock).acquire(timeout=0)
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
    problems = []
    for problem in error.errors()[:3]:
        key = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            problems.append(f"unknown key {key}")
        elif problem["type"] == "missing":
            problems.append(f"{key} is missing")
        elif key:
            problems.append(f"{key} = {problem['input']!r:.40}: {message}")
        else:
            problems.append(message)
    return "; ".join(problems)
